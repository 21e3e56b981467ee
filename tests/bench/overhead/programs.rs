//! Real programs, from their start to their end, and the size of a trace.

use crate::race::{Timer, race};
use crate::stage::Stage;
use anyhow::Result;

const FFMPEG: &str = "ffmpeg -nostdin -v error -init_hw_device opencl=o:0.0 -filter_hw_device o \
    -f lavfi -i testsrc2=s=320x240:d=10 \
    -vf format=yuv420p,hwupload,unsharp_opencl,hwdownload,format=yuv420p -f md5 -";

pub fn measure(stage: &Stage) -> Result<()> {
    let python = &stage.python()?[..];
    for (title, argv) in [
        ("ffmpeg", FFMPEG.split_whitespace().collect()),
        ("OpenCV", vec!["env", "OPENCV_OPENCL_DEVICE=:CPU:", python, "opencv_filters.py"]),
        ("pyopencl", vec![python, "pyopencl_arrays.py", "3000"]),
    ] {
        let mut all = [
            stage.untraced("untraced", &argv),
            stage.preloaded("preloaded", None, &argv),
            stage.under_run(&argv),
            stage.untraced("untraced again", &argv),
        ];
        race(stage, title, Timer::Wall, &mut all)?;
        let [preloaded, run, again] = [1, 2, 3].map(|index| all[index].percent_over(&all[0]));
        let calls = &all[1].summary["calls"];
        println!("{calls} calls; preloaded: {preloaded}; run: {run}; untraced again: {again}");
    }

    let argv = ["clpeak", "--kernel-latency"];
    let mut all =
        vec![stage.untraced("untraced", &argv), stage.preloaded("preloaded", None, &argv)];
    all.extend(stage.under_peer(&argv)?);
    race(stage, &argv.join(" "), Timer::Wall, &mut all)?;
    if let [_, ours, peer] = &all[..] {
        println!("cltrace writes 1/{:.1} of the peer's", peer.bytes.median() / ours.bytes.median());
    }
    Ok(())
}
