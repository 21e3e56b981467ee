//! Counts the application's references to each object, and remembers where it was made and let go.

use crate::model::{Call, Kind, MemObject, Object, Site, Value};
use collector::format::signature::Signature;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

/// How many released objects of each kind are remembered, and as many freed allocations.
const REMEMBERED: usize = 1 << 14;

/// An object that the application created.
pub struct Entry {
    pub object: Object,
    pub references: u64,
    pub created: Site,
    /// The id of the call that created it.
    pub call: u64,
    pub bytes: Option<u64>,
    /// A kernel's.
    pub name: Option<Arc<str>>,
    /// With its handle.
    pub context: Option<(Object, u64)>,
    /// The objects that keep it alive in the driver.
    pub dependents: u64,
    /// Where its last reference went.
    pub released: Option<Site>,
    /// The driver may hand it to the application without a reference: to a callback, or in an answer.
    pub is_lent: bool,
    keeps: Option<Object>,
}

/// An SVM or USM allocation.
pub struct Allocated {
    pub bytes: u64,
    pub created: Site,
    pub call: u64,
    pub freed: Option<Site>,
}

/// The objects and allocations of one process.
#[derive(Default)]
pub struct Ledger {
    objects: FxHashMap<Object, Entry>,
    released: FxHashMap<Kind, VecDeque<Object>>,
    allocations: BTreeMap<u64, Allocated>,
    freed: VecDeque<u64>,
}

impl Ledger {
    /// Whether [`Self::add`] needs to see this function's calls.
    pub fn follows(function: &Signature) -> bool {
        function.result.is_some()
            || function.params.iter().any(|param| {
                matches!(&param.role[..], "creates" | "retains" | "releases")
                    || matches!(&param.ty[..], "info" | "callback")
            })
    }

    pub fn get(&self, object: Object) -> Option<&Entry> {
        self.objects.get(&object)
    }

    /// The allocation, live or freed, that holds an address, and where it starts.
    pub fn allocation(&self, address: u64) -> Option<(u64, &Allocated)> {
        let (&start, found) = self.allocations.range(..=address).next_back()?;
        (address - start < found.bytes).then_some((start, found))
    }

    /// The objects that the application holds, the oldest first.
    pub fn live(&self) -> Vec<&Entry> {
        let mut live: Vec<_> = self.objects.values().filter(|entry| entry.references > 0).collect();
        live.sort_by_key(|entry| (entry.call, entry.object));
        live
    }

    pub fn live_allocations(&self) -> impl Iterator<Item = (u64, &Allocated)> {
        self.allocations.iter().filter(|(_, it)| it.freed.is_none()).map(|(&start, it)| (start, it))
    }

    /// Returns the object whose last reference the call released.
    pub fn add(&mut self, call: &Call) -> Option<Object> {
        // A link that fails may still give a program, for its log.
        if call.failed() && call.function() != "clLinkProgram" {
            return None;
        }
        let mut gone = None;
        for (position, param) in call.signature.params.iter().enumerate() {
            let mut objects = call.objects_at(position).flatten();
            match (&param.role[..], &param.ty[..]) {
                ("creates", "mutable_command") => {}
                ("creates", _) => objects.for_each(|object| self.create(object, call)),
                ("retains", _) => objects.for_each(|object| self.retain(object)),
                ("releases", "pointer") => {
                    call.words(&param.name).for_each(|it| self.free(it, call))
                }
                ("releases", _) => gone = objects.find(|&object| self.release(object, call)),
                (_, "info") if call.answer_type().is_some_and(|ty| Kind::of(ty).is_some()) => {
                    if let Value::Object(object) = call.arg(position) {
                        self.lend(object);
                    }
                }
                (_, "callback") if call.word(&param.name) != Some(0) => {
                    let subject = call.object("program").or_else(|| call.objects_at(0).next()?);
                    let is_passed = |it: &Object| matches!(it.kind, Kind::Event | Kind::Program);
                    subject.filter(is_passed).inspect(|&object| self.lend(object));
                }
                _ => {}
            }
        }
        match call.signature.result.as_deref() {
            Some("allocation") => self.allocate(call),
            Some(_) => call.created().into_iter().for_each(|object| self.create(object, call)),
            None if call.frees_shared_memory() => {
                call.words("svm_pointers").for_each(|address| self.free(address, call))
            }
            None => {}
        }
        gone
    }

    fn create(&mut self, object: Object, call: &Call) {
        let keeps = call.objects_at(0).next().flatten().filter(|it| it.kind != Kind::Device);
        let holder = keeps.and_then(|holder| self.objects.get_mut(&holder));
        let inherited = holder.and_then(|holder| {
            holder.dependents += 1;
            holder.context
        });
        let is_context = object.kind == Kind::Context;
        let entry = Entry {
            object,
            references: 1,
            created: call.site(),
            call: call.id,
            bytes: matches!(object.kind, Kind::Buffer | Kind::Image | Kind::Pipe)
                .then(|| MemObject::of(call)?.size)
                .flatten(),
            name: call.bytes("kernel_name").map(|name| String::from_utf8_lossy(name).into()),
            context: if is_context { call.returned().map(|it| (object, it)) } else { inherited },
            dependents: 0,
            released: None,
            is_lent: false,
            keeps,
        };
        self.objects.insert(object, entry);
    }

    fn lend(&mut self, object: Object) {
        self.objects.get_mut(&object).into_iter().for_each(|entry| entry.is_lent = true);
    }

    fn retain(&mut self, object: Object) {
        // A reference to what is gone revives nothing.
        let exists = |it: &&mut Entry| it.references > 0 || it.is_lent || it.dependents > 0;
        if let Some(entry) = self.objects.get_mut(&object).filter(exists) {
            (entry.references, entry.released) = (entry.references + 1, None);
        }
    }

    fn release(&mut self, object: Object, call: &Call) -> bool {
        let Some(entry) = self.objects.get_mut(&object).filter(|entry| entry.references > 0) else {
            return false;
        };
        entry.references -= 1;
        if entry.references > 0 {
            return false;
        }
        entry.released = Some(call.site());
        let mut next = Some(object);
        while let Some(entry) = next.and_then(|object| self.objects.get_mut(&object)) {
            if entry.object != object {
                entry.dependents = entry.dependents.saturating_sub(1);
            }
            let is_gone = entry.references == 0 && entry.dependents == 0;
            // An event lives until its callbacks have run, and a program until its build has ended.
            entry.is_lent &= !is_gone || matches!(entry.object.kind, Kind::Event | Kind::Program);
            next = entry.keeps.take_if(|_| is_gone);
        }
        let released = self.released.entry(object.kind).or_default();
        released.push_back(object);
        if released.len() > REMEMBERED
            && let Some(oldest) = released.pop_front()
            && self.objects.get(&oldest).is_some_and(|entry| entry.references == 0)
        {
            self.objects.remove(&oldest);
        }
        true
    }

    fn allocate(&mut self, call: &Call) {
        let Some((start, bytes)) = call.returned().zip(call.word("size")) else { return };
        let first = self.allocation(start).map_or(start, |(first, _)| first);
        self.allocations.extract_if(first..start.saturating_add(bytes), |_, _| true).for_each(drop);
        self.allocations
            .insert(start, Allocated { bytes, created: call.site(), call: call.id, freed: None });
    }

    fn free(&mut self, address: u64, call: &Call) {
        let Some(found) = self.allocations.get_mut(&address).filter(|it| it.freed.is_none()) else {
            return;
        };
        found.freed = Some(call.site());
        self.freed.push_back(address);
        if self.freed.len() > REMEMBERED
            && let Some(oldest) = self.freed.pop_front()
            && self.allocations.get(&oldest).is_some_and(|it| it.freed.is_some())
        {
            self.allocations.remove(&oldest);
        }
    }
}
