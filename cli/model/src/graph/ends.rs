//! Tracks the commands of an out-of-order queue that a wait for the whole queue depends on directly.

use super::progress::{Chain, HostKnowledge, Position, QueueId};

#[derive(Default)]
pub struct ChainEnds {
    /// The first and the last command of each chain, sorted.
    chains: Vec<[u64; 2]>,
    /// The number of chains after the last pruning.
    kept: usize,
    /// The latest command is a marker or a barrier that comes after all the others.
    is_joined: bool,
}

impl ChainEnds {
    pub fn of(&self, queue: QueueId) -> impl Iterator<Item = Position> {
        self.chains.iter().map(move |&[first, id]| Position { chain: Chain { queue, first }, id })
    }

    /// Adds a command. `previous` stands for all earlier commands of the queue, and `joins` is true if
    /// the new command waits for them all.
    pub fn add(
        &mut self,
        command: Position,
        previous: Position,
        joins: bool,
        progress: &HostKnowledge,
    ) {
        let Position { chain: Chain { queue, first }, id } = command;
        if progress.is_synchronised(previous) {
            self.chains.clear();
        } else if self.is_joined {
            self.chains.retain(|&[_, last]| last == previous.id);
        } else if self.chains.len() > 2 * self.kept + 16 {
            self.chains.retain(|&[first, id]| {
                !progress.is_synchronised(Position { chain: Chain { queue, first }, id })
            });
            self.kept = self.chains.len();
        }
        (self.kept, self.is_joined) = (self.kept.min(self.chains.len()), joins);
        match self.chains.binary_search_by_key(&first, |chain| chain[0]) {
            Ok(at) => self.chains[at][1] = id,
            Err(at) => self.chains.insert(at, [first, id]),
        }
    }
}
