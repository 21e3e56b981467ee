//! `cltrace reproduce`.

use anyhow::{Context, Result, ensure};
use collector::selector::Selector;
use model::Trace;
use replay::c;
use replay::read::{self, Launches};
use replay::scratch::Scratch;
use replay::script::{Op, Script, Store};
use std::path::PathBuf;
use terminal::{Progress, say, units};

#[derive(clap::Args)]
pub struct Reproduce {
    /// A trace that was recorded with --capture-all, or with --capture
    trace: PathBuf,
    /// The folder to write, which must be new or empty
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Only this launch, with its inputs
    #[arg(long, value_name = "KERNEL[:N]")]
    launch: Option<Selector>,
    /// The process to take [default: that with the most launches]
    #[arg(long)]
    pid: Option<u32>,
}

impl Reproduce {
    fn script(&self, trace: &Trace, progress: &Progress) -> Result<Script> {
        let is_wanted = |pid| self.pid.is_none_or(|it| it == pid);
        let none = || format!("{:?} has nothing of that --pid", self.trace);
        if self.launch.is_none() && read::is_whole(trace) {
            let mut scripts = read::whole_run(&self.trace, trace, progress)?;
            scripts.retain(|script| is_wanted(script.pid));
            let count = scripts.len();
            let script =
                scripts.into_iter().max_by_key(|it| it.launches().count()).with_context(none)?;
            (count > 1).then(|| {
                say(&format!("this is process {} of {count}; --pid chooses another", script.pid))
            });
            return Ok(script);
        }
        let mut launches = Launches::find(&self.trace, trace, self.launch.as_ref(), progress)?;
        launches.keep_processes(is_wanted);
        let first = launches.slices(trace).next().with_context(none)??;
        super::replay::say_only_first(launches.count());
        for omission in &first.circumstances.omissions {
            say(&format!("warning: not captured: {omission}"));
        }
        first.check().map(|()| first.script)
    }

    pub fn execute(self) -> Result<()> {
        let (folder, progress) = (&self.output, Progress::new());
        let is_free =
            folder.read_dir().map_or(!folder.exists(), |mut entries| entries.next().is_none());
        ensure!(is_free, "{folder:?} exists, and is no empty folder");
        let trace = Trace::open(std::slice::from_ref(&self.trace), &[], &progress)?;
        let script = self.script(&trace, &progress)?;
        // The files are written to a scratch directory, and moved into place once all are complete.
        let write = || -> Result<()> {
            let (exists, absolute) = (folder.exists(), std::path::absolute(folder)?);
            let place = absolute.parent().filter(|_| !exists).unwrap_or(&absolute);
            std::fs::create_dir_all(place)?;
            let scratch = Scratch::within(place)?;
            let draft = scratch.path().join("folder");
            std::fs::create_dir(&draft)?;
            c::write(&script, Store::new(&trace, script.process), &draft, &progress)?;
            if !exists {
                return Ok(std::fs::rename(draft, folder)?);
            }
            // A folder that exists keeps its mode and its owner, and may be a shell's working directory.
            for entry in draft.read_dir()?.collect::<Result<Vec<_>, _>>()? {
                std::fs::rename(entry.path(), folder.join(entry.file_name()))?;
            }
            Ok(())
        };
        write().with_context(|| format!("cannot write {folder:?}"))?;
        drop(progress);
        if let Some((origin, why)) = &script.gap {
            say(&format!("warning: it ends early, at {}: {why}", origin.describe()));
        }
        let launches = units::counted(script.launches().count() as u64, "launch");
        let refused = script.steps.iter().filter(|it| matches!(it.op, Op::RefusedBuild(_))).count();
        let launches = match refused {
            0 => launches,
            _ => format!("{launches} and {}", units::counted(refused as u64, "refused build")),
        };
        let make = shell_words::join(["make", "-C", &folder.to_string_lossy(), "run"]);
        say(&format!("wrote {launches}; `{make}` runs and checks it"));
        say("the folder holds the application's kernels and data");
        Ok(())
    }
}
