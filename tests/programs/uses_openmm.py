"""Moves a small crystal of argon for 30 steps, and prints its energy."""

import itertools

import openmm

system, force = openmm.System(), openmm.NonbondedForce()
positions = [[0.4 * axis for axis in site] for site in itertools.product(range(5), repeat=3)]
for _ in positions:
    system.addParticle(39.9)
    force.addParticle(0, 0.34, 1.0)
system.addForce(force)
integrator = openmm.VerletIntegrator(0.002)
context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName("OpenCL"))
context.setPositions(positions)
integrator.step(30)
print(round(context.getState(getEnergy=True).getPotentialEnergy()._value))
