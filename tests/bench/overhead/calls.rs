//! The time added to a cheap call.

use crate::race::{Timer, race};
use crate::stage::Stage;
use anyhow::Result;

pub fn measure(stage: &Stage) -> Result<()> {
    let (calls, mut first) = (stage.options.calls, None);
    for &threads in &stage.options.threads {
        let argv = ["./storm", &calls.to_string(), &threads.to_string(), "floor"];
        let mut all = vec![
            stage.untraced("untraced", &argv[..3]),
            stage.untraced("floor", &argv),
            stage.preloaded("cltrace", None, &argv[..3]),
        ];
        all.extend(stage.under_peer(&argv[..3])?);
        let title = format!("{threads} x {calls} calls of clSetKernelArg");
        race(stage, &title, Timer::Program { steps: calls * threads }, &mut all)?;

        let (untraced, floor, ours) = (&all[0], &all[1], &all[2]);
        let added = ours.over(untraced);
        println!("cltrace adds {:.1} times the floor", added / floor.over(untraced));
        if let Some(peer) = all.get(3) {
            println!("cltrace adds 1/{:.1} of what the peer adds", peer.over(untraced) / added);
        }
        if let (fewer, then) = *first.get_or_insert((threads, added))
            && fewer != threads
        {
            println!("cltrace adds {:.1} times what it adds with {fewer}", added / then);
        }
    }
    Ok(())
}
