//! Chooses the build options that an offline compiler gets. They come from a trace, so one that could
//! load a plugin or write a file must not pass.

use crate::instruction::starts_with_any;
use collector::build_options::{self, Item};
use replay::program::recipe::Unit;

/// Options that change nothing in the code.
const IDLE: [&str; 6] =
    ["-w", "-W", "-g", "-cl-kernel-arg-info", "-cl-nv-verbose", "-nv-line-info"];

/// Those of the specification, apart from macros and paths.
const STANDARD: [&str; 13] = [
    "-cl-std=",
    "-cl-single-precision-constant",
    "-cl-denorms-are-zero",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-opt-disable",
    "-cl-strict-aliasing",
    "-cl-uniform-work-group-size",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
    "-cl-ext=",
];

const AMD: [&str; 8] =
    ["-O0", "-O1", "-O2", "-O3", "-Os", "-mwavefrontsize64", "-mcumode", "-mno-cumode"];

/// The options to pass, each as one argument without quotes, and those that are left out.
pub fn select(unit: &Unit, is_intel: bool) -> (Vec<String>, Vec<String>) {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let (mut kept, mut dropped) = (Vec::new(), Vec::new());
    let mut items = build_options::parse(&unit.options(true)).into_iter();
    while let Some(item) = items.next() {
        let mut word = match item {
            Item::Directory(path) if path.is_empty() => continue,
            Item::Directory(path) => {
                kept.push(format!("-I{}", text(&path)));
                continue;
            }
            // clang takes an argument that begins with `@` for a file of further options.
            Item::Include(path) => {
                let here = if path.starts_with(b"@") { "./" } else { "" };
                kept.extend(["-include".into(), format!("{here}{}", text(&path))]);
                continue;
            }
            Item::Other(word) => text(&word),
        };
        if word == "-D" || word == "-U" {
            let Some(Item::Other(name)) = items.next() else { continue };
            word += &text(&name);
        }
        let is_vendors =
            if is_intel { word.starts_with("-cl-intel-") } else { AMD.contains(&&*word) };
        if starts_with_any(&word, &["-D", "-U"]) {
            kept.push(unquote(&word));
        } else if is_vendors || starts_with_any(&word, &STANDARD) {
            kept.push(word);
        } else if !starts_with_any(&word, &IDLE) {
            dropped.push(word);
        }
    }
    (kept, dropped)
}

/// Removes the quotes that only hold a macro's words together. A backslash keeps a quote or a space.
fn unquote(word: &str) -> String {
    match word.contains(' ') || word.contains("\\\"") {
        true => shell_words::split(word).map_or(word.into(), |parts| parts.concat()),
        false => word.into(),
    }
}

#[cfg(test)]
mod tests {
    use replay::program::recipe::Recipe;

    #[test]
    fn only_the_options_of_the_language_reach_the_compiler() {
        let options = r#"-D A="1 + 2" -DH="a.h" -I "x y" -cl-mad-enable -Werror -Xclang -load p.so @more -o f -O2 -include @h"#;
        let (kept, dropped) = super::select(&Recipe::of_source("", options).units[0], false);
        assert_eq!(
            kept,
            ["-DA=1 + 2", "-DH=\"a.h\"", "-Ix y", "-cl-mad-enable", "-O2", "-include", "./@h"]
        );
        assert_eq!(dropped, ["-Xclang", "-load", "p.so", "@more", "-o", "f"]);
    }
}
