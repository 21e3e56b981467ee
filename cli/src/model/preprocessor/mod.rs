//! Preprocesses a program as its compiler did, with its options and its recorded headers.
//!
//! Drivers have macros of their own, which a trace does not tell. Where one of those decides a
//! condition, both branches are kept, with a `#` before each and after the last.

mod condition;
mod macros;
pub mod tokens;

use super::Program;
use collector::build_options::{self, Item};
use macros::{Macro, Macros};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use tokens::{Token, UNKNOWN};

const MAX_INCLUDE_DEPTH: usize = 64;

/// A program may grow to this many times its size, and this many bytes more.
const GROWTH: (usize, usize) = (16, 8 << 20);

/// How the names begin that OpenCL C or a driver may define.
const RESERVED: [&str; 12] =
    ["__", "cl_", "CL_", "CLK_", "FP_", "FLT_", "DBL_", "HALF_", "M_", "INT_", "UINT_", "POCL_"];

/// Shared sources ask for these, to tell OpenCL from other languages.
const OF_OPENCL: [&str; 2] = ["__OPENCL_VERSION__", "__OPENCL_C_VERSION__"];
const OF_OTHERS: [&str; 4] = ["__CUDACC__", "__CUDA_ARCH__", "__HIPCC__", "__HIP_DEVICE_COMPILE__"];

pub struct Preprocessed {
    pub tokens: Vec<Token>,
    /// A header is missing, which may have defined anything.
    pub has_gaps: bool,
}

/// An `#if` that has not ended. None stands for unknown.
struct Group {
    is_taken: Option<bool>,
    /// Whether this branch or an earlier one is.
    was_taken: Option<bool>,
}

struct Preprocessor<'a> {
    program: &'a Program,
    directories: Vec<PathBuf>,
    macros: Macros,
    groups: Vec<Group>,
    /// The files with `#pragma once` that have been read.
    once: Vec<PathBuf>,
    out: Preprocessed,
}

fn path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

impl<'a> Preprocessor<'a> {
    /// Whether the compiler read the lines at hand.
    fn is_read(&self) -> Option<bool> {
        let has = |state| self.groups.iter().any(|group| group.is_taken == state);
        if has(Some(false)) { Some(false) } else { (!has(None)).then_some(true) }
    }

    fn is_defined(&self, name: &str) -> Option<bool> {
        match self.macros.known.get(name).map(AsRef::as_ref) {
            Some(Macro::Uncertain) => None,
            Some(known) => Some(*known != Macro::Undefined),
            None if OF_OPENCL.contains(&name) || OF_OTHERS.contains(&name) => {
                Some(OF_OPENCL.contains(&name))
            }
            None if name.starts_with("cl_") => {
                Some(self.program.extensions.as_ref()?.split(' ').any(|it| it == name))
            }
            None => (!self.out.has_gaps && !RESERVED.iter().any(|it| name.starts_with(it)))
                .then_some(false),
        }
    }

    fn holds(&mut self, line: &[Token]) -> Option<bool> {
        let (mut rest, mut plain) = (line, Vec::new());
        while let Some(token) = rest.split_off_first() {
            if !token.is("defined") {
                plain.push(token.clone());
                continue;
            }
            let in_parentheses = rest.first()?.is("(");
            let name = rest.get(usize::from(in_parentheses))?;
            rest = rest.get(if in_parentheses { 3 } else { 1 }..)?;
            plain.push(Token::new(
                self.is_defined(&name.text).map_or(UNKNOWN, |it| if it { "1" } else { "0" }),
            ));
        }
        let mut expanded = self.macros.expand(plain)?;
        for name in expanded.iter_mut().filter(|it| it.is_name()) {
            let is_zero = self.is_defined(&name.text) == Some(false) && !name.is("true");
            *name = Token::new(if is_zero { "0" } else { UNKNOWN });
        }
        condition::holds(&expanded)
    }

    fn define(&mut self, name: &Token, meaning: Macro) {
        let is_same = self.macros.known.get(&name.text).is_some_and(|known| **known == meaning);
        let is_sure = self.is_read() == Some(true) || is_same;
        self.macros
            .known
            .insert(name.text.clone(), if is_sure { meaning } else { Macro::Uncertain }.into());
    }

    fn find(&self, name: &Path, beside: Option<&Path>) -> Option<(PathBuf, &'a [u8])> {
        let program = self.program;
        let embedded = program.embedded.iter().find(|(its, _)| path(its) == name);
        if let Some(source) = embedded.and_then(|(_, code)| code.source.as_deref()) {
            return Some((name.into(), source));
        }
        let files = &program.headers.as_ref()?.files;
        let directories = beside
            .and_then(Path::parent)
            .into_iter()
            .chain(self.directories.iter().map(AsRef::as_ref));
        directories.map(|directory| build_options::tidy(&directory.join(name))).find_map(|wanted| {
            let (_, text) =
                files.iter().find(|(file, _)| build_options::tidy(path(file)) == wanted)?;
            Some((wanted, &text[..]))
        })
    }

    fn include(&mut self, operand: &[Token], file: Option<&Path>, depth: usize) -> Option<()> {
        let is_spelt = operand.first().is_some_and(|it| !it.is_name());
        let operand = tokens::spell(&if is_spelt {
            operand.into()
        } else {
            self.macros.expand(operand.into())?
        });
        let beside = file.filter(|_| operand.starts_with('"'));
        match self.find(operand.trim_matches(['"', '<', '>']).as_ref(), beside) {
            Some((found, _)) if self.once.contains(&found) => {}
            Some((found, text)) if depth < MAX_INCLUDE_DEPTH => {
                self.read(text, Some(&found), depth + 1)?
            }
            _ => self.out.has_gaps = true,
        }
        Some(())
    }

    /// `next` is the line after the directive.
    fn branch(&mut self, directive: &str, operand: &[Token], next: &[Token]) {
        if directive.starts_with("if") {
            self.groups.push(Group { is_taken: Some(true), was_taken: Some(false) });
        }
        let Some(Group { is_taken, was_taken }) = self.groups.pop() else { return };
        let is_guard =
            |name| matches!(next, [_, define, same] if define.is("define") && same == name);
        let holds = match (directive, operand) {
            _ if self.is_read() == Some(false) || was_taken == Some(true) => Some(false),
            ("ifndef", [name]) if is_guard(name) && !self.macros.known.contains_key(&name.text) => {
                Some(true)
            }
            ("ifdef" | "ifndef", [name, ..]) => {
                self.is_defined(&name.text).map(|it| it == (directive == "ifdef"))
            }
            ("else", _) => Some(true),
            ("endif", _) => Some(false),
            _ => self.holds(operand),
        };
        let group = match holds {
            Some(false) => Group { is_taken: holds, was_taken },
            _ => Group { is_taken: was_taken.and(holds), was_taken: holds },
        };
        self.out.tokens.extend(is_taken.and(group.is_taken).is_none().then(|| Token::new("#")));
        self.groups.extend((directive != "endif").then_some(group));
    }

    fn flush(&mut self, text: &mut Vec<Token>) -> Option<()> {
        self.out.tokens.extend(self.macros.expand(std::mem::take(text))?);
        Some(())
    }

    fn read(&mut self, source: &[u8], file: Option<&Path>, depth: usize) -> Option<()> {
        let (lines, mut text) = (tokens::lines(source), Vec::new());
        for (number, line) in lines.iter().enumerate() {
            self.macros.spend(line).filter(|()| self.groups.len() < 1000)?;
            let is_read = self.is_read() != Some(false);
            if !line.first().is_some_and(|it| it.is("#")) {
                text.extend(line.iter().filter(|_| is_read).cloned());
                continue;
            }
            self.flush(&mut text)?;
            let [_, directive, operand @ ..] = &line[..] else { continue };
            match (&*directive.text, operand) {
                (name @ ("if" | "ifdef" | "ifndef" | "elif" | "else" | "endif"), _) => {
                    self.branch(name, operand, lines.get(number + 1).map_or(&[], Vec::as_slice))
                }
                _ if !is_read => {}
                ("define", [name, rest @ ..]) => self.define(name, Macro::of(rest)),
                ("undef", [name, ..]) => self.define(name, Macro::Undefined),
                ("include", _) => self.include(operand, file, depth)?,
                ("pragma", [once]) if once.is("once") => self.once.extend(file.map(Into::into)),
                _ => {}
            }
        }
        self.flush(&mut text)
    }
}

/// The lines that a build's options stand for, and the directories in which it looks for headers.
fn preamble(program: &Program) -> (Vec<u8>, Vec<PathBuf>) {
    let here = program.headers.as_ref().map_or(Path::new("/"), |headers| path(&headers.directory));
    let (mut lines, mut includes, mut directories) = (Vec::new(), Vec::new(), Vec::new());
    let mut items =
        build_options::parse(program.options.as_deref().unwrap_or_default()).into_iter();
    while let Some(item) = items.next() {
        match item {
            Item::Directory(it) => directories.push(here.join(path(&it))),
            Item::Include(it) => includes.extend([b"#include \"", &it[..], b"\"\n"].concat()),
            Item::Other(word) => {
                let (flag, mut operand) =
                    (word.get(..2), word.get(2..).unwrap_or_default().to_vec());
                let Some(flag @ (b"-D" | b"-U")) = flag else { continue };
                if operand.is_empty()
                    && let Some(Item::Other(next)) = items.next()
                {
                    operand = next;
                }
                let (name, value) = operand
                    .iter()
                    .position(|&it| it == b'=')
                    .map_or((&operand[..], &b"1"[..]), |at| (&operand[..at], &operand[at + 1..]));
                // Quotes that keep a value's words together are the option's, and not the value's.
                let value =
                    if value.contains(&b' ') { build_options::bare(value) } else { value.into() };
                let directive: &[u8] = if flag == b"-D" { b"#define " } else { b"#undef " };
                lines.extend([directive, &build_options::bare(name), b" ", &value, b"\n"].concat());
            }
        }
    }
    directories.push(here.into());
    ([lines, includes].concat(), directories)
}

/// None without a source, or for one whose macros grow beyond all bounds.
pub fn run(program: &Program) -> Option<Preprocessed> {
    let (source, (preamble, directories)) = (program.code.source.as_ref()?, preamble(program));
    let headers = program.headers.iter().flat_map(|headers| &headers.files);
    let size = source.len() + preamble.len() + headers.map(|(_, text)| text.len()).sum::<usize>();
    let macros = Macros::new(size * GROWTH.0 + GROWTH.1);
    let (groups, once, out) =
        (Vec::new(), Vec::new(), Preprocessed { tokens: Vec::new(), has_gaps: false });
    let mut preprocessor = Preprocessor { program, directories, macros, groups, once, out };
    preprocessor.read(&preamble, None, 0)?;
    preprocessor.read(source, None, 0)?;
    Some(preprocessor.out)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(source: &str, options: &str) -> Option<String> {
        let all = run(&Program::of_source(source, options))?.tokens;
        Some(all.iter().map(|it| &*it.text).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn macros_expand_as_in_c() {
        for (source, expected) in [
            ("#define A B\n#define B A x\nA", "A x"),
            (
                "#define CAT(a, b) a ## b\n#define V(t, n) CAT(t, n)\nV(T, N) CAT(, y) CAT(T,)",
                "float4 y float",
            ),
            ("#define F(x) G\n#define G(y) <y>\nF(1)(F(2)(3)) F", "< < 3 > > F"),
            (
                "#define P(f, ...) f(#f, ## __VA_ARGS__)\nP(a) P(b, (1, 2), 3)",
                "a ( \"a\" ) b ( \"b\" , ( 1 , 2 ) , 3 )",
            ),
            ("\u{FEFF}a /* b\r\n#if 0 */ c\\\r\nd // e\r\n\"/*\"", "a cd \"/*\""),
            ("#if N * 2 == 0x8 && !defined(X)\ny\n#elif 1\nn\n#else\nn\n#endif", "y"),
            ("#if 0\n#if 1\nn\n#else\nn\n#endif\n#elif X ? 0 : -1 < 0\ny\n#endif", "y"),
            ("#ifndef __A_H\n#define __A_H\n#define Q 1\n#endif\nQ", "1"),
            ("#ifdef __NV__\n#define R r\na\n#else\nb\n#endif\nR", "# a # b # @"),
            ("#if defined(__NV__) && 0\nn\n#endif", ""),
        ] {
            assert_eq!(text(source, "-D T=float -DN=4").unwrap(), expected, "{source}");
        }
    }

    #[test]
    fn a_source_that_grows_without_bound_is_given_up() {
        let doubling: String =
            (0..60).map(|n| format!("#define M{n} M{0} M{0}\n", n + 1)).collect();
        assert_eq!(text(&(doubling + "M0"), ""), None);
        assert_eq!(text(&format!("#define F(x) x\n{}", "F(".repeat(10_000)), ""), None);
    }
}
