//! Reads the names and types of a kernel's parameters from its source. Drivers tell them only for
//! programs that were built with `-cl-kernel-arg-info`.

use super::Value;
use super::access::{self, Access, Macros};
use regex_lite::Regex;
use std::collections::HashMap;
use std::sync::LazyLock;

/// A kernel's parameter.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Declared {
    pub name: String,
    pub ty: String,
    pub access: Access,
}

/// Each kernel's parameters. One whose declaration the preprocessor may change has none.
pub fn kernels(source: &[u8]) -> HashMap<String, Option<Vec<Declared>>> {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        let attribute = r"__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)";
        Regex::new(&format!(r"(?s)/\*.*?\*/|//[^\n]*|\\\r?\n|{attribute}")).expect("it is valid")
    });
    static KERNEL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\b(?:__)?kernel\s+void\s+(\w+)\s*\(([^{;]*)\)").expect("it is valid")
    });
    let source = String::from_utf8_lossy(source);
    let source = NOISE.replace_all(&source, " ");
    let (mut kernels, macros) = (HashMap::new(), Macros::of(&source));
    for found in KERNEL.captures_iter(&source) {
        let mut params: Option<Vec<_>> = found[2].split(',').map(parameter).collect();
        let body = found.get(0).and_then(|head| access::body(&source[head.end()..]));
        for param in params.iter_mut().flatten().filter(|param| param.access == Access::Unknown) {
            if let Some(body) = &body {
                param.access = access::in_body(&param.name, body, &macros);
            }
        }
        // Two definitions that differ are in branches of an `#if`.
        let known = kernels.entry(found[1].to_owned()).or_insert_with(|| params.clone());
        let names = |all: &[Declared]| -> Vec<_> {
            all.iter().map(|param| (param.name.clone(), param.ty.clone())).collect()
        };
        known.take_if(|known| Some(names(known)) != params.as_deref().map(names));
        for (known, param) in known.iter_mut().flatten().zip(params.iter().flatten()) {
            if known.access != param.access {
                known.access = Access::Unknown;
            }
        }
    }
    kernels
}

fn parameter(text: &str) -> Option<Declared> {
    let text = Some(text.trim()).filter(|text| !text.contains(['#', '(', ')', '[']))?;
    let ty = text.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let words: Vec<_> = ty.split_whitespace().collect();
    (!words.is_empty() && ty.len() < text.len()).then(|| Declared {
        name: text[ty.len()..].into(),
        ty: words.join(" "),
        access: access::of_type(ty),
    })
}

/// A number type of OpenCL C: its scalar's name and size, and how many of those it has.
pub fn numeric(ty: &str) -> Option<(String, usize, usize)> {
    let words: Vec<_> =
        ty.split(' ').filter(|word| !["const", "private", "__private"].contains(word)).collect();
    let ty = words.join("").replace("unsigned", "u");
    let base =
        Some(ty.trim_end_matches(|c: char| c.is_ascii_digit())).filter(|it| !it.is_empty())?;
    let size = match base.strip_prefix('u').unwrap_or(base) {
        "char" => 1,
        "short" => 2,
        "int" | "" | "float" => 4,
        "long" | "double" => 8,
        _ => return None,
    };
    let lanes = ty[base.len()..].parse().unwrap_or(1);
    (1..=16).contains(&lanes).then(|| (base.into(), size, lanes))
}

/// The size of a number type of OpenCL C. A vector of three takes the room of four.
pub fn size_of(ty: &str) -> Option<usize> {
    numeric(ty).map(|(_, size, lanes)| size * lanes.next_power_of_two())
}

/// The number or vector in `bytes`, if `ty` is one of OpenCL C's and has that size.
pub fn number(ty: &str, bytes: &[u8]) -> Option<Value<'static>> {
    let (base, size, lanes) = numeric(ty).filter(|_| size_of(ty) == Some(bytes.len()))?;
    let mut values = bytes.chunks(size).take(lanes).map(|lane| {
        let word = super::decode::number(lane).unwrap_or(0);
        let spare = 64 - 8 * size;
        match &base[..] {
            // Through text, so that 0.1f shows as 0.1.
            "float" => {
                Value::Float(f32::from_bits(word as u32).to_string().parse().unwrap_or(f64::NAN))
            }
            "double" => Value::Float(f64::from_bits(word)),
            _ if base.starts_with('u') => Value::Uint(word),
            _ => Value::Int((word << spare) as i64 >> spare),
        }
    });
    if lanes == 1 { values.next() } else { Some(Value::List(values.collect())) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declarations_are_read_unless_the_preprocessor_may_change_them() {
        let found = kernels(
            b"// kernel void a(int no)\n__kernel __attribute__((reqd_work_group_size(1,1,1)))\n\
              void a(global const float *in, /* x, */ uint  n) {}\n\
              kernel void b(int x\n#if Y\n, int y\n#endif\n) {} kernel void c(ARGS) {}\n\
              #if Z\nkernel void d(int x) {}\n#else\nkernel void d(float x) {}\n#endif",
        );
        let a: Vec<_> = found["a"].iter().flatten().map(|p| (&p.ty[..], &p.name[..])).collect();
        assert_eq!(a, [("global const float *", "in"), ("uint", "n")]);
        assert_eq!([&found["b"], &found["c"], &found["d"]], [&None; 3]);
    }

    #[test]
    fn numbers_need_the_right_size() {
        assert_eq!(number("const float", &0.1f32.to_le_bytes()), Some(Value::Float(0.1)));
        assert_eq!(number("unsigned int", &[255; 4]), Some(Value::Uint(0xFFFF_FFFF)));
        assert_eq!(
            number("char3", &[1, 255, 3, 9]),
            Some(Value::List([1, -1, 3].map(Value::Int).into()))
        );
        assert_eq!((number("int", &[0; 8]), number("T", &[0; 4])), (None, None));
    }
}
