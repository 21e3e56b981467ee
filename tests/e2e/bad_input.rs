//! Bad input gets one line that names the cause, and overwrites nothing.

use crate::support::*;

#[test]
fn a_run_that_cannot_start() {
    let sandbox = Sandbox::on_mock();
    sandbox.write(TRACE, "old");
    sandbox.write("misspelt.toml", "outptu = 'x'");
    sandbox.write("broken.toml", "\noutput = x");
    sandbox.write("script", "#!/absent\n");
    let run = |args: &[&str]| sandbox.cltrace(&[&["run", "-o", TRACE], args].concat());
    run(&["absent"]).refuses(127, "\"absent\": command not found");
    run(&["./absent"]).refuses(127, "no such file");
    run(&["./script"]).refuses(126, "Permission denied");
    sandbox.command(&["chmod", "+x", "script"]).ok();
    run(&["./script"]).refuses(127, "interpreter");
    run(&["/"]).refuses(126, "directory");
    run(&["--config", "misspelt.toml", "true"])
        .refuses(2, "\"outptu\" is not a setting; did you mean \"output\"?");
    run(&["--config", "broken.toml", "true"]).refuses(2, "\"broken.toml\": line 2");
    run(&["--env-file", "script", "--env-file", "absent", "true"])
        .refuses(2, "\"absent\": No such file");
    run(&["--args-file", "absent", "true"]).refuses(2, "\"absent\": No such file");
    run(&["--args-file", TRACE, "true"]).refuses(2, "this run needs that file");
    run(&["true"]).env("CLTRACE_OUPUT", "x").refuses(2, "did you mean CLTRACE_OUTPUT?");
    for (output, cause) in
        [("absent/t", "No such file"), (".", "a directory"), ("/dev/null", "not a regular file")]
    {
        sandbox.cltrace(&["run", "-o", output, "touch", "ran"]).refuses(2, cause);
    }
    assert_eq!(sandbox.read(TRACE), b"old");
    assert_eq!(sandbox.files(), ["broken.toml", "misspelt.toml", "script", TRACE]);
}

#[test]
fn a_file_that_is_no_trace() {
    let sandbox = Sandbox::on_mock();
    sandbox.write("out.json", "old");
    sandbox.write("empty", "");
    sandbox.write("text", "hello, this is no trace");
    sandbox.write("newer", b"\x89CLTRACE\x63\0\0\0");
    let cases = [
        ("absent", "No such file"),
        ("empty", "empty"),
        ("text", "not a cltrace trace"),
        ("newer", "format version 99"),
        (".", "not a regular file"),
    ];
    for (file, cause) in cases {
        for reader in [&["dump"][..], &["summary"], &["recover"], &["convert", "-o", "out.json"]] {
            sandbox.cltrace(reader).arg(file).refuses(2, cause);
        }
    }
    assert_eq!(sandbox.read("out.json"), b"old");
}

#[test]
fn a_reader_that_is_asked_the_impossible() {
    let sandbox = Sandbox::on_mock();
    sandbox.traced(&[&program("marks"), "1"]).ok();
    sandbox
        .cltrace(&["convert", TRACE, "-o", TRACE, "--to", "chrome"])
        .refuses(2, "it is a cltrace trace");
    sandbox.cltrace(&["convert", TRACE, "-o", "out.xyz"]).refuses(2, "--to");
    sandbox.cltrace(&["convert", TRACE, "-o", "absent/out.json"]).refuses(2, "No such file");
    sandbox
        .cltrace(&["convert", TRACE, "-o", "/dev/full", "--to", "chrome"])
        .refuses(2, "No space left");
    sandbox
        .cltrace(&["dump", TRACE, "--function", "clFinnish"])
        .refuses(2, "matches no OpenCL function");
    sandbox.cltrace(&["dump", TRACE, "--since", "2s", "--until", "1s"]).refuses(2, "later than");
    sandbox.dump().assert_marks(1);
}
