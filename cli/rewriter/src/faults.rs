//! Turns the results in a control block into the faults that a trace holds.

use collector::format::verdict::{Fault, KernelPlace};
use collector::rewriting::Decoded;
use collector::sanitizer::Check;
use kernel::sanitize::{self, CheckedKernel};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Default)]
pub struct Decoder {
    /// By their numbers.
    kernels: Mutex<Vec<Arc<CheckedKernel>>>,
    /// The run has made a NaN or an infinity. The NaNs that follow from infinities are then no news.
    has_nan: AtomicBool,
}

fn recorded(fault: sanitize::Fault) -> Fault {
    let sanitize::Fault {
        check, is_certain, message, remedy, memory, index, length, count, ..
    } = fault;
    let place = Some(KernelPlace {
        location: fault.kernel_location,
        source_line: fault.source_line,
        function: fault.function,
        in_macro: fault.in_macro,
        callers: fault.callers,
        work_item: fault.work_item,
    });
    Fault { check, is_certain, message, remedy, place, memory, index, length, count }
}

impl Decoder {
    /// Returns the kernel's number.
    pub fn add(&self, kernel: CheckedKernel) -> u64 {
        let mut all = self.kernels.lock();
        all.push(Arc::new(kernel));
        all.len() as u64 - 1
    }

    pub fn decode(&self, number: u64, control: &[u8]) -> Decoded {
        let kernel = self.kernels.lock()[number as usize].clone();
        let results = kernel.results(control);
        let is_news = |it: &sanitize::Fault| {
            it.check != Check::Nan || !(self.has_nan.swap(true, Relaxed) && it.follows_infinity)
        };
        Decoded {
            faults: results.faults.into_iter().filter(is_news).map(recorded).collect(),
            gaps: results.gaps.into_iter().map(Into::into).collect(),
        }
    }
}
