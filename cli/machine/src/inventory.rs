//! Probes every driver, each platform in a process of its own and with a time limit.

use crate::icd::{self, Icd};
use crate::linker::{self, Choice};
use crate::probe::Message;
use crate::worker::{Role, Worker};
use anyhow::Result;
use model::{Answers, names};
use std::net::Shutdown;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

#[derive(Default)]
pub struct Platform {
    pub answers: Answers,
    pub devices: Vec<Answers>,
    /// Why its probe failed, if it did.
    pub problem: Option<String>,
}

pub struct Driver {
    pub icd: Icd,
    /// Why it gives no platform.
    pub problem: Option<String>,
    pub platforms: Vec<Platform>,
}

pub struct Inventory {
    /// The loader that a program without a search path of its own gets.
    pub loader: Option<Choice>,
    /// Where the drivers were looked for, for messages.
    pub searched: String,
    pub drivers: Vec<Driver>,
}

#[derive(Clone, Copy, clap::Args)]
pub struct Limit {
    /// Give up on a platform after so many seconds
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = collector::scope::delay)]
    pub timeout: Duration,
}

/// Probes the driver's platform at `index`. Also returns the number of the driver's platforms, if the
/// probe got that far.
fn probe(
    library: &Path,
    index: usize,
    limit: Limit,
    unset: &[&str],
) -> Result<(Platform, Option<usize>)> {
    let mut command = Worker::command(Role::Probe);
    command.stdout(Stdio::null()).stderr(Stdio::null());
    unset.iter().for_each(|name| _ = command.env_remove(name));
    let (Worker { mut process, mut connection }, began) = (Worker::start(command)?, Instant::now());
    // If it dies early, its status tells more than the broken pipe.
    let _ = connection.send(&(library.as_os_str(), index));
    let socket = connection.socket().try_clone()?;
    let reader =
        std::thread::spawn(move || Vec::from_iter(std::iter::from_fn(|| connection.receive())));
    let ending = loop {
        match process.try_wait()? {
            Some(status) => {
                break status.signal().map_or(format!("exited ({status})"), |it| {
                    format!("crashed with {}", names::signal(it))
                });
            }
            // A probe that hangs in the kernel may never die, so it is not waited for.
            None if began.elapsed() > limit.timeout => {
                break process.kill().map(|()| format!("hung for {:?}", limit.timeout))?;
            }
            None => std::thread::sleep(Duration::from_millis(5)),
        }
    };
    // A process that the driver has forked may keep the other end open. What was sent can still be read.
    socket.shutdown(Shutdown::Read)?;
    let messages: Vec<Message> =
        reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    let problem = match messages.last() {
        Some(Message::Done) => None,
        Some(Message::Failed(error)) => Some(error.clone()),
        Some(Message::Calling(call)) => Some(format!("{ending} in {call}")),
        _ => Some(ending),
    };
    let (mut platform, mut count) = (Platform { problem, ..Platform::default() }, None);
    for message in messages {
        match message {
            Message::Platforms(number) => count = Some(number),
            Message::Device => platform.devices.push(Answers::default()),
            Message::Answer(question, answer) => platform
                .devices
                .last_mut()
                .unwrap_or(&mut platform.answers)
                .insert(question, &answer),
            _ => {}
        }
    }
    Ok((platform, count))
}

fn in_parallel<T: Send, R: Send>(
    items: impl Iterator<Item = T>,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = items.map(|item| scope.spawn(|| work(item))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

impl Inventory {
    /// The probes run without the variables in `unset`.
    pub fn take(limit: Limit, unset: &[&str]) -> Result<Self> {
        let (loader, (searched, mut icds)) = (linker::choice(None).loader, icd::find());
        // On some boards the library is the driver itself.
        let is_driver = |it: &&Choice| icds.is_empty() && !it.is_icd_loader();
        icds.extend(loader.as_ref().filter(is_driver).map(|it| Icd::library(it.path.clone())));
        // A loader takes a library once, however often it is named.
        let mut seen = std::collections::BTreeSet::new();
        let libraries = icds.iter().map(|icd| {
            let library = icd.library.as_ref().ok()?;
            seen.insert(library.canonicalize().unwrap_or(library.clone())).then_some(library)
        });
        let all = in_parallel(libraries, |library| {
            let Some(library) = library else { return Ok(Vec::new()) };
            let first = probe(library, 0, limit, unset)?;
            let count = first.1.unwrap_or(0).min(64);
            let others = in_parallel(1..count, |index| probe(library, index, limit, unset))?;
            Ok([first].into_iter().chain(others).collect())
        })?;
        let driver = |(icd, probes): (Icd, Vec<(Platform, Option<usize>)>)| {
            let (mut platforms, counts): (Vec<_>, Vec<_>) = probes.into_iter().unzip();
            let problem = match counts.first() {
                None => icd.library.clone().err(),
                Some(None | Some(0)) => platforms
                    .pop()
                    .map(|it| it.problem.unwrap_or("it has no platform on this machine".into())),
                _ => None,
            };
            Driver { icd, problem, platforms }
        };
        Ok(Self { loader, searched, drivers: icds.into_iter().zip(all).map(driver).collect() })
    }

    /// All platforms, in the order in which `info` numbers them.
    pub fn platforms(&self) -> impl Iterator<Item = (&Driver, &Platform)> {
        self.drivers.iter().flat_map(|driver| driver.platforms.iter().map(move |it| (driver, it)))
    }

    pub fn device_count(&self) -> usize {
        self.platforms().map(|(_, platform)| platform.devices.len()).sum()
    }
}
