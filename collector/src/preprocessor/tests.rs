use super::*;

/// Files in `/`, by their names.
struct Folder<'a>(&'a [(&'a str, &'a str)]);

impl Files for Folder<'_> {
    fn open(&mut self, path: &Path) -> Option<File> {
        let mut all = (0..).zip(self.0);
        let (number, (_, text)) = all.find(|(_, (name, _))| Path::new("/").join(name) == path)?;
        Some(File { id: (0, number), text: text.as_bytes().into() })
    }
}

fn build<'a>(source: &'a str, options: &'a str) -> Build<'a> {
    Build {
        source: source.as_bytes(),
        options: options.as_bytes(),
        added_options: b"",
        directory: Path::new("/"),
        embedded: &[],
        extensions: None,
    }
}

fn text(source: &str, options: &str) -> Option<String> {
    let all = run(&build(source, options), &mut Folder(&[]), &mut |it| it == "__NV__")?.tokens;
    Some(all.iter().map(|it| &*it.text).collect::<Vec<_>>().join(" "))
}

fn names(source: &str, options: &str, files: &[(&str, &str)]) -> String {
    let found = included(&build(source, options), &mut Folder(files));
    assert!(found.is_complete, "{source}");
    let names = found.files.iter().map(|(path, _)| &path.to_str().unwrap()[1..]);
    names.collect::<Vec<_>>().join(" ")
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
        ("#ifdef __NV__\n#define R r\na\n#else\nb\n#endif\nR", "a r"),
        ("#ifndef __AMD__\na\n#endif\n#if __AMD__ || __X > 1\nb\n#endif", "a"),
        ("#if defined(__NV__) && 0\nn\n#endif", ""),
    ] {
        assert_eq!(text(source, "-D T=float -DN=4").unwrap(), expected, "{source}");
    }
}

#[test]
fn a_source_that_grows_without_bound_is_given_up() {
    let doubling: String = (0..60).map(|n| format!("#define M{n} M{0} M{0}\n", n + 1)).collect();
    assert_eq!(text(&(doubling + "M0"), ""), None);
    assert_eq!(text(&format!("#define F(x) x\n{}", "F(".repeat(10_000)), ""), None);
}

#[test]
fn an_argument_is_expanded_once_however_often_it_is_used() {
    let source = format!(
        "#define LOG(...)\n#define X8(x) x x x x x x x x\n{}LOG(a){} end",
        "X8(".repeat(20),
        ")".repeat(20)
    );
    assert_eq!(text(&source, "").unwrap(), "end");
}

#[test]
fn only_the_files_that_a_compiler_could_read_are_included() {
    let files = [
        ("a.h", ""),
        ("b.h", ""),
        ("c.h", ""),
        ("i/a.h", "#include \"b.h\""),
        ("i/b.h", ""),
        ("j/b.h", "#include_next <b.h>"),
    ];
    let spelt = "#define S(x) #x\n#define Q(x) S(x)\n#include Q(DIR/b.h)";
    for (source, options, expected) in [
        ("#define A a.h\n#define B \"b.h\"\n#define C \"c.h\"\n#include B", "", "b.h"),
        ("// #include \"a.h\"\n/*\n#include \"b.h\"\n*/ # include \\ \n<c.h>", "", "c.h"),
        (
            "#ifndef __OPENCL_VERSION__\n#include <a.h>\n#elif N > 1\n#include <b.h>\n#endif",
            "-DN=2",
            "b.h",
        ),
        ("#if __OPENCL_VERSION__ < 100 || defined __cplusplus\n#include <a.h>\n#endif", "", ""),
        ("#ifdef __cplusplus\n#include <a.h>\n#endif", "-cl-std=CLC++", "a.h"),
        ("#ifdef cl_khr_fp64\n#include <a.h>\n#else\n#include <b.h>\n#endif", "", "a.h b.h"),
        ("#if __X\n#define H <a.h>\n#else\n#define H <c.h>\n#endif\n#include H", "", "a.h c.h"),
        (
            "#if __X\n#define V 1\n#else\n#define V 2\n#endif\n#if V == 3\n#include <a.h>\n#endif",
            "",
            "",
        ),
        ("#if __X\n#define A\n#else\n#ifdef A\n#include <a.h>\n#endif\n#endif", "", ""),
        ("#if __X\n#include <lost.h>\n#endif\n#ifdef HOST\n#include <a.h>\n#endif", "", ""),
        ("#if 0 && __has_include(<a.h>)\n#include <a.h>\n#endif", "", ""),
        ("#include <a.h>", "-I i -I j", "a.h i/a.h i/b.h"),
        ("", "-include j/b.h -I j -I i", "b.h i/b.h j/b.h"),
        (spelt, "-D DIR=/i", "i/b.h"),
        (spelt, "-D DIR=\"/i\"", "i/b.h"),
        ("#include H", "-DH=\\\"c.h\\\"", "c.h"),
    ] {
        assert_eq!(names(source, options, &files), expected, "{source} {options}");
    }
}

#[test]
fn guards_end_repeats_under_conditions_that_are_not_known() {
    let guards = [
        "#ifndef G{}\n#define G{}",
        "#if !defined(__G{})\n#define __G{} yes",
        "#pragma once\n#if 1",
    ];
    for guard in guards {
        let header = |n: usize| {
            let (guard, next) = (guard.replace("{}", &n.to_string()), (n + 1) % 60);
            let include = format!("#include \"{next}.h\"\n");
            let text = format!(
                "{guard}\n#ifdef __X{n}\n#include \"{n}.h\"\n#endif\n{include}{include}#endif"
            );
            (format!("{n}.h"), text)
        };
        let all: Vec<_> = (0..60).map(header).collect();
        let all: Vec<_> = all.iter().map(|(name, text)| (&name[..], &text[..])).collect();
        let source = "#ifdef __Y\n#include \"0.h\"\n#endif\n#include \"0.h\"";
        assert_eq!(names(source, "", &all).split(' ').count(), 60, "{guard}");
    }
}

#[test]
fn a_search_without_end_is_given_up() {
    let files = [("a.h", "#if __X\n#include \"a.h\"\n#include \"a.h\"\n#endif")];
    let found = included(&build("#include \"a.h\"", ""), &mut Folder(&files));
    assert_eq!((found.is_complete, found.files.len()), (false, 1));
}

/// The tokens for a driver that defines `macros`, and how many probes it had to build.
fn for_driver(source: &str, macros: &str) -> (Preprocessed, usize) {
    let mut driver = DriverMacros::default();
    for probes in 0.. {
        match run_for(&build(source, ""), &mut Folder(&[("a.h", "\nh")]), &driver, &[]) {
            Ok(result) => return (result.unwrap(), probes),
            Err(probe) => {
                let built = text(&probe.source(), macros).unwrap();
                driver.learn(&probe, &built.replace(' ', ";"));
            }
        }
    }
    unreachable!()
}

#[test]
fn a_drivers_macros_are_learnt_from_probes() {
    let source = "#ifdef NV\n#if SM >= 700 && LOW == -3\nnew\n#else\nold\n#endif\n#elif defined AMD\namd\n#endif";
    for (macros, expected, probes) in
        [("-DNV -DSM=900 -DLOW=(-3)", "new", 2), ("-DNV -DSM=600", "old", 2), ("-DAMD", "amd", 1)]
    {
        let (result, built) = for_driver(source, macros);
        assert_eq!(
            (&tokens::spell(&result.tokens)[..], built, result.doubt),
            (expected, probes, None)
        );
    }
}

#[test]
fn tokens_keep_their_files_lines_and_macros() {
    let source = "#define M(x) \\\n  x + 1e-3f\r\n/* a\n*/ M(\n.5) __LINE__\n#include \"a.h\"\n#line 40 \"b.cl\"\n\n__LINE__\n\
                  #define N 4\n_Pragma(\"unroll N\")";
    let Preprocessed { tokens, origins, .. } = for_driver(source, "").0;
    let found = tokens.iter().map(|it| {
        let name = it.from_macro.map_or("", |it| &origins.macros[it.get() as usize - 1].0);
        format!("{} {}:{}{name}", it.text, it.place.file, it.place.line)
    });
    let expected =
        [".5 0:5", "+ 0:4M", "1e-3f 0:4M", "5 0:5", "h 2:2", "41 0:9", "#pragma unroll 4 0:11"];
    assert_eq!(found.collect::<Vec<_>>(), expected);
    assert_eq!(origins.presumed(tokens[5].place), (Some(&"b.cl".into()), 41));
}

#[test]
fn a_condition_may_stand_among_a_macros_arguments() {
    let source = "#define F(a, b) b a\nF(1,\n#ifdef X\n2\n#else\n3\n#endif\n)";
    assert_eq!(tokens::spell(&for_driver(source, "").0.tokens), "3 1");
}
