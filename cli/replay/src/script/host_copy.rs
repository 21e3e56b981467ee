//! What a script's memory holds after each step, worked out on the host: from the transfers, and from
//! what each launch is known to have left. So any launch can be given its exact inputs.

use super::{Checked, Data, Invocation, Op, Operand, Script, Store};
use anyhow::{Context, Result};
use collector::api::{Arg, Region, Role};
use memmap2::MmapMut;
use model::Object;
use rustc_hash::FxHashMap;
use std::ops::Range;

const DAMAGED: &str = "the trace is damaged: a command goes beyond the end of its memory";
const ONLY_HASHES: &str =
    "the trace has only hashes of earlier outputs; record again with a higher --capture-limit";

/// Fresh memory of at least this size gets a mapping, in which pages cost nothing until they are used.
const LARGE: usize = 1 << 20;

enum Contents {
    /// Nothing has written to it.
    Fresh,
    /// It stays in the trace until a part of it changes.
    Whole(Data),
    Bytes(Vec<u8>),
    Mapped(MmapMut),
    Unknown,
}

/// Rows of bytes in a root.
struct Rows {
    root: Object,
    first: u64,
    /// In bytes, rows and slices.
    size: [u64; 3],
    pitches: [u64; 2],
}

impl Rows {
    fn new(
        (root, offset): (Object, u64),
        origin: [u64; 3],
        size: [u64; 3],
        pitches: [u64; 2],
    ) -> Self {
        let row = pitches[0].max(size[0]);
        let pitches = [row, pitches[1].max(row.saturating_mul(size[1]))];
        let steps =
            [origin[0], origin[1].saturating_mul(row), origin[2].saturating_mul(pitches[1])];
        Self { root, first: steps.into_iter().fold(offset, u64::saturating_add), size, pitches }
    }

    fn each(&self) -> impl Iterator<Item = Range<usize>> {
        let Self { first, size: [width, rows, slices], pitches, .. } = *self;
        let starts = (0..if width == 0 || rows == 0 { 0 } else { slices }).flat_map(move |slice| {
            (0..rows)
                .map(move |row| [row.saturating_mul(pitches[0]), slice.saturating_mul(pitches[1])])
        });
        let starts = starts.map(move |steps| steps.into_iter().fold(first, u64::saturating_add));
        starts.map(move |start| start as usize..start.saturating_add(width) as usize)
    }
}

pub struct HostCopy<'a> {
    script: &'a Script,
    pub store: Store<'a>,
    roots: FxHashMap<Object, Contents>,
}

impl<'a> HostCopy<'a> {
    pub fn new(script: &'a Script, store: Store<'a>) -> Self {
        Self { script, store, roots: FxHashMap::default() }
    }

    /// The memory that exists and lies in no other, in order.
    pub fn roots(&self) -> Vec<Object> {
        let mut all: Vec<_> = self.roots.keys().copied().collect();
        all.sort_unstable();
        all
    }

    pub fn is_fresh(&self, memory: Object) -> bool {
        matches!(self.roots.get(&self.script.root(memory).0), Some(Contents::Fresh))
    }

    /// A part of some memory: in pixels if it is an image.
    fn rows(&self, name: Object, [mut origin, mut size]: [[u64; 3]; 2]) -> Rows {
        let Some(image) = self.script.memories[&name].image else {
            return Rows::new(self.script.root(name), origin, size, [0; 2]);
        };
        (origin[0], size[0]) =
            (origin[0].saturating_mul(image.pixel), size[0].saturating_mul(image.pixel));
        let row = image.row_pitch.max(image.sides[0] * image.pixel);
        Rows::new(self.script.root(name), origin, size, [row, row.saturating_mul(image.sides[1])])
    }

    /// None for an operand that is the host's.
    fn operand(&self, call: &Invocation, role: Role) -> Option<Rows> {
        let (name, start) = match *call.operand(role)? {
            Operand::Object(name) => (name, 0),
            Operand::Pointer(name, offset) => (name, offset),
            _ => return None,
        };
        let triple = |array: Arg| call.words(array).try_into().ok();
        let line = |offset: Option<Arg>, size| {
            self.rows(name, [[offset.map_or(start, |it| call.word(it)), 0, 0], [size, 1, 1]])
        };
        Some(match call.entry().params[call.entry().with_role(role)?].kind.region {
            Region::Range { offset, size } => line(offset, call.word(size)),
            Region::Rect { origin, region, pitches } => Rows::new(
                self.script.root(name),
                triple(origin)?,
                triple(region)?,
                pitches.map(|it| call.word(it)),
            ),
            Region::Pixels { origin, region } => {
                self.rows(name, [triple(origin)?, triple(region)?])
            }
            Region::Rows { image, region, offset, .. } => {
                let pixel = self.script.memories[&call.operands[image.0].object()?].image?.pixel;
                line(offset, call.words(region).into_iter().fold(pixel, u64::saturating_mul))
            }
            Region::Whole | Region::Sizes(_) => return None,
        })
    }

    /// None if they are unknown.
    fn bytes(&mut self, root: Object) -> Result<Option<&mut [u8]>> {
        let contents = self.roots.entry(root).or_insert(Contents::Unknown);
        match contents {
            Contents::Fresh => {
                *contents = match self.script.memories[&root].size as usize {
                    size @ ..LARGE => Contents::Bytes(vec![0; size]),
                    size => Contents::Mapped(
                        MmapMut::map_anon(size)
                            .with_context(|| format!("there is no room for {root}"))?,
                    ),
                }
            }
            Contents::Whole(data) if data.is_stored() => {
                *contents = Contents::Bytes(self.store.bytes(data)?)
            }
            _ => {}
        }
        Ok(match contents {
            Contents::Bytes(bytes) => Some(bytes),
            Contents::Mapped(bytes) => Some(bytes),
            _ => None,
        })
    }

    fn covers(&self, rows: &Rows) -> bool {
        let size = rows.size.into_iter().fold(1, u64::saturating_mul);
        rows.first == 0 && size == self.script.memories[&rows.root].size
    }

    fn gather(&mut self, rows: &Rows) -> Result<Option<Data>> {
        let was_fresh = match self.roots.get(&rows.root) {
            Some(Contents::Whole(data)) if self.covers(rows) => return Ok(Some(data.clone())),
            contents => matches!(contents, Some(Contents::Fresh)),
        };
        let (Some(all), mut part) = (self.bytes(rows.root)?, Vec::new()) else { return Ok(None) };
        for row in rows.each() {
            part.extend_from_slice(all.get(row).context(DAMAGED)?);
        }
        self.roots.extend(was_fresh.then_some((rows.root, Contents::Fresh)));
        Ok(Some(Data::own(part)))
    }

    /// Data that is shorter than the rows is repeated.
    fn scatter(&mut self, rows: &Rows, data: Option<Data>) -> Result<()> {
        let size = self.script.memories[&rows.root].size;
        let contents = match data {
            Some(data) if self.covers(rows) && data.size() == size => Contents::Whole(data),
            Some(data) if data.is_stored() => {
                if self.covers(rows) {
                    self.roots.insert(rows.root, Contents::Fresh);
                }
                let given = self.store.bytes(&data)?;
                let (Some(all), mut rest) = (self.bytes(rows.root)?, &given[..]) else {
                    return Ok(());
                };
                for row in rows.each().filter(|_| !given.is_empty()) {
                    for part in all.get_mut(row).context(DAMAGED)?.chunks_mut(given.len()) {
                        rest = if rest.len() < part.len() { &given } else { rest };
                        part.copy_from_slice(rest.split_off(..part.len()).context(DAMAGED)?);
                    }
                }
                return Ok(());
            }
            _ => Contents::Unknown,
        };
        self.roots.insert(rows.root, contents);
        Ok(())
    }

    pub fn read(&mut self, memory: Object) -> Result<Data> {
        let rows = self.rows(memory, self.script.memories[&memory].whole());
        self.gather(&rows)?.filter(Data::is_stored).context(ONLY_HASHES)
    }

    /// None for an object that is no memory, or whose bytes are unknown.
    pub fn bytes_of(&mut self, object: Object) -> Option<Vec<u8>> {
        self.script.memories.get(&object)?;
        self.read(object).and_then(|data| self.store.bytes(&data)).ok()
    }

    /// `outputs` are what the step has left, in the order of its own.
    pub fn adopt(&mut self, step: &Checked, outputs: impl IntoIterator<Item = Data>) -> Result<()> {
        for (output, data) in step.outputs.iter().zip(outputs).filter(|(it, _)| !it.is_received) {
            let rows = self.rows(output.memory, self.script.memories[&output.memory].whole());
            self.scatter(&rows, Some(data))?;
        }
        Ok(())
    }

    fn call(&mut self, call: &Invocation) -> Result<()> {
        if let Some(gone) = call.operand(Role::Releases).and_then(Operand::object) {
            self.roots.remove(&gone);
        } else if let Some((name, memory)) =
            call.result.and_then(|it| Some((it, self.script.memories.get(&it)?)))
        {
            let contents = match (call.operand(Role::HostMemory), memory.parent) {
                (Some(Operand::Sent(data)), _) => Some(data.clone()),
                (Some(&Operand::Pointer(from, offset)), None) => {
                    self.gather(&self.rows(from, [[offset, 0, 0], [memory.size, 1, 1]]))?
                }
                _ => return Ok(()),
            };
            self.roots.insert(name, contents.map_or(Contents::Unknown, Contents::Whole));
        } else if let Some(to) = self.operand(call, Role::Writes) {
            let data = match (
                self.operand(call, Role::Reads),
                call.operand(Role::Reads).or(call.operand(Role::Pattern)),
            ) {
                (Some(from), _) => self.gather(&from)?,
                (None, Some(Operand::Sent(data))) => Some(data.clone()),
                (None, Some(Operand::Block(pattern))) => Some(Data::own(pattern.clone())),
                _ => None,
            };
            self.scatter(&to, data)?;
        }
        Ok(())
    }

    /// Follows a step as it went in the recording.
    pub fn apply(&mut self, op: &Op) -> Result<()> {
        match op {
            Op::Call(call) => self.call(call)?,
            Op::Clear(fill) => {
                let cleared = fill.operand(Role::Writes).and_then(Operand::object);
                self.roots.extend(cleared.map(|it| (it, Contents::Fresh)));
            }
            Op::Checked(step) => self.adopt(step, step.outputs.iter().map(|it| it.data.clone()))?,
            Op::Build(_) | Op::RefusedBuild(_) => {}
        }
        Ok(())
    }
}
