//! The one table of recording options.

use crate::selector::Selector;
use crate::{cluster, scope};
use std::ffi::OsStr;
use std::path::Path;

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
    /// The configuration file may give it as an integer.
    pub(super) takes_number: bool,
    /// Says what is wrong with a value.
    pub(super) check: fn(&str) -> Result<(), String>,
}

const ANY: Setting = Setting {
    name: "",
    short: None,
    value: "",
    choices: &[],
    help: "",
    takes_number: false,
    check: |_| Ok(()),
};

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
    choices: &["auto", "all", "sampled", "off"],
    help: "Time as many commands on the device as is cheap, all, only a sample, or none \
           [default: auto] [possible values: auto, all, sampled, off]",
    ..ANY
};

/// Whether NVIDIA's compiler is asked to report registers and spills in the build log.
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

/// Whether the Python line of each call is left out.
pub const NO_PYTHON_LINES: Setting = Setting {
    name: "no-python-lines",
    value: "on|off",
    choices: SWITCH,
    help: "Do not look for the line of Python from which a call comes",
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
    help: "Store the Nth launch of KERNEL, or its first, with its memory, for replay. KERNEL may be \
           a glob and N a range, as in 'shade:*,fft*:2-5'",
    check: |list| Selector::list(list).map(drop),
    ..ANY
};

/// Whether the whole run is captured.
pub const CAPTURE_ALL: Setting = Setting {
    name: "capture-all",
    value: "on|off",
    choices: SWITCH,
    help: "Store all that `replay --all`, `bisect` and `reproduce` need; commands run one at a time",
    ..ANY
};

/// The most bytes that a capture of the whole run stores.
pub const CAPTURE_LIMIT: Setting = Setting {
    name: "capture-limit",
    value: "MEGABYTES",
    help: "End --capture-all once a process has stored so much, before compression [default: 8192]",
    takes_number: true,
    check: |text| scope::megabytes(text).map(drop),
    ..ANY
};

/// The default of [`CAPTURE_LIMIT`], in bytes.
pub const DEFAULT_CAPTURE_LIMIT: u64 = 8192 << 20;

/// The file whose entries change the application's launches.
pub const OVERRIDES: Setting = Setting {
    name: "overrides",
    value: "FILE",
    help: "Launch kernels with the sources, options and sizes in FILE, as `cltrace tune -o` writes it",
    ..ANY
};

/// Which ranks of a job record.
pub const RANKS: Setting = Setting {
    name: "ranks",
    value: "LIST",
    help: "Record only on these ranks of an MPI or Slurm job, such as 0,4-7",
    takes_number: true,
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
    takes_number: true,
    check: |text| scope::delay(text).map(drop),
    ..ANY
};

/// When recording ends.
pub const STOP_AFTER: Setting = Setting {
    name: "stop-after",
    value: "TIME",
    help: "Pause at TIME from the first call",
    takes_number: true,
    check: |text| scope::delay(text).map(drop),
    ..ANY
};

/// How much a flight recorder keeps.
pub const KEEP_LAST: Setting = Setting {
    name: "keep-last",
    value: "MEGABYTES",
    help: "Keep only the latest records, as a flight recorder does",
    takes_number: true,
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
    NO_PYTHON_LINES,
    HASH_TRANSFERS,
    CAPTURE,
    CAPTURE_ALL,
    CAPTURE_LIMIT,
    OVERRIDES,
    RANKS,
    FUNCTIONS,
    START_AFTER,
    STOP_AFTER,
    KEEP_LAST,
    LOG,
];

/// The variable that names the configuration file.
pub const CONFIG_VARIABLE: &str = "CLTRACE_CONFIG";

pub(super) const PREFIX: &str = "CLTRACE_";

impl Setting {
    /// The environment variable for this option.
    pub fn variable(&self) -> String {
        format!("{PREFIX}{}", self.name.to_uppercase().replace('-', "_"))
    }
}

/// The start of the name of a program's trace when [`OUTPUT`] is not given.
pub fn trace_stem(program: &OsStr) -> String {
    let name = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
    let plain = |c: char| if c.is_alphanumeric() || "._+-".contains(c) { c } else { '_' };
    let stem: String = name.trim_start_matches(['.', '-']).chars().take(40).map(plain).collect();
    if stem.is_empty() { "trace".into() } else { stem }
}
