//! Puts the numbers of a fault into words.

use super::results::{Fault, Geometry};
use super::runtime::{self, FaultKind, IS_GUESSED, IS_LOCAL, OBJECT_NUMBER};
use super::sites::{Operation, Site, Sites};
use crate::syntax::Scalar;
use crate::syntax::builtins::Mode;

/// An entry of the table of faults.
pub struct Report<'a> {
    pub kind: FaultKind,
    pub site: &'a Site,
    /// As `runtime.cl` and `shadows.cl` give them for the kind.
    pub details: [u64; 4],
    pub group: u64,
    pub sites: &'a Sites,
    pub geometry: &'a Geometry<'a>,
}

fn verb(mode: Mode) -> &'static str {
    match mode {
        Mode::Read | Mode::AtomicRead => "reads",
        Mode::Write | Mode::AtomicWrite => "writes",
        Mode::Update | Mode::AtomicUpdate => "updates",
    }
}

fn number(bits: u64, scalar: Scalar) -> String {
    match scalar {
        Scalar::Half => format!("{:?}", half::f16::from_bits(bits as u16).to_f32()),
        Scalar::Float => format!("{:?}", f32::from_bits(bits as u32)),
        Scalar::Double => format!("{:?}", f64::from_bits(bits)),
        _ if scalar.is_unsigned() => bits.to_string(),
        _ => (bits as i64).to_string(),
    }
}

/// Names the element that an access is at, as `tile[64]`, and fills in the fault's fields for it. The second
/// text is the object's size, as `, of 64`.
fn element(report: &Report, fault: &mut Fault) -> (String, String) {
    let [object, offset, size, _] = report.details;
    let (position, offset) = ((object & OBJECT_NUMBER) as usize, offset as i64);
    let Some(named) = position.checked_sub(1).and_then(|it| report.sites.objects.get(it)) else {
        return match (object & IS_GUESSED, size) {
            (0, 0) => (
                format!("address {offset:#x}"),
                ", through a pointer that is null or was never set".into(),
            ),
            (0, _) => (format!("address {offset:#x}"), String::new()),
            _ => (format!("byte {offset} of an allocation"), format!(", of {size}")),
        };
    };
    let element_bytes =
        named.element_bytes.unwrap_or(size / named.length.unwrap_or(1).max(1)).max(1);
    let (mut index, length) = (offset.div_euclid(element_bytes as i64), size / element_bytes);
    if matches!(report.kind, FaultKind::Outside | FaultKind::InAnother) && offset >= 0 {
        // It may begin inside, and end outside.
        index = index.max(length as i64);
    }
    (fault.memory, fault.index, fault.length) =
        (Some(named.name.to_string()), Some(index), Some(length));
    fault.parameter = (position <= report.sites.parameters).then_some(position as u32 - 1);
    let space = named.space.name();
    match (fault.parameter, named.length, size) {
        (Some(_), _, 0) => {
            (format!("{}[{index}]", named.name), ", but that argument is null".into())
        }
        (None, None, _) if index == 0 => (named.name.to_string(), String::new()),
        (None, None, _) => {
            (format!("byte {offset} of {}", named.name), format!(", of {size}, in {space} memory"))
        }
        _ => (format!("{}[{index}]", named.name), format!(", of {length}, in {space} memory")),
    }
}

fn race(report: &Report, fault: &mut Fault, access: &str) {
    let [object, _, _, other] = report.details;
    let (is_local, item, rest) = (object & IS_LOCAL != 0, other >> 31 & 0x1fff, other >> 44);
    let group = if is_local { report.group } else { rest };
    let id = report.geometry.global_id(group, item);
    let is_known = id != fault.work_item && (is_local || report.geometry.groups() <= 1 << 20);
    let who = if is_known {
        format!("work-item ({}, {}, {})", id[0], id[1], id[2])
    } else {
        "another work-item".into()
    };
    let what = match other & 3 {
        runtime::READ => "read it",
        runtime::WRITE => "wrote it",
        _ => "used it atomically",
    };
    let site = report.sites.sites.get(rest as usize).filter(|_| is_local);
    let place = site
        .map(|it| format!(" at {}", report.sites.sources.location(it.place)))
        .unwrap_or_default();
    let is_near = is_local || (is_known && group == report.group);
    let order = if is_near { "with no barrier between them" } else { "in the same launch" };
    fault.message = format!("{access}, and {who} {what}{place} {order}");
    fault.remedy = Some(match (is_local, is_near) {
        (true, _) => {
            "put barrier(CLK_LOCAL_MEM_FENCE) between the two, or use an atomic function".into()
        }
        (_, true) => {
            "put barrier(CLK_GLOBAL_MEM_FENCE) between the two, or use an atomic function".into()
        }
        _ => "nothing orders work-groups: use an atomic function, another buffer or another launch"
            .into(),
    });
    if let Some(ordering) = report.sites.other_ordering {
        fault.is_certain = false;
        fault.message += &format!("; it is no race if the kernel's {ordering} order them");
    }
}

fn access(report: &Report, fault: &mut Fault, (mode, alignment, components): (Mode, u64, u8)) {
    let ((element, extent), [_, offset, _, bytes]) = (element(report, fault), report.details);
    let action = format!("`{}` {}", report.site.text, verb(mode));
    fault.message = match report.kind {
        FaultKind::InAnother => {
            fault.is_certain = false;
            format!(
                "{action} {element}{extent}, which is in another allocation; it is no fault if the pointer was made for that one"
            )
        }
        FaultKind::Misaligned => {
            let function = if mode.writes() { "vstore" } else { "vload" };
            fault.remedy = (components > 1).then(|| {
                format!(
                    "use {function}{components}, which needs only the alignment of one component"
                )
            });
            let of = fault.memory.as_ref().map(|it| format!(" of {it}")).unwrap_or_default();
            format!(
                "{action} {bytes} bytes at byte {}{of}, and needs an alignment of {alignment}",
                offset as i64
            )
        }
        FaultKind::ReadOnly => {
            fault.remedy = Some("create the buffer with CL_MEM_READ_WRITE".into());
            format!("{action} {element}, but that memory was created with CL_MEM_READ_ONLY")
        }
        FaultKind::Unwritten
            if fault.parameter.is_none()
                && fault.length == Some(1)
                && fault.memory.as_ref() == Some(&report.site.text) =>
        {
            format!("`{}` is read before anything has written it", report.site.text)
        }
        FaultKind::Unwritten => format!("{action} {element}, which nothing has written"),
        FaultKind::Race => return race(report, fault, &format!("{action} {element}")),
        _ => format!("{action} {element}{extent}"),
    };
}

fn arithmetic(report: &Report, fault: &mut Fault, scalar: Scalar, operands: &[(String, Scalar)]) {
    let (text, [result, values @ ..]) = (&report.site.text, report.details);
    let shown =
        operands.iter().zip(values).map(|((text, scalar), bits)| (text, number(bits, *scalar)));
    let shown: Vec<_> = shown
        .filter(|(text, value)| *text != value)
        .map(|(text, value)| format!("{text} = {value}"))
        .collect();
    let with =
        if shown.is_empty() { String::new() } else { format!(", with {}", shown.join(", ")) };
    fault.message = match report.kind {
        FaultKind::Division if values[..operands.len()].last() == Some(&u64::MAX) => {
            format!("`{text}` overflows{with}")
        }
        FaultKind::Division => format!("`{text}` divides by zero{with}"),
        FaultKind::Beyond24Bits => {
            fault.remedy = Some("multiply with *".into());
            let range = if scalar.is_unsigned() { "[0, 2^24)" } else { "[-2^23, 2^23)" };
            format!(
                "`{text}` has an operand outside {range}, so its result is implementation-defined{with}"
            )
        }
        _ => format!("`{text}` gives {}{with}", number(result, scalar)),
    };
}

/// Fills in the message, and what goes with it. None for an entry that no kernel wrote.
pub fn describe(report: &Report, fault: &mut Fault) -> Option<()> {
    let text = &report.site.text;
    match (&report.site.operation, report.kind) {
        (&Operation::Access { mode, alignment, components }, _) => {
            access(report, fault, (mode, alignment, components))
        }
        (Operation::Arithmetic(scalar, operands), _) => {
            arithmetic(report, fault, *scalar, operands)
        }
        (Operation::Element { mode, name, .. }, FaultKind::Subscript) => {
            let (index, length) = (report.details[1] as i64, report.details[2]);
            fault.message = format!("`{text}` {} {name}[{index}], of {length}", verb(*mode));
            (fault.memory, fault.index, fault.length) =
                (Some(name.clone()), Some(index), Some(length));
        }
        (Operation::Element { mode, name, dimensions }, _) => {
            let [at, layer, size, layers] = report.details;
            let at = &[at as i32, (at >> 32) as i32, layer as i32][..*dimensions];
            let size = &[size as u32, (size >> 32) as u32, layers as u32][..*dimensions];
            let (index, length) = at.iter().zip(size).find(|(at, size)| **at as u32 >= **size)?;
            let at = at.iter().map(i32::to_string).collect::<Vec<_>>().join(", ");
            let size = size.iter().map(u32::to_string).collect::<Vec<_>>().join(" x ");
            fault.message =
                format!("`{text}` {} the pixel at ({at}) of {name}, of {size}", verb(*mode));
            (fault.memory, fault.index, fault.length) =
                (Some(name.clone()), Some((*index).into()), Some((*length).into()));
        }
        (Operation::Control, _) => {
            let branch = report.sites.sites.get((report.details[0] as usize).checked_sub(1)?)?;
            let location = report.sites.sources.location(branch.place);
            fault.message = format!(
                "only some work-items of a work-group reach `{text}`, because they differ in `{}` at {location}",
                branch.text
            );
            fault.remedy = Some(
                "let every work-item reach it, and put only the work under the condition".into(),
            );
        }
    }
    Some(())
}
