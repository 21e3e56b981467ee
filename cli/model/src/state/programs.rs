//! Follows a process's programs and kernels through its calls.

use crate::items::kernel::{Argument, Kernel, KernelState, Launch};
use crate::items::origins::{Origins, OtherProcesses};
use crate::items::program::{Code, Program};
use crate::values::decode;
use crate::values::objects::Objects;
use crate::{Call, Object};
use collector::api::constants::*;
use collector::api::{Role, Type};
use collector::format::annotation::QueryResult;
use collector::format::capture::Headers;
use collector::format::wire;
use collector::read::Field;
use kernel::access::Access;
use kernel::hardware::code_object;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A damaged trace must not make the list of arguments huge.
const MAX_ARGUMENTS: u64 = 4096;
const MAX_UNITS: usize = 4096;

/// The live programs and kernels of one process.
#[derive(Default)]
pub struct Programs {
    programs: FxHashMap<Object, Arc<Program>>,
    kernels: FxHashMap<Object, KernelState>,
    /// By program and name: the last kernel that the tracer asked about.
    described: FxHashMap<Object, FxHashMap<Arc<str>, Arc<Kernel>>>,
    pub(crate) origins: Origins,
}

fn block(field: Field<'_>) -> Option<Vec<u8>> {
    if let Field::Block(bytes) = field { Some(bytes.into()) } else { None }
}

fn blocks(field: Field<'_>) -> Option<Vec<Vec<u8>>> {
    if let Field::List(list) = field { Some(list.filter_map(block).collect()) } else { None }
}

/// The access that a parameter's qualifier implies, as the driver reports it.
fn qualified(question: u32, answer: u64) -> Option<Access> {
    match (question, u32::try_from(answer)) {
        (CL_KERNEL_ARG_ADDRESS_QUALIFIER, Ok(CL_KERNEL_ARG_ADDRESS_CONSTANT))
        | (CL_KERNEL_ARG_ACCESS_QUALIFIER, Ok(CL_KERNEL_ARG_ACCESS_READ_ONLY)) => {
            Some(Access::Reads)
        }
        (CL_KERNEL_ARG_ACCESS_QUALIFIER, Ok(CL_KERNEL_ARG_ACCESS_WRITE_ONLY)) => {
            Some(Access::Writes)
        }
        (CL_KERNEL_ARG_TYPE_QUALIFIER, _) if answer & CL_KERNEL_ARG_TYPE_CONST != 0 => {
            Some(Access::Reads)
        }
        _ => None,
    }
}

impl Programs {
    pub fn program(&self, object: Object) -> Option<&Program> {
        self.programs.get(&object).map(AsRef::as_ref)
    }

    pub fn kernel(&self, object: Object) -> Option<&KernelState> {
        self.kernels.get(&object)
    }

    /// The kernel that a call names.
    pub fn kernel_of(&self, call: &Call) -> Option<&KernelState> {
        self.kernel(call.object(Type::Kernel)?)
    }

    /// Returns the new program. The other methods that change a program return it too.
    pub(crate) fn create_program(
        &mut self,
        call: &Call,
        elsewhere: &dyn OtherProcesses,
    ) -> Option<&Program> {
        let code = Code {
            source: blocks(call.field(Role::Source)).map(|parts| parts.concat()),
            il: block(call.field(Role::Il)),
            binaries: blocks(call.field(Role::Binaries)).unwrap_or_default(),
            ..Code::default()
        };
        let (object, options) = (call.created()?, block(call.field(Role::Options)));
        let builds = u32::from(call.signature.builds());
        // A linked library is replaced by the programs that it was linked from.
        let flat = |input: &Arc<Program>| {
            if input.units.is_empty() { vec![input.clone()] } else { input.units.clone() }
        };
        let units = self.named(call, Role::LinkInputs).flat_map(flat).take(MAX_UNITS).collect();
        let mut program = Program { builds, options, units, ..Program::new(object, code) };
        if let binaries @ [_, ..] = &program.code.binaries[..] {
            match self.origins.of(binaries).or_else(|| elsewhere.origins()?.of(binaries)) {
                Some(origin) => program = program.led_back_to(origin),
                None => program.loaded_at = Some(call.site()),
            }
        }
        Some(self.programs.entry(object).insert_entry(Arc::new(program)).into_mut())
    }

    fn named<'a>(
        &'a self,
        call: &'a Call,
        parameter: Role,
    ) -> impl Iterator<Item = &'a Arc<Program>> + use<'a> {
        call.objects(parameter).filter_map(|program| self.programs.get(&program?))
    }

    pub(crate) fn specialise(&mut self, call: &Call) -> Option<()> {
        let program = Arc::make_mut(self.programs.get_mut(&call.object(Type::Program)?)?);
        program.constants.insert(call.word(Role::Index)? as u32, call.bytes(Role::Value)?.into());
        Some(())
    }

    pub(crate) fn set_headers(&mut self, program: Object, headers: &Headers) -> Option<&Program> {
        let program = self.programs.get_mut(&program).filter(|it| it.origin.is_none())?;
        let program = Arc::make_mut(program);
        (program.headers, program.declarations) = (Some(Arc::new(headers.clone())), Arc::default());
        Some(program)
    }

    pub(crate) fn build(&mut self, call: &Call, extensions: Option<Arc<str>>) -> Option<&Program> {
        let names = blocks(call.field(Role::HeaderNames)).unwrap_or_default();
        let embedded = names
            .into_iter()
            .zip(self.named(call, Role::Headers).map(|it| it.code.clone()))
            .collect();
        let program = Arc::make_mut(self.programs.get_mut(&call.object(Type::Program)?)?);
        // If the driver refuses the binary, that says nothing about its source.
        if call.failed() && program.origin.is_some() {
            *program = program.without_origin();
        }
        program.builds += 1;
        program.logs.clear();
        (program.metadata, program.taken_binaries) = (Arc::default(), Arc::default());
        if let Some(origin) = &mut program.origin {
            origin.binary_options = block(call.field(Role::Options));
            return Some(program);
        }
        program.options = block(call.field(Role::Options));
        program.rebuilt_for = call.objects(Role::Devices).flatten().collect();
        program.rebuilt_for.retain(|_| program.builds > 1);
        program.embedded = embedded;
        program.declarations = Arc::default();
        program.headers = None;
        program.extensions = extensions;
        Some(program)
    }

    pub(crate) fn create_kernels(&mut self, call: &Call) {
        let original = call.object(Role::Parent).and_then(|original| self.kernels.get(&original));
        let state = original.cloned().unwrap_or_else(|| {
            let kernel = Kernel {
                name: block(call.field(Role::Name))
                    .map(|name| String::from_utf8_lossy(&name).into()),
                program: call
                    .object(Type::Program)
                    .and_then(|program| self.programs.get(&program))
                    .cloned(),
                ..Kernel::default()
            };
            KernelState { kernel: Arc::new(kernel), ..KernelState::default() }
        });
        for object in call.objects(Role::Creates).flatten().chain(call.created()) {
            self.kernels.insert(object, state.clone());
        }
    }

    #[inline]
    pub(crate) fn set_argument(&mut self, call: &Call) -> Option<()> {
        let state = self.kernels.get_mut(&call.object(Type::Kernel)?)?.pass_to(call);
        let index = call.word(Role::Index).filter(|&index| index < MAX_ARGUMENTS)? as usize;
        let arguments = Arc::make_mut(&mut state.arguments);
        if arguments.len() <= index {
            arguments.resize(index + 1, Argument::Unset);
        }
        match (&mut arguments[index], call.field(Role::Value)) {
            (slot, Field::Null) => *slot = Argument::Local(call.count(Role::Value)?),
            (slot, Field::Value(address)) => *slot = Argument::Pointer(address),
            (slot, Field::Block(bytes)) => {
                match (decode::kernel_argument(call.objects, bytes), slot) {
                    (Some(object), slot) => *slot = Argument::Object(object),
                    (None, Argument::Bytes(old)) => {
                        old.clear();
                        wire::append(old, bytes);
                    }
                    (None, slot) => *slot = Argument::Bytes(bytes.into()),
                }
            }
            (slot, _) => *slot = Argument::Unset,
        }
        Some(())
    }

    /// Forgets all kernel arguments, which calls that were not recorded may have changed.
    pub(crate) fn forget_arguments(&mut self) {
        self.kernels.values_mut().for_each(|state| state.arguments = Arc::default());
    }

    pub(crate) fn destroy(&mut self, object: Object) {
        self.programs.remove(&object);
        self.kernels.remove(&object);
        self.described.remove(&object);
    }

    pub(crate) fn learn(
        &mut self,
        object: Object,
        result: &QueryResult,
        objects: &Objects,
    ) -> Option<&Program> {
        let text = decode::up_to_nul(&result.answer);
        let device = objects.given(result.detail);
        if result.question == CL_PROGRAM_BUILD_LOG {
            let program = Arc::make_mut(self.programs.get_mut(&object)?);
            program.logs.insert(device?, text.into());
            return Some(program);
        }
        if result.question == QueryResult::BINARY_DIGEST {
            // Other devices keep the binaries of an earlier build, which had other options.
            let is_latest = |it: &&Arc<Program>| {
                it.rebuilt_for.is_empty() || device.is_some_and(|own| it.rebuilt_for.contains(&own))
            };
            let program = self.programs.get(&object).filter(is_latest)?;
            self.origins.add(&result.answer, program);
            program.taken_binaries.lock().push(u64::from_le_bytes(*result.answer.last_chunk()?));
            return None;
        }
        if let QueryResult::AMD_METADATA | QueryResult::ZE_INFO = result.question {
            let decode = if result.question == QueryResult::ZE_INFO {
                code_object::intel
            } else {
                code_object::amd
            };
            let mut known = self.programs.get(&object)?.metadata.lock();
            known.entry(device?).or_default().extend(decode(&result.answer)?);
            return None;
        }
        let (name, kernel) =
            (String::from_utf8_lossy(text), &mut self.kernels.get_mut(&object)?.kernel);
        let program = kernel.program.as_ref().map(|program| program.object);
        if result.question == QueryResult::SAME_KERNEL {
            match program.and_then(|program| self.described.get(&program)?.get(&*name)) {
                Some(same) => *kernel = same.clone(),
                None => Arc::make_mut(kernel).name = Some(name.into()),
            }
            return None;
        }
        self.learn_of_kernel(object, result, device);
        let kernel = &self.kernels.get(&object)?.kernel;
        let program = program.filter(|program| self.programs.contains_key(program))?;
        self.described.entry(program).or_default().insert(kernel.name.clone()?, kernel.clone());
        None
    }

    fn learn_of_kernel(
        &mut self,
        object: Object,
        result: &QueryResult,
        device: Option<Object>,
    ) -> Option<()> {
        let kernel = Arc::make_mut(&mut self.kernels.get_mut(&object)?.kernel);
        kernel.parameters.take();
        let text = String::from_utf8_lossy(decode::up_to_nul(&result.answer));
        let number = decode::number(&result.answer);
        match result.question {
            CL_KERNEL_FUNCTION_NAME => kernel.name = Some(text.into()),
            CL_KERNEL_NUM_ARGS => kernel.arg_count = number,
            CL_KERNEL_ARG_NAME | CL_KERNEL_ARG_TYPE_NAME if result.detail < MAX_ARGUMENTS => {
                let index = result.detail as usize;
                kernel.reported.resize(kernel.reported.len().max(index + 1), Default::default());
                let declared = &mut kernel.reported[index];
                *(if result.question == CL_KERNEL_ARG_NAME {
                    &mut declared.name
                } else {
                    &mut declared.ty
                }) = text.into();
            }
            CL_KERNEL_ARG_ADDRESS_QUALIFIER..=CL_KERNEL_ARG_TYPE_QUALIFIER => {
                let access = qualified(result.question, number?)?;
                kernel.reported.get_mut(usize::try_from(result.detail).ok()?)?.access = access;
            }
            _ => {
                let resources = kernel.resources.entry(device?).or_default();
                resources.learn(result.question, &result.answer);
                if result.question == CL_KERNEL_LOCAL_MEM_SIZE {
                    // The log of a background build is available only now.
                    let program = self.programs.get(&kernel.program.as_ref()?.object)?;
                    resources.read_log(program.logs.get(&device?)?, kernel.name.as_ref()?);
                }
            }
        }
        Some(())
    }

    /// The launch that an enqueue makes, if it names a kernel.
    pub(crate) fn launch(&mut self, call: &Call, device: Option<Object>) -> Option<Launch> {
        let KernelState { kernel, arguments, .. } =
            self.kernels.get_mut(&call.object(Type::Kernel)?)?.pass_to(call).clone();
        let sizes = |role| Some(call.words(role).collect::<Vec<_>>()).filter(|all| !all.is_empty());
        let one = || (!call.signature.has(Role::GlobalOffset)).then(|| vec![1]);
        let mut resources = device.map(|device| kernel.resources_on(device)).unwrap_or_default();
        let local = sizes(Role::LocalSize).or_else(one);
        let counted = || {
            let groups = sizes(Role::GroupCount)?.into_iter().zip(local.as_ref()?);
            Some(groups.map(|(count, &size)| count.saturating_mul(size)).collect())
        };
        for (index, argument) in arguments.iter().enumerate() {
            // A null buffer is set like 8 bytes of local memory, so the source has to decide.
            if let Argument::Local(bytes) = *argument
                && (bytes != 8 || kernel.takes_local_memory(index))
            {
                resources.local_memory =
                    resources.local_memory.map(|sum| sum.saturating_add(bytes));
            }
        }
        Some(Launch {
            global: sizes(Role::GlobalSize).or_else(one).or_else(counted).unwrap_or_default(),
            local,
            offset: sizes(Role::GlobalOffset),
            resources,
            kernel,
            arguments,
        })
    }
}
