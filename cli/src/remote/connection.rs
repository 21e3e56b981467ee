//! Connects to a server, and copies the build for it there if it is not there yet.

use super::{Remote, build};
use anyhow::{Context, Result, bail, ensure};
use machine::worker::{self, Role};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use terminal::{say, units};

pub const READY: &str = "cltrace-ready";
const HELLO: &str = "cltrace-hello";
const COPY: &str = "cltrace-copy";

pub struct Connection {
    pub ssh: Child,
    pub to_agent: ChildStdin,
    pub from_agent: BufReader<ChildStdout>,
}

/// One line without a single quote or a `!`, so that any login shell passes it on to `sh`. It says what
/// the server is, reads the checksum and the size of the build for it, and says whether it has that.
/// It never replaces a copy that another connection has installed meanwhile, since that one's workers need it.
fn script() -> String {
    format!(
        "sh -c 'u=$(umask); umask 077; r=\"${{XDG_CACHE_HOME:-$HOME/.cache}}/cltrace\"; mkdir -p \"$r\" 2>/dev/null && test -w \"$r\" || r=\"${{TMPDIR:-/tmp}}/cltrace-$(id -u)\"; \
         mkdir -p \"$r\" && test -O \"$r\" || exit 1; \
         echo; echo {HELLO} $(uname -s) $(uname -m) $(getconf GNU_LIBC_VERSION 2>/dev/null); read c n || exit 1; \
         d=\"$r/$c-$n\"; mkdir -p \"$d\" && test -O \"$d\" || exit 1; s=lacks; test -x \"$d/cltrace\" && s=has; echo {COPY} $s; \
         if test $s = lacks; then head -c $n > \"$d/$$\" && test $(wc -c < \"$d/$$\") = $n && chmod 700 \"$d/$$\" && \
         {{ ln \"$d/$$\" \"$d/cltrace\" 2>/dev/null || test -x \"$d/cltrace\" || mv \"$d/$$\" \"$d/cltrace\"; }}; rm -f \"$d/$$\"; fi; \
         test -x \"$d/cltrace\" || exit 1; umask $u; exec \"$d/cltrace\" {} {}'",
        worker::SUBCOMMAND,
        <&str>::from(Role::RemoteAgent)
    )
}

impl Connection {
    /// The words after `marker`. What comes before it is the noise of a login.
    fn await_line(&mut self, marker: &str) -> Option<String> {
        let mut lines = (&mut self.from_agent).split(b'\n').map_while(Result::ok);
        lines.find_map(|line| Some(String::from_utf8_lossy(&line).strip_prefix(marker)?.into()))
    }

    pub fn open(remote: &Remote) -> Result<Self> {
        let host = remote.host();
        ensure!(!host.is_empty() && !host.starts_with('-'), "{host:?} is no host's name");
        let words = shell_words::split(&remote.ssh).context("--ssh")?;
        let (program, options) = words.split_first().context("--ssh is empty")?;
        let mut command = Command::new(program);
        command.args(options).arg(host).arg(script()).stdin(Stdio::piped()).stdout(Stdio::piped());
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
        let binary = build::for_server(host, &facts)?;
        let named = format!("{:08x} {}\n", crc32fast::hash(&binary), binary.len());
        let mut sent = connection.to_agent.write_all(named.as_bytes());
        if connection.await_line(COPY).is_some_and(|it| it.trim() == "lacks") {
            say(&format!("copying cltrace to {host} ({})", units::bytes(binary.len() as u64)));
            sent = sent.and_then(|()| connection.to_agent.write_all(&binary));
        }
        sent.ok().and_then(|()| connection.await_line(READY)).with_context(|| {
            format!("cltrace did not start on {host}; its ~/.cache needs room, and must not be mounted noexec")
        })?;
        Ok(connection)
    }
}
