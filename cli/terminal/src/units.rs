//! Formats numbers in human-readable units.

/// Three significant digits of `value`, in the largest unit that leaves a digit before the point.
fn scaled(value: u64, step: f64, units: &[&str]) -> String {
    let (mut scaled, mut unit) = (value as f64, 0);
    while scaled >= 999.5 && unit + 1 < units.len() {
        (scaled, unit) = (scaled / step, unit + 1);
    }
    let decimals = match scaled {
        _ if unit == 0 => 0,
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{scaled:.decimals$} {}", units[unit])
}

pub fn duration(nanoseconds: u64) -> String {
    scaled(nanoseconds, 1000.0, &["ns", "µs", "ms", "s"])
}

pub fn bytes(count: u64) -> String {
    scaled(count, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB"])
}

/// The exact number of bytes, followed by a rounded size if it is 1,000 or more.
pub fn exact_bytes(number: u64) -> String {
    let readable = if number < 1000 { String::new() } else { format!(" ({})", bytes(number)) };
    format!("{number} bytes{readable}")
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

pub fn count(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

/// A count with its noun.
pub fn counted(number: u64, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with(['s', 'h']) => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", count(number))
}

/// Work sizes, as `1024x768`.
pub fn sizes(sizes: &[u64]) -> String {
    sizes.iter().map(u64::to_string).collect::<Vec<_>>().join("x")
}

/// Formats an estimated time, as a range if there is one.
pub fn estimate(nanoseconds: u64, range: Option<[u64; 2]>) -> String {
    match range {
        Some([0, most]) => format!("between nothing and {}", duration(most)),
        Some([least, most]) => format!("{} to {}", duration(least), duration(most)),
        None => format!("about {}", duration(nanoseconds)),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn rounding_never_gives_a_fourth_digit() {
        let shown = [999, 1000, 9996, 99_960, 999_600, 7_200_000_000_000].map(super::duration);
        assert_eq!(shown, ["999 ns", "1.00 µs", "10.0 µs", "100 µs", "1.00 ms", "7200 s"]);
    }
}
