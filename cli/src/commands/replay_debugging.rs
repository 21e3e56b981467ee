//! `cltrace replay --step` and `--watch`, which look into the kernel of one launch.

use super::array_output::ArrayOutput;
use crate::array_file;
use crate::debugger::Console;
use crate::debugger::stepper::{self, Start};
use anyhow::Result;
use machine::choice::Device;
use output::report::kernels::{KernelFile, Part};
use replay::debug::Debuggee;
use replay::debug::watch::{Nth, WatchRequest};
use replay::script::{Slice, Store};
use std::path::PathBuf;
use std::process::ExitCode;
use terminal::{escape, say};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("debugged").args(["step", "watch"]).conflicts_with_all(["all", "repeat", "print_source"])))]
pub struct Debugging {
    /// Step through the kernel, as the device runs it
    #[arg(long, conflicts_with_all = ["json", "output"])]
    step: bool,
    /// Begin --step in the work-item with this global id
    #[arg(long, value_name = "X[,Y[,Z]]", requires = "step")]
    work_item: Option<String>,
    /// Begin --step at this line
    #[arg(long, value_name = "[FILE:]LINE", requires = "step")]
    line: Option<String>,
    /// Take the commands for --step from FILE, one a line
    #[arg(long, value_name = "FILE", requires = "step")]
    commands: Option<PathBuf>,
    /// Show an expression's value in every work-item, just before a line runs; -o writes the values to one file
    #[arg(long, value_name = "[FILE:]LINE:EXPR")]
    watch: Option<WatchRequest>,
    /// Watch the Nth time that each work-item runs the line, or the last [default: 1]
    #[arg(long, value_name = "N|last", requires = "watch")]
    nth: Option<Nth>,
}

impl Debugging {
    pub fn is_wanted(&self) -> bool {
        self.step || self.watch.is_some()
    }

    pub fn execute(
        &self,
        (slice, store): (&Slice, &mut Store),
        device: &Device,
        arrays: &ArrayOutput,
        as_json: bool,
    ) -> Result<ExitCode> {
        let Some(request) = &self.watch else {
            let mut console = Console::new(self.commands.as_deref(), true)?;
            let start = Start { work_item: self.work_item.as_deref(), line: self.line.as_deref() };
            return stepper::enter(slice, store, device, &mut console, start)
                .map(|()| ExitCode::SUCCESS);
        };
        let mut watch = Debuggee::open(slice, store, device, stepper::HOST)?
            .watch(request, self.nth.unwrap_or(Nth::Number(1)))?;
        watch
            .notes
            .extend(slice.circumstances.omissions.iter().map(|it| format!("not captured: {it}")));
        let lines =
            [format!("{}, on {}", slice.title(), watch.device)].into_iter().chain(watch.lines());
        let shown: String = lines.map(|it| escape::line(it.as_bytes()) + "\n").collect();
        let page = arrays.page("replay", &slice.script.trace, || shown.clone());
        let text = if as_json { serde_json::to_string_pretty(&watch)? + "\n" } else { shown };
        let status = replay::conclude(&text, false, !watch.is_complete)?;
        let Some(path) = &arrays.output else { return Ok(status) };
        let values = match &arrays.shape {
            Some(shape) => watch.values.with_sides(shape.0.clone())?,
            None => watch.values,
        };
        let Some(mut page) = page else {
            array_file::save(&values, path)?.iter().for_each(|line| say(line));
            return Ok(status);
        };
        page.parts.push(Part::Pictures {
            title: "Values".into(),
            pictures: vec![array_file::picture(&watch.expression, &values, None)?],
        });
        page.parts.push(Part::Line {
            remark: format!(
                "The values are those of `{}` just before this line runs.",
                watch.expression
            ),
            files: vec![KernelFile::new(String::new(), watch.file.join("\n").as_bytes())],
            kernel_location: watch.kernel_location,
            source: watch.source,
        });
        page.save(path).map(|()| status)
    }
}
