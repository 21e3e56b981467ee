//! Readers give the same output on any number of cores, and for a job the same as for its ranks.

use crate::support::*;
use serde_json::Value;

/// Three ranks, one of which has many busy threads.
fn job() -> Sandbox {
    let sandbox = Sandbox::on_mock();
    let shapes = compile("shapes", &["bench/programs/shapes.c"], &["-lOpenCL"]);
    let (steps, tangled) = (program("steps"), program("many_commands"));
    let loads: [&[&str]; 3] = [&[&shapes, "threads", "4"], &[&steps, "5000"], &[&tangled, "3000"]];
    for (rank, argv) in ["0", "1", "2"].into_iter().zip(loads) {
        sandbox.preloaded(argv).envs([("PMI_RANK", rank), ("CLTRACE_OUTPUT", rank)]).ok();
    }
    sandbox
}

#[test]
fn the_output_does_not_depend_on_the_number_of_threads() {
    let sandbox = job();
    for reader in [
        "summary --json",
        "check --json",
        "dump",
        "dump --json",
        "report -o -",
        "convert -o - --to parquet",
        "convert -o - --to perfetto",
        "convert -o - --to csv",
    ] {
        let argv: Vec<_> = reader.split(' ').chain(["0", "1", "2"]).collect();
        let [one, many] = ["1", "7"]
            .map(|threads| sandbox.cltrace(&argv).env("RAYON_NUM_THREADS", threads).outcome());
        assert!(one.status() < 2 && one.0.stdout.len() > 1000, "{reader}: {}", one.stderr());
        assert!(one.0.stdout == many.0.stdout, "{reader}");
    }
}

/// `report` walks all processes on one thread and skims nothing, unlike `summary` and `check`.
#[test]
fn shards_and_skimming_change_no_figure() {
    let sandbox = job();
    let read =
        |args: &[&str]| sandbox.cltrace(&[args, &["0", "1", "2"]].concat()).outcome().0.stdout;
    let json = |reader| serde_json::from_slice::<Value>(&read(&[reader, "--json"])).unwrap();
    let (page, summary) = (&page_data(&read(&["report", "-o", "-"]))[0], json("summary"));
    assert!(number(&summary["calls"]) > 100_000);
    assert_eq!(page["summary"], summary);
    let brief = |findings: &Value| -> Vec<_> {
        let keys = ["rule", "call", "count", "message", "location"];
        findings.as_array().unwrap().iter().map(|it| keys.map(|key| it[key].clone())).collect()
    };
    assert_eq!(brief(&page["findings"]), brief(&json("check")["findings"]));
}

#[test]
fn a_walk_that_ends_early_shows_all_that_began_in_time() {
    let sandbox = Sandbox::on_mock();
    sandbox.preloaded(&[&program("steps"), "20000"]).ok();
    let whole = sandbox.dump();
    let until = number(&whole.of_type("command")[3000]["start_ns"]);
    let has_begun = |it: &&Value| it["start_ns"].as_u64().is_some_and(|start| start <= until);
    let part = sandbox.dump_with(&["--until", &format!("{until}ns"), TRACE]);
    for kind in ["call", "command", "range"] {
        let expected: Vec<_> = whole.of_type(kind).into_iter().filter(has_begun).collect();
        assert!(part.of_type(kind) == expected, "{kind}");
    }
}
