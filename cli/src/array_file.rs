//! Writes arrays to the files that the user names, or draws them for a page.

use anyhow::Result;
use output::export::destination::Destination;
use output::report::kernels::{Part, Picture};
use replay::arrays::difference::ArrayPair;
use replay::arrays::{Array, Format, Scale};
use std::path::{Path, PathBuf};

/// `out.png` and "got" give `out.got.png`.
pub fn variant(path: &Path, name: &str) -> PathBuf {
    path.with_extension(name).with_added_extension(path.extension().unwrap_or_default())
}

fn write(array: &Array, path: &Path, scale: Option<Scale>) -> Result<String> {
    let format = Format::required(path)?;
    let legend = Destination::fill(path, |file| array.write(format, scale, &mut file.writer()?))?;
    Ok(format!("Wrote {path:?}: {legend}."))
}

/// Returns a line for each file. NumPy's arrays have no gaps, so a second file tells where the values are.
pub fn save(array: &Array, path: &Path) -> Result<Vec<String>> {
    let mut lines = vec![write(array, path, None)?];
    if let Some(mask) = array.mask().filter(|_| Format::of(path) == Some(Format::Npy)) {
        let path = variant(path, "mask");
        write(&mask, &path, None)?;
        lines.push(format!("Wrote {path:?}: 1 where there is a value, and 0 elsewhere."));
    }
    Ok(lines)
}

/// Writes the expected numbers, those that came out, and their difference.
pub fn save_pair(pair: &ArrayPair, path: &Path) -> Result<Vec<String>> {
    let mut lines = vec![format!("{}:", pair.memory)];
    pair.write_each(Format::required(path)?, |name, array, scale| {
        write(array, &variant(path, name), scale).map(|line| lines.push(line))
    })?;
    Ok(lines)
}

pub fn picture(name: &str, array: &Array, scale: Option<Scale>) -> Result<Picture> {
    let mut png = Vec::new();
    let legend = array.write(Format::Png, scale, &mut png)?;
    Ok(Picture::new(name, legend, &png))
}

/// The three pictures that [`save_pair`] would write.
pub fn pictures(pair: &ArrayPair) -> Result<Part> {
    let mut pictures = Vec::new();
    pair.write_each(Format::Png, |name, array, scale| {
        picture(name, array, scale).map(|it| pictures.push(it))
    })?;
    Ok(Part::Pictures { title: pair.memory.clone(), pictures })
}
