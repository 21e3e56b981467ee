//! The words that `print` takes besides expressions of OpenCL C: ranges, types and counts.

use anyhow::{Context, Result, ensure};
use replay::numbers::element::Element;

/// `NAME`, `NAME[INDEX]`, `NAME[FIRST:END]`, `*NAME`, or `NAME [TYPE] [FIRST [COUNT]]`.
#[derive(Debug, PartialEq)]
pub struct Expression<'a> {
    pub name: &'a str,
    pub element: Option<Element>,
    pub first: Option<u64>,
    pub count: Option<u64>,
}

fn number(text: &str) -> Result<u64> {
    text.parse().with_context(|| format!("{text:?} is no count"))
}

/// The parts of a text between the commas that are in no brackets.
pub fn split_at_commas(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let parts = text.split(move |it| {
        depth += i32::from("([{".contains(it)) - i32::from(")]}".contains(it));
        it == ',' && depth == 0
    });
    parts.map(str::trim).filter(|it| !it.is_empty())
}

impl<'a> Expression<'a> {
    pub fn is_range(&self) -> bool {
        self.element.is_some() || self.first.is_some()
    }

    /// Takes `[FIRST:END]` off the end of a text. The rest is the name, whatever it is.
    pub fn of_text(text: &'a str) -> Result<Self> {
        let range =
            text.strip_suffix(']').and_then(|it| it.rsplit_once('[')).and_then(|(name, inside)| {
                let (first, end) = inside.split_once(':')?;
                Some((name, first.trim().parse::<u64>().ok()?, end.trim().parse::<u64>().ok()?))
            });
        let Some((name, first, end)) = range else {
            return Ok(Self { name: text, element: None, first: None, count: None });
        };
        ensure!(first < end, "the range in {text} is empty");
        Ok(Self { name, element: None, first: Some(first), count: Some(end - first) })
    }

    /// Also takes one element as a range.
    fn of_word(word: &'a str) -> Result<Self> {
        let subscript = word.strip_suffix(']').and_then(|it| it.split_once('['));
        let (name, first) = match (word.strip_prefix('*'), subscript) {
            (Some(name), _) => (name, 0),
            (_, Some((name, index))) if !index.contains(':') => (name, number(index)?),
            _ => return Self::of_text(word),
        };
        Ok(Self { name, element: None, first: Some(first), count: Some(1) })
    }

    pub fn list(words: &[&'a str]) -> Result<Vec<Self>> {
        Self::list_with(words, Self::of_word)
    }

    /// Each word begins a new expression, unless it is a type or a number.
    pub fn list_with(words: &[&'a str], read: fn(&'a str) -> Result<Self>) -> Result<Vec<Self>> {
        let mut all: Vec<Self> = Vec::new();
        for word in words {
            let is_number = word.bytes().all(|byte| byte.is_ascii_digit());
            match (all.last_mut(), Element::parse(word).filter(|_| !word.contains('*'))) {
                (Some(last), Some(element)) => last.element = Some(element),
                (Some(last), None) if is_number => {
                    let free =
                        [&mut last.first, &mut last.count].into_iter().find(|it| it.is_none());
                    *free.context("after the type come only the first element and a count")? =
                        Some(number(word)?);
                }
                _ => all.push(read(word)?),
            }
        }
        Ok(all)
    }
}
