//! Remembers how the process began. By its first OpenCL call a daemon has changed its directory,
//! its environment and its descriptors, and `getopt` has shuffled its arguments.

use once_cell::race::OnceBox;
use std::ffi::{OsStr, OsString};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

/// How the process began.
pub struct Startup {
    pub argv: Vec<OsString>,
    pub cwd: PathBuf,
    stderr: Option<(u64, u64)>,
    settings: Vec<(OsString, OsString)>,
    pid: u32,
    time: SystemTime,
}

static STARTUP: OnceBox<Startup> = OnceBox::new();

/// Called by the library's constructor, with the arguments of `main`.
pub fn remember(argv: Vec<OsString>) {
    STARTUP.get_or_init(|| Startup::now(argv));
}

/// The device and the inode of the file that descriptor 2 refers to, if it is open.
fn stderr_identity() -> Option<(u64, u64)> {
    let mut status = MaybeUninit::<libc::stat>::uninit();
    // SAFETY: `fstat` fills `status` when it succeeds.
    let status =
        unsafe { (libc::fstat(2, status.as_mut_ptr()) == 0).then(|| status.assume_init()) };
    status.map(|status| (status.st_dev, status.st_ino))
}

/// How the process began. Another library's constructor may call OpenCL before ours has run.
pub fn get() -> &'static Startup {
    STARTUP.get_or_init(|| {
        let line = std::fs::read("/proc/self/cmdline").unwrap_or_default();
        let arguments = line.strip_suffix(b"\0").unwrap_or(&line).split(|&byte| byte == 0);
        Startup::now(arguments.map(|argument| OsStr::from_bytes(argument).into()).collect())
    })
}

impl Startup {
    fn now(argv: Vec<OsString>) -> Box<Self> {
        let is_setting = |(name, _): &(OsString, _)| name.as_bytes().starts_with(b"CLTRACE_");
        Box::new(Self {
            argv,
            cwd: std::env::current_dir().unwrap_or_default(),
            stderr: stderr_identity(),
            settings: std::env::vars_os().filter(is_setting).collect(),
            pid: std::process::id(),
            time: SystemTime::now(),
        })
    }

    /// Whether descriptor 2 is still the file that the process began with.
    pub fn has_same_stderr(&self) -> bool {
        self.stderr.is_some() && self.stderr == stderr_identity()
    }

    /// A `CLTRACE_*` variable as it is now, or as it was if the process has removed it.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        let initial = || self.settings.iter().find(|(known, _)| known == name);
        std::env::var_os(name).or_else(|| initial().map(|(_, value)| value.clone()))
    }

    /// A name for the trace that no earlier run has used, and that forked children agree on.
    pub fn default_output(&self) -> PathBuf {
        let program = self.argv.first().map(OsString::as_os_str).unwrap_or_default();
        let seconds = self.time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let rank = collector::cluster::rank().map_or(String::new(), |rank| format!(".rank{rank}"));
        format!("{}-{seconds}-{}{rank}.cltrace", collector::options::trace_stem(program), self.pid)
            .into()
    }
}
