//! Runs cltrace on a server, through one connection of the user's own `ssh`.
//!
//! The remote shell sees only [`connection`]'s fixed script, which installs this binary and starts it
//! as the [`agent`]. All else travels as the data of [`protocol`].

pub mod agent;
mod build;
mod client;
mod connection;
mod exchange;
mod launch;
pub mod profile;
mod protocol;
mod relay;

pub use client::{ask, run};

use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Remote {
    /// Do it on this server, over SSH
    #[arg(long = "remote", value_name = "[USER@]HOST")]
    host: Option<String>,
    /// The command that connects, such as 'ssh -p 2222'
    #[arg(long, value_name = "COMMAND", default_value = "ssh", requires = "host")]
    ssh: String,
}

impl Remote {
    pub fn is_wanted(&self) -> bool {
        self.host.is_some()
    }

    fn host(&self) -> &str {
        self.host.as_deref().unwrap_or_default()
    }
}

// The flags of a command that runs an application.
#[derive(clap::Args)]
pub struct RemoteLaunch {
    #[command(flatten)]
    pub remote: Remote,
    /// Run in this directory of the server [default: this one if it has it, or else the home]
    #[arg(long, value_name = "DIR", requires = "host")]
    remote_dir: Option<PathBuf>,
}
