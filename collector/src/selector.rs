//! Names launches of kernels: `KERNEL`, `KERNEL:N`, `KERNEL:N-M`, `KERNEL:N-` or `KERNEL:*`.

use crate::kernel_name;
use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

/// Kernels, and perhaps which of each one's launches in a process, from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector {
    /// A name, as the driver has it or in a readable form, or a glob.
    pub kernel: String,
    /// Which launches.
    pub ordinals: Option<RangeInclusive<u64>>,
    pattern: Option<glob::Pattern>,
}

impl Selector {
    /// Several, with commas between them. Those in a template's arguments do not count.
    pub fn list(text: &str) -> Result<Vec<Self>, String> {
        let mut depth = 0;
        let parts = |c| {
            depth += i32::from("<(".contains(c)) - i32::from(">)".contains(c));
            c == ',' && depth <= 0
        };
        text.split(parts).map(str::trim).filter(|item| !item.is_empty()).map(str::parse).collect()
    }

    /// Whether it names the kernel in any of its forms.
    pub fn names(&self, kernel: &str) -> bool {
        let fits =
            |it: &str| self.kernel == it || self.pattern.as_ref().is_some_and(|p| p.matches(it));
        fits(kernel)
            || kernel_name::demangled(kernel)
                .is_some_and(|whole| fits(&whole) || fits(&kernel_name::short(kernel)))
    }

    /// Without ordinals it matches every launch.
    pub fn matches(&self, kernel: &str, ordinal: u64) -> bool {
        self.ordinals.as_ref().is_none_or(|own| own.contains(&ordinal)) && self.names(kernel)
    }

    /// Without ordinals it picks the first.
    pub fn picks(&self, kernel: &str, ordinal: u64) -> bool {
        self.ordinals.as_ref().unwrap_or(&(1..=1)).contains(&ordinal) && self.names(kernel)
    }
}

fn ordinals(text: &str) -> Result<RangeInclusive<u64>, String> {
    let number = |n: &str| {
        let number = n.parse().ok().filter(|&n| n > 0);
        number.ok_or(format!("{n:?} is not a launch's number; they count from 1"))
    };
    let range = match text.split_once('-') {
        _ if text == "*" => 1..=u64::MAX,
        Some((first, "")) => number(first)?..=u64::MAX,
        Some((first, last)) => number(first)?..=number(last)?,
        None => number(text)?..=number(text)?,
    };
    if range.is_empty() {
        Err(format!("the range {text:?} ends before it begins"))
    } else {
        Ok(range)
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let split = text.rsplit_once(':').filter(|(name, _)| !name.ends_with(':'));
        let (kernel, which) = split.map_or((text, None), |(name, which)| (name, Some(which)));
        let is_template = kernel.contains(['<', '(', '*']);
        if kernel.is_empty() || (kernel.contains(char::is_whitespace) && !is_template) {
            return Err(format!("{kernel:?} is not a kernel's name"));
        }
        let (pattern, ordinals) =
            (glob::Pattern::new(kernel).ok(), which.map(ordinals).transpose()?);
        Ok(Self { kernel: kernel.into(), ordinals, pattern })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.kernel)?;
        match self.ordinals.clone().map(RangeInclusive::into_inner) {
            None => Ok(()),
            Some((1, u64::MAX)) => out.write_str(":*"),
            Some((first, u64::MAX)) => write!(out, ":{first}-"),
            Some((first, last)) if first == last => write!(out, ":{first}"),
            Some((first, last)) => write!(out, ":{first}-{last}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Selector;

    #[test]
    fn globs_ranges_and_templates_are_parsed() {
        let text = ["shade:*", "fft*:2-5", "ns::blur<float, 2>", "ns::*:3-"];
        let all = Selector::list(&text.join(",")).unwrap();
        assert_eq!(all.iter().map(Selector::to_string).collect::<Vec<_>>(), text);
        assert_eq!([1, 2, 5, 6].map(|n| all[1].picks("fft8", n)), [false, true, true, false]);
        assert!(all[3].picks("_ZTSN2ns4blurIfEE", 9) && !all[3].picks("blur", 9));
        assert!(["k:5-2", "k:0", "k:-3", ":1"].iter().all(|it| it.parse::<Selector>().is_err()));
    }
}
