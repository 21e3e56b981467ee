//! A script's buffers, images and allocations, and the calls that create, move and free them.

use super::{Invocation, Operand};
use crate::numbers::element::Element;
use collector::api::Placement;
use collector::api::constants::*;
use collector::cl;
use model::Object;

#[derive(Clone, Default)]
pub struct Memory {
    /// Its handle or its address in the recording.
    pub recorded: u64,
    /// An image's is that of its pixels, without padding.
    pub size: u64,
    pub flags: u64,
    pub image: Option<Image>,
    /// That of an allocation.
    pub placement: Option<Placement>,
    /// The memory that it lies in, and where.
    pub parent: Option<(Object, u64)>,
}

#[derive(Clone, Copy)]
pub struct Image {
    /// Its `cl_mem_object_type`.
    pub ty: u32,
    /// Its channel order and its channel type.
    pub format: [u32; 2],
    /// The region that covers all of it.
    pub sides: [u64; 3],
    /// The bytes of a pixel.
    pub pixel: u64,
    /// In its parent. Zero is no padding.
    pub row_pitch: u64,
}

impl Image {
    pub fn element(&self) -> Element {
        Element::of_image(self.format[1], self.pixel)
    }
}

impl Memory {
    pub fn is_usm(&self) -> bool {
        self.placement.is_some_and(|placement| placement != Placement::Svm)
    }

    /// `host` is what it is to copy or to use, as its flags say. An allocation has `alignment`.
    pub fn create(&self, name: Object, host: Operand, alignment: u64) -> Invocation {
        use Operand::{Block, Context, Device, Word};
        let (flags, size, null) = (Word(self.flags), Word(self.size), Operand::NULL);
        let parent = self.parent.filter(|(parent, _)| parent.kind.is_memory());
        let call = match (self.placement, self.image, parent) {
            (Some(Placement::Svm), ..) => {
                Invocation::new(cl!(clSVMAlloc), [Context, flags, size, Word(alignment)])
            }
            (Some(Placement::Host), ..) => {
                Invocation::new(cl!(clHostMemAllocINTEL), [Context, null, size, Word(alignment)])
            }
            (Some(placement), ..) => Invocation::new(
                match placement {
                    Placement::Device => cl!(clDeviceMemAllocINTEL),
                    _ => cl!(clSharedMemAllocINTEL),
                },
                [Context, Device, null, size, Word(alignment)],
            ),
            (None, Some(Image { ty, format, sides: [width, height, depth], row_pitch, .. }), _) => {
                let [height, depth, layers] = match ty {
                    CL_MEM_OBJECT_IMAGE1D_ARRAY => [0, 0, height],
                    CL_MEM_OBJECT_IMAGE2D => [height, 0, 0],
                    CL_MEM_OBJECT_IMAGE2D_ARRAY => [height, 0, depth],
                    CL_MEM_OBJECT_IMAGE3D => [height, depth, 0],
                    _ => [0; 3],
                };
                let members = [ty.into(), width, height, depth, layers, row_pitch, 0, 0];
                let description = Operand::Description(members, parent.map(|(it, _)| it));
                let format = Block(format.map(u32::to_le_bytes).concat());
                Invocation::new(cl!(clCreateImage), [Context, flags, format, description, host])
            }
            (None, None, Some((parent, origin))) => {
                let ty = Word(CL_BUFFER_CREATE_TYPE_REGION.into());
                let region = Operand::sizes(&[origin, self.size]);
                Invocation::new(
                    cl!(clCreateSubBuffer),
                    [Operand::Object(parent), flags, ty, region],
                )
            }
            (None, None, None) => {
                Invocation::new(cl!(clCreateBuffer), [Context, flags, size, host])
            }
        };
        call.creating(name)
    }

    /// A fill of all of it with zeros.
    pub fn clear(&self, name: Object) -> Invocation {
        use Operand::{Block, Object, Queue, Word};
        let length = 1 << self.size.trailing_zeros().min(2);
        let (pattern, length, size) =
            (Block(vec![0; length]), Word(length as u64), Word(self.size));
        match (self.placement, self.image) {
            (Some(_), _) => {
                fill(self.is_usm(), [Queue, Operand::Pointer(name, 0), pattern, length, size])
            }
            (None, Some(_)) => {
                let [origin, region] = self.whole().map(|sizes| Operand::sizes(&sizes));
                Invocation::new(
                    cl!(clEnqueueFillImage),
                    [Queue, Object(name), Block(vec![0; 16]), origin, region],
                )
            }
            (None, None) => Invocation::new(
                cl!(clEnqueueFillBuffer),
                [Queue, Object(name), pattern, length, Word(0), size],
            ),
        }
    }

    pub fn free(&self, name: Object) -> Invocation {
        let function = if self.is_usm() { cl!(clMemBlockingFreeINTEL) } else { cl!(clSVMFree) };
        Invocation::new(function, [Operand::Context, Operand::Pointer(name, 0)])
    }

    /// The origin and the region of all of it.
    pub fn whole(&self) -> [[u64; 3]; 2] {
        [[0; 3], self.image.map_or([self.size, 1, 1], |image| image.sides)]
    }

    /// A blocking read of a part into `host` if that is room, and else a write from it.
    pub fn transfer(&self, name: Object, part: [[u64; 3]; 2], host: Operand) -> Invocation {
        use Operand::{Queue, Word};
        let (reads, [origin, region]) = (matches!(host, Operand::Room(_)), part);
        let (object, blocks) = (Operand::Object(name), Word(1));
        if self.placement.is_some() {
            let own = Operand::Pointer(name, origin[0]);
            let [to, from] = if reads { [host, own] } else { [own, host] };
            return copy(self.is_usm(), [Queue, blocks, to, from, Word(region[0])]);
        }
        if self.image.is_some() {
            let function = if reads { cl!(clEnqueueReadImage) } else { cl!(clEnqueueWriteImage) };
            let [origin, region] = [origin, region].map(|sizes| Operand::sizes(&sizes));
            let operands = [Queue, object, blocks, origin, region, Word(0), Word(0), host];
            return Invocation::new(function, operands);
        }
        let function = if reads { cl!(clEnqueueReadBuffer) } else { cl!(clEnqueueWriteBuffer) };
        Invocation::new(function, [Queue, object, blocks, Word(origin[0]), Word(region[0]), host])
    }
}

/// A fill of the memory at a pointer.
pub fn fill(is_usm: bool, operands: [Operand; 5]) -> Invocation {
    let function = if is_usm { cl!(clEnqueueMemFillINTEL) } else { cl!(clEnqueueSVMMemFill) };
    Invocation::new(function, operands)
}

/// A copy from one pointer to another.
pub fn copy(is_usm: bool, operands: [Operand; 5]) -> Invocation {
    let function = if is_usm { cl!(clEnqueueMemcpyINTEL) } else { cl!(clEnqueueSVMMemcpy) };
    Invocation::new(function, operands)
}
