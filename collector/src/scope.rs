//! Which calls of a long run are recorded: the values of the settings that say so.

use crate::api::FUNCTIONS;
use crate::format::signature::Signature;
use crate::options::{self, Settings};
use std::time::Duration;

/// Whether a function makes, keeps, builds or ends an object other than an event. Such calls are
/// recorded whatever the settings say, for the objects' names and properties.
pub fn is_essential(function: &Signature) -> bool {
    let acts = |role: &str| ["creates", "retains", "releases"].contains(&role);
    function.result.as_deref().is_some_and(|ty| !["event", "mapping", "entry_point"].contains(&ty))
        || function.params.iter().any(|param| {
            acts(&param.role) && !["event", "mutable_command"].contains(&&param.ty[..])
        })
        || ["clGetPlatformIDs", "clGetDeviceIDs", "clBuildProgram", "clCompileProgram"]
            .contains(&&function.name[..])
}

/// Whether each function of the table is chosen by a list of globs. One that starts with `!` excludes.
pub fn functions(list: &str) -> Result<Vec<bool>, String> {
    let items = || list.split(',').map(str::trim).filter(|item| !item.is_empty());
    let mut chosen =
        vec![items().next().is_none_or(|first| first.starts_with('!')); FUNCTIONS.len()];
    for item in items() {
        let pattern = glob::Pattern::new(item.trim_start_matches('!'))
            .map_err(|error| format!("{item:?}: {}", error.msg))?;
        let any_case = glob::MatchOptions { case_sensitive: false, ..glob::MatchOptions::new() };
        let matches = |function: &usize| pattern.matches_with(FUNCTIONS[*function].name, any_case);
        let matching: Vec<usize> = (0..FUNCTIONS.len()).filter(matches).collect();
        if matching.is_empty() {
            return Err(format!("{item:?} matches no OpenCL function"));
        }
        for function in matching {
            chosen[function] = !item.starts_with('!');
        }
    }
    Ok(chosen)
}

/// Seconds, a time such as `5min`, or `never`.
pub fn delay(text: &str) -> Result<Duration, String> {
    let lower = text.trim().to_ascii_lowercase();
    let seconds = || Duration::try_from_secs_f64(lower.parse().ok()?).ok();
    let delay = (lower == "never")
        .then_some(Duration::MAX)
        .or_else(seconds)
        .or_else(|| humantime::parse_duration(&lower).ok());
    delay.ok_or(format!("{text:?} is no time, such as 30s, 5min or never"))
}

/// The bytes in a number of MiB.
pub fn megabytes(text: &str) -> Result<u64, String> {
    let number = (text.trim().to_ascii_lowercase())
        .trim_end_matches("ib")
        .trim_end_matches('b')
        .trim_end_matches('m')
        .trim()
        .parse::<u32>();
    number
        .ok()
        .filter(|&it| it > 0)
        .map(|it| u64::from(it) << 20)
        .ok_or(format!("{text:?} is no whole number of megabytes"))
}

/// When a process records, from its first call, and how much of that it keeps.
#[derive(Clone, Copy, Default)]
pub struct Window {
    /// It is paused until then.
    pub start: Option<Duration>,
    /// And again from then.
    pub stop: Option<Duration>,
    /// Only so many bytes of the latest records.
    pub keep: Option<u64>,
}

impl Window {
    /// What the settings, which have been checked, say.
    pub fn of(settings: &Settings) -> Self {
        let text = |setting| settings.get(setting).and_then(|value| value.to_str());
        Self {
            start: text(&options::START_AFTER)
                .and_then(|it| delay(it).ok())
                .filter(|delay| !delay.is_zero()),
            stop: text(&options::STOP_AFTER).and_then(|it| delay(it).ok()),
            keep: text(&options::KEEP_LAST).and_then(|it| megabytes(it).ok()),
        }
    }
}
