//! Draws an array as a PNG. Numbers that are not finite have colours of their own.

use super::Array;
use crate::numbers::element::{Element, Number};
use anyhow::Result;
use std::io::Write;
use terminal::units;

/// A longer array of one dimension is folded into rows.
const WIDEST_ROW: u64 = 4096;

/// What has a colour of its own. If a pixel is several of these, the first counts.
const MARKS: [(&str, &str, [u8; 3]); 4] = [
    ("NaN", "magenta", [255, 0, 255]),
    ("inf", "red", [255, 0, 0]),
    ("-inf", "blue", [0, 0, 255]),
    ("no value", "dark green", [0, 80, 0]),
];
const NO_VALUE: usize = 3;

/// The numbers that are drawn as black and as white.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale(f64, f64);

/// The numbers that a value shows. A colour's alpha is left out.
fn shown(array: &Array, value: &[u8]) -> [f64; 3] {
    let Element { size, lanes: [lanes, _], .. } = array.element;
    let lane = |at: usize| array.element.read(&value[at * size..][..size]).to_f64();
    match lanes {
        1 => [lane(0); 3],
        2 => [lane(0), lane(1), lane(1)],
        _ => array.colours.map(lane),
    }
}

impl Scale {
    /// From the least finite number of these arrays to the greatest. Bytes are drawn as they are, and
    /// so are colours between 0 and 1.
    pub fn of(arrays: &[&Array]) -> Self {
        let element = arrays[0].element;
        let Self(least, most) = Self::range(arrays);
        match () {
            _ if element.scalar() == Element::BYTES && most > 1.0 => Self(0.0, 255.0),
            _ if element.lanes[0] > 2 && least >= 0.0 && most <= 1.0 => Self(0.0, 1.0),
            _ if least < most => Self(least, most),
            _ if least < 0.0 => Self(least, 0.0),
            _ => Self(0.0, if most > 0.0 { most } else { 1.0 }),
        }
    }

    /// For an array without negative numbers: the greatest is white, however small it is.
    pub fn from_zero(array: &Array) -> Self {
        Self(0.0, Some(Self::range(&[array]).1).filter(|&most| most > 0.0).unwrap_or(1.0))
    }

    fn range(arrays: &[&Array]) -> Self {
        let numbers =
            arrays.iter().flat_map(|it| it.values().flatten().flat_map(|own| shown(it, own)));
        let finite = numbers.filter(|it| it.is_finite());
        finite.fold(Self(f64::INFINITY, f64::NEG_INFINITY), |all, it| {
            Self(all.0.min(it), all.1.max(it))
        })
    }

    fn brightness(self, number: f64) -> u8 {
        // The halves of two finite numbers have a finite difference.
        let share = (number / 2.0 - self.0 / 2.0) / (self.1 / 2.0 - self.0 / 2.0);
        (share * 255.0).round() as u8
    }
}

fn mark(array: &Array, value: &[u8]) -> Option<usize> {
    let marks = array.lanes(value).filter_map(|number| match number.to_f64() {
        f64::INFINITY => Some(1),
        f64::NEG_INFINITY => Some(2),
        number => number.is_nan().then_some(0),
    });
    marks.min()
}

/// Returns the legend. The slices of three dimensions lie one below the other.
pub fn write(array: &Array, scale: Scale, out: &mut dyn Write) -> Result<Vec<String>> {
    let count: u64 = array.sides.iter().product();
    let is_folded = count == array.sides[0] && count > WIDEST_ROW;
    let width = if is_folded { count.isqrt().next_power_of_two() } else { array.sides[0] };
    let height = count.div_ceil(width);
    let (mut pixels, mut marked) = (Vec::new(), [0; MARKS.len()]);
    for value in array.values() {
        match value.ok_or(NO_VALUE).and_then(|it| mark(array, it).map_or(Ok(it), Err)) {
            Ok(value) => pixels.push(shown(array, value).map(|it| scale.brightness(it))),
            Err(mark) => {
                marked[mark] += 1;
                pixels.push(MARKS[mark].2);
            }
        }
    }
    pixels.resize((width * height) as usize, MARKS[NO_VALUE].2);
    out.write_all(&lodepng::encode24(pixels.as_flattened(), width as usize, height as usize)?)?;

    let show = |number: f64| match array.element.is_float() {
        true => array.element.show(Number::Real(number)),
        false => number.to_string(),
    };
    let mut legend = vec![format!("black is {} and white {}", show(scale.0), show(scale.1))];
    legend.extend(is_folded.then(|| format!("folded into rows of {width}")));
    legend.extend((array.element.lanes[0] > 4).then(|| "lanes 0 to 2 are drawn".into()));
    for ((what, colour, _), count) in MARKS.iter().zip(marked).filter(|it| it.1 > 0) {
        legend.push(format!("{what} is {colour} ({})", units::counted(count, "pixel")));
    }
    Ok(legend)
}

#[cfg(test)]
mod tests {
    use crate::arrays::Format;
    use crate::arrays::tests::floats;

    #[test]
    fn numbers_that_are_not_finite_stand_out_and_leave_the_scale_alone() {
        let values = [-f32::MAX, 0.0, f32::MAX, f32::NAN, f32::INFINITY, f32::NEG_INFINITY];
        let mut png = Vec::new();
        let legend = floats(&[3, 2], &values).write(Format::Png, None, &mut png).unwrap();
        let picture = lodepng::decode24(png).unwrap();
        let pixels: Vec<_> = picture.buffer.iter().map(|it| [it.r, it.g, it.b]).collect();
        assert_eq!((picture.width, picture.height), (3, 2));
        assert_eq!(pixels, [[0; 3], [128; 3], [255; 3], [255, 0, 255], [255, 0, 0], [0, 0, 255]]);
        assert!(legend.contains("NaN is magenta (1 pixel); inf is red"), "{legend}");
    }
}
