//! Records a hash of the bytes that a transfer moved between the host and a device.

use super::memory;
use crate::driver::{Driver, Subject, cl};
use crate::entry::binding::Binding;
use crate::process::thread::OpenCall;
use collector::api::constants::*;
use collector::format::annotation::Annotation;
use std::hash::Hasher;
use twox_hash::XxHash3_64;

/// A function whose bytes are hashed.
#[derive(Clone, Copy)]
pub enum Transfer {
    CreateBuffer,
    Buffer { reads: bool },
    Image { reads: bool },
}

/// Rows of bytes in the host's memory.
struct Rows {
    address: usize,
    /// The bytes of a row, the rows of a slice, and the slices.
    size: [usize; 3],
    pitch: [usize; 2],
}

impl Transfer {
    pub const fn of(function: usize) -> Option<Self> {
        Some(match function {
            _ if function == cl!(clCreateBuffer) => Self::CreateBuffer,
            _ if function == cl!(clEnqueueWriteBuffer) => Self::Buffer { reads: false },
            _ if function == cl!(clEnqueueReadBuffer) => Self::Buffer { reads: true },
            _ if function == cl!(clEnqueueWriteImage) => Self::Image { reads: false },
            _ if function == cl!(clEnqueueReadImage) => Self::Image { reads: true },
            _ => return None,
        })
    }

    /// Comes right after the call's exit: only arguments that the driver accepted can be trusted.
    #[cold]
    #[inline(never)]
    pub fn record(self, call: OpenCall, binding: &Binding, args: &[usize], result: usize) {
        let Some(driver) = binding.loader().map(|loader| Driver::new(call, loader)) else { return };
        if let Some(hash) = self.rows(&driver, args, result).and_then(Rows::hash) {
            driver.annotate(&Annotation::Digest(hash));
        }
    }

    fn rows(self, driver: &Driver, args: &[usize], result: usize) -> Option<Rows> {
        let line = |address, length| Rows { address, size: [length, 1, 1], pitch: [0; 2] };
        match self {
            Self::CreateBuffer => (result != 0 && args[1] as u64 & CL_MEM_COPY_HOST_PTR != 0)
                .then(|| line(args[3], args[2])),
            _ if result as i32 != CL_SUCCESS => None,
            // The bytes of a read that does not block have not arrived.
            Self::Buffer { reads: true } | Self::Image { reads: true } if args[2] as u32 == 0 => {
                None
            }
            Self::Buffer { .. } => Some(line(args[5], args[4])),
            Self::Image { .. } => {
                let image = Subject::Object(cl!(clGetImageInfo), args[1]);
                let pixel = usize::from_ne_bytes(driver.fixed(image, CL_IMAGE_ELEMENT_SIZE).ok()?);
                let side = |axis: usize| Some(memory::number(args[4] + 8 * axis, 8)? as usize);
                let size = [side(0)?.checked_mul(pixel)?, side(1)?, side(2)?];
                // The rows of a one-dimensional array lie a slice apart, and look the same here.
                if args[6] != 0 && size[2] <= 1 {
                    return None;
                }
                let row = args[5].max(size[0]);
                let pitch = [row, args[6].max(row.checked_mul(size[1])?)];
                Some(Rows { address: args[7], size, pitch })
            }
        }
    }
}

impl Rows {
    fn hash(self) -> Option<u64> {
        let [width, rows, slices] = self.size;
        let place = |row: usize, slice: usize| {
            row.checked_mul(self.pitch[0])?.checked_add(slice.checked_mul(self.pitch[1])?)
        };
        let length = place(rows.checked_sub(1)?, slices.checked_sub(1)?)?.checked_add(width)?;
        if self.address == 0 || !memory::is_readable(self.address, length) {
            return None;
        }
        let mut hasher = XxHash3_64::new();
        for (row, slice) in (0..slices).flat_map(|slice| (0..rows).map(move |row| (row, slice))) {
            let start = std::ptr::with_exposed_provenance(self.address + place(row, slice)?);
            // SAFETY: the row lies within what was just checked, and the application has lent it
            // to this call.
            hasher.write(unsafe { std::slice::from_raw_parts(start, width) });
        }
        Some(hasher.finish())
    }
}
