//! The global memory that a launch uses, however often it uses it. That must come from the device's DRAM,
//! or fit in its caches.

use kernel::count::protocol::Region;
use replay::script::Slice;

/// The most bits in the bitmaps for reading, and as many again for writing. Larger memory gets larger
/// granules than the four bytes of a `float`.
const MOST_BITS: u64 = 1 << 29;

/// What a launch uses of one buffer or allocation, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Footprint {
    pub address: u64,
    pub size: u64,
    /// The bursts that it only reads, those that it only writes, and those that it does both with.
    pub moved: [f64; 3],
    /// The part of those that it uses, and the part that it reads.
    pub used: f64,
    pub read: f64,
}

impl Footprint {
    pub fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.address) < self.size
    }

    pub fn moved_bytes(&self) -> f64 {
        self.moved.iter().sum()
    }

    /// The same if what it uses had no gaps.
    pub fn packed(&self) -> Self {
        let only_read = self.read.min(self.moved[0] * self.used / self.moved_bytes().max(1.0));
        Self { moved: [only_read, self.used - self.read, self.read - only_read], ..*self }
    }
}

/// Where each region's bitmaps are.
#[derive(Default)]
pub struct Layout {
    pub regions: Vec<Region>,
    pub granule_bits: u32,
    pub words: u32,
}

impl Layout {
    /// `addresses` are those that the device sees in the launch's arguments.
    pub fn of(slice: &Slice, addresses: &[u64]) -> Self {
        let spans = slice.regions.iter().filter_map(|region| {
            let has_address = |it: &&(usize, u64)| addresses.get(it.0).is_some_and(|&it| it != 0);
            let &(argument, offset) = region.arguments.iter().find(has_address)?;
            Some((addresses[argument].wrapping_sub(offset), slice.memory(region).size))
        });
        let spans: Vec<_> = spans.collect();
        let total: u64 = spans.iter().map(|it| it.1).sum();
        let granule_bits = total.div_ceil(MOST_BITS).next_power_of_two().ilog2().max(2);
        let mut layout = Self { granule_bits, ..Self::default() };
        for (address, size) in spans {
            let length = layout.length(size) as u32;
            layout.regions.push(Region {
                address,
                size,
                bitmaps: [layout.words, layout.words + length],
            });
            layout.words += 2 * length;
        }
        layout
    }

    /// The words of one bitmap.
    fn length(&self, size: u64) -> usize {
        size.div_ceil(32 << self.granule_bits) as usize
    }

    /// `scale` is the launch's work-groups for each one that has marked. Those that have not are taken to
    /// use other memory, as far as there is any between the first and the last mark.
    pub fn footprints(&self, marks: &[u32], burst: u32, scale: f64) -> Vec<Footprint> {
        let granule = f64::from(1u32 << self.granule_bits);
        let width = (burst >> self.granule_bits).clamp(1, 32);
        let (mask, burst) = (u32::MAX >> (32 - width), granule * f64::from(width));
        let each = self.regions.iter().map(|&Region { address, size, bitmaps }| {
            let [reads, writes] = bitmaps.map(|at| &marks[at as usize..][..self.length(size)]);
            let (mut bursts, mut granules, mut span) = ([0u64; 4], [0; 2], None);
            for (at, (&read, &written)) in reads.iter().zip(writes).enumerate() {
                if read | written == 0 {
                    continue;
                }
                granules[0] += u64::from((read | written).count_ones());
                granules[1] += u64::from(read.count_ones());
                span.get_or_insert([at; 2])[1] = at;
                for shift in (0..32).step_by(width as usize) {
                    let has = |word: u32| usize::from(word >> shift & mask != 0);
                    // To write a part of a burst, the device reads the rest.
                    let is_partial = scale == 1.0 && (1..mask).contains(&(written >> shift & mask));
                    bursts[has(read) | usize::from(is_partial) | has(written) << 1] += 1;
                }
            }
            let moved = [1, 2, 3].map(|kind| bursts[kind] as f64 * burst);
            let (marked, span) =
                (moved.iter().sum::<f64>(), span.map_or(0, |it| it[1] + 1 - it[0]));
            let total = (marked * scale).min(span as f64 * 32.0 * granule).min(size as f64);
            let moved = moved.map(|bytes| bytes * total / marked.max(1.0));
            let [used, read] = granules.map(|it| (it as f64 * granule * scale).min(total));
            Footprint { address, size, moved, used, read }
        });
        each.collect()
    }
}
