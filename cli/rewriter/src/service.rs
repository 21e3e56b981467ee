//! Accepts the library's connections, and answers each on a thread of its own.

use crate::faults::Decoder;
use crate::programs::Programs;
use anyhow::Result;
use collector::control::{self, Link};
use collector::format::verdict::Verdict;
use collector::rewriting::{CheckedSource, Request, Rewrite, Rewritten, Selection};
use machine::channel::Directory;
use parking_lot::Mutex;
use std::io;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

/// The user is told of a build that takes longer than this.
const SLOW_BUILD_MILLISECONDS: i32 = 5000;

/// The kernels that a driver has begun to build with checks, and has not finished.
type Building = Arc<Mutex<Vec<String>>>;

/// Once it is dropped, the processes that are left run their kernels without checks.
pub struct Rewriter {
    directory: Directory,
    listener: UnixListener,
    has_ended: Arc<AtomicBool>,
    building: Building,
}

struct State<R> {
    programs: Programs,
    decoder: Decoder,
    building: Building,
    report: R,
}

impl<R: Fn(u32, Verdict)> State<R> {
    fn rewrite(
        &self,
        link: &mut Link,
        request: &Rewrite,
    ) -> io::Result<Result<CheckedSource, String>> {
        Ok(self.programs.rewrite(link, request)?.map(|(mut kernel, options)| CheckedSource {
            source: std::mem::take(&mut kernel.source),
            options: options.into(),
            interface: kernel.interface.clone(),
            checks: kernel.checks,
            limits: kernel.limits.clone(),
            number: self.decoder.add(kernel),
        }))
    }

    /// Sends a checked kernel. The library answers with `()` once the driver has built it.
    fn follow_build(
        &self,
        mut link: Link,
        kernel: String,
        checked: CheckedSource,
    ) -> io::Result<()> {
        self.building.lock().push(kernel.clone());
        link.send(&Rewritten::Checked(checked))?;
        if !link.has_news(SLOW_BUILD_MILLISECONDS) {
            terminal::say(&format!("the driver is still building `{kernel}` with checks"));
        }
        link.receive::<()>()?;
        let mut all = self.building.lock();
        all.iter().position(|it| *it == kernel).map(|position| all.remove(position));
        Ok(())
    }

    fn answer(&self, mut link: Link) -> io::Result<()> {
        match link.receive()? {
            Request::Binary(digest, code) => self.programs.add_binary(digest, code),
            Request::Report(pid, verdict) => (self.report)(pid, verdict),
            Request::Decode(number, results) => {
                return link.send(&self.decoder.decode(number, &results));
            }
            Request::Rewrite(request) => {
                return match self.rewrite(&mut link, &request)? {
                    Ok(checked) => self.follow_build(link, request.kernel, checked),
                    Err(reason) => link.send(&Rewritten::Refused(reason)),
                };
            }
        }
        link.send(&())
    }
}

impl Rewriter {
    /// Processes may connect from now on. They wait until [`Self::serve`] is called.
    pub fn open(selection: &Selection) -> Result<Self> {
        let directory = Directory::new()?;
        selection.write(directory.path())?;
        Ok(Self {
            listener: directory.listen()?,
            directory,
            has_ended: Arc::default(),
            building: Arc::default(),
        })
    }

    /// A private directory that lasts as long as the rewriter.
    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    /// The environment variable that leads the library here, with its value.
    pub fn variable(&self) -> (&'static str, &Path) {
        (control::VARIABLE, self.directory())
    }

    /// The kernels whose checked versions are being built, or were when their processes ended.
    pub fn unfinished_builds(&self) -> Vec<String> {
        self.building.lock().clone()
    }

    /// Answers requests on other threads. `report` gets a pid and a verdict, while that launch's call waits.
    pub fn serve(&self, report: impl Fn(u32, Verdict) + Send + Sync + 'static) -> Result<()> {
        let (listener, has_ended) = (self.listener.try_clone()?, self.has_ended.clone());
        let state = Arc::new(State {
            programs: Programs::default(),
            decoder: Decoder::default(),
            building: self.building.clone(),
            report,
        });
        std::thread::Builder::new().spawn(move || {
            for stream in listener.incoming().take_while(|_| !has_ended.load(SeqCst)) {
                let Ok(stream) = stream else {
                    // This process has run out of descriptors, until another request has been answered.
                    std::thread::sleep(Duration::from_millis(10));
                    continue;
                };
                let state = state.clone();
                // If a request fails, the library finds its connection closed, and does without the answer.
                _ = std::thread::Builder::new().spawn(move || state.answer(Link::new(stream)?));
            }
        })?;
        Ok(())
    }
}

impl Drop for Rewriter {
    fn drop(&mut self) {
        self.has_ended.store(true, SeqCst);
        // This wakes the thread that accepts.
        _ = Link::connect(&self.directory().join(control::SOCKET));
    }
}
