//! `dump` and `summary`.

use crate::support::*;

#[test]
fn dump_reads_like_strace() {
    let sandbox = Sandbox::on_pocl();
    sandbox.traced(&[&program("arguments"), "\x1b[2J"]).ok();
    let text = sandbox.cltrace(&["dump", TRACE]).ok().stdout();
    for expected in [
        "clCreateBuffer(context=context#1, flags=0, size=0, host_ptr=NULL, errcode_ret=NULL) = NULL CL_INVALID_BUFFER_SIZE <",
        "clCreateKernel(program=program#1, kernel_name=\"k\", errcode_ret=NULL) = kernel#1 <",
        "clReleaseMemObject(memobj=buffer#1) = CL_SUCCESS <",
        r#""// \xe9\n kernel void b() {}""#,
        r#"arguments "\u{1b}[2J""#,
    ] {
        assert!(text.contains(expected), "{expected} is not in: {text}");
    }
    assert!(!text.contains('\x1b'));
}

#[test]
fn dump_filters_by_function_thread_time_and_failure() {
    let sandbox = Sandbox::on_pocl();
    sandbox.traced(&[&program("arguments")]).ok();
    let all = sandbox.dump();
    let only = |filter: &[&str]| sandbox.dump_with(&[&[TRACE], filter].concat());
    assert_eq!(only(&["--failed"]).of_type("call"), [all.calls("clCreateBuffer")[2]]);
    assert_eq!(
        only(&["-f", "clRelease*,clCreateImage"]).functions(),
        ["clReleaseContext", "clReleaseMemObject", "clCreateImage"]
    );
    let build = all.calls("clBuildProgram")[1];
    let [since, until] = [format!("{}ns", build["start_ns"]), format!("{}ns", build["end_ns"])];
    assert_eq!(only(&["--since", &since, "--until", &until]).of_type("call"), [build]);

    let sandbox = Sandbox::on_mock();
    sandbox.traced(&[&program("late_calls")]).ok();
    let worker = sandbox.dump().call("clFinish")["tid"].to_string();
    assert_eq!(
        sandbox.dump_with(&[TRACE, "--thread", &worker]).assert_marks(2).functions().len(),
        3
    );
}

#[test]
fn summary_agrees_with_dump() {
    let sandbox = Sandbox::on_mock();
    sandbox.traced(&[&program("marks"), "1000"]).ok();
    let (dump, summary) = (sandbox.dump(), sandbox.summary());

    let rows = summary["functions"].as_array().unwrap();
    assert!(rows.is_sorted_by(|a, b| number(&a["total_ns"]) >= number(&b["total_ns"])));
    assert!(
        (rows.iter().map(|row| row["share"].as_f64().unwrap()).sum::<f64>() - 1.0).abs() < 1e-9
    );
    for row in rows {
        let calls = dump.calls(row["function"].as_str().unwrap());
        let mut times: Vec<_> =
            calls.iter().map(|c| number(&c["end_ns"]) - number(&c["start_ns"])).collect();
        times.sort_unstable();
        assert_eq!(
            (&row["count"], &row["total_ns"]),
            (&times.len().into(), &times.iter().sum::<u64>().into())
        );
        for (key, percent) in [("median_ns", 50), ("p99_ns", 99), ("max_ns", 100)] {
            let exact = times[(times.len() * percent).div_ceil(100) - 1];
            assert!(number(&row[key]).abs_diff(exact) <= exact / 1000, "{key} of {row}");
        }
    }
    let text = sandbox.cltrace(&["summary", TRACE]).ok().stdout();
    assert!(text.starts_with("1,007 OpenCL calls in ") && text.contains("median"), "{text}");
}

#[test]
fn several_traces_are_read_as_one() {
    let (sandbox, app) = (Sandbox::on_mock(), program("marks"));
    sandbox.cltrace(&["run", "-o", "a", &app, "2"]).ok();
    sandbox.cltrace(&["run", "-o", "b", &app, "3"]).ok();
    assert_eq!(sandbox.dump_with(&["b", "a", "b"]).marks(), [0, 1, 0, 1, 2]);
}

#[test]
fn a_closed_pipe_ends_a_reader_quietly() {
    let sandbox = Sandbox::on_mock();
    sandbox.traced(&[&program("marks"), "10000"]).ok();
    for reader in [
        &["dump"][..],
        &["dump", "--json"],
        &["summary"],
        &["convert", "--to", "chrome", "-o", "-"],
    ] {
        let (closed, pipe) = std::io::pipe().unwrap();
        drop(closed);
        assert_eq!(sandbox.cltrace(reader).arg(TRACE).stdout(pipe).ok().stderr(), "");
    }
}

#[test]
fn the_readers_need_no_opencl() {
    let libraries = Sandbox::on_pocl().command(&["ldd", CLTRACE]).ok().stdout();
    assert!(libraries.contains("libc.so") && !libraries.contains("OpenCL"));
}
