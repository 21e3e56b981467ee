//! Jobs of several ranks.

use crate::support::*;
use serde_json::{Value, json};

/// Runs four ranks of `steps`, and returns their traces.
fn job(sandbox: &Sandbox, flags: &[&str]) -> Vec<String> {
    let mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "4", CLTRACE, "run"];
    let mut command = sandbox.command(&[&mpirun, flags, &["--", &program("steps"), "5"]].concat());
    assert_eq!(command.ok().stdout().lines().count(), 4);
    sandbox.files()
}

fn summary(sandbox: &Sandbox, traces: &[&str]) -> Value {
    serde_json::from_slice(
        &sandbox.cltrace(&[&["summary", "--json"], traces].concat()).ok().0.stdout,
    )
    .unwrap()
}

#[test]
fn four_ranks_are_read_as_one_job() {
    let sandbox = Sandbox::on_mock();
    let traces = job(&sandbox, &["-o", "job.%r.cltrace"]);
    assert_eq!(traces, [0, 1, 2, 3].map(|rank| format!("job.{rank}.cltrace")));
    let traces: Vec<_> = traces.iter().map(String::as_str).collect();
    let report = summary(&sandbox, &traces);
    assert_eq!(report["slowest_rank"], 2);
    assert_eq!(report["ranks"].as_array().unwrap().len(), 4);
    assert_eq!(report["caveats"], json!([]));
    let shown = sandbox.cltrace(&[&["summary"], &traces[..]].concat()).ok().stdout();
    assert!(shown.contains("the slowest of 4 ranks is rank 2") && shown.contains("between ranks"));
    assert_eq!(sandbox.findings_with(&traces).iter().find(|it| it["severity"] != "advice"), None);

    // The manual's query, as it is written there.
    sandbox
        .cltrace(&[&["convert", "--table", "commands", "-o", "job.parquet"], &traces[..]].concat())
        .ok();
    let manual = std::fs::read_to_string(repository("docs/exports.md")).unwrap();
    let query = manual.rsplit_once("```sql").unwrap().1.split_once("```").unwrap().0;
    let script =
        "import duckdb, sys; print([row[:3] for row in duckdb.sql(sys.argv[1]).fetchall()][0])";
    assert_eq!(sandbox.command(&[&*python(), "-c", script, query]).ok().stdout(), "(2, 'k', 50)\n");
}

#[test]
fn ranks_never_overwrite_one_another() {
    let named = |stem: &str| [0, 1, 2, 3].map(|rank| format!("{stem}.rank{rank}.cltrace"));
    assert_eq!(job(&Sandbox::on_mock(), &["-o", "job.cltrace"]), named("job"));
    assert_eq!(job(&Sandbox::on_mock(), &[]), named("steps"));
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    assert_eq!(job(&Sandbox::on_mock(), &["-o", "%h.cltrace"]), named(host.trim()));
    let own = job(&Sandbox::on_mock(), &["-o", "%h-%p%%"]);
    assert!(own.len() == 4 && own.iter().all(|name| name.ends_with('%')), "{own:?}");
}

#[test]
fn only_the_chosen_ranks_record() {
    assert_eq!(job(&Sandbox::on_mock(), &["-o", "%r", "--ranks", "0,2-3"]), ["0", "2", "3"]);
    Sandbox::on_mock().cltrace(&["run", "--ranks", "3-1", "--", "true"]).refuses(2, "\"3-1\"");
}

#[test]
fn a_step_of_slurm_has_a_rank_and_its_batch_script_has_none() {
    let script = Sandbox::on_mock()
        .with("SLURM_JOB_ID", "9")
        .with("SLURM_NTASKS", "8")
        .with("SLURM_PROCID", "5");
    script.traced(&[&program("steps"), "1"]).ok();
    let step = script.with("SLURM_STEP_ID", "0");
    step.traced(&[&program("steps"), "1"]).ok();
    assert_eq!(step.files(), [TRACE, "t.rank5.cltrace"]);
    assert_eq!(summary(&step, &["t.rank5.cltrace"])["ranks"][0]["rank"], 5);
}

#[test]
fn readers_say_how_well_the_clocks_of_two_hosts_agree() {
    let sandbox = Sandbox::on_mock();
    sandbox.traced(&[&program("steps"), "1"]).ok();
    sandbox.write("boot", "another\n");
    let script = format!(
        "mount --bind boot /proc/sys/kernel/random/boot_id && {CLTRACE} run -o other -- {} 2",
        program("steps")
    );
    sandbox.command(&["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", &script]).ok();
    assert_eq!(summary(&sandbox, &[TRACE, "other"])["hosts"].as_array().unwrap().len(), 2);
    let dump = sandbox.dump_with(&["other", TRACE]);
    assert!(dump.warnings.contains("2 hosts or boots are joined by their wall clocks"));
    assert_eq!(dump.steps(), [0, 0, 1]);
}

#[test]
fn more_ranks_than_descriptors_are_read_whole_and_share_their_table() {
    let (sandbox, marks) = (Sandbox::on_mock(), program("marks"));
    for rank in 0..100 {
        let mut command = sandbox.preloaded(&[&marks, "3"]);
        command.env("CLTRACE_OUTPUT", format!("{rank}.cltrace")).ok();
    }
    let traces = sandbox.files();
    let mut limited = sandbox.command(&["sh", "-c", "ulimit -n 40 && exec \"$@\"", "sh", CLTRACE]);
    let dump = Dump::parse(&limited.args(["dump", "--json"]).args(&traces).ok());
    assert_eq!(dump.assert_whole().marks(), [0, 1, 2].repeat(100));

    let paths: Vec<_> = traces.iter().map(|name| sandbox.path(name)).collect();
    let files = collector::read::Trace::open_all(&paths, &|_, _| {}).unwrap();
    let [first, last] = [0, 99].map(|rank| &files[rank].recordings[0].table);
    assert!(std::sync::Arc::ptr_eq(first, last));
}
