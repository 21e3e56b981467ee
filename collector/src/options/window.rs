//! The part of a run that is recorded.

use super::table as options;
use super::values::Settings;
use crate::scope::{delay, megabytes};
use std::time::Duration;

/// When a process records, from its first call, and how much of that it keeps.
#[derive(Clone, Copy, Default)]
pub struct Window {
    /// Recording is paused until this time.
    pub start: Option<Duration>,
    /// Recording is paused again from this time on.
    pub stop: Option<Duration>,
    /// A flight recorder keeps only the latest records, up to this number of bytes.
    pub keep: Option<u64>,
    /// Captured bytes are kept however old they are. Those of a whole run are of no use without its
    /// calls.
    pub keeps_captures: bool,
}

impl Window {
    /// The window that the settings ask for. They have been validated.
    pub fn of(settings: &Settings) -> Self {
        let text = |setting| settings.get(setting).and_then(|value| value.to_str());
        Self {
            start: text(&options::START_AFTER)
                .and_then(|it| delay(it).ok())
                .filter(|delay| !delay.is_zero()),
            stop: text(&options::STOP_AFTER).and_then(|it| delay(it).ok()),
            keep: text(&options::KEEP_LAST).and_then(|it| megabytes(it).ok()),
            keeps_captures: !settings.is_on(&options::CAPTURE_ALL),
        }
    }
}
