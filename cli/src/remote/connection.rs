//! Connects to a server, sees that this binary can run there, and copies it if it is not there yet.

use super::Remote;
use crate::output::say;
use crate::units;
use anyhow::{Context, Result, bail, ensure};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

pub const READY: &str = "cltrace-ready";
const HELLO: &str = "cltrace-hello";

pub struct Connection {
    pub ssh: Child,
    pub to_agent: ChildStdin,
    pub from_agent: BufReader<ChildStdout>,
}

/// One line without a single quote or a `!`, so that any login shell passes it on to `sh`. Its words
/// are ours, and two numbers.
fn script(binary: &[u8]) -> String {
    let (size, build) = (binary.len(), format!("{:08x}-{}", crc32fast::hash(binary), binary.len()));
    format!(
        "sh -c 'u=$(umask); umask 077; r=\"${{XDG_CACHE_HOME:-$HOME/.cache}}/cltrace\"; mkdir -p \"$r\" 2>/dev/null && test -w \"$r\" || r=\"${{TMPDIR:-/tmp}}/cltrace-$(id -u)\"; \
         d=\"$r/{build}\"; mkdir -p \"$d\" && test -O \"$r\" -a -O \"$d\" || exit 1; s=lacks; test -x \"$d/cltrace\" && s=has; \
         echo; echo {HELLO} $s $(uname -s) $(uname -m) $(getconf GNU_LIBC_VERSION 2>/dev/null); read go || exit 1; \
         if test $s = lacks; then head -c {size} > \"$d/$$\" && test $(wc -c < \"$d/$$\") = {size} && chmod 700 \"$d/$$\" && mv \"$d/$$\" \"$d/cltrace\" || {{ rm -f \"$d/$$\"; exit 1; }}; fi; \
         umask $u; exec \"$d/cltrace\" {}'",
        super::protocol::SUBCOMMAND
    )
}

/// The minor version of the oldest glibc 2 that has every symbol of this binary and its library.
fn glibc_needed(binary: &[u8]) -> u32 {
    let minor = |at: usize| {
        let name = binary[at..].split(|&byte| byte == 0).next()?;
        str::from_utf8(name).ok()?.split('.').nth(1)?.parse().ok()
    };
    memchr::memmem::find_iter(binary, b"\0GLIBC_2.")
        .filter_map(|at| minor(at + 1))
        .max()
        .unwrap_or(0)
}

fn check(host: &str, facts: &[&str], binary: &[u8]) -> Result<()> {
    let (system, processor) = (facts.first().unwrap_or(&"?"), facts.get(1).unwrap_or(&"?"));
    ensure!(
        (*system, *processor) == ("Linux", "x86_64"),
        "{host} runs {system} on the processor {processor}, and cltrace is for Linux on x86_64"
    );
    let needed = glibc_needed(binary);
    match facts.get(2..) {
        Some(["glibc", version])
            if version.split('.').nth(1).and_then(|it| it.parse().ok()) >= Some(needed) =>
        {
            Ok(())
        }
        Some(["glibc", version]) => bail!(
            "{host} has glibc {version}, and this build of cltrace needs 2.{needed}; build it on a system as old as that"
        ),
        _ => bail!("{host} does not have glibc, which cltrace needs"),
    }
}

impl Connection {
    /// The words after `marker`. What comes before it is the noise of a login.
    fn await_line(&mut self, marker: &str) -> Option<String> {
        let mut lines = (&mut self.from_agent).split(b'\n').map_while(Result::ok);
        lines.find_map(|line| Some(String::from_utf8_lossy(&line).strip_prefix(marker)?.into()))
    }

    pub fn open(remote: &Remote) -> Result<Self> {
        let host = remote.host.as_deref().unwrap_or_default();
        ensure!(!host.is_empty() && !host.starts_with('-'), "{host:?} is no host's name");
        let (words, binary) =
            (shell_words::split(&remote.ssh).context("--ssh")?, std::fs::read("/proc/self/exe")?);
        let (program, options) = words.split_first().context("--ssh is empty")?;
        let mut command = Command::new(program);
        command
            .args(options)
            .arg(host)
            .arg(script(&binary))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        // SAFETY: the calls are async-signal-safe. `ssh` stays in the foreground, to ask for a password,
        // and leaves alone the signals that it finds ignored, which are the application's.
        unsafe {
            command.pre_exec(|| {
                for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGHUP] {
                    libc::signal(signal, libc::SIG_IGN);
                }
                Ok(_ = libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL))
            })
        };
        let mut ssh = command.spawn().with_context(|| format!("cannot start {program:?}"))?;
        let (to_agent, from_agent) =
            ssh.stdin.take().zip(ssh.stdout.take()).context("ssh has no pipes")?;
        let mut connection = Self { ssh, to_agent, from_agent: BufReader::new(from_agent) };

        let Some(hello) = connection.await_line(HELLO) else {
            bail!(
                "cannot reach a shell and a writable directory on {host}: {program} ended with {}",
                connection.ssh.wait()?
            );
        };
        let facts: Vec<_> = hello.split_whitespace().collect();
        check(host, facts.get(1..).unwrap_or_default(), &binary)?;
        let mut sent = connection.to_agent.write_all(b"go\n");
        if facts[0] == "lacks" {
            say(&format!("copying cltrace to {host} ({})", units::bytes(binary.len() as u64)));
            sent = sent.and_then(|()| connection.to_agent.write_all(&binary));
        }
        sent.ok().and_then(|()| connection.await_line(READY)).with_context(|| {
            format!("cltrace did not start on {host}; its ~/.cache needs room, and must not be mounted noexec")
        })?;
        Ok(connection)
    }
}
