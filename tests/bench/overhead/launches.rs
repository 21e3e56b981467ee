//! The time added to a launch that is timed.

use crate::race::{Contestant, Timer, race};
use crate::stage::Stage;
use anyhow::{Result, ensure};

/// Launches between two waits, on the driver that does nothing.
const IDLE_BATCH: u64 = 100;

fn check_all_timed(traced: &Contestant) -> Result<()> {
    let untimed = &traced.summary["untimed"];
    ensure!(*untimed == serde_json::json!({}), "some launches were not timed: {untimed}");
    Ok(())
}

pub fn on_idle_driver(stage: &Stage) -> Result<()> {
    let (stage, count) = (&stage.with_idle_driver()?, stage.options.calls);
    let argv = ["./launches", &count.to_string(), &IDLE_BATCH.to_string()];
    let mut all = vec![
        stage.untraced("untraced", &argv),
        stage.preloaded("cltrace, all", Some("all"), &argv),
    ];
    all.extend(stage.under_peer(&argv)?);
    let title = format!("{count} launches, {IDLE_BATCH} to a wait");
    race(stage, &title, Timer::Program { steps: count - count % IDLE_BATCH }, &mut all)?;
    if let [untraced, ours, peer] = &all[..] {
        let ratio = peer.over(untraced) / ours.over(untraced);
        println!("cltrace adds 1/{ratio:.1} of what the peer adds");
    }
    check_all_timed(&all[1])
}

pub fn on_default_platform(stage: &Stage) -> Result<()> {
    let count = stage.options.launches;
    for &batch in &stage.options.batches {
        ensure!((1..=count).contains(&batch), "a batch must have 1 to {count} launches");
        let argv = ["./launches", &count.to_string(), &batch.to_string(), "events"];
        let mut all = vec![
            stage.untraced("untraced", &argv[..3]),
            stage.untraced("its own events", &argv),
            stage.preloaded("cltrace, all", Some("all"), &argv[..3]),
            stage.preloaded("cltrace", None, &argv[..3]),
        ];
        all.extend(stage.under_peer(&argv[..3])?);
        let title = format!("{count} launches, {batch} to a wait");
        race(stage, &title, Timer::Program { steps: count - count % batch }, &mut all)?;
        check_all_timed(&all[2])?;
        println!("all timed: {} on its own events", all[2].percent_over(&all[1]));
        if let Some(peer) = all.get(4) {
            println!("all timed: {} on the peer", all[2].percent_over(peer));
        }
        println!("by default: {} on untraced", all[3].percent_over(&all[0]));
    }
    Ok(())
}
