//! Encodes rows in parallel. One thread fills batches, a pool encodes them, and one more thread writes them
//! in order. Batch boundaries depend only on the rows, so the output is the same with any number of threads.

use crate::batch::{Batch, RowIndex};
use anyhow::{Context, Result};
use model::{CallSites, TraceItem};
use std::io::Write;
use std::sync::mpsc::{Receiver, channel, sync_channel};

pub const BATCH_ROWS: usize = 4096;
/// A batch ends early when its calls' arguments reach this many bytes.
const BATCH_BYTES: usize = 2 << 20;
/// The most batches that can wait for the writer, which bounds the memory on any machine.
const MAX_WAITING: usize = 16;

/// Fills batches, and passes each on when it is full.
pub struct Batcher<'a, R> {
    batch: Batch<R>,
    sites: CallSites,
    /// Takes a full batch, and leaves an empty one in its place.
    submit: &'a mut dyn FnMut(&mut Batch<R>) -> Result<()>,
}

impl<R> Batcher<'_, R> {
    /// Copies a call, a command or a range into the batch. Its row must be the next one pushed.
    #[inline]
    pub fn store(&mut self, item: TraceItem) -> Option<RowIndex> {
        let Batch { calls, commands, ranges, .. } = &mut self.batch;
        match item {
            TraceItem::Call(call, _) => Some(RowIndex::Call(calls.push(call, &mut self.sites))),
            TraceItem::Command(command) => {
                commands.push(command.clone());
                Some(RowIndex::Command(commands.len() - 1))
            }
            TraceItem::Range(process, range) => {
                ranges.push((process.into(), range.clone()));
                Some(RowIndex::Range(ranges.len() - 1))
            }
            _ => None,
        }
    }

    #[inline]
    pub fn push(&mut self, row: R) -> Result<()> {
        self.batch.rows.push(row);
        let is_full = self.batch.rows.len() == BATCH_ROWS || self.batch.calls.size() > BATCH_BYTES;
        if is_full { (self.submit)(&mut self.batch) } else { Ok(()) }
    }
}

/// Runs the pipeline: `produce` pushes rows, `encode` turns each batch into an output, and `write` writes
/// the outputs in order. Outputs are reused, so `encode` must clear its output first.
pub fn run<R: Send, O: Default + Send, T>(
    produce: impl FnOnce(&mut Batcher<R>) -> Result<T>,
    encode: impl Fn(&Batch<R>, &mut O) -> Result<()> + Sync,
    mut write: impl FnMut(&O) -> Result<()> + Send,
) -> Result<T> {
    let waiting = (rayon::current_num_threads() + 1).min(MAX_WAITING);
    let (queue, queued) = sync_channel::<Receiver<Result<(Batch<R>, O)>>>(waiting);
    let ((recycle, recycled), encode) = (channel(), &encode);
    std::thread::scope(|threads| {
        let writer = std::thread::Builder::new().spawn_scoped(threads, move || -> Result<()> {
            for encoded in queued {
                let (batch, output) = encoded.recv()??;
                write(&output)?;
                let _ = recycle.send((batch, output));
            }
            Ok(())
        })?;
        let produced = rayon::in_place_scope(move |pool| {
            let submit = &mut |full: &mut Batch<R>| {
                let (mut empty, mut output): (Batch<R>, O) =
                    recycled.try_recv().unwrap_or_default();
                // Memory is freed fastest by the thread that allocated it.
                empty.clear();
                let (batch, (done, encoded)) = (std::mem::replace(full, empty), sync_channel(1));
                queue.send(encoded).ok().context("the writer has stopped")?;
                pool.spawn(move |_| {
                    let _ = done.send(encode(&batch, &mut output).map(|()| (batch, output)));
                });
                Ok(())
            };
            let mut batcher =
                Batcher { batch: Batch::default(), sites: CallSites::default(), submit };
            let produced = produce(&mut batcher)?;
            if !batcher.batch.rows.is_empty() {
                (batcher.submit)(&mut batcher.batch)?;
            }
            Ok(produced)
        });
        // If both failed, the writer's error is the cause.
        writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(produced)
    })
}

/// Like [`run`], for a format whose file is the concatenation of its encoded batches.
pub fn to_stream<R: Send, T>(
    out: &mut (impl Write + Send),
    produce: impl FnOnce(&mut Batcher<R>) -> Result<T>,
    encode: impl Fn(&Batch<R>, &mut Vec<u8>) + Sync,
) -> Result<T> {
    let encode = |batch: &Batch<R>, bytes: &mut Vec<u8>| {
        bytes.clear();
        encode(batch, bytes);
        Ok(())
    };
    let produced = run(produce, encode, |bytes| Ok(out.write_all(bytes)?))?;
    out.flush()?;
    Ok(produced)
}
