//! Finds and describes buffers, images and allocations. An error is a phrase that names what cannot
//! be captured, such as "a pipe".

use super::objects::{Kernel, Objects, Value};
use crate::driver::{Driver, cl};
use crate::transfers::{Allocation, Allocations};
use collector::api::constants::*;
use collector::api::handles::{cl_command_queue, cl_mem};
use collector::api::{Query, Type};
use collector::format::capture::{Region, Shape};

/// How the driver knows some memory.
#[derive(Clone, Copy)]
pub enum Storage {
    Object(cl_mem),
    /// SVM or USM.
    Allocation(Allocation),
}

/// Some memory, with its description. Its fields cannot be changed, so the two always agree.
#[derive(Clone)]
pub struct DeviceMemory {
    region: Region,
    storage: Storage,
}

impl std::ops::Deref for DeviceMemory {
    type Target = Region;

    fn deref(&self) -> &Region {
        &self.region
    }
}

/// An image's shape, and the size of its pixels without padding.
fn image(driver: &Driver, image: cl_mem, ty: u32) -> Option<(Shape, u64)> {
    let ask = |name| driver.info::<u64>(Query::Image(image), name).ok();
    let names: &[u32] = match ty {
        CL_MEM_OBJECT_IMAGE2D => &[CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT],
        CL_MEM_OBJECT_IMAGE3D => &[CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH],
        CL_MEM_OBJECT_IMAGE2D_ARRAY => &[CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_ARRAY_SIZE],
        CL_MEM_OBJECT_IMAGE1D_ARRAY => &[CL_IMAGE_WIDTH, CL_IMAGE_ARRAY_SIZE],
        _ => &[CL_IMAGE_WIDTH],
    };
    let mut sides = [1; 3];
    for (side, &name) in sides.iter_mut().zip(names) {
        *side = ask(name)?;
    }
    let format = driver.info(Query::Image(image), CL_IMAGE_FORMAT).ok()?;
    let size = sides.into_iter().try_fold(ask(CL_IMAGE_ELEMENT_SIZE)?, u64::checked_mul)?;
    Some((Shape::Image { ty, format, sides }, size))
}

/// The object that owns the memory of this one, which may be itself.
fn root_object(driver: &Driver, object: cl_mem) -> cl_mem {
    std::iter::successors(Some(object), |&it| driver.mem_parent(it)).last().unwrap_or(object)
}

/// The allocation that holds an address.
pub fn allocation(driver: &Driver, address: usize) -> Option<Allocation> {
    driver.call.session().get::<Allocations>()?.holding(address)
}

impl DeviceMemory {
    pub fn of_object(driver: &Driver, object: cl_mem) -> Option<Self> {
        let (query, root) = (Query::Mem(object), root_object(driver, object));
        let ask = |name| driver.info::<u64>(query, name).ok();
        let (shape, size) = match driver.info(query, CL_MEM_TYPE).ok()? {
            CL_MEM_OBJECT_BUFFER if root == object => (Shape::Buffer(0), ask(CL_MEM_SIZE)?),
            CL_MEM_OBJECT_BUFFER => (Shape::Buffer(ask(CL_MEM_OFFSET)?), ask(CL_MEM_SIZE)?),
            ty => image(driver, object, ty)?,
        };
        let (handle, root) = (object.raw() as u64, root.raw() as u64);
        let region = Region { handle, size, flags: ask(CL_MEM_FLAGS)?, root, shape };
        Some(Self { region, storage: Storage::Object(object) })
    }

    /// None if the word is not the handle of anything that a kernel can use as memory.
    pub fn of_word(
        objects: &Objects,
        driver: &Driver,
        word: usize,
    ) -> Option<Result<Self, String>> {
        Some(match objects.type_of(word)? {
            ty @ (Type::Buffer | Type::Image) => {
                // SAFETY: a memory object has a type only while the application holds a reference.
                let object = unsafe { cl_mem::from_raw(word) };
                Self::of_object(driver, object)
                    .ok_or(format!("a {} that the driver does not describe", ty.name()))
            }
            Type::Queue => Err("a queue on the device".into()),
            Type::Pipe => Err("a pipe".into()),
            Type::Accelerator => Err("an accelerator".into()),
            _ => return None,
        })
    }

    pub fn of_allocation(it: Allocation) -> Self {
        let (handle, size) = (it.start as u64, it.size as u64);
        let region = Region { handle, size, flags: it.flags, root: handle, shape: Shape::Shared };
        Self { region, storage: Storage::Allocation(it) }
    }

    /// The allocation that holds an address or ends at it.
    pub fn of_pointer(driver: &Driver, address: usize) -> Result<Self, String> {
        let found =
            allocation(driver, address).or_else(|| allocation(driver, address.checked_sub(1)?));
        let found = found.ok_or("a pointer to memory that is neither SVM nor USM")?;
        if found.function != cl!(clSVMAlloc) && !found.is_usm() {
            return Err("a pointer to an extension's shared memory".into());
        }
        Ok(Self::of_allocation(found))
    }

    /// The memory that a kernel's argument names, if any.
    pub fn of_argument(
        objects: &Objects,
        driver: &Driver,
        value: &Value,
    ) -> Option<Result<Self, String>> {
        match value {
            Value::Size(_) | Value::Pointer { address: 0, .. } => None,
            Value::Pointer { address, .. } => Some(Self::of_pointer(driver, *address)),
            Value::Bytes(_) => Self::of_word(objects, driver, value.as_handle()),
        }
    }

    /// What `clSetKernelExecInfo` lets a kernel reach besides its arguments.
    pub fn indirect(
        driver: &Driver,
        kernel: &Kernel,
        queue: cl_command_queue,
    ) -> Vec<Result<Self, String>> {
        let listed = kernel.listed_pointers.values().flatten().map(|&address| {
            let found = Self::of_pointer(driver, address);
            found.map_err(|what| format!("clSetKernelExecInfo gave it {what}"))
        });
        let mut all: Vec<_> = listed.collect();
        if kernel.reaches_allocations
            && let Some(allocations) = driver.call.session().get::<Allocations>()
            && let Some(context) = driver.queue_context(queue)
        {
            let found = allocations.of_context(context.raw()).into_iter();
            all.extend(found.map(Self::of_allocation).map(Ok));
        }
        if kernel.reaches_system_memory {
            all.push(Err("clSetKernelExecInfo lets it reach memory that it does not list".into()));
        }
        if kernel.reaches_device_addresses {
            all.push(Err("buffers that a kernel reaches by their addresses on the device".into()));
        }
        all
    }

    pub fn storage(&self) -> Storage {
        self.storage
    }

    /// The memory that owns these bytes: the parent of a sub-buffer, or the buffer under an image.
    pub fn owner(&self, driver: &Driver) -> Option<Self> {
        match self.storage {
            Storage::Object(object) if self.root != self.handle => {
                Self::of_object(driver, root_object(driver, object))
            }
            _ => Some(self.clone()),
        }
    }
}
