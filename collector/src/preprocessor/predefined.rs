//! What is defined before a source begins: by OpenCL C, by a driver, and by the build's options.

use super::macros::Macro;
use super::tokens::{Token, UNKNOWN};
use super::{Build, path};
use crate::build_options::{self, Item};
use std::path::PathBuf;
use std::rc::Rc;

/// The prefixes of the names that OpenCL C or a driver may define.
const RESERVED: &str = "__ cl_ CL_ CLK_ FP_ FLT_ DBL_ HALF_ M_ INT_ UINT_ CHAR_ SCHAR_ UCHAR_ SHRT_ \
    USHRT_ LONG_ ULONG_ ATOMIC_VAR_INIT ATOMIC_FLAG_INIT HUGE_VAL MAXFLOAT INFINITY MAX_WORK_DIM _LP64 _CL_ POCL_";

/// The names without such a prefix that they may define.
const STANDARD: [&str; 2] = ["NAN", "NULL"];

/// Shared sources ask for these, to tell OpenCL on Linux from other languages and systems.
const OF_OTHERS: &str = "__CUDACC__ __CUDACC_RTC__ __NVCC__ __CUDA_ARCH__ __HIPCC__ __HIP__ \
    __HIP_DEVICE_COMPILE__ __SYCL_DEVICE_ONLY__ __METAL__ __METAL_VERSION__ __METAL_MACOS__ __APPLE__";

/// The macros whose values depend on where they stand.
pub fn counters() -> [(Rc<str>, Rc<Macro>); 2] {
    [("__LINE__".into(), Macro::Line.into()), ("__COUNTER__".into(), Macro::Counter.into())]
}

/// The macros of which something is known on every driver.
pub fn macros(build: &Build) -> impl Iterator<Item = (Rc<str>, Rc<Macro>)> {
    let versions = ["100", "110", "120", "200", "210", "220", "300", "310"];
    let version =
        Rc::new(Macro::Either(versions.map(|it| Macro::of(&[Token::new(it)]).into()).into()));
    let is_cpp = build.options.windows(3).any(|it| it.eq_ignore_ascii_case(b"c++"));
    let of_c =
        [("__OPENCL_C_VERSION__", version.clone()), ("__cplusplus", Macro::Undefined.into())];
    let others = OF_OTHERS.split(' ').map(|name| (name, Macro::Undefined.into()));
    let all = others.chain([("__OPENCL_VERSION__", version)]);
    all.chain(of_c.into_iter().filter(move |_| !is_cpp)).map(|(name, it)| (name.into(), it))
}

/// Whether the driver defines any other name. None if that is not known.
pub fn is_drivers(build: &Build, name: &str) -> Option<bool> {
    if name.starts_with("cl_") {
        return Some(build.extensions?.split(' ').any(|it| it == name));
    }
    let is_reserved =
        STANDARD.contains(&name) || RESERVED.split(' ').any(|it| name.starts_with(it));
    (!is_reserved).then_some(false)
}

/// The lines for `-D`. Drivers differ in what they do with quotes and backslashes in its value, so
/// `each_way` defines it as any of them would.
fn definition(operand: &[u8], each_way: bool) -> Vec<u8> {
    let equals = operand.iter().position(|&it| it == b'=');
    let (name, value) =
        equals.map_or((operand, &b"1"[..]), |at| (&operand[..at], &operand[at + 1..]));
    let line =
        |value: &[u8]| [b"#define ", &build_options::bare(name)[..], b" ", value, b"\n"].concat();
    let bare = build_options::bare(value);
    if !each_way || bare == value {
        // Quotes that keep a value's words together are the option's, and not the value's.
        return line(if value.contains(&b' ') { &bare } else { value });
    }
    let [first, second, third] = [value, &bare, &[b"\"", &bare[..], b"\""].concat()].map(line);
    let (open, next) = (format!("#if {UNKNOWN}\n"), format!("#elif {UNKNOWN}\n"));
    [open.as_bytes(), &first, next.as_bytes(), &second, b"#else\n", &third, b"#endif\n"].concat()
}

/// The lines that options stand for. Their `-I` directories are added to `directories`.
fn lines(build: &Build, options: &[u8], each_way: bool, directories: &mut Vec<PathBuf>) -> Vec<u8> {
    let (mut lines, mut includes) = (Vec::new(), Vec::new());
    let mut items = build_options::parse(options).into_iter();
    while let Some(item) = items.next() {
        match item {
            Item::Directory(it) => directories.push(build.directory.join(path(&it))),
            Item::Include(it) => includes.extend([b"#include \"", &it[..], b"\"\n"].concat()),
            Item::Other(word) => {
                let Some((flag @ (b"-D" | b"-U"), operand)) = word.split_at_checked(2) else {
                    continue;
                };
                let operand = match operand.is_empty().then(|| items.next()).flatten() {
                    Some(Item::Other(next)) => next,
                    _ => operand.into(),
                };
                lines.extend(match flag {
                    b"-D" => definition(&operand, each_way),
                    _ => [b"#undef ", &build_options::bare(&operand)[..], b"\n"].concat(),
                });
            }
        }
    }
    [lines, includes].concat()
}

/// The lines that come before the source, and the directories in which headers are looked for.
pub fn preamble(build: &Build, each_way: bool) -> (Vec<u8>, Vec<PathBuf>) {
    let mut directories = Vec::new();
    let mut all = lines(build, build.options, each_way, &mut directories);
    let added = lines(build, build.added_options, each_way, &mut directories);
    if !added.is_empty() {
        all.extend([format!("#if {UNKNOWN}\n").as_bytes(), &added, b"#endif\n"].concat());
    }
    (all, directories)
}
