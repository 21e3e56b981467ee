//! The values in a record are those that Oclgrind's own debugger shows, for generated kernels.

use super::{captured, step_with};
use crate::support::*;
use fastrand::Rng;

const SEEDS: std::ops::Range<u64> = 0..4;
const STATEMENTS: usize = 8;
const ITEMS: &str = "3";

/// More than all work-items together come to the breakpoints.
const STOPS: usize = 1500;

const HEAD: &str = "\
typedef struct { uchar low; uint high[2]; } Pair;
uint mix_in(uint *to, uint value) {
    *to = *to * 31 + value;
    return value >> 3;
}
kernel void k(global const float *in, global uint *out) {
    uint a = get_global_id(0), b = 7, c = (uint)in[a + 8], t[4] = {1, 2, 3, 4}, *p = &b;
    short s = -5; float f = in[a], g = 0; uint4 v = (uint4)(a, 5, 6, 7); Pair pair = {1, {2, 3}};
";

const PRINT: &str = "print a b c s f g v t\n";

struct Generator {
    rng: Rng,
    lines: Vec<String>,
    /// The lines with a statement that has no other within it.
    simple: Vec<usize>,
}

impl Generator {
    fn pick(&mut self, all: &[&str]) -> String {
        all[self.rng.usize(..all.len())].into()
    }

    /// It has no side effect, and no undefined behaviour.
    fn value(&mut self, depth: u32) -> String {
        if depth == 0 {
            let number = format!("{}u", self.rng.u32(..100));
            return self.pick(&[
                "a",
                "b",
                "c",
                "(uint)s",
                "t[a & 3]",
                "t[2]",
                "v.y",
                "v.s3",
                "*p",
                "pair.high[b & 1]",
                "(uint)pair.low",
                &number,
            ]);
        }
        let [one, other] = [(); 2].map(|()| self.value(depth - 1));
        match self.rng.u32(..6) {
            0 => format!("({one} < {other} ? {one} : c)"),
            1 => format!("max({one}, {other})"),
            _ => format!("({one} {} {other})", self.pick(&["+", "-", "*", "^", "|"])),
        }
    }

    fn simple_statement(&mut self) -> String {
        let (value, operator) = (self.value(2), self.pick(&["=", "+=", "^=", "*=", "-="]));
        let target = self.pick(&[
            "a",
            "b",
            "c",
            "t[c & 3]",
            "t[1]",
            "*p",
            "v.z",
            "v.lo.y",
            "pair.high[a & 1]",
            "pair.low",
        ]);
        match self.rng.u32(..12) {
            0 => format!("p = {value} & 1 ? &c : t + (a & 3);"),
            1 => format!("mix_in({}, {value});", self.pick(&["&a", "p", "&t[3]", "pair.high + 1"])),
            2 => format!("v.{} {operator} v.xy + {value};", self.pick(&["wx", "hi", "odd", "zy"])),
            3 => self.pick(&[
                "a = b++ + --c;",
                "s--;",
                "++*p;",
                "t[b++ & 3] = c;",
                "v.w++;",
                "c = (a = b + 1, a * 2);",
            ]),
            4 => format!("s = (short)({value} & 0x7ff) - 1000;"),
            5 => format!("f = fract(({value} & 63) * 0.25f, &g);"),
            6 => format!("vstore2(v.zw + {value}, a & 1, t);"),
            7 => format!("(void)(a & 1 && (c += {value}));"),
            _ => format!("{target} {operator} {value};"),
        }
    }

    fn statements(&mut self, count: usize, depth: u32) {
        for _ in 0..count {
            let (test, kind) = (self.value(1), if depth == 0 { 9 } else { self.rng.u32(..10) });
            let parts = match kind {
                0 => vec![
                    format!("if ({test} & 2) {{"),
                    format!("}} else if ({test} & 4) {{"),
                    "} else {".into(),
                ],
                1 => vec![
                    format!("for (uint i = 0; i < 3; i++) {{\nb += i;"),
                    format!("if ({test} & 1)\ncontinue;"),
                ],
                2 => vec![
                    format!("switch ({test} & 3) {{\ncase 0:"),
                    "case 1:".into(),
                    "break;\ndefault:".into(),
                ],
                _ => {
                    let statement = self.simple_statement();
                    self.lines.push(statement);
                    self.simple.push(self.lines.len());
                    continue;
                }
            };
            for part in parts {
                self.lines.extend(part.lines().map(String::from));
                self.statements(2, depth - 1);
            }
            self.lines.push("}".into());
        }
    }
}

/// Each hit of a breakpoint, and each value. Oclgrind shows the lanes of a `uint4` as signed numbers.
fn observations(shown: &str) -> Vec<String> {
    let mut all = Vec::new();
    for line in shown.lines().map(|it| it.trim_start_matches("(oclgrind) ")) {
        let is_printed = |it: &(&str, &str)| PRINT.split_whitespace().any(|name| name == it.0);
        all.extend(line.split_once(" hit at ").map(|it| it.1.to_owned()));
        let Some((name, value)) = line.split_once(" = ").filter(is_printed) else { continue };
        let numbers = value.split(['(', '{', ',', '}', ')', ' ']).filter(|it| !it.is_empty());
        let numbers = numbers.map(|it| it.parse::<f64>().expect(line).rem_euclid(2f64.powi(32)));
        all.push(format!("{name} {:?}", numbers.collect::<Vec<_>>()));
    }
    all
}

#[test]
fn recorded_values_agree_with_oclgrinds() {
    for seed in SEEDS {
        let mut generator = Generator {
            rng: Rng::with_seed(seed),
            lines: HEAD.lines().map(Into::into).collect(),
            simple: Vec::new(),
        };
        generator.statements(STATEMENTS, 2);
        let source = generator.lines.join("\n")
            + "\nout[get_global_id(0)] = a + b + c + s + t[0] + v.x;\n}\n";
        let breakpoints: String =
            generator.simple.iter().map(|line| format!("break {line}\n")).collect();
        let script = |stops| breakpoints.clone() + &format!("continue\n{PRINT}").repeat(stops);

        let sandbox = captured(
            if seed % 2 == 0 { Sandbox::on_pocl() } else { Sandbox::on_intel() },
            &source,
            &[ITEMS, "1"],
        );
        let commands = std::fs::File::open(sandbox.write("commands", script(STOPS))).unwrap();
        let argv = [
            "oclgrind",
            "--interactive",
            &program("one_kernel"),
            "k.cl",
            ITEMS,
            "1",
            "-cl-opt-disable",
        ];
        let expected = observations(&sandbox.command(&argv).stdin(commands).ok().stdout());
        // Oclgrind stops on a line again when a call returns to it.
        let mut each: Vec<_> = expected.chunk_by(|_, next| !next.starts_with("line")).collect();
        each.dedup_by_key(|stop| stop[0].clone());
        let (stops, expected) = (each.len(), each.concat());
        assert!((3 * STATEMENTS..STOPS).contains(&stops), "seed {seed} has {stops} stops");

        let shown = step_with(&sandbox, &["--launch", "k"], &(script(stops) + "continue\n"));
        let got = observations(&shown);
        let first = expected.iter().zip(&got).position(|(one, other)| one != other);
        assert_eq!(
            first.map(|it| [&expected[it.saturating_sub(12)..=it], &got[it..=it]]),
            None,
            "seed {seed}:\n{source}"
        );
        assert!(
            got.len() == expected.len()
                && shown.contains("The kernel has finished")
                && !shown.contains("note:"),
            "seed {seed}"
        );
    }
}
