//! Each export, read back by somebody else's reader.

use crate::support::*;
use serde_json::{Value, json};

const HOSTILE: &str = "=cmd|'x'!A0,\"é\"\n'); DROP TABLE calls;--\x1b";

fn convert(sandbox: &Sandbox, file: &str, flags: &[&str]) -> Vec<Value> {
    sandbox.cltrace(&["convert", TRACE, "-o", file]).args(flags).ok();
    let query = "SELECT 'call' AS type, * FROM calls; SELECT 'command' AS type, * FROM commands";
    let printed = match file.rsplit_once('.').unwrap().1 {
        "json" => {
            return serde_json::from_slice::<Value>(&sandbox.read(file)).unwrap()["traceEvents"]
                .as_array()
                .unwrap()
                .clone();
        }
        "sqlite" => sandbox.command(&["sqlite3", "-json", file, query]).ok(),
        _ => sandbox
            .command(&[&*python(), &text(repository("tests/readers/read_export.py")), file])
            .ok(),
    };
    serde_json::Deserializer::from_slice(&printed.0.stdout)
        .into_iter::<Vec<Value>>()
        .flat_map(Result::unwrap)
        .collect()
}

fn having<'a>(rows: &'a [Value], key: &str, value: &str) -> Vec<&'a Value> {
    rows.iter().filter(|row| row[key] == value).collect()
}

fn every_command() -> (Sandbox, Dump) {
    let sandbox = Sandbox::on_pocl();
    sandbox.traced(&[&program("every_command")]).ok();
    let dump = sandbox.dump();
    (sandbox, dump)
}

#[test]
fn tables_hold_every_key_of_dump() {
    let (sandbox, dump) = every_command();
    assert_tables_hold(&sandbox, &dump);
    let only = convert(&sandbox, "only.csv", &["--table", "commands"]);
    assert_eq!((only.len(), only[0].get("function")), (15, None));
}

#[test]
fn tables_hold_every_row_of_several_batches() {
    let sandbox = Sandbox::on_mock();
    sandbox.traced(&[&program("many_commands"), "3000"]).ok();
    assert_tables_hold(&sandbox, &sandbox.dump());
}

fn assert_tables_hold(sandbox: &Sandbox, dump: &Dump) {
    for file in ["out.sqlite", "out.parquet", "out.csv"] {
        let rows = convert(sandbox, file, &[]);
        for ty in ["call", "command"] {
            let (found, expected) = (having(&rows, "type", ty), dump.of_type(ty));
            assert_eq!(found.len(), expected.len());
            for (row, record) in found.into_iter().zip(expected) {
                for (key, value) in record.as_object().unwrap() {
                    let cell = match value {
                        Value::Null if file == "out.csv" => json!(""),
                        Value::Number(_) if file == "out.csv" => json!(value.to_string()),
                        Value::Array(_) | Value::Object(_) => json!(value.to_string()),
                        _ => value.clone(),
                    };
                    assert_eq!(row.get(key), Some(&cell), "{key} in {file}");
                }
            }
        }
    }
}

#[test]
fn parquet_holds_many_row_groups_with_their_bounds() {
    let sandbox = Sandbox::on_mock();
    sandbox.traced(&[&program("marks"), "1100000"]).ok();
    sandbox.cltrace(&["convert", TRACE, "-o", "out", "--to", "parquet"]).ok();
    let script = "import pyarrow.parquet as p; f = p.ParquetFile('out'); \
        ids = [f.metadata.row_group(g).column(3).statistics for g in range(f.num_row_groups)]; \
        print([(it.min, it.max) for it in ids], \
            f.read(['id'])['id'].to_pylist() == list(range(1, 1100008)))";
    let printed = sandbox.command(&[&*python(), "-c", script]).ok().stdout();
    assert_eq!(printed, "[(1, 1048576), (1048577, 1100007)] True\n");
}

const FILES: [&str; 5] = ["out.csv", "out.parquet", "out.sqlite", "out.pftrace", "out.json"];

#[test]
fn the_output_is_the_same_with_any_number_of_threads() {
    let sandbox = Sandbox::on_mock();
    sandbox.traced(&[&program("many_commands"), "12000"]).ok();
    let run = |args: &[&str], threads| sandbox.cltrace(args).env("RAYON_NUM_THREADS", threads).ok();
    for flag in ["--locations", "--json"] {
        let [one, many] = ["1", "7"].map(|threads| run(&["dump", flag, TRACE], threads).stdout());
        assert!(one.lines().count() > 36_000 && one == many, "{flag}");
    }
    for file in FILES {
        let [one, many] = ["1", "7"].map(|threads| {
            run(&["convert", TRACE, "-o", file], threads);
            sandbox.read(file)
        });
        assert!(one == many, "{file}");
    }
}

#[test]
fn ten_times_the_calls_take_no_more_memory() {
    let peaks = |calls| {
        let sandbox = Sandbox::on_mock();
        sandbox.preloaded(&[&program("marks"), calls]).ok();
        let readers = ["dump", "dump --json", "convert -o out.sqlite"].map(String::from);
        let streams =
            ["csv", "parquet", "perfetto", "chrome"].map(|it| format!("convert -o - --to {it}"));
        let peak = |reader: String| (sandbox.reader_memory(&reader), reader);
        readers.into_iter().chain(streams).map(peak).collect::<Vec<_>>()
    };
    // A row group of Parquet is full only at a million rows.
    for ((few, reader), (many, _)) in peaks("200000").into_iter().zip(peaks("2000000")) {
        assert!(many < few + (24 << 20), "{reader}: {few} bytes, then {many}");
    }
}

#[test]
fn a_full_disk_is_named_as_the_cause() {
    let sandbox = Sandbox::on_mock();
    sandbox.traced(&[&program("marks"), "100000"]).ok();
    for format in ["csv", "parquet", "perfetto", "chrome"] {
        let mut convert = sandbox.cltrace(&["convert", TRACE, "-o", "/dev/full", "--to", format]);
        convert.refuses(2, "No space left on device");
    }
}

#[test]
fn the_applications_text_stays_text() {
    let sandbox = Sandbox::on_mock();
    assert!(!sandbox.traced(&[&program("names_a_kernel"), HOSTILE]).ok().stderr().contains('\x1b'));
    let cases = [
        ("out.sqlite", "kernel", ""),
        ("out.parquet", "kernel", ""),
        ("out.csv", "kernel", "'"),
        ("out.json", "name", ""),
        ("out.pftrace", "name", ""),
    ];
    for (file, key, prefix) in cases {
        assert_eq!(
            having(&convert(&sandbox, file, &[]), key, &format!("{prefix}{HOSTILE}")).len(),
            1,
            "{file}"
        );
    }
    for reader in ["dump", "summary"] {
        assert!(!sandbox.cltrace(&[reader, TRACE]).ok().stdout().contains('\x1b'));
    }
}

#[test]
fn perfetto_has_every_slice_arrow_and_allocation() {
    let (sandbox, dump) = every_command();
    let rows = convert(&sandbox, "out.pftrace", &[]);
    let (calls, commands) = (having(&rows, "type", "call"), having(&rows, "type", "command"));
    assert_eq!((calls.len(), commands.len()), (dump.of_type("call").len(), 15));
    for (slice, call) in calls.iter().zip(dump.of_type("call")) {
        assert_eq!(
            [&slice["name"], &slice["track"], &slice["end_ns"]],
            [&call["function"], &call["tid"], &call["end_ns"]]
        );
    }
    for command in dump.of_type("command") {
        let slice =
            commands.iter().find(|slice| slice["arrives"] == json!([command["call"]])).unwrap();
        assert_eq!(
            [&slice["start_ns"], &slice["end_ns"], &slice["depth"]],
            [&command["start_ns"], &command["end_ns"], &json!(0)]
        );
        assert_eq!(
            calls[number(&command["call"]) as usize - 1]["leaves"],
            json!([command["call"]])
        );
    }
    assert_eq!(having(&rows, "name", "k")[0]["args"]["arg 0 n"], 1);
    // The sub-buffer keeps its buffer alive past the SVM.
    let allocated: Vec<_> =
        having(&rows, "type", "counter").iter().map(|row| number(&row["value"])).collect();
    assert_eq!(allocated, [4096, 8192, 10_240, 11_240, 10_240, 6144]);
}

#[test]
fn commands_that_overlap_get_lanes() {
    let sandbox = Sandbox::on_mock().with("MOCK_FAULTS", "overlap");
    sandbox.traced(&[&program("launches"), "200", "200", "0"]).ok();
    let rows = convert(&sandbox, "out.pftrace", &[]);
    let commands = having(&rows, "type", "command");
    assert_eq!(commands.len(), 200);
    assert!(commands.iter().all(|slice| slice["depth"] == 0
        && number(&slice["end_ns"]) - number(&slice["start_ns"]) == 20_000));
    assert!(!having(&rows, "track", "queue#1, lane 2 on mock device").is_empty());
}

#[test]
fn chrome_json_has_every_slice_and_arrow() {
    let (sandbox, dump) = every_command();
    let events = convert(&sandbox, "out.json", &[]);
    let counts = [("cat", "call"), ("cat", "command"), ("ph", "s"), ("ph", "f"), ("ph", "C")];
    assert_eq!(
        counts.map(|(key, value)| having(&events, key, value).len()),
        [dump.of_type("call").len(), 15, 15, 15, 6]
    );
    for (slice, call) in having(&events, "cat", "call").into_iter().zip(dump.of_type("call")) {
        assert_eq!(
            [&slice["name"], &slice["tid"], &slice["args"]["size"]],
            [&call["function"], &call["tid"], &call["args"]["size"]]
        );
        assert_eq!(
            (slice["ts"].as_f64().unwrap() * 1000.0).round(),
            call["start_ns"].as_f64().unwrap()
        );
    }
}

#[test]
fn a_call_that_never_returned_and_a_loss_are_in_every_export() {
    let sandbox = Sandbox::on_mock();
    sandbox.traced(&[&program("ends_by"), "kill"]).outcome();
    sandbox.write(TRACE, [sandbox.read(TRACE), b"rubbish".into()].concat());
    let events = convert(&sandbox, "out.json", &[]);
    assert_eq!((having(&events, "ph", "B").len(), having(&events, "cat", "loss").len()), (1, 1));
    for file in ["out.pftrace", "out.csv", "out.parquet"] {
        let rows = convert(&sandbox, file, &[]);
        assert_eq!(["call", "loss"].map(|ty| having(&rows, "type", ty).len()), [5008, 1], "{file}");
    }
    convert(&sandbox, "out.sqlite", &[]);
    let query = "SELECT count(*) FROM losses; SELECT function FROM calls WHERE end_ns IS NULL";
    assert_eq!(
        sandbox.command(&["sqlite3", "out.sqlite", query]).ok().stdout(),
        "1\nclBuildProgram\n"
    );
}

#[test]
fn a_time_range_keeps_what_overlaps_it_and_the_memory_from_before() {
    let sandbox = Sandbox::on_mock().with("MOCK_PLATFORMS", "2");
    sandbox.traced(&[&program("two_devices")]).ok();
    let since = &sandbox.dump().call("clEnqueueReadBuffer")["start_ns"].clone();
    let rows = convert(&sandbox, "out.pftrace", &["--since", &format!("{since}ns")]);
    let found: Vec<_> = rows.iter().map(|row| json!([row["name"], row["value"]])).collect();
    assert_eq!(
        json!(found),
        json!([["", 5_000_000], ["clEnqueueReadBuffer", 0], ["read buffer", 0]])
    );
    assert_eq!(&rows[0]["start_ns"], since);
}
