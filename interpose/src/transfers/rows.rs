//! The bytes of the host's memory that a call moves.

use crate::arguments::Args;
use crate::driver::Driver;
use crate::memory;
use collector::api::Query;
use collector::api::constants::*;
use collector::api::handles::*;
use collector::api::{Arg, Region, Returns, Role, Type};
use std::ops::Range;

/// Rows of bytes behind a pointer. As in the API, a pitch of zero means no padding.
#[derive(Clone, Copy)]
pub struct Rows {
    /// In bytes, rows and slices.
    origin: [usize; 3],
    size: [usize; 3],
    /// From row to row, and from slice to slice.
    pitches: [usize; 2],
}

impl Rows {
    pub fn line(offset: usize, length: usize) -> Self {
        Self { origin: [offset, 0, 0], size: [length, 1, 1], pitches: [0; 2] }
    }

    /// A block of an image's pixels. In an array of 1D images, `height` counts the images, which
    /// lie a slice apart.
    pub fn of_pixels(
        driver: &Driver,
        image: cl_mem,
        [width, height, depth]: [usize; 3],
        pitches: [usize; 2],
    ) -> Option<Self> {
        let width =
            width.checked_mul(driver.info(Query::Image(image), CL_IMAGE_ELEMENT_SIZE).ok()?)?;
        let ty = || driver.info::<u32>(Query::Mem(image), CL_MEM_TYPE).ok();
        let is_1d_array = pitches[1] != 0 && ty()? == CL_MEM_OBJECT_IMAGE1D_ARRAY;
        let size = if is_1d_array { [width, 1, height] } else { [width, height, depth] };
        Some(Self { origin: [0; 3], size, pitches })
    }

    pub fn of_operand(driver: &Driver, args: Args, operand: Role) -> Option<Self> {
        let triple = |array: Arg| memory::words(args.get(array)?, 3)?.try_into().ok();
        let number = |arg: Option<Arg>| arg.and_then(|arg| args.get(arg)).unwrap_or(0);
        Some(match args.kind(operand)?.region {
            Region::Range { offset, size } => Self::line(number(offset), args.get(size)?),
            Region::Rect { origin, region, pitches } => {
                let pitches = pitches.map(Some).map(number);
                Self { origin: triple(origin)?, size: triple(region)?, pitches }
            }
            Region::Rows { image, region, offset, pitches } => {
                let pitches = pitches.map_or([0; 2], |both| both.map(Some).map(number));
                let rows =
                    Self::of_pixels(driver, args.handle_at(image)?, triple(region)?, pitches)?;
                Self { origin: [number(offset), 0, 0], ..rows }
            }
            Region::Whole | Region::Pixels { .. } | Region::Sizes(_) => return None,
        })
    }

    /// What a new object has taken from the host, if it has one of the flags in `wanted`.
    pub fn of_new_object(driver: &Driver, args: Args, object: cl_mem, wanted: u64) -> Option<Self> {
        let mut flags = args.get(Type::MemFlags)? as u64;
        // Intel's functions also take flags among their properties.
        if flags & (CL_MEM_COPY_HOST_PTR | CL_MEM_USE_HOST_PTR) == 0 {
            flags = driver.info(Query::Mem(object), CL_MEM_FLAGS).ok()?;
        }
        if flags & wanted == 0 {
            return None;
        }
        if args.function().returns != Returns::Value(Type::Image) {
            return Some(Self::line(0, args.get(Role::Size)?));
        }
        let Some(description) = args.get(Type::ImageDesc) else {
            let sides =
                [Role::Width, Role::Height, Role::Depth].map(|it| args.get(it).unwrap_or(1));
            let pitches = [Role::RowPitch, Role::SlicePitch].map(|it| args.get(it).unwrap_or(0));
            return Self::of_pixels(driver, object, sides, pitches);
        };
        let [ty, width, height, depth, images, row, slice] =
            memory::words(description, 7)?.try_into().ok()?;
        let sides = match ty as u32 {
            CL_MEM_OBJECT_IMAGE1D_ARRAY => [width, images, 1],
            CL_MEM_OBJECT_IMAGE2D => [width, height, 1],
            CL_MEM_OBJECT_IMAGE2D_ARRAY => [width, height, images],
            CL_MEM_OBJECT_IMAGE3D => [width, height, depth],
            _ => [width, 1, 1],
        };
        Self::of_pixels(driver, object, sides, [row, slice])
    }

    /// The bytes of each row, counted from `base`. The driver must have accepted the sizes.
    pub fn ranges(self, base: u64) -> impl Iterator<Item = Range<u64>> {
        let [origin, [width, rows, slices]] =
            [self.origin, self.size].map(|it| it.map(|it| it as u64));
        let row_pitch = width.max(self.pitches[0] as u64);
        let slice_pitch = (row_pitch * rows).max(self.pitches[1] as u64);
        let starts = (origin[2]..origin[2] + slices).flat_map(move |slice| {
            (origin[1]..origin[1] + rows).map(move |row| slice * slice_pitch + row * row_pitch)
        });
        starts.map(move |start| base + origin[0] + start).map(move |start| start..start + width)
    }

    /// Passes each row to `take`. None if one cannot be read. The padding between rows need not be
    /// readable.
    pub fn visit(self, address: usize, mut take: impl FnMut(&[u8])) -> Option<()> {
        let Self { origin, size: [width, rows, slices], pitches } = self;
        // An empty row has no page to check, so its address may be null.
        if width == 0 {
            return Some(());
        }
        let row_pitch = pitches[0].max(width);
        let slice_pitch = pitches[1].max(row_pitch.checked_mul(rows)?);
        let step = |from: usize, pitch: usize, count| from.checked_add(pitch.checked_mul(count)?);
        let first = step(step(address, row_pitch, origin[1])?, slice_pitch, origin[2])?;
        let first = first.checked_add(origin[0])?;
        let mut checked = 0;
        for (row, slice) in (0..slices).flat_map(|slice| (0..rows).map(move |row| (row, slice))) {
            let start = step(step(first, row_pitch, row)?, slice_pitch, slice)?;
            let (unchecked, end) = (start.max(checked), start.checked_add(width)?);
            // Addresses only rise, so each page is checked once.
            if unchecked < end {
                memory::is_readable(unchecked, end - unchecked).then_some(())?;
                checked = end.checked_next_multiple_of(memory::PAGE)?;
            }
            let start = std::ptr::with_exposed_provenance(start);
            // SAFETY: the row is not empty and its pages are readable, so it is not null, and the
            // application has given it to this call.
            take(unsafe { std::slice::from_raw_parts(start, width) });
        }
        Some(())
    }
}
