//! Gathers the launches that `--capture` has stored from a trace's events.

use crate::capture::Capture;
use crate::device_builds::DeviceBuilds;
use crate::relocation::HostAddresses;
use crate::script::is_mipmapped;
use anyhow::Result;
use collector::api::{Action, Role, Type};
use collector::format::capture::{Body, CallKey, Launch, Shape};
use model::{Argument, Call, Captured, Kernel, Object, ProcessState, TraceItem};
use rustc_hash::{FxHashMap, FxHashSet};
use std::path::Path;
use std::sync::Arc;

/// What the calls of one process tell of its launches.
#[derive(Default)]
struct History {
    device_builds: DeviceBuilds,
    /// The first launch of each build of a program.
    first_launches: FxHashMap<(Object, u32), CallKey>,
    /// By stream: its latest launch whose device has a build of its own, with the kernel of that.
    own_builds: FxHashMap<u32, (CallKey, Arc<Kernel>)>,
    mipmapped: FxHashSet<Object>,
}

impl History {
    fn follow(&mut self, call: &Call, state: &ProcessState) -> Option<()> {
        self.device_builds.follow(call, state);
        if call.signature.result == Some(Type::Image) && is_mipmapped(call) {
            self.mipmapped.extend(call.created());
        }
        (call.is_enqueue() || call.signature.action == Action::RecordCommand).then_some(())?;
        let program =
            state.programs.kernel_of(call).filter(|_| !call.failed())?.kernel.program.as_ref()?;
        self.first_launches.entry((program.object, program.builds)).or_insert(call.key());
        let (_, kernel) = self.device_builds.launched(call, state)?;
        self.own_builds.insert(call.key().stream, (call.key(), kernel));
        None
    }
}

/// Takes a trace's events one at a time.
pub struct Gatherer<'a> {
    pub captures: Vec<Capture>,
    /// The process and the call of each.
    keys: Vec<(usize, CallKey)>,
    histories: FxHashMap<usize, History>,
    /// Gives a directory for each launch whose memory is wanted.
    store: &'a dyn Fn(&Launch) -> Option<&'a Path>,
    /// The buffers that were made without contents, by process, each with its first command.
    fresh: FxHashMap<(usize, Object), Option<CallKey>>,
}

impl<'a> Gatherer<'a> {
    pub fn new(store: &'a dyn Fn(&Launch) -> Option<&'a Path>) -> Self {
        let (histories, fresh) = (FxHashMap::default(), FxHashMap::default());
        Self { captures: Vec::new(), keys: Vec::new(), histories, store, fresh }
    }

    pub fn add(&mut self, event: TraceItem) -> Result<()> {
        match event {
            TraceItem::Capture(captured) => return self.add_part(captured),
            TraceItem::Call(call, state) => {
                self.histories.entry(call.process.index).or_default().follow(call, state);
                self.follow_buffers(call, state);
            }
            TraceItem::Command(command) => {
                let key = (command.process.index, command.key);
                if let Some(position) = self.keys.iter().rposition(|it| *it == key) {
                    let capture = &mut self.captures[position];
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

    fn remove(&mut self, position: usize) {
        self.captures.remove(position);
        self.keys.remove(position);
    }

    pub fn add_part(&mut self, Captured { process, part, kernel, names }: &Captured) -> Result<()> {
        let key = (process.index, part.call);
        let position = self.keys.iter().rposition(|it| *it == key);
        match (&part.body, position) {
            (Body::Launch(launch), _) => {
                // The debugger may have captured it before.
                if let Some(position) = position {
                    self.remove(position);
                }
                let directory = (self.store)(launch).map(tempfile::tempdir_in).transpose()?;
                let is_fresh = |[_, root]: &[Option<Object>; 2]| {
                    root.and_then(|it| self.fresh.get(&(key.0, it))) == Some(&Some(key.1))
                };
                let is_fresh = names.iter().map(is_fresh).collect();
                let history = self.histories.entry(key.0).or_default();
                let own = history.own_builds.get(&key.1.stream).filter(|(call, _)| *call == key.1);
                let program = kernel.and_then(|it| it.program.as_ref());
                let first =
                    program.and_then(|it| history.first_launches.get(&(it.object, it.builds)));
                let shared = launch.regions.iter().filter(|it| it.shape == Shape::Shared);
                self.keys.push(key);
                self.captures.push(Capture {
                    pid: process.pid,
                    launch: (**launch).clone(),
                    kernel: own.map(|(_, kernel)| kernel).or(*kernel).cloned(),
                    is_fresh,
                    directory: directory.map(tempfile::TempDir::keep),
                    is_first_of_program: first == Some(&key.1)
                        && process.recording.omissions.is_empty(),
                    has_mipmaps: names
                        .iter()
                        .any(|[own, _]| own.is_some_and(|it| history.mipmapped.contains(&it))),
                    host_addresses: HostAddresses::of(
                        process,
                        shared.map(|it| (it.handle, it.size)),
                    ),
                    names: names.clone(),
                    ..Capture::default()
                });
            }
            (Body::Bytes { side, region, offset, bytes }, Some(at)) => {
                self.captures[at].store(*side, *region, *offset, bytes)?
            }
            (Body::Unread(side, reason), Some(at)) => {
                self.captures[at].unread[*side as usize] = Some(reason.clone())
            }
            (Body::Refused, Some(at)) => self.remove(at),
            (_, None) => {}
        }
        Ok(())
    }
}
