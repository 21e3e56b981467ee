//! Shows which numbers a kernel writes where its memory held the result already. Those numbers get
//! other bytes, the poison, before a further run.

use crate::capture::{self, Capture};
use anyhow::Result;
use collector::api::constants::*;
use kernel::access::Access;

pub const CHANGES_NOTHING: &str =
    "the captured launch changed no memory, so a kernel that does nothing would pass";

/// What the kernel's parameters say of a region. One that is no argument's is unknown.
fn accesses(capture: &Capture, region: usize) -> Vec<Access> {
    let access = |index| capture.kernel.as_ref().map_or(Access::Unknown, |it| it.access(index));
    capture.arguments_of(region).map(access).collect()
}

pub fn may_write(capture: &Capture, region: usize) -> bool {
    let accesses = accesses(capture, region);
    let only_reads = accesses.iter().all(|it| matches!(it, Access::Reads | Access::Unused));
    capture.launch.regions[region].flags & CL_MEM_READ_ONLY == 0
        && (accesses.is_empty() || !only_reads)
}

pub fn surely_writes(capture: &Capture, region: usize) -> Result<bool> {
    Ok(capture.launch.regions[region].flags & CL_MEM_WRITE_ONLY != 0
        || accesses(capture, region).iter().any(|it| matches!(it, Access::Writes | Access::Atomic))
        || capture.changes(region)?)
}

/// A capture's inputs, with poison in some regions. They are in the files of the stage `poisoned`.
pub struct Poison<'a> {
    capture: &'a Capture,
    /// Each region that has some, with the size of its numbers.
    regions: Vec<(usize, usize)>,
    /// How many numbers are poisoned.
    pub count: u64,
}

/// What a kernel leaves unwritten in one region, and the captured kernel does not.
pub struct Unwritten {
    pub region: usize,
    /// The numbers that the captured kernel gives their captured values again.
    pub certain: u64,
    /// Those that it gives other values, since it also reads the poison.
    pub doubtful: u64,
}

impl<'a> Poison<'a> {
    /// `sizes` has the size of the numbers of each region that is to get poison.
    pub fn new(capture: &'a Capture, sizes: &[Option<usize>]) -> Result<Self> {
        let mut poison = Self { capture, regions: Vec::new(), count: 0 };
        for (region, &size) in sizes.iter().enumerate() {
            let (mut bytes, known) = (capture.read(region, "before")?, poison.count);
            if let Some(size) = size {
                let after = capture.read(region, "after")?;
                let pairs = bytes.chunks_mut(size).zip(after.chunks(size));
                for (number, _) in pairs.filter(|(before, after)| before == after) {
                    number.iter_mut().for_each(|byte| *byte ^= 0xA5);
                    poison.count += 1;
                }
                poison.regions.extend((poison.count > known).then_some((region, size)));
            }
            capture::write(&capture::file(capture.directory()?, region, "poisoned"), 0, &bytes)?;
        }
        Ok(poison)
    }

    /// Shows each poisoned number of a region: its poison, its captured result, and what two runs left.
    fn visit(
        &self,
        (region, size): (usize, usize),
        [one, other]: [&str; 2],
        mut take: impl FnMut([&[u8]; 4]),
    ) -> Result<()> {
        let read = |stage| self.capture.read(region, stage);
        let (before, all) =
            (read("before")?, [read("poisoned")?, read("after")?, read(one)?, read(other)?]);
        for start in (0..before.len()).step_by(size) {
            let place = start..before.len().min(start + size);
            if before[place.clone()] != all[0][place.clone()] {
                take(all.each_ref().map(|bytes| &bytes[place.clone()]));
            }
        }
        Ok(())
    }

    /// How many numbers the run that was saved as `stage` has left poisoned.
    pub fn left_by(&self, stage: &str) -> Result<u64> {
        let mut count = 0;
        for &region in &self.regions {
            self.visit(region, [stage; 2], |[poison, _, left, _]| {
                count += u64::from(left == poison)
            })?;
        }
        Ok(count)
    }

    /// `stages` are those of a run of some variant, and of a run of the captured kernel.
    pub fn unwritten(&self, stages: [&str; 2]) -> Result<Vec<Unwritten>> {
        let each = self.regions.iter().map(|&region| {
            let mut found = Unwritten { region: region.0, certain: 0, doubtful: 0 };
            self.visit(region, stages, |[poison, result, variant, original]| {
                if variant == poison && original != poison {
                    *(if original == result { &mut found.certain } else { &mut found.doubtful }) +=
                        1;
                }
            })?;
            Ok(found)
        });
        each.collect()
    }
}
