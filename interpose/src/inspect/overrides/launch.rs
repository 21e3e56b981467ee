//! Finds the entry for a launch, and prepares what the driver is to get in its place.

use super::Overrides;
use super::builds::{Build, Builds};
use super::uses::Obstacle;
use crate::arguments::{Args, Selector as _};
use crate::driver::Driver;
use crate::inspect::objects::{Kernel, Objects, Value};
use crate::inspect::private::{self, Owned};
use crate::inspect::programs::Program;
use crate::sync::Locked;
use collector::api::constants::*;
use collector::api::handles::{cl_device_id, cl_kernel};
use collector::api::{Query, Role, Status, Type};
use collector::overrides::{Conditions, LaunchShape, Override};
use collector::record::{SignalGuard, lock};
use parking_lot::Mutex;
use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A private kernel. It stands in for one of the application's, under one entry and on one device.
struct StandIn {
    kernel: Owned<cl_kernel>,
    /// The version of the arguments that it has.
    version: Mutex<Option<u64>>,
}

/// A kernel of the application's that some entries name.
pub struct NamedKernel {
    name: String,
    entries: Vec<usize>,
    program: Option<Arc<Program<Builds>>>,
    stand_ins: Locked<BTreeMap<(usize, cl_device_id), Arc<StandIn>>>,
}

/// What one launch gets. It must outlive the call.
pub struct Replacement {
    entry: usize,
    /// All the entries that name its kernel.
    named_by: Arc<NamedKernel>,
    stand_in: Option<Arc<StandIn>>,
    /// The driver has refused it with this status.
    pub refusal: Option<Status>,
}

/// One launch, while it is being matched.
struct Launch<'a> {
    driver: &'a Driver,
    objects: &'a Objects,
    args: Args<'a>,
    kernel: &'a NamedKernel,
    device: cl_device_id,
    build: Option<Arc<Build>>,
}

pub fn needs_private_kernel(entry: &Override) -> bool {
    !entry.program.is_empty() || !entry.local_arguments.is_empty()
}

impl NamedKernel {
    pub fn new(name: String, entries: Vec<usize>, program: Option<Arc<Program<Builds>>>) -> Self {
        Self { name, entries, program, stand_ins: Locked::default() }
    }
}

fn argument(kernel: Option<&Kernel>, index: usize) -> Option<(i64, usize)> {
    match kernel?.arguments.get(&index)? {
        Value::Bytes(bytes) => Some((Conditions::integer(bytes)?, bytes.len())),
        Value::Size(size) => Some((*size as i64, 8)),
        Value::Pointer { .. } => None,
    }
}

impl Launch<'_> {
    fn create_stand_in(&self, entry: &Override) -> Result<StandIn, String> {
        let (driver, unseen) = (self.driver, "the creation of its program was not seen");
        let original = self.args.handle().ok_or(unseen)?;
        let program = match entry.program.is_empty() {
            true => driver.kernel_program(original).ok_or(unseen)?,
            false => {
                let (build, program) =
                    self.build.as_ref().zip(self.kernel.program.as_ref()).ok_or(unseen)?;
                // The build keeps the program.
                build.changed(driver, (program, self.device), entry, &self.kernel.name)?.handle()
            }
        };
        let kernel = private::create_kernel(driver, program, &self.kernel.name);
        let kernel = kernel.map_err(|status| {
            format!("its program gives no kernel `{}`: {status}", self.kernel.name)
        })?;
        let [old, new] = [original, kernel.handle()]
            .map(|it| driver.info::<u32>(Query::Kernel(it), CL_KERNEL_NUM_ARGS).ok());
        if let Some((old, new)) = old.zip(new).filter(|(old, new)| old != new) {
            return Err(format!(
                "its kernel has {new} parameters, and the application's has {old}"
            ));
        }
        Ok(StandIn { kernel, version: Mutex::new(None) })
    }

    /// The private kernel for an entry, with the application's current arguments.
    fn stand_in(
        &self,
        (position, entry): (usize, &Override),
        version: u64,
    ) -> Result<Arc<StandIn>, String> {
        let (all, key) = (&self.kernel.stand_ins, (position, self.device));
        let stand_in = match all.with(|all| all.get(&key).cloned()) {
            Some(known) => known,
            None => {
                let new = Arc::new(self.create_stand_in(entry)?);
                all.with(|all| all.entry(key).or_insert(new).clone())
            }
        };
        // Threads may launch one kernel at once, and none may use the private one while another sets it up.
        let _signals = SignalGuard::begin();
        let mut known = lock(&stand_in.version);
        if *known != Some(version) {
            let (original, queue) = (self.objects.kernel(self.args), self.args.handle());
            let (mut original, queue) = original.zip(queue).ok_or("its arguments were not seen")?;
            for (&index, &size) in &entry.local_arguments {
                let Some(Value::Size(own)) = original.arguments.get_mut(&index) else {
                    return Err(format!("argument {index} is no local memory"));
                };
                *own = size as usize;
            }
            private::copy_arguments(
                self.driver,
                self.objects,
                queue,
                &original,
                stand_in.kernel.handle(),
            )?;
            *known = Some(version);
        }
        drop(known);
        Ok(stand_in)
    }
}

impl Overrides {
    /// `version` is that of the kernel's arguments.
    pub(super) fn replace(
        &self,
        driver: &Driver,
        objects: &Objects,
        args: Args,
        (kernel, version): (&Arc<NamedKernel>, u64),
    ) -> Option<Replacement> {
        let sizes = |role, otherwise: &[u64]| match args.count(role) {
            Some(1..=3) => Some(args.array(role)?.into_iter().map(|it| it as u64).collect()),
            Some(_) => None,
            None => Some(otherwise.to_vec()),
        };
        let (offset, global, local) = (
            sizes(Role::GlobalOffset, &[])?,
            sizes(Role::GlobalSize, &[1])?,
            sizes(Role::LocalSize, &[1])?,
        );
        let (shape, device) = (
            LaunchShape { offset: &offset, global: &global, local: &local },
            driver.queue_device(args.handle()?)?,
        );
        let build = kernel.program.as_ref().map(|it| Build::of(driver, it, device, &self.origins));
        let (launch, original) = (
            Launch { driver, objects, args, kernel, device, build },
            LazyCell::new(|| objects.kernel(args)),
        );
        let (name, fingerprints) =
            launch.build.as_ref().map_or(("", &[][..]), |it| (&it.device_name, &it.fingerprints));
        for (order, &position) in kernel.entries.iter().enumerate() {
            let (entry, uses) = (&self.entries[position], &self.uses[position]);
            let mut own_sizes = [&entry.global_size, &entry.local_size].into_iter().flatten();
            if let Some(reason) = entry.when.excludes_build(name, fingerprints) {
                uses.note(Obstacle::Build, reason);
            } else if let Err(mismatch) =
                entry.when.admits(shape, |index| argument(original.as_ref(), index))
            {
                uses.note(Obstacle::Shape, mismatch);
            } else if own_sizes.any(|it| {
                args.kind(Role::GlobalSize).is_none() || ![0, global.len()].contains(&it.len())
            }) {
                uses.note(Obstacle::Shape, "the launch has other dimensions than its sizes");
            } else {
                match needs_private_kernel(entry)
                    .then(|| launch.stand_in((position, entry), version))
                    .transpose()
                {
                    Ok(stand_in) => {
                        for &later in &kernel.entries[order + 1..] {
                            self.uses[later].note(
                                Obstacle::EarlierEntry,
                                format_args!("override {} comes first", position + 1),
                            );
                        }
                        return Some(Replacement {
                            entry: position,
                            named_by: kernel.clone(),
                            stand_in,
                            refusal: None,
                        });
                    }
                    Err(reason) => uses.note(Obstacle::Failure, reason),
                }
            }
        }
        self.pass_over(driver, kernel);
        None
    }

    fn pass_over(&self, driver: &Driver, kernel: &NamedKernel) {
        kernel
            .entries
            .iter()
            .for_each(|&it| self.uses[it].count_passed_over(driver.call.session()));
    }

    /// The positions of the arguments that a launch gets, each with its value.
    pub fn arguments(
        &self,
        replacement: &Replacement,
        function: usize,
    ) -> [Option<(usize, usize)>; 3] {
        let entry = &self.entries[replacement.entry];
        let address = |sizes: &Vec<u64>| {
            if sizes.is_empty() { 0 } else { sizes.as_ptr().expose_provenance() }
        };
        [
            Type::Kernel
                .position(function)
                .zip(replacement.stand_in.as_ref().map(|it| it.kernel.handle().raw())),
            Role::GlobalSize.position(function).zip(entry.global_size.as_ref().map(address)),
            Role::LocalSize.position(function).zip(entry.local_size.as_ref().map(address)),
        ]
    }

    /// Follows a launch that the driver has accepted, with the replacement or after refusing that.
    pub fn count(&self, driver: &Driver, replacement: &Replacement) {
        let uses = &self.uses[replacement.entry];
        let Some(status) = replacement.refusal else {
            return uses.count_applied(driver.call.session());
        };
        uses.note(Obstacle::Failure, format_args!("the driver refused the launch with {status}"));
        self.pass_over(driver, &replacement.named_by);
    }
}
