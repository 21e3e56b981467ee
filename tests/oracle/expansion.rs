//! Turns a plan into a script that is valid and cannot deadlock.
//!
//! Actors use a queue in the order of the script, so what a step waits for does not depend on timing.
//! Before a step that blocks, every user event that could hold it up is set.

use crate::order::Order;
use crate::plan::{Line, MAX_LINES, Plan, Remedy};
use crate::races::races_of;
use crate::script::*;
use std::collections::{BTreeSet, HashMap};

/// The calls that one line may expand to, each with a site of its own.
#[derive(Clone, Copy)]
enum Part {
    Main,
    UserEvent,
    Callback,
    Remedy,
    WaitForMap,
    Unmap,
}

/// The steps around the loop count as one more line, and have one more site.
const LAST_LINE: usize = MAX_LINES;
const RANGES: usize = site(LAST_LINE + 1, Part::Main);
pub const SITES: usize = RANGES;

const fn site(line: usize, part: Part) -> usize {
    1 + 6 * line + part as usize
}

struct Expansion {
    script: Script,
    order: Order,
    /// The commands that each line last gave.
    latest: HashMap<usize, Vec<usize>>,
    /// The user events that are still to be set, each with the step that will do it.
    unset: Vec<Step>,
}

impl Expansion {
    /// The steps of other actors that must have returned: those that gave it an event, and the last
    /// that used its queue.
    fn handovers(&self, step: &Step) -> Vec<usize> {
        let steps = &self.script.steps;
        let same_queue = |it: &Step| step.uses_queue() && it.uses_queue() && it.queue == step.queue;
        let all =
            step.waits.iter().chain(&step.after).copied().chain(steps.iter().rposition(same_queue));
        let mut all: Vec<_> = all.filter(|&it| steps[it].actor != step.actor).collect();
        all.sort_unstable_by(|one, other| other.cmp(one));
        let mut actors = std::collections::HashSet::new();
        all.retain(|&it| actors.insert(steps[it].actor));
        all
    }

    /// All steps that may have to run before these can. A driver may run any queue in order.
    fn prerequisites(&self, mut open: Vec<usize>) -> BTreeSet<usize> {
        let mut all = BTreeSet::new();
        while let Some(index) = open.pop() {
            if !all.insert(index) {
                continue;
            }
            let step = &self.script.steps[index];
            open.extend(&step.waits);
            open.extend(
                step.is_command().then(|| self.script.earlier_in_queue(index).next()).flatten(),
            );
            if let Actor::Callback(setter) = step.actor {
                open.push(setter);
            }
            if let Action::NewUserEvent = step.action {
                open.extend(self.script.setter_of(index));
            }
        }
        all
    }

    /// Sets the user events that would hold up a step for ever.
    fn unblock(&mut self, step: &Step) {
        let steps = &self.script.steps;
        let is_in_callback = |it: &usize| matches!(steps[*it].actor, Actor::Callback(_));
        let mut awaited: Vec<_> = step.after.iter().copied().filter(is_in_callback).collect();
        if step.blocks || matches!(step.action, Action::Finish | Action::Wait | Action::Poll) {
            awaited.extend(&step.waits);
            let same_queue =
                |it: &Step| step.uses_queue() && it.is_command() && it.queue == step.queue;
            awaited.extend(steps.iter().rposition(same_queue));
        }
        let needed = self.prerequisites(awaited);
        let setters: Vec<_> =
            self.unset.extract_if(.., |it| needed.contains(&it.waits[0])).collect();
        setters.into_iter().for_each(|setter| _ = self.push(setter));
    }

    fn push(&mut self, mut step: Step) -> usize {
        if let Actor::Thread(_) = step.actor {
            step.after = self.handovers(&step);
            self.unblock(&step);
        }
        self.script.steps.push(step);
        self.order.extend(&self.script);
        self.script.steps.len() - 1
    }

    /// Has a step run in a command's callback. A callback must not block, so the thread that sets it
    /// waits for the other actors in its place.
    fn push_in_callback(&mut self, mut step: Step, line: &Line, command: usize) -> usize {
        let callback = Step::new(Action::Callback, site(line.number, Part::Callback), line.thread);
        let after = self.handovers(&step);
        step.actor = Actor::Callback(self.push(Step { waits: vec![command], after, ..callback }));
        step.after.clear();
        self.push(step)
    }

    fn new_user_event(&mut self, line: &Line, setting_thread: usize) -> Step {
        let site = site(line.number, Part::UserEvent);
        let event = self.push(Step::new(Action::NewUserEvent, site, line.thread));
        Step { waits: vec![event], ..Step::new(Action::SetUserEvent, site, setting_thread) }
    }

    /// The steps that one would race with if it came next.
    fn rivals(&mut self, step: &Step) -> Vec<usize> {
        self.script.steps.push(Step { after: self.handovers(step), ..step.clone() });
        self.order.extend(&self.script);
        let races = races_of(&self.script, &self.order, self.script.steps.len() - 1);
        self.script.steps.pop();
        Vec::from_iter(races.iter().map(|race| race.steps[0]).collect::<BTreeSet<_>>())
    }

    /// Orders a step after its rivals. Returns the steps that must follow it for that.
    fn mend(&mut self, step: &mut Step, line: &Line) -> Vec<Step> {
        let rivals = if line.remedy == Remedy::None { Vec::new() } else { self.rivals(step) };
        let (commands, on_host): (Vec<_>, Vec<_>) =
            rivals.into_iter().partition(|&it| self.script.steps[it].is_command());
        step.after.extend(on_host);
        if commands.is_empty() {
            return Vec::new();
        }
        let remedy = |action| Step::new(action, site(line.number, Part::Remedy), line.thread);
        let wait = Step { waits: commands.clone(), ..remedy(Action::Wait) };
        match line.remedy {
            Remedy::Finish => {
                let queues: BTreeSet<_> =
                    commands.iter().map(|&it| self.script.steps[it].queue).collect();
                queues
                    .into_iter()
                    .for_each(|queue| _ = self.push(Step { queue, ..remedy(Action::Finish) }));
            }
            Remedy::UserEvent if step.is_command() && !step.blocks => {
                let setter = self.new_user_event(line, line.thread);
                step.waits.push(setter.waits[0]);
                return vec![wait, setter];
            }
            Remedy::WaitList | Remedy::UserEvent if step.is_command() => {
                step.waits.extend(commands)
            }
            _ => _ = self.push(wait),
        }
        Vec::new()
    }

    fn last_of(&self, line: Option<usize>) -> Option<usize> {
        self.latest.get(&line?)?.last().copied()
    }

    /// The step for a line's `copy`, before anything is added for user events and races.
    fn draft(&self, line: &Line, copy: usize) -> Step {
        let mut step = Step::new(line.action, site(line.number, Part::Main), line.thread);
        let is_on_host =
            |place: Place| matches!(self.script.memories[place.memory], Memory::Host | Memory::Svm);
        let (has_length, can_block) = match &mut step.action {
            Action::Launch { from, to, .. } => {
                (from.at, to.at) = (from.at + copy, to.at + copy);
                (true, false)
            }
            Action::Copy { from, to } => (true, is_on_host(*from) || is_on_host(*to)),
            Action::Map { .. } => (true, true),
            Action::Fill(_) | Action::Touch { .. } => (true, false),
            _ => (false, false),
        };
        step.length = if has_length { line.length } else { 0 };
        step.blocks = can_block && line.blocks;
        step.pause = if copy == 0 { line.pause } else { 0 };
        step.queue = line.queue;
        let events = line.waits.iter().filter_map(|it| self.latest.get(it)).flatten();
        // A long list for each of many copies would only make the script slow.
        if copy == 0 && (step.is_command() || matches!(step.action, Action::Wait | Action::Poll)) {
            step.waits = Vec::from_iter(events.copied().collect::<BTreeSet<_>>());
        }
        if let Action::Poll = step.action {
            step.waits = Vec::from_iter(step.waits.pop());
        }
        step
    }

    fn set_oldest_user_event(&mut self, line: &Line) {
        if self.unset.is_empty() {
            return;
        }
        let step = Step { waits: self.unset.remove(0).waits, ..self.draft(line, 0) };
        let command = self.last_of(line.callback_of);
        // Setting the callback may itself wait for the one that enqueued its command.
        match command.filter(|&it| !self.prerequisites(vec![it]).contains(&step.waits[0])) {
            Some(command) => self.push_in_callback(step, line, command),
            None => self.push(step),
        };
    }

    fn add_line(&mut self, line: &Line) {
        if let Action::SetUserEvent = line.action {
            return self.set_oldest_user_event(line);
        }
        let mut commands = Vec::new();
        for copy in 0..line.copies {
            let mut step = self.draft(line, copy);
            if matches!(step.action, Action::Wait | Action::Poll) && step.waits.is_empty() {
                return;
            }
            let mut sequel = self.mend(&mut step, line);
            if let Some(thread) = line.held_by.filter(|_| step.is_command() && copy == 0) {
                let setter = self.new_user_event(line, thread);
                step.waits.push(setter.waits[0]);
                self.unset.push(Step { pause: line.length / 2, ..setter });
            }
            let is_map = matches!(step.action, Action::Map { .. });
            let fits_callback = step.is_command() && !step.blocks && !is_map && copy == 0;
            let mut index = match self.last_of(line.callback_of).filter(|_| fits_callback) {
                Some(command) => self.push_in_callback(step.clone(), line, command),
                None => self.push(step.clone()),
            };
            if let Action::Map { place, writes } = step.action {
                let part = |action, part| Step {
                    waits: vec![index],
                    ..Step::new(action, site(line.number, part), line.thread)
                };
                sequel.extend((!step.blocks).then(|| part(Action::Wait, Part::WaitForMap)));
                let unmap = part(Action::Unmap { place, writes }, Part::Unmap);
                sequel.push(Step { queue: step.queue, length: step.length, ..unmap });
            }
            for next in sequel {
                let is_command = next.is_command();
                index = Some(self.push(next)).filter(|_| is_command).unwrap_or(index);
            }
            commands.extend(step.is_command().then_some(index));
        }
        self.latest.insert(line.number, commands);
    }

    fn add_last_line(&mut self, action: Action, thread: usize, queue: usize, length: usize) {
        self.add_line(&Line {
            number: LAST_LINE,
            action,
            thread,
            pause: 0,
            queue,
            length,
            blocks: true,
            waits: Vec::new(),
            copies: 1,
            held_by: None,
            callback_of: None,
            remedy: if length == WHOLE { Remedy::Wait } else { Remedy::None },
        });
    }

    fn print_memory(&mut self) {
        for (memory, kind) in self.script.memories.clone().into_iter().enumerate().skip(1) {
            let (place, writes) = (Place { memory, at: 0 }, false);
            match kind {
                Memory::Host => self.add_last_line(Action::Touch { place, writes }, 0, 0, WHOLE),
                Memory::SubBuffer { .. } => {}
                _ => self.add_last_line(Action::Map { place, writes }, 0, 0, WHOLE),
            }
        }
    }

    fn crash(&mut self, signal: i32, is_in_kernel: bool) {
        if is_in_kernel {
            let [from, to] = [1, 2].map(|memory| Place { memory, at: 0 });
            let launch = Action::Launch { kernel: Kernel::Fault, from, to, slip: Slip::default() };
            self.add_last_line(launch, 0, 0, 1);
            self.add_last_line(Action::Finish, 0, 0, 0);
        }
        self.add_last_line(Action::Crash(signal), 0, 0, 0);
    }

    /// Each queue is finished by the thread that used it last.
    fn finish(&mut self) {
        for queue in 0..self.script.is_out_of_order.len() {
            let last = self.script.steps.iter().rfind(|it| it.uses_queue() && it.queue == queue);
            match last.map(|it| it.actor) {
                Some(Actor::Thread(thread)) => self.add_last_line(Action::Finish, thread, queue, 0),
                Some(Actor::Callback(_)) => self.add_last_line(Action::Finish, 0, queue, 0),
                None => {}
            }
        }
    }
}

pub fn expand(plan: &Plan) -> Script {
    let (is_out_of_order, memories) = (plan.is_out_of_order.clone(), plan.memories.clone());
    let mut it = Expansion {
        script: Script { is_out_of_order, memories, steps: Vec::new() },
        order: Order::default(),
        latest: HashMap::new(),
        unset: Vec::new(),
    };
    for _ in 0..plan.rounds {
        if plan.marks_rounds {
            it.push(Step::new(Action::BeginRange, RANGES, 0));
        }
        plan.lines.iter().for_each(|line| it.add_line(line));
        if plan.marks_rounds {
            it.push(Step::new(Action::EndRange, RANGES, 0));
        }
    }
    if plan.prints_memory {
        it.print_memory();
    }
    match plan.crash {
        Some((signal, is_in_kernel)) => it.crash(signal, is_in_kernel),
        None => it.finish(),
    }
    it.script
}
