//! Where the thunks are. Each processor's module lays them out, one after the other. They are part
//! of the file, so no memory has to be made executable at run time.

use super::binding::POOL_SIZE;

pub const THUNK_SIZE: usize = 16;

unsafe extern "C" {
    fn cltrace_thunks();
}

/// The address of the thunk for the binding at this position in the pool.
pub fn thunk(position: usize) -> usize {
    cltrace_thunks as *const () as usize + position * THUNK_SIZE
}

/// The address of the thunk for the unknown function with this index.
pub fn unknown_thunk(index: usize) -> usize {
    thunk(POOL_SIZE + index)
}

/// The position in the pool that the thunk at `address` serves, if there is one.
pub fn thunk_position(address: usize) -> Option<usize> {
    Some(address.checked_sub(thunk(0))? / THUNK_SIZE).filter(|&position| position < POOL_SIZE)
}
