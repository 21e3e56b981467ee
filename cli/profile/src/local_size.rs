//! Finds the local size to count with, if the application left the choice to the driver.

use anyhow::{Result, ensure};
use kernel::count::protocol;
use replay::program::recipe::Recipe;
use replay::session::LaunchSession;

/// About what the drivers of GPUs choose.
const USUAL_ITEMS: u64 = 256;

const SOURCE: &str = "kernel void sizes(global uint *out) {
    if (get_group_id(0) + get_group_id(1) + get_group_id(2) + get_local_id(0) + get_local_id(1) + get_local_id(2) == 0)
        for (uint at = 0; at < 3; at++) out[at] = get_local_size(at);
}";

/// The largest sides that divide the global size, with at most `most` work-items. The first comes first.
fn dividing(global: &[u64], mut most: u64) -> Vec<u64> {
    let sides = global.iter().map(|&whole| {
        let side =
            (1..=most.min(whole)).rev().find(|&side| whole.is_multiple_of(side)).unwrap_or(1);
        most /= side;
        side
    });
    sides.collect()
}

/// For a GPU that is not there to ask.
pub fn assumed(global: &[u64]) -> Vec<u64> {
    dividing(global, USUAL_ITEMS)
}

/// What the driver chooses for another kernel with this global size, within the `most` work-items of this one.
pub fn of_driver(session: &mut LaunchSession, global: &[u64], most: u64) -> Result<Vec<u64>> {
    let (kernel, out) =
        (session.build_named(&Recipe::of_source(SOURCE, ""), "sizes")?, session.buffer(12)?);
    session.run_own(kernel, &[out.argument()], &[Vec::new(), global.into(), Vec::new()])?;
    let sides = protocol::words(&session.read(out, 0..12)?);
    let sides: Vec<u64> = sides.into_iter().take(global.len()).map(Into::into).collect();
    ensure!(!sides.contains(&0), "it has no work-items");
    Ok(if sides.iter().product::<u64>() <= most { sides } else { dividing(global, most.max(1)) })
}
