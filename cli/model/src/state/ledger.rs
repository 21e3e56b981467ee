//! Counts the application's references to each object, and remembers where it was created and released.
//! All other state about an object is dropped when the ledger says that the object is gone.

use crate::values::object_map::ObjectMap;
use crate::{Call, Object, Site, Value};
use collector::api::{Arg, Role, Type};
use std::collections::VecDeque;

/// How many objects of each type are remembered after they are gone.
const REMEMBERED: usize = 1 << 14;

/// An object that the application created.
pub struct LedgerEntry {
    pub object: Object,
    pub references: u64,
    pub created: Site,
    /// The id of the call that created it.
    pub call: u64,
    /// The object's context, with that context's handle.
    pub context: Option<(Object, u64)>,
    /// The number of other objects that keep it alive in the driver.
    pub dependents: u64,
    /// Where its last reference was released.
    pub released: Option<Site>,
    /// The driver may give its handle to the application without a reference: in a callback, or from a query.
    pub is_lent: bool,
    keeps: Option<Object>,
}

/// The objects of one process.
#[derive(Default)]
pub struct Ledger {
    objects: ObjectMap<LedgerEntry>,
    gone: [VecDeque<Object>; Type::OBJECTS],
    /// For each type, the highest number of an object that is no longer remembered.
    forgotten: [u64; Type::OBJECTS],
}

impl Ledger {
    #[inline]
    pub fn get(&self, object: Object) -> Option<&LedgerEntry> {
        self.objects.get(object)
    }

    /// Whether an object that is not in the ledger may have been released long ago.
    pub fn may_have_forgotten(&self, object: Object) -> bool {
        self.forgotten.get(object.kind as usize).is_some_and(|&latest| object.number <= latest)
    }

    /// The objects that the application holds, the oldest first.
    pub fn live(&self) -> Vec<&LedgerEntry> {
        let mut live: Vec<_> = self.objects.values().filter(|entry| entry.references > 0).collect();
        live.sort_unstable_by_key(|entry| (entry.call, entry.object));
        live
    }

    /// `parent` is the memory object whose memory it uses.
    pub(crate) fn create(
        &mut self,
        object: Object,
        call: &Call,
        site: Site,
        parent: Option<Object>,
    ) {
        let keeps = parent.or_else(|| call.object(Arg(0))).filter(|it| it.kind != Type::Device);
        let holder = keeps.and_then(|holder| self.objects.get_mut(holder));
        let inherited = holder.and_then(|holder| {
            holder.dependents += 1;
            holder.context
        });
        let is_context = object.kind == Type::Context;
        let entry = LedgerEntry {
            object,
            references: 1,
            created: site,
            call: call.id,
            context: if is_context { call.returned().map(|it| (object, it)) } else { inherited },
            dependents: 0,
            released: None,
            is_lent: false,
            keeps,
        };
        self.objects.insert(object, entry);
    }

    /// Marks the object that a query returns, or that a callback will be given, as lent.
    pub(crate) fn lend(&mut self, call: &Call) -> Option<()> {
        let object = if call.word(Type::Callback).is_some_and(|callback| callback != 0) {
            call.object(Type::Program).or_else(|| call.object(Type::Event))?
        } else {
            call.answer_type().and_then(Type::of_object)?;
            let Value::Object(object) = call.value(Type::Info) else { return None };
            object
        };
        self.objects.get_mut(object)?.is_lent = true;
        Some(())
    }

    pub(crate) fn retain(&mut self, call: &Call) -> Option<()> {
        // Retaining an object that is gone does not revive it.
        let exists = |it: &&mut LedgerEntry| it.references > 0 || it.is_lent || it.dependents > 0;
        let entry = self.objects.get_mut(call.object(Role::Retains)?).filter(exists)?;
        (entry.references, entry.released) = (entry.references + 1, None);
        Some(())
    }

    /// Returns the object if the call released its last reference. `destroy` gets each object that
    /// nothing keeps alive any more.
    pub(crate) fn release(
        &mut self,
        call: &Call,
        mut destroy: impl FnMut(Object),
    ) -> Option<Object> {
        let object = call.object(Role::Releases)?;
        let entry = self.objects.get_mut(object).filter(|entry| entry.references > 0)?;
        entry.references -= 1;
        entry.released = Some((entry.references == 0).then(|| call.site())?);
        let mut next = Some(object);
        while let Some(entry) = next.and_then(|object| self.objects.get_mut(object)) {
            if entry.object != object {
                entry.dependents = entry.dependents.saturating_sub(1);
            }
            if entry.references > 0 || entry.dependents > 0 {
                break;
            }
            // An event lives until its callbacks have run, and a program until its build has ended.
            entry.is_lent &= matches!(entry.object.kind, Type::Event | Type::Program);
            let gone = entry.object;
            next = entry.keeps.take();
            destroy(gone);
            self.remember(gone);
        }
        Some(object)
    }

    fn remember(&mut self, object: Object) {
        let gone = &mut self.gone[object.kind as usize];
        gone.push_back(object);
        if gone.len() > REMEMBERED
            && let Some(oldest) = gone.pop_front()
            && self.objects.get(oldest).is_some_and(|entry| entry.references == 0)
        {
            self.objects.remove(oldest);
            let latest = &mut self.forgotten[object.kind as usize];
            *latest = oldest.number.max(*latest);
        }
    }
}
