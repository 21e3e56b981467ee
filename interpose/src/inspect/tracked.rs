//! What no query tells: which words are handles, and what a kernel's arguments are.
//!
//! A memory object or a sampler is forgotten at its last release, because a number may look like its
//! handle. Any other object stays until the driver reuses its address.

use super::{Args, Inspector};
use crate::arguments::memory;
use crate::driver::{Driver, Subject, cl};
use collector::api::Returns;
use collector::api::constants::*;
use collector::api::{Role, Type};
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
    /// The shared memory that it reaches through other memory.
    pub indirect: Vec<usize>,
    /// It may reach memory that nobody has named.
    pub reaches_more: bool,
}

#[derive(Clone, Copy)]
pub struct Allocation {
    pub size: usize,
    pub context: usize,
    /// None unless it is from `clSVMAlloc`.
    pub flags: Option<u64>,
}

#[derive(Default)]
pub struct Tracked {
    /// The type of each handle.
    pub types: BTreeMap<usize, &'static str>,
    /// Those beyond the first.
    references: BTreeMap<usize, usize>,
    /// The SVM allocations that the tracer is reading: how many reads, and the context if the
    /// application has freed it meanwhile.
    pinned: BTreeMap<usize, (usize, Option<usize>)>,
    pub kernels: BTreeMap<usize, Kernel>,
    allocations: BTreeMap<usize, Allocation>,
    pub unset_events: BTreeSet<usize>,
    pub has_callbacks: bool,
    launches: BTreeMap<String, u64>,
}

impl Tracked {
    pub fn is(&self, handle: usize, ty: &str) -> bool {
        self.types.get(&handle) == Some(&ty)
    }

    /// The allocation that holds an address, and where it starts.
    pub fn allocation(&self, address: usize) -> Option<(usize, Allocation)> {
        let (&start, &found) = self.allocations.range(..=address).next_back()?;
        (address - start < found.size).then_some((start, found))
    }

    pub fn pin(&mut self, address: usize) {
        self.pinned.entry(address).or_default().0 += 1;
    }

    /// Returns its context, if it is now the tracer's to free.
    pub fn unpin(&mut self, address: usize) -> Option<usize> {
        let (reads, _) = self.pinned.get_mut(&address)?;
        *reads -= 1;
        (*reads == 0).then(|| self.pinned.remove(&address))??.1
    }

    /// True if the allocation is being read, and will be freed after that.
    pub fn defer_free(&mut self, context: usize, address: usize) -> bool {
        self.pinned.get_mut(&address).map(|(_, freed)| *freed = Some(context)).is_some()
    }

    fn count(&mut self, handle: usize, ty: &'static str, retains: bool) {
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

    fn set(&mut self, args: Args) -> Option<()> {
        let (kernel, name) = (self.kernels.get_mut(&args.get("kernel")?)?, args.0.name);
        if name.starts_with("clSetKernelExecInfo") {
            match args.get("param_name")? as u32 {
                CL_KERNEL_EXEC_INFO_SVM_PTRS => {
                    kernel.indirect =
                        args.words("param_value", args.get("param_value_size")? / 8)?
                }
                _ => kernel.reaches_more |= memory::number(args.get("param_value")?, 4) != Some(0),
            }
            return Some(());
        }
        let value = match (args.get("arg_size"), args.get("arg_value")?) {
            (None, address) => Value::Pointer(address),
            (Some(size), 0) => Value::Size(size),
            (Some(size), address) => Value::Bytes(memory::bytes(address, size)?),
        };
        kernel.arguments.insert(args.get("arg_index")?, value);
        Some(())
    }

    fn write_metadata(&mut self, args: Args, result: usize) -> Option<()> {
        match (args.0.name, args.0.returns) {
            (name, _) if name.starts_with("clSetKernel") => self.set(args)?,
            (name @ ("clRetainMemObject" | "clReleaseMemObject"), _) => {
                self.count(args.1[0], "buffer", name.contains("Retain"))
            }
            (name @ ("clRetainSampler" | "clReleaseSampler"), _) => {
                self.count(args.1[0], "sampler", name.contains("Retain"))
            }
            ("clSetEventCallback", _) => self.has_callbacks = true,
            ("clCreateUserEvent", _) => _ = self.unset_events.insert(result),
            ("clSetUserEventStatus", _) => _ = self.unset_events.remove(&args.get("event")?),
            ("clEnqueueSVMFree", _) => args
                .words("svm_pointers", args.get("num_svm_pointers")?)?
                .iter()
                .for_each(|it| _ = self.allocations.remove(it)),
            (name, Returns::Value(Type::Allocation)) => {
                let flags =
                    args.get("flags").filter(|_| name == "clSVMAlloc").map(|flags| flags as u64);
                self.allocations.insert(
                    result,
                    Allocation { size: args.get("size")?, context: args.get("context")?, flags },
                );
            }
            (_, Returns::Value(Type::Mapping | Type::EntryPoint)) => {}
            (_, Returns::Value(ty)) => _ = self.types.insert(result, ty.name()),
            _ => _ = self.allocations.remove(&args.1[args.0.find(Type::Pointer, Role::Releases)?]),
        }
        Some(())
    }
}

/// Takes note of a call that has succeeded.
pub fn write_metadata(
    inspector: &Inspector,
    driver: &Driver,
    args: Args,
    result: usize,
) -> Option<()> {
    let kernels = match args.0.name {
        "clCreateKernel" | "clCloneKernel" => vec![result],
        "clCreateKernelsInProgram" => {
            args.words("kernels", memory::number(args.get("num_kernels_ret")?, 4)? as usize)?
        }
        name if name.starts_with("clGet") || name.ends_with("ReleaseEvent") => return None,
        _ => return inspector.tracked(|tracked| tracked.write_metadata(args, result)),
    };
    for handle in kernels {
        let name =
            driver.text(Subject::Object(cl!(clGetKernelInfo), handle), CL_KERNEL_FUNCTION_NAME);
        inspector.tracked(|tracked| {
            let original =
                args.get("source_kernel").and_then(|it| tracked.kernels.get(&it)).cloned();
            tracked.types.insert(handle, "kernel");
            tracked.kernels.insert(handle, Kernel { name, ..original.unwrap_or_default() });
        });
    }
    Some(())
}
