//! Keeps the memory that a launch may overwrite, so that the launch can be captured after it has had a fault.

use super::chain::Chain;
use super::obstacle::Obstacle;
use super::scratch::Lease;
use crate::inspect::capture::store::Need;
use crate::inspect::device_memory::{DeviceMemory, Storage};
use crate::sync::Locked;
use collector::api::handles::cl_mem;
use collector::format::capture::{Launch, Shape};
use collector::format::contents::Fact;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

/// Smaller snapshots are always taken, and not timed.
const SMALL: u64 = 1 << 20;

/// Large snapshots may take this long in all, plus [`SHARE`] times as long as the launches.
const ALLOWANCE: Duration = Duration::from_secs(5);
const SHARE: u32 = 2;

#[derive(Default)]
struct State {
    /// Whether the captured launch's fault is certain. After a doubtful one, a certain one is captured too.
    captured: Option<bool>,
    copying: Duration,
    launching: Duration,
    /// The kernels that have had a fault in a launch without a snapshot.
    missed: BTreeSet<String>,
}

/// Decides which launches get a snapshot. Many short launches on one large buffer would spend nearly all
/// their time on copies.
#[derive(Default)]
pub struct Budget(Locked<State>);

impl Budget {
    fn allows(&self, kernel: &str, bytes: u64) -> bool {
        self.0.with(|it| {
            let is_cheap = bytes < SMALL || it.copying <= ALLOWANCE + it.launching * SHARE;
            it.captured != Some(true) && (is_cheap || it.missed.contains(kernel))
        })
    }

    pub fn add_launch(&self, took: Duration) {
        self.0.with(|it| it.launching += took);
    }

    /// Follows a faulty launch. True if it is to be captured.
    pub fn claim(&self, kernel: &str, is_certain: bool, has_snapshot: bool) -> bool {
        self.0.with(|it| {
            let is_wanted = it.captured < Some(is_certain);
            match has_snapshot {
                true => it.captured = it.captured.max(Some(is_certain)),
                false => it.missed.extend(is_wanted.then(|| kernel.into())),
            }
            is_wanted && has_snapshot
        })
    }
}

enum Saved {
    /// The launch does not write it.
    Unchanged,
    OnDevice(cl_mem),
    OnHost(Vec<u8>),
}

/// By region.
pub struct Snapshot(Vec<Saved>);

impl Snapshot {
    /// Comes just before the launch runs. `memory` has each region, with whether the launch may write it.
    /// None if the budget or the device's memory does not allow it.
    pub fn take(
        chain: &mut Chain,
        (budget, lease): (&Budget, &mut Lease),
        kernel: &str,
        memory: &[(&DeviceMemory, bool)],
    ) -> Result<Option<Self>, Obstacle> {
        let bytes = memory.iter().filter(|it| it.1).map(|it| it.0.size).sum();
        if !budget.allows(kernel, bytes) {
            return Ok(None);
        }
        let began = Instant::now();
        let save = |&(memory, is_written): &(&DeviceMemory, bool)| match (
            memory.storage(),
            memory.shape,
        ) {
            _ if !is_written => Ok(Saved::Unchanged),
            (Storage::Object(buffer), Shape::Buffer(_)) => {
                let copy = lease.take(chain.driver(), memory.size)?;
                chain.copy((buffer, 0), (copy, 0), memory.size as usize)?;
                Ok(Saved::OnDevice(copy))
            }
            _ => chain.read_memory(memory).map(Saved::OnHost),
        };
        let saved: Result<_, Obstacle> = memory.iter().map(save).collect();
        if bytes >= SMALL {
            chain.wait()?;
            budget.0.with(|it| it.copying += began.elapsed());
        }
        match saved {
            Err(obstacle) if obstacle.is_timeout => Err(obstacle),
            saved => Ok(saved.ok().map(Self)),
        }
    }

    /// Writes the launch into the trace, as `--capture` does. Its outputs are those of the checked kernel.
    pub fn capture(
        self,
        chain: &mut Chain,
        launch: Box<Launch>,
        memory: &[DeviceMemory],
    ) -> Result<(), Obstacle> {
        let capturer = chain.capturer;
        capturer.note(Fact::Launch(launch));
        for (saved, memory) in self.0.into_iter().zip(memory) {
            let output = capturer.content(&chain.read_memory(memory)?, Need::Input)?;
            let input = match saved {
                Saved::Unchanged => output.clone(),
                Saved::OnDevice(copy) => {
                    capturer.content(&chain.read(copy, 0, memory.size as usize)?, Need::Input)?
                }
                Saved::OnHost(bytes) => capturer.content(&bytes, Need::Input)?,
            };
            capturer.note(Fact::Input(memory.memory(), input));
            capturer.note(Fact::Output(memory.memory(), output));
        }
        capturer.note(Fact::Complete);
        Ok(())
    }
}
