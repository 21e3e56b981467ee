//! A process's rank in an MPI or Slurm job, and the templates for trace names that use it.

use std::ffi::{OsStr, OsString};
use std::ops::RangeInclusive;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// The variables for the rank, and for the number of ranks, the most reliable first.
const RANKS: [&str; 7] = [
    "OMPI_COMM_WORLD_RANK",
    "PMIX_RANK",
    "PMI_RANK",
    "MV2_COMM_WORLD_RANK",
    "PALS_RANKID",
    "FLUX_TASK_RANK",
    "SLURM_PROCID",
];
const SIZES: [&str; 5] = [
    "OMPI_COMM_WORLD_SIZE",
    "PMI_SIZE",
    "MV2_COMM_WORLD_SIZE",
    "SLURM_STEP_NUM_TASKS",
    "SLURM_NTASKS",
];

/// This process's rank, if it is one of several.
pub fn rank() -> Option<u32> {
    let number = |name: &&str| std::env::var(name).ok()?.parse::<u32>().ok();
    let is_set = |name| std::env::var_os(name).is_some();
    // A batch script has the rank 0 too, and runs only once.
    let is_script = is_set("SLURM_JOB_ID") && !is_set("SLURM_STEP_ID");
    let counts = |name: &&&str| !(is_script && name.starts_with("SLURM"));
    RANKS
        .iter()
        .filter(counts)
        .find_map(number)
        .filter(|_| SIZES.iter().filter(counts).find_map(number) != Some(1))
}

/// This machine's name.
pub fn host() -> Vec<u8> {
    std::fs::read("/proc/sys/kernel/hostname").unwrap_or_default().trim_ascii().into()
}

/// A list such as `0,4-7`.
pub fn ranks(list: &str) -> Result<Vec<RangeInclusive<u32>>, String> {
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        let range = first
            .trim()
            .parse()
            .ok()
            .zip(last.trim().parse().ok())
            .map(|(first, last)| first..=last);
        range
            .filter(|range| !range.is_empty())
            .ok_or(format!("{item:?} is neither a rank nor a range such as 4-7"))
    };
    list.split(',').map(range).collect()
}

/// Whether a list has this process's rank. A process without one counts as rank 0.
pub fn is_chosen(list: Option<&OsStr>) -> bool {
    let list = list.and_then(|list| ranks(list.to_str()?).ok());
    list.is_none_or(|list| list.iter().any(|range| range.contains(&rank().unwrap_or(0))))
}

/// Fills in `%r`, `%h`, `%p` and `%%`. Also returns whether the name is unique to this rank.
pub fn expand(template: &OsStr) -> (OsString, bool) {
    let (mut name, mut rest, mut used) = (Vec::new(), template.as_bytes(), Vec::new());
    while let [first, tail @ ..] = rest {
        let value = match (first, tail.first()) {
            (b'%', Some(b'r')) => rank().unwrap_or(0).to_string().into(),
            (b'%', Some(b'h')) => {
                host().into_iter().map(|byte| if byte == b'/' { b'_' } else { byte }).collect()
            }
            (b'%', Some(b'p')) => std::process::id().to_string().into(),
            (b'%', Some(b'%')) => vec![b'%'],
            _ => {
                name.push(*first);
                rest = tail;
                continue;
            }
        };
        used.push(tail[0]);
        name.extend(value);
        rest = &tail[1..];
    }
    (
        OsString::from_vec(name),
        used.contains(&b'r') || (used.contains(&b'h') && used.contains(&b'p')),
    )
}

/// The template that stands for exactly this name.
pub fn escape(name: &OsStr) -> OsString {
    OsString::from_vec(
        name.as_bytes().split(|&byte| byte == b'%').collect::<Vec<_>>().join(&b"%%"[..]),
    )
}
