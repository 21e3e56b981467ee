//! Follows the memory that a process allocates for its devices.

use super::counted::Counted;
use super::{Call, Object, Value};
use collector::api::constants::*;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::Range;

const KERNEL_ACCESS: u64 = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;

/// An allocation or its end.
#[derive(Clone, Copy)]
pub struct Change {
    pub context: Option<Object>,
    pub bytes: u64,
    pub is_freed: bool,
}

impl Change {
    pub fn applied_to(self, total: u64) -> u64 {
        if self.is_freed {
            total.saturating_sub(self.bytes)
        } else {
            total.saturating_add(self.bytes)
        }
    }
}

/// A buffer, an image or a pipe.
pub struct MemObject {
    pub size: Option<u64>,
    pub flags: u64,
    /// An image's bytes for each pixel.
    pub pixel: Option<u64>,
    /// An image's pixels along each axis that a transfer's `region` has.
    pub sides: Option<[u64; 3]>,
    /// The object whose memory it uses, and keeps alive.
    pub parent: Option<Object>,
    /// Where in that a sub-buffer begins.
    pub origin: u64,
    context: Option<Object>,
}

impl MemObject {
    /// The one that a call creates.
    pub fn of(call: &Call) -> Option<Self> {
        let kind = call.signature.result.as_deref()?;
        let (pixel, description) =
            (pixel_size(&call.value("image_format")), call.value("image_desc"));
        let sides = sides(call, &description);
        let mut region = call.words("buffer_create_info");
        let (origin, part) = (region.next().unwrap_or(0), region.next());
        let size = match kind {
            "image" => pixel
                .zip(sides)
                .and_then(|(pixel, sides)| sides.into_iter().try_fold(pixel, u64::checked_mul)),
            "pipe" => call.word("pipe_packet_size")?.checked_mul(call.word("pipe_max_packets")?),
            "buffer" => call.word("size").or(part),
            _ => return None,
        };
        let parent = call.object("buffer").or(match description.member("mem_object") {
            Some(Value::Object(parent)) => Some(*parent),
            _ => None,
        });
        let (flags, context) = (call.word("flags").unwrap_or(0), call.object("context"));
        Some(Self { size, flags, pixel, sides, parent, origin, context })
    }
}

/// The live allocations of one process.
#[derive(Default)]
pub struct Memory {
    objects: Counted<MemObject>,
    /// SVM and USM on the device, by address, each with its flags.
    pointers: BTreeMap<u64, (Change, u64)>,
    /// The bytes of each mapping, by address.
    pub(super) mappings: FxHashMap<u64, u64>,
}

impl Memory {
    pub(super) fn create(&mut self, call: &Call) -> Option<Change> {
        let (object, mut created) = (call.created()?, MemObject::of(call)?);
        if let Some(parent) = created.parent {
            self.objects.retain(parent);
            let inherited = self.get(parent).map_or(0, |parent| parent.flags);
            created.flags |= if created.flags & KERNEL_ACCESS == 0 {
                inherited
            } else {
                inherited & !KERNEL_ACCESS
            };
        }
        let MemObject { context, size, parent, .. } = *self.objects.insert(object, created);
        Some(Change { context, bytes: size.filter(|_| parent.is_none())?, is_freed: false })
    }

    pub(super) fn retain(&mut self, object: Object) {
        self.objects.retain(object);
    }

    pub(super) fn release(&mut self, mut object: Object) -> Option<Change> {
        loop {
            let gone = self.objects.release(object)?;
            let Some(parent) = gone.parent else {
                return Some(Change { context: gone.context, bytes: gone.size?, is_freed: true });
            };
            object = parent;
        }
    }

    pub(super) fn allocate(&mut self, call: &Call) -> Option<Change> {
        let address = call.raw.result.filter(|_| !call.function().starts_with("clHostMem"))?;
        let change =
            Change { context: call.object("context"), bytes: call.word("size")?, is_freed: false };
        // Only `clSVMAlloc` has flags. The host may use what the others give at any time.
        self.pointers
            .insert(address, (change, call.word("flags").unwrap_or(CL_MEM_SVM_FINE_GRAIN_BUFFER)));
        Some(change)
    }

    pub(super) fn free(&mut self, address: u64) -> Option<Change> {
        self.pointers.remove(&address).map(|(change, _)| Change { is_freed: true, ..change })
    }

    /// The addresses and the flags of the SVM or USM allocation that holds an address.
    pub fn allocation(&self, address: u64) -> Option<(Range<u64>, u64)> {
        let (&start, (found, flags)) = self.pointers.range(..=address).next_back()?;
        (address - start < found.bytes).then(|| (start..start.saturating_add(found.bytes), *flags))
    }

    pub fn context_of(&self, address: u64) -> Option<Object> {
        self.pointers.get(&self.allocation(address)?.0.start)?.0.context
    }

    pub fn get(&self, object: Object) -> Option<&MemObject> {
        self.objects.get(object)
    }
}

fn sides(call: &Call, description: &Value) -> Option<[u64; 3]> {
    let side = |name| match description.member(name) {
        Some(Value::Uint(length)) => Some(*length),
        _ => call.word(name),
    };
    // The members that an image's type does not use may hold anything.
    let shape = description.member("image_type").and_then(Value::name).unwrap_or(call.function());
    let all = [
        (true, "image_width"),
        (!shape.contains("1D"), "image_height"),
        (shape.contains("3D"), "image_depth"),
        (shape.contains("ARRAY"), "image_array_size"),
    ];
    let mut sides = [1; 3];
    for (length, (_, name)) in sides.iter_mut().zip(all.into_iter().filter(|(is_used, _)| *is_used))
    {
        *length = side(name)?;
    }
    Some(sides)
}

fn pixel_size(format: &Value) -> Option<u64> {
    let name = |member| format.member(member)?.name()?.strip_prefix("CL_");
    let channel = match name("image_channel_data_type")? {
        "UNORM_SHORT_565" | "UNORM_SHORT_555" => return Some(2),
        "UNORM_INT_101010" | "UNORM_INT_101010_2" => return Some(4),
        "FLOAT" | "SIGNED_INT32" | "UNSIGNED_INT32" => 4,
        ty if ty == "HALF_FLOAT" || ty.ends_with("INT16") => 2,
        ty if ty.ends_with("INT8") => 1,
        _ => return None,
    };
    match name("image_channel_order")? {
        "R" | "A" | "INTENSITY" | "LUMINANCE" | "DEPTH" => Some(channel),
        "RG" | "RA" | "Rx" => Some(2 * channel),
        "RGB" | "sRGB" | "RGx" => Some(3 * channel),
        "RGBA" | "BGRA" | "ARGB" | "ABGR" | "sRGBA" | "sBGRA" | "RGBx" | "sRGBx" => {
            Some(4 * channel)
        }
        _ => None,
    }
}
