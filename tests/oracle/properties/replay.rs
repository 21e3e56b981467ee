//! A whole run replays as equal, and never does on a driver that gets one element wrong.

use crate::script::{Action, Kernel, Script, Slip, Step};
use crate::stage::{Stage, json_of, site_of};
use crate::support::Run;
use anyhow::{Result, ensure};

/// Has one launch flip bits if it is built with `-DSLIP`. Returns its site.
fn plant_difference(script: &mut Script) -> Option<usize> {
    let mut random = fastrand::Rng::with_seed(script.to_string().len() as u64);
    let writes = |action| matches!(action, Action::Launch { kernel, .. } if kernel != Kernel::Idle);
    let launches: Vec<_> = script.steps.iter_mut().filter(|it| writes(it.action)).collect();
    let step = random.choice(launches)?;
    if let Action::Launch { to, slip, .. } = &mut step.action {
        // Of a float, these are one ulp or a NaN's payload, and the sign, which may be that of a zero.
        let bits = random.choice([1, 1 << 31])?;
        // The element is the launch's first, or the one before, which is none of its business.
        *slip = Slip { at: to.at.saturating_sub(random.usize(..2)), bits };
    }
    Some(step.site)
}

pub fn equal_means_equal(script: &Script) -> Result<usize> {
    let mut script = script.clone();
    let planted = if script.crashes() { None } else { plant_difference(&mut script) };
    let stage = Stage::on_pocl(&script);
    let captured = stage.traced(&["--capture-all"]).outcome();
    ensure!(captured.status() == 0 || script.crashes(), "the run failed: {}", captured.stderr());

    let (status, verdict) = stage.read(&["replay", "--all"])?;
    let faults = |it: &Step| matches!(it.action, Action::Launch { kernel: Kernel::Fault, .. });
    let is_status_right = match status {
        0 => true,
        1 => script.steps.iter().any(faults) && verdict["crash"].is_object(),
        // A run that crashed is incomplete, and one in which no kernel writes may have nothing to compare.
        _ => script.crashes() || (planted.is_none() && verdict["compared_outputs"] == 0),
    };
    let is_equal = is_status_right
        && verdict["first_difference"].is_null()
        && verdict["failure"].is_null()
        && verdict["nondeterministic"] == serde_json::json!([]);
    ensure!(is_equal, "it does not replay as equal: {verdict}\n{}", captured.stderr());

    let Some(site) = planted else { return Ok(0) };
    let (status, verdict) =
        json_of(stage.cltrace(&["bisect"]).env("POCL_EXTRA_BUILD_FLAGS", "-DSLIP"))?;
    ensure!(
        (status, site_of(&verdict["first_difference"]["location"])) == (1, Some(site)),
        "a launch at site {site} gets one element wrong, but `bisect` exits with {status}: {verdict}\n{script}"
    );
    Ok(1)
}
