//! Keeps what no query can tell: which words are handles, and what a kernel's arguments are.
//!
//! A memory object or a sampler is forgotten at its last release, because a numeric argument may equal
//! its handle. Any other object stays until the driver reuses its address.

use crate::arguments::Args;
use crate::driver::Driver;
use crate::memory;
use crate::sync::Locked;
use collector::api::constants::*;
use collector::api::handles::{cl_command_queue, cl_kernel};
use collector::api::{Action, Query, Returns, Role, Type};
use std::collections::{BTreeMap, BTreeSet};

/// A kernel's name, and the number of one of its launches in this process, from 1.
pub type LaunchNumber = (String, u64);

/// The value of a kernel's argument.
#[derive(Clone)]
pub enum Value {
    Bytes(Vec<u8>),
    /// A size with a null value: local memory, or a null buffer.
    Size(usize),
    /// SVM or USM, with the function that has set it.
    Pointer {
        address: usize,
        setter: usize,
    },
}

impl Value {
    /// Zero unless it has the size of a handle.
    pub fn as_handle(&self) -> usize {
        let Self::Bytes(bytes) = self else { return 0 };
        bytes[..].try_into().map_or(0, usize::from_ne_bytes)
    }
}

#[derive(Clone, Default)]
pub struct Kernel {
    pub name: String,
    pub arguments: BTreeMap<usize, Value>,
    /// The indices of the arguments that were handles when they were set.
    pub object_arguments: BTreeSet<usize>,
    /// The function and the value of each `clSetKernelExecInfo`, by its `param_name`.
    pub execution_info: BTreeMap<u32, (usize, Vec<u8>)>,
    /// The pointers that `clSetKernelExecInfo` has listed, by its `param_name`.
    pub listed_pointers: BTreeMap<u32, Vec<usize>>,
    /// It may reach any allocation.
    pub reaches_allocations: bool,
    /// It may reach any memory of the process.
    pub reaches_system_memory: bool,
    /// It reaches buffers by their addresses on the device.
    pub reaches_device_addresses: bool,
}

#[derive(Default)]
struct State {
    /// The type of each handle.
    types: BTreeMap<usize, Type>,
    /// The references of each memory object and sampler, beyond its first.
    references: BTreeMap<usize, usize>,
    kernels: BTreeMap<usize, Kernel>,
    /// The queue for which each command buffer was created.
    command_buffers: BTreeMap<usize, usize>,
    unset_user_events: BTreeSet<usize>,
    has_callbacks: bool,
    /// The number of launches, by kernel name.
    launches: BTreeMap<String, u64>,
}

impl State {
    fn count_reference(&mut self, handle: usize, ty: Type, retains: bool) {
        match (retains, self.references.remove(&handle).unwrap_or(0)) {
            // The application has released the object, and got it back from a query.
            (true, _) if !self.types.contains_key(&handle) => _ = self.types.insert(handle, ty),
            (true, more) => _ = self.references.insert(handle, more + 1),
            (false, 0) => _ = self.types.remove(&handle),
            (false, more) => self.references.extend((more > 1).then_some((handle, more - 1))),
        }
    }

    fn set_argument(&mut self, args: Args) -> Option<()> {
        let value = match (args.count(Role::Value), args.get(Role::Value)?) {
            (None, address) => Value::Pointer { address, setter: args.id() },
            (Some(size), 0) => Value::Size(size),
            (Some(size), address) => Value::Bytes(memory::bytes(address, size)?),
        };
        let kernel = self.kernels.get_mut(&args.get(Type::Kernel)?)?;
        let index = args.get(Role::Index)?;
        match self.types.contains_key(&value.as_handle()) {
            true => kernel.object_arguments.insert(index),
            false => kernel.object_arguments.remove(&index),
        };
        kernel.arguments.insert(index, value);
        Some(())
    }

    fn set_execution_info(&mut self, args: Args) -> Option<()> {
        let kernel = self.kernels.get_mut(&args.get(Type::Kernel)?)?;
        let (value, size) = (args.get(Type::Info)?, args.count(Type::Info)?);
        let bytes = memory::bytes(value, size).unwrap_or_default();
        kernel.execution_info.insert(args.question()?, (args.id(), bytes));
        match args.question()? {
            list @ (CL_KERNEL_EXEC_INFO_SVM_PTRS | CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL) => {
                kernel.listed_pointers.insert(list, memory::words(value, size / 8)?);
            }
            CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL
                ..=CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => {
                kernel.reaches_allocations |= memory::bytes(value, 1)? != [0]
            }
            CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => kernel.reaches_device_addresses = size > 0,
            CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => {
                kernel.reaches_system_memory = memory::number(value, 4) != Some(0)
            }
            _ => {}
        }
        Some(())
    }

    /// Follows a successful call that creates no kernel.
    fn update(&mut self, args: Args, result: usize) -> Option<()> {
        match (args.function().action, args.function().returns) {
            (Action::SetArgument, _) => self.set_argument(args)?,
            (Action::SetExecutionInfo, _) => self.set_execution_info(args)?,
            (Action::SetEventCallback, _) => self.has_callbacks = true,
            (Action::CreateUserEvent, _) => _ = self.unset_user_events.insert(result),
            (Action::SetUserEventStatus, _) => {
                self.unset_user_events.remove(&args.get(Type::Event)?);
            }
            (_, Returns::Value(ty)) if ty.is_object() => {
                self.types.insert(result, ty);
                if ty == Type::CommandBuffer {
                    self.command_buffers.insert(result, *args.array(Type::Queue)?.first()?);
                }
            }
            _ => {
                let role =
                    if args.kind(Role::Retains).is_some() { Role::Retains } else { Role::Releases };
                let ty = match args.kind(role)?.ty {
                    Type::Mem => Type::Buffer,
                    Type::Sampler => Type::Sampler,
                    _ => return None,
                };
                self.count_reference(args.get(role)?, ty, role == Role::Retains);
            }
        }
        Some(())
    }
}

/// The application's objects.
#[derive(Default)]
pub struct Objects(Locked<State>);

impl Objects {
    /// None if the word is no object's handle.
    pub fn type_of(&self, word: usize) -> Option<Type> {
        self.0.with(|state| state.types.get(&word).copied())
    }

    /// The kernel that a call names, with its current arguments.
    pub fn kernel(&self, args: Args) -> Option<Kernel> {
        self.0.with(|state| state.kernels.get(&args.get(Type::Kernel)?).cloned())
    }

    /// The queue that a call names, or else that of its command buffer. None unless it is a queue.
    pub fn queue(&self, args: Args) -> Option<cl_command_queue> {
        self.0.with(|state| {
            let of_buffer = || state.command_buffers.get(&args.get(Type::CommandBuffer)?).copied();
            let queue = args.by_value(Type::Queue).filter(|&it| it != 0).or_else(of_buffer)?;
            // SAFETY: the application is passing this queue, or a command buffer that keeps it alive.
            (state.types.get(&queue) == Some(&Type::Queue))
                .then(|| unsafe { cl_command_queue::from_raw(queue) })
        })
    }

    pub fn has_unset_user_events(&self) -> bool {
        self.0.with(|state| !state.unset_user_events.is_empty())
    }

    pub fn has_callbacks(&self) -> bool {
        self.0.with(|state| state.has_callbacks)
    }

    /// Numbers the launch that a call is about to enqueue.
    pub fn count_launch(&self, args: Args) -> Option<LaunchNumber> {
        self.0.with(|state| {
            let name = state.kernels.get(&args.get(Type::Kernel)?)?.name.clone();
            let count = state.launches.entry(name.clone()).or_default();
            *count += 1;
            Some((name, *count))
        })
    }

    /// Takes back the number of a launch that the driver has refused.
    pub fn uncount_launch(&self, (name, _): &LaunchNumber) {
        self.0.with(|state| state.launches.get_mut(name).map(|count| *count -= 1));
    }

    /// Follows a successful call.
    pub fn update(&self, driver: &Driver, args: Args, result: usize) -> Option<()> {
        let function = args.function();
        // These calls are frequent and change nothing here, so they are spared the lock.
        if matches!(function.action, Action::Query(_) | Action::Enqueue(..))
            || function.find(Type::Event, Role::Releases).is_some()
        {
            return None;
        }
        if function.returns != Returns::Value(Type::Kernel)
            && function.find(Type::Kernel, Role::Creates).is_none()
        {
            return self.0.with(|state| state.update(args, result));
        }
        for handle in args.created(result)? {
            // SAFETY: the call has just created the kernel.
            let kernel = unsafe { cl_kernel::from_raw(handle) };
            let name = driver.info_text(Query::Kernel(kernel), CL_KERNEL_FUNCTION_NAME);
            self.0.with(|state| {
                let original =
                    args.get(Role::Parent).and_then(|it| state.kernels.get(&it)).cloned();
                state.types.insert(handle, Type::Kernel);
                state.kernels.insert(handle, Kernel { name, ..original.unwrap_or_default() });
            });
        }
        Some(())
    }
}
