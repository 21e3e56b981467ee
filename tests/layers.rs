//! The top-level modules of each crate are layers: none depends on itself through others.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

type Graph = BTreeMap<String, BTreeSet<String>>;

fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory).into_iter().flatten().map(|entry| entry.unwrap().path())
}

/// A file's text without its comments and its unit tests.
fn code(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap_or_default();
    let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
    lines.map(|line| line.split("//").next().unwrap()).collect::<Vec<_>>().join(" ")
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|it| !it.is_empty())
}

/// The first name of each path that follows `prefix`: `a` and `b` for `crate::{a::x, b}`.
fn names_after<'a>(code: &'a str, prefix: &str) -> Vec<&'a str> {
    let mut names = Vec::new();
    for (at, _) in code.match_indices(prefix) {
        let (rest, mut depth) = (&code[at + prefix.len()..], 0);
        if !rest.starts_with('{') {
            names.extend(words(rest).next());
            continue;
        }
        for (at, character) in rest.char_indices() {
            depth += i32::from(character == '{') - i32::from(character == '}');
            match (character, depth) {
                (_, 0) => break,
                ('{' | ',', 1) if !rest[at + 1..].trim_start().starts_with('}') => {
                    names.extend(words(&rest[at..]).next())
                }
                _ => {}
            }
        }
    }
    names
}

/// What a file or a folder, `depth` modules below the crate's root, takes from that root.
fn imports(path: &Path, depth: usize) -> Vec<String> {
    if path.is_dir() {
        let inner = |it: PathBuf| imports(&it, depth + usize::from(!it.ends_with("mod.rs")));
        return entries(path).flat_map(inner).collect();
    }
    let is_code = path.extension().is_some_and(|it| it == "rs") && !path.ends_with("tests.rs");
    let code = if is_code { code(path) } else { String::new() };
    let prefixes = ["crate::".into(), "super::".repeat(depth)];
    prefixes.iter().flat_map(|it| names_after(&code, it)).map(String::from).collect()
}

/// Each top-level module of the crate whose sources are in `src`, with those that it uses.
fn graph(src: &Path) -> Graph {
    let root = code(&src.join("lib.rs")) + &code(&src.join("main.rs"));
    // A name that the root imports from a module stands for that module.
    let uses = root.split(';').filter_map(|statement| statement.split_once("use "));
    let homes: BTreeMap<_, _> = uses
        .flat_map(|(_, path)| words(path).skip(1).map(|name| (name, words(path).next().unwrap())))
        .collect();
    let stem = |path: &Path| path.file_stem().unwrap().to_str().unwrap().to_owned();
    let modules: BTreeSet<_> = entries(src).map(|path| stem(&path)).collect();
    let mut graph = Graph::new();
    for path in entries(src).filter(|it| !it.ends_with("lib.rs") && !it.ends_with("main.rs")) {
        let home = |name: String| match modules.contains(&name) {
            true => Some(name),
            false => homes.get(&*name).map(|&home| home.into()),
        };
        let used = imports(&path, 1).into_iter().filter_map(home).filter(|it| *it != stem(&path));
        graph.entry(stem(&path)).or_default().extend(used);
    }
    graph
}

/// What is left once the modules that use no other, or that no other uses, are removed in turn.
fn cycles(mut graph: Graph) -> Graph {
    loop {
        let before = graph.clone();
        graph.values_mut().for_each(|used| used.retain(|it| before.contains_key(it)));
        graph.retain(|name, used| !used.is_empty() && before.values().any(|it| it.contains(name)));
        if graph == before {
            return graph;
        }
    }
}

#[test]
fn no_crate_has_a_cycle_among_its_top_level_modules() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let folders = [root.into(), root.join("cli"), root.join("tests")];
    let crates =
        folders.iter().flat_map(|it| entries(it)).filter(|it| it.join("Cargo.toml").exists());
    let found: Vec<_> = crates.map(|it| (cycles(graph(&it.join("src"))), it)).collect();
    assert!(found.iter().any(|(_, path)| path.ends_with("interpose")));
    let tangled: Vec<_> = found.iter().filter(|(cycles, _)| !cycles.is_empty()).collect();
    assert!(tangled.is_empty(), "these modules use each other: {tangled:#?}");
}

#[test]
fn a_cycle_is_found_through_groups_parents_and_re_exports() {
    let src = tempfile::tempdir().unwrap();
    fs::create_dir(src.path().join("b")).unwrap();
    for (file, text) in [
        ("lib.rs", "pub use a::{First, Second};"),
        ("a.rs", "use crate::{leaf::{x, y}, b::Item,};"),
        ("b/inner.rs", "fn f() { super::super::c::g() }"),
        ("c.rs", "use super::Second;"),
        ("leaf.rs", "// crate::a"),
        ("top.rs", "use crate::a;"),
    ] {
        fs::write(src.path().join(file), text).unwrap();
    }
    assert_eq!(cycles(graph(src.path())).into_keys().collect::<Vec<_>>(), ["a", "b", "c"]);
}
