//! Compares the bytes that a replay left in memory with the expected ones, as numbers.

use crate::numbers::element::{Element, Number, Sample};
use anyhow::{Context, Result};
use serde::Serialize;
use std::time::{Duration, Instant};

/// A launch's own variation explains a floating-point difference that is up to this many times larger.
const VARIATION_FACTOR: f64 = 1000.0;

/// The turns in which a launch that differs is run again: at least 3, and up to 200 within 2 seconds.
pub fn repeats() -> impl Iterator<Item = u32> {
    let began = Instant::now();
    (0..200).take_while(move |&done| done < 3 || began.elapsed() < Duration::from_secs(2))
}

/// How numbers are compared.
#[derive(Clone, Copy, clap::Args)]
pub struct Tolerance {
    /// Floating-point outputs may differ by this share
    #[arg(long = "tolerance", value_name = "SHARE", default_value = "1e-5", value_parser = amount)]
    pub relative: f64,
    /// Any output may differ by this much
    #[arg(long = "absolute-tolerance", value_name = "AMOUNT", default_value = "0", value_parser = amount)]
    pub absolute: f64,
    /// Compare all memory as this type, whatever the kernels declare
    #[arg(long = "type", value_name = "TYPE")]
    pub element: Option<Element>,
}

impl Tolerance {
    pub const EXACT: Self = Self { relative: 0.0, absolute: 0.0, element: None };

    /// The type as which memory is compared. None if that is unknown.
    fn element(self, declared: Option<Element>, size: usize) -> Option<Element> {
        [self.element, declared].into_iter().flatten().find(|it| size.is_multiple_of(it.size))
    }

    /// Whether any other bytes in such memory are beyond the tolerance.
    pub fn demands_same_bytes(self, declared: Option<Element>, size: usize) -> bool {
        let element = self.element(declared, size);
        let has_padding = element.is_some_and(|it| it.lanes[0] < it.lanes[1]);
        let is_whole = element.is_some_and(|it| !it.is_float());
        !has_padding && self.absolute == 0.0 && (is_whole || self.relative == 0.0)
    }

    /// How far apart two numbers with other bits are, and whether that is within the tolerance.
    fn measure(self, old: Number, new: Number) -> (f64, bool) {
        let (distance, allowed) = match (old, new) {
            // Devices may choose the sign of a zero and the bits of a NaN, but a later kernel can tell.
            (Number::Real(old), Number::Real(new))
                if old == new || (old.is_nan() && new.is_nan()) =>
            {
                return (0.0, self.relative > 0.0 || self.absolute > 0.0);
            }
            (Number::Real(old), Number::Real(new)) => {
                ((old - new).abs(), self.absolute.max(self.relative * old.abs().max(new.abs())))
            }
            (Number::Whole(old), Number::Whole(new)) => (old.abs_diff(new) as f64, self.absolute),
            _ => (f64::INFINITY, 0.0),
        };
        if distance.is_finite() { (distance, distance <= allowed) } else { (f64::INFINITY, false) }
    }

    /// Whether bytes of an unknown type are within the tolerance if each word has a suitable type.
    fn may_allow(self, old: &[u8], new: &[u8]) -> bool {
        let allows = |element: Element, old: &[u8], new: &[u8]| {
            let mut pairs = old.chunks(element.size).zip(new.chunks(element.size));
            old.len().is_multiple_of(element.size)
                && pairs.all(|(old, new)| {
                    // Small integers read as subnormal numbers, which kernels seldom compute.
                    old == new
                        || (!element.is_subnormal(old) || !element.is_subnormal(new))
                            && self.measure(element.read(old), element.read(new)).1
                })
        };
        let types = [Element::BYTES, Element::float(2), Element::float(4), Element::float(8)];
        let mut words = old.chunks(8).zip(new.chunks(8));
        words.all(|(old, new)| old == new || types.iter().any(|&it| allows(it, old, new)))
    }
}

fn amount(text: &str) -> Result<f64> {
    text.parse().ok().filter(|number| *number >= 0.0).context("a tolerance is a number from 0 up")
}

/// The names of the fields are keys of `replay --json`.
#[derive(Default, Serialize)]
pub struct Comparison {
    pub memory: String,
    pub r#type: String,
    /// The numbers in it. Each lane of a vector counts.
    pub count: u64,
    pub differing: u64,
    /// Those that are not the same, but within the tolerance.
    pub close: u64,
    pub first: Option<Difference>,
    /// The first that is not the same, within the tolerance or not.
    #[serde(skip)]
    pub first_inexact: Option<Difference>,
    /// Without a type, the numbers are bytes.
    pub is_type_known: bool,
    /// Among the finite ones that are not the same.
    pub largest_difference: f64,
    /// The same among all floating-point numbers, and None for other types.
    #[serde(skip)]
    float_distance: Option<f64>,
    /// Whether the captured launch changed it.
    pub was_written: bool,
    /// Its differences may be within the tolerance, or not be the kernel's fault.
    pub is_in_doubt: bool,
    /// The numbers that the captured kernel writes and the replayed one does not.
    pub unwritten: u64,
}

#[derive(Clone, Serialize)]
pub struct Difference {
    pub element: u64,
    /// For a vector or a pixel.
    pub lane: Option<usize>,
    pub captured: Sample,
    pub replayed: Sample,
    /// How many steps of their type two floating-point numbers are apart.
    pub ulps: Option<u64>,
}

impl Comparison {
    /// `declared` is None if the type is unknown.
    pub fn of(
        memory: String,
        declared: Option<Element>,
        [old, new]: [&[u8]; 2],
        tolerance: Tolerance,
    ) -> Self {
        let known = tolerance.element(declared, old.len());
        let element = known.unwrap_or(Element::BYTES);
        let mut output = Self {
            memory,
            r#type: element.to_string(),
            is_type_known: known.is_some(),
            float_distance: element.is_float().then_some(0.0),
            ..Self::default()
        };
        output.compare(element, old, new, known.map_or(Tolerance::EXACT, |_| tolerance));
        output.is_in_doubt = known.is_none() && old != new && tolerance.may_allow(old, new);
        output
    }

    fn compare(&mut self, element: Element, old: &[u8], new: &[u8], tolerance: Tolerance) {
        let pairs = old.chunks_exact(element.size).zip(new.chunks_exact(element.size)).enumerate();
        let [lanes, room] = element.lanes;
        // The fourth lane of a vector of three is padding.
        for (index, (old, new)) in pairs.filter(|(index, _)| index % room < lanes) {
            self.count += 1;
            if old == new {
                continue;
            }
            let (distance, is_close) = tolerance.measure(element.read(old), element.read(new));
            self.float_distance = self.float_distance.map(|largest| largest.max(distance));
            if distance.is_finite() {
                self.largest_difference = self.largest_difference.max(distance);
            }
            let difference = || {
                let [captured, replayed] = element.samples([old, new]);
                Difference {
                    element: (index / room) as u64,
                    lane: (lanes > 1).then_some(index % room),
                    captured,
                    replayed,
                    ulps: element
                        .ulps(old, new)
                        .filter(|_| distance.is_normal() || distance.is_subnormal()),
                }
            };
            self.first_inexact.get_or_insert_with(difference);
            if is_close {
                self.close += 1;
            } else {
                self.differing += 1;
                self.first.get_or_insert_with(difference);
            }
        }
    }

    /// Whether these differences may be only the `variation` between two runs from the same inputs.
    pub fn is_explained_by(&self, variation: &Self) -> bool {
        variation.first_inexact.is_some()
            && self.float_distance <= variation.float_distance.map(|it| it * VARIATION_FACTOR)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DEFAULT: Tolerance = Tolerance { relative: 1e-5, ..Tolerance::EXACT };

    fn compared(ty: &str, sides: [&[f32]; 2], tolerance: Tolerance) -> Comparison {
        let [old, new] =
            sides.map(|all| Vec::from_iter(all.iter().flat_map(|it| it.to_le_bytes())));
        Comparison::of(String::new(), ty.parse().ok(), [&old, &new], tolerance)
    }

    #[test]
    fn other_zeros_and_nans_are_close_and_never_the_same() {
        let captured = [f32::NAN, 0.0, 1000.0, f32::INFINITY, 1.0, 1.0];
        let replayed = [-f32::NAN, -0.0, 1000.001, f32::MAX, f32::NAN, 1.5];
        let output = compared("float2", [&captured, &replayed], DEFAULT);
        assert_eq!(output.first_inexact.unwrap().replayed.to_string(), "NaN(0xffc00000)");
        assert_eq!(
            (output.count, output.close, output.differing, output.largest_difference),
            (6, 3, 3, 0.5)
        );
        let first = output.first.unwrap();
        assert_eq!(
            (first.element, first.lane, &first.captured.to_string()[..]),
            (1, Some(1), "inf")
        );
        assert_eq!(compared("float", [&captured, &replayed], Tolerance::EXACT).differing, 6);
    }

    #[test]
    fn bytes_of_an_unknown_type_are_in_doubt_only_if_they_may_be_rounded_numbers() {
        let is_in_doubt = |old, new| compared("", [&[old, 0.0], &[new, 0.0]], DEFAULT).is_in_doubt;
        assert!(is_in_doubt(1.0, 1f32.next_up()));
        assert!(!is_in_doubt(1.0, 1.5));
        assert!(!is_in_doubt(f32::from_bits(1_000_000), f32::from_bits(1_000_001)));
    }

    #[test]
    fn a_variation_in_the_last_bit_explains_no_large_difference() {
        let from_one = |other| compared("float", [&[1.0], &[other]], DEFAULT);
        assert!(from_one(1.00002).is_explained_by(&from_one(1f32.next_up())));
        assert!(!from_one(2.0).is_explained_by(&from_one(1f32.next_up())));
    }
}
