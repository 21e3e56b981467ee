//! Tracks the commands that neither the application nor the tracer has seen finish.

use model::graph::{Graph, Node};
use model::{Command, Object, Site, Untimed, Work};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::sync::Arc;

/// The most commands that are kept. Beyond it the middle ones are dropped, since the oldest are probably
/// running and the newest are probably being waited for.
const MAX_KEPT: usize = 512;

#[derive(Default)]
pub struct InFlight {
    /// The oldest first.
    commands: VecDeque<Arc<Node>>,
    /// The latest dropped command for each site and label, so that every kernel in flight can still be named.
    dropped: FxHashMap<(Site, Arc<str>), Arc<Node>>,
    /// For each in-order queue, the id of the latest command that the tracer saw finish.
    ended: FxHashMap<Object, u64>,
}

impl InFlight {
    pub fn add(&mut self, command: &Arc<Node>, graph: &Graph) {
        while self.commands.pop_front_if(|oldest| graph.has_ended(oldest)).is_some() {}
        if self.commands.len() >= MAX_KEPT {
            self.commands.retain(|command| !graph.has_ended(command));
            if self.commands.len() > MAX_KEPT / 2 {
                let middle = MAX_KEPT / 8..self.commands.len() - MAX_KEPT / 8;
                let mut middle = self.commands.drain(middle).peekable();
                while let Some(it) = middle.next() {
                    if middle.peek().is_none_or(|next| !is_repeat(&it, next)) {
                        self.dropped.insert((it.site.clone(), it.label.clone()), it);
                    }
                }
            }
        }
        if command.work != Work::Ordering {
            self.commands.push_back(command.clone());
        }
    }

    pub fn settle(&mut self, command: &Command) {
        if !matches!(command.times, Ok(_) | Err(Untimed::Failed(_))) {
            return;
        }
        if let Ok(position) = self.commands.binary_search_by_key(&command.call, |it| it.id) {
            self.commands.remove(position);
        }
        if let Some(node) = command.node.as_ref().filter(|it| it.previous().is_some()) {
            let latest = self.ended.entry(node.queue).or_default();
            *latest = node.id.max(*latest);
        }
    }

    fn is_unfinished(&self, command: &Node, graph: &Graph) -> bool {
        !graph.has_ended(command)
            && self.ended.get(&command.queue).is_none_or(|&id| id < command.id)
    }

    /// The oldest first.
    pub fn commands(&self, graph: &Graph) -> impl Iterator<Item = &Node> {
        let all = self.commands.iter().chain(self.dropped.values()).map(AsRef::as_ref);
        let mut all: Vec<_> = all.filter(|it| self.is_unfinished(it, graph)).collect();
        all.sort_unstable_by_key(|it| it.id);
        all.into_iter()
    }

    /// Describes `commands`: the first few distinct ones with their locations, and the others by name only.
    pub fn list<'a>(
        &self,
        graph: &Graph,
        commands: impl Iterator<Item = &'a Node>,
    ) -> Option<String> {
        const WITH_PLACES: usize = 4;
        let mut groups: Vec<(&Node, u64)> = Vec::new();
        for command in commands {
            match groups.iter_mut().find(|(it, _)| is_repeat(it, command)) {
                Some((_, count)) => *count += 1,
                None => groups.push((command, 1)),
            }
        }
        let is_partial = self.dropped.values().any(|it| self.is_unfinished(it, graph));
        let mut words = Vec::new();
        for (position, &(it, count)) in groups.iter().enumerate() {
            let times = match count {
                1 => String::new(),
                _ => format!(", {}{count} times", if is_partial { "at least " } else { "" }),
            };
            if position < WITH_PLACES {
                words.push(format!(
                    "{} on {} (enqueued at {}{times})",
                    it.title(),
                    it.queue,
                    it.site
                ));
            } else if groups[..position].iter().all(|(named, _)| named.label != it.label) {
                words.push(it.title());
            }
        }
        Some(words.join(", ")).filter(|list| !list.is_empty())
    }
}

fn is_repeat(one: &Node, other: &Node) -> bool {
    one.site == other.site && one.label == other.label
}
