//! Follows the memory that a process allocates for its devices.

use super::counted::Counted;
use super::{Call, Object, Value, decode};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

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

struct MemObject {
    size: Option<u64>,
    /// An image's bytes for each pixel.
    pixel: Option<u64>,
    /// The object whose memory it uses, and keeps alive.
    parent: Option<Object>,
    context: Option<Object>,
}

/// The live allocations of one process.
#[derive(Default)]
pub struct Memory {
    objects: Counted<MemObject>,
    /// SVM and USM on the device, by address.
    pointers: BTreeMap<u64, Change>,
    /// The bytes of each mapping, by address.
    pub mappings: FxHashMap<u64, u64>,
}

impl Memory {
    pub fn create(&mut self, call: &Call) -> Option<Change> {
        let (object, context) = (call.created()?, call.object("context"));
        let pixel = pixel_size(&call.value("image_format"));
        let description = call.value("image_desc");
        let size = match object.kind.name() {
            "image" => pixel.and_then(|pixel| pixel.checked_mul(pixel_count(call, &description)?)),
            "pipe" => call.word("pipe_packet_size")?.checked_mul(call.word("pipe_max_packets")?),
            _ => {
                call.word("size").or_else(|| decode::words(call.field("buffer_create_info")).nth(1))
            }
        };
        let parent = call.object("buffer").or(match description.member("mem_object") {
            Some(Value::Object(parent)) => Some(*parent),
            _ => None,
        });
        parent.inspect(|&parent| self.objects.retain(parent));
        self.objects.insert(object, MemObject { size, pixel, parent, context });
        Some(Change { context, bytes: size.filter(|_| parent.is_none())?, is_freed: false })
    }

    pub fn retain(&mut self, object: Object) {
        self.objects.retain(object);
    }

    pub fn release(&mut self, mut object: Object) -> Option<Change> {
        loop {
            let gone = self.objects.release(object)?;
            let Some(parent) = gone.parent else {
                return Some(Change { context: gone.context, bytes: gone.size?, is_freed: true });
            };
            object = parent;
        }
    }

    pub fn allocate(&mut self, call: &Call) -> Option<Change> {
        let address = call.raw.result.filter(|_| !call.function().starts_with("clHostMem"))?;
        let change =
            Change { context: call.object("context"), bytes: call.word("size")?, is_freed: false };
        self.pointers.insert(address, change);
        Some(change)
    }

    pub fn free(&mut self, address: u64) -> Option<Change> {
        self.pointers.remove(&address).map(|change| Change { is_freed: true, ..change })
    }

    /// Whether an address lies in an SVM or USM allocation.
    pub fn is_on_device(&self, address: u64) -> bool {
        self.pointers
            .range(..=address)
            .next_back()
            .is_some_and(|(start, found)| address - start < found.bytes)
    }

    pub fn size(&self, object: Object) -> Option<u64> {
        self.objects.get(object)?.size
    }

    pub fn pixel(&self, image: Object) -> Option<u64> {
        self.objects.get(image)?.pixel
    }
}

fn pixel_count(call: &Call, description: &Value) -> Option<u64> {
    let side = |name| match description.member(name) {
        Some(Value::Uint(length)) => Some(*length),
        _ => call.word(name),
    };
    // The members that an image's type does not use may hold anything.
    let shape = description.member("image_type").and_then(Value::name).unwrap_or(call.function());
    let sides = [
        (true, "image_width"),
        (!shape.contains("1D"), "image_height"),
        (shape.contains("3D"), "image_depth"),
        (shape.contains("ARRAY"), "image_array_size"),
    ];
    sides
        .into_iter()
        .filter(|(is_used, _)| *is_used)
        .try_fold(1, |count: u64, (_, name)| count.checked_mul(side(name)?))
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
