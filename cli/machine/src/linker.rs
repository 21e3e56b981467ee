//! Asks the dynamic linker which loader a program would get, and why. None of the program's code runs.

use collector::cpu::{CACHE_FLAGS, LINKER};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const LOADER: &str = "libOpenCL.so.1";

/// Where toolkits put loaders of their own.
const TOOLKITS: [&str; 5] = [
    "/usr/local/cuda*/lib64",
    "/opt/rocm*/lib",
    "/opt/rocm*/opencl/lib",
    "/opt/intel/oneapi/compiler/*/lib",
    "/opt/amdgpu-pro/lib/*",
];

/// A loader that the linker has chosen.
pub struct Choice {
    pub path: PathBuf,
    /// Why it was chosen, worded to follow "because".
    pub reason: String,
}

impl Choice {
    fn has(&self, text: &str) -> bool {
        std::fs::read(&self.path)
            .is_ok_and(|bytes| memchr::memmem::find(&bytes, text.as_bytes()).is_some())
    }

    pub fn is_icd_loader(&self) -> bool {
        self.has(crate::opencl::name(collector::cl!(clIcdGetPlatformIDsKHR)))
    }

    /// The newest OpenCL among its symbol versions.
    pub fn version(&self) -> Option<&'static str> {
        ["3.1", "3.0", "2.2", "2.1", "2.0", "1.2", "1.1", "1.0"]
            .into_iter()
            .find(|it| self.has(&format!("OPENCL_{it}\0")))
    }
}

#[derive(Default)]
pub struct Linking {
    pub loader: Option<Choice>,
    /// Whether the program links to a loader. If not, `loader` is the one that `dlopen` would find.
    pub is_linked: bool,
    pub missing_libraries: BTreeSet<String>,
    /// The OpenCL functions and symbol versions that it needs and the loader lacks.
    pub missing_symbols: BTreeSet<String>,
    /// The loader has no symbol versions, and the program expects some.
    pub is_unversioned: bool,
}

fn list(program: &Path, preloads: bool) -> Linking {
    let mut command = Command::new(LINKER);
    command
        .args(if preloads { &["--preload", LOADER][..] } else { &[] })
        .arg(std::path::absolute(program).unwrap_or_default());
    let tracing = [
        ("LD_TRACE_LOADED_OBJECTS", "1"),
        ("LD_WARN", "1"),
        ("LD_BIND_NOW", "1"),
        ("LD_DEBUG", "libs"),
    ];
    let Ok(output) =
        command.envs(tracing).env_remove("LD_DEBUG_OUTPUT").stdin(Stdio::null()).output()
    else {
        return Linking::default();
    };
    let printed = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();

    let (mut linking, mut is_searching, mut reason) =
        (Linking::default(), false, "LD_PRELOAD or the program names it by its path".to_owned());
    for line in printed.lines().map(str::trim) {
        let between = |start, end| Some(line.split_once(start)?.1.split_once(end)?.0);
        if let Some(name) = between("find library=", " [") {
            is_searching = name.starts_with("libOpenCL");
        } else if is_searching && line.contains(" search ") {
            reason = match line.rsplit_once("\t(").map(|(_, source)| source.trim_end_matches(')')) {
                None => "it is the system's, from /etc/ld.so.cache".into(),
                Some("system search path") => "it is in the system's directories".into(),
                Some(source) if source.starts_with("RPATH") => {
                    format!("of the {source}, which comes before LD_LIBRARY_PATH")
                        .replace("from file", "in")
                }
                Some(source) => {
                    format!("of {}{source}", if source.starts_with("RUN") { "the " } else { "" })
                        .replace("from file", "in")
                }
            };
        } else if let Some(name) = line.strip_suffix(" => not found") {
            linking.missing_libraries.insert(name.into());
        } else if let Some(symbol) =
            between("undefined symbol: ", "\t").or_else(|| between("version `", "' not found"))
        {
            let symbol = symbol
                .split(',')
                .next()
                .filter(|it| it.starts_with("cl") || it.starts_with("OPENCL_"));
            linking.missing_symbols.extend(symbol.map(Into::into));
        } else if let Some((found, _)) = line.rsplit_once(" (0x") {
            let path = Path::new(found.rsplit(" => ").next().unwrap_or(found));
            if path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("libOpenCL"))
            {
                linking.loader.get_or_insert(Choice { path: path.into(), reason: reason.clone() });
            }
        }
        linking.is_unversioned |=
            line.contains("libOpenCL") && line.contains("no version information");
    }
    linking.is_linked = linking.loader.is_some()
        || linking.missing_libraries.iter().any(|it| it.starts_with("libOpenCL"));
    linking
}

/// How `program` would be linked. None stands for a program without a search path of its own.
pub fn choice(program: Option<&Path>) -> Linking {
    let own = std::env::current_exe().unwrap_or_default();
    let linking = program.map(|program| list(program, false)).unwrap_or_default();
    if linking.is_linked {
        return linking;
    }
    Linking {
        loader: list(program.unwrap_or(&own), true).loader.or_else(|| list(&own, true).loader),
        ..linking
    }
}

/// Every loader in the usual places, each by its real path.
pub fn installed() -> BTreeSet<PathBuf> {
    let cache =
        Command::new("/sbin/ldconfig").arg("-p").output().map(|it| it.stdout).unwrap_or_default();
    let cache = String::from_utf8_lossy(&cache).into_owned();
    let cached = cache
        .lines()
        .filter(|it| it.contains(LOADER) && it.contains(CACHE_FLAGS.1))
        .filter_map(|it| Some(it.split_once("=> ")?.1.into()));
    let variable = |name| std::env::var_os(name).unwrap_or_default();
    let toolkits =
        TOOLKITS.iter().flat_map(|pattern| glob::glob(pattern).into_iter().flatten().flatten());
    let directories: Vec<_> = std::env::split_paths(&variable("LD_LIBRARY_PATH"))
        .chain([Path::new(&variable("CONDA_PREFIX")).join("lib")])
        .collect();
    let others = directories.into_iter().chain(toolkits).map(|directory| directory.join(LOADER));
    cached.chain(others).filter_map(|path: PathBuf| path.canonicalize().ok()).collect()
}
