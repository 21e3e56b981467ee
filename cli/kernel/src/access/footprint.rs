//! Computes the bytes that a launch accesses through a parameter, from the subscripts in the kernel's source.

use super::Access;
use super::control::{ControlFlow, PathCondition};
use super::pointer::Dereference;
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

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Subscript {
    access: Access,
    /// None if it may be any element.
    index: Option<Polynomial>,
    is_partial: bool,
    path: PathCondition,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Footprint {
    subscripts: Vec<Subscript>,
    element_bytes: u64,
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
    /// `is_signed` says whether an integer parameter is signed. Without `element_bytes`, indices are ignored.
    pub(super) fn new(
        dereferences: Vec<Dereference>,
        control: &ControlFlow,
        element_bytes: Option<usize>,
        is_signed: impl Fn(usize) -> bool,
    ) -> Self {
        let mut subscripts = Vec::new();
        for Dereference { at, access, is_direct, index, is_partial } in dereferences {
            let mut subscript = Subscript { access, ..Subscript::default() };
            if subscripts.len() < MAX_SUBSCRIPTS && is_direct {
                let index = element_bytes.and(index).and_then(|index| control.value(index));
                subscript = Subscript { access, index, is_partial, path: control.path_to(at) };
            }
            if !subscripts.contains(&subscript) {
                subscripts.push(subscript);
            }
        }
        let mut integers = Vec::new();
        for Subscript { index, path, .. } in &subscripts {
            let sides = path.guards.iter().flat_map(|guard| [&guard.less, &guard.more]);
            for symbol in sides.chain(index).flat_map(Polynomial::symbols) {
                if let Symbol::Argument(index) = symbol
                    && integers.iter().all(|&(known, _)| known != index)
                    && integers.len() < MAX_INTEGERS
                {
                    integers.push((index, is_signed(index)));
                }
            }
        }
        Self { subscripts, element_bytes: element_bytes.unwrap_or(1) as u64, integers }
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

    /// The extent that an index covers, relative to the pointer, and whether every byte of it is accessed.
    fn elements(&self, index: Affine, ids: &Ids) -> Option<(Extent, bool)> {
        let bytes = |count: i128| u64::try_from(count).ok()?.checked_mul(self.element_bytes);
        let [least, most] = index.bounds(ids);
        (most <= i32::MAX.into()).then_some(())?;
        let hull = Extent::line(bytes(least)?, bytes(most - least + 1)?);
        let mut steps = [0, 1, 2].map(|it| (index.strides[it].abs(), ids[it][1] - ids[it][0] + 1));
        steps.sort_unstable();
        // The elements of a row, the rows of a slice, and the slices, with the pitch of each.
        let (mut counts, mut pitches, mut level) = ([1; 3], [1, 0, 0], 0);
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
        for Subscript { access, index, is_partial, path } in &self.subscripts {
            let sides = path.guards.iter().flat_map(|guard| [&guard.less, &guard.more]);
            let mut add =
                |extent, coverage| add(AccessedExtent { extent, access: *access, coverage });
            if sides.chain(index).any(|it| it.is_first_pass) {
                add(whole, Coverage::Unknown);
            }
            let (ids, is_known) = self.ids(path, geometry);
            if ids.iter().any(|[first, last]| first > last) {
                continue;
            }
            let elements = index.as_ref().and_then(|index| {
                let (extent, is_exact) = self.elements(self.evaluate(index, geometry)?, &ids)?;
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
