//! Judges whether a launch did the same under CUDA as under OpenCL, and so whether its counters hold.

use anyhow::{Result, bail, ensure};
use collector::format::metadata::Bytes;
use replay::numbers::compare::{self, Comparison, Tolerance};
use replay::session::{LaunchSession, Run};

/// That of `replay`. Atomics may add floating-point numbers in another order.
const TOLERANCE: Tolerance = Tolerance { relative: 1e-5, ..Tolerance::EXACT };

/// How the outputs under CUDA compare with those under OpenCL.
#[derive(Clone, PartialEq, Eq)]
pub enum Agreement {
    Equal,
    Close,
    /// This memory differs, as it does between two runs under OpenCL.
    Varies(String),
    /// This memory differs, and the kernel has atomics, whose order the profiler may have changed.
    Unordered(String),
}

impl Agreement {
    /// Its word in JSON.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Equal => "equal",
            Self::Close => "close",
            Self::Varies(_) => "nondeterministic",
            Self::Unordered(_) => "unverified",
        }
    }
}

impl std::fmt::Display for Agreement {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Equal => write!(out, "its outputs equal OpenCL's"),
            Self::Close => {
                write!(out, "its outputs are within {:e} of OpenCL's", TOLERANCE.relative)
            }
            Self::Varies(memory) => {
                write!(
                    out,
                    "its outputs cannot be verified: {memory} differs from run to run under OpenCL too"
                )
            }
            Self::Unordered(memory) => write!(
                out,
                "its outputs are not verified: {memory} differs from OpenCL's, perhaps only by the order of its atomics"
            ),
        }
    }
}

/// Runs the launch under OpenCL and compares. Outputs that differ without an excuse are an error.
pub fn judge(
    session: &mut LaunchSession,
    in_cuda: &[Bytes],
    has_atomics: bool,
) -> Result<Agreement> {
    let kernel = session.original()?;
    let run = |session: &mut LaunchSession| {
        session.run(kernel, &Run::default()).and_then(|_| session.outputs())
    };
    let first = run(session)?;
    ensure!(first.len() == in_cuda.len(), "the run under CUDA gave no outputs");
    let (regions, elements) = (session.slice().regions.clone(), session.slice().elements(&[]));
    let compare = |region: usize, other: &[u8]| {
        Comparison::of(
            regions[region].title.clone(),
            elements[region],
            [&first[region], other],
            TOLERANCE,
        )
    };
    let unequal = (0..first.len()).filter(|&region| first[region] != in_cuda[region][..]);
    let mut unexplained: Vec<_> =
        unequal.map(|region| (region, compare(region, &in_cuda[region]))).collect();
    let is_close = unexplained.iter().any(|(_, it)| it.close > 0);
    unexplained.retain(|(_, it)| it.differing > 0);
    let Some(memory) = unexplained.first().map(|(_, it)| it.memory.clone()) else {
        return Ok(if is_close { Agreement::Close } else { Agreement::Equal });
    };
    for _ in compare::repeats() {
        let again = run(session)?;
        unexplained.retain(|&(region, ref difference)| {
            again[region] == first[region]
                || !difference.is_explained_by(&compare(region, &again[region]))
        });
        if unexplained.is_empty() {
            return Ok(Agreement::Varies(memory));
        }
    }
    let Comparison { memory, differing, count, .. } = &unexplained[0].1;
    if has_atomics {
        return Ok(Agreement::Unordered(memory.clone()));
    }
    bail!(
        "under CUDA, {differing} of the {count} numbers in {memory} differ from OpenCL's, so the counters would describe another computation"
    )
}
