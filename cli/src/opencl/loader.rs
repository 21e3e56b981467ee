//! Calls a loader's functions by name.

use crate::model::names;
use anyhow::{Context, Result, ensure};
use libloading::os::unix::Library;

pub struct Loader(Library);

/// The address of a slice, or null for an empty one.
pub fn address<T>(slice: &[T]) -> usize {
    if slice.is_empty() { 0 } else { slice.as_ptr().expose_provenance() }
}

pub fn place<T: ?Sized>(value: &mut T) -> usize {
    std::ptr::from_mut(value).cast::<u8>().expose_provenance()
}

impl Loader {
    /// The implementation that was preloaded, as Oclgrind's is, or else the system's loader.
    pub fn open() -> Result<Self> {
        let preloaded = Self(Library::this());
        if preloaded.function("clGetPlatformIDs").is_ok() {
            return Ok(preloaded);
        }
        // SAFETY: this is the library that any OpenCL program loads.
        let library = unsafe { Library::new("libOpenCL.so.1") };
        Ok(Self(
            library
                .context("there is no OpenCL loader; install ocl-icd-libopencl1 and a driver")?,
        ))
    }

    fn function(&self, name: &str) -> Result<*mut std::ffi::c_void> {
        // SAFETY: only its address is taken.
        let symbol = unsafe { self.0.get::<*mut ()>(name) };
        Ok(symbol.ok().with_context(|| format!("the loader has no {name}"))?.into_raw())
    }

    /// # Safety
    /// The arguments are valid for the function.
    pub(super) unsafe fn call(&self, name: &str, args: &[usize]) -> Result<usize> {
        type Words = unsafe extern "C" fn(
            usize,
            usize,
            usize,
            usize,
            usize,
            usize,
            usize,
            usize,
            usize,
            usize,
            usize,
        ) -> usize;
        let [a, b, c, d, e, f, g, h, i, j, k] =
            std::array::from_fn(|at| args.get(at).copied().unwrap_or(0));
        // SAFETY: every OpenCL parameter is passed as a word, and the ABI lets a caller pass too many.
        Ok(unsafe {
            std::mem::transmute::<*mut std::ffi::c_void, Words>(self.function(name)?)(
                a, b, c, d, e, f, g, h, i, j, k,
            )
        })
    }

    /// For a function that returns an error code.
    ///
    /// # Safety
    /// As for [`Self::call`].
    pub(super) unsafe fn run(&self, name: &str, args: &[usize]) -> Result<()> {
        // SAFETY: as the caller promises.
        check(name, unsafe { self.call(name, args) }? as i32)
    }

    /// For a function whose last parameter is `errcode_ret`, which is not among `args`.
    ///
    /// # Safety
    /// As for [`Self::call`].
    pub(super) unsafe fn create(&self, name: &str, args: &[usize]) -> Result<usize> {
        let mut status = 0i32;
        // SAFETY: as the caller promises.
        let handle = unsafe { self.call(name, &[args, &[place(&mut status)]].concat()) }?;
        check(name, status).map(|()| handle)
    }
}

fn check(name: &str, status: i32) -> Result<()> {
    ensure!(status == 0, "{name} failed with {}", names::status(status));
    Ok(())
}
