//! Why a program may not run, or not be traced, on this machine.

use super::driver_load::LinkContext;
use crate::launch::{library, program};
use analysis::check::rules::driver_not_loaded;
use anyhow::Result;
use machine::inventory::{Inventory, Limit};
use machine::linker::{self, Linking};
use serde::Serialize;
use std::ffi::{CString, OsStr, OsString};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use terminal::units;

/// The files through which drivers reach GPUs.
const DEVICE_FILES: [&str; 6] =
    ["dri/renderD*", "kfd", "nvidia[0-9]*", "nvidiactl", "nvidia-uvm", "mali[0-9]*"];

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    Warning,
    Error,
}

/// The names of the fields are keys of `doctor --json`.
#[derive(Serialize)]
pub struct Finding {
    pub topic: &'static str,
    pub severity: Level,
    pub message: String,
    pub remedy: Option<String>,
}

#[derive(Default)]
pub struct Diagnosis(pub Vec<Finding>);

fn listed<'a>(items: impl IntoIterator<Item = &'a String>) -> String {
    items.into_iter().cloned().collect::<Vec<_>>().join(", ")
}

/// The program that a script's first line names, or else the file itself.
fn interpreter(file: &Path) -> Option<PathBuf> {
    let mut start = Vec::new();
    let opened = file.is_file().then(|| std::fs::File::open(file))?.ok()?;
    opened.take(256).read_to_end(&mut start).ok()?;
    let Some(line) = start.strip_prefix(b"#!") else { return Some(file.into()) };
    let words = line.split(|&byte| byte == b'\n').next()?.split(|byte| b" \t".contains(byte));
    let name = words
        .into_iter()
        .find(|word| !word.is_empty() && !word.ends_with(b"/env") && !word.starts_with(b"-"))?;
    program::find(OsStr::from_bytes(name), std::env::var_os("PATH").as_deref())
}

impl Diagnosis {
    fn ok(&mut self, topic: &'static str, message: String) {
        self.0.push(Finding { topic, severity: Level::Ok, message, remedy: None });
    }

    fn add(&mut self, topic: &'static str, severity: Level, message: String, remedy: &str) {
        self.0.push(Finding { topic, severity, message, remedy: Some(remedy.into()) });
    }

    fn error(&mut self, topic: &'static str, message: String, remedy: &str) {
        self.add(topic, Level::Error, message, remedy);
    }

    /// Returns the file that the linker is to look at.
    fn program(&mut self, argv: &[OsString]) -> Option<PathBuf> {
        let find = |name| program::find(name, std::env::var_os("PATH").as_deref());
        let first = argv.first()?;
        let name = program::behind_linker(find(first).as_deref(), argv).unwrap_or(first);
        let Some(file) = find(name) else {
            self.error("program", format!("{name:?} is not found"), "give its path, such as ./app");
            return None;
        };
        let Some(binary) = interpreter(&file) else {
            let message =
                format!("{file:?} cannot be read, or names an interpreter that does not exist");
            self.error(
                "program",
                message,
                "check its permissions, its first line, and that it has no CRLF line ends",
            );
            return None;
        };
        if file.metadata().is_ok_and(|it| it.mode() & 0o111 == 0) {
            self.error("program", format!("{file:?} is not executable"), "chmod +x it");
        }
        match program::obstacle(&binary) {
            Some(obstacle) => self.error(
                "tracing",
                obstacle.into(),
                "trace a 64-bit, dynamically linked build without special privileges",
            ),
            None => self.ok("tracing", format!("{} can be traced", binary.display())),
        }
        if let Some(line) = program::line_that_drops_preload(&file) {
            let message = format!(
                "line {line} of {file:?} seems to drop LD_PRELOAD, so what it starts is not traced"
            );
            self.add("tracing", Level::Warning, message, program::LAYER_REMEDY);
        }
        Some(binary)
    }

    fn loader(&mut self, linking: &Linking) {
        let missing =
            linking.missing_libraries.iter().filter(|name| !name.starts_with("libOpenCL"));
        if let Some(missing) = Some(listed(missing)).filter(|it| !it.is_empty()) {
            self.error(
                "program",
                format!("it needs libraries that are not found: {missing}"),
                "install them, or add their directory to LD_LIBRARY_PATH",
            );
        }
        let mut others = linker::installed();
        let Some(loader) = &linking.loader else {
            let remedy = others
                .first()
                .and_then(|it| it.parent())
                .map_or("install one, such as ocl-icd-libopencl1".into(), |it| {
                    format!("add {} to LD_LIBRARY_PATH", it.display())
                });
            return self.error("loader", "no libOpenCL.so.1 is found".into(), &remedy);
        };
        let path = loader.path.display();
        let how =
            if linking.is_linked { "the program gets" } else { "dlopen(\"libOpenCL.so.1\") gives" };
        self.ok("loader", format!("{how} {path}, because {}", loader.reason));
        let remedy = match loader.reason.contains("RPATH") {
            true => {
                "LD_PRELOAD another loader, or relink with -Wl,--enable-new-dtags so that LD_LIBRARY_PATH counts"
            }
            false => {
                "put another loader's directory first in LD_LIBRARY_PATH, or install a newer one"
            }
        };
        if !linking.missing_symbols.is_empty() {
            let missing = listed(&linking.missing_symbols);
            self.error("loader", format!("{path} lacks what the program needs: {missing}"), remedy);
        }
        if linking.is_unversioned {
            self.add("loader", Level::Warning, format!("{path} has no symbol versions, so the program will print \"no version information available\""), remedy);
        }
        others.remove(&loader.path.canonicalize().unwrap_or_default());
        if !others.is_empty() {
            let others: Vec<_> = others.iter().map(|it| it.display().to_string()).collect();
            self.add(
                "loader",
                Level::Warning,
                format!(
                    "other loaders are installed too, and may find other drivers: {}",
                    listed(&others)
                ),
                &format!("if a platform is missing, {remedy}"),
            );
        }
    }

    fn drivers(&mut self, inventory: &Inventory) {
        for driver in &inventory.drivers {
            let name = driver.icd.name();
            if driver.icd.is_untidy {
                let message = format!(
                    "{name} has more than its library's name: a CR, a byte order mark, spaces or further lines, on which loaders fail"
                );
                self.error("icd", message, "write it anew, with only the name and a line feed");
            }
            match &driver.problem {
                Some(problem) if problem.contains("no platform") => self.add(
                    "icd",
                    Level::Warning,
                    format!("{name}: {problem}"),
                    "see that its hardware is there and its kernel module is loaded",
                ),
                Some(problem) => self.error(
                    "icd",
                    format!("{name}: {problem}"),
                    "reinstall that driver, or remove the file",
                ),
                None => {}
            }
            for platform in &driver.platforms {
                let title = platform
                    .answers
                    .text(collector::api::constants::CL_PLATFORM_NAME)
                    .map_or("a platform".into(), |it| format!("the platform {it:?}"));
                match &platform.problem {
                    Some(problem) => self.error("platform", format!("{title} of {name} {problem}"), "it can take any program with it: update it, or set OCL_ICD_VENDORS to a directory without it"),
                    None => self.ok("platform", format!("{title} of {name} has {}", units::counted(platform.devices.len() as u64, "device"))),
                }
            }
        }
        if inventory.device_count() == 0 {
            self.error(
                "platform",
                format!("no driver in {} gives a device", inventory.searched),
                "install your vendor's, or pocl-opencl-icd for the CPU",
            );
        }
    }

    /// The probes have loaded each driver alone. A program has libraries of its own by then.
    fn drivers_in_program(&mut self, inventory: &Inventory, binary: Option<&Path>) {
        let (bare, linked) =
            (LinkContext::of_program(None), binary.map(|it| LinkContext::of_program(Some(it))));
        let working = inventory.drivers.iter().filter(|driver| driver.problem.is_none());
        for driver in working.flat_map(|driver| &driver.icd.library) {
            let (level, failure, place) = match linked.as_ref().and_then(|it| it.failure(driver)) {
                Some(failure) => (Level::Error, failure, "this program"),
                None => match bare.with_system_libraries(driver).failure(driver) {
                    Some(failure) => (
                        Level::Warning,
                        failure,
                        "a program that has loaded the system's libraries, as plugins and Python modules do",
                    ),
                    None => continue,
                },
            };
            let message = format!(
                "the driver {} loads alone, but not into {place}: {}",
                failure.driver, failure.reason
            );
            self.add("icd", level, message, &driver_not_loaded::remedy(&failure));
        }
    }

    fn permissions(&mut self, directory: &Path) {
        let root = glob::Pattern::escape(&directory.to_string_lossy());
        for file in DEVICE_FILES
            .iter()
            .flat_map(|name| glob::glob(&format!("{root}/{name}")).into_iter().flatten().flatten())
        {
            // Opening it could wake the device, or load a module.
            let path = CString::new(file.as_os_str().as_bytes()).unwrap_or_default();
            // SAFETY: the path ends with NUL.
            if unsafe { libc::access(path.as_ptr(), libc::R_OK | libc::W_OK) } != 0 {
                let group = file.metadata().map_or(0, |it| it.gid()).to_string();
                let groups = std::fs::read_to_string("/etc/group").unwrap_or_default();
                let name = groups
                    .lines()
                    .find(|line| line.split(':').nth(2) == Some(&group))
                    .and_then(|line| line.split(':').next());
                let remedy = match name.unwrap_or(&group) {
                    "root" => {
                        "have the administrator give it to a group of yours, in a udev rule".into()
                    }
                    name => format!("sudo usermod -aG {name} $USER, and log in again"),
                };
                self.error(
                    "permissions",
                    format!("you may not read and write {}", file.display()),
                    &remedy,
                );
            }
        }
    }

    /// Some drivers ask the X server for their GPUs, and over SSH that is another machine's.
    fn display(&mut self, inventory: &Inventory, limit: Limit) -> Result<()> {
        let Some(display) = std::env::var_os("DISPLAY").filter(|it| !it.is_empty()) else {
            return Ok(());
        };
        let without_display = Inventory::take(limit, &["DISPLAY"])?.device_count();
        match without_display.saturating_sub(inventory.device_count()) {
            0 => self.ok("display", format!("DISPLAY={} hides no device", display.display())),
            hidden => {
                let hidden = units::counted(hidden as u64, "device");
                let message = format!("DISPLAY={} hides {hidden}", display.display());
                self.error("display", message, "unset DISPLAY, or log in with ssh -x");
            }
        }
        Ok(())
    }

    pub fn of(argv: &[OsString], limit: Limit, devices: &Path) -> Result<Self> {
        let mut diagnosis = Self::default();
        let binary = diagnosis.program(argv).filter(|it| program::is_dynamic(it));
        diagnosis.loader(&linker::choice(binary.as_deref()));
        let inventory = Inventory::take(limit, &[])?;
        diagnosis.drivers(&inventory);
        diagnosis.drivers_in_program(&inventory, binary.as_deref());
        diagnosis.permissions(devices);
        diagnosis.display(&inventory, limit)?;
        match library::path() {
            Ok(library) => diagnosis.ok("tracing", format!("the tracer is {}", library.display())),
            Err(error) => diagnosis.error(
                "tracing",
                format!("{error:#}"),
                "name a directory of your own that is not mounted noexec",
            ),
        }
        Ok(diagnosis)
    }
}
