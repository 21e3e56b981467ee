//! The loops of real programs that launch many short kernels.

use crate::race::{Contestant, Timer, race};
use crate::stage::Stage;
use anyhow::Result;
use std::collections::BTreeMap;

pub fn measure(stage: &Stage) -> Result<()> {
    let python = stage.python()?;
    stage.compile(&["clblast_solver.c", "-lclblast", "-lOpenCL", "-o", "clblast_solver"])?;
    for (title, program, share) in [
        ("OpenMM", &[&python, "openmm_water.py"][..], 10),
        ("pyopencl", &[&python, "pyopencl_arrays.py"], 1),
        ("CLBlast", &["./clblast_solver"], 1),
    ] {
        if !stage.options.loops.contains(&title.to_lowercase()) {
            continue;
        }
        let steps = stage.options.steps.div_ceil(share);
        let count = steps.to_string();
        let argv = [program, &[&count]].concat();
        let mut all =
            vec![stage.untraced("untraced", &argv), stage.preloaded("cltrace", None, &argv)];
        if !stage.options.defaults_only {
            all.push(stage.preloaded("cltrace, off", Some("off"), &argv));
            all.push(stage.preloaded("cltrace, all", Some("all"), &argv));
        }
        all.extend(stage.under_peer(&argv)?);
        race(stage, &format!("{title}, {steps} steps"), Timer::Program { steps }, &mut all)?;
        for one in &all[1..] {
            let (median, least) = (one.percent_over(&all[0]), one.least_percent_over(&all[0]));
            println!("{}: {median} by the medians, {least} by the fastest rounds", one.name);
        }
        let auto = &all[1];
        println!(
            "{} calls, and {} of {} commands timed",
            auto.summary["calls"], auto.summary["devices"][0]["timed"], auto.summary["commands"]
        );
        let [_, _, off, every, ..] = &all[..] else { continue };
        compare_totals(auto, every);
        println!(
            "all: the summary puts the cost at {:.0} ms, and the loop took {:.0} ms longer than with off",
            every.overhead.median() / 1e6,
            every.over(off) * steps as f64 / 1e6
        );
    }
    Ok(())
}

/// Says how far the estimated totals of single runs lie from the median of those that timed everything.
fn compare_totals(auto: &Contestant, every: &Contestant) {
    let errors = |run: &Contestant| {
        let mut errors = BTreeMap::new();
        for (name, totals) in &run.kernels {
            // A kernel of the set-up has too few launches for two runs to agree.
            let truth = every.kernels.get(name).map_or(0.0, |it| it.median());
            if truth > 1e6 {
                errors.insert(name.clone(), totals.errors_from(truth));
            }
        }
        errors
    };
    for run in [auto, every] {
        let errors = errors(run);
        let mut all: Vec<_> = errors
            .iter()
            .flat_map(|(name, all)| all.iter().map(move |it| (it.abs(), name)))
            .collect();
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((most, name)) = all.last() {
            println!(
                "{}: kernels' totals differ from all's by {:.1}% in the median and {:.1}% at most ({name}); \
                {} of {} by over 10%",
                run.name,
                100.0 * all[all.len() / 2].0,
                100.0 * most,
                all.iter().filter(|(error, _)| *error > 0.1).count(),
                all.len()
            );
        }
    }
}
