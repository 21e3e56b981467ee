//! The rules on commands that use the same memory in no sure order.

use super::*;

#[test]
fn queue_race_knows_every_kind_of_order() {
    let trial = Trial::on_pocl("queue-race");
    trial.finds(
        "event",
        "error",
        "the read buffer on queue#2 reads buffer#2, and kernel `copy` on queue#1",
    );
    for case in ["finish", "barrier", "through a third", "callback", "user event", "release"] {
        trial.finds(case, "error", "reads buffer#1, and the write buffer on");
    }
    trial.finds("long chain", "error", "reads buffer#2, and kernel `copy` on queue#3");
}

#[test]
fn only_a_synchronization_point_orders_other_queues() {
    let trial = Trial::on_pocl("queue-race");
    for (case, reason) in [
        ("blocking write", "a blocking write is all that lies between them"),
        ("before a blocking write", "a blocking write is all that lies between them"),
        ("polling", "a query is no synchronization point"),
    ] {
        let finding = trial.finds(case, "warning", "possible: ").to_string();
        assert!(finding.contains(reason) && finding.contains("clFinish on queue#1"), "{finding}");
    }
    for case in [
        "polled reader",
        "freed by a blocking write",
        "blocking map",
        "blocking copy",
        "behind a gated repeat",
        "long wait list",
        "wide barrier",
        "long run",
        "loose run",
    ] {
        trial.finds(case, "error", "with no order between them");
    }
}

#[test]
fn the_last_line_names_the_races_that_have_no_verdict() {
    let trial = Trial::on_pocl("queue-race");
    let last_line = |args: &[&str]| {
        assert!(trial.run(args).iter().all(|it| it["rule"] != "queue-race"), "{args:?}");
        trial.sandbox.cltrace(&["check", TRACE]).ok().stdout().lines().last().unwrap().to_string()
    };
    for (case, reason) in [
        ("many uses", "with more than 128 unfinished uses"),
        ("many chains", "behind more chains of commands"),
        ("many user events", "among more user events"),
    ] {
        let line = last_line(&[case]);
        assert!(
            line.contains("not examined: races of 1 command") && line.contains(reason),
            "{line}"
        );
        assert!(last_line(&[case, "fixed"]).ends_with("of advice"), "{case}");
    }
    assert!(last_line(&["callback", "fixed"]).contains("whose order rests on a callback"));
}

#[test]
fn queue_race_knows_which_memory_is_touched() {
    let trial = Trial::on_pocl("queue-race");
    for (case, severity, words) in [
        ("ranges", "error", "writes buffer#1"),
        ("rectangles", "error", "writes buffer#1"),
        ("sub-buffers", "error", "writes buffer#5 (a part of buffer#1)"),
        ("readers", "error", "kernel `peek` on queue#2 reads buffer#2"),
        ("unknown", "warning", "possible: "),
        ("tiles", "error", "kernel `copy` on queue#2 writes buffer#2"),
        ("host memory", "error", "reads the host's memory at"),
        ("host tiles", "error", "writes the host's memory at"),
        ("image tiles", "error", "writes the host's memory at"),
        ("shared", "error", "reads the shared memory at"),
    ] {
        trial.finds(case, severity, words);
    }
}

#[test]
fn mapped_in_use() {
    let trial = Trial::on_pocl("mapped-in-use");
    trial.finds(
        "for writing",
        "error",
        "kernel `copy` reads buffer#1 while it is mapped for writing",
    );
    trial.finds(
        "for reading",
        "error",
        "kernel `copy` writes buffer#2 while it is mapped for reading",
    );
    for case in ["a part", "parent", "sub-buffer"] {
        let finding = trial.finds(case, "error", "while it is mapped for writing");
        assert!(finding.to_string().contains("a map of any part counts for the whole object"));
    }
    trial.finds("staging", "error", "the copy buffer reads buffer#3");
    trial.finds("shared", "error", "reads the shared memory at");
}
