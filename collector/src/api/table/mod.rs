//! Joins the families of functions, a file each, into one array.

use super::function::{Function, Origin, Revisions, version};

/// Declares a family of functions: their entries, and their typed calls. A kind such as
/// `Array(Mem, count)` may name any parameter of its own function. What follows `=>` is the function's action.
macro_rules! functions {
    ($(
        #[$origin:ident $details:tt]
        fn $name:ident($($param:ident: $kind:ident $(($($of:tt)*))?),* $(,)?)
            -> $returns:ident $(($object:ident))? $(=> $action:expr)?;
    )*) => {
        #[allow(dead_code, non_camel_case_types, non_upper_case_globals, unused_imports)]
        pub const FAMILY: &[crate::api::Function] = {
            use super::revisions;
            use crate::api::{Function, Param, kinds::*};
            &[$({
                enum Position { $($param),* }
                $(const $param: Arg = Arg(Position::$param as usize);)*
                Function {
                    name: stringify!($name),
                    origin: super::$origin $details,
                    params: &[$(Param { name: stringify!($param), kind: $kind $(($($of)*))? }),*],
                    returns: $returns $(($object))?,
                    action: [$($action,)? crate::api::Action::None][0],
                }
            }),*]
        };

        #[allow(non_snake_case, missing_docs, clippy::missing_safety_doc, clippy::too_many_arguments)]
        impl<D: crate::api::Dispatch> crate::api::OpenCl<D> {
            $(typed_call!(
                $origin $name [] [$($param: [$kind $(($($of)*))?])*] [$returns $(($object))?]
            );)*
        }
    };
}

mod accelerator;
mod amd;
mod buffer;
mod command_buffer;
mod command_buffer_early;
mod context;
mod device;
mod event;
mod image;
mod intel;
mod kernel;
mod pipe;
mod platform;
mod program;
mod queue;
mod sampler;
mod semaphore;
mod sharing;
mod svm;
mod usm;

/// The busiest families come first, because a low position takes fewer bytes in a record.
const FAMILIES: &[&[Function]] = &[
    kernel::FAMILY,
    event::FAMILY,
    queue::FAMILY,
    buffer::FAMILY,
    image::FAMILY,
    svm::FAMILY,
    usm::FAMILY,
    device::FAMILY,
    platform::FAMILY,
    context::FAMILY,
    program::FAMILY,
    sampler::FAMILY,
    pipe::FAMILY,
    sharing::FAMILY,
    semaphore::FAMILY,
    command_buffer::FAMILY,
    command_buffer_early::FAMILY,
    accelerator::FAMILY,
    intel::FAMILY,
    amd::FAMILY,
];

/// The number of entries in [`FUNCTIONS`].
pub const COUNT: usize = {
    let (mut count, mut family) = (0, 0);
    while family < FAMILIES.len() {
        count += FAMILIES[family].len();
        family += 1;
    }
    count
};

/// Every function that cltrace knows. Positions may change between builds: a trace carries the
/// table that it was written with.
pub static FUNCTIONS: [Function; COUNT] = {
    let mut all = [FAMILIES[0][0]; COUNT];
    let (mut next, mut family) = (0, 0);
    while family < FAMILIES.len() {
        let mut member = 0;
        while member < FAMILIES[family].len() {
            all[next] = FAMILIES[family][member];
            next += 1;
            member += 1;
        }
        family += 1;
    }
    all
};

/// A core function.
const fn since(major: u8, minor: u8) -> Origin {
    Origin { extension: None, exported: Some((major, minor)), revisions: None }
}

/// An extension function that is reached through `clGetExtensionFunctionAddress`.
const fn extension(name: &'static str) -> Origin {
    Origin { extension: Some(name), exported: None, revisions: None }
}

/// An extension function that ocl-icd also exports, under the given symbol version.
const fn exported(name: &'static str, major: u8, minor: u8) -> Origin {
    Origin { exported: Some((major, minor)), ..extension(name) }
}

/// An extension function whose signature depends on the extension's revision.
const fn revised(name: &'static str, revisions: Revisions) -> Origin {
    Origin { revisions: Some(revisions), ..extension(name) }
}

/// From one revision to another, both included. A draft may change again, so no range is open.
const fn revisions(first: (u32, u32, u32), last: (u32, u32, u32)) -> Revisions {
    Revisions(version(first.0, first.1, first.2), version(last.0, last.1, last.2) + 1)
}
