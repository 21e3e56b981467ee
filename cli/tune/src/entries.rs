//! Says for which launches a confirmed variant may stand in, and how the application could adopt it.

use crate::result::{Entry, VariantResult};
use crate::subject::{Macro, Subject};
use crate::variant::Variant;
use collector::kernel_name;
use collector::overrides::spell_sizes;

/// The arguments that must keep their captured values. A tile that is right for one matrix may be wrong for
/// another with the same global size, so only a change that the kernel cannot notice is free of them.
fn fixed_arguments(
    subject: &Subject,
    variant: &Variant,
    any_value: &[String],
) -> Vec<(usize, String, i64)> {
    let launch = subject.launch();
    if variant.program.is_empty()
        && variant.sizes[1] == launch.sizes[1]
        && !subject.may_depend_on_groups
    {
        return Vec::new();
    }
    let mut all = subject.integer_arguments();
    all.retain(|(index, name, _)| {
        !any_value.contains(name) && !any_value.contains(&index.to_string())
    });
    all.extend(
        subject
            .local_arguments()
            .into_iter()
            .map(|(index, size)| (index, launch.argument_name(index), size as i64)),
    );
    all.sort();
    all
}

pub fn entry(
    subject: &Subject,
    device: &str,
    variant: &Variant,
    result: VariantResult,
    any_value: &[String],
) -> Entry {
    let (program, part) = (subject.program(), subject.part());
    let (needs_build, mut binaries) = (!variant.program.is_empty(), program.binary_fingerprints());
    let options = String::from_utf8(part.options.clone().unwrap_or_default()).ok();
    // The file can give a program from a binary one source, and no other parts.
    let can_stand_alone = program.units.len() < 2 && part.embedded.is_empty() && options.is_some();
    binaries.retain(|it| !needs_build || can_stand_alone || program.fingerprint() == Some(*it));
    let base =
        (part.code.source.clone().zip(options)).filter(|_| needs_build && !binaries.is_empty());
    let mut programs: Vec<_> =
        program.fingerprint().into_iter().chain(binaries).map(|it| it.to_string()).collect();
    programs.dedup();
    Entry {
        launch_index: result.launch_index,
        kernel: subject.launch().name.to_string(),
        device: device.into(),
        programs,
        sizes: subject.launch().sizes.clone(),
        arguments: fixed_arguments(subject, variant, any_value),
        variant: result,
        local_arguments: variant.local_arguments.clone(),
        macros: variant.program.defines.clone(),
        base,
    }
}

fn as_array(sizes: &[u64]) -> String {
    if sizes.is_empty() {
        "NULL".into()
    } else {
        format!("{{{}}}", spell_sizes(sizes).replace('x', ", "))
    }
}

/// The steps that give the application a variant for good.
pub fn program_changes(subject: &Subject, variant: &Variant) -> Vec<String> {
    let (launch, part, macros) = (subject.launch(), subject.part(), &subject.macros);
    let mut steps = Vec::from_iter(
        variant.source_file.iter().map(|it| format!("build the kernel from {}", it.display())),
    );
    let mut options =
        Vec::from_iter(Some(variant.program.add_options.clone()).filter(|it| !it.is_empty()));
    for (name, value) in &variant.program.defines {
        match macros.get(name).filter(|_| variant.source_file.is_none()) {
            Some(Macro { body, .. }) if body == value => {}
            Some(Macro { body, location: Some(at) }) => {
                steps.push(format!("define {name} as {value} and not {body} at {at}"))
            }
            Some(Macro { body, .. }) => {
                steps.push(format!("build with -D{name}={value} and not {body}"))
            }
            None => options.push(format!("-D{name}={value}")),
        }
    }
    steps.extend(
        (!options.is_empty()).then(|| format!("add {} to the build options", options.join(" "))),
    );
    let site =
        subject.slice.circumstances.site.as_ref().map_or(String::new(), |it| format!(" at {it}"));
    for (what, position) in [("global", 1), ("local", 2)] {
        let [old, new] = [&launch.sizes, &variant.sizes].map(|it| as_array(&it[position]));
        steps.extend(
            (old != new).then(|| format!("pass the {what} size {new} and not {old}{site}")),
        );
    }
    for (&index, size) in &variant.local_arguments {
        steps.push(format!("give {} {size} bytes of local memory", launch.argument_name(index)));
    }
    if !variant.program.is_empty() {
        let others = part.kernel_names().into_iter().filter(|it| **it != *launch.name);
        let others: Vec<_> = others.map(|it| format!("`{}`", kernel_name::short(it))).collect();
        let more = if others.len() > 5 {
            format!(" and {} more", others.len() - 5)
        } else {
            String::new()
        };
        steps.extend((!others.is_empty()).then(|| {
            let named = others[..others.len().min(5)].join(", ");
            format!("build it as a program of its own, or check {named}{more}: no other kernel was tried with this build")
        }));
    }
    if !variant.program.defines.is_empty() {
        steps.push(
            "if the host's code uses those macros' values for anything else, check that too".into(),
        );
    }
    steps
}
