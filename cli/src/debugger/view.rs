//! What the debugger knows of the application, from its trace, and how it shows that.

use anyhow::{Context, Result};
use collector::api::Type;
use collector::control::Arrival;
use collector::format::ProcessId;
use model::{Call, Identity, Live, Object, ProcessState, TraceItem};
use output::listing::{self, Limits};
use output::place;
use replay::read::{CapturedLaunch, Gatherer};
use rustc_hash::FxHashMap;
use std::path::{Path, PathBuf};
use terminal::table::{or_dash, table};
use terminal::{escape, units};

#[derive(Default)]
struct Process {
    /// The queue that got the latest command, by context.
    queues: FxHashMap<Option<Object>, Object>,
    /// The kernel of the latest call that had one.
    kernel: Option<Object>,
    /// The handle of the device that got the latest command.
    device: Option<u64>,
}

pub struct View {
    pub path: PathBuf,
    live: Live,
    processes: FxHashMap<ProcessId, Process>,
}

/// The stopped call, with the state of its process.
pub struct Scene<'a> {
    pub call: Call<'a>,
    pub state: &'a ProcessState,
    process: &'a Process,
}

impl View {
    pub fn open(path: &Path) -> Result<Self> {
        let live = Live::open(&[path.into()], &[])?;
        Ok(Self { path: path.into(), live, processes: FxHashMap::default() })
    }

    /// Reads on to a stopped call. Returns that call's launch, if it has just been captured.
    pub fn advance(&mut self, arrival: &Arrival) -> Result<Option<CapturedLaunch>> {
        let mut gatherer = Gatherer::default();
        self.live.advance(Some((arrival.pid, arrival.call)), |event| {
            match event {
                TraceItem::Call(call, state) => {
                    let process = self.processes.entry(call.process.recording.id).or_default();
                    process.kernel = call.object(Type::Kernel).or(process.kernel);
                    if let Some(queue) = call.object(Type::Queue).filter(|_| call.is_enqueue()) {
                        process.queues.insert(state.place(call).context, queue);
                        process.device = state.place(call).device.map(|it| it.1);
                    }
                }
                TraceItem::Capture(it)
                    if (it.process.pid, it.call) == (arrival.pid, arrival.call) =>
                {
                    gatherer.add_part(it)
                }
                _ => {}
            }
            Ok(())
        })?;
        for process in &self.live.trace.processes {
            self.processes.entry(process.recording.id).or_default();
        }
        Ok(gatherer.finish().pop())
    }

    pub fn scene(&self, arrival: &Arrival) -> Result<Scene<'_>> {
        let found = self
            .live
            .open_calls()
            .find(|(call, _)| (call.process.pid, call.key()) == (arrival.pid, arrival.call));
        let (call, state) =
            found.context("the trace does not have this call; the disk may be full")?;
        Ok(Scene { process: &self.processes[&call.process.recording.id], call, state })
    }
}

impl Scene<'_> {
    /// The call's kernel, or else the latest.
    pub fn kernel(&self) -> Option<Object> {
        self.call.object(Type::Kernel).or(self.process.kernel)
    }

    /// The queue on which to read memory of this context, so that the read follows its commands.
    pub fn queue_in(&self, context: Option<Object>) -> Option<Object> {
        let is_usable = |queue: &Object| {
            let entry = self.state.ledger.get(*queue);
            entry.is_some_and(|it| it.references > 0 && it.context.map(|it| it.0) == context)
        };
        let latest = self.process.queues.get(&context).copied();
        self.call.object(Type::Queue).filter(is_usable).or(latest.filter(is_usable))
    }

    /// The device of the call's queue, or else of the queue that was last used, or else the first.
    pub fn device(&self) -> Identity {
        let own = self.state.place(&self.call).device.map(|it| it.1).or(self.process.device);
        let own = own.map(|it| self.state.hardware.identity(it));
        own.or_else(|| self.state.hardware.identities().next()).unwrap_or_default()
    }

    pub fn location(&self) -> String {
        let site = self.call.site();
        let frame = site.location().frame();
        let source = frame
            .line
            .zip(place::SourceFiles::since(self.call.process.start_unix).line(frame))
            .map(|(number, line)| format!("\n{number:>5} | {line}"));
        format!(
            "{}\n   --> {}{}",
            listing::invocation(&self.call, Limits::SHORT),
            place::frame(frame),
            source.unwrap_or_default()
        )
    }

    pub fn backtrace(&self) -> String {
        let site = self.call.site();
        let frames = place::callees(site.location())
            .chain([place::frame(site.location().frame())])
            .chain(place::callers(site.location()));
        let lines = [self.call.function().to_owned()].into_iter().chain(frames);
        lines.enumerate().map(|(depth, line)| format!("#{depth:<3}{line}\n")).collect()
    }

    pub fn arguments(&self) -> String {
        let line = |(name, value)| format!("  {name} = {}\n", listing::shown(&value, Limits::FULL));
        format!("{}\n{}", self.call.function(), self.call.args().map(line).collect::<String>())
    }

    pub fn objects(&self, kind: Option<&str>) -> String {
        let is_wanted = |name: &str| kind.is_none_or(|kind| kind.trim_end_matches('s') == name);
        let live = self.state.ledger.live().into_iter();
        let objects = live.filter(|it| is_wanted(it.object.kind.name())).map(|it| {
            let kernel = self.state.programs.kernel(it.object);
            let name = kernel.and_then(|state| state.kernel.name.as_ref());
            let name = name.map_or(String::new(), |name| format!(" ({name})"));
            vec![
                format!("{}{name}", it.object),
                it.created.to_string(),
                or_dash(self.state.memory.get(it.object).and_then(|it| it.size), units::bytes),
                it.references.to_string(),
            ]
        });
        let allocations = self.state.memory.allocations().filter(|_| is_wanted("svm"));
        let allocations = allocations.map(|it| {
            vec![
                format!("{:#x} (svm)", it.start),
                it.created.to_string(),
                units::bytes(it.bytes),
                "1".into(),
            ]
        });
        let shown = table(2, "object|created at|size|references", objects.chain(allocations));
        if shown.is_empty() { "There are none.".into() } else { shown.trim_start().into() }
    }

    /// `wanted` is an object or a name.
    pub fn kernel_arguments(&self, wanted: Option<&str>) -> Result<String> {
        let state = |object| self.state.programs.kernel(object);
        let is_named =
            |object: &Object| state(*object).is_some_and(|it| it.kernel.name.as_deref() == wanted);
        let by_name = || self.state.ledger.live().iter().map(|entry| entry.object).rfind(is_named);
        let object = wanted.map_or(self.kernel(), |word| word.parse().ok().or_else(by_name));
        let (object, state) = object
            .and_then(|it| Some((it, state(it)?)))
            .context("there is no such kernel; `objects kernel` lists them")?;
        let mut text = format!("{object} ({})\n", state.kernel.label());
        let mut arguments = state.arguments.to_vec();
        arguments.resize(arguments.len().max(state.kernel.parameters().len()), Default::default());
        for (index, (declared, value)) in state.kernel.describe(&arguments).enumerate() {
            let name = declared
                .map_or(String::new(), |it| format!(" {} {}", it.ty, it.name).replace("* ", "*"));
            let value = if value == model::Value::Unwritten {
                "not set".into()
            } else {
                listing::shown(&value, Limits::FULL)
            };
            text += &format!("  {index}:{} = {value}\n", escape::line(name.as_bytes()));
        }
        Ok(text)
    }

    /// The operands that tab completion offers at this stop.
    pub fn words(&self) -> Vec<String> {
        let objects = self.state.ledger.live().into_iter().map(|entry| entry.object);
        let kernel_name = |object| {
            Some(format!("kernel:{}", self.state.programs.kernel(object)?.kernel.name.as_ref()?))
        };
        let state = self.kernel().and_then(|kernel| self.state.programs.kernel(kernel));
        let parameters =
            state.iter().flat_map(|state| state.kernel.parameters()).map(|it| it.name.clone());
        objects
            .flat_map(|it| [Some(it.to_string()), kernel_name(it)])
            .flatten()
            .chain(parameters)
            .collect()
    }
}
