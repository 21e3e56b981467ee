//! The few functions of the CUDA driver API that one launch needs. Nothing is ever freed, because the
//! process ends.

use anyhow::{Context, Result, anyhow, bail};
use libloading::os::unix::Library;
use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::mem::ManuallyDrop;
use std::ptr::{null, null_mut};

const JIT_MAX_REGISTERS: c_int = 0;
const JIT_ERROR_LOG_BUFFER: c_int = 5;
const JIT_ERROR_LOG_BUFFER_SIZE_BYTES: c_int = 6;
const JIT_GENERATE_LINE_INFO: c_int = 13;
const FUNCTION_NUM_REGS: c_int = 4;
const FUNCTION_MAX_DYNAMIC_SHARED_SIZE_BYTES: c_int = 8;

const LOG_BYTES: usize = 16 << 10;

type Handle = *mut c_void;

/// An address on the device.
pub type Pointer = u64;

#[derive(Clone, Copy)]
pub struct Module(Handle);

#[derive(Clone, Copy)]
pub struct Function(Handle);

/// The driver, with a context that is current on this thread. It is never unloaded.
pub struct Cuda(ManuallyDrop<Library>);

/// Calls a function of the driver by its name, and checks its status. Each argument comes with its type.
macro_rules! call {
    ($cuda:expr, $name:literal $(, $argument:expr => $ty:ty)*) => {
        match $cuda.0.get::<unsafe extern "C" fn($($ty),*) -> c_int>($name) {
            Ok(function) => $cuda.check($name, function($($argument),*)),
            Err(_) => Err(anyhow!("CUDA's driver has no {}", $name)),
        }
    };
}

impl Cuda {
    fn check(&self, function: &str, status: c_int) -> Result<()> {
        type GetErrorName = unsafe extern "C" fn(c_int, *mut *const c_char) -> c_int;
        if status == 0 {
            return Ok(());
        }
        let mut name = null();
        // SAFETY: this is the function's type, and it leaves `name` null or points it to a static string.
        let name = unsafe {
            if let Ok(ask) = self.0.get::<GetErrorName>("cuGetErrorName") {
                ask(status, &mut name);
            }
            (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy().into_owned())
        };
        bail!("{function} failed with {}", name.unwrap_or(status.to_string()))
    }

    /// Opens the device that has this UUID, or else the first.
    pub fn open(uuid: Option<&[u8]>) -> Result<Self> {
        // SAFETY: the library's initialisers are meant to run in any process.
        let library =
            unsafe { Library::new("libcuda.so.1") }.context("cannot load libcuda.so.1")?;
        let (cuda, mut count, mut context) = (Self(ManuallyDrop::new(library)), 0, null_mut());
        // SAFETY: the first call takes flags, and the second writes a local.
        unsafe {
            call!(cuda, "cuInit", 0 => c_uint)?;
            call!(cuda, "cuDeviceGetCount", &mut count => *mut c_int)?;
        }
        let device = (0..count).find_map(|ordinal| {
            let (mut device, mut own) = (0, [0u8; 16]);
            // SAFETY: the calls write a device's number and the 16 bytes of a UUID.
            unsafe {
                call!(cuda, "cuDeviceGet", &mut device => *mut c_int, ordinal => c_int).ok()?;
                call!(cuda, "cuDeviceGetUuid_v2", &mut own => *mut [u8; 16], device => c_int)
                    .ok()?;
            }
            uuid.is_none_or(|wanted| wanted == own).then_some(device)
        });
        let device = device.context("CUDA does not offer the device")?;
        // SAFETY: the first call writes a local, and the second gets the context that it gave.
        unsafe {
            call!(cuda, "cuDevicePrimaryCtxRetain", &mut context => *mut Handle, device => c_int)?;
            call!(cuda, "cuCtxSetCurrent", context => Handle)?;
        }
        Ok(cuda)
    }

    /// Compiles PTX with its lines. An error has the compiler's complaint.
    pub fn load(&self, ptx: &str, register_limit: Option<u32>) -> Result<Module> {
        let (ptx, mut log, mut module) = (CString::new(ptx)?, vec![0u8; LOG_BYTES], null_mut());
        let options = [
            (JIT_ERROR_LOG_BUFFER, log.as_mut_ptr().expose_provenance()),
            (JIT_ERROR_LOG_BUFFER_SIZE_BYTES, LOG_BYTES),
            (JIT_GENERATE_LINE_INFO, 1),
        ];
        let limit = register_limit.map(|it| (JIT_MAX_REGISTERS, it as usize));
        let (mut names, mut values): (Vec<_>, Vec<_>) = options.into_iter().chain(limit).unzip();
        // SAFETY: the image is a C string, both arrays have that many elements, and the log has its size.
        let loaded = unsafe {
            call!(self, "cuModuleLoadDataEx", &mut module => *mut Handle,
                ptx.as_ptr() => *const c_char, names.len() as c_uint => c_uint,
                names.as_mut_ptr() => *mut c_int, values.as_mut_ptr() => *mut usize)
        };
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        loaded.map_err(|error| anyhow!("{error} {}", crate::tool::complaint(&log)))?;
        Ok(Module(module))
    }

    pub fn function(&self, module: Module, name: &str) -> Result<Function> {
        let (name, mut function) = (CString::new(name)?, null_mut());
        // SAFETY: the module came from `load`, the name is a C string, and the result is a local.
        unsafe {
            call!(self, "cuModuleGetFunction", &mut function => *mut Handle, module.0 => Handle,
                name.as_ptr() => *const c_char)
        }?;
        Ok(Function(function))
    }

    /// The address of one of a module's variables.
    pub fn variable(&self, module: Module, name: &str) -> Result<Pointer> {
        let (name, mut pointer) = (CString::new(name)?, 0);
        // SAFETY: the module came from `load`, the name is a C string, and the size may be null.
        unsafe {
            call!(self, "cuModuleGetGlobal_v2", &mut pointer => *mut Pointer,
                null_mut() => *mut usize, module.0 => Handle, name.as_ptr() => *const c_char)
        }?;
        Ok(pointer)
    }

    pub fn registers(&self, function: Function) -> Result<u64> {
        let mut count = 0;
        // SAFETY: the function came from a module, and the result is a local.
        unsafe {
            call!(self, "cuFuncGetAttribute", &mut count => *mut c_int, FUNCTION_NUM_REGS => c_int,
                function.0 => Handle)
        }?;
        Ok(count.try_into()?)
    }

    pub fn allocate(&self, size: u64) -> Result<Pointer> {
        let (mut pointer, size) = (0, size.max(1).try_into()?);
        // SAFETY: the result is a local.
        unsafe { call!(self, "cuMemAlloc_v2", &mut pointer => *mut Pointer, size => usize) }?;
        Ok(pointer)
    }

    pub fn write(&self, to: Pointer, bytes: &[u8]) -> Result<()> {
        let (from, size) = (bytes.as_ptr(), bytes.len());
        // SAFETY: the size is that of the bytes, and the driver checks the device's side.
        unsafe { call!(self, "cuMemcpyHtoD_v2", to => Pointer, from => *const u8, size => usize) }
    }

    pub fn read(&self, from: Pointer, room: &mut [u8]) -> Result<()> {
        let (to, size) = (room.as_mut_ptr(), room.len());
        // SAFETY: the size is that of the room, and the driver checks the device's side.
        unsafe { call!(self, "cuMemcpyDtoH_v2", to => *mut u8, from => Pointer, size => usize) }
    }

    /// Runs a kernel to its end.
    ///
    /// # Safety
    /// There is an argument for each of its parameters, with that parameter's size.
    pub unsafe fn launch(
        &self,
        function: Function,
        [grid, block]: [[u32; 3]; 2],
        shared_bytes: u32,
        arguments: &[Vec<u8>],
    ) -> Result<()> {
        let pointers: Vec<_> = arguments.iter().map(|it| it.as_ptr()).collect();
        // SAFETY: the caller vouches for the arguments. The stream and the extras may be null.
        unsafe {
            call!(self, "cuFuncSetAttribute", function.0 => Handle,
                FUNCTION_MAX_DYNAMIC_SHARED_SIZE_BYTES => c_int, shared_bytes.try_into()? => c_int)?;
            call!(self, "cuLaunchKernel", function.0 => Handle,
                grid[0] => c_uint, grid[1] => c_uint, grid[2] => c_uint,
                block[0] => c_uint, block[1] => c_uint, block[2] => c_uint,
                shared_bytes => c_uint, null_mut() => Handle,
                pointers.as_ptr() => *const *const u8, null_mut() => Handle)?;
            call!(self, "cuCtxSynchronize")
        }
    }
}
