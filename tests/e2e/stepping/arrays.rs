//! `--watch`, `save` and `-o`. NumPy and OpenCV read the files back.

use super::{captured, relief};
use crate::support::*;
use serde_json::{Value, json};

#[track_caller]
fn assert_in_python(sandbox: &Sandbox, script: &str) {
    sandbox.command(&[&python(), "-c", &format!("import cv2, numpy as np\n{script}")]).ok();
}

#[test]
fn a_watch_has_the_shape_of_the_launch_and_shows_its_nans() {
    let sandbox = relief();
    let shown =
        sandbox.cltrace(&["replay", TRACE, "--watch", "16:lit", "-o", "lit.png"]).ok().stdout();
    assert!(
        shown.contains("in 307,200 of 307,200 work-items\n")
            && shown.ends_with("NaN: 1, at (401,187)\n"),
        "{shown}"
    );
    sandbox.cltrace(&["replay", TRACE, "--watch", "5:slope", "-o", "slope.npy"]).ok();
    assert_in_python(
        &sandbox,
        "picture, slope = cv2.imread('lit.png'), np.load('slope.npy')\n\
         assert np.argwhere((picture == [255, 0, 255]).all(2)).tolist() == [[187, 401]]\n\
         y, x = np.mgrid[1:479, 1:639]\n\
         assert slope.dtype == np.float32 and slope.shape == (480, 640, 2)\n\
         assert (slope[1:-1, 1:-1] == np.dstack([-4 * (x - 401), -4 * (y - 187)])).all()",
    );
    for (flags, words) in [
        (["--watch", "14:lit"], "`lit` is not declared before line 14"),
        (["--watch", "14:light"], "a watch takes a number or a vector"),
        (["--watch", "99:x"], "the program has no line 99"),
    ] {
        sandbox.cltrace(&[&["replay", TRACE][..], &flags].concat()).refuses(2, words);
    }
}

#[test]
fn a_watch_chooses_among_the_times_that_a_line_runs() {
    let source = "kernel void k(global const float *in, global int *out) {\nint id = get_global_id(0);\n\
        for (int i = 0; i < id; i++)\nout[id] += i;\n}\n";
    let sandbox = captured(Sandbox::on_pocl(), source, &["4", "2"]);
    let watch = |flags: &[&str]| -> Value {
        let argv =
            [&["replay", TRACE, "--launch", "k", "--json", "--watch", "4:10 * id + i"], flags]
                .concat();
        serde_json::from_slice(&sandbox.cltrace(&argv).ok().0.stdout).unwrap()
    };
    let second = watch(&["--nth", "2", "-o", "second.npy"]);
    assert_eq!(
        json!(["reached", "most_executions", "min", "max", "nth"].map(|key| &second[key])),
        json!([2, 3, {"value": 21, "at": [2]}, {"value": 31, "at": [3]}, 2])
    );
    assert_eq!(watch(&["--nth", "last", "-o", "last.csv"])["nth"], "last");
    assert_eq!(sandbox.read("last.csv"), b"x,value\n1,10\n2,21\n3,32\n");
    assert_in_python(
        &sandbox,
        "assert np.load('second.npy').tolist() == [0, 0, 21, 31] and np.load('second.mask.npy').tolist() == [0, 0, 1, 1]",
    );
}

#[test]
fn replay_writes_what_was_expected_what_came_and_their_difference() {
    let source = "kernel void k(global const float *in, global float *out) { out[get_global_id(0)] = in[get_global_id(0)]; }";
    let sandbox = captured(Sandbox::on_pocl(), source, &["12", "1"]);
    sandbox.write("other.cl", source.replace("]; }", "] + (get_global_id(0) == 6) * 0.5f; }"));
    for flags in [&["--launch", "k", "-o", "out.npy"][..], &["--all", "-o", "out.PNG"]] {
        let argv = [&["replay", TRACE, "--source", "other.cl", "--shape", "4x3"], flags].concat();
        assert_eq!(sandbox.cltrace(&argv).outcome().says("4x3 of float").status(), 1);
    }
    assert_in_python(
        &sandbox,
        "expected, got, difference = (np.load(f'out.{it}.npy') for it in ['expected', 'got', 'difference'])\n\
         assert (expected == 1 + np.arange(12).reshape(3, 4) / 4).all() and (difference == got - expected).all()\n\
         assert np.argwhere(difference).tolist() == [[1, 2]] == np.argwhere(cv2.imread('out.difference.PNG', 0)).tolist()",
    );
}

#[test]
fn the_hosts_prompt_saves_pictures_and_takes_expressions() {
    let (sandbox, app) =
        (Sandbox::on_pocl(), compile("relief", &["../examples/relief.c"], &["-lOpenCL"]));
    let script = "save height h.npy\nsave height h.png uchar[3] 10x10\nsave height h.npy 999x999\nnext\n\
        print light, isnan(shade[187 * 640 + 401])\nsave shade s.png 640x480\n";
    sandbox.write("script", script);
    sandbox
        .cltrace(&["debug", "-b", "kernel:relief", "--commands", "script", &app])
        .ok()
        .says("it has only 307,200 elements of float, too few for 999x999")
        .says(
            "light = {direction = (0.6, 0.8), ambient = 0.5}\nisnan(shade[187 * 640 + 401]) = 1\n",
        )
        .says("NaN is magenta (1 pixel)");
    assert_in_python(
        &sandbox,
        "height = np.load('h.npy')\n\
         assert height.shape == (480, 640) and height[187, 401] == 300000\n\
         assert cv2.imread('h.png')[:, :, ::-1].tobytes() == height.tobytes()[:300]",
    );
}
