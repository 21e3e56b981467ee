//! Follows programs that are built with other options for each device. A build replaces the earlier
//! one only on the devices that it lists, whereas the model keeps just the latest.

use collector::api::{Action, BuildStep, Role, Type};
use model::{Call, Kernel, Object, ProcessState, Program};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Those of one process.
#[derive(Default)]
pub struct DeviceBuilds {
    /// By a program and the number of a build: the devices that it listed, and the build before it.
    replaced: FxHashMap<(Object, u32), (Vec<Object>, Arc<Program>)>,
    /// A sub-device runs what was built for the device that it is a part of.
    parents: FxHashMap<Object, Object>,
}

impl DeviceBuilds {
    pub fn follow(&mut self, call: &Call, state: &ProcessState) -> Option<()> {
        if !matches!(call.signature.action, Action::Build(step) if step != BuildStep::Link) {
            for part in call.objects(Role::Creates).flatten().filter(|it| it.kind == Type::Device) {
                self.parents.insert(part, call.object(Type::Device).filter(|it| *it < part)?);
            }
            return None;
        }
        let before = state.programs.program(call.object(Type::Program)?)?;
        let devices: Vec<_> = call.objects(Role::Devices).flatten().collect();
        if before.builds > 0 && !devices.is_empty() {
            let key = (before.object, before.builds + 1);
            self.replaced.insert(key, (devices, Arc::new(before.clone())));
        }
        None
    }

    /// None if that is the program as it is.
    fn program_on(&self, program: &Program, device: Object) -> Option<Arc<Program>> {
        let units = || program.units.iter().map(|unit| (unit, self.program_on(unit, device)));
        if units().any(|(_, own)| own.is_some()) {
            let mut linked = program.clone();
            linked.units = units().map(|(unit, own)| own.unwrap_or_else(|| unit.clone())).collect();
            // A linked program is built once, so the higher numbers are free to tell its devices apart.
            linked.builds += device.number as u32;
            return Some(Arc::new(linked));
        }
        let owners = || std::iter::successors(Some(device), |it| self.parents.get(it).copied());
        let earlier = |it: &Program| {
            let (listed, before) = self.replaced.get(&(it.object, it.builds))?;
            (!owners().any(|owner| listed.contains(&owner))).then(|| before.clone())
        };
        std::iter::successors(earlier(program), |it| earlier(it)).last()
    }

    /// The device of a launch and the kernel as it was built for that, unless it is the latest build.
    pub fn launched(&self, call: &Call, state: &ProcessState) -> Option<(Object, Arc<Kernel>)> {
        if self.replaced.is_empty() {
            return None;
        }
        let (kernel, (device, _)) =
            (&state.programs.kernel_of(call)?.kernel, state.place(call).device?);
        let program = self.program_on(kernel.program.as_ref()?, device)?;
        let mut own = Kernel::clone(kernel);
        own.program = Some(program);
        Some((device, Arc::new(own)))
    }
}
