//! `cltrace man`.

use anyhow::{Context, Result};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Man {
    /// The directory for the pages, such as ~/.local/share/man/man1
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

impl Man {
    pub fn execute(self) -> Result<()> {
        std::fs::create_dir_all(&self.output)
            .and_then(|()| clap_mangen::generate_to(super::interface(), &self.output))
            .with_context(|| format!("cannot write the pages into {:?}", self.output))
    }
}
