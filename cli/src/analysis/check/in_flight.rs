//! The commands that nobody has seen end: neither the application nor the tracer.

use crate::model::graph::{Graph, Node};
use crate::model::{Command, Untimed, Work};
use std::collections::VecDeque;
use std::sync::Arc;

/// Of more than this, the middle ones go: the oldest are likely to be running, and the newest to
/// be waited for.
const MAX_KEPT: usize = 512;

/// The oldest first.
#[derive(Default)]
pub struct InFlight {
    commands: VecDeque<Arc<Node>>,
    /// The latest that was left out.
    dropped: Option<Arc<Node>>,
}

impl InFlight {
    pub fn add(&mut self, command: &Arc<Node>, graph: &Graph) {
        while self.commands.pop_front_if(|oldest| graph.has_ended(oldest)).is_some() {}
        if self.commands.len() >= MAX_KEPT {
            self.commands.retain(|command| !graph.may_have_ended(command));
            if self.commands.len() > MAX_KEPT / 2 {
                self.dropped = self
                    .commands
                    .drain(MAX_KEPT / 8..self.commands.len() - MAX_KEPT / 8)
                    .next_back();
            }
        }
        if command.work != Work::Ordering {
            self.commands.push_back(command.clone());
        }
    }

    pub fn settle(&mut self, command: &Command) {
        if matches!(command.times, Ok(_) | Err(Untimed::Failed(_)))
            && let Ok(position) = self.commands.binary_search_by_key(&command.call, |it| it.id)
        {
            self.commands.remove(position);
        }
    }

    pub fn commands(&self, graph: &Graph) -> impl Iterator<Item = &Node> {
        self.commands.iter().map(AsRef::as_ref).filter(|command| !graph.has_ended(command))
    }

    /// The first few different ones of `commands` in words, and how many more there are.
    pub fn list<'a>(
        &self,
        graph: &Graph,
        commands: impl Iterator<Item = &'a Node>,
    ) -> Option<String> {
        const NAMED: usize = 4;
        let mut groups: Vec<(&Node, u64)> = Vec::new();
        for command in commands {
            match groups
                .iter_mut()
                .find(|(it, _)| it.label == command.label && it.site == command.site)
            {
                Some((_, count)) => *count += 1,
                None => groups.push((command, 1)),
            }
        }
        let is_partial = self.dropped.as_ref().is_some_and(|command| !graph.has_ended(command));
        let named = groups.iter().take(NAMED).map(|(it, count)| {
            let times = match count {
                1 => String::new(),
                _ => format!(", {}{count} times", if is_partial { "at least " } else { "" }),
            };
            format!("{} on {} (enqueued at {}{times})", it.title(), it.queue, it.site)
        });
        let more = (groups.len() > NAMED).then(|| "more".into());
        Some(named.chain(more).collect::<Vec<_>>().join(", ")).filter(|list| !list.is_empty())
    }
}
