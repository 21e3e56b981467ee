//! Lets a loader use the library as a layer, through `OPENCL_LAYERS`.

use super::load_hook;
use crate::binding::dispatch;
use crate::entry::{self, pool};
use crate::modules::{self, Symbols};
use crate::session::contain;
use collector::api::constants::*;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The tables that loaders were given. Loaders copy them, and a process has few.
static TABLES: [[AtomicUsize; dispatch::LENGTH]; 8] =
    [const { [const { AtomicUsize::new(0) }; dispatch::LENGTH] }; 8];
static NEXT_TABLE: AtomicUsize = AtomicUsize::new(0);

#[unsafe(no_mangle)]
unsafe extern "C" fn clGetLayerInfo(
    param_name: u32,
    param_value_size: usize,
    param_value: *mut u8,
    param_value_size_ret: Option<&mut usize>,
) -> i32 {
    let answer: &[u8] = match param_name {
        CL_LAYER_API_VERSION => &CL_LAYER_API_VERSION_100.to_ne_bytes(),
        CL_LAYER_NAME => b"cltrace\0",
        _ => return CL_INVALID_VALUE.code(),
    };
    if !param_value.is_null() {
        if param_value_size < answer.len() {
            return CL_INVALID_VALUE.code();
        }
        // SAFETY: the loader gave room for that many bytes.
        unsafe { param_value.copy_from_nonoverlapping(answer.as_ptr(), answer.len()) };
    }
    if let Some(size) = param_value_size_ret {
        *size = answer.len();
    }
    CL_SUCCESS.code()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayer(
    num_entries: u32,
    target_dispatch: *const usize,
    num_entries_ret: Option<&mut u32>,
    layer_dispatch_ret: Option<&mut *const AtomicUsize>,
) -> i32 {
    let (Some(count), Some(table), false) =
        (num_entries_ret, layer_dispatch_ret, target_dispatch.is_null())
    else {
        return CL_INVALID_VALUE.code();
    };
    // SAFETY: the loader's table has that many entries.
    let target = unsafe { std::slice::from_raw_parts(target_dispatch, num_entries as usize) };
    // SAFETY: the loader passes its dispatch table.
    let Some(ours) = contain(|| unsafe { dispatch_to(target) }) else {
        return CL_OUT_OF_HOST_MEMORY.code();
    };
    (*count, *table) = (ours.len() as u32, ours.as_ptr());
    CL_SUCCESS.code()
}

/// Newer loaders reject a layer without this function and the next.
#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayerWithProperties(
    num_entries: u32,
    target_dispatch: *const usize,
    num_entries_ret: Option<&mut u32>,
    layer_dispatch_ret: Option<&mut *const AtomicUsize>,
    _properties: *const u64,
) -> i32 {
    // SAFETY: the arguments mean the same.
    unsafe { clInitLayer(num_entries, target_dispatch, num_entries_ret, layer_dispatch_ret) }
}

#[unsafe(no_mangle)]
extern "C" fn clDeinitLayer() -> i32 {
    CL_SUCCESS.code()
}

/// A table of thunks that lead to the functions of `target`.
///
/// # Safety
/// `target` is a dispatch table.
unsafe fn dispatch_to(target: &[usize]) -> Option<&'static [AtomicUsize]> {
    // Another copy that came first is in front of the loader, and records these calls there.
    let mut is_second = false;
    modules::visit_until(|module| {
        is_second = !module.is_self() && load_hook::is_a_copy(&Symbols::of(module));
        is_second || module.is_self()
    });
    let bindings = pool::for_loader(target.as_ptr().addr() as u64)?;
    let table = &TABLES[NEXT_TABLE.fetch_add(1, Ordering::Relaxed) % TABLES.len()];
    for ((function, &real), entry) in dispatch::functions().zip(target).zip(table) {
        let function = function.filter(|_| real != 0 && !is_second);
        let thunk = function.map(|function| {
            // SAFETY: a dispatch table has this function in this entry.
            unsafe { entry::bind(bindings, function, real) };
            pool::thunk(&bindings[function])
        });
        entry.store(thunk.unwrap_or(real), Ordering::Relaxed);
    }
    Some(&table[..target.len().min(dispatch::LENGTH)])
}
