//! Reads what LLVM's loop vectoriser remarks while PoCL compiles a kernel.

use crate::code::Vectorisation;
use crate::instruction::words;
use crate::sources::{Location, Sources};
use regex_lite::Regex;

/// Each remark with its line. PoCL 3 puts nothing between one and the file name that begins the next.
fn split<'a>(remarks: &'a str, sources: &Sources) -> Vec<(Option<Location>, &'a str)> {
    let place = Regex::new(r":(\d+):\d+: ").expect("the pattern is valid");
    let lines = place.captures_iter(remarks).map(|found| found[1].parse().unwrap_or(0));
    let parts: Vec<_> = place.split(remarks).collect();
    let each = lines.zip(parts.windows(2)).map(|(line, parts)| {
        let file = sources.split_file(parts[0]).map(|(_, file)| file);
        let message = parts[1].lines().next().unwrap_or_default();
        let message = sources.split_file(message).map_or(message, |(text, _)| text);
        (Location::new(file.as_ref(), line), message.trim_end_matches("<unknown>").trim())
    });
    each.collect()
}

/// PoCL wraps a kernel in loops over its work-items, which are at no line that has a loop.
pub fn read(remarks: &str, sources: &Sources) -> Vectorisation {
    let has_loop =
        |at: &Location| words(sources.text(at)).any(|it| ["for", "while", "do"].contains(&it));
    let mut found = Vectorisation::default();
    for (location, message) in split(remarks, sources) {
        let width = message.strip_prefix("vectorized loop (vectorization width: ");
        let width = width.and_then(|rest| rest.split(',').next()?.rsplit(' ').next()?.parse().ok());
        let name = location.as_ref().map(Location::to_string);
        if let Some(reason) = message.strip_prefix("loop not vectorized: ") {
            found.obstacles.push((name, reason.into()));
        } else if width.is_some() && location.as_ref().is_some_and(has_loop) {
            found.loops.extend(name);
        } else {
            found.width = found.width.max(width);
        }
    }
    // The kernel is compiled three times over, and each time gives the same remarks.
    let mut seen = std::collections::BTreeSet::new();
    found.obstacles.retain(|it| seen.insert(it.clone()));
    found.obstacles.sort_by_key(|(location, _)| location.is_none());
    found.loops.sort();
    found.loops.dedup();
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remarks_are_told_apart_with_or_without_newlines() {
        let program = model::Program::of_source("\nfor (;;);\nwhile (1);\n", "");
        let remarks = [
            "<unknown>:0:0: loop not vectorized: unsafe dependent memory operations in loop",
            "program1.cl:3:5: loop not vectorized: call instruction cannot be vectorized",
            "/tmp/unit0/program1.cl:3:5: loop not vectorized",
            "program1.cl:2:1: vectorized loop (vectorization width: 16, interleaved count: 1)",
            "<unknown>:0:0: vectorized loop (vectorization width: 4, interleaved count: 2)",
        ];
        let obstacles = [
            (Some("program1.cl:3".into()), "call instruction cannot be vectorized".to_owned()),
            (None, "unsafe dependent memory operations in loop".into()),
        ];
        for text in [remarks.concat(), remarks.join("\n")] {
            let found = read(&text, &Sources::of_parts(&[&program]));
            assert_eq!((found.width, found.loops), (Some(4), vec!["program1.cl:2".into()]));
            assert_eq!(found.obstacles, obstacles);
        }
    }
}
