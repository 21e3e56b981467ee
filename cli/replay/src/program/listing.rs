//! Gives the lines of all of a program's files one series of numbers. Oclgrind knows a line only by
//! its number: left alone, it would show the main source's line for a header's.

/// Between two files. It covers a final line without its end, and Oclgrind's listing of ten lines.
const GAP: usize = 16;

struct File {
    name: String,
    /// The number of its first line.
    first: usize,
    lines: Vec<String>,
}

#[derive(Default)]
pub struct Listing(Vec<File>);

/// Whether it is a `#line` of the source's own, as generated sources have.
fn renumbers(line: &[u8]) -> bool {
    let directive = line.trim_ascii_start().strip_prefix(b"#").map(<[u8]>::trim_ascii_start);
    directive.is_some_and(|it| {
        it.strip_prefix(b"line")
            .unwrap_or(it)
            .trim_ascii_start()
            .first()
            .is_some_and(u8::is_ascii_digit)
    })
}

impl Listing {
    /// The number after the last.
    fn end(&self) -> usize {
        self.0.last().map_or(1, |last| last.first + last.lines.len() + GAP)
    }

    /// Returns the text as the compiler is to get it. The first file keeps its numbers.
    pub fn add(&mut self, name: String, text: &[u8]) -> Vec<u8> {
        let (text, first) = (text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text), self.end());
        let lines = collector::text_file::lines(text)
            .map(|line| String::from_utf8_lossy(line).into())
            .collect();
        self.0.push(File { name, first, lines });
        let start = if first == 1 { String::new() } else { format!("#line {first}\n") };
        let kept = collector::text_file::lines(text)
            .map(|line| if renumbers(line) { &[][..] } else { line });
        [start.into_bytes(), kept.collect::<Vec<_>>().join(&b'\n')].concat()
    }

    /// Whether a number is the first file's.
    pub fn is_main(&self, number: usize) -> bool {
        self.0.first().is_none_or(|main| number <= main.lines.len())
    }

    /// `file:line`, and the line itself.
    pub fn find(&self, number: usize) -> Option<(String, &str)> {
        let file = self.0.iter().rfind(|file| file.first <= number)?;
        let line = file.lines.get(number - file.first)?;
        Some((format!("{}:{}", file.name, number - file.first + 1), line))
    }
}
