//! Holds what a replay left in memory against what the captured launch did.

use super::capture::{self, Capture};
use super::element::{Element, Number};
use anyhow::{Context, Result};
use collector::format::capture::Shape;
use serde::Serialize;
use std::path::Path;

/// How numbers are compared.
#[derive(Clone, Copy, clap::Args)]
pub struct Tolerance {
    /// Floating-point outputs may differ by this share
    #[arg(long = "tolerance", value_name = "SHARE", default_value = "1e-5", value_parser = amount)]
    pub relative: f64,
    /// Any output may differ by this much
    #[arg(long = "absolute-tolerance", value_name = "AMOUNT", default_value = "0", value_parser = amount)]
    pub absolute: f64,
    /// Compare memory whose type is unknown as this
    #[arg(long = "type", value_name = "TYPE", default_value = "uchar")]
    pub unknown: Element,
}

impl Tolerance {
    pub const EXACT: Self = Self { relative: 0.0, absolute: 0.0, unknown: Element::BYTES };
}

fn amount(text: &str) -> Result<f64> {
    text.parse().ok().filter(|number| *number >= 0.0).context("a tolerance is a number from 0 up")
}

/// The names of the fields are keys of `replay --json`.
#[derive(Default, Serialize)]
pub struct Output {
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
    /// Without a type, the numbers are bytes or what `--type` says.
    pub is_type_known: bool,
    /// Among the finite ones that are not the same.
    pub largest_difference: f64,
    /// Whether the captured launch changed it.
    pub was_written: bool,
}

#[derive(Clone, Serialize)]
pub struct Difference {
    pub element: u64,
    /// For a vector or a pixel.
    pub lane: Option<usize>,
    pub captured: String,
    pub replayed: String,
    /// How many steps of their type two floating-point numbers are apart.
    pub ulps: Option<u64>,
}

impl Output {
    /// `element` is None if the type is unknown.
    pub fn of(
        memory: String,
        element: Option<Element>,
        [old, new]: [&[u8]; 2],
        tolerance: Tolerance,
    ) -> Self {
        let fitting = Some(element.unwrap_or(tolerance.unknown))
            .filter(|it| old.len().is_multiple_of(it.size));
        let (is_type_known, element) =
            (element.and(fitting).is_some(), fitting.unwrap_or(Element::BYTES));
        let mut output =
            Self { memory, r#type: element.to_string(), is_type_known, ..Self::default() };
        compare(element, old, new, tolerance, &mut output);
        output
    }
}

fn compare(
    element: Element,
    captured: &[u8],
    replayed: &[u8],
    tolerance: Tolerance,
    output: &mut Output,
) {
    let pairs =
        captured.chunks_exact(element.size).zip(replayed.chunks_exact(element.size)).enumerate();
    let [lanes, room] = element.lanes;
    // The fourth lane of a vector of three is padding.
    for (index, (old, new)) in pairs.filter(|(index, _)| index % room < lanes) {
        output.count += 1;
        if old == new {
            continue;
        }
        let (ulps, old, new) = (element.ulps(old, new), element.read(old), element.read(new));
        let (distance, allowed) = match (old, new) {
            // Devices differ in the bits of a NaN, and in the sign of zero.
            (Number::Real(old), Number::Real(new))
                if old == new || (old.is_nan() && new.is_nan()) =>
            {
                continue;
            }
            (Number::Real(old), Number::Real(new)) => (
                (old - new).abs(),
                tolerance.absolute.max(tolerance.relative * old.abs().max(new.abs())),
            ),
            (Number::Whole(old), Number::Whole(new)) => {
                (old.abs_diff(new) as f64, tolerance.absolute)
            }
            _ => continue,
        };
        if distance.is_finite() {
            output.largest_difference = output.largest_difference.max(distance);
        }
        let difference = || Difference {
            element: (index / room) as u64,
            lane: (lanes > 1).then_some(index % room),
            captured: element.show(old),
            replayed: element.show(new),
            ulps: ulps.filter(|_| distance.is_finite()),
        };
        output.first_inexact.get_or_insert_with(difference);
        if distance.is_finite() && distance <= allowed {
            output.close += 1;
            continue;
        }
        output.differing += 1;
        output.first.get_or_insert_with(difference);
    }
}

/// `types` are the driver's names for the parameters' types.
pub fn outputs(
    capture: &Capture,
    directory: &Path,
    types: &[String],
    tolerance: Tolerance,
) -> Result<Vec<Output>> {
    let mut outputs = Vec::new();
    for (position, region) in capture.launch.regions.iter().enumerate() {
        let of_argument = |index: usize| {
            let declared =
                capture.kernel.as_ref().and_then(|kernel| kernel.parameters().get(index));
            declared
                .and_then(|it| Element::parse(&it.ty))
                .or_else(|| Element::parse(types.get(index)?))
        };
        let element = match region.shape {
            Shape::Image { format, sides, .. } => Some(Element::of_image(
                format[1],
                region.size / sides.iter().product::<u64>().max(1),
            )),
            _ => capture.arguments_of(position).find_map(of_argument),
        };
        let read = |stage| std::fs::read(capture::file(directory, position, stage));
        let after = read("after")?;
        let output =
            Output::of(capture.name_of(position), element, [&after, &read("replayed")?], tolerance);
        outputs.push(Output { was_written: read("before")? != after, ..output });
    }
    Ok(outputs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nans_equal_each_other_and_nothing_else() {
        let bytes = |all: [f32; 6]| all.map(f32::to_le_bytes).concat();
        let captured = bytes([f32::NAN, 0.0, 1000.0, f32::INFINITY, 1.0, 1.0]);
        let replayed = bytes([-f32::NAN, -0.0, 1000.001, f32::MAX, f32::NAN, 1.5]);
        let tolerance = Tolerance { relative: 1e-5, absolute: 0.0, unknown: Element::BYTES };
        let output =
            Output::of(String::new(), "float2".parse().ok(), [&captured, &replayed], tolerance);
        assert_eq!(output.first_inexact.unwrap().ulps, Some(16));
        assert_eq!(
            (output.count, output.close, output.differing, output.largest_difference),
            (6, 1, 3, 0.5)
        );
        let first = output.first.unwrap();
        assert_eq!((first.element, first.lane, &first.captured[..]), (1, Some(1), "inf"));
    }
}
