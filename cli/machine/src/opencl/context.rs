//! A context with one queue, and what a replay does in it. Nothing is released: the process ends.

use super::Loader;
use super::loader::Failure;
use super::untyped::{address, place};
use anyhow::{Context as _, Result, ensure};
use collector::api::constants::*;
use collector::api::{FUNCTIONS, Returns};
use collector::cl;
use collector::format::capture::Shape;
use std::ffi::CString;

/// An object that the driver has given, or an SVM address.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Handle(pub(super) usize);

impl Handle {
    pub const NULL: Self = Self(0);

    pub fn word(self) -> u64 {
        self.0 as u64
    }

    /// The SVM address so many bytes on.
    pub fn plus(self, offset: u64) -> Self {
        Self(self.0.wrapping_add(offset as usize))
    }
}

/// What a program is made from.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub enum Source {
    Text(Vec<u8>),
    Il(Vec<u8>),
    /// For the devices that the application had. One of them may suit.
    Binaries(Vec<Vec<u8>>),
}

pub struct Context<'a> {
    loader: &'a Loader,
    device: Handle,
    context: usize,
    queue: usize,
    /// The functions of Intel's USM, if the device has that.
    usm: Option<Loader>,
}

// SAFETY, for every block below: the handles are the driver's, and each pointer leads to as many
// bytes as the call is told, which outlive it.
impl<'a> Context<'a> {
    pub fn new(loader: &'a Loader, device: collector::api::handles::cl_device_id) -> Result<Self> {
        let device = Handle(device.raw());
        // SAFETY: as above.
        unsafe {
            let context = loader.create(cl!(clCreateContext), &[0, 1, address(&[device]), 0, 0])?;
            let queue = |flags: u64| {
                loader.create(cl!(clCreateCommandQueue), &[context, device.0, flags as usize])
            };
            const USM: &str = "cl_intel_unified_shared_memory";
            let has_usm =
                loader.text(cl!(clGetDeviceInfo), &[device], CL_DEVICE_EXTENSIONS).contains(USM);
            let platform = || {
                model::number(
                    &loader.ask(cl!(clGetDeviceInfo), &[device], CL_DEVICE_PLATFORM).ok()?,
                )
            };
            Ok(Self {
                usm: has_usm.then(platform).flatten().map(|it| {
                    loader.with_extension(
                        collector::api::handles::cl_platform_id::from_raw(it as usize),
                        USM,
                    )
                }),
                loader,
                device,
                context,
                queue: queue(CL_QUEUE_PROFILING_ENABLE).or_else(|_| queue(0))?,
            })
        }
    }

    /// The context's own, its queue's and its device's.
    pub fn handles(&self) -> [usize; 3] {
        [self.context, self.queue, self.device.0]
    }

    /// The sizes above which a buffer cannot be made, or not be a `constant` argument.
    pub fn size_limits(&self) -> [u64; 2] {
        const CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE: u32 = 0x1020;
        let questions = [CL_DEVICE_MAX_MEM_ALLOC_SIZE, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE];
        let ask = |question| self.loader.ask(cl!(clGetDeviceInfo), &[self.device], question).ok();
        questions
            .map(|question| ask(question).and_then(|it| model::number(&it)).unwrap_or(u64::MAX))
    }

    /// Whether a built program takes global memory for variables. Some drivers count constants too.
    pub fn has_variables(&self, program: Handle) -> bool {
        const CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE: u32 = 0x1185;
        let (about, question) =
            ([program, self.device], CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE);
        let size = self.loader.ask(cl!(clGetProgramBuildInfo), &about, question);
        size.ok().and_then(|answer| model::number(&answer)) > Some(0)
    }

    pub fn has_usm(&self) -> bool {
        self.usm.is_some()
    }

    /// Calls any function of the table, and checks its outcome. An `errcode_ret` is not among `args`.
    ///
    /// # Safety
    /// The arguments are valid for the function.
    pub unsafe fn call(&self, function: usize, args: &[usize]) -> Result<usize> {
        let entry = &FUNCTIONS[function];
        let loader =
            self.usm.as_ref().filter(|_| entry.origin.extension.is_some()).unwrap_or(self.loader);
        // SAFETY: as the caller promises.
        unsafe {
            match entry.returns {
                Returns::Status => loader.run(function, args).map(|()| 0),
                _ if args.len() < entry.params.len() => loader.create(function, args),
                Returns::Nothing => loader.call(function, args),
                Returns::Value(_) => {
                    let result = loader.call(function, args)?;
                    (result != 0)
                        .then_some(result)
                        .with_context(|| format!("{} failed", entry.name))
                }
            }
        }
    }

    pub fn program(&self, source: &Source) -> Result<Handle> {
        let Self { loader, device, context, .. } = *self;
        // SAFETY: as above.
        let binary = |bytes: &Vec<u8>| unsafe {
            let (lengths, binaries) = ([bytes.len()], [address(bytes)]);
            loader.create(
                cl!(clCreateProgramWithBinary),
                &[context, 1, address(&[device]), address(&lengths), address(&binaries), 0],
            )
        };
        let program = match source {
            // SAFETY: as above.
            Source::Text(text) => unsafe {
                loader.create(
                    cl!(clCreateProgramWithSource),
                    &[context, 1, address(&[address(text)]), address(&[text.len()])],
                )
            },
            // SAFETY: as above.
            Source::Il(il) => unsafe {
                loader.create(cl!(clCreateProgramWithIL), &[context, address(il), il.len()])
            },
            Source::Binaries(all) => all
                .iter()
                .find_map(|it| binary(it).ok())
                .context("the device does not take the application's binary"),
        };
        program.map(Handle)
    }

    pub fn specialise(&self, program: Handle, id: u32, value: &[u8]) -> Result<()> {
        // SAFETY: as above.
        unsafe {
            self.loader.run(
                cl!(clSetProgramSpecializationConstant),
                &[program.0, id as usize, value.len(), address(value)],
            )
        }
    }

    /// An error has the log.
    pub fn build(&self, program: Handle, options: &[u8], compiles_only: bool) -> Result<()> {
        let (options, function) = (
            CString::new(options)?,
            if compiles_only { cl!(clCompileProgram) } else { cl!(clBuildProgram) },
        );
        // SAFETY: as above. The remaining arguments are null.
        let built = unsafe {
            self.loader.run(function, &[program.0, 0, 0, address(options.as_bytes_with_nul())])
        };
        built.map_err(|error| {
            let log = self.loader.text(
                cl!(clGetProgramBuildInfo),
                &[program, self.device],
                CL_PROGRAM_BUILD_LOG,
            );
            anyhow::anyhow!("{error}\n{log}")
        })
    }

    pub fn link(&self, units: &[Handle], options: &[u8]) -> Result<Handle> {
        let options = CString::new(options)?;
        let args = [
            self.context,
            0,
            0,
            address(options.as_bytes_with_nul()),
            units.len(),
            address(units),
            0,
            0,
        ];
        // SAFETY: as above.
        unsafe { self.loader.create(cl!(clLinkProgram), &args) }.map(Handle)
    }

    pub fn kernel(&self, program: Handle, name: &str) -> Result<Handle> {
        let name = CString::new(name)?;
        // SAFETY: as above.
        unsafe {
            self.loader.create(cl!(clCreateKernel), &[program.0, address(name.as_bytes_with_nul())])
        }
        .map(Handle)
    }

    /// Empty if the driver does not tell.
    pub fn type_of_argument(&self, kernel: Handle, index: usize) -> String {
        self.loader.text(cl!(clGetKernelArgInfo), &[kernel, Handle(index)], CL_KERNEL_ARG_TYPE_NAME)
    }

    pub fn buffer(&self, flags: u64, size: u64) -> Result<Handle> {
        // SAFETY: as above.
        unsafe {
            self.loader
                .create(cl!(clCreateBuffer), &[self.context, flags as usize, size as usize, 0])
        }
        .map(Handle)
    }

    pub fn part(&self, buffer: Handle, flags: u64, origin: u64, size: u64) -> Result<Handle> {
        let (ty, region) = (CL_BUFFER_CREATE_TYPE_REGION as usize, [origin, size]);
        // SAFETY: as above.
        unsafe {
            self.loader
                .create(cl!(clCreateSubBuffer), &[buffer.0, flags as usize, ty, address(&region)])
        }
        .map(Handle)
    }

    pub fn image(
        &self,
        flags: u64,
        ty: u32,
        format: [u32; 2],
        sides: [u64; 3],
        size: u64,
    ) -> Result<Handle> {
        let [width, height, depth] = sides;
        let layers = if ty == CL_MEM_OBJECT_IMAGE1D_ARRAY { height } else { depth };
        let buffer =
            if ty == CL_MEM_OBJECT_IMAGE1D_BUFFER { self.buffer(0, size)?.word() } else { 0 };
        let description = [ty.into(), width, height, depth, layers, 0, 0, 0, buffer];
        // SAFETY: as above; these words are a `cl_image_desc`.
        let image = unsafe {
            self.loader.create(
                cl!(clCreateImage),
                &[self.context, flags as usize, address(&format), address(&description), 0],
            )
        }?;
        let pixel = model::number(&self.loader.ask(
            cl!(clGetImageInfo),
            &[Handle(image)],
            CL_IMAGE_ELEMENT_SIZE,
        )?);
        ensure!(
            pixel.and_then(|pixel| sides.into_iter().try_fold(pixel, u64::checked_mul))
                == Some(size),
            "its pixels have another size on this device"
        );
        Ok(Handle(image))
    }

    pub fn shares_memory(&self) -> bool {
        let ask = || {
            self.loader.ask(cl!(clGetDeviceInfo), &[self.device], CL_DEVICE_SVM_CAPABILITIES).ok()
        };
        self.loader.text(cl!(clGetDeviceInfo), &[self.device], CL_DEVICE_VERSION).as_str()
            >= "OpenCL 2"
            && ask().and_then(|answer| model::number(&answer)) > Some(0)
    }

    pub fn shared(&self, flags: u64, size: u64) -> Result<Handle> {
        // SAFETY: as above.
        let address = unsafe {
            self.loader.call(cl!(clSVMAlloc), &[self.context, flags as usize, size as usize, 0])
        }?;
        ensure!(address != 0, "clSVMAlloc failed");
        Ok(Handle(address))
    }

    /// Writes memory from `bytes`, or reads it into them: a buffer from its offset on, and else all.
    pub fn transfer(
        &self,
        memory: Handle,
        shape: Shape,
        bytes: &mut [u8],
        writes: bool,
    ) -> Result<()> {
        let (queue, length, host, origin) = (self.queue, bytes.len(), place(bytes), [0usize; 3]);
        let (to, from) = if writes { (memory.0, host) } else { (host, memory.0) };
        // SAFETY: as above. Each call blocks.
        unsafe {
            match shape {
                Shape::Buffer(offset) => self.loader.run(
                    if writes { cl!(clEnqueueWriteBuffer) } else { cl!(clEnqueueReadBuffer) },
                    &[queue, memory.0, 1, offset as usize, length, host],
                ),
                Shape::Image { sides, .. } => self.loader.run(
                    if writes { cl!(clEnqueueWriteImage) } else { cl!(clEnqueueReadImage) },
                    &[queue, memory.0, 1, address(&origin), address(&sides), 0, 0, host],
                ),
                Shape::Shared => {
                    self.loader.run(cl!(clEnqueueSVMMemcpy), &[queue, 1, to, from, length])
                }
            }
        }
    }

    pub fn sampler(&self, properties: [u32; 3]) -> Result<Handle> {
        let [normalised, addressing, filter] = properties.map(|it| it as usize);
        // SAFETY: as above.
        unsafe {
            self.loader
                .create(cl!(clCreateSampler), &[self.context, normalised, addressing, filter])
        }
        .map(Handle)
    }

    /// Without a value it is local memory, or a null buffer.
    pub fn set(
        &self,
        kernel: Handle,
        index: usize,
        size: usize,
        value: Option<&[u8]>,
    ) -> Result<()> {
        let size = value.map_or(size, <[u8]>::len);
        // SAFETY: as above.
        unsafe {
            self.loader.run(cl!(clSetKernelArg), &[kernel.0, index, size, value.map_or(0, address)])
        }
    }

    pub fn set_pointer(&self, kernel: Handle, index: usize, pointer: u64) -> Result<()> {
        // SAFETY: as above.
        unsafe {
            self.loader.run(cl!(clSetKernelArgSVMPointer), &[kernel.0, index, pointer as usize])
        }
    }

    /// Lets a kernel reach these SVM allocations through pointers in its data.
    pub fn allow(&self, kernel: Handle, allocations: &[Handle]) -> Result<()> {
        let args = [
            kernel.0,
            CL_KERNEL_EXEC_INFO_SVM_PTRS as usize,
            size_of_val(allocations),
            address(allocations),
        ];
        // SAFETY: as above.
        unsafe { self.loader.run(cl!(clSetKernelExecInfo), &args) }
    }

    /// Whether an error of [`Self::launch`] says that the kernel was not even enqueued.
    pub fn was_refused(error: &anyhow::Error) -> bool {
        error.downcast_ref().is_some_and(|it: &Failure| it.function == cl!(clEnqueueNDRangeKernel))
    }

    /// Runs a kernel to its end. Returns its nanoseconds, if the driver tells them.
    pub fn launch(
        &self,
        kernel: Handle,
        [offset, global, local]: [&[u64]; 3],
    ) -> Result<Option<u64>> {
        ensure!(
            [offset, local].iter().all(|it| it.is_empty() || it.len() == global.len()),
            "its sizes differ in their dimensions"
        );
        let mut event = [Handle(0)];
        let args = [
            self.queue,
            kernel.0,
            global.len(),
            address(offset),
            address(global),
            address(local),
            0,
            0,
            place(&mut event),
        ];
        // SAFETY: as above.
        unsafe { self.loader.run(cl!(clEnqueueNDRangeKernel), &args) }?;
        self.time_of(event[0])
    }

    /// Waits for a command, and releases its event. Returns its nanoseconds, if the driver tells them.
    pub fn time_of(&self, event: Handle) -> Result<Option<u64>> {
        // SAFETY: as above.
        unsafe { self.loader.run(cl!(clWaitForEvents), &[1, address(&[event])]) }?;
        let [start, end] = [CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END].map(|stage| {
            model::number(&self.loader.ask(cl!(clGetEventProfilingInfo), &[event], stage).ok()?)
        });
        // SAFETY: as above.
        unsafe { self.loader.run(cl!(clReleaseEvent), &[event.0]) }?;
        Ok(end.zip(start).and_then(|(end, start)| end.checked_sub(start)))
    }
}
