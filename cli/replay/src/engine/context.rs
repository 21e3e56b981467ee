//! The interpreter's context and queue, and the calls that it makes by itself: builds and queries.
//! Neither is ever released, because the process ends.

use crate::program::recipe::{Recipe, Source};
use anyhow::{Context as _, Result, anyhow};
use collector::api::constants::*;
use collector::api::handles::{cl_command_queue, cl_context, cl_device_id, cl_event, cl_program};
use collector::api::{FUNCTIONS, Query};
use machine::opencl::{DeviceName, Loader};
use std::ffi::CString;
use std::ptr::{null, null_mut};

const USM: &str = "cl_intel_unified_shared_memory";

/// What NVIDIA's driver says if it is to keep the arguments' names of a kernel that has none.
const NO_ARGUMENT_INFO: &str = "Parsing error near '}'";

pub struct Context {
    pub cl: Loader,
    /// The functions of Intel's USM, if the device has that.
    usm: Option<Loader>,
    pub device: cl_device_id,
    pub context: cl_context,
    pub queue: cl_command_queue,
    /// The device has the name of the recorded one, so it gets the vendor's build options too.
    is_recorded_device: bool,
}

impl Context {
    pub fn open(device: Option<&DeviceName>, is_recorded_device: bool) -> Result<Self> {
        let cl = Loader::open()?;
        let device = cl.device(device)?;
        // SAFETY: the list has one device.
        let context = unsafe { cl.clCreateContext(null(), 1, &device, null(), null_mut()) }?;
        // SAFETY: the call takes only handles and flags.
        let queue = |flags| unsafe { cl.clCreateCommandQueue(context, device, flags) };
        let queue = queue(CL_QUEUE_PROFILING_ENABLE).or_else(|_| queue(0))?;
        let has_usm = cl.info_text(Query::Device(device), CL_DEVICE_EXTENSIONS).contains(USM);
        let platform = cl.device_platform(device).filter(|_| has_usm);
        let usm = platform.map(|platform| cl.with_extension(platform, USM));
        Ok(Self { cl, usm, device, context, queue, is_recorded_device })
    }

    /// The sizes above which a buffer cannot be created, and cannot be a `constant` argument.
    pub fn size_limits(&self) -> [u64; 2] {
        [CL_DEVICE_MAX_MEM_ALLOC_SIZE, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE]
            .map(|limit| self.cl.info(Query::Device(self.device), limit).unwrap_or(u64::MAX))
    }

    pub fn has_svm(&self) -> bool {
        let device = Query::Device(self.device);
        self.cl.info_text(device, CL_DEVICE_VERSION).as_str() >= "OpenCL 2"
            && self.cl.info::<u64>(device, CL_DEVICE_SVM_CAPABILITIES).is_ok_and(|it| it > 0)
    }

    pub fn has_usm(&self) -> bool {
        self.usm.is_some()
    }

    /// Whether a built program takes global memory for variables. Some drivers count constants too.
    pub fn has_variables(&self, program: cl_program) -> bool {
        let build = Query::Build(program, self.device);
        let size = self.cl.info::<usize>(build, CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE);
        size.is_ok_and(|size| size > 0)
    }

    /// Calls any function of the table, and checks its outcome. An `errcode_ret` is not among `args`.
    ///
    /// # Safety
    /// The arguments are valid for the function.
    pub unsafe fn call(&self, function: usize, args: &[usize]) -> Result<usize> {
        let usm = self.usm.as_ref().filter(|_| FUNCTIONS[function].origin.extension.is_some());
        // SAFETY: the caller vouches for the arguments.
        unsafe { usm.unwrap_or(&self.cl).call_untyped(function, args) }
    }

    fn create_program(&self, source: &Source) -> Result<cl_program> {
        let Self { cl, device, context, .. } = self;
        // SAFETY: each list has one element, and the length is that of the bytes.
        let binary = |bytes: &Vec<u8>| unsafe {
            cl.clCreateProgramWithBinary(
                *context,
                1,
                device,
                &bytes.len(),
                &bytes.as_ptr(),
                null_mut(),
            )
        };
        match source {
            Source::Text(text) => {
                let terminated = [text, &b"\0"[..]].concat();
                // SAFETY: the text has this length. A length of zero has the driver look for the NUL.
                unsafe {
                    cl.clCreateProgramWithSource(*context, 1, &terminated.as_ptr(), &text.len())
                }
            }
            // SAFETY: the length is that of the bytes.
            Source::Il(il) => unsafe { cl.clCreateProgramWithIL(*context, il.as_ptr(), il.len()) },
            Source::Binaries(all) => (all.iter().find_map(|it| binary(it).ok()))
                .context("the device does not take the application's binary"),
        }
    }

    /// An error has the build log.
    fn compile(&self, program: cl_program, options: &[u8], is_linked_later: bool) -> Result<()> {
        let (cl, options) = (&self.cl, CString::new(options)?);
        let options = options.as_ptr();
        // SAFETY: the options are a C string, and there is no list and no callback.
        let built = unsafe {
            match is_linked_later {
                true => cl.clCompileProgram(
                    program,
                    0,
                    null(),
                    options,
                    0,
                    null(),
                    null(),
                    null(),
                    null_mut(),
                ),
                false => cl.clBuildProgram(program, 0, null(), options, null(), null_mut()),
            }
        };
        let log = || cl.info_text(Query::Build(program, self.device), CL_PROGRAM_BUILD_LOG);
        built.map_err(|error| anyhow!("{error}\n{}", log().trim()))
    }

    pub fn build(&self, recipe: &Recipe) -> Result<cl_program> {
        let (cl, is_linked, mut parts) = (&self.cl, recipe.link_options.is_some(), Vec::new());
        for unit in &recipe.units {
            let program = self.create_program(&unit.source)?;
            for (id, value) in &unit.constants {
                // SAFETY: the size is that of the value.
                unsafe {
                    cl.clSetProgramSpecializationConstant(program, *id, value.len(), value.as_ptr())
                }?;
            }
            let plain = unit.options(self.is_recorded_device);
            let mut options = plain.clone();
            if matches!(unit.source, Source::Text(_)) {
                options.extend(b" -cl-kernel-arg-info");
            }
            std::env::set_current_dir(&unit.directory)?;
            // A binary that is linked has been compiled already.
            if !is_linked || !matches!(unit.source, Source::Binaries(_)) {
                match self.compile(program, options.trim_ascii(), is_linked) {
                    Err(error) if error.to_string().contains(NO_ARGUMENT_INFO) => {
                        self.compile(program, plain.trim_ascii(), is_linked)?
                    }
                    outcome => outcome?,
                }
            }
            parts.push(program);
        }
        let Some(options) = &recipe.link_options else {
            return parts.pop().context("it has no program");
        };
        let (options, count) = (CString::new(&options[..])?, parts.len() as u32);
        // SAFETY: the options are a C string, and the count is that of the programs.
        unsafe {
            cl.clLinkProgram(
                self.context,
                0,
                null(),
                options.as_ptr(),
                count,
                parts.as_ptr(),
                null(),
                null_mut(),
            )
        }
    }

    pub fn binary(&self, program: cl_program) -> Result<Vec<u8>> {
        let mut binary = vec![0u8; self.cl.info(Query::Program(program), CL_PROGRAM_BINARY_SIZES)?];
        let mut address = binary.as_mut_ptr();
        let (size, list) = (size_of_val(&address), (&raw mut address).cast());
        // SAFETY: the context has one device, so the list has one address, with room for its binary.
        unsafe { self.cl.clGetProgramInfo(program, CL_PROGRAM_BINARIES, size, list, null_mut()) }?;
        Ok(binary)
    }

    /// Waits for a command, and releases its event. Returns its nanoseconds, if the driver tells them.
    ///
    /// # Safety
    /// The caller owns a reference to the event, and does not use the event again.
    pub unsafe fn take_time(&self, event: cl_event) -> Result<Option<u64>> {
        // SAFETY: the list has one event.
        unsafe { self.cl.clWaitForEvents(1, &event) }?;
        let [start, end] = [CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END]
            .map(|stage| self.cl.info::<u64>(Query::Profiling(event), stage).ok());
        // SAFETY: the caller has given up this reference.
        unsafe { self.cl.clReleaseEvent(event) }?;
        Ok(end.zip(start).and_then(|(end, start)| end.checked_sub(start)))
    }
}
