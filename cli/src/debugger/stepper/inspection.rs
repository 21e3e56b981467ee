//! `info`, `backtrace`, `list` and the choice of a frame. They need only the record.

use super::{KernelPrompt, count};
use anyhow::{Context, Result, bail};
use kernel::syntax::{Place, Storage, VariableId};
use terminal::table::cut;
use terminal::units;

const LISTED_LINES: u32 = 10;

/// The most characters of one argument in a backtrace.
const MAX_ARGUMENT: usize = 60;

impl KernelPrompt<'_> {
    fn place(&self, frame: usize) -> Place {
        self.debuggee.outline[self.history.state().frames[frame].stop].place
    }

    fn source_lines(&self, first: Place, count: u32) -> Vec<String> {
        let (outline, lines) =
            (&self.debuggee.outline, self.debuggee.outline.program().lines(first.file));
        let texts = lines.iter().skip(first.line.saturating_sub(1) as usize).take(count as usize);
        (first.line..)
            .zip(texts)
            .map(|(line, text)| format!("{}\t{text}", outline.line_label(Place { line, ..first })))
            .collect()
    }

    pub fn show_line(&self) {
        self.say(&self.source_lines(self.place(self.frame_index()), 1).concat());
    }

    /// What the record has of a variable.
    fn variable(&self, id: VariableId) -> String {
        let (outline, program) = (&self.debuggee.outline, self.debuggee.outline.program());
        let variable = &program[id];
        let argument = program[outline.kernel].parameters.iter().position(|&it| it == id);
        let memory = argument.and_then(|it| self.debuggee.region_of(it)).map(|it| it.1.name);
        match (self.history.state().variable(id), memory) {
            (Some(contents), _) => self.debuggee.show(&variable.ty, contents),
            (None, _) if outline.is_recorded(id) => "<uninitialised>".into(),
            (None, Some(image)) => image.to_string(),
            (None, None) => format!("<{}>", program.describe(&variable.ty)),
        }
    }

    /// As "blur(in = &in[0], radius = 2) at line 8".
    pub fn describe_frame(&self, frame: usize) -> String {
        let (outline, program) = (&self.debuggee.outline, self.debuggee.outline.program());
        let function = &program[self.history.state().frames[frame].function];
        let named = function.parameters.iter().filter(|&&it| !program[it].name.is_empty());
        let arguments: Vec<_> = named
            .map(|&it| format!("{} = {}", program[it].name, cut(&self.variable(it), MAX_ARGUMENT)))
            .collect();
        format!(
            "{}({}) at {}",
            function.name,
            arguments.join(", "),
            outline.line_name(self.place(frame))
        )
    }

    pub fn backtrace(&self) {
        let frames = (0..self.history.state().frames.len()).rev().enumerate();
        self.say(
            &frames
                .map(|(number, frame)| format!("#{number} {}\n", self.describe_frame(frame)))
                .collect::<String>(),
        );
    }

    pub fn choose_frame(&mut self, command: &str, operand: &str) -> Result<()> {
        let number = count(operand)? as usize;
        let chosen = match command {
            "up" => self.frame.checked_add(number),
            "down" => self.frame.checked_sub(number),
            _ => Some(if operand.is_empty() { self.frame } else { number }),
        };
        self.frame = chosen
            .filter(|&it| it < self.history.state().frames.len())
            .context("there is no such frame; `backtrace` lists them")?;
        self.listed = None;
        self.say(&format!("#{} {}", self.frame, self.describe_frame(self.frame_index())));
        self.show_line();
        Ok(())
    }

    fn variables(&self, are_parameters: bool) {
        let (outline, program) = (&self.debuggee.outline, self.debuggee.outline.program());
        let visible =
            outline.visible(self.history.state().frames[self.frame_index()].stop).into_iter();
        let chosen = visible
            .filter(|&it| matches!(program[it].storage, Storage::Parameter(_)) == are_parameters);
        let lines: String =
            chosen.map(|it| format!("{} = {}\n", program[it].name, self.variable(it))).collect();
        self.say(if lines.is_empty() { "There are none." } else { &lines });
    }

    pub fn info(&self, topic: &str) -> Result<()> {
        match topic {
            "locals" => self.variables(false),
            "args" => self.variables(true),
            "b" | "break" | "breakpoints" | "watchpoints" => self.list_points(),
            "" => {
                let (slice, grid) = (self.debuggee.slice(), &self.debuggee.grid);
                let local = Some(&slice.launch.sizes[2]).filter(|it| !it.is_empty());
                self.say(&format!(
                    "Running {} on {}\nGlobal work size: {}\nGlobal work offset: {}\nLocal work size: {}\nCurrent work-item: {}\nIn function {}",
                    slice.title(),
                    self.debuggee.device_name(),
                    units::sizes(&grid.size),
                    grid.name(0),
                    local.map_or("the driver's choice".into(), |it| units::sizes(it)),
                    self.item_name(),
                    self.describe_frame(self.frame_index()),
                ));
                self.show_line();
            }
            _ => bail!("usage: info [locals|args|break]"),
        }
        Ok(())
    }

    /// Shows the lines around one, or those after the last that were shown, or with `-` those before.
    pub fn list(&mut self, operand: &str) -> Result<()> {
        let back = |place: Place, lines: u32| Place {
            line: place.line.saturating_sub(lines).max(1),
            ..place
        };
        let (outline, here) =
            (&self.debuggee.outline, back(self.place(self.frame_index()), LISTED_LINES / 2));
        let function = outline
            .functions
            .iter()
            .map(|&it| &outline.program()[it])
            .find(|it| *it.name == *operand);
        let first = match (operand, function) {
            ("", _) => self.listed.unwrap_or(here),
            ("-", _) => {
                self.listed.map_or(back(here, LISTED_LINES), |it| back(it, 2 * LISTED_LINES))
            }
            (_, Some(function)) => function.place,
            _ => back(outline.places(operand)?[0], LISTED_LINES / 2),
        };
        let lines = self.source_lines(first, LISTED_LINES);
        self.say(&if lines.is_empty() { "The file ends here.".into() } else { lines.join("\n") });
        self.listed = Some(Place { line: first.line + LISTED_LINES, ..first });
        Ok(())
    }
}
