//! A part of some memory: a range of bytes, or rows and slices of them.

use std::ops::Range;

/// Made-up pitches for images, so that their regions can be compared like those of buffers.
const IMAGE_PITCH: [u64; 2] = [1 << 24, 1 << 44];

/// The most rows that are compared one by one, for extents with different pitches.
const MAX_ROWS: u64 = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    start: u64,
    /// The bytes of a row, the rows of a slice, and the slices. None is zero.
    size: [u64; 3],
    /// From row to row, and from slice to slice.
    pitch: [u64; 2],
}

impl Extent {
    pub const ALL: Self = Self::line(0, u64::MAX);

    pub const fn line(start: u64, length: u64) -> Self {
        let length = if length == 0 { 1 } else { length };
        Self { start, size: [length, 1, 1], pitch: [length; 2] }
    }

    /// A pitch of zero means no padding, as in the API.
    pub fn block(origin: [u64; 3], region: [u64; 3], pitch: [u64; 2]) -> Self {
        let size = region.map(|side| side.max(1));
        let row = pitch[0].max(size[0]);
        let slice = pitch[1].max(row.saturating_mul(size[1]));
        let start =
            Self { start: origin[0], size, pitch: [row, slice] }.row(origin[1], origin[2]).start;
        let block = Self { start, size, pitch: [row, slice] };
        let (bounds, bytes) = (block.bounds(), size.into_iter().fold(1, u64::saturating_mul));
        if bounds.end - bounds.start == bytes { Self::line(start, bytes) } else { block }
    }

    pub fn pixels(origin: [u64; 3], region: [u64; 3]) -> Self {
        Self::block(origin, region, IMAGE_PITCH)
    }

    pub fn moved(self, by: u64) -> Self {
        Self { start: self.start.saturating_add(by), ..self }
    }

    fn row(self, row: u64, slice: u64) -> Range<u64> {
        let offset =
            row.saturating_mul(self.pitch[0]).saturating_add(slice.saturating_mul(self.pitch[1]));
        let start = self.start.saturating_add(offset);
        start..start.saturating_add(self.size[0])
    }

    /// From its first byte to after its last.
    pub fn bounds(self) -> Range<u64> {
        self.start..self.row(self.size[1] - 1, self.size[2] - 1).end
    }

    pub fn is_line(self) -> bool {
        self.size[1..] == [1, 1]
    }

    pub fn covers(self, other: Self) -> bool {
        self == other
            || (self.is_line()
                && self.start <= other.start
                && other.bounds().end <= self.bounds().end)
    }

    /// Whether the two share a byte. None if deciding that would take too many rows.
    pub fn overlaps(self, other: Self) -> Option<bool> {
        if !meet(&self.bounds(), &other.bounds()) {
            return Some(false);
        }
        let (few, many) = if self.rows() <= other.rows() { (self, other) } else { (other, self) };
        if let Some(pitch) = few.pitch_shared_with(many).filter(|_| !few.is_line()) {
            return Some(few.meets_on_grid(many, pitch));
        }
        let mut rows =
            (0..few.size[2]).flat_map(|slice| (0..few.size[1]).map(move |row| few.row(row, slice)));
        (few.rows() <= MAX_ROWS).then(|| rows.any(|row| many.meets(&row)))
    }

    fn rows(self) -> u64 {
        self.size[1].saturating_mul(self.size[2])
    }

    /// Pitches that fit both extents. The slice pitch of an extent with one slice does not matter.
    fn pitch_shared_with(self, other: Self) -> Option<[u64; 2]> {
        let slice = self.pitch[1].max(other.pitch[1]);
        let fits = |it: Self| it.size[2] == 1 || it.pitch[1] == slice;
        (self.pitch[0] == other.pitch[0] && fits(self) && fits(other))
            .then_some([self.pitch[0], slice])
    }

    /// Whether two extents with the same pitches overlap. They do if the distance between their starts
    /// can be split into slices, rows and bytes that each stay within the extents' sizes.
    fn meets_on_grid(self, other: Self, [row, slice]: [u64; 2]) -> bool {
        let reaches = |axis: usize, steps: i128| {
            -i128::from(other.size[axis]) < steps && steps < self.size[axis].into()
        };
        // The remainder must be smaller than one pitch, so only two numbers of steps are possible.
        let split = |way: i128, axis: usize, pitch: u64| {
            let (pitch, steps) = (i128::from(pitch), way.div_euclid(pitch.into()));
            [steps, steps + 1]
                .into_iter()
                .filter(move |&it| reaches(axis, it))
                .map(move |it| way - it * pitch)
        };
        let way = i128::from(other.start) - i128::from(self.start);
        split(way, 2, slice).flat_map(|rest| split(rest, 1, row)).any(|bytes| reaches(0, bytes))
    }

    /// Whether a byte range overlaps the extent. Only the row that it starts in, and the next, need a test.
    fn meets(self, range: &Range<u64>) -> bool {
        let offset = range.start.saturating_sub(self.start);
        let slice = (offset / self.pitch[1]).min(self.size[2] - 1);
        let row = ((offset - slice * self.pitch[1]) / self.pitch[0]).min(self.size[1] - 1);
        [(row, slice), (row + 1, slice), (0, slice + 1)].into_iter().any(|(row, slice)| {
            row < self.size[1] && slice < self.size[2] && meet(&self.row(row, slice), range)
        })
    }
}

fn meet(one: &Range<u64>, other: &Range<u64>) -> bool {
    one.start < other.end && other.start < one.end
}

#[cfg(test)]
mod tests {
    use super::Extent;
    use std::collections::HashSet;

    #[test]
    fn overlap_is_that_of_the_bytes_themselves() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut any = || {
            let (origin, region) =
                ([6, 3, 2].map(|n| random.u64(..n)), [5, 4, 3].map(|n| random.u64(1..n)));
            let [row, slice] = [[8, 48], [8, 48], [8, 48], [8, 35], [10, 60]][random.usize(..5)];
            let address = random.u64(..20);
            let bytes: HashSet<u64> = (0..region[2])
                .flat_map(|z| {
                    (0..region[1]).map(move |y| (origin[2] + z) * slice + (origin[1] + y) * row)
                })
                .flat_map(|start| (0..region[0]).map(move |x| address + start + origin[0] + x))
                .collect();
            (Extent::block(origin, region, [row, slice]).moved(address), bytes)
        };
        for _ in 0..20_000 {
            let ((one, bytes), (other, other_bytes)) = (any(), any());
            assert_eq!(
                one.overlaps(other),
                Some(!bytes.is_disjoint(&other_bytes)),
                "{one:?} {other:?}"
            );
            assert!(!one.covers(other) || bytes.is_superset(&other_bytes));
        }
    }
}
