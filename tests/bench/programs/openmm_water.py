"""Simulates a box of 1,200 atoms of water in OpenMM, and reads its energy after every ten steps."""

import openmm
import timed_loop
from openmm import app, unit

force_field = app.ForceField("tip3p.xml")
box = app.Modeller(app.Topology(), [])
box.addSolvent(force_field, boxSize=openmm.Vec3(2.3, 2.3, 2.3) * unit.nanometer)
system = force_field.createSystem(
    box.topology, app.PME, 0.9 * unit.nanometer, constraints=app.HBonds
)
integrator = openmm.LangevinMiddleIntegrator(300, 1, 0.001)
integrator.setRandomNumberSeed(1)
platform = openmm.Platform.getPlatformByName("OpenCL")
first_device = {"OpenCLPlatformIndex": "0", "DeviceIndex": "0"}
context = openmm.Context(system, integrator, platform, first_device)
context.setPositions(box.positions)


def ten_steps():
    integrator.step(10)
    context.getState(getEnergy=True)


timed_loop.run(platform.getPropertyValue(context, "DeviceName"), ten_steps)
