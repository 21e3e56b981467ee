//! The one table of OpenCL functions, from which exports, recording and decoding derive.

pub mod constants;
mod kinds;
pub mod properties;
mod table;

pub use kinds::{Arg, Encoding, Kind, Length, Returns};
pub use table::{COUNT, FUNCTIONS};

/// The most parameters that any function has.
pub const MAX_PARAMS: usize = 16;

/// One OpenCL function.
#[derive(Clone, Copy, Debug)]
pub struct Function {
    /// Its name in the specification.
    pub name: &'static str,
    /// The OpenCL version or extension that defines it.
    pub origin: Origin,
    /// Its parameters, in order.
    pub params: &'static [Param],
    /// What it returns.
    pub returns: Returns,
}

impl Function {
    /// The position of its first parameter with this type and role.
    pub const fn find(&self, ty: &str, role: &str) -> Option<usize> {
        let mut position = 0;
        while position < self.params.len() {
            let kind = self.params[position].kind;
            if same(kind.ty.as_bytes(), ty.as_bytes())
                && same(kind.role.as_bytes(), role.as_bytes())
            {
                return Some(position);
            }
            position += 1;
        }
        None
    }
}

/// One parameter of a function.
#[derive(Clone, Copy, Debug)]
pub struct Param {
    /// Its name in the specification.
    pub name: &'static str,
    /// What it means.
    pub kind: Kind,
}

/// Where a function comes from.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    /// The extension that defines it, or the vendor where it belongs to none; none for a core function.
    pub extension: Option<&'static str>,
    /// The OpenCL version under which loaders export it, if they do.
    pub exported: Option<(u8, u8)>,
    /// The revisions of the extension that have this signature, where revisions differ.
    pub revisions: Option<Revisions>,
}

/// A range of extension revisions, as `cl_version` values. The end is not included.
#[derive(Clone, Copy, Debug)]
pub struct Revisions(pub u32, pub u32);

impl Revisions {
    /// Whether `revision` lies in the range.
    pub fn contains(self, revision: u32) -> bool {
        (self.0..self.1).contains(&revision)
    }
}

/// Packs a version as `CL_MAKE_VERSION` does.
pub const fn version(major: u32, minor: u32, patch: u32) -> u32 {
    major << 22 | minor << 12 | patch
}

/// Spells a `cl_version` as `major.minor.patch`.
pub fn version_text(version: u32) -> String {
    let (major, minor, patch) = (version >> 22, version >> 12 & 0x3ff, version & 0xfff);
    format!("{major}.{minor}.{patch}")
}

/// The position in [`FUNCTIONS`] of the first function of this name.
pub const fn position(name: &[u8]) -> Option<usize> {
    let mut index = 0;
    while index < COUNT {
        if same(FUNCTIONS[index].name.as_bytes(), name) {
            return Some(index);
        }
        index += 1;
    }
    None
}

/// [`position`], for a name that the code spells out: a misspelling fails the build.
pub const fn id(name: &str) -> usize {
    position(name.as_bytes()).expect("no such function in the table")
}

/// Compares bytes where `==` is not available: at compile time.
pub const fn same(left: &[u8], right: &[u8]) -> bool {
    if left.len() != right.len() {
        return false;
    }
    let mut index = 0;
    while index < left.len() && left[index] == right[index] {
        index += 1;
    }
    index == left.len()
}
