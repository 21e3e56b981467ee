//! Tracks the context and the device of each queue and command buffer.

use crate::{Call, Object};
use collector::api::constants::CL_QUEUE_PROFILING_ENABLE;
use collector::api::{Arg, Type};
use rustc_hash::FxHashMap;

/// The queue, context and device that commands go to. A command buffer has those of its queue.
#[derive(Clone, Copy, Default)]
pub struct EnqueueTarget {
    pub queue: Option<Object>,
    pub context: Option<Object>,
    /// The device, with its handle.
    pub device: Option<(Object, u64)>,
    /// The application made the queue with profiling.
    pub is_profiled: bool,
}

/// The targets of one process's queues and command buffers.
#[derive(Default)]
pub(crate) struct EnqueueTargets(FxHashMap<Object, EnqueueTarget>);

impl EnqueueTargets {
    /// Where a call enqueues to.
    #[inline]
    pub fn of(&self, call: &Call) -> EnqueueTarget {
        let first = call.object(Arg(0)).filter(|it| it.kind == Type::Queue);
        let listed = || call.params().find(|(_, param)| param.ty == Type::Queue);
        let queue = first.or_else(|| call.object(listed()?.0));
        let target = queue.or_else(|| call.object(Type::CommandBuffer));
        let known = target.and_then(|object| self.0.get(&object));
        known.copied().unwrap_or(EnqueueTarget { queue, ..EnqueueTarget::default() })
    }

    /// Registers the queue or command buffer that a successful call created, if it created one.
    pub fn add(&mut self, call: &Call) -> Option<()> {
        let created = call.created()?;
        let place = match created.kind {
            Type::Queue => EnqueueTarget {
                queue: Some(created),
                context: call.object(Type::Context),
                device: call.object(Type::Device).zip(call.word(Type::Device)),
                is_profiled: call.queue_flags() & CL_QUEUE_PROFILING_ENABLE != 0,
            },
            Type::CommandBuffer => self.of(call),
            _ => return None,
        };
        self.0.insert(created, place).and(Some(()))
    }

    pub fn remove(&mut self, object: Object) {
        self.0.remove(&object);
    }
}
