//! Shows machine code in a terminal.

use crate::code::{Assembly, MachineCode};
use crate::instruction::{self, Instruction};
use terminal::table::{cut, table};
use terminal::{escape, units};

/// The most characters of a source line in a table.
const SOURCE_WIDTH: usize = 60;

/// The most kinds of instruction that are named for a whole kernel, and for one line.
const KINDS_OF_KERNEL: usize = 7;
const KINDS_OF_LINE: usize = 3;

/// The most reasons against vectorising in the summary.
const OBSTACLES: usize = 2;

/// As "12 integer, 8 float, 3 of other kinds".
fn mix<'a>(instructions: impl IntoIterator<Item = &'a Instruction>, most: usize) -> String {
    let mut mix = instruction::mix(instructions);
    let rest = if mix.len() > most + 1 { mix.split_off(most) } else { Vec::new() };
    let rest: u64 = rest.iter().map(|(_, count)| count).sum();
    let named =
        mix.iter().map(|(kind, count)| format!("{} {}", units::count(*count), kind.names().1));
    let rest = (rest > 0).then(|| format!("{} more", units::count(rest)));
    named.chain(rest).collect::<Vec<_>>().join(", ")
}

/// A line of the user's source, as one line of plain text.
pub fn source_line(text: &str) -> String {
    text.replace('\t', " ")
}

impl MachineCode {
    fn resources_text(&self) -> Option<String> {
        let resources = &self.resources;
        let mut parts = vec![units::counted(resources.registers?, "register")];
        parts.extend(resources.scalar_registers.map(|it| units::counted(it, "scalar register")));
        parts.extend(resources.spills.map(|bytes| match bytes {
            0 => "no spills".into(),
            _ => format!("{} of spills", units::bytes(bytes)),
        }));
        for (bytes, space) in
            [(resources.private_memory, "private"), (resources.local_memory, "local")]
        {
            let bytes = bytes.filter(|&it| it > 0).map(units::bytes);
            parts.extend(bytes.map(|it| format!("{it} of {space} memory")));
        }
        parts.extend(resources.sub_group_size.map(|it| format!("sub-groups of {it}")));
        let occupancy = match self.occupancy {
            Ok(it) => format!("{}, limited by {}", units::percent(it.share), it.limit),
            Err(why) => format!("unknown, because {why}"),
        };
        Some(format!("{}; occupancy {occupancy}", parts.join(", ")))
    }

    fn vectorisation_text(&self) -> Vec<String> {
        let Some(vectorisation) = &self.vectorisation else { return Vec::new() };
        let bits =
            self.vector_bits.map_or(String::new(), |it| format!(", in vectors of {it} bits"));
        let verdict = match (self.vectorised, vectorisation.width) {
            (Some(true), Some(width)) => format!("vectorised across {width} work-items{bits}"),
            _ if !vectorisation.loops.is_empty() => {
                let loops = vectorisation.loops.join(", ");
                format!("not vectorised across work-items, but in its loops at {loops}{bits}")
            }
            (Some(true), None) => format!("most of its arithmetic is packed{bits}"),
            (Some(false), _) => "not vectorised".into(),
            (None, _) if self.vector_bits.is_some() => {
                format!("some of its arithmetic is packed{bits}")
            }
            (None, _) => "the driver does not tell whether it was vectorised".into(),
        };
        let obstacles = vectorisation.obstacles.iter().filter(|_| self.vectorised == Some(false));
        let obstacles = obstacles.take(OBSTACLES).map(|(location, why)| match location {
            Some(location) => format!("  the loop at {location}: {why}"),
            None => format!("  a loop: {why}"),
        });
        [verdict].into_iter().chain(obstacles).collect()
    }

    /// A heading, and indented lines on the resources, the vectorisation and the mix of instructions.
    pub fn summary(&self) -> String {
        let counts = self.assemblies.first().map(|Assembly { language, instructions }| {
            let count = units::counted(instructions.len() as u64, "instruction");
            format!("{count} of {language}: {}", mix(instructions, KINDS_OF_KERNEL))
        });
        let notes = self.notes.iter().map(|note| format!("note: {note}"));
        let lines = self.resources_text().into_iter().chain(self.vectorisation_text());
        let lines = lines.chain(counts).chain(notes).map(|line| format!("  {line}"));
        let heading = format!("Machine code for {}, from {}", self.target, self.compiler);
        [heading]
            .into_iter()
            .chain(lines)
            .map(|line| escape::line(line.as_bytes()) + "\n")
            .collect()
    }

    /// The instructions in their order, with the source line wherever that changes.
    fn interleave(&self, assembly: &Assembly, out: &mut String) {
        let mut line = |text: String| *out += &(escape::line(text.as_bytes()) + "\n");
        line(String::new());
        line(format!("{}:", assembly.language));
        let mut shown = None;
        for Instruction { labels, text, location, .. } in &assembly.instructions {
            labels.iter().for_each(|label| line(format!("    {label}:")));
            if std::mem::replace(&mut shown, location.as_ref()) != location.as_ref() {
                line(location.as_ref().map_or("  (no line)".into(), |location| {
                    format!("  {location}  {}", source_line(self.sources.text(location)))
                }));
            }
            line(format!("      {text}"));
        }
    }

    /// The instructions of each source line, each assembly beside the source, and the build log.
    pub fn listing(&self) -> String {
        let rows = self.lines().into_iter().map(|(location, instructions)| {
            vec![
                location.to_string(),
                cut(&source_line(self.sources.text(location)), SOURCE_WIDTH),
                mix(instructions.iter().copied(), KINDS_OF_LINE),
                units::count(instructions.len() as u64),
            ]
        });
        let mut out = table(3, "line|source|mix|instructions", rows);
        self.assemblies.iter().for_each(|assembly| self.interleave(assembly, &mut out));
        if !self.build_log.trim().is_empty() {
            out += "\nBuild log:\n";
            let log = escape::lines(self.build_log.trim().as_bytes());
            out.extend(log.lines().map(|line| format!("  {line}\n")));
        }
        out
    }
}
