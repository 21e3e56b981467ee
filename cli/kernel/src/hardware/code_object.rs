//! Decodes what AMD's and Intel's compilers write into a binary about its kernels.

use super::{Gfx, Resources};
use serde::Deserialize;

/// The bytes of a vector register in one work-item.
const VGPR_BYTES: u64 = 4;

#[derive(Deserialize)]
struct CodeObject {
    #[serde(rename = "amdhsa.target")]
    target: Option<String>,
    #[serde(rename = "amdhsa.kernels")]
    kernels: Vec<AmdKernel>,
}

#[derive(Deserialize)]
struct AmdKernel {
    #[serde(rename = ".name")]
    name: String,
    /// With the accumulation registers, where those take room from it.
    #[serde(rename = ".vgpr_count")]
    vgprs: Option<u64>,
    #[serde(rename = ".sgpr_count")]
    sgprs: Option<u64>,
    #[serde(rename = ".vgpr_spill_count")]
    spilled_vgprs: Option<u64>,
    #[serde(rename = ".group_segment_fixed_size")]
    local_memory: Option<u64>,
    #[serde(rename = ".private_segment_fixed_size")]
    private_memory: Option<u64>,
    #[serde(rename = ".wavefront_size")]
    wavefront_size: Option<u64>,
    #[serde(rename = ".workgroup_processor_mode")]
    wgp_mode: Option<Flag>,
}

/// Compilers have written both.
#[derive(Deserialize)]
#[serde(untagged)]
enum Flag {
    Bool(bool),
    Number(u64),
}

/// The kernels in the MessagePack note of one of AMD's code objects.
pub fn amd(note: &[u8]) -> Option<Vec<(String, Resources)>> {
    let CodeObject { target, kernels } = rmp_serde::from_slice(note).ok()?;
    let target = target.and_then(|target| Gfx::of_target(&target));
    let kernels = kernels.into_iter().map(|kernel| {
        let resources = Resources {
            local_memory: kernel.local_memory,
            private_memory: kernel.private_memory,
            registers: kernel.vgprs,
            scalar_registers: kernel.sgprs,
            spills: kernel.spilled_vgprs.map(|count| count.saturating_mul(VGPR_BYTES)),
            sub_group_size: kernel.wavefront_size,
            wgp_mode: kernel.wgp_mode.map(|flag| match flag {
                Flag::Bool(is_on) => is_on,
                Flag::Number(number) => number != 0,
            }),
            target,
            ..Resources::default()
        };
        (kernel.name, resources)
    });
    Some(kernels.collect())
}

#[derive(Deserialize)]
struct ZeInfo {
    kernels: Vec<IntelKernel>,
}

#[derive(Deserialize)]
struct IntelKernel {
    name: String,
    execution_env: ExecutionEnv,
    #[serde(default)]
    per_thread_memory_buffers: Vec<ThreadMemory>,
}

/// The compiler leaves out what is zero.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ExecutionEnv {
    grf_count: Option<u64>,
    simd_size: Option<u64>,
    slm_size: u64,
    barrier_count: u64,
    spill_size: Option<u64>,
    private_size: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ThreadMemory {
    r#type: String,
    usage: String,
    slot: u64,
    size: u64,
}

/// The kernels in the `.ze_info` section, which is YAML, of one of Intel's binaries.
pub fn intel(section: &[u8]) -> Option<Vec<(String, Resources)>> {
    let text = String::from_utf8_lossy(crate::words::up_to_nul(section));
    // The default limits on a document's size would refuse a program of a few thousand kernels.
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            max_total_scalar_bytes: usize::MAX,
        },
    };
    let ZeInfo { kernels } = serde_saphyr::from_str_with_options(&text, options).ok()?;
    let kernels = kernels.into_iter().map(|kernel| {
        let env = kernel.execution_env;
        // Before `spill_size` came, the first slot of scratch memory stood for the spills.
        let in_scratch = kernel
            .per_thread_memory_buffers
            .iter()
            .find(|it| it.r#type == "scratch" && it.slot == 0 && it.usage != "private_space")
            .filter(|_| env.private_size.is_none());
        // Before `private_size` came, only a buffer of its own told of a work-item's private arrays.
        let mut buffers = kernel.per_thread_memory_buffers.iter();
        let in_global = buffers.find(|it| it.r#type == "global" && it.usage == "private_space");
        let resources = Resources {
            local_memory: Some(env.slm_size),
            private_memory: env.private_size.or(in_global.map(|it| it.size)),
            registers: env.grf_count,
            spills: env.spill_size.or(in_scratch.map(|it| it.size)).or(Some(0)),
            sub_group_size: env.simd_size,
            barriers: Some(env.barrier_count),
            ..Resources::default()
        };
        (kernel.name, resources)
    });
    Some(kernels.collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn spills_are_told_apart_from_private_memory_in_the_same_scratch_space() {
        let spills = |sizes: &str| {
            let text = format!(
                "kernels:\n- name: k\n  execution_env: {{simd_size: 16, {sizes}}}\n  \
                 per_thread_memory_buffers:\n  - {{type: scratch, usage: single_space, size: 4096}}\n"
            );
            super::intel(text.as_bytes()).unwrap()[0].1.spills
        };
        assert_eq!(spills("spill_size: 1024, private_size: 3072"), Some(1024));
        assert_eq!(spills("private_size: 4096"), Some(0));
        assert_eq!(spills("grf_count: 128"), Some(4096));
    }

    #[test]
    fn an_older_binary_tells_private_memory_by_its_buffer() {
        let text = "kernels:\n- name: k\n  execution_env: {simd_size: 8}\n  per_thread_memory_buffers:\n  \
                    - {type: global, usage: private_space, size: 2000}\n";
        assert_eq!(super::intel(text.as_bytes()).unwrap()[0].1.private_memory, Some(2000));
    }

    #[test]
    fn a_program_may_have_very_many_kernels() {
        let kernel = |number| {
            let arguments = "  - {arg_type: arg_bypointer, offset: 0, size: 8}\n".repeat(8);
            format!(
                "- name: k{number}\n  execution_env: {{grf_count: 128}}\n  payload_arguments:\n{arguments}"
            )
        };
        let text = format!("kernels:\n{}", (0..6000).map(kernel).collect::<String>());
        assert_eq!(super::intel(text.as_bytes()).unwrap().len(), 6000);
    }

    #[test]
    fn damaged_metadata_describes_no_kernel() {
        for bytes in
            [&b""[..], b"\x81\xAEamdhsa.kernels\xDD\xFF\xFF\xFF\xFF", &b"- ".repeat(100_000)]
        {
            assert!(super::amd(bytes).is_none() && super::intel(bytes).is_none());
        }
    }
}
