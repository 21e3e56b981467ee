//! Puts the steps together as `main.c`.
//!
//! A short run is one list of statements. In a long one, steps that differ only in their numbers and
//! objects share a function, and a file has the order of the steps with what differs.

use super::files::Files;
use super::statement::Piece;
use super::text;
use crate::script::{Data, Script};
use anyhow::Result;
use collector::api::Type;
use model::Object;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

/// A run of more statements is folded.
pub const MAX_STATEMENTS: usize = 3000;

/// The statements of one of the application's calls.
struct Form {
    /// Those of its first use, and for each whether another use has something else there.
    pieces: Vec<Piece>,
    varies: Vec<bool>,
}

#[derive(Default)]
pub struct MainFile {
    forms: Vec<Form>,
    /// By their code, with blanks in the holes.
    known: FxHashMap<Vec<Piece>, usize>,
    /// Each use's form, and what it has in the holes.
    uses: Vec<(usize, Vec<Piece>)>,
}

fn is_hole(piece: &Piece) -> bool {
    !matches!(piece, Piece::Code(_))
}

/// Its type in C, and its member in `union object`.
fn c_type(kind: Type) -> (&'static str, &'static str) {
    match kind {
        Type::Kernel => ("cl_kernel ", "kernel"),
        Type::Program => ("cl_program ", "program"),
        Type::Sampler => ("cl_sampler ", "sampler"),
        Type::Allocation => ("char *", "pointer"),
        _ => ("cl_mem ", "memory"),
    }
}

struct Names<'a> {
    script: &'a Script,
    /// The objects that take turns in one step, with their places in an array.
    pooled: BTreeMap<Object, u64>,
    declared: BTreeSet<Object>,
}

impl Names<'_> {
    fn own(&self, object: Object) -> String {
        let name = self.script.kernels.get(&object).and_then(|kernel| kernel.name.as_deref());
        let name =
            name.map(|it| format!("_{}", text::identifier(&collector::kernel_name::short(it))));
        format!("{}{}{}", object.kind.name(), object.number, name.unwrap_or_default())
    }

    fn spell(&mut self, piece: &Piece) -> String {
        match piece {
            Piece::Code(code) => code.to_string(),
            Piece::Number(number) => {
                format!("{number}{}", if *number > i64::MAX as u64 { "u" } else { "" })
            }
            Piece::Value(_, literal) => literal.clone(),
            Piece::Object(object) => match self.pooled.get(object) {
                Some(place) => format!("objects[{place}].{}", c_type(object.kind).1),
                None => {
                    self.declared.insert(*object);
                    self.own(*object)
                }
            },
        }
    }

    fn declarations(&self) -> String {
        let own = self
            .declared
            .iter()
            .map(|&it| format!("static {}{};\n", c_type(it.kind).0, self.own(it)));
        let pool = (!self.pooled.is_empty())
            .then(|| format!("static union object objects[{}];\n", self.pooled.len()));
        own.chain(pool).collect()
    }
}

impl MainFile {
    pub fn add(&mut self, pieces: Vec<Piece>) {
        let blank = |piece: &Piece| match piece {
            Piece::Code(_) => piece.clone(),
            Piece::Number(_) => Piece::Number(0),
            Piece::Object(object) => Piece::Object(Object { number: 0, ..*object }),
            Piece::Value(bytes, _) => Piece::Value(vec![0; bytes.len()], String::new()),
        };
        let position =
            *self.known.entry(pieces.iter().map(blank).collect()).or_insert(self.forms.len());
        if position == self.forms.len() {
            self.forms.push(Form { pieces: pieces.clone(), varies: vec![false; pieces.len()] });
        }
        let form = &mut self.forms[position];
        for ((varies, first), own) in form.varies.iter_mut().zip(&form.pieces).zip(&pieces) {
            *varies |= is_hole(own) && first != own;
        }
        self.uses.push((position, pieces.into_iter().filter(is_hole).collect()));
    }

    fn straight(&self, names: &mut Names) -> String {
        let mut body = String::new();
        for (form, holes) in &self.uses {
            let mut holes = holes.iter();
            for piece in &self.forms[*form].pieces {
                let piece = if is_hole(piece) { holes.next().unwrap_or(piece) } else { piece };
                body += &names.spell(piece);
            }
        }
        format!("\nstatic void run(void) {{{body}}}\n")
    }

    /// Returns the code, and the contents of the file of steps.
    fn folded(&self, names: &mut Names, files: &mut Files) -> Result<(String, Vec<u8>)> {
        let mut steps = Vec::new();
        for (position, holes) in &self.uses {
            let Form { pieces, varies } = &self.forms[*position];
            let varies = pieces
                .iter()
                .zip(varies)
                .filter(|(piece, _)| is_hole(piece))
                .map(|(_, varies)| *varies);
            steps.extend((*position as u64).to_le_bytes());
            for (hole, _) in holes.iter().zip(varies).filter(|(_, varies)| *varies) {
                let next = names.pooled.len() as u64;
                steps.extend(u64::to_le_bytes(match hole {
                    Piece::Number(number) => *number,
                    Piece::Object(object) => *names.pooled.entry(*object).or_insert(next),
                    Piece::Value(bytes, _) => files.input(&Data::own(bytes.clone()))?,
                    Piece::Code(_) => continue,
                }));
            }
        }
        let (mut code, mut table) = (String::new(), String::new());
        for (position, Form { pieces, varies }) in self.forms.iter().enumerate() {
            let (mut body, mut count) = (String::new(), 0);
            for (piece, &varies) in pieces.iter().zip(varies) {
                body += &match piece {
                    _ if !varies => names.spell(piece),
                    Piece::Object(object) => {
                        format!("objects[value[{count}]].{}", c_type(object.kind).1)
                    }
                    Piece::Value(bytes, _) => format!("input(value[{count}], {})", bytes.len()),
                    _ => format!("value[{count}]"),
                };
                count += usize::from(varies);
            }
            let values = if count > 0 {
                format!("\n    const cl_ulong *value = next_values({count});")
            } else {
                String::new()
            };
            write!(code, "\nstatic void step{position}(void) {{{values}{body}}}\n")?;
            writeln!(table, "        step{position},")?;
        }
        let run = format!(
            "    for (long done = 0; done < {}; done++) steps[*next_values(1)]();\n",
            self.uses.len()
        );
        let comment = "/* data/steps.bin has the order of the steps, each with its values. */";
        Ok((
            format!(
                "{code}\n{comment}\nstatic void run(void) {{\n    static void (*const steps[])(void) = {{\n{table}    }};\n{run}}}\n"
            ),
            steps,
        ))
    }

    /// Returns `main.c`, and the contents of the file of steps if it needs one.
    pub fn write(&self, script: &Script, files: &mut Files) -> Result<(String, Option<Vec<u8>>)> {
        let mut names = Names { script, pooled: BTreeMap::new(), declared: BTreeSet::new() };
        let statements =
            script.steps.iter().map(|step| 1 + step.checked().map_or(0, |it| it.outputs.len()));
        let (code, steps) = match statements.sum::<usize>() > MAX_STATEMENTS {
            true => self.folded(&mut names, files).map(|(code, steps)| (code, Some(steps)))?,
            false => (self.straight(&mut names), None),
        };
        let device = text::string(script.device.name.as_deref().unwrap_or_default().as_bytes());
        let gap = script.gap.as_ref().map_or("NULL".into(), |(origin, why)| {
            // A single launch has no number among the calls.
            let words = match origin.call {
                0 => why.clone(),
                _ => format!("nothing can be judged from {} on: {why}", origin.describe()),
            };
            text::string(text::plain(&words).as_bytes())
        });
        let main = format!(
            "int main(void) {{\n    set_up({device});\n    run();\n    return finish({gap});\n}}\n"
        );
        let head =
            "/* OpenCL calls that cltrace recorded. See README.md. */\n#include \"support.h\"\n";
        Ok((format!("{head}\n{}{code}\n{main}", names.declarations()), steps))
    }
}
