//! `cltrace completions`.

use anyhow::Result;
use clap_complete::Shell;
use std::io::Write;

#[derive(clap::Args)]
pub struct Completions {
    /// The shell to write them for
    shell: Shell,
}

impl Completions {
    pub fn execute(self) -> Result<()> {
        // The generator panics on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::interface(), "cltrace", &mut script);
        Ok(std::io::stdout().write_all(&script)?)
    }
}
