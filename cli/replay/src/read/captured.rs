//! Reads the launches that `--capture` has stored. Each describes itself, because the trace may lack
//! the calls that set its arguments.

use super::history::History;
use crate::script::{
    Binding, Circumstances, Data, HostAddresses, Image, Launch, Memory, Region, Script, Slice,
};
use anyhow::Result;
use collector::api::{CommandKind, Placement, Type};
use collector::format::capture::{self, Argument, Body, CallKey, Shape, Side};
use collector::format::contents::{Content, Fact};
use model::CaptureRecord::{Note, Part};
use model::{Captured, Identity, Kernel, Object, Site, TraceItem};
use rustc_hash::FxHashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

/// The numbers of objects whose own are unknown begin here, and those of roots at twice this.
const UNNAMED: u64 = 1 << 40;

/// Why a launch has only a part of its inputs, or of its outputs.
const CUT_SHORT: [&str; 2] = [
    "the recording ended before the launch could begin, or that part of the trace is lost",
    "the recording ended before the kernel did, or that part of the trace is lost",
];

/// The records of one launch.
pub struct CapturedLaunch {
    pub pid: u32,
    pub description: capture::Launch,
    /// The position of its process.
    process: usize,
    device: Identity,
    kernel: Option<Arc<Kernel>>,
    /// By region: its object if that is known, and whether no command had touched it.
    objects: Vec<(Option<Object>, bool)>,
    /// From a trace of release 0.2.0: the side and region of each part, and its place in `spill`.
    parts: Vec<(Side, usize, u64, usize)>,
    spill: Option<Arc<File>>,
    /// By side, and by region.
    contents: [Vec<Data>; 2],
    /// By side: how many bytes have come.
    received: [u64; 2],
    circumstances: Circumstances,
}

impl CapturedLaunch {
    fn new(captured: &Captured, description: &capture::Launch, history: &History) -> Self {
        let Captured { process, kernel, names, .. } = captured;
        let call = captured.call;
        let own = history.own_builds.get(&call.stream).filter(|(it, _)| *it == call);
        let program = kernel.and_then(|it| it.program.as_ref());
        let first = program.and_then(|it| history.first_launches.get(&(it.object, it.builds)));
        let is_fresh =
            |root: Option<Object>| root.and_then(|it| *history.fresh.get(&it)?) == Some(call);
        let shared = description.regions.iter().filter(|it| it.shape == Shape::Shared);
        Self {
            pid: process.pid,
            description: description.clone(),
            process: process.index,
            device: Identity { name: Some(description.device[..].into()), ..Identity::default() },
            kernel: own.map(|(_, kernel)| kernel).or(*kernel).cloned(),
            objects: names.iter().map(|&[own, root]| (own, is_fresh(root))).collect(),
            parts: Vec::new(),
            spill: None,
            contents: [(); 2].map(|()| vec![Data::default(); description.regions.len()]),
            received: [0; 2],
            circumstances: Circumstances {
                host_addresses: HostAddresses::of(process, shared.map(|it| (it.handle, it.size))),
                is_first_of_program: first == Some(&call) && process.recording.omissions.is_empty(),
                has_mipmaps: names
                    .iter()
                    .flat_map(|it| it[0])
                    .any(|it| history.mipmapped.contains(&it)),
                ..Circumstances::default()
            },
        }
    }

    /// The size of all the memory that it can reach.
    pub fn bytes(&self) -> u64 {
        self.description.regions.iter().fold(0, |sum, region| sum.saturating_add(region.size))
    }

    /// Takes all of a region's bytes, which stay in the trace.
    fn set_contents(&mut self, side: Side, memory: capture::Memory, content: &Content) {
        let is_it = |it: &capture::Region| it.memory() == memory && it.size == content.size;
        if let Some(region) = self.description.regions.iter().position(is_it) {
            self.received[side as usize] =
                self.received[side as usize].saturating_add(content.size);
            self.contents[side as usize][region] = Data::of(content);
        }
    }

    /// By side, and by region.
    fn contents(&self) -> Result<[Vec<Data>; 2]> {
        let mut contents = self.contents.clone();
        for &(side, region, start, length) in &self.parts {
            if let (Some(spill), Some(Data::Own(bytes))) =
                (&self.spill, contents[side as usize].get_mut(region))
            {
                let bytes = Arc::make_mut(bytes);
                let known = bytes.len();
                bytes.resize(known + length, 0);
                spill.read_exact_at(&mut bytes[known..], start)?;
            }
        }
        Ok(contents)
    }

    /// A region's name in the script, whether that is the application's, and its memory.
    fn memory(&self, position: usize) -> (Object, bool, Memory) {
        let regions = &self.description.regions;
        let capture::Region { handle: recorded, size, flags, root, shape } = regions[position];
        // Regions with one root overlap. The root itself is never created.
        let first = regions.iter().position(|it| it.root == root).unwrap_or(position);
        let root = Object { kind: Type::Buffer, number: 2 * UNNAMED + first as u64 };
        let plain = Memory { recorded, size, flags, parent: Some((root, 0)), ..Memory::default() };
        let (kind, memory) = match shape {
            Shape::Buffer(origin) => {
                (Type::Buffer, Memory { parent: Some((root, origin)), ..plain })
            }
            Shape::Image { ty, format, sides } => {
                let pixel = sides.iter().fold(size, |rest, side| rest / side.max(&1));
                let image = Some(Image { ty, format, sides, pixel, row_pitch: 0 });
                (Type::Image, Memory { image, ..plain })
            }
            Shape::Shared => {
                let name = Object { kind: Type::Allocation, number: position as u64 + 1 };
                let memory = Memory { placement: Some(Placement::Svm), parent: None, ..plain };
                return (name, false, memory);
            }
        };
        let own = self.objects[position].0.filter(|it| it.kind == kind);
        (own.unwrap_or(Object { kind, number: UNNAMED + position as u64 }), own.is_some(), memory)
    }

    pub fn slice(&self, trace: &Path) -> Result<Slice> {
        let contents = self.contents()?;
        let (description, mut circumstances) = (&self.description, self.circumstances.clone());
        let memories: Vec<_> = (0..description.regions.len()).map(|it| self.memory(it)).collect();
        let mut source = Script {
            trace: trace.into(),
            process: self.process,
            pid: self.pid,
            device: self.device.clone(),
            memories: memories.iter().map(|(name, _, memory)| (*name, memory.clone())).collect(),
            ..Script::default()
        };
        let mut missing = |index: usize, what: &str| {
            circumstances.missing_arguments.push(format!("argument {index} is {what}"));
            Binding::Size(8)
        };
        let arguments = description.arguments.iter().enumerate().map(|(index, it)| match *it {
            Argument::Bytes(ref bytes) => Binding::Bytes(bytes.to_vec()),
            Argument::Size(size) => Binding::Size(size),
            Argument::Memory(region, offset) => match memories.get(region as usize) {
                Some(&(name, ..)) if name.kind == Type::Allocation => {
                    Binding::Pointer(name, offset)
                }
                Some(&(name, ..)) => Binding::Object(name),
                None => missing(index, "memory that the trace does not describe"),
            },
            Argument::Sampler(properties) => {
                let name = Object { kind: Type::Sampler, number: source.samplers.len() as u64 + 1 };
                source.samplers.insert(name, properties);
                Binding::Object(name)
            }
            Argument::Missing(ref what) => missing(index, what),
        });
        let launch = Launch {
            object: Object { kind: Type::Kernel, number: 1 },
            kernel: self.kernel.clone().unwrap_or_default(),
            name: description.name[..].into(),
            ordinal: description.ordinal,
            arguments: arguments.collect(),
            hints: Arc::default(),
            sizes: [&description.offset, &description.global, &description.local].map(Vec::clone),
        };
        let regions =
            memories.iter().enumerate().map(|(position, (name, is_own, memory))| Region {
                contents: contents.each_ref().map(|side| side[position].clone()),
                is_fresh: self.objects[position].1,
                ..Region::new(*name, (!is_own).then_some(memory.recorded), &launch)
            });
        let regions = regions.collect();
        for (side, unread) in circumstances.unread.iter_mut().enumerate() {
            if self.received[side] != self.bytes() {
                unread.get_or_insert(CUT_SHORT[side].into());
            }
        }
        // A replay finds out by itself whether the program has variables.
        let is_memory = |it: &&String| !it.starts_with("the program's global variables");
        circumstances.may_reach = description.omissions.iter().filter(is_memory).cloned().collect();
        circumstances.omissions =
            [&description.omissions[..], &circumstances.missing_arguments].concat();
        Ok(Slice::new(&source, launch, regions, circumstances))
    }
}

/// Takes a trace's items one at a time.
#[derive(Default)]
pub struct Gatherer {
    /// In the order of their calls. None for one that was refused, or described again.
    launches: Vec<Option<CapturedLaunch>>,
    /// The position of each launch, by its process and its call.
    positions: FxHashMap<(usize, CallKey), usize>,
    /// By process.
    histories: FxHashMap<usize, History>,
    /// By process and stream: the latest launch of a sanitized process, which may be described only afterwards.
    latest: FxHashMap<(usize, u32), (CallKey, Site)>,
    /// Release 0.2.0 wrote a launch's bytes as parts that only a walk can reach. They are copied to this
    /// unnamed file, so that a replay holds only one launch's memory at a time.
    spill: Option<Arc<File>>,
    spilled: u64,
}

impl Gatherer {
    /// Copies the bytes of an older trace's part, if `is_wanted` picks its launch.
    pub fn keep_bytes(
        &mut self,
        captured: &Captured,
        is_wanted: impl Fn(&capture::Launch) -> bool,
    ) -> Result<()> {
        let Part(Body::Bytes { side, region, bytes, .. }) = captured.record else { return Ok(()) };
        let position = self.positions.get(&(captured.process.index, captured.call));
        let launch = position.and_then(|&it| self.launches[it].as_mut());
        let Some(launch) = launch.filter(|it| is_wanted(&it.description)) else { return Ok(()) };
        let spill = match &mut self.spill {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?.into()),
        };
        spill.write_all_at(bytes, self.spilled)?;
        launch.parts.push((*side, *region as usize, self.spilled, bytes.len()));
        launch.spill = Some(spill.clone());
        self.spilled += bytes.len() as u64;
        Ok(())
    }

    pub fn finish(self) -> Vec<CapturedLaunch> {
        self.launches.into_iter().flatten().collect()
    }

    fn slot(&mut self, key: (usize, CallKey)) -> Option<&mut Option<CapturedLaunch>> {
        self.launches.get_mut(*self.positions.get(&key)?)
    }

    pub fn add(&mut self, item: TraceItem) {
        match item {
            TraceItem::Capture(captured) => self.add_part(captured),
            TraceItem::Call(call, state) => {
                if call.process.recording.sanitized.is_some()
                    && call.signature.command() == Some(CommandKind::Launch)
                {
                    self.latest
                        .insert((call.process.index, call.key().stream), (call.key(), call.site()));
                }
                self.histories.entry(call.process.index).or_default().follow(call, state)
            }
            TraceItem::Command(command) => {
                let key = (command.process.index, command.key);
                if let Some(Some(launch)) = self.slot(key) {
                    launch.circumstances.site = Some(command.site.clone());
                    launch.circumstances.recorded_ns = command.duration();
                }
            }
            // A launch has only the name of its device.
            TraceItem::ProcessEnd(state) => {
                for identity in state.hardware.identities() {
                    let is_it = |it: &&mut CapturedLaunch| {
                        it.device.platform.is_none()
                            && identity.name.as_deref() == Some(it.description.device.trim())
                    };
                    for launch in self.launches.iter_mut().flatten().filter(is_it) {
                        launch.device = identity.clone();
                    }
                }
            }
            _ => {}
        }
    }

    pub fn add_part(&mut self, captured: &Captured) {
        let key = (captured.process.index, captured.call);
        if let Note(Fact::Launch(description)) | Part(Body::Launch(description)) = captured.record {
            // The debugger may have captured it before.
            self.slot(key).map(Option::take);
            let history = self.histories.entry(key.0).or_default();
            let mut launch = CapturedLaunch::new(captured, description, history);
            let latest = self.latest.get(&(key.0, key.1.stream)).filter(|it| it.0 == key.1);
            launch.circumstances.site = latest.map(|it| it.1.clone());
            self.positions.insert(key, self.launches.len());
            return self.launches.push(Some(launch));
        }
        let Some(slot) = self.slot(key) else { return };
        let Some(launch) = slot else { return };
        match captured.record {
            Note(Fact::Input(memory, content)) => {
                launch.set_contents(Side::Before, *memory, content)
            }
            Note(Fact::Output(memory, content)) => {
                launch.set_contents(Side::After, *memory, content)
            }
            Note(Fact::Unread(reason)) => {
                let has_inputs = launch.received[Side::Before as usize] == launch.bytes();
                launch.circumstances.unread =
                    [!has_inputs, true].map(|it| it.then(|| reason.clone()));
            }
            Part(Body::Bytes { side, bytes, .. }) => {
                launch.received[*side as usize] += bytes.len() as u64
            }
            Part(Body::Unread(side, reason)) => {
                launch.circumstances.unread[*side as usize] = Some(reason.clone())
            }
            Note(Fact::Refused) | Part(Body::Refused) => *slot = None,
            _ => {}
        }
    }
}
