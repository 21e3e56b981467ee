//! What OpenCL C provides without a declaration. A name that is not known here is passed through, with an
//! unknown type.

mod effects;
mod names;
mod results;

pub use effects::{Count, Effect, ImageUse, MemoryUse, Mode, effect};
pub use names::{constant, named_type};
pub use results::result;

/// Whether a list with white space between its words has this one.
fn is_among(name: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|it| it == name)
}

/// What a function of the `vload` and `vstore` families moves.
struct VectorMove {
    is_store: bool,
    components: u8,
    /// The memory holds halves.
    is_half: bool,
    /// It is a `vloada` or a `vstorea`.
    is_aligned: bool,
}

impl VectorMove {
    fn of(name: &str) -> Option<Self> {
        let (is_store, rest) = match name.strip_prefix("vstore") {
            Some(rest) => (true, rest),
            None => (false, name.strip_prefix("vload")?),
        };
        let digits = rest.trim_start_matches('a').trim_start_matches("_half").split('_').next()?;
        let components = super::components_named(digits)?;
        Some(Self {
            is_store,
            components,
            is_half: rest.contains("_half"),
            is_aligned: rest.starts_with('a'),
        })
    }
}

/// The operation of an atomic function, such as `add`, `fetch_add` or `load`.
fn atomic_operation(name: &str) -> Option<&str> {
    let operation = name
        .strip_prefix("atomic_")
        .or_else(|| name.strip_prefix("atom_"))?
        .trim_end_matches("_explicit");
    let known = "add sub xchg inc dec cmpxchg min max and or xor init load store exchange compare_exchange_strong \
                 compare_exchange_weak flag_test_and_set flag_clear";
    is_among(operation.trim_start_matches("fetch_"), known).then_some(operation)
}
