//! Gives objects identities. Drivers reuse addresses, so a handle names an object only for a time.

use crate::{Object, Time, names};
use collector::api::{Role, Type};
use collector::format::signature::{Selector, Signature};
use collector::read::{self, Field};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Where a function returns handles.
#[derive(Clone, Copy)]
enum HandleSource {
    Result(Type),
    /// An output parameter. Unless it `creates` them, its objects may be known already.
    Output {
        position: usize,
        kind: Type,
        creates: bool,
    },
    /// The result of a query, whose type depends on its `param_name`.
    Answer {
        question: usize,
        position: usize,
    },
}

/// The objects of one process, at the start of the call that was last observed.
#[derive(Clone)]
pub struct Objects {
    /// By function.
    sources: Arc<[Vec<HandleSource>]>,
    /// A released object stays until its handle is reused, so that a late use still has a name.
    by_handle: FxHashMap<u64, Object>,
    /// Objects whose creation has not returned. Until it has, another thread may be releasing the
    /// previous owner of the handle.
    unborn: Vec<(Time, u64, Object)>,
    counts: [u64; Type::OBJECTS],
}

impl Objects {
    pub fn new(table: &[Signature]) -> Self {
        Self::of_kinds(table, |_| true)
    }

    /// Like [`Self::new`], but ignores output parameters whose type is not wanted.
    pub fn of_kinds(table: &[Signature], is_wanted: fn(Type) -> bool) -> Self {
        Self {
            sources: table.iter().map(|function| sources(function, is_wanted)).collect(),
            by_handle: FxHashMap::default(),
            unborn: Vec::new(),
            counts: Default::default(),
        }
    }

    #[inline]
    pub fn advance_to(&mut self, now: Time) {
        if !self.unborn.is_empty() {
            for (_, handle, object) in self.unborn.extract_if(.., |(born, ..)| *born <= now) {
                self.by_handle.insert(handle, object);
            }
        }
    }

    /// Registers the objects that a call returns.
    #[inline(always)]
    pub fn observe(&mut self, call: &read::Call, start: Time, end: Option<Time>) {
        self.advance_to(start);
        if let Some(end) = end.filter(|_| !self.sources[call.function].is_empty()) {
            self.observe_outputs(call, end);
        }
    }

    fn observe_outputs(&mut self, call: &read::Call, end: Time) {
        for index in 0..self.sources[call.function].len() {
            let (field, kind, creates) = match self.sources[call.function][index] {
                HandleSource::Result(kind) => (Field::Value(call.result.unwrap_or(0)), kind, true),
                HandleSource::Output { position, kind, creates } => {
                    (call.field(position), kind, creates)
                }
                HandleSource::Answer { question, position } => {
                    let Field::Value(question) = call.field(question) else { continue };
                    let ty = names::key(question).map(|(_, ty)| ty.trim_matches(['[', ']']));
                    let Some(kind) = ty.and_then(Type::of_object) else { continue };
                    (call.field(position), kind, false)
                }
            };
            for handle in kernel::words::words(field).filter(|&handle| handle != 0) {
                if creates || self.given(handle).is_none() {
                    let count = &mut self.counts[kind as usize];
                    *count += 1;
                    self.unborn.push((end, handle, Object { kind, number: *count }));
                }
            }
        }
    }

    /// The object behind a handle that the application passed in.
    #[inline]
    pub fn given(&self, handle: u64) -> Option<Object> {
        self.by_handle.get(&handle).copied().or_else(|| self.newest(handle))
    }

    /// The object behind a handle that the call returned.
    pub fn returned(&self, handle: u64) -> Option<Object> {
        self.newest(handle).or_else(|| self.by_handle.get(&handle).copied())
    }

    /// Forgets all events, whose handles may have been reused by calls that were not recorded.
    pub fn forget_events(&mut self) {
        self.by_handle.retain(|_, object| object.kind != Type::Event);
    }

    pub fn handle_of(&self, object: Object) -> Option<u64> {
        let unborn = self.unborn.iter().map(|(_, handle, known)| (handle, known));
        self.by_handle
            .iter()
            .chain(unborn)
            .find(|(_, known)| **known == object)
            .map(|(handle, _)| *handle)
    }

    pub fn is_being_replaced(&self, object: Object) -> bool {
        self.unborn.iter().any(|(_, handle, _)| self.by_handle.get(handle) == Some(&object))
    }

    fn newest(&self, handle: u64) -> Option<Object> {
        self.unborn.iter().rfind(|entry| entry.1 == handle).map(|entry| entry.2)
    }
}

fn sources(signature: &Signature, is_wanted: fn(Type) -> bool) -> Vec<HandleSource> {
    let outputs = signature.params.iter().enumerate().filter(|(_, param)| param.is_output());
    let outputs = outputs.filter_map(|(position, param)| match param.ty {
        Type::Info => {
            Some(HandleSource::Answer { question: Role::Question.position(signature)?, position })
        }
        kind if kind.is_object() && is_wanted(kind) => {
            Some(HandleSource::Output { position, kind, creates: param.role == Role::Creates })
        }
        _ => None,
    });
    let result = signature.result.filter(|ty| ty.is_object()).map(HandleSource::Result);
    result.into_iter().chain(outputs).collect()
}
