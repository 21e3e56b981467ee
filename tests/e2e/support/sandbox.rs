//! Runs commands in a directory and an environment of the test's own.

use super::compile::virtual_clock;
use super::{CLTRACE, Dump, PROCESSOR, cache, library, mock_driver, repository, text};
use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use tempfile::TempDir;

/// The trace that [`Sandbox::traced`] and [`Sandbox::preloaded`] write.
pub const TRACE: &str = "t.cltrace";

pub struct Sandbox {
    directory: TempDir,
    variables: Vec<(String, String)>,
    /// In seconds, for each command; zero for none.
    time_limit: u32,
}

impl Sandbox {
    pub fn on_pocl() -> Self {
        let icd = "/etc/OpenCL/vendors/pocl.icd";
        assert!(std::fs::exists(icd).unwrap(), "PoCL is not installed; tests/run.sh installs it");
        Self { directory: TempDir::new().unwrap(), variables: Vec::new(), time_limit: 150 }
            .with("OCL_ICD_VENDORS", icd)
    }

    /// Intel's runtime for CPUs. SYCL brings Khronos's loader, which has a variable of its own.
    pub fn on_intel() -> Self {
        let driver = text(repository("target/test-venv/lib/libintelocl.so"));
        assert!(std::fs::exists(&driver).unwrap(), "{driver} is missing; tests/run.sh installs it");
        Self::on_pocl().with("OCL_ICD_VENDORS", &driver).with("OCL_ICD_FILENAMES", &driver)
    }

    /// Its calls are so quick that `auto` would leave commands out, so all are timed.
    pub fn on_mock() -> Self {
        Self::on_pocl().with("OCL_ICD_VENDORS", &mock_driver()).with("CLTRACE_DEVICE_TIMING", "all")
    }

    /// A GPU on which builds, buffers and latencies take known times, on the virtual clock.
    pub fn on_costly_mock() -> Self {
        let sandbox = Self::on_mock().with_virtual_clock().with("MOCK_FAULTS", "costly,amd");
        sandbox.with("MOCK_DEVICE_NAME", "gfx1030")
    }

    /// Applications get a time that the machine cannot disturb. tests/mock/driver.c describes it.
    pub fn with_virtual_clock(self) -> Self {
        self.with("LD_PRELOAD", &virtual_clock())
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// For each program that it runs. Zero is no limit.
    pub fn with_time_limit(self, seconds: u32) -> Self {
        Self { time_limit: seconds, ..self }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().canonicalize().unwrap().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> String {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
        text(self.path(name))
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn files(&self) -> Vec<String> {
        let entries = self.directory.path().read_dir().unwrap();
        let mut names: Vec<_> = entries.map(|entry| text(entry.unwrap().file_name())).collect();
        names.sort();
        names
    }

    pub fn command(&self, argv: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(&argv[0]);
        command
            .args(&argv[1..])
            .current_dir(self.directory.path())
            .stdin(Stdio::null())
            .env_clear();
        command
            .env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin")
            .env("HOME", cache())
            .env("XDG_CACHE_HOME", cache());
        command.envs(std::env::vars().filter(|(name, _)| name.starts_with("QEMU_")));
        command.envs(self.variables.iter().cloned());
        let time_limit = self.time_limit;
        // A program that hangs fails its test, and does not hold up the others.
        // Nor may it matter that the tests were started with signals ignored, as `nohup` does.
        // SAFETY: both calls are async-signal-safe.
        unsafe {
            command.pre_exec(move || {
                (1..32).for_each(|signal| _ = libc::signal(signal, libc::SIG_DFL));
                libc::alarm(time_limit);
                Ok(())
            })
        };
        command
    }

    pub fn cltrace(&self, args: &[&str]) -> Command {
        let cltrace = if args.first() == Some(&"run") { &PROCESSOR.cltrace } else { CLTRACE };
        self.command(&[&[cltrace], args].concat())
    }

    /// The application under `cltrace run`.
    pub fn traced(&self, argv: &[&str]) -> Command {
        self.cltrace(&[&["run", "-o", TRACE, "--"], argv].concat())
    }

    /// The application with nothing but `LD_PRELOAD`, and a fresh trace.
    pub fn preloaded(&self, argv: &[&str]) -> Command {
        let mut command = self.recording(argv);
        let others = self.variables.iter().filter(|(name, _)| name == "LD_PRELOAD");
        let all: Vec<_> = others.map(|(_, path)| path.as_str()).chain([library()]).collect();
        command.env("LD_PRELOAD", all.join(":"));
        command
    }

    /// The application with a fresh trace, for the test to bring the library in.
    pub fn recording(&self, argv: &[&str]) -> Command {
        let _ = std::fs::remove_file(self.path(TRACE));
        let mut command = self.command(argv);
        command.env("CLTRACE_OUTPUT", TRACE);
        command
    }

    /// The most bytes that a reader needs for the trace. The figure is the same at any load, because
    /// only one thread reads ahead, and the allocator returns freed pages at once, not after a delay.
    pub fn reader_memory(&self, reader: &str) -> u64 {
        let steady = ["env", "RAYON_NUM_THREADS=1", "MIMALLOC_PURGE_DELAY=0", CLTRACE];
        let argv = steady.into_iter().chain(reader.split(' ')).chain([TRACE]);
        self.command(&Vec::from_iter(argv)).peak_memory()
    }

    pub fn dump(&self) -> Dump {
        self.dump_with(&[TRACE])
    }

    pub fn dump_with(&self, args: &[&str]) -> Dump {
        Dump::parse(&self.cltrace(&[&["dump", "--json"], args].concat()).ok())
    }

    pub fn summary(&self) -> serde_json::Value {
        serde_json::from_slice(&self.cltrace(&["summary", "--json", TRACE]).ok().0.stdout).unwrap()
    }

    /// What `check` finds. Asserts that its exit status says whether there is an error.
    pub fn findings(&self) -> Vec<serde_json::Value> {
        self.findings_with(&[TRACE])
    }

    pub fn findings_with(&self, args: &[&str]) -> Vec<serde_json::Value> {
        let outcome = self.cltrace(&[&["check", "--json"], args].concat()).outcome();
        assert!(outcome.status() < 2, "{}", outcome.stderr());
        let report: serde_json::Value = serde_json::from_slice(&outcome.0.stdout).unwrap();
        let findings = report["findings"].as_array().unwrap().clone();
        assert_eq!(outcome.status() == 1, findings.iter().any(|it| it["severity"] == "error"));
        findings
    }

    /// Runs the application untraced, preloaded and under `run`. Asserts that its output and its
    /// status are the same each time, and gives each trace to `check`. Returns the output.
    pub fn compare(&self, argv: &[&str], check: impl Fn(Dump)) -> String {
        let plain = self.command(argv).outcome();
        let preloaded = self.preloaded(argv).outcome();
        assert_eq!(preloaded.stderr(), plain.stderr());
        assert_eq!((preloaded.stdout(), preloaded.0.status), (plain.stdout(), plain.0.status));
        check(self.dump());
        let traced = self.traced(argv).outcome();
        assert_eq!((traced.stdout(), traced.status()), (plain.stdout(), plain.status()));
        check(self.dump());
        plain.stdout()
    }
}

pub struct Outcome(pub Output);

impl Outcome {
    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&self.0.stdout).into()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.0.stderr).into()
    }

    /// As a shell reports it.
    pub fn status(&self) -> i32 {
        self.0.status.code().unwrap_or_else(|| 128 + self.0.status.signal().unwrap())
    }

    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        assert!(self.stderr().contains(words), "{words:?} is not in: {}", self.stderr());
        self
    }
}

pub trait Run {
    fn outcome(&mut self) -> Outcome;

    /// Starts the command, and returns once it has printed a line.
    fn start(&mut self) -> Child;

    /// Runs a reader without its output, and returns the most bytes that it had in memory.
    fn peak_memory(&mut self) -> u64;

    #[track_caller]
    fn ok(&mut self) -> Outcome {
        let outcome = self.outcome();
        assert_eq!(outcome.status(), 0, "{}", outcome.stderr());
        outcome
    }

    /// Asserts that it ends with `status` and one line that has `words`.
    #[track_caller]
    fn refuses(&mut self, status: i32, words: &str) {
        let outcome = self.outcome();
        outcome.says(words);
        assert_eq!(
            (outcome.status(), outcome.stderr().lines().count()),
            (status, 1),
            "{}",
            outcome.stderr()
        );
        assert_eq!(outcome.stdout(), "");
    }
}

impl Run for Command {
    fn outcome(&mut self) -> Outcome {
        Outcome(self.output().unwrap_or_else(|error| panic!("{:?}: {error}", self.get_program())))
    }

    fn peak_memory(&mut self) -> u64 {
        // A child's own figure would start at that of this process, from which it is forked.
        let mut timed = Command::new("/usr/bin/time");
        timed.args(["-q", "-f", "%M"]).arg(self.get_program()).args(self.get_args());
        let outcome =
            timed.current_dir(self.get_current_dir().unwrap()).stdout(Stdio::null()).outcome();
        assert!(outcome.status() < 2, "{}", outcome.stderr());
        outcome.stderr().lines().last().unwrap().parse::<u64>().unwrap() << 10
    }

    fn start(&mut self) -> Child {
        let mut child = self.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let length = BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new());
        assert!(length.unwrap() > 0, "{:?} ended early", self.get_program());
        child
    }
}
