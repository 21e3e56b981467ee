//! What a launch asks of each part of a device.

use crate::counting::Counts;
use crate::target::Target;
use kernel::count::{Access, Counted, Direction, ImageAccess, Number, Space};
use std::collections::BTreeMap;

/// A launch's counts, with all that is needed to read them.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub counted: &'a Counted,
    pub counts: &'a Counts,
    pub target: &'a Target,
    /// The name of each parameter that is an image, with the bytes of a pixel and of the whole.
    pub images: &'a [(String, u64, u64)],
}

#[derive(Clone, Debug, Default)]
pub struct Demand {
    /// The bytes of global memory that are only read, only written, and both.
    pub memory: [f64; 3],
    pub cache_passes: f64,
    pub local_passes: f64,
    pub constant_passes: f64,
    /// The sectors that stores touch beyond the fewest possible.
    pub scattered_stores: f64,
    /// In the busiest block of global memory.
    pub atomic_turns: f64,
    /// By [`Number`]. On a GPU an idle lane takes its part of an instruction too.
    pub instructions: [f64; 4],
    pub functions: BTreeMap<(String, Number), f64>,
    pub work_groups: f64,
}

/// The requests that one execution of an access makes.
pub fn requests(access: &Access) -> f64 {
    if access.direction == Direction::Update { 2.0 } else { 1.0 }
}

impl Facts<'_> {
    /// The lanes, active or not, of the warps that run a site.
    pub fn lanes(&self, site: usize) -> f64 {
        let counts = &self.counts.sites[site];
        (counts.requests * f64::from(self.target.lanes)).max(counts.executions)
    }

    /// The accesses that were executed, each with its site.
    pub fn accesses(&self) -> impl Iterator<Item = (usize, &Access)> {
        let all = self.counted.sites.iter().enumerate();
        let executed = all.filter(|(site, _)| self.counts.sites[*site].executions > 0.0);
        executed.filter_map(|(site, it)| Some((site, it.access()?)))
    }

    /// The position of the image that an access uses. In a function it may have another name than in the
    /// kernel, and then a read is taken to be of the first image and a write of the last.
    pub fn image(&self, access: &ImageAccess) -> usize {
        let guess = if access.writes { self.images.len().saturating_sub(1) } else { 0 };
        self.images.iter().position(|it| it.0 == access.name).unwrap_or(guess)
    }

    /// The different bytes that it uses of global memory and of images.
    pub fn footprint(&self) -> f64 {
        let images = self.image_bytes().into_iter().zip(self.images);
        let images = images.map(|(bytes, image)| (bytes[0] + bytes[1]).min(image.2 as f64));
        self.counts.footprints.iter().map(|it| it.used).chain(images).sum()
    }

    /// The bytes that the work-items read from each image, and that they write.
    fn image_bytes(&self) -> Vec<[f64; 2]> {
        let mut bytes = vec![[0.0; 2]; self.images.len()];
        for (&(block, _), work) in self.counted.work.iter().filter(|_| !self.images.is_empty()) {
            for access in &work.images {
                let image = self.image(access);
                bytes[image][usize::from(access.writes)] +=
                    self.counts.sites[block].executions * self.images[image].1 as f64;
            }
        }
        bytes
    }

    pub fn demand(&self) -> Demand {
        let work_groups = if self.target.is_cpu() { 0.0 } else { self.counts.work_groups as f64 };
        let mut demand = Demand { work_groups, ..Demand::default() };
        for footprint in &self.counts.footprints {
            demand.memory = std::array::from_fn(|kind| demand.memory[kind] + footprint.moved[kind]);
        }
        for (bytes, image) in self.image_bytes().into_iter().zip(self.images) {
            (0..2).for_each(|kind| demand.memory[kind] += bytes[kind].min(image.2 as f64));
        }
        let mut turns = BTreeMap::<u64, f64>::new();
        for (site, access) in self.accesses() {
            let counts = &self.counts.sites[site];
            let passes = counts.cost.passes * requests(access);
            match (access.space, access.direction) {
                (Space::Global, Direction::Atomic) => {
                    *turns.entry(counts.turns.1).or_default() += counts.turns.0
                }
                _ if self.target.is_cpu() => {}
                (Space::Global, direction) => {
                    demand.cache_passes += passes;
                    if direction.writes() {
                        demand.scattered_stores += counts.cost.sectors - counts.cost.ideal_sectors;
                    }
                }
                (Space::Local, _) => demand.local_passes += passes,
                // Most reads of one address are operands of other instructions, and take no pass.
                (Space::Constant, _) => demand.constant_passes += passes - counts.cost.ideal_passes,
            }
        }
        demand.atomic_turns = turns.into_values().fold(0.0, f64::max);
        for (&(block, _), work) in &self.counted.work {
            let lanes = if self.target.is_cpu() {
                self.counts.sites[block].executions
            } else {
                self.lanes(block)
            };
            for (sum, &count) in demand.instructions.iter_mut().zip(&work.instructions) {
                *sum += lanes * count as f64;
            }
            for (function, &calls) in work.functions.iter().filter(|_| lanes > 0.0) {
                *demand.functions.entry(function.clone()).or_default() += lanes * calls as f64;
            }
        }
        demand
    }
}
