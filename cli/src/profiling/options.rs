//! The flags of `profile` that say what to profile, and what to show of it.

use anyhow::{Error, Result};
use collector::selector::Selector;
use profile::Target;
use serde::{Deserialize, Serialize};
use std::str::FromStr;

fn accepted_by<T>(
    parse: fn(&str) -> Result<T, String>,
) -> impl Clone + Fn(&str) -> Result<String, String> {
    move |text| parse(text).map(|_| text.into())
}

// The selectors and the GPU are kept as text, in which form they also travel to a server.
#[derive(clap::Args, Serialize, Deserialize)]
pub struct Options {
    /// Only these kernels [default: all that a trace has captured, or those of an application that take most time]
    #[arg(long, value_name = "GLOB", value_parser = accepted_by(Selector::list))]
    kernel: Vec<String>,
    /// Only this launch
    #[arg(long, value_name = "KERNEL[:N]", conflicts_with = "kernel", value_parser = accepted_by(Selector::from_str))]
    launch: Option<String>,
    /// P.D as `info` prints it, or a part of a device's, vendor's or platform's name [default: one like the captured]
    #[arg(long)]
    pub(super) device: Option<String>,
    /// Count with the warps, sectors and banks of this GPU, such as sm_90, gfx1100 or xe2. It gives no times
    #[arg(long = "as", value_name = "GPU", value_parser = accepted_by(Target::from_str))]
    gpu: Option<String>,
    /// Show every line, limit and change
    #[arg(long)]
    pub(super) all: bool,
    /// Show the machine code beside the source
    #[arg(long)]
    pub(super) machine_code: bool,
    /// Add NVIDIA's hardware counters, from Nsight Compute's ncu, and keep its report beside the trace
    #[arg(long)]
    pub(super) counters: bool,
    /// Measure the device's peaks again
    #[arg(long, conflicts_with = "gpu")]
    pub(super) measure_peaks: bool,
    /// Print JSON
    #[arg(long)]
    pub(super) json: bool,
}

impl Options {
    /// The kernels and launches that the user has named.
    pub(super) fn wanted(&self) -> Result<Vec<Selector>> {
        let lists = self.kernel.iter().chain(&self.launch).map(|it| Selector::list(it));
        Ok(lists.collect::<Result<Vec<_>, _>>().map_err(Error::msg)?.concat())
    }

    /// The GPU of `--as`.
    pub(super) fn modelled(&self) -> Result<Option<Target>> {
        self.gpu.as_deref().map(Target::from_str).transpose().map_err(Error::msg)
    }
}
