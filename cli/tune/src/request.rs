//! The flags that say how variants are searched for and judged.

use crate::space::SpaceFlags;
use collector::selector::Selector;
use replay::numbers::compare::Tolerance;
use std::num::NonZero;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Request {
    /// Tune only this kernel, or on this launch of it [default: each kernel, on its largest captured launch]
    #[arg(long, value_name = "KERNEL[:N]")]
    pub launch: Option<Selector>,
    /// P.D as `info` prints it, or a part of a device's, vendor's or platform's name [default: one like the captured]
    #[arg(long)]
    pub device: Option<String>,
    #[command(flatten)]
    pub space: SpaceFlags,
    /// End within about this time, such as 30s or 5min [default: a minute for each kernel]
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub budget: Option<Duration>,
    /// Run at most so many variants of each kernel
    #[arg(long, value_name = "N")]
    pub trials: Option<NonZero<u64>>,
    /// Build so many variants at once [default: one for each core, up to 8]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZero<usize>>,
    /// Take a variant for endless after this time in one run [default: by the original's time]
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub timeout: Option<Duration>,
    /// Seed the search's random choices
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    /// Let the overrides apply whatever this integer argument is, as for a step counter
    #[arg(long, value_name = "NAME")]
    pub any_value: Vec<String>,
    #[command(flatten)]
    pub tolerance: Tolerance,
}

fn time(text: &str) -> Result<Duration, String> {
    // Sums of times must not overflow.
    const YEAR: Duration = Duration::from_secs(365 * 86_400);
    let time = collector::scope::delay(text)?.min(YEAR);
    if time.is_zero() { Err("it must be more than zero".into()) } else { Ok(time) }
}
