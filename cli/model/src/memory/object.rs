//! A buffer, an image or a pipe, as the call that creates it describes it.

use crate::{Call, Object, Value};
use collector::api::constants::CL_MEM_USE_HOST_PTR;
use collector::api::{Role, Type};

pub struct MemObject {
    pub size: Option<u64>,
    pub flags: u64,
    /// An image's bytes for each pixel.
    pub pixel: Option<u64>,
    /// An image's pixels along each axis that a transfer's `region` has.
    pub sides: Option<[u64; 3]>,
    /// The object whose memory it uses, and keeps alive.
    pub parent: Option<Object>,
    /// A sub-buffer's offset in its parent.
    pub origin: u64,
    pub context: Option<Object>,
    /// The address that it was created over with `CL_MEM_USE_HOST_PTR`.
    pub host_memory: Option<u64>,
}

impl MemObject {
    /// The memory object that a call creates.
    pub fn of(call: &Call) -> Option<Self> {
        let ty = call.signature.result.filter(|ty| ty.is_memory())?;
        let (pixel, description) =
            (pixel_size(&call.value(Type::ImageFormat)), call.value(Type::ImageDesc));
        let sides = sides(call, &description);
        let mut region = call.words(Type::BufferRegion);
        let (origin, part) = (region.next().unwrap_or(0), region.next());
        let size = match ty {
            Type::Image => pixel
                .zip(sides)
                .and_then(|(pixel, sides)| sides.into_iter().try_fold(pixel, u64::checked_mul)),
            Type::Pipe => call.word(Role::PacketSize)?.checked_mul(call.word(Role::PacketCount)?),
            _ => call.word(Role::Size).or(part),
        };
        let parent = call.object(Role::Parent).or(match description.member("mem_object") {
            Some(Value::Object(parent)) => Some(*parent),
            _ => None,
        });
        let (flags, context) = (call.word(Type::MemFlags).unwrap_or(0), call.object(Type::Context));
        let host_memory = call.word(Role::HostMemory).filter(|_| flags & CL_MEM_USE_HOST_PTR != 0);
        Some(Self { size, flags, pixel, sides, parent, origin, context, host_memory })
    }
}

fn sides(call: &Call, description: &Value) -> Option<[u64; 3]> {
    if let Some(width) = call.word(Role::Width) {
        return Some([width, call.word(Role::Height)?, call.word(Role::Depth).unwrap_or(1)]);
    }
    // The members that an image's type does not use may hold anything.
    let shape = description.member("image_type")?.name()?;
    let all = [
        (true, "image_width"),
        (!shape.contains("1D"), "image_height"),
        (shape.contains("3D"), "image_depth"),
        (shape.contains("ARRAY"), "image_array_size"),
    ];
    let mut sides = [1; 3];
    for (length, (_, name)) in sides.iter_mut().zip(all.into_iter().filter(|(is_used, _)| *is_used))
    {
        let Value::Uint(side) = description.member(name)? else { return None };
        *length = *side;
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
