//! A program does the same under cltrace as without it.

use crate::script::Script;
use crate::stage::Stage;
use crate::support::Run;
use anyhow::{Result, ensure};

pub fn output_is_the_same(script: &Script) -> Result<usize> {
    let stage = Stage::on_pocl(script);
    let plain = stage.untraced().outcome();
    let has_run =
        if script.crashes() { ![99, 142].contains(&plain.status()) } else { plain.status() == 0 };
    ensure!(has_run, "untraced, it ends with {}: {}", plain.status(), plain.stderr());
    for flags in [&[][..], &["--capture-all"], &["--capture", "*:2,put:*"]] {
        let traced = stage.traced(flags).outcome();
        ensure!(
            (traced.status(), traced.stdout()) == (plain.status(), plain.stdout()),
            "under `run` {flags:?} it ends with {} and prints\n{}{}but untraced with {} and\n{}",
            traced.status(),
            traced.stdout(),
            traced.stderr(),
            plain.status(),
            plain.stdout()
        );
        ensure!(!traced.stderr().contains("--capture has ended"), "{}", traced.stderr());
    }
    // It exits with 1 for an error in the host's calls too.
    let checked = stage.sanitized().outcome();
    let has_same_status =
        checked.status() == plain.status() || [checked.status(), plain.status()] == [1, 0];
    ensure!(
        has_same_status
            && checked.stdout() == plain.stdout()
            && !checked.stderr().contains("= in: launch"),
        "under `sanitize` it ends with {} and prints\n{}{}but untraced\n{}",
        checked.status(),
        checked.stdout(),
        checked.stderr(),
        plain.stdout()
    );
    Ok(plain.stdout().lines().count())
}
