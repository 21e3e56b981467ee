//! A progress bar on stderr, which is shown only on a terminal, and only if the work takes long.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::borrow::Cow;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

const DELAY: Duration = Duration::from_millis(400);

/// A progress bar. Dropping it clears it.
pub struct Progress {
    /// When the bar is to appear. None if it never is.
    due: Option<Instant>,
    bar: OnceLock<ProgressBar>,
}

impl Default for Progress {
    fn default() -> Self {
        Self::new()
    }
}

impl Progress {
    pub fn new() -> Self {
        Self { due: Some(Instant::now() + DELAY), bar: OnceLock::new() }
    }

    /// For a command whose results scroll past on the same terminal.
    pub fn hidden() -> Self {
        Self { due: None, bar: OnceLock::new() }
    }

    /// Says how far a stage of the work has come.
    pub fn progress(&self, stage: impl Into<Cow<'static, str>>, done: u64, total: u64) {
        if self.due.is_none_or(|due| Instant::now() < due) {
            return;
        }
        let bar = self.bar.get_or_init(|| {
            let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left");
            let style = style.expect("the template is valid");
            ProgressBar::new(total).with_style(style).with_finish(ProgressFinish::AndClear)
        });
        bar.set_message(stage);
        bar.set_length(total);
        bar.set_position(done);
    }
}
