//! Holds the API table and the exports against the system's headers and loader.

use crate::support::*;
use collector::api::{Encoding, FUNCTIONS, Function, Returns, version};
use regex_lite::Regex;
use std::collections::BTreeSet;
use std::process::Command;

const HEADERS: &str = "#define CL_TARGET_OPENCL_VERSION 300\n#define CL_USE_DEPRECATED_OPENCL_1_0_APIS\n\
    #include <CL/opencl.h>\n#include <CL/cl_egl.h>\n";

struct Prototype {
    result: String,
    name: String,
    params: Vec<String>,
}

fn prototypes() -> Vec<Prototype> {
    let sandbox = Sandbox::on_pocl();
    let source = sandbox.write("all.c", HEADERS);
    let expanded = Command::new("cc").args(["-E", "-P", &source]).ok().stdout();
    let declaration = Regex::new(
        r"extern\s+([\w\s*]+?)\s*\b(cl[A-Z]\w+)\s*\(([^;]*?)\)\s*(__attribute__[^;]*)?;",
    )
    .unwrap();
    let param = Regex::new(r"([^,(]|\([^)]*\))+").unwrap();
    let parse = |found: regex_lite::Captures| Prototype {
        result: found[1].into(),
        name: found[2].into(),
        params: (param.find_iter(&found[3]).map(|text| text.as_str().trim().to_owned()))
            .filter(|text| text != "void")
            .collect(),
    };
    declaration.captures_iter(&expanded).map(parse).filter(|p| !p.name.ends_with("APPLE")).collect()
}

fn exports(library: &str) -> BTreeSet<String> {
    let listing = Command::new("nm").args(["-D", "--defined-only", library]).ok().stdout();
    listing.lines().filter_map(|line| Some(line.split_once(" T ")?.1.into())).collect()
}

#[test]
fn exports_are_the_loaders_under_the_same_versions() {
    let loader = Command::new("cc").arg("-print-file-name=libOpenCL.so.1").ok().stdout();
    let (theirs, ours) = (exports(loader.trim()), exports(library()));
    assert!(theirs.len() >= 133);
    assert_eq!(theirs.difference(&ours).count(), 0);
    let mut expected = theirs;
    expected.extend(
        "clGetKernelSuggestedLocalWorkSize@@OPENCL_3.1 clGetLayerInfo clInitLayer \
         clInitLayerWithProperties clDeinitLayer cltrace_build cltrace_mark_range __gmon_start__ __asan_default_options \
         __tsan_default_suppressions"
            .split(' ')
            .map(String::from),
    );
    assert_eq!(ours, expected);
}

#[test]
fn the_library_needs_only_the_c_runtime() {
    let dynamic = Command::new("readelf").args(["-d", library()]).ok().stdout();
    let needed: Vec<_> = dynamic.lines().filter(|line| line.contains("NEEDED")).collect();
    assert!(
        needed.iter().all(|line| line.contains("[libc.so") || line.contains("[ld-linux")),
        "{needed:?}"
    );
    assert!(!needed.is_empty());
}

#[test]
fn every_function_of_the_headers_has_an_entry_of_the_same_shape() {
    let prototypes = prototypes();
    assert!(prototypes.len() > 190);
    let mut checks = String::from(HEADERS);
    for Prototype { result, name, params } in prototypes {
        let fits = |entry: &&Function| entry.name == name && entry.params.len() == params.len();
        let entry =
            FUNCTIONS.iter().find(fits).unwrap_or_else(|| panic!("{name} is not in the table"));
        assert_eq!(entry.returns == Returns::Status, result == "cl_int", "{name}");
        assert_eq!(entry.returns == Returns::Nothing, result == "void", "{name}");
        for (index, (declared, param)) in params.iter().zip(entry.params).enumerate() {
            let kind = param.kind;
            let ty = declared.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_');
            let condition = match kind.encoding {
                _ if declared.contains(['(', '[']) => format!("{} == 8", kind.ty.size()),
                Encoding::Value => format!("sizeof({ty}) == {}", kind.ty.size()),
                _ if ty.contains("void") || ty.matches('*').count() == 2 => {
                    format!("sizeof({ty}) == 8")
                }
                _ => format!("sizeof(*({ty})0) == {}", kind.ty.size()),
            };
            checks += &format!("_Static_assert({condition}, \"{name} {index}\");\n");
            if matches!(
                kind.encoding,
                Encoding::Output(_) | Encoding::Filled { .. } | Encoding::ErrorCode
            ) {
                assert!(!declared.contains("const"), "{name}: {declared} is no output");
            }
        }
    }
    compile_source("shapes", &(checks + "int main(void) {}"), &["-w"]);
}

#[test]
fn no_revision_of_an_extension_has_two_signatures() {
    for function in &FUNCTIONS {
        for revision in (0..12).map(|patch| version(0, 9, patch)) {
            let applies = |other: &&Function| {
                other.name == function.name
                    && other.origin.revisions.is_none_or(|range| range.contains(revision))
            };
            assert!(FUNCTIONS.iter().filter(applies).count() <= 1, "{}", function.name);
        }
    }
}

/// Each argument is a small number, so every pointer is wild as well.
#[test]
fn every_export_forwards_and_records_each_argument() {
    let (mut loader, mut calls) = (String::from("int printf(const char *, ...);\n"), String::new());
    let mut declarations = loader.clone();
    let exported: Vec<_> =
        FUNCTIONS.iter().filter(|entry| entry.origin.exported.is_some()).collect();
    for Function { name, params, .. } in &exported {
        let list = |each: &dyn Fn(usize) -> String| (0..params.len()).map(each).collect::<Vec<_>>();
        let (typed, named) =
            (list(&|n| format!("long a{n}")).join(","), list(&|n| format!(",a{n}")).concat());
        let format = " %ld".repeat(params.len());
        loader += &format!(
            "long {name}({typed}) {{ printf(\"{name}{format}\\n\"{named}); return 0; }}\n"
        );
        declarations += &format!("long {name}({typed});\n");
        calls += &format!("{name}({});\n", list(&|n| (300 + n).to_string()).join(","));
    }
    let loader = compile_source("libOpenCL.so.1", &loader, &["-shared", "-fPIC"]);
    let app = compile_source(
        "calls_everything",
        &format!("{declarations}int main(void) {{ {calls} }}"),
        &[&loader],
    );
    let printed =
        Sandbox::on_pocl().with("CLTRACE_DEVICE_TIMING", "off").compare(&[&app], |dump| {
            assert_eq!(
                dump.functions(),
                exported.iter().map(|entry| entry.name).collect::<Vec<_>>()
            );
            for (call, entry) in dump.of_type("call").into_iter().zip(&exported) {
                let args = call["args"].as_object().unwrap();
                assert!(args.keys().eq(entry.params.iter().map(|param| param.name)));
                for (index, param) in entry.params.iter().enumerate() {
                    if matches!(param.kind.encoding, Encoding::Value)
                        && ["size", "uint"].contains(&param.kind.ty.name())
                    {
                        assert_eq!(args[param.name], 300 + index, "{}", entry.name);
                    }
                }
            }
        });
    assert_eq!(printed.lines().count(), 134);
}
