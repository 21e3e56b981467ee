//! The tracer's own diagnostics, for bug reports.

use collector::options;
use collector::record::SignalGuard;
use once_cell::race::OnceBox;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

/// The log's path from the settings. Until those are read, only the variable can give one.
static CONFIGURED: OnceBox<PathBuf> = OnceBox::new();

pub fn configure(path: Option<&std::ffi::OsStr>) {
    if let Some(path) = path {
        let _ = CONFIGURED.set(Box::new(path.into()));
    }
}

/// Appends a line, if there is a log. The file is open only meanwhile.
pub fn write(message: std::fmt::Arguments) {
    let (_signals, startup) = (SignalGuard::begin(), super::startup::get());
    let variable = || {
        startup.variable(&options::LOG.variable()).filter(|it| !it.is_empty()).map(PathBuf::from)
    };
    let Some(path) = CONFIGURED.get().cloned().or_else(variable) else { return };
    let time = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
    let line = format!(
        "{time:.6} [{}] {}\n",
        std::process::id(),
        message.to_string().replace(char::is_control, " ")
    );
    let mut options = std::fs::File::options();
    options.append(true).create(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
    let _ =
        options.open(startup.cwd.join(path)).and_then(|mut file| file.write_all(line.as_bytes()));
}
