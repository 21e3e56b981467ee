//! The text and the JSON of `info`.

use collector::api::constants::{CL_DEVICE_NAME, CL_PLATFORM_NAME, CL_PLATFORM_VERSION};
use machine::inventory::{Inventory, Platform};
use model::{Answers, Value, names};
use output::listing::{self, Limits};
use serde_json::json;
use terminal::{escape, units};

/// What the text shows of a device, by the names without their `CL_DEVICE_`.
#[rustfmt::skip]
const SHOWN: [(&str, &str); 20] = [
    ("type", "TYPE"), ("vendor", "VENDOR"), ("version", "VERSION"), ("driver", "CL_DRIVER_VERSION"),
    ("language", "OPENCL_C_VERSION"), ("IL", "IL_VERSION"), ("compute units", "MAX_COMPUTE_UNITS"),
    ("clock, MHz", "MAX_CLOCK_FREQUENCY"), ("work-group size", "MAX_WORK_GROUP_SIZE"),
    ("work-item sizes", "MAX_WORK_ITEM_SIZES"), ("preferred multiple", "PREFERRED_WORK_GROUP_SIZE_MULTIPLE"),
    ("global memory", "GLOBAL_MEM_SIZE"), ("largest allocation", "MAX_MEM_ALLOC_SIZE"),
    ("local memory", "LOCAL_MEM_SIZE"), ("constant memory", "MAX_CONSTANT_BUFFER_SIZE"),
    ("unified memory", "HOST_UNIFIED_MEMORY"), ("images", "IMAGE_SUPPORT"), ("SVM", "SVM_CAPABILITIES"),
    ("queues", "QUEUE_PROPERTIES"), ("extensions", "EXTENSIONS"),
];

fn properties(answers: &Answers) -> serde_json::Map<String, serde_json::Value> {
    answers
        .values()
        .map(|(question, value)| {
            (names::enumerated(question.into()).into(), output::json::value_tree(&value))
        })
        .collect()
}

fn name(answers: &Answers) -> Option<String> {
    answers
        .text(CL_DEVICE_NAME)
        .or_else(|| answers.text(CL_PLATFORM_NAME))
        .map(|name| name.trim().into())
}

pub fn json(inventory: &Inventory) -> serde_json::Value {
    let loader = inventory.loader.as_ref().map(|it| json!({"path": it.path.to_string_lossy(), "reason": it.reason, "version": it.version()}));
    let icds = inventory.drivers.iter().map(|it| {
        let [file, library] = [it.icd.file.as_ref(), it.icd.library.as_ref().ok()]
            .map(|path| path.map(|path| path.to_string_lossy()));
        json!({"file": file, "library": library, "problem": it.problem})
    });
    let platforms = inventory.platforms().enumerate().map(|(first, (driver, platform))| {
        let Platform { answers, devices, problem } = platform;
        let device = |(second, it)| {
            json!({"number": format!("{first}.{second}"), "name": name(it), "properties": properties(it)})
        };
        let devices: Vec<_> = devices.iter().enumerate().map(device).collect();
        json!({"name": name(answers), "icd": driver.icd.name(), "problem": problem, "properties": properties(answers), "devices": devices})
    });
    json!({"loader": loader, "icds": icds.collect::<Vec<_>>(), "platforms": platforms.collect::<Vec<_>>()})
}

fn device(answers: &Answers) -> impl Iterator<Item = String> {
    let all: Vec<_> = answers
        .values()
        .map(|(question, value)| (names::enumerated(question.into()), value))
        .collect();
    SHOWN.into_iter().filter_map(move |(label, key)| {
        let is_it =
            |name: &str| name.trim_start_matches("CL_DEVICE_").replace("ON_HOST_", "") == key;
        let text = match &all.iter().find(|(name, _)| is_it(name))?.1 {
            Value::Text(text) => {
                String::from_utf8_lossy(text).split_whitespace().collect::<Vec<_>>().join(" ")
            }
            Value::Uint(bytes) if label.ends_with("memory") || label.ends_with("allocation") => {
                units::bytes(*bytes)
            }
            Value::Bool(truth) => (if *truth { "yes" } else { "no" }).into(),
            other => listing::shown(other, Limits::FULL)
                .replace("CL_DEVICE_TYPE_", "")
                .replace("CL_DEVICE_SVM_", "")
                .replace("CL_QUEUE_", ""),
        };
        (!text.is_empty()).then(|| format!("    {label:20}{text}"))
    })
}

pub fn text(inventory: &Inventory) -> String {
    let mut lines = vec![match &inventory.loader {
        Some(it) => format!(
            "loader: {}{}",
            it.path.display(),
            it.version().map_or(String::new(), |it| format!(", OpenCL {it}"))
        ),
        None => "loader: none".into(),
    }];
    lines.push(format!(
        "drivers, from {}:{}",
        inventory.searched,
        if inventory.drivers.is_empty() { " none" } else { "" }
    ));
    for driver in &inventory.drivers {
        let library = driver
            .icd
            .library
            .iter()
            .filter(|_| driver.icd.file.is_some())
            .map(|it| format!(" -> {}", it.display()));
        let problem = driver.problem.iter().map(|problem| format!(": FAILED: {problem}"));
        let details: String = library.chain(problem).collect();
        lines.push(format!("  {}{details}", driver.icd.name()));
    }
    for (first, (driver, platform)) in inventory.platforms().enumerate() {
        let version = platform.answers.text(CL_PLATFORM_VERSION).unwrap_or_default();
        let title = name(&platform.answers).unwrap_or("?".into());
        lines.push(String::new());
        lines.push(format!("platform {first}: {title} ({version}), from {}", driver.icd.name()));
        lines.extend(platform.problem.iter().map(|problem| format!("  FAILED: {problem}")));
        if platform.devices.is_empty() && platform.problem.is_none() {
            lines.push("  no devices".into());
        }
        for (second, answers) in platform.devices.iter().enumerate() {
            let title = name(answers).unwrap_or("?".into());
            lines.push(format!("  device {first}.{second}: {title}"));
            lines.extend(device(answers));
        }
    }
    lines.iter().map(|line| escape::line(line.as_bytes()) + "\n").collect()
}
