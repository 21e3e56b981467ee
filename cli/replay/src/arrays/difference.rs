//! What some memory should hold, what it does hold, and how far apart they are.

use super::{Array, Format, Layout, Scale, Shape};
use crate::numbers::element::{Element, Number};
use anyhow::Result;
use serde::Serialize;

#[derive(Clone, Serialize)]
pub struct ArrayPair {
    /// As "buffer#2 (out)".
    pub memory: String,
    pub expected: Array,
    pub got: Array,
}

/// Numbers with the same bits are no distance apart, even if they are NaNs or infinite.
fn subtract(element: Element, [expected, got]: [&[u8]; 2]) -> f64 {
    match (element.read(expected), element.read(got)) {
        _ if expected == got => 0.0,
        (Number::Whole(expected), Number::Whole(got)) => (got - expected) as f64,
        (expected, got) if expected.to_f64().is_nan() && got.to_f64().is_nan() => 0.0,
        (expected, got) => got.to_f64() - expected.to_f64(),
    }
}

impl ArrayPair {
    pub fn new(memory: String, sides: [Vec<u8>; 2], layout: Layout) -> Result<Self> {
        let [expected, got] = sides.map(|bytes| Array::of_memory(bytes, layout));
        Ok(Self { memory, expected: expected?, got: got? })
    }

    /// The same numbers in the shape that the user has given, if any.
    pub fn with_shape(self, shape: Option<&Shape>) -> Result<Self> {
        let Some(shape) = shape else { return Ok(self) };
        let [expected, got] = [self.expected, self.got].map(|it| it.with_sides(shape.0.clone()));
        Ok(Self { memory: self.memory, expected: expected?, got: got? })
    }

    /// For each value, `got - expected` in each lane.
    fn differences(&self) -> impl Iterator<Item = impl Iterator<Item = f64>> {
        let element = self.got.element;
        let pairs = self.expected.values().flatten().zip(self.got.values().flatten());
        pairs.map(move |(expected, got)| {
            let lanes = expected.chunks_exact(element.size).zip(got.chunks_exact(element.size));
            lanes.take(element.lanes[0]).map(move |(one, other)| subtract(element, [one, other]))
        })
    }

    /// `got - expected`, as doubles.
    pub fn difference(&self) -> Array {
        let bytes = self.differences().flatten().flat_map(f64::to_le_bytes).collect();
        let element = Element::float(8).packed(self.got.element.lanes[0]);
        Array::new(element, self.got.sides.clone(), bytes)
    }

    /// For each value, the largest absolute difference among its lanes.
    fn distance(&self) -> Array {
        let largest = self.differences().map(|lanes| lanes.map(f64::abs).max_by(f64::total_cmp));
        let bytes = largest.flat_map(|it| it.unwrap_or(0.0).to_le_bytes()).collect();
        Array::new(Element::float(8), self.got.sides.clone(), bytes)
    }

    /// Calls `write` with the name, the array and the scale of each of the three files. Pictures of the
    /// two sides share a scale.
    pub fn write_each(
        &self,
        format: Format,
        mut write: impl FnMut(&str, &Array, Option<Scale>) -> Result<()>,
    ) -> Result<()> {
        let is_picture = format == Format::Png;
        let shared = is_picture.then(|| Scale::of(&[&self.expected, &self.got]));
        write("expected", &self.expected, shared)?;
        write("got", &self.got, shared)?;
        let difference = if is_picture { self.distance() } else { self.difference() };
        write("difference", &difference, is_picture.then(|| Scale::from_zero(&difference)))
    }
}
