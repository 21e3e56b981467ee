//! The one table of recording options. Each is a flag, a `CLTRACE_*` variable and a key of the
//! configuration file, in that order of precedence.

use crate::selector::Selector;
use crate::{cluster, scope};
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// One recording option.
#[derive(Debug)]
pub struct Setting {
    /// The flag without its dashes, which is also the key in the configuration file.
    pub name: &'static str,
    /// The flag's short form.
    pub short: Option<char>,
    /// What the value is, for help texts.
    pub value: &'static str,
    /// The values that it can have, with the default first; empty if it can have any.
    pub choices: &'static [&'static str],
    /// What it does, for help texts.
    pub help: &'static str,
    /// Says what is wrong with a value.
    check: fn(&str) -> Result<(), String>,
}

const ANY: Setting =
    Setting { name: "", short: None, value: "", choices: &[], help: "", check: |_| Ok(()) };

/// Where the trace goes.
pub const OUTPUT: Setting = Setting {
    name: "output",
    short: Some('o'),
    value: "FILE",
    help: "Write the trace to FILE, where %r is the rank, %h the host and %p the pid \
           [default: a new file named after the program]",
    ..ANY
};

/// Which further environment variables are recorded.
pub const RECORD_ENV: Setting = Setting {
    name: "record-env",
    value: "NAMES",
    help: "Also record these environment variables: names with commas between them, \
           where a final * matches any ending",
    ..ANY
};

/// Which commands are timed on the device.
pub const DEVICE_TIMING: Setting = Setting {
    name: "device-timing",
    value: "MODE",
    choices: &["all", "sampled", "off"],
    help: "Time all commands on the device, only a sample of each kernel's launches, or none \
           [default: all] [possible values: all, sampled, off]",
    ..ANY
};

/// Whether NVIDIA's compiler is asked for its figures.
pub const NV_VERBOSE: Setting = Setting {
    name: "nv-verbose",
    value: "on|off",
    choices: SWITCH,
    help: "Have NVIDIA's compiler report registers and spills, which occupancy needs",
    ..ANY
};

/// Whether each call's whole stack is recorded.
pub const STACKS: Setting = Setting {
    name: "stacks",
    value: "on|off",
    choices: SWITCH,
    help: "Record the whole stack of each call, and not only its return address",
    ..ANY
};

/// Whether the bytes of transfers are hashed.
pub const HASH_TRANSFERS: Setting = Setting {
    name: "hash-transfers",
    value: "on|off",
    choices: SWITCH,
    help: "Record a hash of the bytes that each transfer moves, so that check can find repeats",
    ..ANY
};

/// Which launches are captured.
pub const CAPTURE: Setting = Setting {
    name: "capture",
    value: "KERNEL[:N]",
    help: "Store the Nth launch of KERNEL, or its first, with its memory, for replay; \
           commas part several",
    check: |list| Selector::list(list).map(drop),
    ..ANY
};

/// Which ranks of a job record.
pub const RANKS: Setting = Setting {
    name: "ranks",
    value: "LIST",
    help: "Record only on these ranks of an MPI or Slurm job, such as 0,4-7",
    check: |text| cluster::ranks(text).map(drop),
    ..ANY
};

/// Which functions are recorded.
pub const FUNCTIONS: Setting = Setting {
    name: "functions",
    value: "GLOBS",
    help: "Record only these functions, and those that make or release objects; ! excludes",
    check: |text| scope::functions(text).map(drop),
    ..ANY
};

/// When recording begins.
pub const START_AFTER: Setting = Setting {
    name: "start-after",
    value: "TIME",
    help: "Stay paused for TIME from the first call; with never, until `cltrace resume`",
    check: |text| scope::delay(text).map(drop),
    ..ANY
};

/// When it ends.
pub const STOP_AFTER: Setting = Setting {
    name: "stop-after",
    value: "TIME",
    help: "Pause at TIME from the first call",
    check: |text| scope::delay(text).map(drop),
    ..ANY
};

/// How much a flight recorder keeps.
pub const KEEP_LAST: Setting = Setting {
    name: "keep-last",
    value: "MEGABYTES",
    help: "Keep only the latest records, as a flight recorder does",
    check: |text| scope::megabytes(text).map(drop),
    ..ANY
};

/// Where the tracer's own diagnostics go.
pub const LOG: Setting = Setting {
    name: "log",
    value: "FILE",
    help: "Append the tracer's own diagnostics to FILE, for a bug report",
    ..ANY
};

/// The choices of an option whose flag needs no value.
pub const SWITCH: &[&str] = &["off", "on"];

/// Every recording option.
pub const SETTINGS: &[Setting] = &[
    OUTPUT,
    RECORD_ENV,
    DEVICE_TIMING,
    NV_VERBOSE,
    STACKS,
    HASH_TRANSFERS,
    CAPTURE,
    RANKS,
    FUNCTIONS,
    START_AFTER,
    STOP_AFTER,
    KEEP_LAST,
    LOG,
];

/// The variable that names the configuration file.
pub const CONFIG_VARIABLE: &str = "CLTRACE_CONFIG";

const PREFIX: &str = "CLTRACE_";

impl Setting {
    /// The environment variable for this option.
    pub fn variable(&self) -> String {
        format!("{PREFIX}{}", self.name.to_uppercase().replace('-', "_"))
    }
}

/// Why the settings cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The configuration file is missing or malformed.
    #[error("configuration file {path:?}: {problem}")]
    Config {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// An option has a value that makes no sense.
    #[error("{name}: {problem}")]
    Value {
        /// The option.
        name: &'static str,
        /// What is wrong with it.
        problem: String,
    },
    /// An option has a value that is none of its choices.
    #[error("{} cannot be {value:?}; it is one of {}", setting.name, setting.choices.join(", "))]
    Choice {
        /// The option.
        setting: &'static Setting,
        /// The value.
        value: OsString,
    },
}

/// The values that were given for the options.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings(BTreeMap<&'static str, OsString>);

impl Settings {
    /// Resolves every option. `given` yields what a flag or a variable says of one; an empty
    /// value counts as none.
    pub fn resolve(
        given: impl Fn(&Setting) -> Option<OsString>,
        config: Option<&Path>,
    ) -> Result<Self, Error> {
        let mut settings = match config {
            Some(path) => {
                read_config(path).map_err(|problem| Error::Config { path: path.into(), problem })?
            }
            None => Self::default(),
        };
        for setting in SETTINGS {
            if let Some(value) = given(setting).filter(|value| !value.is_empty()) {
                settings.set(setting, value);
            }
            let is_allowed = |value: &&OsStr| {
                setting.choices.is_empty() || setting.choices.iter().any(|choice| *value == *choice)
            };
            if let Some(value) = settings.get(setting).filter(|value| !is_allowed(value)) {
                return Err(Error::Choice { setting, value: value.into() });
            }
            let checked =
                settings.get(setting).map(|value| (setting.check)(&value.to_string_lossy()));
            checked.transpose().map_err(|problem| Error::Value { name: setting.name, problem })?;
        }
        Ok(settings)
    }

    /// The value of an option.
    pub fn get(&self, setting: &Setting) -> Option<&OsStr> {
        self.0.get(setting.name).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    /// The value of an option that has choices.
    pub fn choice(&self, setting: &Setting) -> &str {
        self.get(setting).and_then(OsStr::to_str).unwrap_or(setting.choices[0])
    }

    /// Whether a switch is on.
    pub fn is_on(&self, setting: &Setting) -> bool {
        self.choice(setting) == "on"
    }

    /// Replaces the value of an option.
    pub fn set(&mut self, setting: &Setting, value: OsString) {
        let switched = match value.to_str().filter(|_| setting.choices == SWITCH) {
            Some("1" | "true" | "yes") => "on".into(),
            Some("0" | "false" | "no") => "off".into(),
            _ => value,
        };
        self.0.insert(setting.name, switched);
    }
}

/// A `CLTRACE_*` variable that is no setting.
#[derive(Debug, PartialEq, Eq)]
pub struct Stray {
    /// Its name.
    pub name: String,
    /// The setting that it is a slip of the finger away from.
    pub meant: Option<String>,
}

impl std::fmt::Display for Stray {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "the variable {} is not a setting", self.name.escape_debug())?;
        self.meant.iter().try_for_each(|meant| write!(out, "; did you mean {meant}?"))
    }
}

/// Checks the name of an environment variable.
pub fn stray(variable: &OsStr) -> Option<Stray> {
    if !variable.as_bytes().starts_with(PREFIX.as_bytes()) {
        return None;
    }
    let name = variable.to_string_lossy().into_owned();
    let known = SETTINGS
        .iter()
        .map(Setting::variable)
        .chain([CONFIG_VARIABLE.into(), crate::control::VARIABLE.into()]);
    let meant = nearest(&name, known);
    (meant.as_ref() != Some(&name)).then_some(Stray { name, meant })
}

fn nearest(name: &str, known: impl Iterator<Item = String>) -> Option<String> {
    let lower = name.to_lowercase();
    known
        .map(|candidate| (strsim::osa_distance(&lower, &candidate.to_lowercase()), candidate))
        .min()
        // Among short names, three slips lead from any word to any other.
        .filter(|(distance, candidate)| {
            *distance <= 3.min(candidate.trim_start_matches(PREFIX).len() / 3)
        })
        .map(|(_, candidate)| candidate)
}

fn read_config(path: &Path) -> Result<Settings, String> {
    let bytes = crate::text_file::read(path).map_err(|error| error.to_string())?;
    let line_at = |offset: usize| 1 + bytes.iter().take(offset).filter(|&&b| b == b'\n').count();
    let text = str::from_utf8(&bytes)
        .map_err(|error| format!("line {} is not UTF-8", line_at(error.valid_up_to())))?;
    let table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
        let line = line_at(error.span().map_or(0, |span| span.start));
        format!("line {line}: {}", error.message().trim().replace('\n', "; "))
    })?;
    let mut settings = Settings::default();
    for (key, value) in table {
        let names = || SETTINGS.iter().map(|setting| setting.name.to_owned());
        let Some(setting) = SETTINGS.iter().find(|s| s.name == key.replace('_', "-")) else {
            let advice = match nearest(&key, names()) {
                Some(meant) => format!("did you mean {meant:?}?"),
                None => format!("the settings are {}", names().collect::<Vec<_>>().join(", ")),
            };
            return Err(format!("{key:?} is not a setting; {advice}"));
        };
        let takes_number =
            [RANKS, START_AFTER, STOP_AFTER, KEEP_LAST].iter().any(|it| it.name == setting.name);
        let text = value_text(&value).filter(|_| takes_number || !value.is_integer());
        let text = text.ok_or_else(|| format!("{key:?} must be a string"))?;
        if text.contains('\0') {
            return Err(format!("{key:?} holds a NUL character"));
        }
        settings.set(setting, text.into());
    }
    Ok(settings)
}

/// A value as a flag would spell it.
fn value_text(value: &toml::Value) -> Option<String> {
    match value {
        toml::Value::String(text) => Some(text.clone()),
        toml::Value::Boolean(truth) => Some(truth.to_string()),
        toml::Value::Integer(number) => Some(number.to_string()),
        toml::Value::Array(items) => {
            let items: Option<Vec<_>> = items.iter().map(value_text).collect();
            Some(items?.join(","))
        }
        _ => None,
    }
}

/// The start of the name of a program's trace when [`OUTPUT`] is not given.
pub fn trace_stem(program: &OsStr) -> String {
    let name = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
    let plain = |c: char| if c.is_alphanumeric() || "._+-".contains(c) { c } else { '_' };
    let stem: String = name.trim_start_matches(['.', '-']).chars().take(40).map(plain).collect();
    if stem.is_empty() { "trace".into() } else { stem }
}
