//! The types and constants that OpenCL C predefines.

use super::is_among;
use crate::syntax::{AccessQualifier, Dialect, Scalar, Type, TypeKind};

const IMAGES: &str = "image1d_t image1d_array_t image1d_buffer_t image2d_t image2d_array_t image3d_t image2d_depth_t \
    image2d_array_depth_t image2d_msaa_t image2d_array_msaa_t image2d_msaa_depth_t image2d_array_msaa_depth_t";

const OPAQUE: &str = "sampler_t event_t queue_t ndrange_t clk_event_t reserve_id_t memory_order memory_scope \
    kernel_enqueue_flags_t clk_profiling_info atomic_flag";

/// The type of a name that is no keyword of C.
pub fn named_type(name: &str, dialect: &Dialect) -> Option<Type> {
    let address = |is_unsigned| Some(Scalar::integer(dialect.pointer_bytes, is_unsigned).into());
    match name {
        "size_t" | "uintptr_t" => address(true),
        "ptrdiff_t" | "intptr_t" => address(false),
        "_Bool" => Some(Scalar::Bool.into()),
        "cl_mem_fence_flags" => Some(Scalar::UInt.into()),
        _ if !name.contains('_') => Type::numbers_named(name),
        _ if is_among(name, IMAGES) => {
            Some(TypeKind::Image(name.into(), AccessQualifier::ReadOnly).into())
        }
        _ if is_among(name, OPAQUE) => Some(TypeKind::Opaque(name.into()).into()),
        _ => match named_type(name.strip_prefix("atomic_")?, dialect)?.kind {
            TypeKind::Scalar(scalar) => Some(TypeKind::Atomic(scalar).into()),
            _ => None,
        },
    }
}

/// The type of a predefined constant, and its value if that is an integer which the specification fixes.
pub fn constant(name: &str) -> Option<(Scalar, Option<i128>)> {
    use Scalar::*;
    let (scalar, value): (_, i128) = match name {
        "true" => (Bool, 1),
        "false" => (Bool, 0),
        "CHAR_BIT" => (Int, 8),
        "CHAR_MAX" | "SCHAR_MAX" => (Int, i8::MAX.into()),
        "CHAR_MIN" | "SCHAR_MIN" => (Int, i8::MIN.into()),
        "UCHAR_MAX" => (Int, u8::MAX.into()),
        "SHRT_MAX" => (Int, i16::MAX.into()),
        "SHRT_MIN" => (Int, i16::MIN.into()),
        "USHRT_MAX" => (Int, u16::MAX.into()),
        "INT_MAX" => (Int, i32::MAX.into()),
        "INT_MIN" => (Int, i32::MIN.into()),
        "UINT_MAX" => (UInt, u32::MAX.into()),
        "LONG_MAX" => (Long, i64::MAX.into()),
        "LONG_MIN" => (Long, i64::MIN.into()),
        "ULONG_MAX" => (ULong, u64::MAX.into()),
        _ => return constant_without_value(name).map(|scalar| (scalar, None)),
    };
    Some((scalar, Some(value)))
}

fn constant_without_value(name: &str) -> Option<Scalar> {
    let (family, rest) = name.split_once('_').unwrap_or((name, ""));
    let is_limit = is_among(rest, "MAX MIN EPSILON");
    let is_mathematical =
        |it| is_among(it, "E LOG2E LOG10E LN2 LN10 PI PI_2 PI_4 1_PI 2_PI 2_SQRTPI SQRT2 SQRT1_2");
    match family {
        _ if is_among(name, "MAXFLOAT HUGE_VALF INFINITY NAN") => Some(Scalar::Float),
        "HUGE" if rest == "VAL" => Some(Scalar::Double),
        "FLT" if is_limit => Some(Scalar::Float),
        "DBL" if is_limit => Some(Scalar::Double),
        "HALF" if is_limit => Some(Scalar::Half),
        "FLT" | "DBL" | "HALF"
            if rest.ends_with("DIG") || rest.ends_with("EXP") || rest == "RADIX" =>
        {
            Some(Scalar::Int)
        }
        "M" if is_mathematical(rest) => Some(Scalar::Double),
        "M" if rest.strip_suffix("_F").is_some_and(is_mathematical) => Some(Scalar::Float),
        "M" if rest.strip_suffix("_H").is_some_and(is_mathematical) => Some(Scalar::Half),
        "CLK" if !rest.starts_with("NULL") => Some(Scalar::Int),
        _ => None,
    }
}
