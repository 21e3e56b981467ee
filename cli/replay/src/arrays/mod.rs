//! Numbers with a shape: the contents of a buffer or an image, or one value for each work-item.
//! An [`Array`] can be summed up, and written as a picture, for NumPy, or as a table.

mod csv;
pub mod difference;
mod npy;
mod picture;
pub mod statistics;

use crate::numbers::element::{Element, Number};
use crate::script::Image;
use anyhow::{Context, Result, ensure};
use collector::api::constants::*;
use serde::Serialize;
use std::io::Write;
use std::path::Path;
use terminal::units;

pub use picture::Scale;

/// The kind of file that an array is written to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Png,
    Npy,
    Csv,
}

impl Format {
    /// The format that a file's extension names.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "png" => Some(Self::Png),
            "npy" => Some(Self::Npy),
            "csv" => Some(Self::Csv),
            _ => None,
        }
    }

    pub fn required(path: &Path) -> Result<Self> {
        Self::of(path).with_context(|| format!("{path:?} must end in .png, .npy or .csv"))
    }
}

/// A width, a height and a depth, as the user gives them.
#[derive(Clone, Debug, PartialEq)]
pub struct Shape(pub Vec<u64>);

impl std::str::FromStr for Shape {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let sides = text.split(['x', 'X']).map(|side| side.parse().ok().filter(|&it| it > 0));
        let sides = sides.collect::<Option<Vec<u64>>>().filter(|it| it.len() <= 3);
        sides
            .map(Self)
            .ok_or(format!("{text:?} is no shape, such as 640x480: the width comes first"))
    }
}

/// What is known of the layout of some memory.
#[derive(Clone, Copy, Default)]
pub struct Layout<'a> {
    /// The type that the user or the kernel gives it.
    pub element: Option<Element>,
    /// The shape that the user gives it.
    pub shape: Option<&'a Shape>,
    pub image: Option<Image>,
    /// That of a launch which uses it.
    pub global_size: &'a [u64],
}

#[derive(Clone, Serialize)]
pub struct Array {
    pub element: Element,
    /// The first varies fastest, as in OpenCL's sizes.
    pub sides: Vec<u64>,
    /// The coordinates of the first value.
    pub origin: Vec<u64>,
    pub bytes: Vec<u8>,
    /// Whether each value exists. None if all do.
    pub is_present: Option<Vec<bool>>,
    /// The lanes that hold red, green and blue.
    pub colours: [usize; 3],
}

fn product(sides: &[u64]) -> Option<u64> {
    sides.iter().try_fold(1, |all: u64, &side| all.checked_mul(side))
}

impl Array {
    pub fn new(element: Element, sides: Vec<u64>, bytes: Vec<u8>) -> Self {
        let origin = vec![0; sides.len()];
        Self { element, sides, origin, bytes, is_present: None, colours: [0, 1, 2] }
    }

    /// Without a shape, an image has its own. A buffer has the global size if it has as many values.
    pub fn of_memory(bytes: Vec<u8>, layout: Layout) -> Result<Self> {
        let element = layout.element.or(layout.image.map(|it| it.element()));
        let element = element.unwrap_or(Element::BYTES);
        let count = (bytes.len() / element.stride()) as u64;
        let of_image = layout.image.map(|image| {
            let used = image.sides.iter().rposition(|&side| side > 1).map_or(1, |last| last + 1);
            image.sides[..used].to_vec()
        });
        let mut known = of_image.into_iter().chain([layout.global_size.to_vec()]);
        let fits = |sides: &Vec<u64>| !sides.is_empty() && product(sides) == Some(count);
        let sides = layout.shape.map(|it| it.0.clone()).or_else(|| known.find(fits));
        ensure!(count > 0, "it is smaller than one {element}");
        let colours = match layout.image.filter(|_| element.lanes[0] == 4).map(|it| it.format[0]) {
            Some(order) if [CL_BGRA, CL_sBGRA].contains(&order) => [2, 1, 0],
            Some(CL_ARGB) => [1, 2, 3],
            Some(CL_ABGR) => [3, 2, 1],
            _ => [0, 1, 2],
        };
        let array = Self { colours, ..Self::new(element, vec![count], bytes) };
        array.with_sides(sides.unwrap_or(vec![count]))
    }

    /// Its first values, in another shape.
    pub fn with_sides(mut self, sides: Vec<u64>) -> Result<Self> {
        let (element, count) = (self.element, self.sides.iter().product());
        let needed = product(&sides).filter(|&needed| needed <= count).with_context(|| {
            let (all, shape) = (units::counted(count, "element"), units::sizes(&sides));
            format!("it has only {all} of {element}, too few for {shape}")
        })? as usize;
        self.bytes.truncate(needed * element.stride());
        self.is_present.iter_mut().for_each(|it| it.truncate(needed));
        Ok(Self { origin: vec![0; sides.len()], sides, ..self })
    }

    /// The bytes of each value, or None for one that does not exist.
    pub fn values(&self) -> impl Iterator<Item = Option<&[u8]>> {
        let all = self.bytes.chunks_exact(self.element.stride()).enumerate();
        all.map(|(at, value)| self.is_present.as_ref().is_none_or(|it| it[at]).then_some(value))
    }

    /// The numbers of one value.
    pub fn lanes(&self, value: &[u8]) -> impl Iterator<Item = Number> {
        let element = self.element;
        value.chunks_exact(element.size).take(element.lanes[0]).map(move |lane| element.read(lane))
    }

    /// The coordinates of the value at an index.
    pub fn place(&self, mut index: u64) -> Vec<u64> {
        let each = self.sides.iter().zip(&self.origin).map(|(side, origin)| {
            let coordinate = index % side;
            index /= side;
            origin + coordinate
        });
        each.collect()
    }

    /// Which values exist, as zeros and ones. None if all do.
    pub fn mask(&self) -> Option<Self> {
        let bytes = self.is_present.as_ref()?.iter().map(|&it| u8::from(it)).collect();
        Some(Self::new(Element::BYTES, self.sides.clone(), bytes))
    }

    /// Returns what the file holds, in words. A picture without a `scale` gets the array's own.
    pub fn write(
        &self,
        format: Format,
        scale: Option<Scale>,
        out: &mut dyn Write,
    ) -> Result<String> {
        let what = format!("{} of {}", units::sizes(&self.sides), self.element);
        let legend = match format {
            Format::Png => picture::write(self, scale.unwrap_or_else(|| Scale::of(&[self])), out)?,
            Format::Npy => npy::write(self, out)?,
            Format::Csv => csv::write(self, out).map(|()| Vec::new())?,
        };
        out.flush()?;
        Ok([vec![what], legend].concat().join("; "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    pub fn floats(sides: &[u64], values: &[f32]) -> Array {
        let bytes = values.iter().flat_map(|it| it.to_le_bytes()).collect();
        Array::new(Element::float(4), sides.into(), bytes)
    }

    #[test]
    fn a_buffer_has_the_global_size_only_if_that_fits() {
        let sides = |ty: &str, shape: &str| {
            let (element, shape) = (ty.parse().ok(), shape.parse().ok());
            let layout =
                Layout { element, shape: shape.as_ref(), image: None, global_size: &[4, 3] };
            Array::of_memory(vec![0; 48], layout).map(|it| it.sides).map_err(|it| it.to_string())
        };
        assert_eq!(sides("float", ""), Ok(vec![4, 3]));
        assert_eq!(sides("short", ""), Ok(vec![24]));
        assert_eq!(sides("uchar[3]", "4x4"), Ok(vec![4, 4]));
        assert_eq!(
            sides("uchar3", "4x4"),
            Err("it has only 12 elements of uchar3, too few for 4x4".into())
        );
    }
}
