//! Holds the front end for OpenCL C against clang: types, layouts, and that rewritten kernels build.

mod clang;
mod oracle;

use clang::Source;
use std::path::{Path, PathBuf};

fn here() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/front_end")
}

#[test]
fn every_construct_has_clangs_type_and_layout() {
    for options in ["-cl-std=CL1.2", "-cl-std=CL2.0", "-cl-std=CL3.0 -cl-single-precision-constant"]
    {
        let checked = oracle::check(&Source::file(&here().join("constructs.cl"), options));
        assert!(checked.kernels == 4 && checked.types > 250 && checked.records >= 9, "{checked:?}");
    }
}

#[test]
fn darktables_programs_build_again() {
    let folder = Path::new("/usr/share/darktable/kernels");
    let files = std::fs::read_dir(folder)
        .expect("tests/run.sh installs darktable")
        .map(|it| it.unwrap().path());
    let programs: Vec<_> = files.filter(|it| it.extension().is_some_and(|it| it == "cl")).collect();
    let options = format!(
        "-triple nvptx64 -cl-ext=+all -cl-fast-relaxed-math -DNVIDIA_SM_20=1 -I{}",
        folder.display()
    );
    let kernels: usize =
        programs.iter().map(|it| oracle::check(&Source::file(it, &options)).kernels).sum();
    assert!(programs.len() > 30 && kernels > 250, "{} programs, {kernels} kernels", programs.len());
}

/// `HASHCAT_PROGRAMS` names other files to take.
#[test]
fn hashcats_common_modes_build_again() {
    let folder = Path::new("/usr/share/hashcat/OpenCL");
    let common = "m00000_a0-pure m00000_a3-optimized m00100_a1-pure m00500-optimized m01000_a0-optimized \
                  m01400_a3-pure m01700_a3-optimized m03200-pure m22000-pure markov_le shared amp_a0";
    let names = std::env::var("HASHCAT_PROGRAMS").unwrap_or(common.into());
    for (number, name) in names.split_whitespace().enumerate() {
        let options = format!(
            "-D KERNEL_STATIC -D INCLUDE_PATH={0} -I {0} -D XM2S(x)=#x -D M2S(x)=XM2S(x) -D LOCAL_MEM_TYPE=1 -D VENDOR_ID=64 \
             -D CUDA_ARCH=0 -D VECT_SIZE={1} -D DEVICE_TYPE=4 -D DGST_R0=0 -D DGST_R1=3 -D DGST_R2=2 -D DGST_R3=1 \
             -D DGST_ELEM=4 -D KERN_TYPE=0 -D ATTACK_EXEC=11 -D ATTACK_KERN=3 -D ATTACK_MODE=3 -D FIXED_LOCAL_SIZE=8 -cl-std=CL1.2",
            folder.display(),
            [1, 4][number % 2]
        );
        let checked = oracle::check(&Source::file(&folder.join(format!("{name}.cl")), &options));
        assert!(checked.kernels > 0 && checked.records > 10, "{name}: {checked:?}");
    }
}
