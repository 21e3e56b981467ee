//! Guard zones: known bytes next to a replay's memory, which show a kernel that writes out of bounds.

use crate::script::{Data, Invocation, Memory, Operand, Script};
use collector::api::Type;
use model::Object;
use rustc_hash::FxHashMap;
use serde::Serialize;
use terminal::units;

/// A zone's least size. It is a multiple of the alignment that any device requires of a sub-buffer.
const ZONE: u64 = 4096;

/// The bounds of a wide zone, which otherwise has four times the size of its memory. A variant that
/// miscalculates its share of the work writes that far.
const WIDE_ZONE: [u64; 2] = [64 << 10, 16 << 20];

/// This bit in an object's number names the larger memory that holds the object and its zones.
const OUTER: u64 = 1 << 63;

/// Which zones each buffer and allocation gets.
#[derive(Clone, Copy, PartialEq)]
pub enum Zones {
    None,
    /// A small zone after the memory. The driver gets the kinds of object that the application gave it.
    After,
    /// A small zone before the memory, and a wide one after it. A buffer becomes a sub-buffer.
    Around,
}

/// The zones of one buffer or allocation.
#[derive(Clone, Copy)]
struct Guard {
    /// The memory with its zones.
    outer: Object,
    /// The sizes of the zone before the memory, of the memory itself, and of the zone after it.
    before: u64,
    size: u64,
    after: u64,
    /// Zones differ by this, so that a copy from one into another shows.
    serial: u16,
}

/// One zone, with the bytes that it should hold.
pub struct Zone {
    /// The memory that it guards.
    pub root: Object,
    guard: Guard,
    /// In the outer memory.
    offset: u64,
    pub bytes: Vec<u8>,
}

impl Zone {
    /// A read of the zone if `host` is room, and else a write.
    pub fn transfer(&self, script: &Script, host: Operand) -> Invocation {
        let part = [[self.offset, 0, 0], [self.bytes.len() as u64, 1, 1]];
        script.memories[&self.root].transfer(self.guard.outer, part, host)
    }

    pub fn fill(&self, script: &Script) -> Invocation {
        self.transfer(script, Operand::Sent(Data::own(self.bytes.clone())))
    }

    /// The first changed byte, counted from the start of the guarded memory.
    pub fn first_change(&self, found: &[u8]) -> Option<i64> {
        let position = self.bytes.iter().zip(found).position(|(one, other)| one != other)?;
        Some((self.offset + position as u64) as i64 - self.guard.before as i64)
    }
}

/// The zones of all the memory that one interpreter has created.
pub struct Guards {
    zones: Zones,
    size_limits: [u64; 2],
    by_root: FxHashMap<Object, Guard>,
}

impl Guards {
    pub fn new(zones: Zones, size_limits: [u64; 2]) -> Self {
        Self { zones, size_limits, by_root: FxHashMap::default() }
    }

    /// None if the memory gets no zones, or if they would take it over one of the device's limits.
    fn plan(&self, script: &Script, name: Object) -> Option<Guard> {
        let (size, serial) = (script.memories[&name].size, self.by_root.len() as u16);
        let backs = |it: &Memory| it.image.is_some() && it.parent.is_some_and(|it| it.0 == name);
        let (outer, before, after, limits) = match self.zones {
            Zones::After => (name, 0, ZONE, &self.size_limits[..]),
            // The limit on `constant` arguments applies to the sub-buffer, whose size stays.
            Zones::Around if !script.memories.values().any(backs) => {
                let after = size.saturating_mul(4).clamp(WIDE_ZONE[0], WIDE_ZONE[1]);
                let outer = Object { number: name.number | OUTER, ..name };
                (outer, ZONE, after, &self.size_limits[..1])
            }
            _ => return None,
        };
        let total = size.checked_add(before + after)?;
        let fits = !limits.iter().any(|limit| (size..total).contains(limit));
        fits.then_some(Guard { outer, before, size, after, serial })
    }

    /// The memory that the driver has in place of `name`, and the offset of `name` in it.
    pub fn outer(&self, name: Object) -> (Object, u64) {
        self.by_root.get(&name).map_or((name, 0), |guard| (guard.outer, guard.before))
    }

    /// Turns the call that creates some memory into the calls that create it with its zones.
    pub fn create(
        &mut self,
        script: &Script,
        name: Object,
        mut call: Invocation,
    ) -> Vec<Invocation> {
        let memory = &script.memories[&name];
        let sub_buffer = |parent| {
            Memory { parent: Some(parent), ..memory.clone() }.create(name, Operand::NULL, 0)
        };
        let Some((position, guard)) = call.guarded_size().zip(self.plan(script, name)) else {
            // There are no sub-buffers of sub-buffers.
            return vec![
                match memory.parent.map(|(parent, origin)| (self.outer(parent), origin)) {
                    Some(((outer, start @ 1..), origin)) => sub_buffer((outer, start + origin)),
                    _ => call,
                },
            ];
        };
        call.operands[position] = Operand::Word(guard.before + guard.size + guard.after);
        for operand in &mut call.operands {
            if let Operand::Sent(Data::Own(bytes)) = operand {
                let [before, after] = [guard.before, guard.after].map(|it| vec![0; it as usize]);
                *operand = Operand::Sent(Data::own([&before, &bytes[..], &after].concat()));
            }
        }
        self.by_root.insert(name, guard);
        let is_sub_buffer = guard.before > 0 && name.kind == Type::Buffer;
        let part = is_sub_buffer.then(|| sub_buffer((guard.outer, guard.before)));
        let fills = self.zones(&[name]).into_iter().map(|zone| zone.fill(script));
        [call.creating(guard.outer)].into_iter().chain(part).chain(fills).collect()
    }

    /// As [`Script::transfer`], but through the outer memory.
    pub fn transfer(&self, script: &Script, name: Object, host: Operand) -> Invocation {
        let (owner, mut part) = script.owner(name);
        let (outer, start) = self.outer(owner);
        part[0][0] += start;
        script.memories[&owner].transfer(outer, part, host)
    }

    /// The zones of these roots. As floating-point numbers their bytes are tiny, so adding anything
    /// changes them, and reading them does little harm.
    pub fn zones(&self, roots: &[Object]) -> Vec<Zone> {
        let guards = roots.iter().filter_map(|&root| Some((root, *self.by_root.get(&root)?)));
        let zones =
            guards.flat_map(|(root, guard)| {
                let word = (0xA5A5_A5A5 ^ u32::from(guard.serial)).to_le_bytes();
                let both = [(guard.before + guard.size, guard.after), (0, guard.before)];
                both.into_iter().filter(|(_, length)| *length > 0).map(move |(offset, length)| {
                    Zone { root, guard, offset, bytes: word.repeat(length as usize / word.len()) }
                })
            });
        zones.collect()
    }
}

/// A write beyond some memory. The names of the fields are keys of the JSON.
#[derive(Clone, Serialize)]
pub struct Overrun {
    pub memory: String,
    /// The first byte that was changed. It is negative before the start.
    pub byte: i64,
    pub size: u64,
}

impl std::fmt::Display for Overrun {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (memory, size) = (&self.memory, units::count(self.size));
        let (side, sign) = if self.byte < 0 { ("before", "-") } else { ("beyond", "") };
        let byte = units::count(self.byte.unsigned_abs());
        write!(out, "writes {side} {memory}: at byte {sign}{byte}, and it has {size}")
    }
}
