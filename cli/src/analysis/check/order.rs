//! The order that the application has put its commands in: by queue, event, barrier, semaphore and
//! host wait. What the driver happened to do on this run plays no part.

use super::clock::{Clock, Gate, Lane};
use crate::model::{self, Call, Kind, Object, Outcome, ProcessState, Site, Time, Work};
use collector::api::constants::*;
use collector::format::signature::Signature;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A command.
pub struct Enqueued {
    /// That of its call.
    pub id: u64,
    pub site: Site,
    pub label: Arc<str>,
    pub is_kernel: bool,
    pub work: Work,
    pub queue: Object,
    lane: Arc<Lane>,
    /// It, and all that must end before it starts.
    pub clock: Clock,
}

impl Enqueued {
    pub fn has_ended(&self) -> bool {
        self.lane.has_ended(self.id)
    }

    pub fn is_in(&self, clock: &Clock) -> bool {
        clock.holds(&self.lane, self.id)
    }

    pub fn was_flushed(&self) -> bool {
        self.lane.within.as_ref().unwrap_or(&self.lane).flushed.get() >= self.id
    }

    /// As "kernel `blur`" or "read buffer".
    pub fn title(&self) -> String {
        if self.is_kernel {
            format!("kernel `{}`", self.label)
        } else {
            format!("the {}", self.label)
        }
    }
}

#[derive(Default)]
pub struct Queue {
    pub lane: Arc<Lane>,
    /// As the application asked for them.
    pub properties: u64,
    /// What its next command follows in any case.
    fence: Clock,
    /// All of its commands.
    all: Clock,
}

impl Queue {
    pub fn is_in_order(&self) -> bool {
        self.properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }
}

/// What an event stands for.
pub enum Signal {
    Command(Arc<Enqueued>),
    User(Arc<Gate>),
}

#[derive(Default)]
pub struct Order {
    queues: FxHashMap<Object, Queue>,
    events: FxHashMap<Object, Signal>,
    /// What each was last signalled after.
    semaphores: FxHashMap<Object, Clock>,
    /// What the host knows once a call has returned, by that time and the call's id, and whether
    /// for certain. Until then another thread's calls gain nothing from it.
    coming: BTreeMap<(Time, u64), (Clock, bool)>,
    /// The host may know that any command up to this one has ended.
    floor: u64,
}

impl Order {
    /// Whether this function can wait, or [`Self::add`] needs to see it.
    pub fn follows(function: &Signature) -> bool {
        function.params.iter().any(|param| matches!(&param.ty[..], "queue" | "event"))
            || matches!(function.result.as_deref(), Some("queue" | "event"))
    }

    pub fn queue(&self, queue: Object) -> Option<&Queue> {
        self.queues.get(&queue)
    }

    pub fn signal(&self, event: Object) -> Option<&Signal> {
        self.events.get(&event)
    }

    pub fn may_have_ended(&self, command: &Enqueued) -> bool {
        command.id <= self.floor || command.lane.may_have_ended(command.id)
    }

    /// Whether `earlier` may be made to end before `later` starts.
    pub fn may_precede(&self, earlier: &Enqueued, later: &Enqueued) -> bool {
        earlier.is_in(&later.clock)
            || earlier.id <= later.clock.floor
            || self.may_have_ended(earlier)
    }

    #[inline]
    pub fn advance_to(&mut self, now: Time) {
        while let Some(first) = self.coming.first_entry().filter(|first| first.key().0 <= now) {
            let (clock, is_certain) = first.remove();
            clock.end(is_certain);
            self.floor = self.floor.max(clock.floor);
        }
    }

    fn join_event(&self, clock: &mut Clock, event: Option<Object>, id: u64) {
        match event.and_then(|event| self.events.get(&event)) {
            Some(Signal::Command(command)) => clock.join(&command.clock),
            Some(Signal::User(gate)) => clock.gate(gate),
            None => clock.floor = id - 1,
        }
    }

    fn wait_list(&self, call: &Call) -> (Clock, bool) {
        let (mut clock, mut is_empty) = (Clock::default(), true);
        for event in call.objects_that("waits") {
            self.join_event(&mut clock, event, call.id);
            is_empty = false;
        }
        (clock, is_empty)
    }

    /// The chain that a command of an out-of-order queue continues, or a new one.
    fn chain(&self, call: &Call, queue: Object, lane: &Arc<Lane>) -> Arc<Lane> {
        let continued =
            call.objects_that("waits").find_map(|event| match self.events.get(&event?)? {
                Signal::Command(it) if it.queue == queue && it.lane.last.get() == it.id => {
                    Some(it.lane.clone())
                }
                _ => None,
            });
        continued.filter(|it| it.within.is_some()).unwrap_or_else(|| Lane::chain_in(lane))
    }

    pub fn enqueue(
        &mut self,
        call: &Call,
        state: &ProcessState,
        label: &Arc<str>,
        work: Work,
    ) -> Option<Arc<Enqueued>> {
        let (object, id) = (state.place(call).queue?, call.id);
        let (mut clock, lists_nothing) = self.wait_list(call);
        let semaphores = call.signature.position("sema_objects").filter(|_| work == Work::Ordering);
        let semaphores: Vec<_> =
            semaphores.into_iter().flat_map(|at| call.objects_at(at)).flatten().collect();
        let signals = call.function().starts_with("clEnqueueSignal");
        for signalled in
            semaphores.iter().filter(|_| !signals).filter_map(|it| self.semaphores.get(it))
        {
            clock.join(signalled);
        }
        let queue = self.queues.entry(object).or_default();
        let (whole, is_in_order) = (queue.lane.clone(), queue.is_in_order());
        let lane = if is_in_order { whole } else { self.chain(call, object, &whole) };
        let queue = self.queues.get_mut(&object)?;
        let awaits_all = work == Work::Ordering && lists_nothing && semaphores.is_empty();
        clock.join(if awaits_all || queue.is_in_order() { &queue.all } else { &queue.fence });
        clock.mark(&lane, id);
        lane.last.set(id);
        queue.lane.last.set(id);
        if &**label == "barrier" {
            queue.fence = clock.clone();
        }
        queue.all.tidy(&queue.lane);
        queue.all.join(&clock);
        queue.all.mark(&queue.lane, id);
        queue.all.tidy(&queue.lane);
        self.semaphores
            .extend(semaphores.into_iter().filter(|_| signals).map(|it| (it, clock.clone())));

        let kernel = (work == Work::Compute)
            .then(|| state.programs.kernel(call.object("kernel")?))
            .flatten();
        let name = kernel.and_then(|state| state.kernel.name.clone());
        let is_kernel = name.is_some();
        let label = name.unwrap_or_else(|| label.clone());
        let enqueued = Arc::new(Enqueued {
            id,
            site: call.site(),
            label,
            is_kernel,
            work,
            queue: object,
            lane,
            clock,
        });
        let events = call.objects_that("creates").flatten();
        self.events.extend(events.map(|event| (event, Signal::Command(enqueued.clone()))));
        Some(enqueued)
    }

    /// What a call that blocks is waiting for.
    pub fn awaited(&self, call: &Call, enqueued: Option<&Enqueued>) -> Option<Clock> {
        match call.function() {
            "clFinish" => Some(self.queues.get(&call.object("command_queue")?)?.all.clone()),
            "clWaitForEvents" => Some(self.wait_list(call).0),
            _ => Some(enqueued?.clock.clone()),
        }
    }

    pub fn wait(&mut self, call: &Call, awaited: Clock) {
        let events = call.objects_that("waits").filter(|_| call.function() == "clWaitForEvents");
        let flush = |queue: Option<Object>| {
            queue
                .and_then(|queue| self.queues.get(&queue))
                .inspect(|it| it.lane.flushed.set(call.id));
        };
        flush(call.object("command_queue"));
        for event in events {
            if let Some(Signal::Command(command)) = event.and_then(|event| self.events.get(&event))
            {
                flush(Some(command.queue));
            }
        }
        match call.outcome {
            // A wait that fails may have waited all the same.
            Outcome::Returned(end) => self.coming.insert((end, call.id), (awaited, !call.failed())),
            Outcome::Unknown => self.coming.insert((call.start, call.id), (awaited, false)),
            Outcome::NeverReturned | Outcome::InProgress => None,
        };
    }

    /// Takes the calls that neither enqueue nor wait.
    pub fn add(&mut self, call: &Call) -> Option<()> {
        if call.failed() {
            return None;
        }
        let has_status = |name| call.word(name).or_else(|| model::number(call.bytes(name)?));
        let is_certain = match call.function() {
            "clGetEventProfilingInfo" => true,
            "clGetEventInfo"
                if call.word("param_name")? == u64::from(CL_EVENT_COMMAND_EXECUTION_STATUS) =>
            {
                (has_status("param_value")? as i32 <= CL_COMPLETE).then_some(true)?
            }
            "clSetEventCallback" => (has_status("command_exec_callback_type")? as i32
                == CL_COMPLETE)
                .then_some(false)?,
            _ => return self.change(call),
        };
        let mut clock = Clock::default();
        self.join_event(&mut clock, call.object("event"), call.id);
        self.coming.insert((call.start, call.id), (clock, is_certain));
        Some(())
    }

    fn change(&mut self, call: &Call) -> Option<()> {
        match (call.function(), call.signature.result.as_deref()) {
            ("clFlush" | "clReleaseCommandQueue", _) => {
                self.queues.get(&call.object("command_queue")?)?.lane.flushed.set(call.id)
            }
            ("clSetUserEventStatus", _) => {
                if let Signal::User(gate) = self.events.get(&call.object("event")?)? {
                    gate.is_set.set(true);
                }
            }
            ("clSetCommandQueueProperty", _) => {
                let (queue, bits) = (
                    self.queues.get_mut(&call.object("command_queue")?)?,
                    call.word("properties")?,
                );
                queue.properties = if call.word("enable")? != 0 {
                    queue.properties | bits
                } else {
                    queue.properties & !bits
                };
                // The call waits for the commands before it when it changes the order.
                queue.fence = queue.all.clone();
            }
            (function, Some("event")) => {
                let event = call.created()?;
                // One that stands for a fence of OpenGL holds no command of ours back.
                let is_set = (function != "clCreateUserEvent").into();
                self.events.insert(
                    event,
                    Signal::User(Arc::new(Gate { event, created: call.site(), is_set })),
                );
            }
            (_, Some("queue")) => {
                self.queues.insert(
                    call.created()?,
                    Queue { properties: call.queue_flags(), ..Queue::default() },
                );
            }
            _ => {}
        }
        Some(())
    }

    /// The application has released its last reference.
    pub fn forget(&mut self, object: Object) {
        match object.kind {
            Kind::Event => _ = self.events.remove(&object),
            Kind::Queue => _ = self.queues.remove(&object),
            _ => _ = self.semaphores.remove(&object),
        }
    }
}
