//! Calls a loader's functions by name.

use super::Handle;
use crate::model::names;
use anyhow::{Context, Result, anyhow, ensure};
use libloading::os::unix::Library;
use std::ffi::CStr;
use std::path::Path;

/// In its first entry, this says that a dispatch table is not to be used: "OPENCL31".
const ICD2_TAG: usize = 0x4F50_454E_434C_3331;

/// The entries of a dispatch table after the first.
const DISPATCHED: [&str; 3] = ["clGetPlatformInfo", "clGetDeviceIDs", "clGetDeviceInfo"];

/// A loader, or a driver with the functions that are not among its exports.
pub struct Loader(Library, Vec<(&'static str, usize)>);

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
        let preloaded = Self(Library::this(), Vec::new());
        if preloaded.function("clGetPlatformIDs").is_ok() {
            return Ok(preloaded);
        }
        // SAFETY: this is the library that any OpenCL program loads.
        let library = unsafe { Library::new("libOpenCL.so.1") };
        Ok(Self(
            library
                .context("there is no OpenCL loader; install ocl-icd-libopencl1 and a driver")?,
            Vec::new(),
        ))
    }

    /// One driver alone. A loader would load all the others too, and die with any of them.
    pub fn of_driver(path: &Path) -> Result<Self> {
        // SAFETY: this is what a loader does with it.
        let library = unsafe { Library::new(path) };
        let mut driver = Self(
            library.map_err(|error| {
                anyhow!("{}", std::error::Error::source(&error).unwrap_or(&error))
            })?,
            Vec::new(),
        );
        let list = driver.extension(c"clIcdGetPlatformIDsKHR");
        driver.1.extend(list.map(|address| ("clIcdGetPlatformIDsKHR", address)));
        Ok(driver)
    }

    fn extension(&self, name: &CStr) -> Option<usize> {
        // SAFETY: the function takes a string.
        let found = unsafe {
            self.call("clGetExtensionFunctionAddress", &[address(name.to_bytes_with_nul())])
        };
        found
            .ok()
            .filter(|&address| address != 0)
            .or_else(|| Some(self.function(name.to_str().ok()?).ok()?.expose_provenance()))
    }

    pub(super) fn is_icd(&self) -> bool {
        !self.1.is_empty()
    }

    /// Has the queries go to one of this driver's platforms.
    pub fn enter(&mut self, platform: Handle) {
        if !self.is_icd() {
            return;
        }
        // SAFETY: each object of an ICD starts with the address of its table, which has these entries.
        let table = unsafe { **std::ptr::with_exposed_provenance::<*const [usize; 4]>(platform.0) };
        const LOOK_UP: &str = "clIcdGetFunctionAddressForPlatformKHR";
        let look_up = (table[0] == ICD2_TAG)
            .then(|| self.extension(c"clIcdGetFunctionAddressForPlatformKHR"))
            .flatten();
        self.1.extend(look_up.map(|address| (LOOK_UP, address)));
        for (name, entry) in DISPATCHED.into_iter().zip(&table[1..]) {
            let wanted = format!("{name}\0");
            let arguments = [platform.0, address(wanted.as_bytes())];
            // SAFETY: the function takes the platform and a string.
            let found = look_up.and_then(|_| unsafe { self.call(LOOK_UP, &arguments) }.ok());
            self.1.push((name, found.unwrap_or(*entry)));
        }
    }

    fn function(&self, name: &str) -> Result<*mut std::ffi::c_void> {
        if let Some((_, address)) = self.1.iter().find(|(known, _)| *known == name) {
            return Ok(std::ptr::with_exposed_provenance_mut(*address));
        }
        // SAFETY: only its address is taken.
        let symbol = unsafe { self.0.get::<*mut ()>(name) };
        Ok(symbol.ok().with_context(|| format!("the library has no {name}"))?.into_raw())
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

pub fn check(name: &str, status: i32) -> Result<()> {
    ensure!(status == 0, "{name} failed with {}", names::status(status));
    Ok(())
}
