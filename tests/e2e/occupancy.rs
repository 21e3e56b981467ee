//! Occupancy on AMD's and Intel's GPUs. The vendors' compilers make real binaries, and the mock driver
//! serves either those or, through the vendor's queries, the figures that the compiler printed.

use crate::support::*;
use regex_lite::Regex;
use serde_json::{Value, json};

/// Runs `launches_kernels`, and returns the commands.
fn launch(sandbox: &Sandbox, made_from: &str, launches: &[String]) -> Vec<Value> {
    let app = program("launches_kernels");
    let launches = launches.iter().map(String::as_str);
    sandbox.traced(&[&*app, made_from].into_iter().chain(launches).collect::<Vec<_>>()).ok();
    sandbox.dump().assert_whole().of_type("command").into_iter().cloned().collect()
}

fn figure(text: &str, label: &str) -> Option<u64> {
    let pattern = Regex::new(&format!(r"{} *(\d+)", regex_lite::escape(label))).unwrap();
    Some(pattern.captures(text)?[1].parse().unwrap())
}

/// A code object, with clang's remarks on each kernel.
struct CodeObject {
    path: String,
    kernels: Vec<(String, String)>,
    lanes: u64,
    _directory: Sandbox,
}

impl CodeObject {
    /// Most work-groups have four wavefronts. Those fill SIMDs evenly, as the compiler assumes.
    fn compile(target: &str, lanes: u64, flags: &[&str]) -> Self {
        let directory = Sandbox::on_mock();
        let path = text(directory.path("kernels.o"));
        let mut clang =
            directory.command(&["clang-19", "-target", "amdgcn-amd-amdhsa", "-O2", "-c"]);
        clang.args(["-nogpulib", "-cl-no-stdinc", "-Rpass-analysis=kernel-resource-usage"]);
        clang.args([format!("-mcpu={target}"), format!("-DITEMS={}", 4 * lanes)]).args(flags);
        clang.arg(repository("tests/programs/amd_kernels.cl")).args(["-o", &path]);
        let remarks = clang.ok().stderr();
        let kernels = remarks.split("Function Name: ").skip(1);
        let kernels = kernels.map(|it| (it.split(' ').next().unwrap().into(), it.into())).collect();
        Self { path, kernels, lanes, _directory: directory }
    }

    fn launches(&self) -> Vec<String> {
        let launch = |(name, _): &(String, _)| {
            let waves =
                [("one_wavefront", 1), ("two_wavefronts", 2)].into_iter().find(|it| it.0 == name);
            format!("{name},65536,{}", self.lanes * waves.map_or(4, |it| it.1))
        };
        self.kernels.iter().map(launch).collect()
    }

    /// On CDNA 2 and later the accumulation registers follow the others; on CDNA 1 they lie beside them.
    fn registers(target: &str, remarks: &str) -> u64 {
        let vector = figure(remarks, " VGPRs:").unwrap();
        match figure(remarks, "AGPRs:").unwrap_or(0) {
            accumulation @ 1.. if target != "gfx908" => vector.next_multiple_of(4) + accumulation,
            accumulation => vector.max(accumulation),
        }
    }

    /// As `MOCK_KERNELS` takes them.
    fn answers(&self, target: &str) -> String {
        let entry = |(name, remarks): &(String, String)| {
            let [scalar, local] =
                ["SGPRs:", "[bytes/block]:"].map(|it| figure(remarks, it).unwrap());
            format!(" {name}={},{},{scalar},{local}", self.lanes, Self::registers(target, remarks))
        };
        self.kernels.iter().map(entry).collect()
    }

    #[track_caller]
    fn assert_agrees(&self, target: &str, commands: &[Value], knows_spills: bool) {
        let waves = |remarks: &str| figure(remarks, "[waves/SIMD]:").unwrap();
        // The first kernel needs next to nothing.
        let most = waves(&self.kernels[0].1);
        assert!(commands.len() == self.kernels.len() && commands.len() >= 19);
        for (command, (name, remarks)) in commands.iter().zip(&self.kernels) {
            let limit = match &name[..3] {
                _ if waves(remarks) == most => "wavefronts",
                "sca" => "scalar registers",
                "loc" => "local memory",
                "two" => "work-groups",
                _ => "registers",
            };
            let expected = json!({
                "occupancy": waves(remarks) as f64 / most as f64,
                "occupancy_limit": limit,
                "registers": Self::registers(target, remarks),
                "scalar_registers": figure(remarks, "SGPRs:"),
                "local_memory_bytes": figure(remarks, "[bytes/block]:"),
                "sub_group_size": self.lanes,
                "spill_bytes": knows_spills.then(|| 4 * figure(remarks, "VGPRs Spill:").unwrap()),
            });
            for (key, value) in expected.as_object().unwrap() {
                assert_eq!(&command[key], value, "{key} of {name} on {target}");
            }
        }
    }
}

fn amd_agrees_with_clang(targets: &[&str], lanes: u64, flags: &[&str]) {
    for target in targets {
        let code = CodeObject::compile(target, lanes, flags);
        // Without a name of the instruction set, the binary has to tell that too.
        let serves_binary =
            Sandbox::on_mock().with("MOCK_FAULTS", "amd").with("MOCK_BINARY", &code.path);
        code.assert_agrees(target, &launch(&serves_binary, "source", &code.launches()), true);
        let answers_queries = Sandbox::on_mock()
            .with("MOCK_FAULTS", "amd")
            .with("MOCK_DEVICE_NAME", &format!("{target}:xnack-"))
            .with("MOCK_KERNELS", &code.answers(target));
        code.assert_agrees(target, &launch(&answers_queries, "source", &code.launches()), false);
    }
}

#[test]
fn gcn_agrees_with_clang() {
    amd_agrees_with_clang(&["gfx700", "gfx803", "gfx900", "gfx906"], 64, &[]);
}

#[test]
fn cdna_agrees_with_clang() {
    amd_agrees_with_clang(&["gfx908", "gfx90a", "gfx942"], 64, &["-DHAS_AGPRS"]);
}

#[test]
fn rdna_agrees_with_clang() {
    let targets = ["gfx1010", "gfx1030", "gfx1100", "gfx1102", "gfx1150", "gfx1151", "gfx1201"];
    amd_agrees_with_clang(&targets, 32, &[]);
    amd_agrees_with_clang(&["gfx1010", "gfx1030", "gfx1100"], 64, &["-mwavefrontsize64"]);
}

/// A compute unit has two SIMDs, and a work-group of four wavefronts needs two places on each.
#[test]
fn rdna_in_cu_mode_has_half_the_local_memory() {
    let code = CodeObject::compile("gfx1030", 32, &["-mcumode"]);
    let sandbox = Sandbox::on_mock().with("MOCK_FAULTS", "amd").with("MOCK_BINARY", &code.path);
    let (_, remarks) = code.kernels.iter().find(|(name, _)| name == "local24k").unwrap();
    let commands = launch(&sandbox, "source", &["local24k,65536,128".into()]);
    assert_eq!(figure(remarks, "[waves/SIMD]:"), Some(4));
    assert_eq!(commands[0]["occupancy"], 4.0 / 16.0);
}

#[test]
fn every_output_has_the_figures_however_the_program_was_made() {
    let code = CodeObject::compile("gfx906", 64, &["-mcode-object-version=4"]);
    let sandbox = Sandbox::on_mock().with("MOCK_FAULTS", "amd").with("MOCK_BINARY", &code.path);
    let launches = ["vector65,65536,256".into(), "spills,65536,0".into()];
    for made_from in ["source", "binary", "il"] {
        let commands = launch(&sandbox, made_from, &launches);
        assert_eq!(
            (&commands[0]["occupancy"], &commands[1]["occupancy"]),
            (&json!(0.3), &Value::Null)
        );
        assert!(number(&commands[1]["spill_bytes"]) > 0);
    }
    let kernels = &sandbox.summary()["kernels"];
    assert_eq!(kernels[0]["occupancy_unknown"], "the driver chose the local size");
    assert_eq!((&kernels[1]["registers"], &kernels[1]["occupancy"]), (&json!(65), &json!(0.3)));
    let summary = sandbox.cltrace(&["summary", TRACE]).ok().stdout();
    let line = Regex::new(r"vector65 .* 65 \+ \d+ scalar .* 30\S*%, limited by registers").unwrap();
    assert!(line.is_match(&summary), "{summary}");
    sandbox.cltrace(&["convert", TRACE, "-o", "t.csv"]).ok();
    assert!(String::from_utf8(sandbox.read("t.csv")).unwrap().contains(",65,0,0.3,registers,"));
    crate::reports::drive(&sandbox, &[TRACE], "occupancy", "");
}

#[test]
fn a_binary_is_fetched_once_and_only_its_metadata_is_kept() {
    let code = CodeObject::compile("gfx1030", 32, &[]);
    let mut binary = std::fs::read(&code.path).unwrap();
    binary.extend(std::iter::repeat_with(|| fastrand::u8(..)).take(20 << 20));
    let sandbox = Sandbox::on_mock().with("MOCK_FAULTS", "amd,tells-of-programs");
    let path = sandbox.write("large.o", binary);
    let sandbox = sandbox.with("MOCK_BINARY", &path);
    let argv = [&program("launches_kernels"), "source", "light,64,64", "vector200,128,128"];
    assert_eq!(sandbox.preloaded(&argv).ok().stdout(), "binary given\n");
    assert!(sandbox.read(TRACE).len() < 32 << 10);
    assert_eq!(sandbox.dump().of_type("command")[1]["registers"], 200);
}

#[test]
fn a_binary_that_cannot_be_read_leaves_the_occupancy_unknown() {
    let whole = std::fs::read(&CodeObject::compile("gfx1030", 32, &[]).path).unwrap();
    let note = whole.windows(6).position(|bytes| bytes == b"AMDGPU").unwrap();
    let mut scrambled = whole.clone();
    scrambled[note + 8..note + 400].fill(0xDD);
    for binary in [&b"no ELF"[..], &whole[..whole.len() / 2], &scrambled] {
        let sandbox = Sandbox::on_mock().with("MOCK_FAULTS", "amd");
        let path = sandbox.write("damaged.o", binary);
        let sandbox = sandbox.with("MOCK_BINARY", &path);
        launch(&sandbox, "source", &["light,64,64".into()]);
        let reason = &sandbox.summary()["kernels"][0]["occupancy_unknown"];
        assert_eq!(reason, "the driver does not tell enough");
    }
}

/// `core` is as `MOCK_XE_CORE` takes it. Each case has a kernel, its local size, the resident
/// threads and the limit. `ocloc` prints no occupancy, so those are worked out by hand.
fn intel_agrees_with_ocloc(
    device: &str,
    options: &str,
    core: &str,
    cases: &[(&str, u64, u64, &str)],
) {
    let directory = Sandbox::on_mock();
    let mut ocloc =
        directory.command(&["ocloc", "compile", "--format", "zebin", "-device", device]);
    ocloc.args(["-output", "kernels", "-output_no_suffix", "-options", options, "-file"]);
    let log = ocloc.arg(repository("tests/programs/intel_kernels.cl")).ok().stdout();
    let registers = figure(&log, "kernel spills  compiled SIMD32 allocated").unwrap();
    let binary = text(directory.path("kernels"));
    let ze_info = directory.command(&["readelf", "-p", ".ze_info", &binary]).ok().stdout();
    let needs = |kernel: &str| {
        let mut entries = ze_info.split("- name:");
        let entry = entries.find(|it| it.trim_start().starts_with(kernel)).unwrap();
        let scratch = entry.split_once("scratch").and_then(|(_, rest)| figure(rest, "size:"));
        assert_eq!(scratch.is_some(), log.contains(&format!("kernel {kernel} ")));
        [figure(entry, "simd_size:"), figure(entry, "slm_size:"), scratch].map(|it| it.unwrap_or(0))
    };
    let answers = cases.iter().map(|(kernel, ..)| {
        let [width, local, spills] = needs(kernel);
        format!(" {kernel}={width},{registers},0,{local},{spills}")
    });
    let answers: String = answers.collect();
    let launches: Vec<_> = cases.iter().map(|it| format!("{},65536,{}", it.0, it.1)).collect();
    let slots: u64 = core.split(',').skip(1).take(2).map(|it| it.parse::<u64>().unwrap()).product();
    for (source, value) in [("MOCK_BINARY", &binary), ("MOCK_KERNELS", &answers)] {
        let faults = if device == "pvc" { "intel" } else { "intel,paired-eus" };
        let sandbox = Sandbox::on_mock().with("MOCK_FAULTS", faults).with("MOCK_XE_CORE", core);
        let commands = launch(&sandbox.with(source, value), "il", &launches);
        assert_eq!(commands.len(), cases.len());
        for (command, &(kernel, _, threads, limit)) in commands.iter().zip(cases) {
            let keys = ["sub_group_size", "local_memory_bytes", "spill_bytes"];
            assert_eq!(keys.map(|key| number(&command[key])), needs(kernel), "{kernel}, {source}");
            assert_eq!(command["registers"], registers);
            // No query tells of barriers.
            if (limit, source) != ("barriers", "MOCK_KERNELS") {
                let found = (&command["occupancy"], &command["occupancy_limit"]);
                let expected = (&json!(threads as f64 / slots as f64), &json!(limit));
                assert_eq!(found, expected, "{kernel}, {source}");
            }
        }
    }
}

#[test]
fn xe_lp_agrees_with_ocloc() {
    let cases = [
        ("narrow", 256, 112, "threads"),
        ("narrow", 512, 96, "threads"),
        ("wide", 512, 112, "threads"),
        // 20 KiB are rounded up to 32, of 64.
        ("local20k", 256, 32, "local memory"),
        ("local1k", 32, 64, "barriers"),
        ("spills", 64, 112, "threads"),
    ];
    intel_agrees_with_ocloc("tgllp", "-cl-std=CL1.2", "12.0,16,7,64", &cases);
}

#[test]
fn xe_hpg_agrees_with_ocloc() {
    let cases = [
        ("narrow", 768, 96, "threads"),
        // A core has 128 KiB, although a work-group may have only 64.
        ("local20k", 256, 64, "local memory"),
        ("local1k", 16, 32, "barriers"),
        ("spills", 1024, 128, "threads"),
    ];
    intel_agrees_with_ocloc("acm-g10", "-cl-std=CL1.2", "12.55,16,8,64", &cases);
}

#[test]
fn xe_hpc_agrees_with_ocloc() {
    // 20 KiB are rounded up to 24, of 128.
    let cases = [("wide", 256, 64, "threads"), ("local20k", 64, 20, "local memory")];
    intel_agrees_with_ocloc("pvc", "-cl-std=CL1.2", "12.60,8,8,128", &cases);
    let cases = [("wide", 256, 32, "registers"), ("spills", 768, 24, "registers")];
    intel_agrees_with_ocloc("pvc", "-cl-intel-256-GRF-per-thread", "12.60,8,8,128", &cases);
}

#[test]
fn a_clone_has_the_local_memory_of_its_original() {
    let sandbox = Sandbox::on_pocl();
    sandbox.traced(&[&program("clones_kernel")]).ok();
    let dump = sandbox.dump();
    let commands = dump.of_type("command");
    assert_eq!([0, 1].map(|index| number(&commands[index]["local_memory_bytes"])), [1024; 2]);
}
