//! Encodes and decodes one block of the tape. Times are stored as differences, so most numbers are short.

use super::task::{Edge, EdgeReason, Task, TaskKind};
use crate::temporary::{after, step};
use collector::format::wire::{self, MAX_UINT};

/// Some tasks, and their edges in the same order.
#[derive(Default)]
#[cfg_attr(test, derive(Debug, PartialEq))]
pub struct Block {
    pub tasks: Vec<Task>,
    pub edges: Vec<Edge>,
}

const TASK_NUMBERS: usize = 11;
const EDGE_NUMBERS: usize = 3;

impl Block {
    pub fn pack(&self) -> std::io::Result<Vec<u8>> {
        let numbers = TASK_NUMBERS * self.tasks.len() + EDGE_NUMBERS * self.edges.len();
        let (mut bytes, mut length) = (vec![0; numbers * MAX_UINT], 0);
        let mut put = |number: u64| {
            let room = bytes[length..].first_chunk_mut().expect("each number has its room");
            length += wire::put_uint(room, number);
        };
        let (mut time, mut edges) = (0, self.edges.iter());
        for it in &self.tasks {
            let flags =
                (it.kind as u32) << 2 | u32::from(it.is_untimed) << 1 | u32::from(it.is_throttled);
            let small = [flags, it.source, it.register, it.edges, it.place, it.interval];
            small.into_iter().for_each(|number| put(number.into()));
            let large = [
                step(time, it.start),
                step(it.start, it.end),
                it.short_calls,
                it.tracer,
                it.tracer_within,
            ];
            large.into_iter().for_each(&mut put);
            time = it.start;
            for edge in edges.by_ref().take(it.edges as usize) {
                put((edge.reason as u64) << 1 | u64::from(edge.is_untimed));
                put(edge.register.into());
                put(step(time, edge.at));
            }
        }
        zstd::bulk::compress(&bytes[..length], -1)
    }

    pub fn unpack(packed: &[u8]) -> Option<Self> {
        let bytes = zstd::decode_all(packed).ok()?;
        let (mut block, mut time, input) = (Self::default(), 0, &mut &bytes[..]);
        while !input.is_empty() {
            let mut take = || wire::take_uint(input);
            let flags = take()?;
            let (source, register, edges) = (take()? as u32, take()? as u32, take()? as u32);
            let (place, interval) = (take()? as u32, take()? as u32);
            time = after(time, take()?);
            block.tasks.push(Task {
                kind: TaskKind::from_repr(flags as usize >> 2)?,
                source,
                register,
                edges,
                start: time,
                end: after(time, take()?),
                place,
                interval,
                short_calls: take()?,
                tracer: take()?,
                tracer_within: take()?,
                is_untimed: flags & 2 != 0,
                is_throttled: flags & 1 != 0,
            });
            for _ in 0..edges {
                let flags = take()?;
                let (reason, register) =
                    (EdgeReason::from_repr(flags as usize >> 1)?, take()? as u32);
                let (at, is_untimed) = (after(time, take()?), flags & 1 != 0);
                block.edges.push(Edge { reason, register, at, is_untimed });
            }
        }
        Some(block)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_block_comes_back_as_it_was() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut number = || random.u64(..) >> random.u32(..64);
        let mut block = Block::default();
        for index in 0..500 {
            let [source, register, place, interval] = [(); 4].map(|()| number() as u32);
            let [start, end, short_calls, tracer, tracer_within] = [(); 5].map(|()| number());
            let (kind, edges) = (TaskKind::from_repr(index % 4).unwrap(), number() as u32 % 4);
            let [is_untimed, is_throttled] = [index % 2 == 0, index % 5 == 0];
            block.tasks.push(Task {
                kind,
                source,
                register,
                edges,
                start,
                end,
                place,
                interval,
                short_calls,
                tracer,
                tracer_within,
                is_untimed,
                is_throttled,
            });
            let reason = EdgeReason::from_repr(index % 9).unwrap();
            let edge = |_| Edge { reason, register: number() as u32, at: number(), is_untimed };
            block.edges.extend((0..edges).map(edge));
        }
        assert_eq!(Block::unpack(&block.pack().unwrap()), Some(block));
    }
}
