//! The work-items of a launch. Each has an index, in which the first dimension varies fastest.

use crate::script::Launch;
use anyhow::{Context, Result, ensure};
use terminal::units;

#[derive(Clone)]
pub struct Grid {
    pub offset: Vec<u64>,
    pub size: Vec<u64>,
    pub count: u64,
}

/// A set of work-items, with a bit for each.
#[derive(Clone, Default)]
pub struct WorkItems(pub(super) Vec<u8>);

impl Grid {
    pub(super) fn of(launch: &Launch) -> Result<Self> {
        let [mut offset, size, _] = launch.sizes.clone();
        offset.resize(size.len(), 0);
        let count = size.iter().try_fold(1, |all: u64, &side| all.checked_mul(side));
        Ok(Self {
            count: count.filter(|&it| it > 0).context("the launch has no work-items")?,
            offset,
            size,
        })
    }

    /// The global id, in three dimensions.
    pub fn id(&self, mut index: u64) -> [u64; 3] {
        let mut id = [0; 3];
        for (own, (offset, size)) in id.iter_mut().zip(self.offset.iter().zip(&self.size)) {
            (*own, index) = (offset + index % size, index / size);
        }
        id
    }

    /// As `(7,0,0)`.
    pub fn name(&self, index: u64) -> String {
        crate::arrays::statistics::coordinates(&self.id(index))
    }

    /// Reads a global id such as `7`, `3 4` or `(3,4,0)`. A missing coordinate is the first that exists.
    pub fn index(&self, text: &str) -> Result<u64> {
        let words = text.split(['(', ')', ',', ' ', '\t']).filter(|it| !it.is_empty());
        let id: Option<Vec<u64>> = words.map(|it| it.parse().ok()).collect();
        let id = id
            .filter(|it| !it.is_empty())
            .with_context(|| format!("{text:?} is no global id, such as 7 or 3,4"))?;
        ensure!(id.len() <= 3, "a work-item has at most three coordinates");
        let (first, last) = (self.id(0), self.id(self.count - 1));
        ensure!(
            (0..id.len()).all(|it| (first[it]..=last[it]).contains(&id[it])),
            "the launch has no work-item {text}: its global size is {}, from {} to {}",
            units::sizes(&self.size),
            self.name(0),
            self.name(self.count - 1)
        );
        let steps = (0..self.size.len().min(id.len())).rev();
        Ok(steps.fold(0, |index, it| index * self.size[it] + id[it] - first[it]))
    }
}

impl WorkItems {
    pub fn count(&self) -> u64 {
        self.0.iter().map(|it| u64::from(it.count_ones())).sum()
    }

    /// In ascending order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = u64> {
        let bytes = self.0.iter().enumerate().filter(|it| *it.1 != 0);
        bytes.flat_map(|(at, byte)| {
            (0..8).filter(move |bit| byte >> bit & 1 == 1).map(move |bit| at as u64 * 8 + bit)
        })
    }
}
