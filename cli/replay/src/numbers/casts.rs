//! Finds the type of the numbers behind a kernel's parameter. Libraries such as OpenCV pass all memory
//! as `uchar *` and cast it in the kernel, so for a pointer to bytes the casts decide.

use crate::numbers::element::Element;
use kernel::access::Declared;

/// None if it is unknown.
pub fn element(parameter: &Declared) -> Option<Element> {
    let declared = Element::parse(&parameter.ty);
    let is_bytes = declared.map_or(parameter.ty.contains("void"), |it| it.stride() == 1);
    let mut used = parameter.used_as.iter().copied();
    if !is_bytes || used.clone().all(|ty| ty.is_some_and(|it| it.size() == 1)) {
        return declared;
    }
    // Kernels that only move memory cast it to integers, whatever it holds.
    let only = used.next()?.filter(|it| it.is_floating() && used.next().is_none())?;
    Element::parse(only.name())
}

#[cfg(test)]
mod tests {
    use super::*;
    use model::{Kernel, Program};

    #[test]
    fn a_pointer_to_bytes_has_the_type_that_it_is_cast_to() {
        for (body, expected) in [
            ("p[i] = q[i] + 1;", Some("uchar")),
            ("*(global float *)(q + p[i]) = 1;", Some("uchar")),
            ("vstore4(v, 0, (global uchar *)(p + i));", Some("uchar")),
            ("*(global T *)(p + i * 16) = 1;", Some("float")),
            ("((global double *)&p[i])[0] = 1;", Some("double")),
            ("global uchar *const row = p + i, x = 0; *(global half *)row = 1;", Some("half")),
            ("store(i, p + 4);", Some("float")),
            ("*(global int *)p = 1;", None),
            ("*(global struct s *)p = s;", None),
            ("p[0] = 1; *(global float *)(p + 4) = 1;", None),
        ] {
            let source = format!(
                "void store(int i, global uchar *to) {{ ((global float *)to)[i] = 1; }}
                 kernel void k(global uchar *q, global uchar *p, int i, uchar4 v) {{
                     struct s {{ int a; }} s; {body} }}"
            );
            let mut kernel = Kernel::default();
            kernel.name = Some("k".into());
            kernel.program = Some(Program::of_source(&source, "-DT=float4").into());
            let found = element(&kernel.parameters()[1]).map(|it| it.to_string());
            assert_eq!(found.as_deref(), expected, "{body}");
        }
    }
}
