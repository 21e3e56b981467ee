//! Holds what a replay left in memory against what the captured launch did.

use super::capture::{self, Capture};
use super::element::{Element, Number};
use anyhow::Result;
use collector::format::capture::Shape;
use serde::Serialize;
use std::path::Path;

/// How far apart two floating-point numbers may be.
#[derive(Clone, Copy)]
pub struct Tolerance {
    /// As a share of the larger.
    pub relative: f64,
    pub absolute: f64,
}

/// The names of the fields are keys of `replay --json`.
#[derive(Serialize)]
pub struct Output {
    pub memory: String,
    pub r#type: String,
    /// The numbers in it. Each lane of a vector counts.
    pub count: u64,
    pub differing: u64,
    /// Those that are not the same, but within the tolerance.
    pub close: u64,
    pub first: Option<Difference>,
    /// Among the finite ones that are not the same.
    pub largest_difference: f64,
    /// Whether the captured launch changed it.
    pub was_written: bool,
}

#[derive(Serialize)]
pub struct Difference {
    pub element: u64,
    /// For a vector or a pixel.
    pub lane: Option<usize>,
    pub captured: String,
    pub replayed: String,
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
        let (old, new) = (element.read(old), element.read(new));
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
        if distance.is_finite() && distance <= allowed {
            output.close += 1;
            continue;
        }
        output.differing += 1;
        output.first.get_or_insert_with(|| Difference {
            element: (index / room) as u64,
            lane: (lanes > 1).then_some(index % room),
            captured: element.show(old),
            replayed: element.show(new),
        });
    }
}

/// `types` are the driver's names for the parameters' types. `unknown` is for memory without one.
pub fn outputs(
    capture: &Capture,
    directory: &Path,
    types: &[String],
    unknown: Element,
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
            Shape::Image { format, sides, .. } => {
                Element::of_image(format[1], region.size / sides.iter().product::<u64>().max(1))
            }
            _ => capture.arguments_of(position).find_map(of_argument).unwrap_or(unknown),
        };
        let element =
            if region.size.is_multiple_of(element.size as u64) { element } else { Element::BYTES };
        let read = |stage| std::fs::read(capture::file(directory, position, stage));
        let after = read("after")?;
        let mut output = Output {
            memory: capture.name_of(position),
            r#type: element.to_string(),
            count: 0,
            differing: 0,
            close: 0,
            first: None,
            largest_difference: 0.0,
            was_written: read("before")? != after,
        };
        compare(element, &after, &read("replayed")?, tolerance, &mut output);
        outputs.push(output);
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
        let (memory, ty, first) = Default::default();
        let mut output = Output {
            memory,
            r#type: ty,
            count: 0,
            differing: 0,
            close: 0,
            first,
            largest_difference: 0.0,
            was_written: true,
        };
        compare(
            "float2".parse().unwrap(),
            &captured,
            &replayed,
            Tolerance { relative: 1e-5, absolute: 0.0 },
            &mut output,
        );
        assert_eq!(
            (output.count, output.close, output.differing, output.largest_difference),
            (6, 1, 3, 0.5)
        );
        let first = output.first.unwrap();
        assert_eq!((first.element, first.lane, &first.captured[..]), (1, Some(1), "inf"));
    }
}
