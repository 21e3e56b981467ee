//! What a process's earlier calls tell about a launch that `--capture` has stored.

use super::creation::is_mipmapped;
use super::device_builds::DeviceBuilds;
use collector::api::{Action, Role, Type};
use collector::format::capture::CallKey;
use model::{Argument, Call, Kernel, Object, ProcessState};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

#[derive(Default)]
pub struct History {
    device_builds: DeviceBuilds,
    /// The first launch of each build of a program.
    pub first_launches: FxHashMap<(Object, u32), CallKey>,
    /// By stream: its latest launch whose device has a build of its own, with that build's kernel.
    pub own_builds: FxHashMap<u32, (CallKey, Arc<Kernel>)>,
    pub mipmapped: FxHashSet<Object>,
    /// The buffers that were created without contents, each with the first command that used it.
    pub fresh: FxHashMap<Object, Option<CallKey>>,
}

impl History {
    pub fn follow(&mut self, call: &Call, state: &ProcessState) {
        self.device_builds.follow(call, state);
        if call.is_enqueue() || call.signature.action == Action::RecordCommand {
            self.touch_buffers(call, state);
            self.follow_launch(call, state);
        } else if call.signature.result == Some(Type::Image) && is_mipmapped(call) {
            self.mipmapped.extend(call.created());
        } else if call.signature.result == Some(Type::Buffer)
            && !call.signature.has(Type::Property)
            && call.word(Role::HostMemory) == Some(0)
            && call.process.recording.losses.is_empty()
        {
            if self.fresh.len().is_multiple_of(1024) {
                self.fresh.retain(|buffer, _| state.memory.get(*buffer).is_some());
            }
            self.fresh.extend(call.created().map(|buffer| (buffer, None)));
        }
    }

    fn follow_launch(&mut self, call: &Call, state: &ProcessState) -> Option<()> {
        let launched = state.programs.kernel_of(call).filter(|_| !call.failed())?;
        let program = launched.kernel.program.as_ref()?;
        self.first_launches.entry((program.object, program.builds)).or_insert(call.key());
        let (_, kernel) = self.device_builds.launched(call, state)?;
        self.own_builds.insert(call.key().stream, (call.key(), kernel));
        None
    }

    fn touch_buffers(&mut self, call: &Call, state: &ProcessState) {
        let params = call.params().filter(|(_, param)| param.ty == Type::Mem);
        let operands = params.flat_map(|(position, _)| call.objects(position).flatten());
        let kernel = state.programs.kernel_of(call);
        let arguments = (kernel.iter().flat_map(|kernel| kernel.arguments.iter()))
            .filter_map(|it| if let Argument::Object(it) = it { Some(*it) } else { None });
        for object in operands.chain(arguments) {
            let root =
                std::iter::successors(Some(object), |it| state.memory.get(*it)?.parent).last();
            if let Some(first) = root.and_then(|root| self.fresh.get_mut(&root)) {
                first.get_or_insert(call.key());
            }
        }
    }
}
