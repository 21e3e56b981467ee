//! A real sshd on loopback, with keys that live as long as it does.

use super::{Run, Sandbox, text};
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

pub struct Server {
    /// Its home.
    pub home: Sandbox,
    /// For `--ssh`. It leaves its pid in the file `ssh.pid` of the home.
    pub ssh: String,
    sshd: Child,
}

impl Server {
    /// Programs in the `bin` of its home come before the system's.
    pub fn start() -> Self {
        let home = Sandbox::on_pocl();
        for key in ["host", "user"] {
            home.command(&["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key]).ok();
        }
        // Only root's sshd wants it, and only root can make it.
        let _ = std::fs::create_dir("/run/sshd");
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let at = text(home.path(""));
        let config = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {at}host\nAuthorizedKeysFile {at}user.pub\n\
             PidFile none\nStrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n\
             SetEnv HOME={at} PATH={at}bin:/usr/bin:/bin OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd POCL_CACHE_DIR={}\n",
            text(super::cache().join("pocl/kcache"))
        );
        let mut sshd =
            home.command(&["/usr/sbin/sshd", "-D", "-e", "-f", &home.write("config", config)]);
        let mut sshd = sshd.stderr(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(sshd.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
        assert!(line.contains("listening"), "{line}");
        home.write("known", [b"server ", &home.read("host.pub")[..]].concat());
        let script = format!(
            "echo $$ > {at}ssh.pid; exec ssh -F none -p {port} -i {at}user -o HostName=127.0.0.1 -o BatchMode=yes \
             -o HostKeyAlias=server -o UserKnownHostsFile={at}known -o IdentitiesOnly=yes \"$@\""
        );
        Self { ssh: format!("sh {}", home.write("connect", script)), home, sshd }
    }

    /// A shell script in its `bin`.
    pub fn install(&self, name: &str, script: &str) {
        let path = self.home.write(&format!("bin/{name}"), format!("#!/bin/sh\n{script}\n"));
        self.home.command(&["chmod", "+x", &path]).ok();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.sshd.kill();
        let _ = self.sshd.wait();
    }
}
