//! What no query tells: which words are handles, and what a kernel's arguments are.
//!
//! A memory object or a sampler is forgotten at its last release, because a number may look like its
//! handle. Any other object stays until the driver reuses its address.

use super::Inspector;
use crate::arguments::Args;
use crate::driver::{Driver, Subject, cl};
use crate::memory;
use collector::api::constants::*;
use collector::api::{Action, Returns, Role, Type};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone)]
pub enum Value {
    Bytes(Vec<u8>),
    Size(usize),
    Pointer(usize),
}

#[derive(Clone, Default)]
pub struct Kernel {
    pub name: String,
    pub arguments: BTreeMap<usize, Value>,
    /// The shared memory that it reaches through other memory, by the question that listed it.
    pub indirect: BTreeMap<u32, Vec<usize>>,
    /// It may reach any allocation.
    pub reaches_allocations: bool,
    /// It may reach any memory of the process.
    pub reaches_more: bool,
    /// It reaches buffers by their addresses on the device.
    pub reaches_device_addresses: bool,
}

#[derive(Default)]
pub struct Tracked {
    /// The type of each handle.
    pub types: BTreeMap<usize, Type>,
    /// How many references each object has beyond its first.
    references: BTreeMap<usize, usize>,
    /// The allocations that the tracer is reading: how many reads, and the function and the context
    /// with which the application has freed it meanwhile.
    pinned: BTreeMap<usize, (usize, Option<(usize, usize)>)>,
    pub kernels: BTreeMap<usize, Kernel>,
    pub unset_events: BTreeSet<usize>,
    pub has_callbacks: bool,
    launches: BTreeMap<String, u64>,
}

impl Tracked {
    pub fn is(&self, handle: usize, ty: Type) -> bool {
        self.types.get(&handle) == Some(&ty)
    }

    pub fn pin(&mut self, address: usize) {
        self.pinned.entry(address).or_default().0 += 1;
    }

    /// Returns the function and the context, if it is now the tracer's to free.
    pub fn unpin(&mut self, address: usize) -> Option<(usize, usize)> {
        let (reads, _) = self.pinned.get_mut(&address)?;
        *reads -= 1;
        (*reads == 0).then(|| self.pinned.remove(&address))??.1
    }

    /// True if the allocation is being read, and will be freed after that.
    pub fn defer_free(&mut self, how: (usize, usize), address: usize) -> bool {
        self.pinned.get_mut(&address).map(|(_, freed)| *freed = Some(how)).is_some()
    }

    fn count(&mut self, handle: usize, ty: Type, retains: bool) {
        match (retains, self.references.remove(&handle).unwrap_or(0)) {
            // A query has given back one that was released.
            (true, _) if !self.types.contains_key(&handle) => _ = self.types.insert(handle, ty),
            (true, more) => _ = self.references.insert(handle, more + 1),
            (false, 0) => _ = self.types.remove(&handle),
            (false, more) => self.references.extend((more > 1).then_some((handle, more - 1))),
        }
    }

    pub fn count_launch(&mut self, kernel: usize) -> Option<(String, u64)> {
        let name = self.kernels.get(&kernel)?.name.clone();
        let count = self.launches.entry(name.clone()).or_default();
        *count += 1;
        Some((name, *count))
    }

    pub fn uncount_launch(&mut self, name: &str) {
        self.launches.get_mut(name).into_iter().for_each(|count| *count -= 1);
    }

    fn set_argument(&mut self, args: Args) -> Option<()> {
        let value = match (args.count(Role::Value), args.get(Role::Value)?) {
            (None, address) => Value::Pointer(address),
            (Some(size), 0) => Value::Size(size),
            (Some(size), address) => Value::Bytes(memory::bytes(address, size)?),
        };
        let kernel = self.kernels.get_mut(&args.get(Type::Kernel)?)?;
        kernel.arguments.insert(args.get(Role::Index)?, value);
        Some(())
    }

    fn set_execution_info(&mut self, args: Args) -> Option<()> {
        let kernel = self.kernels.get_mut(&args.get(Type::Kernel)?)?;
        let (value, size) = (args.get(Type::Info)?, args.count(Type::Info)?);
        match args.question()? {
            list @ (CL_KERNEL_EXEC_INFO_SVM_PTRS | CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL) => {
                kernel.indirect.insert(list, memory::words(value, size / 8)?);
            }
            CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL
                ..=CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => {
                kernel.reaches_allocations |= memory::bytes(value, 1)? != [0]
            }
            CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => kernel.reaches_device_addresses = size > 0,
            CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => {
                kernel.reaches_more = memory::number(value, 4) != Some(0)
            }
            _ => {}
        }
        Some(())
    }

    /// Follows a call that makes no kernel.
    fn update(&mut self, args: Args, result: usize) -> Option<()> {
        match (args.function().action, args.function().returns) {
            (Action::SetArgument, _) => self.set_argument(args)?,
            (Action::SetExecutionInfo, _) => self.set_execution_info(args)?,
            (Action::SetEventCallback, _) => self.has_callbacks = true,
            (Action::CreateUserEvent, _) => _ = self.unset_events.insert(result),
            (Action::SetUserEventStatus, _) => {
                _ = self.unset_events.remove(&args.get(Type::Event)?)
            }
            (_, Returns::Value(ty)) if ty.is_object() => _ = self.types.insert(result, ty),
            _ => {
                let role =
                    if args.kind(Role::Retains).is_some() { Role::Retains } else { Role::Releases };
                let ty = match args.kind(role)?.ty {
                    Type::Mem => Type::Buffer,
                    Type::Sampler => Type::Sampler,
                    _ => return None,
                };
                self.count(args.get(role)?, ty, role == Role::Retains);
            }
        }
        Some(())
    }
}

/// Follows a call that has succeeded.
pub fn update(inspector: &Inspector, driver: &Driver, args: Args, result: usize) -> Option<()> {
    let function = args.function();
    // These are frequent and change nothing, and taking the lock costs two system calls.
    if matches!(function.action, Action::Query(_))
        || function.find(Type::Event, Role::Releases).is_some()
    {
        return None;
    }
    if function.returns != Returns::Value(Type::Kernel)
        && function.find(Type::Kernel, Role::Creates).is_none()
    {
        return inspector.tracked(|tracked| tracked.update(args, result));
    }
    for handle in args.created(result)? {
        let name =
            driver.text(Subject::Object(cl!(clGetKernelInfo), handle), CL_KERNEL_FUNCTION_NAME);
        inspector.tracked(|tracked| {
            let original = args.get(Role::Parent).and_then(|it| tracked.kernels.get(&it)).cloned();
            tracked.types.insert(handle, Type::Kernel);
            tracked.kernels.insert(handle, Kernel { name, ..original.unwrap_or_default() });
        });
    }
    Some(())
}
