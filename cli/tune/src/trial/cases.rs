//! The inputs on which variants are compared with the original, and the comparison.
//!
//! The captured inputs alone can hide a wrong variant: the memory may hold the result already, or nothing but
//! zeros. So numbers that the launch left unchanged are poisoned, and uniform inputs are varied.

use replay::numbers::compare::{Comparison, Tolerance};
use replay::numbers::element::{Element, Number};
use replay::script::Data;
use std::sync::Arc;

/// The bytes of each region.
pub type Contents = Vec<Vec<u8>>;

/// Other bytes for some regions.
pub type Replacements = Vec<(usize, Vec<u8>)>;

pub struct Case {
    /// Completes a sentence about a difference. It is empty for the first case.
    pub when: &'static str,
    /// How its inputs differ from the first case's.
    pub replacements: Replacements,
    /// What the original leaves in each region, with its hashes.
    pub expected: Vec<(Arc<[u8]>, Data)>,
}

impl Case {
    /// It shares the bytes that are the same in an `earlier` case.
    pub fn new(
        when: &'static str,
        replacements: Replacements,
        outputs: Contents,
        earlier: Option<&Self>,
    ) -> Self {
        let each = outputs.into_iter().enumerate().map(|(region, bytes)| {
            let same = earlier.map(|it| &it.expected[region]).filter(|it| *it.0 == *bytes);
            same.cloned().unwrap_or_else(|| (bytes[..].into(), Data::hashes_of(&bytes)))
        });
        Self { when, replacements, expected: each.collect() }
    }
}

/// How each region is compared.
pub struct Comparer {
    pub titles: Vec<String>,
    pub elements: Vec<Option<Element>>,
    pub tolerance: Tolerance,
}

pub struct Difference {
    pub text: String,
    /// It is small beside the region's largest numbers, as after sums in another order.
    pub may_be_rounding: bool,
}

impl Comparer {
    pub fn element_size(&self, region: usize) -> usize {
        self.elements[region].map_or(4, |it| it.size)
    }

    /// None if a region's bytes are within the tolerance of the expected ones.
    pub fn difference(&self, region: usize, expected: &[u8], found: &[u8]) -> Option<Difference> {
        (expected != found).then_some(())?;
        let (title, element) =
            (&self.titles[region], self.tolerance.element.or(self.elements[region]));
        let comparison = Comparison::of(title.clone(), element, [expected, found], self.tolerance);
        let (first, largest) = (comparison.first?, comparison.largest_difference);
        let scale = |element: Element| {
            let numbers =
                expected.chunks_exact(element.size).take(1 << 16).map(|it| element.read(it));
            numbers.fold(
                0.0,
                |all: f64, it| if let Number::Real(it) = it { all.max(it.abs()) } else { all },
            )
        };
        let text = format!(
            "{title} has {} at element {}, and not {} ({} of {} differ, by at most {largest:.1e})",
            first.replayed,
            first.element,
            first.captured,
            terminal::units::count(comparison.differing),
            terminal::units::count(comparison.count),
        );
        let is_small = element.is_some_and(|it| largest > 0.0 && largest < 1e-4 * scale(it));
        Some(Difference { text, may_be_rounding: is_small || comparison.is_in_doubt })
    }

    pub fn first_difference(&self, expected: &Contents, found: &Contents) -> Option<Difference> {
        (0..expected.len()).find_map(|it| self.difference(it, &expected[it], &found[it]))
    }

    /// Whether other inputs made no difference to a run, apart from staying where it wrote nothing.
    pub fn is_unaffected(
        &self,
        [before, after]: [&Contents; 2],
        replacements: &Replacements,
        found: &Contents,
    ) -> bool {
        (0..after.len()).all(|region| {
            let replaced = replacements
                .iter()
                .find(|it| it.0 == region)
                .filter(|_| after[region] != found[region]);
            let Some((_, input)) = replaced else {
                return self.difference(region, &after[region], &found[region]).is_none();
            };
            let (size, mut expected) = (self.element_size(region), after[region].clone());
            let numbers = [&before[region], input, &found[region]].map(|it| it.chunks(size));
            let [before, input, left] = numbers;
            for (expected, ((before, input), left)) in
                expected.chunks_mut(size).zip(before.zip(input).zip(left))
            {
                if expected == before && input == left {
                    expected.copy_from_slice(left);
                }
            }
            self.difference(region, &expected, &found[region]).is_none()
        })
    }

    /// Numbers between 1 and 2, for a region whose floating-point numbers are all the same.
    pub fn varied(&self, region: usize, bytes: &[u8]) -> Option<Vec<u8>> {
        let element = self.elements[region].filter(|it| it.is_float())?;
        let (stride, mut rng) = (element.stride(), fastrand::Rng::with_seed(region as u64));
        let is_uniform = bytes.len() > stride && bytes[stride..] == bytes[..bytes.len() - stride];
        // They have few digits, so that sums are exact in any order.
        let numbers = (0..61).map(|_| 1.0 + f32::from(rng.u8(..16)) / 16.0);
        let pattern: Vec<_> = numbers
            .flat_map(|it| match element.size {
                2 => half::f16::from_f32(it).to_le_bytes().to_vec(),
                4 => it.to_le_bytes().into(),
                _ => f64::from(it).to_le_bytes().into(),
            })
            .collect();
        is_uniform
            .then(|| pattern.repeat(bytes.len().div_ceil(pattern.len()))[..bytes.len()].into())
    }
}
