//! One OpenCL call. Its arguments are decoded only when somebody asks.

use super::decode::{self, Decoder};
use super::objects::{Kind, Objects};
use super::{CallTimes, Object, Process, Site, Time, Value, names};
use collector::api::constants::CL_QUEUE_PROPERTIES;
use collector::format::capture::CallKey;
use collector::format::signature::{Layout, Signature};
use collector::read::{self, Field};

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Returned(Time),
    /// Its thread or process ended first, or an exception left it.
    NeverReturned,
    /// Its process is still running.
    InProgress,
    /// That part of the trace is missing.
    Unknown,
}

impl Outcome {
    pub fn end(self) -> Option<Time> {
        if let Self::Returned(end) = self { Some(end) } else { None }
    }

    /// In words.
    pub fn label(self) -> &'static str {
        match self {
            Self::Returned(_) => "returned",
            Self::NeverReturned => "never returned",
            Self::InProgress => "in progress",
            Self::Unknown => "result lost",
        }
    }
}

/// One OpenCL call.
pub struct Call<'a> {
    /// Its position among all calls of the trace, from 1.
    pub id: u64,
    pub process: &'a Process,
    pub tid: u32,
    pub thread_name: &'a [u8],
    pub signature: &'a Signature,
    pub start: Time,
    pub outcome: Outcome,
    pub(super) stream: u32,
    pub(super) raw: &'a read::Call,
    pub(super) objects: &'a Objects,
}

impl<'a> Call<'a> {
    pub fn function(&self) -> &'a str {
        &self.signature.name
    }

    #[inline]
    pub fn is_enqueue(&self) -> bool {
        self.function().starts_with("clEnqueue") && self.signature.is_known()
    }

    /// Whether it enqueues the freeing of its `svm_pointers`. With a callback, that is left to it.
    pub fn frees_shared_memory(&self) -> bool {
        self.function().starts_with("clEnqueueSVMFree") && self.word("pfn_free_func") == Some(0)
    }

    /// A small number that stands for the function within the process.
    pub fn function_index(&self) -> usize {
        self.raw.function
    }

    #[inline]
    pub fn times(&self) -> CallTimes<'a> {
        let Self { process, tid, start, .. } = *self;
        let (end, failed) = (self.outcome.end(), self.failed());
        CallTimes { process, tid, function: self.raw.function, start, end, failed }
    }

    pub fn duration(&self) -> Option<u64> {
        Some(self.outcome.end()?.since(self.start))
    }

    /// Its error code, if it has one and returned.
    pub fn status(&self) -> Option<i32> {
        self.raw.status
    }

    /// Whether it returned an error. `clSVMAlloc` has no error code, and fails with null.
    pub fn failed(&self) -> bool {
        match self.raw.status {
            Some(status) => status != 0,
            None => {
                self.raw.result == Some(0) && self.signature.result.as_deref() == Some("allocation")
            }
        }
    }

    /// The handle or address that it returned.
    pub fn result(&self) -> Option<Value<'static>> {
        let decoder = Decoder { objects: self.objects, is_output: true };
        Some(decoder.scalar(self.raw.result?, self.signature.result.as_deref()?))
    }

    /// The address that it returned to.
    pub fn caller(&self) -> u64 {
        self.raw.caller
    }

    pub fn key(&self) -> CallKey {
        CallKey { entry: self.raw.start, stream: self.stream }
    }

    /// The handle that an object has now.
    pub fn handle_of(&self, object: Object) -> Option<u64> {
        self.objects.handle_of(object)
    }

    pub fn site(&self) -> Site {
        self.process.sites.of(self.raw)
    }

    /// A hash of the bytes that it moved, if the trace has one.
    pub fn digest(&self) -> Option<u64> {
        self.raw.digest
    }

    /// Whether its thread was still in it when the recording ended. After an exception, which
    /// leaves a call without a return as well, the thread goes on.
    pub fn is_open(&self) -> bool {
        self.raw.is_last && matches!(self.outcome, Outcome::NeverReturned | Outcome::InProgress)
    }

    /// The handle or address that it returned, unless that is null.
    pub fn returned(&self) -> Option<u64> {
        self.raw.result.filter(|&word| word != 0)
    }

    /// Each parameter's name and value. An output has what the call gave back.
    pub fn args(&self) -> impl Iterator<Item = (&'a str, Value<'a>)> {
        let params = self.signature.params.iter().enumerate();
        params.map(|(position, param)| (param.name.as_str(), self.arg(position)))
    }

    /// Whether it blocks until commands have ended.
    #[inline]
    pub fn waits(&self) -> bool {
        // Most calls are turned away by the first test, which is cheap.
        match self.function().as_bytes().get(2) {
            Some(b'E') => self.signature.params.iter().enumerate().any(|(position, param)| {
                param.role == "blocking" && self.raw.field(position) != Field::Value(0)
            }),
            _ => matches!(self.function(), "clFinish" | "clWaitForEvents"),
        }
    }

    /// The object that it returned.
    #[inline]
    pub fn created(&self) -> Option<Object> {
        let is_handle = |_: &u64| self.signature.result.as_deref().and_then(Kind::of).is_some();
        self.objects.returned(self.raw.result.filter(is_handle)?)
    }

    /// The object that a parameter names, or the first of them.
    pub fn object(&self, name: &str) -> Option<Object> {
        self.objects.given(self.word(name)?)
    }

    /// The objects in the parameter at this position. None stands for an unknown handle.
    #[inline]
    pub fn objects_at(&self, position: usize) -> impl Iterator<Item = Option<Object>> {
        let layout = self.signature.params.get(position).map(|param| param.layout);
        let is_output = matches!(layout, Some(Layout::OutItem | Layout::OutArray));
        let handles = decode::words(self.raw.field(position)).filter(|&handle| handle != 0);
        handles.map(move |handle| match is_output {
            true => self.objects.returned(handle),
            false => self.objects.given(handle),
        })
    }

    /// The objects in the parameters that have this role.
    pub fn objects_that(&self, role: &'static str) -> impl Iterator<Item = Option<Object>> {
        let params = self.signature.params.iter().enumerate();
        params
            .filter(move |(_, param)| param.role == role)
            .flat_map(|(position, _)| self.objects_at(position))
    }

    /// Whether a call that has not returned yet is making a new object with this one's handle. A
    /// callback may have been given the new one already.
    pub fn is_being_replaced(&self, object: Object) -> bool {
        self.objects.is_being_replaced(object)
    }

    /// A parameter's number, or the first of its array.
    pub fn word(&self, name: &str) -> Option<u64> {
        decode::word(self.field(name))
    }

    pub fn words(&self, name: &str) -> impl Iterator<Item = u64> + use<'a> {
        decode::words(self.field(name))
    }

    /// The `cl_command_queue_properties` of the queue that it creates.
    pub fn queue_flags(&self) -> u64 {
        let words: Vec<_> = self.words("properties").collect();
        let listed = words.chunks_exact(2).find(|pair| pair[0] == u64::from(CL_QUEUE_PROPERTIES));
        let flags = if self.function() == "clCreateCommandQueue" {
            words.first()
        } else {
            listed.map(|pair| &pair[1])
        };
        flags.copied().unwrap_or(0)
    }

    /// What a parameter pointed to.
    pub fn bytes(&self, name: &str) -> Option<&'a [u8]> {
        if let Field::Block(bytes) = self.field(name) { Some(bytes) } else { None }
    }

    /// Null if the function has no such parameter.
    pub(super) fn field(&self, name: &str) -> Field<'a> {
        self.signature.position(name).map_or(Field::Null, |position| self.raw.field(position))
    }

    pub fn value(&self, name: &str) -> Value<'a> {
        self.signature.position(name).map_or(Value::Null, |position| self.arg(position))
    }

    pub fn arg(&self, position: usize) -> Value<'a> {
        let (param, field) = (&self.signature.params[position], self.raw.field(position));
        let is_output = matches!(param.layout, Layout::OutItem | Layout::OutArray);
        let decoder = Decoder { objects: self.objects, is_output };
        match param.ty.as_str() {
            "info" => decoder.answer(field, self.answer_type().unwrap_or_default()),
            ty => decoder.field(field, ty, matches!(param.layout, Layout::Item | Layout::OutItem)),
        }
    }

    /// The type of the answer, if it is a query.
    pub fn answer_type(&self) -> Option<&'static str> {
        let position = self.signature.position("param_name")?;
        match self.raw.field(position) {
            _ if self.signature.params[position].ty == "loader_query" => Some("[char]"),
            Field::Value(question) => Some(names::key(question)?.1),
            _ => None,
        }
    }
}
