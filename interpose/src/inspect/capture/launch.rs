//! What is recorded of a launch that `--capture` or the debugger selects: a description, and all the
//! memory that it can reach, before it runs and after. No other call needs to be in the trace for that.

use super::capturer::Capturer;
use super::command::Command;
use super::plan::{Plan, Use};
use super::pointers;
use super::store::{Failure, Need};
use crate::arguments::Args;
use crate::inspect::device_memory::DeviceMemory;
use crate::inspect::objects::{LaunchNumber, Value};
use crate::inspect::{events, transfer};
use collector::api::constants::*;
use collector::api::handles::{cl_command_queue, cl_sampler};
use collector::api::{Query, Role, Type};
use collector::format::capture::{Argument, Launch, Memory};
use collector::format::contents::{Content, Fact};

const SAMPLER_PROPERTIES: [u32; 3] =
    [CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE];

/// Adds memory to a launch's regions and to its plan, unless it is there.
fn add(launch: &mut Launch, plan: &mut Plan, memory: DeviceMemory) {
    if !plan.uses.contains_key(&memory.handle) {
        launch.regions.push((*memory).clone());
        plan.add(memory, Use::Computes);
    }
}

/// The global offset, the global size and the local size.
fn sizes(args: Args) -> Option<[Vec<u64>; 3]> {
    let array = |role, otherwise: &[u64]| match args.count(role) {
        Some(1..=3) => Some(args.array(role)?.into_iter().map(|size| size as u64).collect()),
        Some(_) => None,
        None => Some(otherwise.to_vec()),
    };
    let local: Vec<_> = array(Role::LocalSize, &[1])?;
    let global = match &array(Role::GroupCount, &[])?[..] {
        [] => array(Role::GlobalSize, &[1])?,
        groups => groups.iter().zip(&local).map(|(n, size)| n.saturating_mul(*size)).collect(),
    };
    Some([array(Role::GlobalOffset, &[])?, global, local])
}

impl Capturer<'_> {
    /// Describes an argument that names no memory.
    fn plain_argument(&self, value: &Value) -> Result<Argument, String> {
        let handle = value.as_handle();
        Ok(match value {
            Value::Size(size) => Argument::Size(*size as u64),
            Value::Pointer { .. } => Argument::Size(8),
            _ if self.objects.type_of(handle) == Some(Type::Sampler) => {
                // SAFETY: a sampler has a type only while the application holds a reference.
                let query = Query::Sampler(unsafe { cl_sampler::from_raw(handle) });
                let unknown = "a sampler that the driver does not describe";
                let [normalised, addressing, filter] =
                    SAMPLER_PROPERTIES.map(|it| self.driver.info(query, it).or(Err(unknown)));
                Argument::Sampler([normalised?, addressing?, filter?])
            }
            Value::Bytes(bytes) => Argument::Bytes(bytes.clone().into()),
        })
    }

    /// Describes the launch that a call enqueues. None if the call is invalid.
    #[inline(never)]
    pub fn describe_launch(
        &self,
        args: Args,
        queue: cl_command_queue,
        (name, ordinal): &LaunchNumber,
    ) -> Option<(Box<Launch>, Plan)> {
        let (driver, kernel, handle) = (self.driver, self.objects.kernel(args)?, args.handle()?);
        let ([offset, global, local], device) = (sizes(args)?, driver.queue_device(queue)?);
        let mut plan = Plan { has_kernel: true, ..Plan::default() };
        let mut launch = Box::new(Launch {
            kernel: args.get(Type::Kernel)? as u64,
            name: name.clone(),
            ordinal: *ordinal,
            device: driver.info_text(Query::Device(device), CL_DEVICE_NAME),
            offset,
            global,
            local,
            ..Launch::default()
        });
        let set = kernel.arguments.last_key_value().map_or(0, |(index, _)| index + 1);
        let count = driver.info::<u32>(Query::Kernel(handle), CL_KERNEL_NUM_ARGS);
        for index in 0..count.map_or(set, |count| count as usize) {
            let argument = kernel.arguments.get(&index).ok_or("not set".into()).and_then(|value| {
                let found = DeviceMemory::of_argument(self.objects, driver, value).transpose()?;
                let Some(memory) = found else { return self.plain_argument(value) };
                let offset = if let Value::Pointer { address, .. } = value {
                    *address as u64 - memory.handle
                } else {
                    0
                };
                let known = launch.regions.iter().position(|it| it.handle == memory.handle);
                add(&mut launch, &mut plan, memory);
                Ok(Argument::Memory(known.unwrap_or(launch.regions.len() - 1) as u32, offset))
            });
            if let Ok(Argument::Bytes(bytes)) = &argument {
                launch.omissions.extend(pointers::in_argument(driver, index, bytes));
            }
            launch.arguments.push(argument.unwrap_or_else(Argument::Missing));
        }
        for found in DeviceMemory::indirect(driver, &kernel, queue) {
            match found {
                Ok(memory) => add(&mut launch, &mut plan, memory),
                Err(what) => launch.omissions.push(what),
            }
        }
        let build = driver.kernel_program(handle).map(|program| Query::Build(program, device));
        let options = build.map(|it| driver.info_text(it, CL_PROGRAM_BUILD_OPTIONS));
        // Only OpenCL C 2.0 and later has such variables.
        if options.is_some_and(|it| it.contains("-cl-std=CL2") || it.contains("-cl-std=CL3")) {
            launch.omissions.push("the program's global variables, if it has any".into());
        }
        Some((launch, plan))
    }

    /// Notes the description of a selected launch. None if the call is invalid.
    pub fn note_launch(
        &self,
        args: Args,
        queue: cl_command_queue,
        number: &LaunchNumber,
    ) -> Option<Plan> {
        let (launch, plan) = self.describe_launch(args, queue, number)?;
        self.note(Fact::Launch(launch));
        Some(plan)
    }

    /// Comes just before a selected launch is enqueued. Adds a probe to the events that it waits for,
    /// which stands for the earlier commands of its queue.
    pub fn enqueue_probe(&self, command: &mut Command) -> Result<(), Failure> {
        // With the wait list, the driver checks those events before the tracer uses them. But if it
        // refused a held launch, such a probe would hold up the queue in the launch's place.
        let waits = if command.is_held { &[][..] } else { &command.waits };
        let probe = transfer::probe(self.driver, (command.queue, waits)).map_err(|status| {
            format!("a launch whose queue refused the tracer's command with {status}")
        })?;
        command.waits.push(probe.handle());
        command.references.events.push(probe);
        Ok(())
    }

    /// Notes all memory of a launch, as inputs or as outputs.
    pub fn note_memory(
        &self,
        command: &Command,
        fact: fn(Memory, Content) -> Fact,
    ) -> Result<(), Failure> {
        for operand in command.plan.iter().flat_map(|plan| plan.uses.values()) {
            let memory = &operand.memory;
            let bytes = self.read(command.queue, memory, 0..memory.size)?;
            self.note(fact(memory.memory(), self.content(&bytes, Need::Input)?));
        }
        Ok(())
    }

    /// Comes just before the launch may run. It may be the last thing that the process does.
    pub fn note_launch_inputs(&self, command: &Command) -> Result<(), Failure> {
        events::flush(self.driver, &command.waits);
        command.waits.iter().try_for_each(|&event| self.wait_for(event))?;
        self.note_memory(command, Fact::Input)
    }

    /// Captures a launch at which the debugger has stopped, without its outputs.
    pub fn capture_inputs(&self, args: Args, launch: &LaunchNumber) -> Result<(), Failure> {
        let invalid = "a launch whose queue, kernel, sizes or wait list are invalid";
        let mut command = Command::of(self.objects, self.driver, self.call, args).ok_or(invalid)?;
        command.plan = Some(self.note_launch(args, command.queue, launch).ok_or(invalid)?);
        let noted =
            self.enqueue_probe(&mut command).and_then(|()| self.note_launch_inputs(&command));
        command.references.release(self.driver);
        self.note(Fact::Unread(match &noted {
            Ok(()) => "`step` reads only the inputs".into(),
            Err(failure) => failure.reason(),
        }));
        noted
    }
}
