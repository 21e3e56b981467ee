//! Computes the bytes that a launch accesses through a parameter, from the subscripts in the kernel's source.

use super::Access;
use super::control::PathCondition;
use super::polynomial::{Affine, Ids, Polynomial, Symbol};
use crate::extent::Extent;
use crate::words;

/// The most subscripts of one parameter that are analysed. Further ones may access any part of its memory.
const MAX_SUBSCRIPTS: usize = 32;

/// The most integer arguments that the subscripts of one parameter can depend on.
const MAX_INTEGERS: usize = 6;

/// How sure it is that a command uses an extent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// It uses every byte.
    All,
    /// It uses at least one.
    Some,
    /// It may use any, or none.
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub struct AccessedExtent {
    pub extent: Extent,
    pub access: Access,
    pub coverage: Coverage,
}

/// One place at which a function uses the memory behind a parameter.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Subscript {
    pub access: Access,
    /// The offset and the number of the bytes that one work-item uses. None if they may be any.
    pub range: Option<(Polynomial, u64)>,
    /// It may use only some of those bytes.
    pub is_partial: bool,
    pub path: PathCondition,
}

impl Subscript {
    /// An access to any part of the memory, which may not happen.
    pub fn anywhere(access: Access) -> Self {
        Self { access, ..Self::default() }
    }

    fn polynomials(&self) -> impl Iterator<Item = &Polynomial> {
        let sides = self.path.guards.iter().flat_map(|guard| [&guard.less, &guard.more]);
        sides.chain(self.range.iter().map(|(offset, _)| offset))
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Footprint {
    subscripts: Vec<Subscript>,
    /// The indices of the arguments that the subscripts depend on, with whether each is signed.
    integers: Vec<(usize, bool)>,
}

/// The sizes and argument values of a launch that a footprint depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct LaunchGeometry {
    offset: [i64; 3],
    size: [i64; 3],
    /// The values of the footprint's integer arguments. Negative means negative or unknown.
    integers: [i64; MAX_INTEGERS],
}

impl Footprint {
    /// `is_signed` says whether an integer parameter is signed.
    pub(super) fn new(all: Vec<Subscript>, is_signed: impl Fn(usize) -> bool) -> Self {
        let mut subscripts = Vec::new();
        for mut subscript in all {
            if subscripts.len() >= MAX_SUBSCRIPTS {
                subscript = Subscript::anywhere(subscript.access);
            }
            if !subscripts.contains(&subscript) {
                subscripts.push(subscript);
            }
        }
        let mut integers = Vec::new();
        for symbol in
            subscripts.iter().flat_map(Subscript::polynomials).flat_map(Polynomial::symbols)
        {
            if let Symbol::Argument(index) = symbol
                && integers.iter().all(|&(known, _)| known != index)
                && integers.len() < MAX_INTEGERS
            {
                integers.push((index, is_signed(index)));
            }
        }
        Self { subscripts, integers }
    }

    /// Takes what the parameter's qualifiers promise for the accesses that are not known.
    pub(crate) fn promising(mut self, promised: Access) -> Self {
        let unknown = self.subscripts.iter_mut().filter(|it| it.access == Access::Unknown);
        unknown.for_each(|it| it.access = promised);
        self
    }

    /// `argument` gives the bytes of an argument that is passed by value. None if a size is absurd.
    #[inline]
    pub fn geometry<'a>(
        &self,
        offsets: impl Iterator<Item = u64>,
        sizes: impl Iterator<Item = u64>,
        argument: impl Fn(usize) -> Option<&'a [u8]>,
    ) -> Option<LaunchGeometry> {
        let mut geometry =
            LaunchGeometry { offset: [0; 3], size: [1; 3], integers: [-1; MAX_INTEGERS] };
        let modest = |word: u64| (word < 1 << 40).then_some(word as i64);
        for (offset, word) in geometry.offset.iter_mut().zip(offsets) {
            *offset = modest(word)?;
        }
        for (size, word) in geometry.size.iter_mut().zip(sizes) {
            *size = modest(word)?;
        }
        for (value, &(index, is_signed)) in geometry.integers.iter_mut().zip(&self.integers) {
            if let Some(bytes) = argument(index)
                && !(is_signed && bytes.last().is_some_and(|&high| high >= 0x80))
            {
                *value = words::number(bytes).and_then(modest).unwrap_or(-1);
            }
        }
        Some(geometry)
    }

    fn evaluate(&self, polynomial: &Polynomial, geometry: &LaunchGeometry) -> Option<Affine> {
        polynomial.evaluate(|symbol| match symbol {
            Symbol::GlobalSize(dimension) => Some(geometry.size[dimension]),
            Symbol::GlobalOffset(dimension) => Some(geometry.offset[dimension]),
            Symbol::Argument(index) => {
                let slot = self.integers.iter().position(|it| it.0 == index)?;
                Some(geometry.integers[slot]).filter(|&value| value >= 0)
            }
            _ => None,
        })
    }

    /// The range of global ids that satisfy a path's guards, and whether every guard could be evaluated.
    fn ids(&self, path: &PathCondition, geometry: &LaunchGeometry) -> (Ids, bool) {
        let range = |along: usize| {
            let first = i128::from(geometry.offset[along]);
            [first, first + i128::from(geometry.size[along]) - 1]
        };
        let (mut ids, mut is_exact) = ([0, 1, 2].map(range), true);
        for guard in &path.guards {
            // Outside these bounds the outcome depends on the types, which are not known here.
            let side = |polynomial| {
                let side = self.evaluate(polynomial, geometry)?;
                let [least, most] = side.bounds(&ids);
                (least >= 0 && most <= i32::MAX.into()).then_some(side)
            };
            let (Some(less), Some(more)) = (side(&guard.less), side(&guard.more)) else {
                is_exact = false;
                continue;
            };
            let slack = more.base - less.base - i128::from(guard.is_strict);
            let strides = [0, 1, 2].map(|along| more.strides[along] - less.strides[along]);
            let mut varying = (0..3).filter(|&along| strides[along] != 0);
            match (varying.next(), varying.next()) {
                (None, _) if slack < 0 => ids[0] = [0, -1],
                (None, _) => {}
                (Some(along), None) => {
                    let (limit, [first, last]) =
                        (slack.div_euclid(strides[along].abs()), ids[along]);
                    ids[along] = match strides[along] > 0 {
                        true => [first.max(-limit), last],
                        false => [first, last.min(limit)],
                    };
                }
                _ => is_exact = false,
            }
        }
        (ids, is_exact)
    }

    /// The extent of `width` bytes at each offset, and whether every byte of it is accessed.
    fn extent(offset: Affine, width: i128, ids: &Ids) -> Option<(Extent, bool)> {
        let bytes = |count: i128| u64::try_from(count).ok();
        let [least, most] = offset.bounds(ids);
        // Beyond that, an index may have overflowed.
        (most <= i32::MAX.into()).then_some(())?;
        let hull = Extent::line(bytes(least)?, bytes(most - least + width)?);
        let mut steps = [0, 1, 2].map(|it| (offset.strides[it].abs(), ids[it][1] - ids[it][0] + 1));
        steps.sort_unstable();
        // The bytes of a row, the rows of a slice, and the slices, with the pitch of each.
        let (mut counts, mut pitches, mut level) = ([width, 1, 1], [1, 0, 0], 0);
        for (stride, count) in steps.into_iter().filter(|&(stride, count)| stride > 0 && count > 1)
        {
            match stride - pitches[level] * counts[level] {
                0 => counts[level] *= count,
                1.. if level < 2 => {
                    level += 1;
                    (counts[level], pitches[level]) = (count, stride);
                }
                _ => return Some((hull, false)),
            }
        }
        let region = [bytes(counts[0])?, counts[1] as u64, counts[2] as u64];
        let pitches = [bytes(pitches[1])?, bytes(pitches[2])?];
        Some((Extent::block([bytes(least)?, 0, 0], region, pitches), true))
    }

    /// Calls `add` for each part of `whole` that a launch accesses. The kernel's pointer points at `origin`.
    pub fn parts(
        &self,
        geometry: &LaunchGeometry,
        whole: Extent,
        origin: u64,
        mut add: impl FnMut(AccessedExtent),
    ) {
        for subscript @ Subscript { access, range, is_partial, path } in &self.subscripts {
            let mut add =
                |extent, coverage| add(AccessedExtent { extent, access: *access, coverage });
            if subscript.polynomials().any(|it| it.is_first_pass) {
                add(whole, Coverage::Unknown);
            }
            let (ids, is_known) = self.ids(path, geometry);
            if ids.iter().any(|[first, last]| first > last) {
                continue;
            }
            let elements = range.as_ref().and_then(|(offset, width)| {
                let offset = self.evaluate(offset, geometry)?;
                let (extent, is_exact) = Self::extent(offset, (*width).into(), &ids)?;
                Some((extent.moved(origin), is_exact)).filter(|it| whole.covers(it.0))
            });
            let (extent, is_exact) = elements.unwrap_or((whole, false));
            let coverage = match (path.is_taken && is_known, is_exact && !is_partial) {
                (true, true) => Coverage::All,
                (true, false) => Coverage::Some,
                (false, _) => Coverage::Unknown,
            };
            add(extent, coverage);
        }
    }
}
