//! Hands a stopped process to gdb.

use super::channel::Channel;
use super::foreground::{self, Foreground};
use anyhow::{Result, anyhow};
use collector::control::{Arrival, Link, Request};
use std::io::ErrorKind;
use std::process::{Command, Stdio};
use std::time::Duration;

/// `caller` is the call's return address. Returns when gdb has ended, with whether it let the stopped thread go on.
pub fn hand_over(
    channel: &Channel,
    link: &mut Link,
    arrival: &Arrival,
    caller: u64,
    arguments: &[&str],
    is_interactive: bool,
) -> Result<bool> {
    link.send(&Request::Yield { debugger: std::process::id() })?;
    link.receive::<()>()?;
    let (mut command, foreground) =
        (Command::new("gdb"), Foreground::ours().filter(|_| is_interactive));
    command.args(["-q", "-p", &arrival.pid.to_string()]).stdout(std::io::stderr());
    // Selects the stopped thread and the caller's frame. gdb would start in the main thread.
    let select = format!(
        "python import itertools as i; [t.switch() for t in gdb.selected_inferior().threads() if t.ptid[1] == {}]; \
         up = i.accumulate(range(64), lambda f, _: f and f.older(), initial=gdb.newest_frame()); \
         [f.select() for f in up if f and f.pc() == {caller}]",
        arrival.tid
    );
    command.args(["-ex", &select, "-ex", "frame"]);
    match (&foreground, std::fs::File::open("/dev/tty")) {
        (Some(_), Ok(terminal)) => command.stdin(terminal),
        _ => command.stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() }),
    };
    foreground::prepare(command.args(arguments), foreground.as_ref());
    let mut gdb = command.spawn().map_err(|error| match error.kind() {
        ErrorKind::NotFound => {
            anyhow!("gdb is not installed, or not on the PATH; the process is {}", arrival.pid)
        }
        _ => anyhow!("cannot start gdb: {error}"),
    })?;
    let mut has_resumed = false;
    while gdb.try_wait()?.is_none() {
        // While gdb runs the process, only gdb's breakpoints count.
        if has_resumed {
            channel.board.set(|_| false);
            channel.dismiss_all()?;
            std::thread::sleep(Duration::from_millis(20));
        }
        has_resumed = has_resumed || link.has_news(20);
    }
    Ok(has_resumed || link.has_news(0))
}
