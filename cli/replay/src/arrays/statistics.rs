//! Sums an array up: its range, a histogram, and where its numbers are not finite.

use super::Array;
use crate::numbers::element::{Element, Number};
use serde::Serialize;
use terminal::units;

const BINS: usize = 10;

/// The most places that are listed of each kind of number that is not finite.
const MAX_PLACES: usize = 8;

/// The characters of the longest bar.
const BAR: u64 = 40;

/// A number, and the first place that has it.
#[derive(Clone, Serialize)]
pub struct Extreme {
    pub value: Number,
    pub at: Vec<u64>,
}

/// Whole numbers from `from` up to and including `to`. Of other numbers, only the last bin has its `to`.
#[derive(Clone, Serialize)]
pub struct Bin {
    pub from: Number,
    pub to: Number,
    pub count: u64,
}

/// The values that have some kind of number in any lane.
#[derive(Clone, Default, Serialize)]
pub struct Places {
    pub count: u64,
    pub first: Vec<Vec<u64>>,
}

/// The range, the mean and the histogram are those of the finite numbers, in all lanes.
#[derive(Clone, Serialize)]
pub struct Statistics {
    #[serde(skip)]
    element: Element,
    pub min: Option<Extreme>,
    pub max: Option<Extreme>,
    pub mean: Option<f64>,
    pub histogram: Vec<Bin>,
    pub nans: Places,
    pub infinities: Places,
}

/// As `(3,4)`.
pub fn coordinates(place: &[u64]) -> String {
    format!("({})", place.iter().map(u64::to_string).collect::<Vec<_>>().join(","))
}

/// Each finite number, with the index of its value.
fn finite(array: &Array) -> impl Iterator<Item = (u64, Number)> {
    let values = (0..).zip(array.values()).filter_map(|(index, value)| Some((index, value?)));
    let numbers = values.flat_map(|(index, value)| array.lanes(value).map(move |it| (index, it)));
    numbers.filter(|(_, number)| number.to_f64().is_finite())
}

fn empty_bins(least: Number, most: Number) -> Vec<Bin> {
    let bin = |from, to| Bin { from, to, count: 0 };
    if let (Number::Whole(least), Number::Whole(most)) = (least, most) {
        let width = (most - least) / BINS as i128 + 1;
        let starts = (0..).map(|it| least + it * width).take_while(|&start| start <= most);
        return starts
            .map(|it| bin(Number::Whole(it), Number::Whole(most.min(it + width - 1))))
            .collect();
    }
    let count = if least == most { 1 } else { BINS };
    let edge = |at: usize| {
        let share = at as f64 / count as f64;
        Number::Real(least.to_f64() * (1.0 - share) + most.to_f64() * share)
    };
    (0..count).map(|at| bin(edge(at), edge(at + 1))).collect()
}

impl Places {
    fn of(array: &Array, is_it: fn(f64) -> bool) -> Self {
        let mut places = Self::default();
        for (index, value) in (0..).zip(array.values()) {
            if value.is_some_and(|it| array.lanes(it).any(|number| is_it(number.to_f64()))) {
                places.count += 1;
                places.first.extend((places.first.len() < MAX_PLACES).then(|| array.place(index)));
            }
        }
        places
    }

    fn line(&self, what: &str) -> Option<String> {
        let listed: Vec<_> = self.first.iter().map(|it| coordinates(it)).collect();
        let more = if self.count > listed.len() as u64 { " …" } else { "" };
        let count = units::count(self.count);
        (self.count > 0).then(|| format!("{what}: {count}, at {}{more}", listed.join(" ")))
    }
}

impl Statistics {
    pub fn of(array: &Array) -> Self {
        let ends = finite(array).map(|it| [it; 2]).reduce(|[least, most], [it, _]| {
            [if it.1 < least.1 { it } else { least }, if it.1 > most.1 { it } else { most }]
        });
        let mut histogram = ends.map_or(Vec::new(), |[least, most]| empty_bins(least.1, most.1));
        let (mut sum, mut count) = (0.0, 0u64);
        for (_, number) in finite(array) {
            let bin = histogram.partition_point(|it| it.from <= number).saturating_sub(1);
            histogram[bin].count += 1;
            (sum, count) = (sum + number.to_f64(), count + 1);
        }
        let [min, max] = [0, 1]
            .map(|end| ends.map(|it| Extreme { value: it[end].1, at: array.place(it[end].0) }));
        Self {
            element: array.element,
            min,
            max,
            mean: (count > 0).then(|| sum / count as f64),
            histogram,
            nans: Places::of(array, f64::is_nan),
            infinities: Places::of(array, f64::is_infinite),
        }
    }

    fn bars(&self) -> Vec<String> {
        // The edges of bins get three digits of a bin's width.
        let width = self.histogram.first().map_or(0.0, |it| it.to.to_f64() - it.from.to_f64());
        let decimals =
            Some((2.0 - width.log10().floor()).max(0.0)).filter(|&it| it <= 8.0 && width < 1e9);
        let show = |number| match (number, decimals) {
            (Number::Real(real), Some(decimals)) => format!("{real:.*}", decimals as usize),
            _ => self.element.show(number),
        };
        let label = |bin: &Bin| match bin.from == bin.to {
            true => show(bin.from),
            false => format!("{} to {}", show(bin.from), show(bin.to)),
        };
        let labels: Vec<_> = self.histogram.iter().map(label).collect();
        let width = labels.iter().map(String::len).max().unwrap_or(0);
        let tallest = self.histogram.iter().map(|it| it.count).max().unwrap_or(1);
        let digits = units::count(tallest).len();
        let rows = labels.iter().zip(&self.histogram).map(|(label, bin)| {
            let bar = "#".repeat((bin.count * BAR).div_ceil(tallest) as usize);
            format!("  {label:>width$}  {:>digits$} {bar}", units::count(bin.count))
                .trim_end()
                .into()
        });
        rows.collect()
    }

    pub fn lines(&self) -> Vec<String> {
        let show =
            |it: &Extreme| format!("{} at {}", self.element.show(it.value), coordinates(&it.at));
        let mut lines = Vec::new();
        if let (Some(min), Some(max), Some(mean)) = (&self.min, &self.max, self.mean) {
            let mean =
                if self.element.size == 8 { mean.to_string() } else { (mean as f32).to_string() };
            lines.push(format!("min {}, max {}, mean {mean}", show(min), show(max)));
            lines.extend(self.bars());
        }
        let nans = self.nans.line("NaN");
        lines.extend(nans.or_else(|| self.element.is_float().then(|| "NaN: none".into())));
        lines.extend(self.infinities.line("infinite"));
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arrays::tests::floats;

    #[test]
    fn values_that_are_absent_or_not_finite_stay_out_of_the_range() {
        let mut array = floats(&[3, 2], &[1.0, 99.0, f32::NAN, 11.0, f32::INFINITY, 3.0]);
        (array.is_present, array.origin) = (Some((0..6).map(|it| it != 1).collect()), vec![10, 0]);
        let statistics = Statistics::of(&array);
        let (counts, lines) = (statistics.histogram.iter().map(|it| it.count), statistics.lines());
        assert_eq!(Vec::from_iter(counts), [1, 0, 1, 0, 0, 0, 0, 0, 0, 1]);
        assert_eq!(lines[0], "min 1.0 at (10,0), max 11.0 at (10,1), mean 5");
        assert_eq!(lines[11..], ["NaN: 1, at (12,0)", "infinite: 1, at (11,1)"]);
    }

    #[test]
    fn whole_numbers_are_binned_exactly() {
        let bytes = [u64::MAX, u64::MAX - 2, u64::MAX].map(u64::to_le_bytes).concat();
        let statistics = Statistics::of(&Array::new("ulong".parse().unwrap(), vec![3], bytes));
        assert_eq!(Vec::from_iter(statistics.histogram.iter().map(|it| it.count)), [1, 0, 2]);
    }
}
