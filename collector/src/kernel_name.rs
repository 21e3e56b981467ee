//! The readable forms of a kernel's name. SYCL names a kernel by a mangled C++ type.

use std::borrow::Cow;

/// The most characters of a short name, before its hash.
const SHORT: usize = 52;

/// The C++ name, if it is mangled.
pub fn demangled(name: &str) -> Option<String> {
    let symbol = cpp_demangle::Symbol::new(name.starts_with("_Z").then_some(name)?).ok()?;
    let whole = symbol.demangle().ok()?;
    Some(whole.strip_prefix("typeinfo name for ").unwrap_or(&whole).into())
}

fn without_namespaces(name: &str) -> String {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut kept = String::new();
    for part in name.replace("(anonymous namespace)::", "").split("::") {
        // A lambda is identified only by the function around it.
        if part.starts_with(is_word) && kept.ends_with(is_word) {
            kept.truncate(kept.trim_end_matches(is_word).len());
        } else if !kept.is_empty() {
            kept += "::";
        }
        kept += part;
    }
    kept.replace("unsigned ", "u")
}

/// A name that fits into a table. One that had to be cut ends with a hash of the whole, so that
/// different kernels keep different names, and a kernel has the same name in every trace.
pub fn short(name: &str) -> Cow<'_, str> {
    let Some(whole) = demangled(name) else { return name.into() };
    if whole.chars().count() <= SHORT {
        return whole.into();
    }
    let mut cut = without_namespaces(&whole);
    if let Some((end, _)) = cut.char_indices().nth(SHORT) {
        cut.replace_range(end.., "…");
    }
    format!("{cut}#{:06x}", crc32fast::hash(name.as_bytes()) >> 8).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_names_are_cut_and_stay_distinct() {
        assert_eq!([short("blur"), short("_ZTSN2ns4blurIfEE")], ["blur", "ns::blur<float>"]);
        let [one, other] = ['f', 'd'].map(|ty| {
            let name =
                format!("_ZTSN5dpctl6tensor7kernels3add17add_contig_kernelIjjjLj4ELj2E{ty}EE");
            short(&name).into_owned()
        });
        assert!(one.starts_with("add_contig_kernel<uint, uint, uint, "), "{one}");
        assert!(one != other && one.chars().count() <= SHORT + 8);
    }
}
