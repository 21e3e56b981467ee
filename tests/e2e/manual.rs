//! The manual's links lead somewhere, and the README leads to every page.

use crate::support::*;
use regex_lite::Regex;
use std::path::{Path, PathBuf};

/// A page without its blocks of code.
fn prose(page: &Path) -> String {
    std::fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

fn links(page: &Path) -> Vec<String> {
    let link = Regex::new(r"\]\(([^) ]+)\)").unwrap();
    link.captures_iter(&prose(page)).map(|it| it[1].to_owned()).collect()
}

/// The anchors that GitHub gives to a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let (heading, dropped) = (Regex::new("(?m)^#+ (.*)").unwrap(), Regex::new(r"[^\w -]").unwrap());
    let anchor = |title: &str| dropped.replace_all(title, "").to_lowercase().replace(' ', "-");
    heading.captures_iter(&prose(page)).map(|it| anchor(&it[1])).collect()
}

fn pages() -> Vec<PathBuf> {
    repository("docs").read_dir().unwrap().map(|it| it.unwrap().path()).collect()
}

#[test]
fn every_link_leads_to_a_file_and_to_a_heading_in_it() {
    let pages = pages().into_iter().filter(|it| it.extension().unwrap() == "md");
    for page in pages.chain(["README.md", "CHANGELOG.md", "CONTRIBUTING.md"].map(repository)) {
        for link in links(&page) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{page:?}: {link}");
            assert!(
                anchor.is_empty() || anchors(&target).contains(&anchor.into()),
                "{page:?}: {link}"
            );
        }
    }
}

#[test]
fn the_readme_leads_to_every_page() {
    let linked: Vec<_> = links(&repository("README.md")).iter().map(|it| repository(it)).collect();
    for page in pages() {
        assert!(linked.contains(&page), "{page:?}");
    }
}
