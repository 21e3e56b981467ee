//! Gathers captured launches from a trace's events. Their memory goes to files, not to ours.

use crate::model::{Argument, Call, Captured, Kernel, Object, ProcessState, Site, TraceItem};
use anyhow::{Context, Result, bail};
use collector::api::constants::*;
use collector::api::{Action, Role, Type};
use collector::format::capture::{self, Body, CallKey, Launch, Shape, Side};
use rustc_hash::FxHashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// One captured launch.
pub struct Capture {
    pub pid: u32,
    pub launch: Launch,
    pub kernel: Option<Arc<Kernel>>,
    /// Where it was enqueued, and its nanoseconds then.
    pub site: Option<Site>,
    pub duration: Option<u64>,
    /// For each region: no command had touched it, so that its bytes were nobody's.
    pub is_fresh: Vec<bool>,
    /// Where its files are. None if they were not wanted.
    pub directory: Option<PathBuf>,
    names: Vec<[Option<Object>; 2]>,
    key: (usize, CallKey),
    /// By side: the bytes that have come, and why no more will.
    received: [u64; 2],
    unread: [Option<String>; 2],
}

/// The file with a region's bytes at some stage.
pub fn file(directory: &Path, region: usize, stage: &str) -> PathBuf {
    directory.join(format!("{region}.{stage}"))
}

pub fn write(path: &Path, offset: u64, bytes: &[u8]) -> Result<()> {
    let file = File::options().write(true).create(true).truncate(false).open(path);
    file.and_then(|file| file.write_all_at(bytes, offset))
        .with_context(|| format!("cannot write {path:?}; set TMPDIR to a place with more room"))
}

pub fn stage(side: Side) -> &'static str {
    if side == Side::Before { "before" } else { "after" }
}

impl Capture {
    /// One that has all its inputs, and its outputs too unless there is a reason for their `lack`.
    pub fn complete(
        pid: u32,
        launch: Launch,
        names: Vec<[Option<Object>; 2]>,
        lack: Option<String>,
    ) -> Self {
        let (kernel, site, duration, is_fresh, directory, key, received) = Default::default();
        let unread = [None, lack];
        let mut capture = Self {
            pid,
            launch,
            kernel,
            site,
            duration,
            is_fresh,
            directory,
            names,
            key,
            received,
            unread,
        };
        capture.received = [capture.bytes(); 2];
        capture
    }

    /// The command that steps into it.
    pub fn step_command(trace: &Path, kernel: &str, ordinal: u64) -> String {
        let launch = format!("{}:{ordinal}", collector::kernel_name::short(kernel));
        shell_words::join([
            "cltrace",
            "replay",
            &trace.to_string_lossy(),
            "--launch",
            &launch,
            "--step",
        ])
    }

    pub fn title(&self) -> String {
        format!(
            "launch {} of kernel `{}`",
            self.launch.ordinal,
            collector::kernel_name::short(&self.launch.name)
        )
    }

    pub fn bytes(&self) -> u64 {
        self.launch.regions.iter().fold(0, |sum, region| sum.saturating_add(region.size))
    }

    /// The indices of the arguments that are a region.
    pub fn arguments_of(&self, region: usize) -> impl Iterator<Item = usize> {
        let arguments = self.launch.arguments.iter().enumerate();
        arguments.filter_map(move |(index, it)| {
            matches!(it, capture::Argument::Memory(at, _) if *at as usize == region)
                .then_some(index)
        })
    }

    /// As "buffer#2 (out)".
    pub fn name_of(&self, region: usize) -> String {
        let object =
            self.names[region][0].filter(|_| self.launch.regions[region].shape != Shape::Shared);
        let name = object.map_or_else(
            || format!("the memory at {:#x}", self.launch.regions[region].handle),
            |it| it.to_string(),
        );
        let parameter = |index: usize| {
            let declared = self.kernel.as_ref().and_then(|kernel| kernel.parameters().get(index));
            declared.map_or(format!("argument {index}"), |declared| declared.name.clone())
        };
        let parameters: Vec<_> = self.arguments_of(region).map(parameter).collect();
        if parameters.is_empty() { name } else { format!("{name} ({})", parameters.join(", ")) }
    }

    /// Why the trace does not have all of its memory, before it or after.
    pub fn lack(&self, side: Side) -> Option<String> {
        let unread = self.unread[side as usize].clone();
        unread.or_else(|| (self.received[side as usize] != self.bytes()).then(|| match side {
            Side::Before => "the recording ended before the launch could begin, or that part of the trace is lost".into(),
            Side::After => "the recording ended before the kernel did, or that part of the trace is lost".into(),
        }))
    }

    fn missing_arguments(&self) -> impl Iterator<Item = String> {
        self.launch.arguments.iter().enumerate().filter_map(|(index, argument)| match argument {
            capture::Argument::Missing(what) => Some(format!("argument {index} is {what}")),
            _ => None,
        })
    }

    /// What a replay will be without.
    pub fn omissions(&self) -> Vec<String> {
        let (mut all, regions) = (self.launch.omissions.clone(), &self.launch.regions);
        all.extend(self.missing_arguments());
        for (position, region) in regions.iter().enumerate() {
            let is_shared = regions.iter().filter(|other| other.root == region.root).count() > 1;
            if is_shared && matches!(region.shape, Shape::Image { .. }) {
                all.push(format!(
                    "{} shares its memory with another argument, and gets its own in a replay",
                    self.name_of(position)
                ));
            } else if region.shape == Shape::Shared
                && region.flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0
            {
                all.push(format!(
                    "what the host did to {} while the kernel ran",
                    self.name_of(position)
                ));
            }
        }
        all
    }

    /// Refuses one that cannot be run at all.
    pub fn check(&self) -> Result<()> {
        if let Some(missing) = self.missing_arguments().next() {
            bail!("{missing}, which cannot be captured");
        }
        self.lack(Side::Before).map_or(Ok(()), |lack| bail!("its inputs were not captured: {lack}"))
    }

    fn store(&mut self, side: Side, region: u32, offset: u64, bytes: &[u8]) -> Result<()> {
        let size = self.launch.regions.get(region as usize).map_or(0, |region| region.size);
        if offset.saturating_add(bytes.len() as u64) > size {
            return Ok(());
        }
        self.received[side as usize] += bytes.len() as u64;
        let Some(directory) = &self.directory else { return Ok(()) };
        write(&file(directory, region as usize, stage(side)), offset, bytes)
    }
}

/// Takes a trace's events one at a time.
pub struct Gatherer<'a> {
    pub captures: Vec<Capture>,
    /// Gives a directory for each launch whose memory is wanted.
    store: &'a dyn Fn(&Launch) -> Option<&'a Path>,
    /// The buffers that were made without contents, by process, each with its first command.
    fresh: FxHashMap<(usize, Object), Option<CallKey>>,
}

impl<'a> Gatherer<'a> {
    pub fn new(store: &'a dyn Fn(&Launch) -> Option<&'a Path>) -> Self {
        Self { captures: Vec::new(), store, fresh: FxHashMap::default() }
    }

    pub fn add(&mut self, event: TraceItem) -> Result<()> {
        match event {
            TraceItem::Capture(captured) => return self.add_part(captured),
            TraceItem::Call(call, state) => self.follow_buffers(call, state),
            TraceItem::Command(command) => {
                if let Some(capture) = self
                    .captures
                    .iter_mut()
                    .rfind(|it| it.key == (command.process.index, command.key))
                {
                    (capture.site, capture.duration) =
                        (Some(command.site.clone()), command.duration());
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn follow_buffers(&mut self, call: &Call, state: &ProcessState) {
        let process = call.process.index;
        if call.signature.result == Some(Type::Buffer)
            && !call.signature.has(Type::Property)
            && call.word(Role::HostMemory) == Some(0)
            && call.process.recording.losses.is_empty()
        {
            if self.fresh.len().is_multiple_of(1024) {
                self.fresh.retain(|(its, buffer), _| {
                    *its != process || state.memory.get(*buffer).is_some()
                });
            }
            self.fresh.extend(call.created().map(|buffer| ((process, buffer), None)));
        } else if call.is_enqueue() || call.signature.action == Action::RecordCommand {
            let params = call.params().filter(|(_, param)| param.ty == Type::Mem);
            let operands = params.flat_map(|(position, _)| call.objects(position).flatten());
            let kernel = state.programs.kernel_of(call);
            let arguments = kernel.iter().flat_map(|kernel| kernel.arguments.iter());
            for object in operands.chain(
                arguments
                    .filter_map(|it| if let Argument::Object(it) = it { Some(*it) } else { None }),
            ) {
                let root =
                    std::iter::successors(Some(object), |it| state.memory.get(*it)?.parent).last();
                root.and_then(|root| self.fresh.get_mut(&(process, root)))
                    .map(|first| first.get_or_insert(call.key()));
            }
        }
    }

    pub fn add_part(&mut self, Captured { process, part, kernel, names }: &Captured) -> Result<()> {
        let key = (process.index, part.call);
        let position = self.captures.iter().rposition(|capture| capture.key == key);
        match (&part.body, position) {
            (Body::Launch(launch), _) => {
                // The debugger may have captured it before.
                if let Some(position) = position {
                    self.captures.remove(position);
                }
                let directory = (self.store)(launch).map(tempfile::tempdir_in).transpose()?;
                let is_fresh = |[_, root]: &[Option<Object>; 2]| {
                    root.and_then(|it| self.fresh.get(&(key.0, it))) == Some(&Some(key.1))
                };
                self.captures.push(Capture {
                    pid: process.pid,
                    launch: (**launch).clone(),
                    kernel: kernel.cloned(),
                    site: None,
                    duration: None,
                    is_fresh: names.iter().map(is_fresh).collect(),
                    directory: directory.map(tempfile::TempDir::keep),
                    names: names.clone(),
                    key,
                    received: [0; 2],
                    unread: [None, None],
                });
            }
            (Body::Bytes { side, region, offset, bytes }, Some(at)) => {
                self.captures[at].store(*side, *region, *offset, bytes)?
            }
            (Body::Unread(side, reason), Some(at)) => {
                self.captures[at].unread[*side as usize] = Some(reason.clone())
            }
            (Body::Refused, Some(at)) => _ = self.captures.remove(at),
            (_, None) => {}
        }
        Ok(())
    }
}
