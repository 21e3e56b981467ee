//! The types that the built-in functions return.

use super::{VectorMove, atomic_operation, is_among, named_type};
use crate::syntax::{AddressSpace, Dialect, Qualifiers, Scalar, Type, TypeKind, typing};

/// They return the floating-point type of all their arguments.
const OF_REALS: &str = "acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos cosh \
    cospi erf erfc exp exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod hypot lgamma log log2 log10 log1p logb mad \
    maxmag minmag nextafter pow powr remainder rint round rsqrt sin sinh sinpi sqrt tan tanh tanpi tgamma trunc degrees \
    radians mix step smoothstep sign cross normalize fast_normalize";

/// They return the floating-point type of their first argument.
const OF_FIRST_REAL: &str = "fract frexp ldexp lgamma_r modf pown remquo rootn sincos";

/// They return the type of all their arguments.
const OF_NUMBERS: &str = "min max clamp bitselect add_sat sub_sat hadd rhadd clz ctz mad_hi mad_sat mul_hi rotate popcount";

const TESTS: &str = "isequal isnotequal isgreater isgreaterequal isless islessequal islessgreater isfinite isinf isnan \
    isnormal isordered isunordered signbit";

const SIZES: &str = "get_global_size get_global_id get_local_size get_enqueued_local_size get_local_id get_num_groups \
    get_group_id get_global_offset get_global_linear_id get_local_linear_id get_image_array_size";

const COUNTS: &str = "get_work_dim get_sub_group_size get_max_sub_group_size get_num_sub_groups \
    get_enqueued_num_sub_groups get_sub_group_id get_sub_group_local_id get_pipe_num_packets get_pipe_max_packets get_fence";

const INTEGERS: &str = "any all printf get_image_width get_image_height get_image_depth get_image_channel_data_type \
    get_image_channel_order get_image_num_samples work_group_all work_group_any sub_group_all sub_group_any read_pipe write_pipe";

const WITHOUT_RESULT: &str = "barrier work_group_barrier sub_group_barrier mem_fence read_mem_fence write_mem_fence \
    atomic_work_item_fence wait_group_events prefetch write_imagef write_imagei write_imageui write_imageh";

/// The overload that a compiler takes for these arguments, where only one can be meant.
fn generic(arguments: &[Type]) -> Option<(Scalar, u8)> {
    let all: Vec<_> = arguments.iter().map(Type::as_numbers).collect::<Option<_>>()?;
    let reals: Vec<_> = all.iter().copied().filter(|it| it.0.is_floating()).collect();
    let agreed = |all: &[(Scalar, u8)]| {
        all.first().copied().filter(|first| all.iter().all(|it| it == first))
    };
    all.iter()
        .copied()
        .find(|it| it.1 > 1)
        .or_else(|| agreed(if reals.is_empty() { &all } else { &reals }))
}

fn real(arguments: &[Type]) -> Option<(Scalar, u8)> {
    generic(arguments).filter(|it| it.0.is_floating())
}

fn numbers(name: &str, arguments: &[Type], dialect: &Dialect) -> Option<(Scalar, u8)> {
    let first = || arguments.first()?.as_numbers();
    let image = || match &arguments.first()?.kind {
        TypeKind::Image(name, _) => Some(&name[..]),
        _ => None,
    };
    let collective = name.strip_prefix("work_group_").or_else(|| name.strip_prefix("sub_group_"));
    let approximated = name.strip_prefix("native_").or_else(|| name.strip_prefix("half_"));
    Some(match name {
        "abs" | "abs_diff" => generic(arguments)
            .filter(|it| !it.0.is_floating())
            .map(|(it, n)| (Scalar::integer(it.size(), true), n))?,
        "mul24" | "mad24" => {
            let all: Vec<_> = arguments.iter().map(Type::as_numbers).collect::<Option<_>>()?;
            let unsigned = || all.iter().copied().find(|it| it.0 == Scalar::UInt);
            all.iter().copied().find(|it| it.1 > 1).or_else(unsigned).unwrap_or((Scalar::Int, 1))
        }
        "upsample" => {
            first().map(|(it, n)| (Scalar::integer(2 * it.size(), it.is_unsigned()), n))?
        }
        "select" => generic(arguments.get(..2)?)?,
        "shuffle" | "shuffle2" => (first()?.0, arguments.last()?.as_numbers()?.1),
        "dot" | "length" | "distance" | "fast_length" | "fast_distance" => (real(arguments)?.0, 1),
        "ilogb" => (Scalar::Int, first()?.1),
        "nan" => match first()? {
            (Scalar::UInt, n) => (Scalar::Float, n),
            (Scalar::ULong, n) => (Scalar::Double, n),
            _ => return None,
        },
        "get_image_dim" => (Scalar::Int, if image()? == "image3d_t" { 4 } else { 2 }),
        "read_imagef" => (Scalar::Float, if image()?.contains("depth") { 1 } else { 4 }),
        "read_imageh" => (Scalar::Half, 4),
        "read_imagei" => (Scalar::Int, 4),
        "read_imageui" => (Scalar::UInt, 4),
        _ if is_among(name, SIZES) => (Scalar::integer(dialect.pointer_bytes, true), 1),
        _ if is_among(name, OF_NUMBERS) => generic(arguments)?,
        _ if is_among(name, OF_REALS) => real(arguments)?,
        _ if is_among(name, OF_FIRST_REAL) => real(arguments.get(..1)?)?,
        _ if is_among(name, COUNTS) => (Scalar::UInt, 1),
        _ if is_among(name, INTEGERS) => (Scalar::Int, 1),
        _ if is_among(name, TESTS) => {
            real(arguments).and_then(|(it, n)| typing::truth(&Type::numbers(it, n)).as_numbers())?
        }
        // Some drivers have these for doubles too.
        _ if approximated.is_some() => real(arguments).filter(|it| it.0 == Scalar::Float)?,
        _ if collective.is_some_and(|it| {
            ["broadcast", "reduce_", "scan_", "shuffle"].iter().any(|kind| it.starts_with(kind))
        }) =>
        {
            first().filter(|it| it.0 >= Scalar::Int)?
        }
        _ => return None,
    })
}

fn known_result(name: &str, arguments: &[Type], dialect: &Dialect) -> Option<Type> {
    let pointee = |at: usize| arguments.get(at)?.pointee();
    let void = Some(TypeKind::Void.into());
    if let Some(target) = name.strip_prefix("as_") {
        return named_type(target, dialect);
    }
    if let Some(target) = name.strip_prefix("convert_") {
        return Type::numbers_named(target.split('_').next()?);
    }
    if let Some(moved) = VectorMove::of(name) {
        let scalar =
            || if moved.is_half { Some(Scalar::Float) } else { Some(pointee(1)?.as_numbers()?.0) };
        return if moved.is_store {
            void
        } else {
            Some(Type::numbers(scalar()?, moved.components))
        };
    }
    if let Some(operation) = atomic_operation(name) {
        return match (operation, &pointee(0)?.kind) {
            ("init" | "store" | "flag_clear", _) => void,
            ("compare_exchange_strong" | "compare_exchange_weak" | "flag_test_and_set", _) => {
                Some(Scalar::Bool.into())
            }
            (_, TypeKind::Scalar(scalar) | TypeKind::Atomic(scalar)) => Some((*scalar).into()),
            _ => None,
        };
    }
    let moved_to = |space| {
        Some(
            pointee(0)?
                .qualified(Qualifiers { space: Some(space), ..Qualifiers::default() })
                .pointer(),
        )
    };
    match name {
        "to_global" => moved_to(AddressSpace::Global),
        "to_local" => moved_to(AddressSpace::Local),
        "to_private" => moved_to(AddressSpace::Private),
        "async_work_group_copy" | "async_work_group_strided_copy" => named_type("event_t", dialect),
        _ if is_among(name, WITHOUT_RESULT) => void,
        _ => numbers(name, arguments, dialect)
            .map(|(scalar, components)| Type::numbers(scalar, components)),
    }
}

/// The type of a call, from the types of its arguments' values.
pub fn result(name: &str, arguments: &[Type], dialect: &Dialect) -> Type {
    known_result(name, arguments, dialect).unwrap_or(TypeKind::Unknown.into())
}
