//! The process's SVM and USM allocations, which tell what a pointer leads to.

use crate::arguments::Args;
use crate::session::per_session;
use crate::sync::Locked;
use collector::api::constants::*;
use collector::api::handles::cl_device_id;
use collector::api::{Action, Function, Placement, Role, Type};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy)]
pub struct Allocation {
    pub start: usize,
    pub size: usize,
    pub context: usize,
    /// The function that made it.
    pub function: usize,
    pub flags: u64,
    placement: Placement,
    /// Allocations at this address, less frees. A driver may give the address to another thread
    /// before the free is counted.
    count: usize,
}

impl Allocation {
    /// Whether it counts as the host's memory, and not as a device's.
    pub fn is_hosts(&self) -> bool {
        self.placement == Placement::Host
    }

    /// Whether the host may change it without any command.
    pub fn is_host_writable(&self) -> bool {
        self.is_host_readable() || self.placement == Placement::Shared
    }

    pub fn is_usm(&self) -> bool {
        self.placement != Placement::Svm
    }

    /// Whether the host can read it without a map, and without making it migrate.
    pub fn is_host_readable(&self) -> bool {
        self.is_hosts() || self.flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0
    }
}

/// By their first addresses. A session has them only if it is inspected or hashes transfers.
#[derive(Default)]
pub struct Allocations(Locked<BTreeMap<usize, Allocation>>);

per_session!(Allocations);

impl Allocations {
    /// Whether a function makes or frees any.
    pub const fn are_changed_by(function: &Function) -> bool {
        matches!(function.action, Action::Allocate(_))
            || function.find(Type::SharedPointer, Role::Releases).is_some()
            || function.with_role(Role::Frees).is_some()
    }

    pub fn holding(&self, address: usize) -> Option<Allocation> {
        let last = self.0.with(|all| all.range(..=address).next_back().map(|(_, last)| *last));
        last.filter(|it| address - it.start < it.size)
    }

    /// The first addresses of those that hold any of these.
    pub fn holding_any(&self, addresses: impl Iterator<Item = usize>) -> BTreeSet<usize> {
        self.0.with(|all| {
            let (Some(first), Some(last)) = (all.keys().next(), all.values().next_back()) else {
                return BTreeSet::new();
            };
            let bounds = *first..last.start + last.size;
            let holder = |address| {
                let (start, it) = all.range(..=address).next_back()?;
                (address - start < it.size).then_some(*start)
            };
            addresses.filter(|address| bounds.contains(address)).filter_map(holder).collect()
        })
    }

    pub fn of_context(&self, context: usize) -> Vec<Allocation> {
        self.0.with(|all| all.values().filter(|it| it.context == context).copied().collect())
    }

    /// Follows a successful call of a function that changes them.
    #[cold]
    #[inline(never)]
    pub fn update(
        &self,
        args: Args,
        start: usize,
        is_cpu: impl Fn(cl_device_id) -> bool,
    ) -> Option<()> {
        let Action::Allocate(mut placement) = args.function().action else {
            let freed = match args.get(Role::Releases) {
                Some(address) => vec![address],
                // The callback frees them, if it wants to.
                None if args.non_null(Type::Callback).is_some() => return None,
                None => args.array(Role::Frees)?,
            };
            return self.0.with(|all| {
                for address in freed {
                    let is_last = |_: &usize, it: &mut Allocation| {
                        it.count -= 1;
                        it.count == 0
                    };
                    all.extract_if(address..=address, is_last).for_each(drop);
                }
                Some(())
            });
        };
        // A CPU's own memory is the host's too, and oneMKL writes it without any command.
        if placement == Placement::Device && args.handle().is_some_and(is_cpu) {
            placement = Placement::Shared;
        }
        let (size, context) = (args.get(Role::Size)?, args.get(Type::Context)?);
        let (function, flags) = (args.id(), args.get(Type::MemFlags).unwrap_or(0) as u64);
        self.0.with(|all| {
            let count = all.get(&start).map_or(1, |earlier| earlier.count + 1);
            // Those that it overlaps have been freed with their context.
            all.extract_if(start..start.saturating_add(size), |_, _| true).for_each(drop);
            all.insert(
                start,
                Allocation { start, size, context, function, flags, placement, count },
            );
        });
        Some(())
    }
}
