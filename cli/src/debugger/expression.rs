//! What `print` takes, at the host's prompt and in a kernel alike.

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

impl<'a> Expression<'a> {
    fn of_word(word: &'a str) -> Result<Self> {
        let subscript = word.strip_suffix(']').and_then(|it| it.split_once('['));
        let (name, first, count) = match (word.strip_prefix('*'), subscript) {
            (Some(name), _) => (name, Some(0), Some(1)),
            (_, None) => (word, None, None),
            (_, Some((name, inside))) => {
                let (first, end) = inside
                    .split_once(':')
                    .map_or((inside, None), |(first, end)| (first, Some(end)));
                let first = number(first).context("an index must be a number")?;
                let count =
                    end.map_or(Ok(1), |end| number(end).map(|end| end.saturating_sub(first)))?;
                ensure!(count > 0, "the range in {word} is empty");
                (name, Some(first), Some(count))
            }
        };
        Ok(Self { name, element: None, first, count })
    }

    /// Each word begins a new expression, unless it is a type or a number.
    pub fn list(words: &[&'a str]) -> Result<Vec<Self>> {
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
                _ => all.push(Self::of_word(word)?),
            }
        }
        Ok(all)
    }
}
