//! One OpenCL call, whose arguments are decoded on demand.

use crate::values::decode::{self, Decoding, Encoded};
use crate::values::objects::Objects;
use crate::{Object, Process, Site, Time, Value, Visit, names};
use collector::api::constants::CL_QUEUE_PROPERTIES;
use collector::api::{Action, Arg, CommandKind, Role, Type};
use collector::format::capture::CallKey;
use collector::format::signature::{Layout, Parameter, Selector, Signature};
use collector::read::{self, Field};

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Returned(Time),
    /// Its thread or process ended first, or an exception unwound through it.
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

    pub fn label(self) -> &'static str {
        match self {
            Self::Returned(_) => "returned",
            Self::NeverReturned => "never returned",
            Self::InProgress => "in progress",
            Self::Unknown => "result lost",
        }
    }
}

pub struct Call<'a> {
    /// Its position among all calls of the trace, from 1.
    pub id: u64,
    pub process: &'a Process,
    pub tid: u32,
    pub thread_name: &'a [u8],
    pub signature: &'a Signature,
    pub start: Time,
    pub outcome: Outcome,
    pub(crate) stream: u32,
    pub(crate) raw: &'a read::Call,
    pub(crate) objects: &'a Objects,
}

impl<'a> Call<'a> {
    pub fn function(&self) -> &'a str {
        &self.signature.name
    }

    #[inline]
    pub fn is_enqueue(&self) -> bool {
        self.signature.command().is_some()
    }

    /// Whether it is a call of the function that `cl!` names.
    pub fn is(&self, function: usize) -> bool {
        self.signature.id == Some(function)
    }

    /// The addresses that the call or its command frees. If it has a free callback, that frees them instead.
    pub fn freed(&self) -> impl Iterator<Item = u64> {
        let frees = match self.signature.param(Role::Releases) {
            Some(param) => param.ty.is_pointer().then_some(Role::Releases),
            None => (self.word(Type::Callback) == Some(0)).then_some(Role::Frees),
        };
        frees.into_iter().flat_map(|role| self.words(role))
    }

    /// A small number that stands for the function within the process.
    pub fn function_index(&self) -> usize {
        self.raw.function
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
            None => self.raw.result == Some(0) && self.signature.result == Some(Type::Allocation),
        }
    }

    /// The handle or address that it returned.
    pub fn result(&self) -> Option<Value<'a>> {
        Some(self.encoded_result()?.to_value())
    }

    #[inline]
    pub(crate) fn encoded_result(&self) -> Option<Encoded<'a, 'a>> {
        let (field, decoding) =
            (Field::Value(self.raw.result?), Decoding::of(self.signature.result?));
        Some(Encoded { field, decoding, is_single: true, is_output: true, objects: self.objects })
    }

    /// The call's return address.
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

    /// A key that is equal for calls of one process with the same site, and is cheaper than
    /// [`Self::site`]. None for a call with a stack.
    #[inline]
    pub fn site_key(&self) -> Option<(usize, u64)> {
        self.raw.stack.is_empty().then(|| (self.process.sites.seen_by(self.raw), self.raw.caller))
    }

    /// A hash of the bytes that it moved, if the trace has one.
    pub fn digest(&self) -> Option<u64> {
        self.raw.digest
    }

    /// Whether the thread was still in this call when the recording ended. A call that an exception
    /// unwound has no return either, but is not open.
    pub fn is_open(&self) -> bool {
        self.raw.is_last && matches!(self.outcome, Outcome::NeverReturned | Outcome::InProgress)
    }

    /// The handle or address that it returned, unless that is null.
    pub fn returned(&self) -> Option<u64> {
        self.raw.result.filter(|&word| word != 0)
    }

    /// Each parameter's name and value. For an output parameter, that is the value which the call wrote.
    pub fn args(&self) -> impl Iterator<Item = (&'a str, Value<'a>)> {
        let params = self.signature.params.iter().enumerate();
        params.map(|(position, param)| (param.name.as_str(), self.arg(position)))
    }

    /// Whether it blocks until commands have ended.
    #[inline]
    pub fn waits(&self) -> bool {
        match self.signature.action {
            Action::Enqueue(..) => self.word(Role::Blocking).is_some_and(|blocks| blocks != 0),
            action => matches!(action, Action::Finish | Action::WaitForEvents),
        }
    }

    /// Whether it enqueues a marker or a barrier that waits for all earlier commands of its queue.
    #[inline]
    pub fn awaits_whole_queue(&self) -> bool {
        matches!(self.signature.command(), Some(CommandKind::Marker | CommandKind::Barrier))
            && self.objects(Role::Waits).next().is_none()
    }

    /// The object that it returned.
    #[inline]
    pub fn created(&self) -> Option<Object> {
        self.signature.result.filter(|ty| ty.is_object())?;
        self.objects.returned(self.raw.result?)
    }

    /// The object in a parameter, or the first of them.
    #[inline]
    pub fn object(&self, param: impl Selector) -> Option<Object> {
        let position = param.position(self.signature)?;
        match self.raw.field(position) {
            Field::Value(handle @ 1..) if self.signature.params[position].ty.is_object() => {
                self.objects.given(handle)
            }
            _ => self.objects(param).next()?,
        }
    }

    /// The objects in a parameter. None stands for an unknown handle.
    #[inline]
    pub fn objects<S: Selector>(
        &self,
        param: S,
    ) -> impl Iterator<Item = Option<Object>> + use<'a, S> {
        let position = param.position(self.signature);
        let found = position.map(|it| &self.signature.params[it]).filter(|it| it.ty.is_object());
        let (is_output, objects) = (found.is_some_and(|it| it.is_output()), self.objects);
        let field =
            position.filter(|_| found.is_some()).map_or(Field::Null, |it| self.raw.field(it));
        decode::words(field).filter(|&handle| handle != 0).map(move |handle| match is_output {
            true => objects.returned(handle),
            false => objects.given(handle),
        })
    }

    /// The object whose handle it passes as a kernel's argument.
    #[inline]
    pub fn argument_object(&self) -> Option<Object> {
        decode::kernel_argument(self.objects, self.bytes(Type::KernelArg)?)
    }

    /// Each parameter, with its position.
    pub fn params(&self) -> impl Iterator<Item = (Arg, &'a Parameter)> + use<'a> {
        self.signature.params.iter().enumerate().map(|(position, param)| (Arg(position), param))
    }

    /// Whether an unfinished call is creating a new object with the same handle as `object`. A callback
    /// may already have been given the new one.
    pub fn is_being_replaced(&self, object: Object) -> bool {
        self.objects.is_being_replaced(object)
    }

    /// A parameter's number, or the first of its array. None if the function has no such parameter.
    #[inline]
    pub fn word(&self, param: impl Selector) -> Option<u64> {
        decode::word(self.field(param))
    }

    pub fn words<S: Selector>(&self, param: S) -> impl Iterator<Item = u64> + use<'a, S> {
        decode::words(self.field(param))
    }

    /// The element count that the application passed for an array parameter.
    pub fn count(&self, param: impl Selector) -> Option<u64> {
        self.word(self.signature.param(param)?.count?)
    }

    /// The `cl_command_queue_properties` of the queue that it creates.
    pub fn queue_flags(&self) -> u64 {
        let words: Vec<_> = self.words(Type::Property).collect();
        let listed = words.chunks_exact(2).find(|pair| pair[0] == u64::from(CL_QUEUE_PROPERTIES));
        listed.map(|pair| pair[1]).or(self.word(Type::QueueFlags)).unwrap_or(0)
    }

    /// Whether it is a query with this `param_name`.
    pub fn asks(&self, question: u32) -> bool {
        self.word(Role::Question) == Some(question.into())
    }

    /// The result of a query, as a number.
    pub fn answer(&self) -> Option<u64> {
        decode::number(self.bytes(Type::Info)?)
    }

    /// What a parameter pointed to.
    pub fn bytes(&self, param: impl Selector) -> Option<&'a [u8]> {
        if let Field::Block(bytes) = self.field(param) { Some(bytes) } else { None }
    }

    #[inline]
    pub(crate) fn field(&self, param: impl Selector) -> Field<'a> {
        param.position(self.signature).map_or(Field::Null, |position| self.raw.field(position))
    }

    pub fn value(&self, param: impl Selector) -> Value<'a> {
        param.position(self.signature).map_or(Value::Null, |position| self.arg(position))
    }

    pub fn arg(&self, position: usize) -> Value<'a> {
        self.encoded(position, Decoding::of(self.signature.params[position].ty)).to_value()
    }

    /// An argument. `decoding` is that of its parameter's type.
    #[inline(always)]
    pub(crate) fn encoded(&self, position: usize, decoding: Decoding) -> Encoded<'a, 'a> {
        let (param, field) = (&self.signature.params[position], self.raw.field(position));
        let is_single = matches!(param.layout, Layout::Item | Layout::OutItem);
        let (is_output, objects) = (param.is_output(), self.objects);
        let plain = Encoded { field, decoding, is_single, is_output, objects };
        match param.ty {
            Type::Info if self.signature.has(Type::LoaderQuery) => {
                Encoded { decoding: Decoding::CString, ..plain }
            }
            Type::Info => {
                let question = self.word(Role::Question).unwrap_or(0);
                Encoded { is_output, ..Encoded::answer(field, question, objects) }
            }
            _ => plain,
        }
    }

    /// The type of the result, if the call is a query.
    pub fn answer_type(&self) -> Option<&'static str> {
        match self.signature.param(Role::Question)?.ty {
            Type::LoaderQuery => Some("[char]"),
            _ => Some(names::key(self.word(Role::Question)?)?.1),
        }
    }
}
