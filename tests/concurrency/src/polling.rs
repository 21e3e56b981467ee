//! Threads add commands to one backlog, and poll it, as `device` does with these parts.

use crate::atomic::{AtomicUsize, Ordering::Relaxed};
use crate::inbox::Inbox;
use crate::request_lock::{Guard, RequestLock};
use loom::cell::UnsafeCell;
use loom::sync::Arc;

#[derive(Default)]
struct Backlog {
    arrivals: Inbox<usize>,
    /// `loom` fails the test if two threads reach the cell without an order between them.
    recorded: RequestLock<UnsafeCell<Vec<usize>>>,
    /// The driver's count of references to an event that the application and the tracer hold.
    references: AtomicUsize,
}

impl Backlog {
    fn poll(&self, guard: Guard<UnsafeCell<Vec<usize>>>) {
        let mut guard = Some(guard);
        while let Some(held) = guard {
            // SAFETY: the lock is held.
            held.with_mut(|recorded| unsafe { (*recorded).extend(self.arrivals.take_all()) });
            guard = held.unlock();
        }
    }

    fn recorded(&self) -> Vec<usize> {
        let guard = self.recorded.try_lock(2).expect("the lock is still held");
        // SAFETY: the lock is held.
        guard.with(|recorded| unsafe { (*recorded).clone() })
    }
}

/// Runs `work` on so many threads at once, each with its id.
fn on_threads(count: usize, backlog: &Arc<Backlog>, work: fn(&Backlog, usize)) {
    let spawn = |thread| {
        let backlog = backlog.clone();
        loom::thread::spawn(move || work(&backlog, 2 * thread))
    };
    let threads: Vec<_> = (2..=count).map(spawn).collect();
    work(backlog, 2);
    threads.into_iter().for_each(|thread| thread.join().unwrap());
}

#[test]
fn commands_arrive_once_and_in_their_threads_order() {
    loom::model(|| {
        let backlog = Arc::new(Backlog::default());
        on_threads(2, &backlog, |backlog, thread| {
            backlog.arrivals.push(thread);
            backlog.recorded.try_lock(thread).into_iter().for_each(|guard| backlog.poll(guard));
            backlog.arrivals.push(thread + 1);
        });
        let all: Vec<_> =
            backlog.recorded().into_iter().chain(backlog.arrivals.take_all()).collect();
        let of = |thread| Vec::from_iter(all.iter().copied().filter(|it| it & !1 == thread));
        assert_eq!([of(2), of(4)], [[2, 3], [4, 5]]);
    });
}

/// Deferred callbacks rely on the same: none is left without a thread to run it.
#[test]
fn a_poll_after_a_wait_is_made_by_one_thread_or_another() {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(3);
    model.check(|| {
        let backlog = Arc::new(Backlog::default());
        on_threads(3, &backlog, |backlog, thread| {
            backlog.arrivals.push(thread);
            backlog.recorded.lock_or_request(thread).into_iter().for_each(|it| backlog.poll(it));
        });
        let mut recorded = backlog.recorded();
        recorded.sort_unstable();
        assert_eq!(recorded, [2, 4, 6]);
    });
}

#[test]
fn a_signal_handler_learns_that_its_own_thread_has_the_lock() {
    loom::model(|| {
        let backlog = Backlog::default();
        let interrupted = backlog.recorded.try_lock(2).ok().unwrap();
        backlog.arrivals.push(7);
        assert!(backlog.recorded.lock_or_request(2).is_none());
        assert_eq!(backlog.recorded.try_lock(2).err(), Some(2));
        backlog.poll(interrupted.unlock().expect("the request is lost"));
        assert_eq!(backlog.recorded(), [7]);
    });
}

#[test]
fn under_the_lock_a_reference_count_agrees_with_what_is_held() {
    loom::model(|| {
        let backlog = Arc::new(Backlog::default());
        backlog.references.store(2, Relaxed);
        on_threads(2, &backlog, |backlog, thread| {
            let guard = loop {
                match backlog.recorded.try_lock(thread) {
                    Ok(guard) => break guard,
                    Err(_) => loom::thread::yield_now(),
                }
            };
            guard.with_mut(|recorded| {
                // SAFETY: the lock is held.
                let recorded = unsafe { &mut *recorded };
                let held = usize::from(recorded.is_empty());
                assert_eq!(backlog.references.load(Relaxed) - held, 1);
                backlog.references.fetch_sub(held, Relaxed);
                recorded.push(thread);
            });
            guard.force_unlock();
        });
    });
}

#[test]
fn any_number_names_a_holder() {
    loom::model(|| {
        for holder in [0, 1, 2, 3] {
            let lock = RequestLock::<()>::default();
            let guard = lock.try_lock(holder).ok().unwrap();
            assert_eq!(lock.try_lock(holder).err(), Some(holder));
            assert!(guard.unlock().is_none());
        }
    });
}

#[test]
fn a_guard_is_sync_only_if_its_data_is() {
    /// An inherent constant is preferred to a trait's, where its bounds hold.
    struct Probe<T>(std::marker::PhantomData<T>);
    trait Otherwise {
        const IS_SYNC: bool = false;
    }
    impl<T> Otherwise for Probe<T> {}
    impl<T: Sync> Probe<T> {
        const IS_SYNC: bool = true;
    }
    let found = [Probe::<Guard<u8>>::IS_SYNC, Probe::<Guard<std::cell::Cell<u8>>>::IS_SYNC];
    assert_eq!(found, [true, false]);
}
