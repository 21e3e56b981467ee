//! Writes what `tune` has found.

pub mod overrides;
pub mod text;

use crate::result::{Speedup, VariantResult};
use collector::overrides::spell_sizes;

/// As "2.83 times as fast (2.79 to 2.87)".
fn times_as_fast(Speedup { ratio, range: [least, most], .. }: Speedup) -> String {
    format!("{ratio:.2} times as fast ({least:.2} to {most:.2})")
}

fn local_size(variant: &VariantResult) -> String {
    spell_sizes(variant.local_size.as_deref().unwrap_or_default())
}
