//! Applies the entries of `--overrides` to the application's launches.
//!
//! The application's programs are built as it asks, so its queries, its other kernels and its cache of binaries
//! stay as they are. A launch that an entry is for gets other sizes, or a private kernel from a second build.

mod builds;
mod launch;
mod uses;

pub use launch::Replacement;

use super::objects::Objects;
use super::programs::Programs;
use crate::arguments::Args;
use crate::device::binary_digests;
use crate::driver::Driver;
use crate::process::{startup, stderr};
use crate::session::Session;
use crate::sync::{HandleMap, Locked};
use builds::{Builds, Origins};
use collector::api::constants::*;
use collector::api::handles::cl_kernel;
use collector::api::{Action, CommandKind, Query, Returns, Role, Type};
use collector::format::metadata::{self, Metadata};
use collector::options::{self, Settings};
use collector::overrides::{self, Override};
use collector::record::SignalGuard;
use launch::NamedKernel;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use uses::Uses;

/// A kernel's handle. Calls on the kernels that no entry names take no lock.
#[derive(Default)]
struct KernelSlot {
    /// The application's references, or zero if no entry names the kernel.
    references: AtomicUsize,
    /// How often its arguments have changed.
    version: AtomicU64,
    kernel: Locked<Option<Arc<NamedKernel>>>,
}

pub struct Overrides {
    entries: Vec<Override>,
    uses: Vec<Uses>,
    /// Some entry needs to know a kernel's arguments.
    needs_arguments: bool,
    programs: Programs<Builds>,
    origins: Origins,
    kernels: HandleMap<KernelSlot>,
}

fn creates_kernels(args: Args) -> bool {
    args.function().returns == Returns::Value(Type::Kernel)
        || args.function().find(Type::Kernel, Role::Creates).is_some()
}

/// A named kernel keeps its program by itself, so calls that create kernels do not count.
fn concerns_program(args: Args) -> bool {
    args.function().returns == Returns::Value(Type::Program)
        || (args.kind(Type::Program).is_some() && !creates_kernels(args))
}

impl Overrides {
    /// None without the setting. If it cannot be followed, the application runs unchanged and the user is told.
    pub fn new(settings: &Settings, is_inspected: bool) -> Option<Self> {
        let path = startup::get().cwd.join(settings.get(&options::OVERRIDES)?);
        let entries = match is_inspected {
            true => Err("they cannot be combined with capturing, sanitizing or debugging".into()),
            false => overrides::read(&path),
        };
        let entries = entries
            .inspect_err(|why| stderr::complain(&format!("no overrides apply: {why}")))
            .ok()?;
        let needs_arguments = entries
            .iter()
            .any(|it| launch::needs_private_kernel(it) || !it.when.arguments.is_empty());
        Some(Self {
            uses: (0..entries.len()).map(Uses::new).collect(),
            entries,
            needs_arguments,
            programs: Programs::default(),
            origins: Origins::default(),
            kernels: HandleMap::default(),
        })
    }

    pub fn metadata(&self) -> Metadata {
        let each = self.entries.iter().map(|entry| metadata::Override {
            kernel: entry.kernel.to_string(),
            change: entry.describe(),
            source: entry.program.source.as_ref().map(|it| it.to_vec().into()),
        });
        Metadata::Overrides(each.collect())
    }

    /// Records the final counts.
    pub fn close(&self, session: &Session) {
        session.write_metadata(self.uses.iter().map(Uses::record).collect());
    }

    /// The slot of the call's kernel, if an entry names that.
    fn slot(&self, args: Args) -> Option<&KernelSlot> {
        self.kernels.get(args.by_value(Type::Kernel)?).filter(|it| it.references.load(Relaxed) > 0)
    }

    /// Whether a call matters here. The others go their usual way.
    pub fn follows(&self, args: Args) -> bool {
        let counted = args.kind(Role::Retains).or(args.kind(Role::Releases)).map(|it| it.ty);
        match (args.function().action, args.function().returns, counted) {
            (Action::Enqueue(CommandKind::Launch, _), ..) | (.., Some(Type::Kernel)) => {
                self.slot(args).is_some()
            }
            (Action::SetArgument | Action::SetExecutionInfo, ..) => {
                self.needs_arguments && self.slot(args).is_some()
            }
            // A private kernel must not be given an object that has been released.
            (.., Some(Type::Mem | Type::Sampler)) => self.needs_arguments,
            (_, Returns::Value(ty), _) if ty.is_memory() || ty == Type::Sampler => {
                self.needs_arguments
            }
            _ => concerns_program(args) || creates_kernels(args),
        }
    }

    /// Comes before the real function of a call that it [follows](Self::follows).
    pub fn before(&self, driver: &Driver, objects: &Objects, args: Args) -> Option<Replacement> {
        if concerns_program(args) {
            self.programs.before(driver, args)?.own.begin_build(args);
            return None;
        }
        let slot = self.slot(args)?;
        if args.kind(Role::Releases).is_some() {
            // Another thread may get the handle again before the release returns.
            (slot.references.fetch_sub(1, Relaxed) == 1).then(|| slot.kernel.with(Option::take));
            return None;
        }
        args.function().command()?;
        let kernel = slot.kernel.with(|it| it.clone())?;
        self.replace(driver, objects, args, (&kernel, slot.version.load(Relaxed)))
    }

    /// Returns whether an entry names it.
    fn add_kernel(&self, driver: &Driver, handle: cl_kernel) -> bool {
        let name = driver.info_text(Query::Kernel(handle), CL_KERNEL_FUNCTION_NAME);
        let names_it = |entry: &usize| self.entries[*entry].kernel.names(&name);
        let find = || Vec::from_iter((0..self.entries.len()).filter(names_it));
        // Demangling a name takes more stack than the application may have.
        let entries = if name.starts_with("_Z") {
            SignalGuard::begin().with_large_stack(find)
        } else {
            find()
        };
        if entries.is_empty() {
            return false;
        }
        let program = driver.kernel_program(handle).and_then(|it| self.programs.get(it.raw()));
        let slot = self.kernels.entry(handle.raw());
        slot.kernel.with(|it| *it = Some(Arc::new(NamedKernel::new(name, entries, program))));
        slot.references.store(1, Relaxed);
        true
    }

    fn follow_program(&self, driver: &Driver, args: Args, result: Option<usize>) -> Option<()> {
        self.programs.after(args, result, |_| Builds::new(args));
        let program = || self.programs.get(args.get(Type::Program)?);
        result?;
        if args.function().action == Action::SetConstant {
            return program()?.own.set_constant(args);
        }
        for (device, digest) in binary_digests::taken(driver, args)? {
            let code = program()?.code(Some(device));
            self.origins.with(|all| all.insert(digest, code));
        }
        Some(())
    }

    /// Comes after the real function. `result` is that of a successful call.
    pub fn after(
        &self,
        driver: &Driver,
        objects: &Objects,
        args: Args,
        result: Option<usize>,
    ) -> Option<()> {
        if concerns_program(args) {
            return self.follow_program(driver, args, result);
        }
        let (result, mut is_named) = (result?, false);
        match args.function().action {
            Action::SetArgument | Action::SetExecutionInfo => {
                _ = self.slot(args)?.version.fetch_add(1, Relaxed)
            }
            _ if creates_kernels(args) => {
                for handle in args.created(result)? {
                    // SAFETY: the call has just created the kernel.
                    is_named |= self.add_kernel(driver, unsafe { cl_kernel::from_raw(handle) });
                }
                is_named.then_some(())?
            }
            _ if args.kind(Type::Kernel).is_some() => {
                args.kind(Role::Retains)?;
                self.slot(args)?.references.fetch_add(1, Relaxed);
                return Some(());
            }
            _ => {}
        }
        self.needs_arguments.then(|| objects.update(driver, args, result))?
    }
}
