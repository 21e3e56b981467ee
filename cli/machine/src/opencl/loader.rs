//! Opens a loader or a driver, and finds its functions.

use anyhow::{Context, Result, anyhow, ensure};
use collector::api::constants::*;
use collector::api::handles::cl_platform_id;
use collector::api::{Dispatch, FUNCTIONS, MAX_PARAMS, OpenCl, Returns, Status};
use collector::cl;
use libloading::os::unix::Library;
use std::ffi::{CString, c_void};
use std::path::Path;

/// The entries of a dispatch table after the first.
const DISPATCHED: [usize; 3] = [cl!(clGetPlatformInfo), cl!(clGetDeviceIDs), cl!(clGetDeviceInfo)];

/// The OpenCL API of a loader or of one driver.
pub struct Loader(OpenCl<Functions>);

/// A library's exports, and the functions that it has handed out in other ways.
pub struct Functions {
    library: Library,
    /// Addresses, by position in the API table.
    found: Vec<(usize, usize)>,
}

/// A call that returned an error code.
#[derive(Debug)]
pub struct Failure {
    pub function: usize,
    pub status: Status,
}

impl std::fmt::Display for Failure {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} failed with {}", name(self.function), self.status)
    }
}

pub fn name(function: usize) -> &'static str {
    FUNCTIONS[function].name
}

fn c_name(function: usize) -> CString {
    CString::new(name(function)).unwrap_or_default()
}

/// The address that a lookup has found.
fn found(lookup: Result<*mut c_void>) -> Option<usize> {
    lookup.ok().filter(|address| !address.is_null()).map(<*mut c_void>::expose_provenance)
}

impl Functions {
    fn address(&self, function: usize) -> Result<*mut c_void> {
        if let Some((_, address)) = self.found.iter().find(|(known, _)| *known == function) {
            return Ok(std::ptr::with_exposed_provenance_mut(*address));
        }
        let name = name(function);
        // SAFETY: only its address is taken.
        let symbol = unsafe { self.library.get::<*mut ()>(name) };
        Ok(symbol.ok().with_context(|| format!("the library has no {name}"))?.into_raw())
    }

    /// # Safety
    /// The arguments are valid for the function, with zeros for those that are left out.
    unsafe fn call(&self, function: usize, args: &[usize]) -> Result<usize> {
        type W = usize;
        type Words = unsafe extern "C" fn(W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W) -> W;
        let [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p]: [W; MAX_PARAMS] =
            std::array::from_fn(|at| args.get(at).copied().unwrap_or(0));
        let address = self.address(function)?;
        // SAFETY: every OpenCL parameter is passed as a word, and the ABI lets a caller pass too many.
        let function = unsafe { std::mem::transmute::<*mut c_void, Words>(address) };
        // SAFETY: the caller vouches for the arguments.
        Ok(unsafe { function(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p) })
    }
}

impl Dispatch for Functions {
    type Error = anyhow::Error;

    unsafe fn dispatch<const N: usize>(&self, function: usize, args: [usize; N]) -> Result<usize> {
        // SAFETY: the caller vouches for the arguments.
        unsafe { self.call(function, &args) }
    }

    fn failure(function: usize, status: Status) -> anyhow::Error {
        anyhow!(Failure { function, status })
    }
}

impl std::ops::Deref for Loader {
    type Target = OpenCl<Functions>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Loader {
    fn new(library: Library) -> Self {
        Self(OpenCl(Functions { library, found: Vec::new() }))
    }

    fn functions(&self) -> &Functions {
        &self.0.0
    }

    fn add(&mut self, function: usize, address: Option<usize>) {
        self.0.0.found.extend(address.map(|address| (function, address)));
    }

    /// The implementation that was preloaded, as Oclgrind's is, or else the system's loader.
    pub fn open() -> Result<Self> {
        let preloaded = Self::new(Library::this());
        if preloaded.functions().address(cl!(clGetPlatformIDs)).is_ok() {
            return Ok(preloaded);
        }
        // SAFETY: this is the library that any OpenCL program loads.
        let library = unsafe { Library::new("libOpenCL.so.1") };
        library
            .map(Self::new)
            .context("there is no OpenCL loader; install ocl-icd-libopencl1 and a driver")
    }

    /// One driver alone. A loader would load all the others too, and crash if any of them does.
    pub fn of_driver(path: &Path) -> Result<Self> {
        // SAFETY: this is what a loader does with it.
        let library = unsafe { Library::new(path) }
            .map_err(|error| anyhow!("{}", std::error::Error::source(&error).unwrap_or(&error)))?;
        let (mut driver, list) = (Self::new(library), cl!(clIcdGetPlatformIDsKHR));
        driver.add(list, driver.icd_function(list));
        Ok(driver)
    }

    /// One of the functions that an ICD offers to loaders, which it need not export.
    fn icd_function(&self, function: usize) -> Option<usize> {
        // SAFETY: the name ends with NUL.
        let lookup = unsafe { self.clGetExtensionFunctionAddress(c_name(function).as_ptr()) };
        found(lookup).or_else(|| found(self.functions().address(function)))
    }

    pub(super) fn is_icd(&self) -> bool {
        !self.functions().found.is_empty()
    }

    /// Directs the queries about platforms and devices to one of this driver's platforms.
    pub fn select_platform(&mut self, platform: cl_platform_id) {
        if !self.is_icd() || platform.raw() == 0 {
            return;
        }
        // SAFETY: each object of an ICD starts with the address of its table, which has these entries.
        let table =
            unsafe { **std::ptr::with_exposed_provenance::<*const [usize; 4]>(platform.raw()) };
        let is_icd2 = table[0] as u64 == CL_ICD2_TAG_KHR;
        if is_icd2 {
            let lookup = cl!(clIcdGetFunctionAddressForPlatformKHR);
            self.add(lookup, self.icd_function(lookup));
        }
        for (function, &entry) in DISPATCHED.into_iter().zip(&table[1..]) {
            let name = c_name(function);
            // SAFETY: the name ends with NUL.
            let look_up =
                || unsafe { self.clIcdGetFunctionAddressForPlatformKHR(platform, name.as_ptr()) };
            let address = is_icd2.then(look_up).and_then(found);
            self.add(function, address.or(Some(entry).filter(|&entry| entry != 0)));
        }
    }

    /// The functions of an extension that this platform hands out.
    pub fn with_extension(&self, platform: cl_platform_id, extension: &str) -> Self {
        let mut all = Self::new(Library::this());
        for function in
            (0..FUNCTIONS.len()).filter(|&it| FUNCTIONS[it].origin.extension == Some(extension))
        {
            let name = c_name(function);
            // SAFETY: the name ends with NUL.
            let lookup =
                unsafe { self.clGetExtensionFunctionAddressForPlatform(platform, name.as_ptr()) };
            all.add(function, found(lookup));
        }
        all
    }

    /// Calls a function that is known only at run time, and checks its outcome. `errcode_ret` is not
    /// among `args`. Returns the handle or the address that the function returns, or zero.
    ///
    /// # Safety
    /// The arguments are valid for the function.
    pub unsafe fn call_untyped(&self, function: usize, args: &[usize]) -> Result<usize> {
        let (entry, mut code, mut args) = (&FUNCTIONS[function], 0i32, args.to_vec());
        let has_code =
            matches!(entry.returns, Returns::Value(_)) && args.len() < entry.params.len();
        args.extend(has_code.then(|| (&raw mut code).expose_provenance()));
        // SAFETY: the caller vouches for the arguments, and `code` outlives the call.
        let result = unsafe { self.functions().call(function, &args) }?;
        let status =
            Status::from_code(if entry.returns == Returns::Status { result as i32 } else { code });
        ensure!(status == CL_SUCCESS, Failure { function, status });
        let Returns::Value(_) = entry.returns else { return Ok(0) };
        ensure!(has_code || result != 0, "{} failed", entry.name);
        Ok(result)
    }
}
