//! Pauses and resumes a process from outside, through a byte in its spool. The writer looks at it now
//! and then, and clears it once it has obeyed.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, Instant};

/// Where in the spool's header the byte is.
pub(super) const OFFSET: usize = 2048;

const TIMEOUT: Duration = Duration::from_secs(5);

/// A request to a recording process.
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Order {
    Pause = 1,
    Resume = 2,
}

/// Gives the processes with these spools an order. Returns how many have obeyed in time.
pub fn give(spools: &[&Path], order: Order) -> io::Result<usize> {
    let open = |path| File::options().read(true).write(true).open(path);
    let mut waiting = spools.iter().map(open).collect::<io::Result<Vec<_>>>()?;
    waiting.iter().try_for_each(|spool| spool.write_all_at(&[order as u8], OFFSET as u64))?;
    let began = Instant::now();
    while !waiting.is_empty() && began.elapsed() < TIMEOUT {
        std::thread::sleep(Duration::from_millis(5));
        let mut byte = [1];
        waiting
            .retain(|spool| spool.read_exact_at(&mut byte, OFFSET as u64).is_err() || byte != [0]);
    }
    Ok(spools.len() - waiting.len())
}
