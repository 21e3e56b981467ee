//! Asks the driver what a memory object is.

use super::tracked::Kernel;
use super::{Inspector, reading};
use crate::driver::{Driver, Subject, cl};
use crate::transfers::Allocation;
use collector::api::Type;
use collector::api::constants::*;
use collector::format::capture::{Region, Shape};

fn word(driver: &Driver, subject: Subject, question: u32) -> Option<u64> {
    driver.fixed(subject, question).ok().map(u64::from_ne_bytes)
}

fn image(driver: &Driver, handle: usize, ty: u32) -> Option<(Shape, u64)> {
    let subject = Subject::Object(cl!(clGetImageInfo), handle);
    let questions: &[u32] = match ty {
        CL_MEM_OBJECT_IMAGE2D => &[CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT],
        CL_MEM_OBJECT_IMAGE3D => &[CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH],
        CL_MEM_OBJECT_IMAGE2D_ARRAY => &[CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_ARRAY_SIZE],
        CL_MEM_OBJECT_IMAGE1D_ARRAY => &[CL_IMAGE_WIDTH, CL_IMAGE_ARRAY_SIZE],
        _ => &[CL_IMAGE_WIDTH],
    };
    let mut sides = [1; 3];
    for (side, &question) in sides.iter_mut().zip(questions) {
        *side = word(driver, subject, question)?;
    }
    let format = word(driver, subject, CL_IMAGE_FORMAT)?;
    let size = sides
        .into_iter()
        .try_fold(word(driver, subject, CL_IMAGE_ELEMENT_SIZE)?, u64::checked_mul)?;
    Some((Shape::Image { ty, format: [format as u32, (format >> 32) as u32], sides }, size))
}

pub fn object(driver: &Driver, handle: usize) -> Option<Region> {
    let subject = |handle: u64| Subject::Object(cl!(clGetMemObjectInfo), handle as usize);
    let (handle, mut root) = (handle as u64, handle as u64);
    let ask = |question| word(driver, subject(handle), question);
    while let Some(parent @ 1..) = word(driver, subject(root), CL_MEM_ASSOCIATED_MEMOBJECT) {
        root = parent;
    }
    let (shape, size) = match u32::from_ne_bytes(driver.fixed(subject(handle), CL_MEM_TYPE).ok()?) {
        CL_MEM_OBJECT_BUFFER if root == handle => (Shape::Buffer(0), ask(CL_MEM_SIZE)?),
        CL_MEM_OBJECT_BUFFER => (Shape::Buffer(ask(CL_MEM_OFFSET)?), ask(CL_MEM_SIZE)?),
        ty => image(driver, handle as usize, ty)?,
    };
    Some(Region { handle, size, flags: ask(CL_MEM_FLAGS)?, root, shape })
}

/// The buffer or image with this handle, or else what it is. None if the word is no object's.
pub fn of_handle(
    inspector: &Inspector,
    driver: &Driver,
    handle: usize,
) -> Option<Result<Region, String>> {
    Some(match inspector.tracked(|tracked| tracked.types.get(&handle).copied())? {
        ty @ (Type::Buffer | Type::Image) => object(driver, handle)
            .ok_or(format!("a {} that the driver does not describe", ty.name())),
        Type::Queue => Err("a queue on the device".into()),
        Type::Pipe => Err("a pipe".into()),
        Type::Accelerator => Err("an accelerator".into()),
        _ => return None,
    })
}

pub fn allocation(driver: &Driver, address: usize) -> Option<Allocation> {
    driver.call.session().get::<crate::transfers::Allocations>()?.holding(address)
}

pub fn of_allocation(found: Allocation) -> Region {
    let (handle, size) = (found.start as u64, found.size as u64);
    Region { handle, size, flags: found.flags, root: handle, shape: Shape::Shared }
}

/// The allocation that holds an address or ends at it, or else what it points to.
pub fn of_pointer(driver: &Driver, address: usize) -> Result<Region, String> {
    let found = allocation(driver, address).or_else(|| allocation(driver, address.checked_sub(1)?));
    let found = found.ok_or("a pointer to memory that is neither SVM nor USM")?;
    if found.function != cl!(clSVMAlloc) && !found.is_usm() {
        return Err("a pointer to an extension's shared memory".into());
    }
    Ok(of_allocation(found))
}

/// The allocations that a kernel may reach other than through its arguments, or else what it reaches.
pub fn indirect(driver: &Driver, kernel: &Kernel, queue: usize) -> Vec<Result<Region, String>> {
    let listed = kernel.indirect.values().flatten().map(|&address| {
        of_pointer(driver, address).map_err(|what| format!("clSetKernelExecInfo gave it {what}"))
    });
    let context = reading::context_of(driver, queue).filter(|_| kernel.reaches_allocations);
    let all = driver.call.session().get::<crate::transfers::Allocations>().zip(context);
    let all = all.into_iter().flat_map(|(all, context)| all.of_context(context));
    let more = kernel
        .reaches_more
        .then(|| Err("clSetKernelExecInfo lets it reach memory that it does not list".into()));
    let by_address = kernel
        .reaches_device_addresses
        .then(|| Err("buffers that a kernel reaches by their addresses on the device".into()));
    listed.chain(all.map(|it| Ok(of_allocation(it)))).chain(more).chain(by_address).collect()
}
