//! Finds the stops on a line that a user names.

use super::{Outline, StopId};
use crate::syntax::{FunctionId, Place, Unreadable};
use std::path::Path;

/// The stops of one line.
pub struct LineStops {
    /// In order, for each function that has the line. Macros may put several functions on one.
    pub by_function: Vec<Vec<StopId>>,
    /// No statement begins on the line that was named, so these are on another.
    pub has_moved: bool,
}

impl Outline {
    /// The name and the number of a line, as `#line` has them.
    fn presumed(&self, place: Place) -> (&str, u32) {
        let (name, line) = self.program.origins.presumed(place);
        (name.map_or(&self.program.file_names[place.file as usize][..], |it| it), line)
    }

    fn kernel_place(&self) -> Place {
        self.program[self.kernel].place
    }

    /// `8` for a line of the kernel's own file, and else `FILE:LINE`.
    pub fn line_label(&self, place: Place) -> String {
        match self.presumed(place) {
            (name, line) if name == self.program.file_names[self.kernel_place().file as usize] => {
                line.to_string()
            }
            (name, line) => format!("{name}:{line}"),
        }
    }

    /// `line 8`, or `FILE:LINE`.
    pub fn line_name(&self, place: Place) -> String {
        let label = self.line_label(place);
        if label.contains(':') { label } else { format!("line {label}") }
    }

    /// The lines that `LINE` or `FILE:LINE` may mean: those that `#line` numbers so, and then those that
    /// have this position in their file. Without a file, the kernel's own is meant.
    pub fn places(&self, text: &str) -> Result<Vec<Place>, Unreadable> {
        let (file, line) =
            text.rsplit_once(':').map_or((None, text), |(file, line)| (Some(file), line));
        let line: u32 = line.trim().parse().map_err(|_| {
            Unreadable::new(format!(
                "{text:?} is no LINE, FILE:LINE or function that the kernel calls"
            ))
        })?;
        let (program, own) = (&self.program, self.kernel_place());
        let fits = |name: &str, own: &str| {
            file.map_or(name == own, |file| Path::new(name).ends_with(file))
        };
        let lengths: Vec<_> =
            (0..program.file_names.len() as u32).map(|it| program.lines(it).len() as u32).collect();
        let as_written = (0..).zip(&lengths).map(|(file, _)| Place { file, line });
        let renumbered = program.origins.renumberings.iter().filter_map(|it| {
            Some(Place {
                file: it.from.file,
                line: it.from.line.checked_add(line.checked_sub(it.line)?)?,
            })
        });
        let presumed = renumbered.chain(as_written.clone()).filter(|&it| {
            let (name, number) = self.presumed(it);
            number == line && fits(name, self.presumed(own).0)
        });
        let name = |place: Place| &program.file_names[place.file as usize][..];
        let all = presumed.chain(as_written.filter(|&it| fits(name(it), name(own))));
        let all: Vec<_> =
            all.filter(|it| (1..=lengths[it.file as usize]).contains(&it.line)).collect();
        if all.is_empty() {
            return Err(Unreadable::new(format!(
                "the program has no line {text}; give LINE, or FILE:LINE for a header"
            )));
        }
        Ok(all)
    }

    fn stops_of(&self, function: FunctionId) -> impl Iterator<Item = (StopId, &super::Stop)> {
        self.stops().filter(move |(_, it)| it.function == function && !it.is_minor)
    }

    /// The stops of a function on a line. If it has none, those of the line on which the statement around
    /// it begins, or else of the next line that has any.
    fn stops_near(&self, function: FunctionId, wanted: Place) -> Vec<StopId> {
        let (first, last) = (self.program[function].place, self.program[function].end);
        let in_file =
            || self.stops_of(function).map(|it| it.1).filter(|it| it.place.file == wanted.file);
        let exact = in_file().find(|it| it.place == wanted);
        let around = || in_file().find(|it| (it.place.line..=it.last_line).contains(&wanted.line));
        let next = || {
            in_file()
                .filter(|it| it.place > wanted && (first..=last).contains(&wanted))
                .min_by_key(|it| it.place)
        };
        let place = exact.or_else(around).or_else(next).map(|it| it.place);
        self.stops_of(function).filter(|(_, it)| Some(it.place) == place).map(|it| it.0).collect()
    }

    /// `text` is `LINE`, `FILE:LINE` or the name of a function.
    pub fn stops_on(&self, text: &str) -> Result<LineStops, Unreadable> {
        let named = self.functions.iter().filter(|&&it| *self.program[it].name == *text);
        let by_function: Vec<_> =
            named.map(|&it| self.stops_of(it).take(1).map(|it| it.0).collect()).collect();
        if !by_function.is_empty() {
            return Ok(LineStops { by_function, has_moved: false });
        }
        for place in self.places(text)? {
            let each = self.functions.iter().rev().map(|&it| self.stops_near(it, place));
            let mut by_function: Vec<_> = each.filter(|it| !it.is_empty()).collect();
            let has_moved = !by_function.iter().any(|it| self[it[0]].place == place);
            by_function.retain(|it| has_moved || self[it[0]].place == place);
            if !by_function.is_empty() {
                return Ok(LineStops { by_function, has_moved });
            }
        }
        let kernel = &self.program[self.kernel].name;
        Err(Unreadable::new(format!("line {text} is in no function that kernel `{kernel}` runs")))
    }
}
