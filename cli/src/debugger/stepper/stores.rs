//! Finds stores: the one that has written an element, and those that go out of bounds.

use super::{KernelPrompt, split_word};
use anyhow::{Context, Result, ensure};
use kernel::record::Object;
use kernel::syntax::{Place, TypeKind};
use replay::debug::{Access, Span};
use terminal::units;

/// The most work-items that `writer` names.
const MAX_NAMED: usize = 8;

impl KernelPrompt<'_> {
    /// An access since the last stop that is out of bounds, in words.
    fn overrun(&self) -> Option<(&Access, String)> {
        self.history.state().accesses.iter().find_map(|access| {
            let (debuggee, site) = (&self.debuggee, &access.site);
            let why = debuggee.beyond(access.pointer, &site.bytes, site.may_be_foreign)?;
            let (line, target) =
                (debuggee.outline.line_name(access.place), debuggee.show_pointer(access.pointer));
            Some((
                access,
                format!(
                    "Out of bounds: {line} {} {target}, and {why}",
                    if site.is_write { "writes to" } else { "reads at" }
                ),
            ))
        })
    }

    pub fn fault(&self) -> Option<String> {
        self.overrun().map(|it| it.1)
    }

    /// Goes to the first statement on a line that goes out of bounds, if there is one.
    pub fn go_to_fault_on(&mut self, place: Place) -> Result<Option<String>> {
        while self.history.advance(&mut self.debuggee)? {
            if let Some((position, text)) = self
                .overrun()
                .filter(|it| it.0.place == place)
                .map(|(it, text)| (it.position, text))
            {
                return self.history.seek(&mut self.debuggee, position).map(|()| Some(text));
            }
        }
        Ok(None)
    }

    /// An lvalue, or an image of the kernel's with the coordinates of a pixel.
    fn written_span(&mut self, operands: &str) -> Result<Span> {
        let ((name, rest), outline) = (split_word(operands), &self.debuggee.outline);
        let mut parameters =
            outline.program()[outline.kernel].parameters.iter().map(|&it| &outline.program()[it]);
        if let Some(image) =
            parameters.position(|it| *it.name == *name && matches!(it.ty.kind, TypeKind::Image(..)))
        {
            let words = rest.split([' ', ',', '(', ')']).filter(|it| !it.is_empty());
            let coordinates: Option<Vec<u64>> = words.map(|it| it.parse().ok()).collect();
            let coordinates = coordinates.filter(|it| (1..=3).contains(&it.len()));
            return Ok(Span::pixel(
                image,
                &coordinates
                    .with_context(|| format!("give a pixel, as in `writer {name} 12 34`"))?,
            ));
        }
        let expression = self.expression(operands)?;
        let (debuggee, moment) = self.moment();
        let span = debuggee.spans(&expression, &moment)?.remove(0);
        let is_private =
            matches!(span.object, Object::Variable(id) if debuggee.outline.is_recorded(id));
        ensure!(
            !is_private,
            "{operands} is private; `watch {operands}` and `reverse-continue` find where it was set"
        );
        Ok(Span { bytes: span.bytes.start..span.bytes.start.saturating_add(1), ..span })
    }

    /// Goes to the last write of an element by the first work-item that writes it.
    pub fn go_to_writer(&mut self, operands: &str) -> Result<()> {
        let span = self.written_span(operands)?;
        let object = self.debuggee.id_of(span.object).context("nothing writes it")?;
        let writers = self.debuggee.writers(object, span.bytes.start, self.history.item())?;
        let Some(first) = writers.iter().next() else {
            self.say(&format!(
                "No work-item writes {operands} by an assignment or a built-in function of its own."
            ));
            return Ok(());
        };
        let names: Vec<_> =
            writers.iter().take(MAX_NAMED).map(|it| self.debuggee.grid.name(it)).collect();
        let more = if writers.count() > names.len() as u64 { " …" } else { "" };
        self.say(&format!(
            "{operands} is written by {}: {}{more}",
            units::counted(writers.count(), "work-item"),
            names.join(" ")
        ));
        self.switch_to(first)?;
        let mut last = None;
        while self.history.advance(&mut self.debuggee)? {
            last = self
                .history
                .state()
                .writes
                .iter()
                .rfind(|it| self.debuggee.overlap(&span, &it.span))
                .cloned()
                .or(last);
        }
        let (name, position) = (self.item_name(), last.as_ref().map_or(0, |it| it.position));
        let reason = match last.as_ref().and_then(|it| self.written(it)) {
            Some((_, value)) => format!("Work-item {name} writes {value} here."),
            None => format!("The record of work-item {name} does not have that write."),
        };
        self.history.seek(&mut self.debuggee, position)?;
        self.arrive(Some(reason));
        Ok(())
    }
}
