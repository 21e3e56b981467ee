//! The traces that a command reads, and where to find the binaries that made their calls.

use anyhow::{Result, ensure};
use model::{Live, Trace};
use std::path::PathBuf;
use terminal::{Progress, escape, say};

#[derive(clap::Args)]
pub struct Inputs {
    /// Trace files
    #[arg(required = true, value_name = "TRACE")]
    pub traces: Vec<PathBuf>,
    /// Also look in DIR for the traced binaries and their debug files
    #[arg(long, value_name = "DIR")]
    debug_dir: Vec<PathBuf>,
}

impl Inputs {
    fn check(&self) -> Result<()> {
        for directory in &self.debug_dir {
            ensure!(directory.is_dir(), "--debug-dir {directory:?} is not a directory");
        }
        Ok(())
    }

    /// Opens the traces without printing their caveats, for a command whose output includes them.
    pub fn open_quietly(&self, progress: &Progress) -> Result<Trace> {
        self.check().and_then(|()| Trace::open(&self.traces, &self.debug_dir, progress))
    }

    /// Opens the traces, and prints notes on what they leave out.
    pub fn open(&self, progress: &Progress) -> Result<Trace> {
        let trace = self.open_quietly(progress)?;
        trace.caveats().iter().for_each(|caveat| say(&format!("note: {caveat}")));
        Ok(trace)
    }

    /// Like [`Self::open`], and also finds the drivers that failed to load, which a check rule reports.
    pub fn open_for_check(&self, progress: &Progress) -> Result<Trace> {
        let mut trace = self.open(progress)?;
        crate::diagnosis::driver_load::complete(&mut trace);
        Ok(trace)
    }

    /// How a suggested command names the trace.
    pub fn name(&self) -> String {
        match &self.traces[..] {
            [only] => escape::command_line(&[only.as_os_str().as_encoded_bytes()]),
            _ => "TRACE".into(),
        }
    }

    pub fn follow(&self) -> Result<Live> {
        self.check().and_then(|()| Live::open(&self.traces, &self.debug_dir))
    }
}
