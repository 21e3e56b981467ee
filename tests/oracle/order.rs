//! What must happen before what in a script, by the OpenCL specification.

use crate::script::{Action, Actor, Script};

/// The moments of a step: its call begins and returns, and its command starts and ends.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Begin,
    Start,
    End,
    Return,
}

/// A stage of the step with this index.
pub type Moment = (usize, Stage);

/// Why a moment follows another.
#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    /// A thread's own order, a queue, a wait list, a user event or a wait.
    Direct,
    /// One actor lets another go on, which no trace shows.
    Handover,
    /// A blocking write returns. That promises only that its host memory is free.
    BlockingWrite,
    /// A query finds a command complete, which the specification says is no synchronisation point.
    Poll,
    /// A callback runs. The specification does not say that this is one.
    Callback,
}

/// A step's moments, each after those of its own that it follows.
pub fn moments(script: &Script, index: usize) -> impl Iterator<Item = Moment> + use<> {
    let stages: &[Stage] = match script.steps[index].is_command() {
        true => &[Stage::Begin, Stage::Start, Stage::End, Stage::Return],
        false => &[Stage::Begin, Stage::Return],
    };
    stages.iter().map(move |&stage| (index, stage))
}

/// The moments that one follows directly.
pub fn causes(script: &Script, (index, stage): Moment) -> Vec<(Moment, Link)> {
    let (steps, step) = (&script.steps, &script.steps[index]);
    let end_of = |command| ((command, Stage::End), Link::Direct);
    let mut causes = Vec::new();
    match stage {
        Stage::Begin => {
            let previous = (0..index).rev().find(|&it| steps[it].actor == step.actor);
            causes.extend(previous.map(|it| ((it, Stage::Return), Link::Direct)));
            causes.extend(step.after.iter().map(|&it| ((it, Stage::Return), Link::Handover)));
            if let Actor::Callback(setter) = step.actor {
                causes.push(((setter, Stage::Begin), Link::Handover));
                causes.push(((steps[setter].waits[0], Stage::End), Link::Callback));
            }
        }
        Stage::Start => {
            causes.push(((index, Stage::Begin), Link::Direct));
            for &event in &step.waits {
                match steps[event].is_command() {
                    true => causes.push(end_of(event)),
                    false => causes.extend(
                        script.setter_of(event).map(|it| ((it, Stage::Begin), Link::Direct)),
                    ),
                }
            }
            let mut earlier = script.earlier_in_queue(index);
            let is_barrier = |&it: &usize| matches!(steps[it].action, Action::Barrier);
            if !script.is_out_of_order[step.queue] {
                causes.extend(earlier.next().map(end_of));
            } else if matches!(step.action, Action::Marker | Action::Barrier)
                && step.waits.is_empty()
            {
                causes.extend(earlier.map(end_of));
            } else {
                causes.extend(earlier.find(is_barrier).map(end_of));
            }
        }
        Stage::End => causes.push(((index, Stage::Start), Link::Direct)),
        Stage::Return => {
            causes.push(((index, Stage::Begin), Link::Direct));
            match step.action {
                Action::Finish => causes.extend(script.earlier_in_queue(index).map(end_of)),
                Action::Wait => causes.extend(step.waits.iter().copied().map(end_of)),
                Action::Poll => causes.push(((step.waits[0], Stage::End), Link::Poll)),
                _ if !step.blocks => {}
                _ if script.is_write(step) => {
                    causes.push(((index, Stage::End), Link::BlockingWrite))
                }
                _ => causes.push(end_of(index)),
            }
        }
    }
    causes
}

/// A position of its own for each moment.
pub fn slot((index, stage): Moment) -> usize {
    4 * index + stage as usize
}

/// For each moment, a bit for every moment that surely comes before it.
#[derive(Default)]
pub struct Order(Vec<Vec<u64>>);

impl Order {
    /// What the specification promises, together with `more` pairs of an earlier and a later moment.
    pub fn of(script: &Script, more: &[[Moment; 2]]) -> Self {
        let all = (0..script.steps.len()).flat_map(|index| moments(script, index));
        let mut pairs: Vec<_> =
            all.flat_map(|it| promised(script, it)).chain(more.iter().copied()).collect();
        pairs.sort_by_key(|pair| slot(pair[1]));
        // A user event is set by a later step than the one that waits for it, so one pass is not enough.
        let mut order = Self::default();
        while pairs.iter().filter(|&&pair| order.add(pair)).count() > 0 {}
        order
    }

    /// Works out a script's last step, in place of any other that had its index. What a user event adds
    /// to the steps before it is left out.
    pub fn extend(&mut self, script: &Script) {
        let last = script.steps.len() - 1;
        self.0.truncate(slot((last, Stage::Begin)));
        for pair in moments(script, last).flat_map(|it| promised(script, it)) {
            self.add(pair);
        }
    }

    pub fn precedes(&self, earlier: Moment, later: Moment) -> bool {
        let word = self.0.get(slot(later)).and_then(|bits| bits.get(slot(earlier) / 64));
        word.is_some_and(|word| word >> (slot(earlier) % 64) & 1 == 1)
    }

    /// Returns whether that was news.
    fn add(&mut self, pair: [Moment; 2]) -> bool {
        let [earlier, later] = pair.map(slot);
        self.0.resize(self.0.len().max(earlier.max(later) + 1), Vec::new());
        let mut bits = std::mem::take(&mut self.0[later]);
        bits.resize(bits.len().max(self.0[earlier].len()).max(earlier / 64 + 1), 0);
        let mut is_news = false;
        let own = [(earlier / 64, 1 << (earlier % 64))];
        for (at, word) in self.0[earlier].iter().copied().enumerate().chain(own) {
            is_news |= word & !bits[at] != 0;
            bits[at] |= word;
        }
        self.0[later] = bits;
        is_news
    }
}

fn promised(script: &Script, later: Moment) -> impl Iterator<Item = [Moment; 2]> + use<> {
    let causes = causes(script, later).into_iter();
    causes
        .filter(|(_, link)| matches!(link, Link::Direct | Link::Handover))
        .map(move |(it, _)| [it, later])
}
