//! Calls with arrays of words, for the parts of `inspect` that do not use the typed calls.
#![allow(dead_code)]

use super::Driver;
use collector::api::Dispatch;
use collector::api::constants::CL_EVENT_COMMAND_QUEUE;
use collector::api::handles::cl_command_queue;
use collector::cl;

pub const CL_SUCCESS: i32 = 0;
pub const CL_INVALID_OPERATION: i32 = collector::api::Status::CL_INVALID_OPERATION.code();

/// A query function, with its arguments before `param_name`.
#[derive(Clone, Copy)]
pub enum Subject {
    Object(usize, usize),
    /// With a device or an index.
    Pair(usize, usize, usize),
}

impl Driver {
    /// # Safety
    /// The arguments are valid for the function.
    pub unsafe fn invoke<const N: usize>(&self, function: usize, args: [usize; N]) -> i32 {
        // SAFETY: the caller vouches for the arguments.
        unsafe { self.0.dispatch(function, args) }.map_or(CL_INVALID_OPERATION, |it| it as i32)
    }

    /// # Safety
    /// The arguments are valid for the function, and the last is `errcode_ret`.
    pub unsafe fn create<const N: usize>(
        &self,
        function: usize,
        mut args: [usize; N],
    ) -> Result<usize, i32> {
        let mut status = CL_INVALID_OPERATION;
        args[N - 1] = (&raw mut status).expose_provenance();
        // SAFETY: the caller vouches for the arguments.
        let handle = unsafe { self.0.dispatch(function, args) };
        handle.ok().filter(|_| status == CL_SUCCESS).ok_or(status)
    }

    /// # Safety
    /// The arguments are valid for the function.
    pub unsafe fn invoke_extension<const N: usize>(
        &self,
        queue: usize,
        function: usize,
        args: [usize; N],
    ) -> i32 {
        // SAFETY: the caller vouches for the queue and the arguments.
        let result = unsafe {
            self.extension(self.queue_platform(cl_command_queue::from_raw(queue)))
                .0
                .dispatch(function, args)
        };
        result.map_or(CL_INVALID_OPERATION, |it| it as i32)
    }

    /// An answer that is a handle, a size or a set of flags.
    pub fn word(&self, function: usize, object: usize, question: u32) -> Option<usize> {
        self.fixed(Subject::Object(function, object), question).ok().map(usize::from_ne_bytes)
    }

    pub fn retain_event(&self, event: usize) {
        // SAFETY: the function takes only the event.
        unsafe { self.invoke(cl!(clRetainEvent), [event]) };
    }

    pub fn release_event(&self, event: usize) {
        // SAFETY: the function takes only the event.
        unsafe { self.invoke(cl!(clReleaseEvent), [event]) };
    }

    #[inline(always)]
    fn query(
        &self,
        subject: Subject,
        question: u32,
        answer: &mut [u8],
        length: Option<&mut usize>,
    ) -> i32 {
        let (question, room) = (question as usize, answer.len());
        let answer = if room == 0 { 0 } else { answer.as_mut_ptr().expose_provenance() };
        let length = length.map_or(0, |length| std::ptr::from_mut(length).expose_provenance());
        // SAFETY: every query function has one of these shapes, and the buffer has that room.
        unsafe {
            match subject {
                Subject::Object(function, object) => {
                    self.invoke(function, [object, question, room, answer, length])
                }
                Subject::Pair(function, object, detail) => {
                    self.invoke(function, [object, detail, question, room, answer, length])
                }
            }
        }
    }

    /// An answer of `N` bytes, or the driver's error.
    #[inline(always)]
    pub fn fixed<const N: usize>(&self, subject: Subject, question: u32) -> Result<[u8; N], i32> {
        let mut answer = [0; N];
        let status = self.query(subject, question, &mut answer, None);
        if status == CL_SUCCESS { Ok(answer) } else { Err(status) }
    }

    /// An answer of any length.
    pub fn bytes(&self, subject: Subject, question: u32) -> Option<Vec<u8>> {
        let mut length = 0;
        let known = self.query(subject, question, &mut [], Some(&mut length)) == CL_SUCCESS;
        let mut answer = vec![0; Some(length).filter(|&length| known && length <= 256 << 20)?];
        (length == 0 || self.query(subject, question, &mut answer, None) == CL_SUCCESS)
            .then_some(answer)
    }

    /// A string answer; empty if there is none.
    pub fn text(&self, subject: Subject, question: u32) -> String {
        let answer = self.bytes(subject, question).unwrap_or_default();
        String::from_utf8_lossy(&answer).trim_end_matches('\0').into()
    }

    /// The queue that an event belongs to.
    pub fn queue_of(&self, event: usize) -> Option<usize> {
        self.word(cl!(clGetEventInfo), event, CL_EVENT_COMMAND_QUEUE)
    }
}

/// The handles in an answer.
pub fn handles(answer: &[u8]) -> impl Iterator<Item = usize> {
    answer.as_chunks().0.iter().map(|handle| usize::from_ne_bytes(*handle))
}
