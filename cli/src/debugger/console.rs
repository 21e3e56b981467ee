//! Where the debugger's commands come from, and where its answers go.

use anyhow::{Context, Result};
use collector::text_file;
use rustyline::completion::Completer;
use rustyline::config::{Behavior, CompletionType, Config};
use rustyline::error::ReadlineError;
use rustyline::history::MemHistory;
use std::io::{BufRead, IsTerminal, Write};
use std::path::Path;
use terminal::escape;

/// The words that tab completion offers.
#[derive(Clone, Default)]
pub struct Vocabulary {
    pub commands: Vec<String>,
    pub operands: Vec<String>,
}

impl Completer for Vocabulary {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        at: usize,
        _: &rustyline::Context,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let start = line[..at].rfind(' ').map_or(0, |space| space + 1);
        let is_first = matches!(line[..start].trim(), "" | "help");
        let words = if is_first { &self.commands } else { &self.operands };
        let matching = words.iter().filter(|word| word.starts_with(&line[start..at]));
        Ok((start, matching.map(|it| escape::line(it.as_bytes()) + " ").collect()))
    }
}

impl rustyline::hint::Hinter for Vocabulary {
    type Hint = String;
}
impl rustyline::highlight::Highlighter for Vocabulary {}
impl rustyline::validate::Validator for Vocabulary {}
impl rustyline::Helper for Vocabulary {}

enum Input {
    Script(std::vec::IntoIter<String>),
    Stdin,
    Terminal(Box<rustyline::Editor<Vocabulary, MemHistory>>),
}

pub struct Console {
    input: Input,
    /// If false, stdout belongs to the application, and the console prints to stderr.
    owns_stdout: bool,
}

impl Console {
    /// A `script` of `-` is stdin.
    pub fn new(script: Option<&Path>, owns_stdout: bool) -> Result<Self> {
        let has_terminal = std::io::stdin().is_terminal()
            || (!owns_stdout
                && std::io::stderr().is_terminal()
                && std::fs::File::open("/dev/tty").is_ok());
        let input = match script {
            Some(path) if path != "-" => {
                let text =
                    text_file::read(path).with_context(|| format!("cannot read {path:?}"))?;
                let lines: Vec<_> = text_file::lines(&text)
                    .map(|line| String::from_utf8_lossy(line).into())
                    .collect();
                Input::Script(lines.into_iter())
            }
            None if has_terminal => {
                let is_plain = std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
                let behaviour = if is_plain { Behavior::Stdio } else { Behavior::PreferTerm };
                let config = Config::builder()
                    .auto_add_history(true)
                    .completion_type(CompletionType::List)
                    .behavior(behaviour)
                    .build();
                let editor = rustyline::Editor::with_history(config, MemHistory::new())?;
                Input::Terminal(Box::new(editor))
            }
            _ => Input::Stdin,
        };
        Ok(Self { input, owns_stdout })
    }

    pub fn takes_stdin(&self) -> bool {
        matches!(self.input, Input::Stdin)
    }

    pub fn is_interactive(&self) -> bool {
        matches!(self.input, Input::Terminal(_))
    }

    /// Prints lines, with control characters escaped. A closed output is no reason to stop.
    pub fn say(&self, text: &str) {
        let text = escape::lines(text.trim_end_matches('\n').as_bytes()) + "\n";
        let _ = match self.owns_stdout {
            true => std::io::stdout().write_all(text.as_bytes()),
            false => std::io::stderr().write_all(text.as_bytes()),
        };
    }

    /// The next command. None at the end of the input.
    pub fn read(&mut self, prompt: &str, vocabulary: &Vocabulary) -> Option<String> {
        loop {
            let line = match &mut self.input {
                Input::Script(lines) => lines.next()?,
                Input::Stdin => {
                    String::from_utf8_lossy(&std::io::stdin().lock().split(b'\n').next()?.ok()?)
                        .into()
                }
                Input::Terminal(editor) => {
                    editor.set_helper(Some(vocabulary.clone()));
                    match editor.readline(prompt) {
                        Err(ReadlineError::Interrupted) => continue,
                        line => line.ok()?,
                    }
                }
            };
            let line = line.trim_start_matches('\u{feff}').trim();
            if !line.is_empty() && !line.starts_with('#') {
                if !self.is_interactive() {
                    self.say(&format!("{prompt}{line}"));
                }
                return Some(line.into());
            }
        }
    }
}
