//! Calls with arrays of words, for `context.rs`.

use super::loader::Failure;
use super::{Handle, Loader};
use anyhow::{Result, ensure};
use collector::api::Status;

/// The address of a slice, or null for an empty one.
pub fn address<T>(slice: &[T]) -> usize {
    if slice.is_empty() { 0 } else { slice.as_ptr().expose_provenance() }
}

pub fn place<T: ?Sized>(value: &mut T) -> usize {
    std::ptr::from_mut(value).cast::<u8>().expose_provenance()
}

impl Loader {
    /// # Safety
    /// The arguments are valid for the function.
    pub(super) unsafe fn call(&self, function: usize, args: &[usize]) -> Result<usize> {
        // SAFETY: as the caller promises.
        unsafe { self.functions().call(function, args) }
    }

    /// `function` is a query, and `about` are its arguments before `param_name`.
    pub fn ask(&self, function: usize, about: &[Handle], question: u32) -> Result<Vec<u8>> {
        let (mut length, about) = (
            0usize,
            about.iter().map(|handle| handle.0).chain([question as usize]).collect::<Vec<_>>(),
        );
        // SAFETY: the handles are the driver's, and the answer has the room that is stated.
        unsafe {
            self.run(function, &[&about[..], &[0, 0, place(&mut length)]].concat())?;
            let mut answer = vec![0u8; length];
            if length > 0 {
                self.run(function, &[&about[..], &[length, place(&mut answer[..]), 0]].concat())?;
            }
            Ok(answer)
        }
    }

    /// Empty if there is no answer.
    pub fn text(&self, function: usize, about: &[Handle], question: u32) -> String {
        let answer = self.ask(function, about, question).unwrap_or_default();
        String::from_utf8_lossy(&answer).trim_end_matches('\0').trim().into()
    }

    /// For a function that returns an error code.
    ///
    /// # Safety
    /// As for [`Self::call`].
    pub(super) unsafe fn run(&self, function: usize, args: &[usize]) -> Result<()> {
        // SAFETY: as the caller promises.
        check(function, unsafe { self.call(function, args) }? as i32)
    }

    /// For a function whose last parameter is `errcode_ret`, which is not among `args`.
    ///
    /// # Safety
    /// As for [`Self::call`].
    pub(super) unsafe fn create(&self, function: usize, args: &[usize]) -> Result<usize> {
        let mut status = 0i32;
        // SAFETY: as the caller promises.
        let handle = unsafe { self.call(function, &[args, &[place(&mut status)]].concat()) }?;
        check(function, status).map(|()| handle)
    }
}

pub fn check(function: usize, status: i32) -> Result<()> {
    ensure!(status == 0, Failure { function, status: Status::from_code(status) });
    Ok(())
}
