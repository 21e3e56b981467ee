//! The caches in which well-known applications keep the binaries of their programs. A run that finds its
//! programs there never shows their sources.

use crate::Site;

pub struct Cache {
    pub owner: &'static str,
    /// Parts of the module's path, the file's path or the function's name in a frame of the owner's.
    signs: &'static [&'static str],
    pub bypass: Bypass,
}

/// How to make an application build from source.
pub enum Bypass {
    /// Set this environment variable to this value.
    Variable(&'static str, &'static str),
    /// Delete these files before the run.
    Delete(&'static str),
}

#[rustfmt::skip]
pub static CACHES: &[Cache] = {
    use Bypass::*;
    &[
        Cache { owner: "pyopencl", signs: &["/pyopencl/"], bypass: Variable("PYOPENCL_NO_CACHE", "1") },
        Cache { owner: "OpenCV", signs: &["/cv2", "/libopencv_"], bypass: Variable("OPENCV_OPENCL_CACHE_ENABLE", "0") },
        Cache { owner: "tinygrad", signs: &["/tinygrad/"], bypass: Variable("CCACHE", "0") },
        Cache { owner: "hashcat", signs: &["/hashcat", "/libhashcat"], bypass: Delete("its `kernels` folder, usually ~/.cache/hashcat/kernels") },
        Cache { owner: "darktable", signs: &["/libdarktable"], bypass: Delete("~/.cache/darktable/cached_*kernels_for_*") },
        Cache { owner: "Boost.Compute", signs: &["boost::compute::"], bypass: Delete("~/.boost_compute") },
    ]
};

impl Cache {
    /// The cache of the code with this path or name.
    pub fn of_code(name: &str) -> Option<&'static Self> {
        CACHES.iter().find(|cache| cache.signs.iter().any(|sign| name.contains(sign)))
    }

    /// The cache of the code that made a call.
    pub fn of_site(site: &Site) -> Option<&'static Self> {
        let names =
            site.location().frames.iter().flat_map(|it| [&it.module, &it.file, &it.function]);
        names.flatten().find_map(|name| Self::of_code(name))
    }
}

/// The end of a sentence that says that a program was made from a binary: how to get at its source.
pub fn advice(cache: Option<&Cache>) -> String {
    let Some(Cache { owner, bypass, .. }) = cache else {
        let switches = CACHES.iter().filter_map(|cache| match cache.bypass {
            Bypass::Variable(name, value) => Some(format!("{name}={value} for {}", cache.owner)),
            Bypass::Delete(_) => None,
        });
        let switches = switches.collect::<Vec<_>>().join(", ");
        return format!(
            "; if it keeps a cache of programs, empty that or switch it off ({switches})"
        );
    };
    match bypass {
        Bypass::Variable(name, value) => {
            format!(", probably from {owner}'s cache; run it with {name}={value}")
        }
        Bypass::Delete(files) => {
            format!(", probably from {owner}'s cache; before the run, delete {files}")
        }
    }
}
