//! Remembers how the process began. By its first OpenCL call a daemon has changed its directory,
//! its environment and its descriptors, and `getopt` has shuffled its arguments.

use super::stderr;
use once_cell::race::OnceBox;
use std::ffi::{CStr, OsStr, OsString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

/// How the process began.
pub struct Startup {
    pub argv: Vec<OsString>,
    pub cwd: PathBuf,
    /// Which file stderr was.
    pub stderr: Option<stderr::Identity>,
    /// From here up to the current break, memory is the main heap's.
    pub program_break: usize,
    settings: Vec<(OsString, OsString)>,
    pid: u32,
    time: SystemTime,
}

static STARTUP: OnceBox<Startup> = OnceBox::new();

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn(c_int, *const *const c_char) = on_load;

/// glibc passes constructors the arguments of `main`.
extern "C" fn on_load(argc: c_int, argv: *const *const c_char) {
    let _signals = collector::record::SignalGuard::begin();
    crate::contain(|| {
        let arguments = (0..argc as usize).map_while(|index| {
            // SAFETY: `argv` has `argc` entries, each a string unless the program cleared it.
            let argument = unsafe { (*argv.add(index)).as_ref().map(|text| CStr::from_ptr(text)) };
            Some(OsStr::from_bytes(argument?.to_bytes()).to_owned())
        });
        STARTUP.get_or_init(|| Startup::now(arguments.collect()));
        super::fork::prepare();
        super::thread_exit::watch_main_thread();
        crate::reach::load_hook::look();
        Some(())
    });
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
        std::panic::set_hook(Box::new(|panic| {
            let cause = panic.to_string().replace('\n', " ");
            stderr::complain(&format!("internal error: {cause}; the program runs on untraced"));
        }));
        let is_setting = |(name, _): &(OsString, _)| name.as_bytes().starts_with(b"CLTRACE_");
        Box::new(Self {
            argv,
            cwd: std::env::current_dir().unwrap_or_default(),
            stderr: stderr::identity(),
            // SAFETY: with no increment, the call changes nothing.
            program_break: unsafe { libc::sbrk(0) }.addr(),
            settings: std::env::vars_os().filter(is_setting).collect(),
            pid: std::process::id(),
            time: SystemTime::now(),
        })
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
