//! What a work-item holds at a stop: its calls and its private variables, as its record has built them up.

use super::Span;
use super::contents::Contents;
use kernel::record::log::Entry;
use kernel::record::{
    Decoder, Event, Object, Outline, Pointer, Role, Site, StopId, Value, ValueSite,
};
use kernel::syntax::{FunctionId, Place, VariableId};
use rustc_hash::FxHashMap;

/// A call that is under way.
#[derive(Clone, Copy)]
pub struct Frame {
    pub function: FunctionId,
    /// Where it began in the record.
    pub entered: u64,
    /// Its latest stop, and how often the work-item has come there.
    pub stop: StopId,
    pub visit: u64,
    /// That stop's position in the record.
    pub position: u64,
    /// Its latest stop that is not minor.
    previous: Option<StopId>,
}

/// A store, an assignment or a declaration.
#[derive(Clone)]
pub struct Write {
    pub span: Span,
    /// The stop of the statement that made it. That of a parameter is the caller's.
    pub position: u64,
    pub place: Place,
    /// With its site. A declaration has no value.
    pub value: Option<(usize, Value)>,
}

/// A use of memory through a pointer or a subscript. Reads are recorded only on request.
#[derive(Clone)]
pub struct Access {
    pub pointer: Pointer,
    pub site: kernel::record::Access,
    /// The stop of its statement.
    pub position: u64,
    pub place: Place,
}

#[derive(Clone, Default)]
pub struct State {
    decoder: Decoder,
    /// How many entries it has taken.
    pub(super) taken: u64,
    /// The kernel's comes first.
    pub frames: Vec<Frame>,
    variables: FxHashMap<VariableId, Contents>,
    visits: FxHashMap<StopId, u64>,
    /// The stop is on another line than the one before it in its function, or begins a turn of a loop.
    pub begins_line: bool,
    /// What has been written and accessed, and what has been returned, since the stop before.
    pub writes: Vec<Write>,
    pub accesses: Vec<Access>,
    pub returned: Vec<(usize, Value)>,
    is_at_stop: bool,
    /// The limit of a loop has ended the record.
    pub was_cut: bool,
}

/// Each part of a value that a swizzle scatters: where it is in the value, and where in the object.
fn parts(site: &ValueSite, lanes: &[u8]) -> Vec<(std::ops::Range<usize>, i64)> {
    let Some((scalar, count)) = site.ty.as_numbers() else { return vec![(0..site.size, 0)] };
    let size = scalar.size() as usize;
    if lanes.is_empty() {
        return vec![(0..size * usize::from(count), 0)];
    }
    lanes
        .iter()
        .enumerate()
        .map(|(at, &lane)| (at * size..(at + 1) * size, i64::from(lane) * size as i64))
        .collect()
}

impl State {
    /// The innermost call. A state that a [`History`](super::History) shows has one.
    pub fn frame(&self) -> &Frame {
        self.frames.last().expect("a record begins with the kernel's call")
    }

    pub fn position(&self) -> u64 {
        self.frames.last().map_or(0, |it| it.position)
    }

    pub fn visits(&self, stop: StopId) -> u64 {
        self.visits.get(&stop).copied().unwrap_or(0)
    }

    /// None for a variable that the record does not follow.
    pub fn variable(&self, id: VariableId) -> Option<&Contents> {
        self.variables.get(&id)
    }

    fn enter(&mut self, function: FunctionId, depth: usize, outline: &Outline) {
        self.frames.truncate(depth.saturating_sub(1));
        let caller = self.frames.last().map(|it| (it.stop, it.visit, it.position));
        let (stop, visit, position) = caller.unwrap_or((outline.start(), 0, 0));
        self.frames.push(Frame {
            function,
            entered: self.taken,
            stop,
            visit,
            position,
            previous: None,
        });
    }

    /// Ends the calls that a function has made. It has at most one frame, since OpenCL has no recursion.
    fn return_to(&mut self, function: FunctionId) {
        if let Some(depth) = self.frames.iter().rposition(|it| it.function == function) {
            self.frames.truncate(depth + 1);
        }
    }

    fn stop(&mut self, id: StopId, outline: &Outline) {
        let (stop, visits) = (&outline[id], self.visits.entry(id).or_default());
        *visits += 1;
        let visit = *visits;
        self.return_to(stop.function);
        let Some(frame) = self.frames.last_mut() else { return };
        self.begins_line = !stop.is_minor
            && frame.previous.is_none_or(|it| it >= id || outline[it].place != stop.place);
        let previous = if stop.is_minor { frame.previous } else { Some(id) };
        *frame = Frame { stop: id, visit, position: self.taken, previous, ..*frame };
        self.is_at_stop = true;
    }

    fn note_write(&mut self, span: Span, value: Option<(usize, Value)>, outline: &Outline) {
        let Some(frame) = self.frames.last() else { return };
        self.writes.push(Write {
            span,
            position: frame.position,
            place: outline[frame.stop].place,
            value,
        });
    }

    fn contents(&mut self, id: VariableId, outline: &Outline) -> Option<&mut Contents> {
        let program = outline.program();
        let unset = || Contents::unset(program.size_of(&program[id].ty).unwrap_or(0) as usize);
        outline.is_recorded(id).then(|| self.variables.entry(id).or_insert_with(unset))
    }

    fn value(
        &mut self,
        (index, site): (usize, &ValueSite),
        value: Value,
        address: Pointer,
        outline: &Outline,
    ) {
        let (object, start, lanes) =
            match (&site.role, address.object.and_then(|it| outline.object(it))) {
                (Role::Variable { id, offset, lanes }, _) => {
                    (Object::Variable(*id), *offset as i64, lanes)
                }
                (Role::Stored { lanes }, Some(object)) => (object, address.offset, lanes),
                (Role::Returned, _) => return self.returned.push((index, value)),
                _ => return,
            };
        self.return_to(site.function);
        let is_pixel = matches!(object, Object::Argument(_)) && outline.space_of(object).is_none();
        for (part, offset) in parts(site, lanes) {
            let (start, length) =
                (start.wrapping_add(offset), if is_pixel { 1 } else { part.len() as i64 });
            if let Object::Variable(id) = object
                && let Some(contents) = self.contents(id, outline)
            {
                contents.set(start, &value.bytes[part], value.object);
            }
            let span = Span { object, bytes: start..start.saturating_add(length) };
            self.note_write(span, Some((index, value.clone())), outline);
        }
    }

    /// True if the entry is a stop.
    pub(super) fn take(&mut self, entry: Entry, sites: &[Site], outline: &Outline) -> bool {
        self.taken += 1;
        let Some(event) = self.decoder.take(sites, entry) else { return false };
        if std::mem::take(&mut self.is_at_stop) {
            self.writes.clear();
            self.accesses.clear();
            self.returned.clear();
        }
        match event {
            Event::Enter(function, depth) => self.enter(function, depth, outline),
            Event::Stop(stop) => self.stop(stop, outline),
            Event::Declare(id) => {
                self.variables.remove(&id);
                let size = self.contents(id, outline).map_or(0, |it| it.bytes.len() as i64);
                self.note_write(
                    Span { object: Object::Variable(id), bytes: 0..size },
                    None,
                    outline,
                );
            }
            Event::Clobber(Pointer { object, .. }) => {
                if let Some(Object::Variable(id)) = object.and_then(|it| outline.object(it)) {
                    self.contents(id, outline).into_iter().for_each(Contents::forget);
                }
            }
            Event::Value(index, site, value, address) => {
                self.value((index, site), value, address, outline)
            }
            Event::Access(site, pointer) => {
                self.return_to(site.function);
                let frame = self.frames.last().map(|it| (it.position, outline[it.stop].place));
                self.accesses.extend(frame.map(|(position, place)| Access {
                    pointer,
                    site: site.clone(),
                    position,
                    place,
                }));
            }
            Event::Cut => self.was_cut = true,
            Event::Met(_) => {}
        }
        self.is_at_stop
    }
}
