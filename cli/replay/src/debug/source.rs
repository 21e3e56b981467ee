//! Reads a debuggee's source, and the expressions that users type, as its driver would.

use super::Debuggee;
use crate::program::recipe::{self, Recipe};
use crate::session::LaunchSession;
use anyhow::{Result, anyhow, bail};
use collector::build_options::{self, Item};
use kernel::record::{LineStops, Outline, StopId, Usage};
use kernel::syntax::{self, Expression, Snippet};
use model::Program;
use std::sync::Arc;

pub(super) struct Source {
    /// With the user's edits.
    program: Program,
    /// It has all the parts of a linked program.
    is_joined: bool,
}

fn file_name(program: &Program) -> String {
    format!("program{}.cl", program.object.number)
}

fn with_text(program: &Program, text: &[u8]) -> Program {
    let mut changed = program.clone();
    changed.code = Program::of_source(&String::from_utf8_lossy(text), "").code;
    changed
}

/// The parts of a linked program as one source, if they were compiled alike.
fn joined(main: &Program, others: &[&Program]) -> Option<Program> {
    (!others.is_empty() && others.iter().all(|it| it.options == main.options)).then_some(())?;
    let (mut text, mut embedded) = (main.code.source.clone()?, main.embedded.clone());
    let mut headers = main.headers.as_deref().cloned();
    for other in others {
        text.extend(format!("\n\n#line 1 \"{}\"\n", file_name(other)).bytes());
        text.extend(other.code.source.as_deref()?);
        embedded.extend(other.embedded.iter().cloned());
        if let Some(more) = other.headers.as_deref() {
            headers.get_or_insert_with(|| more.clone()).files.extend(more.files.iter().cloned());
        }
    }
    let mut all = with_text(main, &text);
    (all.embedded, all.headers) = (embedded, headers.map(Arc::new));
    Some(all)
}

/// Whether two parts of a linked program use one name for different things.
fn has_clash(program: &syntax::Program) -> bool {
    let functions = program.functions.iter().filter(|it| !it.is_external()).map(|it| &it.name);
    let variables =
        program.variables.iter().filter(|it| it.initializer.is_some()).map(|it| &it.name);
    let mut seen = rustc_hash::FxHashSet::default();
    !functions.chain(variables).all(|name| seen.insert(name))
}

impl Source {
    pub fn read(session: &mut LaunchSession) -> Result<(Self, Outline)> {
        let slice = session.slice().clone();
        let (whole, kernel) = (slice.program()?, &slice.launch.name);
        let (parts, edit) = (
            recipe::parts(whole, Some(kernel)),
            slice.script.edits.get(&(whole.object, whole.builds)),
        );
        let (mut main, mut name) = (parts[0].clone(), file_name(parts[0]));
        if let Some((path, text)) = edit.and_then(|it| it.source.as_ref()) {
            (main, name) = (with_text(&main, text), path.display().to_string());
        }
        if let Some(options) = edit.and_then(|it| it.options.as_ref()) {
            let items =
                build_options::parse(main.options.as_deref().unwrap_or_default()).into_iter();
            let directories = items.filter_map(|it| match it {
                Item::Directory(it) => Some([&b" -I\""[..], &it, b"\""].concat()),
                _ => None,
            });
            main.options = Some(options.iter().copied().chain(directories.flatten()).collect());
        }
        if let Some(why) = main.why_no_source() {
            bail!("the debugger needs the source, which --source can give, and {why}");
        }
        let mut parse = |program: &Program| {
            session.ask_driver(program, |build, files, macros, bits| {
                syntax::Program::for_driver(&name, build, files, macros, bits)
            })
        };
        if let Some(program) = joined(&main, &parts[1..])
            && let Some(tree) = parse(&program)?.ok().filter(|it| !has_clash(it))
            && let Ok(outline) = Outline::new(tree, kernel)
        {
            return Ok((Self { program, is_joined: true }, outline));
        }
        let outline = parse(&main)?.and_then(|tree| Outline::new(tree, kernel));
        let outline = outline.map_err(|why| anyhow!("its source cannot be read: {why}"))?;
        Ok((Self { program: main, is_joined: false }, outline))
    }
}

impl Debuggee {
    /// What builds a rewritten source.
    pub(super) fn recipe(&mut self, source: String) -> Result<Recipe> {
        let mut recipe = self.session.rewritten_from(&self.source.program, source)?;
        if self.source.is_joined {
            recipe.units.truncate(1);
            recipe.link_options = None;
        }
        Ok(recipe)
    }

    fn snippet(&mut self, text: &str) -> Result<Snippet> {
        let program = &self.source.program;
        Ok(self.session.ask_driver(program, |build, files, macros, _| {
            Snippet::new(text, build, files, macros)
        })??)
    }

    pub fn expression(&mut self, text: &str, stop: StopId, usage: Usage) -> Result<Expression> {
        let snippet = self.snippet(text)?;
        Ok(self.outline.expression(&snippet, stop, usage)?)
    }

    /// For each function on a line, the first stop at which an expression makes sense. On the line of
    /// `for (int i = 0; ...)`, that is the condition if the expression has `i`.
    pub(super) fn expression_on(
        &mut self,
        text: &str,
        line: &LineStops,
        usage: Usage,
    ) -> Result<Vec<(StopId, Expression)>> {
        let (snippet, mut found, mut refusal) = (self.snippet(text)?, Vec::new(), None);
        for stops in &line.by_function {
            found.extend(stops.iter().find_map(|&stop| {
                let read = self.outline.expression(&snippet, stop, usage);
                Some((stop, read.map_err(|it| refusal = Some(it)).ok()?))
            }));
        }
        refusal.filter(|_| found.is_empty()).map_or(Ok(found), |it| Err(it.into()))
    }

    /// The stops of `LINE`, `FILE:LINE` or a function. It notes if they are on another line.
    pub fn line(&mut self, text: &str) -> Result<LineStops> {
        let line = self.outline.stops_on(text)?;
        if line.has_moved {
            let other = self.outline.line_name(self.outline[line.by_function[0][0]].place);
            self.note(format!("no statement begins on line {text}, so {other} is taken"));
        }
        Ok(line)
    }
}
