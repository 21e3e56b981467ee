//! One thread commits a record while another exits.

use crate::atomic::{AtomicBool, Ordering};
use crate::exit_flag::ExitFlag;
use loom::sync::Arc;

fn race(flushes: bool) {
    loom::model(move || {
        let shared = Arc::new((ExitFlag::default(), AtomicBool::new(false)));
        let other = shared.clone();
        let recording = loom::thread::spawn(move || {
            let (flag, is_committed) = &*other;
            is_committed.store(true, Ordering::Release);
            flag.is_set()
        });
        let (flag, is_committed) = &*shared;
        flag.set();
        if flushes {
            flag.flush_other_threads();
        }
        let writer_has_it = is_committed.load(Ordering::Acquire);
        let thread_writes_it = recording.join().unwrap();
        assert!(writer_has_it || thread_writes_it, "the record is lost");
    });
}

#[test]
fn the_writer_finds_the_record_or_its_thread_finds_the_flag() {
    race(true);
}

#[test]
#[should_panic = "the record is lost"]
fn without_the_barrier_neither_need() {
    race(false);
}
