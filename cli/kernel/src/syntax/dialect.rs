//! What differs between compilers, and changes the types in a program.

use collector::preprocessor::{DriverMacros, Question};

const VERSION: &str = "__OPENCL_C_VERSION__";
const GENERIC: &str = "__opencl_c_generic_address_space";
const DOUBLES: [&str; 3] = ["cl_khr_fp64", "cl_amd_fp64", "__opencl_c_fp64"];
const LONG_ATOMICS: &str = "cl_khr_int64_base_atomics";

/// The OpenCL C of one device under one set of options.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    /// As `__OPENCL_C_VERSION__` gives it. Before OpenCL C 1.2 it may be 0.
    pub version: u32,
    /// The size of a pointer and of `size_t`.
    pub pointer_bytes: u64,
    /// A pointer without an address space is generic, and not private.
    pub has_generic_space: bool,
    /// A floating-point literal without a suffix is a double.
    pub has_double_literals: bool,
    pub has_long_atomics: bool,
    /// The compiler may assume that no value is a NaN or an infinity.
    pub assumes_finite: bool,
}

impl Default for Dialect {
    fn default() -> Self {
        Self {
            version: 120,
            pointer_bytes: 8,
            has_generic_space: false,
            has_double_literals: true,
            has_long_atomics: true,
            assumes_finite: false,
        }
    }
}

impl Dialect {
    /// What [`Self::of`] needs to know.
    pub fn questions() -> Vec<Question> {
        let names = DOUBLES.into_iter().chain([GENERIC, LONG_ATOMICS]);
        let values = [Question::Value(VERSION.into())];
        names.map(|name| Question::IsDefined(name.into())).chain(values).collect()
    }

    pub fn of(macros: &DriverMacros, options: &[u8], address_bits: u32) -> Self {
        let version = macros.answer(&Question::Value(VERSION.into())).unwrap_or(120) as u32;
        let has_option = |name: &str| memchr::memmem::find(options, name.as_bytes()).is_some();
        let is_single = has_option("-cl-single-precision-constant");
        Self {
            version,
            pointer_bytes: if address_bits == 32 { 4 } else { 8 },
            has_generic_space: version == 200 || (version > 200 && macros.defines(GENERIC)),
            has_double_literals: !is_single && DOUBLES.iter().any(|name| macros.defines(name)),
            has_long_atomics: macros.defines(LONG_ATOMICS),
            assumes_finite: has_option("-cl-fast-relaxed-math")
                || has_option("-cl-finite-math-only"),
        }
    }
}
