//! Knows what each of the application's programs was made from, for as long as the program lives.

use crate::arguments::Args;
use crate::device::{binary_digests, headers};
use crate::driver::Driver;
use crate::memory;
use crate::sync::Locked;
use collector::api::handles::{cl_context, cl_device_id};
use collector::api::{Action, BuildStep, Encoding, Returns, Role, Type};
use collector::rewriting::Code;
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

pub struct Program<T> {
    pub context: cl_context,
    /// Its number among the process's programs, as in the trace.
    number: u64,
    /// None for a program that was created from source, whose code depends on its build.
    code: Option<Code>,
    /// Each build's devices, which are empty for all, and its code. The latest is last.
    builds: Locked<Vec<(Vec<usize>, Code)>>,
    /// What is kept with it, such as the private programs that stand in for it.
    pub own: T,
}

impl<T> Program<T> {
    /// Without a device, the code of the latest build.
    pub fn code(&self, device: Option<cl_device_id>) -> Code {
        let is_for_it = |devices: &[usize]| {
            device.is_none_or(|it| devices.is_empty() || devices.contains(&it.raw()))
        };
        let built =
            || self.builds.with(|all| Some(all.iter().rfind(|it| is_for_it(&it.0))?.1.clone()));
        let unseen = || Code::Opaque("the build of its program was not seen".into());
        self.code.clone().or_else(built).unwrap_or_else(unseen)
    }
}

struct State<T> {
    created: u64,
    /// The application's references to each program and kernel. They keep the private ones alive, which
    /// in turn keep the context alive.
    holders: BTreeMap<usize, (usize, Arc<Program<T>>)>,
    programs: BTreeMap<usize, Weak<Program<T>>>,
}

impl<T> Default for State<T> {
    fn default() -> Self {
        Self { created: 0, holders: BTreeMap::new(), programs: BTreeMap::new() }
    }
}

pub struct Programs<T>(Locked<State<T>>);

impl<T> Default for Programs<T> {
    fn default() -> Self {
        Self(Locked::default())
    }
}

fn digests(args: Args) -> Option<Vec<[u8; 16]>> {
    let Encoding::Blocks { lengths, .. } = args.kind(Role::Binaries)?.encoding else { return None };
    let binaries = args.array(Role::Binaries)?.into_iter().zip(args.array(lengths?)?);
    Some(binaries.filter_map(|(address, length)| binary_digests::of(address, length)).collect())
}

fn compiles(args: Args) -> bool {
    matches!(args.function().action, Action::Build(BuildStep::Compile | BuildStep::CompileAndLink))
}

impl<T> Programs<T> {
    pub fn get(&self, program: usize) -> Option<Arc<Program<T>>> {
        self.0.with(|state| state.programs.get(&program)?.upgrade())
    }

    pub fn alive(&self) -> Vec<Arc<Program<T>>> {
        self.0.with(|state| state.programs.values().flat_map(Weak::upgrade).collect())
    }

    /// The code of the program that a call has created. None for a source.
    fn created_code(&self, args: Args) -> Option<Code> {
        let opaque =
            |what| Code::Opaque(format!("its program was given as {what}, without a source"));
        Some(match () {
            _ if args.kind(Role::Source).is_some() => return None,
            _ if args.kind(Role::Binaries).is_some() => {
                Code::Binaries(digests(args).unwrap_or_default())
            }
            _ if args.kind(Role::LinkInputs).is_some() => {
                let inputs = args.array(Role::LinkInputs).unwrap_or_default().into_iter();
                let parts = inputs.filter_map(|it| Some(self.get(it)?.code(None)));
                let options = args.get(Role::Options).and_then(memory::text).unwrap_or_default();
                Code::Linked(parts.collect(), options.into())
            }
            _ if args.kind(Role::Il).is_some() => opaque("SPIR-V"),
            _ => opaque("built-in kernels"),
        })
    }

    fn add_program(
        &self,
        args: Args,
        handle: usize,
        own: impl FnOnce(cl_context) -> T,
    ) -> Option<()> {
        let (context, code) = (args.handle()?, self.created_code(args));
        let (own, builds) = (own(context), Locked::default());
        self.0.with(|state| {
            state.created += 1;
            let program = Arc::new(Program { context, number: state.created, code, builds, own });
            state.programs.insert(handle, Arc::downgrade(&program));
            state.holders.insert(handle, (1, program));
        });
        Some(())
    }

    fn add_kernels(&self, args: Args, result: usize) -> Option<()> {
        let kernels = args.created(result)?;
        self.0.with(|state| {
            let program = match args.get(Role::Parent) {
                Some(original) => state.holders.get(&original)?.1.clone(),
                None => state.programs.get(&args.get(Type::Program)?)?.upgrade()?,
            };
            state.holders.extend(kernels.into_iter().map(|it| (it, (1, program.clone()))));
            Some(())
        })
    }

    /// Comes before the real function. A build's callback may launch a kernel before the build returns, and
    /// another thread may get a released handle again before the release returns. Returns the program that the
    /// call is about to build.
    pub fn before(&self, driver: &Driver, args: Args) -> Option<Arc<Program<T>>> {
        if compiles(args) {
            let program = self.get(args.get(Type::Program)?)?;
            if program.code.is_some() {
                return Some(program);
            }
            let code = match headers::unit(driver, args) {
                Some(unit) => Code::Source(program.number, unit.into()),
                None => Code::Opaque("the driver does not give its program's source".into()),
            };
            let devices = args.array(Role::Devices).unwrap_or_default();
            program.builds.with(|all| all.push((devices, code)));
            return Some(program);
        } else if matches!(args.kind(Role::Releases)?.ty, Type::Program | Type::Kernel) {
            let handle = args.get(Role::Releases)?;
            let is_last = |_: &_, (count, _): &mut (usize, _)| {
                *count -= 1;
                *count == 0
            };
            self.0.with(|state| state.holders.extract_if(handle..=handle, is_last).for_each(drop));
        }
        None
    }

    /// Comes after the real function. `result` is that of a successful call, and `own` is for a new program.
    pub fn after(
        &self,
        args: Args,
        result: Option<usize>,
        own: impl FnOnce(cl_context) -> T,
    ) -> Option<()> {
        let function = args.function();
        if compiles(args) {
            return self.get(args.get(Type::Program)?)?.builds.with(|all| {
                let latest = all.pop().filter(|_| result.is_some())?;
                all.retain(|(devices, _)| !latest.0.is_empty() && *devices != latest.0);
                all.push(latest);
                Some(())
            });
        }
        let result = result?;
        if function.returns == Returns::Value(Type::Program) {
            self.add_program(args, result, own)
        } else if function.returns == Returns::Value(Type::Kernel)
            || function.find(Type::Kernel, Role::Creates).is_some()
        {
            self.add_kernels(args, result)
        } else if matches!(args.kind(Role::Retains)?.ty, Type::Program | Type::Kernel) {
            let handle = args.get(Role::Retains)?;
            self.0.with(|state| {
                // The application has released the program, and got it back from one of its kernels.
                let regained = || Some((0, state.programs.get(&handle)?.upgrade()?));
                let (count, program) = state.holders.get(&handle).cloned().or_else(regained)?;
                state.holders.insert(handle, (count + 1, program));
                Some(())
            })
        } else {
            None
        }
    }
}
