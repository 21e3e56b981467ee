//! `save`, at the host's prompt and in a kernel alike.

use crate::array_file;
use anyhow::{Context, Result, ensure};
use output::export::destination::Destination;
use replay::arrays::{Array, Format, Layout, Shape};
use replay::numbers::element::Element;
use std::io::Write;
use std::path::Path;
use terminal::units;

pub struct SaveRequest<'a> {
    path: &'a Path,
    element: Option<Element>,
    shape: Option<Shape>,
}

impl<'a> SaveRequest<'a> {
    /// `layout` has a type, a shape, both or neither.
    pub fn parse(file: &'a str, layout: &[&str]) -> Result<Self> {
        let mut request = Self { path: Path::new(file), element: None, shape: None };
        for word in layout {
            let was_given = match word.starts_with(|it: char| it.is_ascii_digit()) {
                true => request.shape.replace(word.parse().map_err(anyhow::Error::msg)?).is_some(),
                false => {
                    request.element.replace(word.parse().map_err(anyhow::Error::msg)?).is_some()
                }
            };
            ensure!(
                !was_given,
                "after the file come only one type and one shape, as in `float4 640x480`"
            );
        }
        ensure!(
            layout.is_empty() || Format::of(request.path).is_some(),
            "raw bytes have no type and no shape; end the file's name in .png, .npy or .csv"
        );
        Ok(request)
    }

    /// `known` is what the memory's kernel tells of it. An existing file is replaced only by a complete one.
    pub fn write(&self, name: &str, bytes: Vec<u8>, known: Layout) -> Result<String> {
        if Format::of(self.path).is_none() {
            Destination::fill(self.path, |file| {
                let mut out = file.writer()?;
                Ok(out.write_all(&bytes).and_then(|()| out.flush())?)
            })?;
            let size = units::exact_bytes(bytes.len() as u64);
            return Ok(format!("Wrote {size} of {name} to {:?}.", self.path));
        }
        let layout =
            Layout { element: self.element.or(known.element), shape: self.shape.as_ref(), ..known };
        let array =
            Array::of_memory(bytes, layout).with_context(|| format!("cannot save {name}"))?;
        let mut lines = array_file::save(&array, self.path)?;
        if layout.element.is_none() && layout.image.is_none() {
            lines.push("Its type is unknown, so these are bytes. A type such as `float` may follow the file.".into());
        }
        Ok(lines.join("\n"))
    }
}
