//! Which calls of a long run are recorded: the values of the settings that say so.

use crate::api::{Action, FUNCTIONS, Role, Type};
use crate::format::signature::Signature;
use std::time::Duration;

/// Whether a function makes, keeps, builds or ends an object other than an event. Such calls are
/// recorded whatever the settings say, for the objects' names and properties.
pub fn is_essential(function: &Signature) -> bool {
    let lasts =
        |ty| !matches!(ty, Type::Event | Type::MutableCommand | Type::Mapping | Type::EntryPoint);
    let acts = |role| matches!(role, Role::Creates | Role::Retains | Role::Releases);
    function.result.is_some_and(lasts)
        || function.params.iter().any(|param| acts(param.role) && lasts(param.ty))
        || matches!(function.action, Action::ListPlatforms | Action::ListDevices | Action::Build(_))
}

const ANY_CASE: glob::MatchOptions = glob::MatchOptions {
    case_sensitive: false,
    require_literal_separator: false,
    require_literal_leading_dot: false,
};

fn items(list: &str) -> impl DoubleEndedIterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

fn pattern(item: &str) -> Result<glob::Pattern, String> {
    let pattern = glob::Pattern::new(item.trim_start_matches('!'));
    pattern.map_err(|error| format!("{item:?}: {}", error.msg))
}

/// Whether a list of globs chooses a function. One that starts with `!` excludes, and the last that
/// matches decides.
pub fn chooses(list: &str, function: &str) -> bool {
    match items(list)
        .rfind(|item| pattern(item).is_ok_and(|it| it.matches_with(function, ANY_CASE)))
    {
        Some(item) => !item.starts_with('!'),
        None => items(list).next().is_none_or(|first| first.starts_with('!')),
    }
}

/// Whether each function of the table is chosen. Fails on a glob that matches none.
pub fn functions(list: &str) -> Result<Vec<bool>, String> {
    for item in items(list) {
        let pattern = pattern(item)?;
        if !FUNCTIONS.iter().any(|function| pattern.matches_with(function.name, ANY_CASE)) {
            return Err(format!("{item:?} matches no OpenCL function"));
        }
    }
    Ok(FUNCTIONS.iter().map(|function| chooses(list, function.name)).collect())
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
