//! Follows a process's programs and kernels through its calls.

use super::counted::Counted;
use super::kernel::{Argument, Code, Kernel, Launch, Program};
use super::objects::Objects;
use super::{Access, Call, Object, code_object, decode};
use collector::api::constants::*;
use collector::format::annotation::QueryResult;
use collector::format::capture::Headers;
use collector::format::wire;
use collector::read::Field;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A damaged trace must not make the list of arguments huge.
const MAX_ARGUMENTS: u64 = 4096;
const MAX_UNITS: usize = 4096;

/// A kernel, with its arguments as they stand.
#[derive(Clone, Default)]
pub struct State {
    pub kernel: Arc<Kernel>,
    /// Launches share it until the next argument is set.
    pub arguments: Arc<Vec<Argument>>,
    /// The thread that used it last.
    user: u32,
}

impl State {
    /// A flight recorder drops each thread's records at its own pace, so the arguments that another
    /// thread set may have been set anew since.
    #[inline]
    fn pass_to(&mut self, call: &Call) -> &mut Self {
        if std::mem::replace(&mut self.user, call.tid) != call.tid
            && call.process.recording.is_overwritten()
        {
            self.arguments = Arc::default();
        }
        self
    }
}

/// The live programs and kernels of one process.
#[derive(Default)]
pub struct Programs {
    programs: Counted<Arc<Program>>,
    kernels: Counted<State>,
    launches: FxHashMap<Arc<str>, u64>,
}

fn block(field: Field<'_>) -> Option<Vec<u8>> {
    if let Field::Block(bytes) = field { Some(bytes.into()) } else { None }
}

fn blocks(field: Field<'_>) -> Option<Vec<Vec<u8>>> {
    if let Field::List(list) = field { Some(list.filter_map(block).collect()) } else { None }
}

/// What the driver's answer about a parameter's qualifier promises.
fn qualified(question: u32, answer: u64) -> Option<Access> {
    const CONSTANT: u64 = 0x119D;
    const READ_ONLY: u64 = 0x11A0;
    const WRITE_ONLY: u64 = 0x11A1;
    const CONST: u64 = 1;
    match (question, answer) {
        (CL_KERNEL_ARG_ADDRESS_QUALIFIER, CONSTANT)
        | (CL_KERNEL_ARG_ACCESS_QUALIFIER, READ_ONLY) => Some(Access::Reads),
        (CL_KERNEL_ARG_ACCESS_QUALIFIER, WRITE_ONLY) => Some(Access::Writes),
        (CL_KERNEL_ARG_TYPE_QUALIFIER, bits) if bits & CONST != 0 => Some(Access::Reads),
        _ => None,
    }
}

impl Programs {
    pub fn program(&self, object: Object) -> Option<&Program> {
        self.programs.get(object).map(AsRef::as_ref)
    }

    pub fn kernel(&self, object: Object) -> Option<&State> {
        self.kernels.get(object)
    }

    /// Returns the program, as do the others that change one.
    pub(super) fn create_program(&mut self, call: &Call) -> Option<&Program> {
        let code = Code {
            source: blocks(call.field("strings")).map(|parts| parts.concat()),
            il: block(call.field("il")),
            binaries: blocks(call.field("binaries")).unwrap_or_default(),
            ..Code::default()
        };
        let (object, options) = (call.created()?, block(call.field("options")));
        let builds = u32::from(call.function() == "clLinkProgram");
        // A library stands for what it was linked from.
        let flat = |input: &Arc<Program>| {
            if input.units.is_empty() { vec![input.clone()] } else { input.units.clone() }
        };
        let units = self.named(call, "input_programs").flat_map(flat).take(MAX_UNITS).collect();
        let (logs, headers, embedded, constants, metadata) = Default::default();
        let program = Program {
            object,
            code: Arc::new(code),
            builds,
            options,
            logs,
            headers,
            embedded,
            constants,
            units,
            metadata,
        };
        Some(self.programs.insert(object, Arc::new(program)))
    }

    fn named<'a>(
        &'a self,
        call: &'a Call,
        parameter: &str,
    ) -> impl Iterator<Item = &'a Arc<Program>> + use<'a> {
        call.words(parameter).filter_map(|handle| self.programs.get(call.objects.given(handle)?))
    }

    pub(super) fn specialise(&mut self, call: &Call) -> Option<()> {
        let program = Arc::make_mut(self.programs.get_mut(call.object("program")?)?);
        program.constants.insert(call.word("spec_id")? as u32, call.bytes("spec_value")?.into());
        Some(())
    }

    pub(super) fn set_headers(&mut self, program: Object, headers: &Headers) -> Option<()> {
        Arc::make_mut(self.programs.get_mut(program)?).headers = Some(Arc::new(headers.clone()));
        Some(())
    }

    pub(super) fn build(&mut self, call: &Call) -> Option<&Program> {
        let names = blocks(call.field("header_include_names")).unwrap_or_default();
        let embedded = names
            .into_iter()
            .zip(self.named(call, "input_headers").map(|it| it.code.clone()))
            .collect();
        let program = Arc::make_mut(self.programs.get_mut(call.object("program")?)?);
        program.builds += 1;
        program.options = block(call.field("options"));
        program.embedded = embedded;
        program.logs.clear();
        program.metadata = Arc::default();
        Some(program)
    }

    pub(super) fn create_kernels(&mut self, call: &Call) {
        let original = call.object("source_kernel").and_then(|original| self.kernels.get(original));
        let state = original.cloned().unwrap_or_else(|| {
            let kernel = Kernel {
                name: block(call.field("kernel_name"))
                    .map(|name| String::from_utf8_lossy(&name).into()),
                program: call
                    .object("program")
                    .and_then(|program| self.programs.get(program))
                    .cloned(),
                ..Kernel::default()
            };
            State { kernel: Arc::new(kernel), ..State::default() }
        });
        let many =
            decode::words(call.field("kernels")).filter_map(|handle| call.objects.returned(handle));
        for object in many.chain(call.created()) {
            self.kernels.insert(object, state.clone());
        }
    }

    /// Every such function starts with the kernel and the index, and ends with the value.
    #[inline]
    pub(super) fn set_argument(&mut self, call: &Call) -> Option<()> {
        let word = |position| decode::word(call.raw.field(position));
        let state = self.kernels.get_mut(call.objects.given(word(0)?)?)?.pass_to(call);
        let index = word(1).filter(|&index| index < MAX_ARGUMENTS)? as usize;
        let arguments = Arc::make_mut(&mut state.arguments);
        if arguments.len() <= index {
            arguments.resize(index + 1, Argument::Unset);
        }
        match (&mut arguments[index], call.raw.field(call.signature.params.len() - 1)) {
            (slot, Field::Null) => *slot = Argument::Local(word(2)?),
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

    /// Calls that were not recorded may have set them anew.
    pub(super) fn forget_arguments(&mut self) {
        self.kernels.values_mut().for_each(|state| state.arguments = Arc::default());
    }

    pub(super) fn retain(&mut self, object: Object) {
        self.programs.retain(object);
        self.kernels.retain(object);
    }

    pub(super) fn release(&mut self, object: Object) {
        self.programs.release(object);
        self.kernels.release(object);
    }

    pub(super) fn learn(
        &mut self,
        object: Object,
        result: &QueryResult,
        objects: &Objects,
    ) -> Option<&Program> {
        let (text, number) = (decode::up_to_nul(&result.answer), decode::number(&result.answer));
        let device = objects.given(result.detail);
        if result.question == CL_PROGRAM_BUILD_LOG {
            let program = Arc::make_mut(self.programs.get_mut(object)?);
            program.logs.insert(device?, text.into());
            return Some(program);
        }
        if let QueryResult::AMD_METADATA | QueryResult::ZE_INFO = result.question {
            let decode = if result.question == QueryResult::ZE_INFO {
                code_object::intel
            } else {
                code_object::amd
            };
            let mut known = self.programs.get(object)?.metadata.lock();
            known.entry(device?).or_default().extend(decode(&result.answer)?);
            return None;
        }
        let kernel = Arc::make_mut(&mut self.kernels.get_mut(object)?.kernel);
        kernel.accesses.take();
        let text = String::from_utf8_lossy(text);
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
                    // The log of a build in the background has come only now.
                    let program = self.programs.get(kernel.program.as_ref()?.object)?;
                    resources.read_log(program.logs.get(&device?)?, kernel.name.as_ref()?);
                }
            }
        }
        None
    }

    /// The launch that an enqueue makes, if it names a kernel.
    pub(super) fn launch(&mut self, call: &Call, device: Option<Object>) -> Option<Launch> {
        let State { kernel, arguments, .. } =
            self.kernels.get_mut(call.object("kernel")?)?.pass_to(call).clone();
        let sizes = |name| {
            Some(decode::words(call.field(name)).collect::<Vec<_>>()).filter(|all| !all.is_empty())
        };
        let one = || (call.function() == "clEnqueueTask").then(|| vec![1]);
        let mut resources = device.map(|device| kernel.resources_on(device)).unwrap_or_default();
        let local = sizes("local_work_size").or_else(one);
        let counted = || {
            let groups = sizes("work_group_count")?.into_iter().zip(local.as_ref()?);
            Some(groups.map(|(count, &size)| count.saturating_mul(size)).collect())
        };
        for (index, argument) in arguments.iter().enumerate() {
            // A null buffer is set in the same way as local memory of a handle's size.
            if let Argument::Local(bytes) = *argument
                && (bytes != 8 || kernel.takes_local_memory(index))
            {
                resources.local_memory =
                    resources.local_memory.map(|sum| sum.saturating_add(bytes));
            }
        }
        let ordinal = self.launches.entry(kernel.name.clone().unwrap_or_default()).or_default();
        *ordinal += 1;
        Some(Launch {
            global: sizes("global_work_size").or_else(one).or_else(counted).unwrap_or_default(),
            local,
            offset: sizes("global_work_offset"),
            ordinal: *ordinal,
            resources,
            kernel,
            arguments,
        })
    }
}
