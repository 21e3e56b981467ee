//! Finds the lines of Python around each call. Queries and releases have no line of their own, so the
//! host code next to them lies between lines that are further away.

use model::Site;
use std::cell::OnceCell;
use std::rc::Rc;

/// A thread's way from one call that has a line of Python to the next.
pub struct ScriptSpan {
    pub after: Site,
    /// The site and the function of the next one, once the walk has reached it.
    pub until: OnceCell<(Site, usize)>,
}

/// Where a thread is in its script.
#[derive(Default)]
pub struct ScriptPosition(Option<Rc<ScriptSpan>>);

impl ScriptPosition {
    /// Moves past a call, and returns the span of the host code before it. There is none before the
    /// thread's first line of Python.
    pub fn pass(&mut self, site: &Site, function: usize) -> Option<Rc<ScriptSpan>> {
        if !site.has_python_line() {
            return self.0.clone();
        }
        let next = ScriptSpan { after: site.clone(), until: OnceCell::new() };
        self.0.replace(next.into()).inspect(|span| _ = span.until.set((site.clone(), function)))
    }
}
