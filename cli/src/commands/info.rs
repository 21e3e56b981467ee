//! `cltrace info`.

use crate::diagnosis::info;
use crate::remote::{self, Remote};
use anyhow::Result;
use machine::inventory::{Inventory, Limit};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Info {
    /// Print every property, as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    remote: Remote,
}

impl Info {
    pub fn execute(self) -> Result<ExitCode> {
        if self.remote.is_wanted() {
            let args = ["info".into(), format!("--timeout={}", self.limit.timeout.as_secs_f64())];
            let args = args.into_iter().chain(self.json.then(|| "--json".into()));
            return remote::ask(&self.remote, args.collect());
        }
        let inventory = Inventory::take(self.limit, &[])?;
        let text = match self.json {
            true => serde_json::to_string_pretty(&info::json(&inventory))? + "\n",
            false => info::text(&inventory),
        };
        terminal::print_verdict(&text, false)
    }
}
