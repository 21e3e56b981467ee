//! Finds and runs the vendors' programs.

use anyhow::{Context, Result, bail};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The most lines of a failed program's output that an error quotes.
const QUOTED_LINES: usize = 3;

/// The absolute directories of `PATH`. Tools run among a trace's headers, so a relative one is unsafe.
pub fn path_directories() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).filter(|it| it.is_absolute()).collect()
}

/// The first program of this name in some directories.
pub fn find_in(name: &str, directories: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
    let is_program = |path: &PathBuf| {
        path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    };
    directories.into_iter().map(|it| it.join(name)).find(is_program)
}

pub fn find(name: &str) -> Option<PathBuf> {
    find_in(name, path_directories())
}

/// The directories where an SDK may be: those that its variables name, and then the usual one.
pub fn sdk_roots(variables: &[&str], usual: &str) -> Vec<PathBuf> {
    let named = variables.iter().filter_map(std::env::var_os).map(PathBuf::from);
    named.filter(|it| it.is_absolute()).chain([usual.into()]).collect()
}

/// A program of the CUDA toolkit, which is often not on the `PATH`.
pub fn find_cuda(name: &str) -> Option<PathBuf> {
    let roots = sdk_roots(&["CUDA_HOME", "CUDA_PATH"], "/usr/local/cuda");
    find(name).or_else(|| find_in(name, roots.iter().map(|it| it.join("bin"))))
}

pub fn name(program: impl AsRef<Path>) -> String {
    program.as_ref().file_name().unwrap_or_default().to_string_lossy().into()
}

/// A command whose process prints numbers and messages alike in any locale, and ends with cltrace.
pub fn command(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.env("LC_ALL", "C").stdin(Stdio::null());
    // SAFETY: `prctl` is async-signal-safe, and takes only a signal's number.
    unsafe { command.pre_exec(|| Ok(_ = libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL))) };
    command
}

/// The lines of some output that say what went wrong, as one line.
pub fn complaint(output: &str) -> String {
    let lines = output.lines().map(str::trim).filter(|it| !it.is_empty());
    let is_error =
        |it: &&str| ["error", "fatal"].iter().any(|word| it.to_lowercase().contains(word));
    let errors: Vec<_> = lines.clone().filter(is_error).take(QUOTED_LINES).collect();
    if errors.is_empty() { lines.take(QUOTED_LINES).collect() } else { errors }.join("; ")
}

/// What a program has printed.
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

/// Runs a command to its end. An error quotes its complaint.
pub fn run(command: &mut Command) -> Result<Printed> {
    let name = name(command.get_program());
    let output = command.output().with_context(|| format!("cannot run {name}"))?;
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
    if !output.status.success() {
        match complaint(&format!("{stderr}\n{stdout}")) {
            silence if silence.is_empty() => bail!("{name} failed ({})", output.status),
            complaint => bail!("{name} failed: {complaint}"),
        }
    }
    Ok(Printed { stdout, stderr })
}
