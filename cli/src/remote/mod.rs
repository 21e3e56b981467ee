//! Runs cltrace on a server, through one connection of the user's own `ssh`.
//!
//! The remote shell sees only [`connection`]'s fixed script, which installs this binary and starts it
//! as the [`agent`]. All else travels as the data of [`protocol`].

pub mod agent;
mod build;
mod client;
mod connection;
pub mod protocol;

pub use client::{ask, run};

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
}
