//! Calls a loader's functions, which are named by their positions in the API table.

use super::Handle;
use anyhow::{Context, Result, anyhow, ensure};
use collector::api::FUNCTIONS;
use collector::cl;
use libloading::os::unix::Library;
use model::names;
use std::path::Path;

/// In its first entry, this says that a dispatch table is not to be used: "OPENCL31".
const ICD2_TAG: usize = 0x4F50_454E_434C_3331;

/// The entries of a dispatch table after the first.
const DISPATCHED: [usize; 3] = [cl!(clGetPlatformInfo), cl!(clGetDeviceIDs), cl!(clGetDeviceInfo)];

/// A loader, or a driver with the functions that are not among its exports.
pub struct Loader(Library, Vec<(usize, usize)>);

/// A call that returned an error code.
#[derive(Debug)]
pub struct Failure {
    pub function: usize,
    status: i32,
}

impl std::fmt::Display for Failure {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} failed with {}", name(self.function), names::status(self.status))
    }
}

pub fn name(function: usize) -> &'static str {
    FUNCTIONS[function].name
}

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
        if preloaded.function(cl!(clGetPlatformIDs)).is_ok() {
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
        let list = driver.extension(cl!(clIcdGetPlatformIDsKHR));
        driver.1.extend(list.map(|address| (cl!(clIcdGetPlatformIDsKHR), address)));
        Ok(driver)
    }

    fn extension(&self, function: usize) -> Option<usize> {
        let wanted = format!("{}\0", name(function));
        // SAFETY: the function takes a string.
        let found =
            unsafe { self.call(cl!(clGetExtensionFunctionAddress), &[address(wanted.as_bytes())]) };
        found
            .ok()
            .filter(|&address| address != 0)
            .or_else(|| Some(self.function(function).ok()?.expose_provenance()))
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
        const LOOK_UP: usize = cl!(clIcdGetFunctionAddressForPlatformKHR);
        let look_up = (table[0] == ICD2_TAG).then(|| self.extension(LOOK_UP)).flatten();
        self.1.extend(look_up.map(|address| (LOOK_UP, address)));
        for (function, entry) in DISPATCHED.into_iter().zip(&table[1..]) {
            let wanted = format!("{}\0", name(function));
            let arguments = [platform.0, address(wanted.as_bytes())];
            // SAFETY: the function takes the platform and a string.
            let found = look_up.and_then(|_| unsafe { self.call(LOOK_UP, &arguments) }.ok());
            self.1.push((function, found.unwrap_or(*entry)));
        }
    }

    fn function(&self, function: usize) -> Result<*mut std::ffi::c_void> {
        if let Some((_, address)) = self.1.iter().find(|(known, _)| *known == function) {
            return Ok(std::ptr::with_exposed_provenance_mut(*address));
        }
        let name = name(function);
        // SAFETY: only its address is taken.
        let symbol = unsafe { self.0.get::<*mut ()>(name) };
        Ok(symbol.ok().with_context(|| format!("the library has no {name}"))?.into_raw())
    }

    /// # Safety
    /// The arguments are valid for the function.
    pub(super) unsafe fn call(&self, function: usize, args: &[usize]) -> Result<usize> {
        type W = usize;
        type Words = unsafe extern "C" fn(W, W, W, W, W, W, W, W, W, W, W, W, W, W) -> W;
        let [a, b, c, d, e, f, g, h, i, j, k, l, m, n] =
            std::array::from_fn(|at| args.get(at).copied().unwrap_or(0));
        let function = self.function(function)?;
        // SAFETY: every OpenCL parameter is passed as a word, and the ABI lets a caller pass too many.
        Ok(unsafe {
            std::mem::transmute::<*mut std::ffi::c_void, Words>(function)(
                a, b, c, d, e, f, g, h, i, j, k, l, m, n,
            )
        })
    }

    /// One for the functions of an extension that this platform hands out.
    pub(super) fn with_extension(&self, platform: usize, extension: &str) -> Self {
        let functions =
            (0..FUNCTIONS.len()).filter(|&it| FUNCTIONS[it].origin.extension == Some(extension));
        let found = functions.filter_map(|function| {
            let wanted = format!("{}\0", name(function));
            let args = [platform, address(wanted.as_bytes())];
            // SAFETY: the function takes the platform and a string.
            let found = unsafe { self.call(cl!(clGetExtensionFunctionAddressForPlatform), &args) };
            Some((function, found.ok().filter(|&address| address != 0)?))
        });
        Self(Library::this(), found.collect())
    }

    /// For a function that returns an error code.
    ///
    /// # Safety
    /// As for [`Self::call`].
    pub(super) unsafe fn run(&self, function: usize, args: &[usize]) -> Result<()> {
        // SAFETY: as the caller promises.
        check(function, unsafe { self.call(function, args) }? as i32)
    }

    /// For a function whose last parameter is `errcode_ret`, which is not among `args`.
    ///
    /// # Safety
    /// As for [`Self::call`].
    pub(super) unsafe fn create(&self, function: usize, args: &[usize]) -> Result<usize> {
        let mut status = 0i32;
        // SAFETY: as the caller promises.
        let handle = unsafe { self.call(function, &[args, &[place(&mut status)]].concat()) }?;
        check(function, status).map(|()| handle)
    }
}

pub fn check(function: usize, status: i32) -> Result<()> {
    ensure!(status == 0, Failure { function, status });
    Ok(())
}
