//! Reads the faults out of a control block.

use super::CheckedKernel;
use super::messages::{self, Report};
use super::runtime::FaultKind;
use collector::sanitizer::Check;
use collector::sanitizer::control::{FAULT_SLOTS, FAULT_WORDS, FAULTS, GEOMETRY, gap};

/// What a flag of [`gap`] means to users.
const GAPS: [(u32, &str); 6] = [
    (gap::UNKNOWN_POINTER, "accesses through a pointer whose object is not known were not checked"),
    (gap::NO_SLOT, "the local memory of some work-groups was checked only for its bounds"),
    (
        gap::MANY_BARRIERS,
        "races within a work-group were not checked after its first 16,383 barriers",
    ),
    (gap::TABLE_FULL, "it has more faulty lines than are listed"),
    (gap::LOOP_ENDED, "a work-item was made to leave a loop in which it had 65,536 faults"),
    (
        gap::BRANCH_NOT_FOLLOWED,
        "a barrier after a `switch` or a nested jump that work-items take differently was not checked",
    ),
];

/// The faults of one kind at one line, with the details of the first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub check: Check,
    /// Otherwise the message says what would make it harmless.
    pub is_certain: bool,
    /// It is a NaN that was made from an infinity, which an earlier fault may have made.
    pub follows_infinity: bool,
    pub message: String,
    pub remedy: Option<String>,
    pub kernel_location: String,
    pub source_line: String,
    pub function: String,
    pub in_macro: Option<String>,
    /// Each caller's name and the location of its call, the innermost first.
    pub callers: Vec<(String, String)>,
    /// Its global id.
    pub work_item: [u64; 3],
    /// The name of the variable or the parameter.
    pub memory: Option<String>,
    /// The index of that parameter of the kernel.
    pub parameter: Option<u32>,
    pub index: Option<i64>,
    pub length: Option<u64>,
    /// How often the line had it.
    pub count: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Results {
    /// In the order in which they first happened.
    pub faults: Vec<Fault>,
    /// What was not checked in this launch.
    pub gaps: Vec<&'static str>,
}

/// The sizes and the offset of a launch.
pub struct Geometry<'a>(&'a [u64]);

impl Geometry<'_> {
    fn axes(&self) -> [(u64, u64, u64); 3] {
        [0, 1, 2].map(|axis| (self.0[axis].max(1), self.0[3 + axis], self.0[6 + axis].max(1)))
    }

    pub fn groups(&self) -> u64 {
        self.axes()
            .iter()
            .fold(1, |all, (size, _, local)| all.saturating_mul(size.div_ceil(*local)))
    }

    /// The global id of a work-item from the number of its work-group and its number in that. The last work-group
    /// along an axis may be smaller.
    pub fn global_id(&self, mut group: u64, mut item: u64) -> [u64; 3] {
        self.axes().map(|(size, offset, local)| {
            let first = group % size.div_ceil(local) * local;
            let own_size = local.min(size - first);
            let id = offset.wrapping_add(first + item % own_size);
            (group, item) = (group / size.div_ceil(local), item / own_size);
            id
        })
    }
}

impl CheckedKernel {
    fn fault(&self, entry: &[u64; FAULT_WORDS], geometry: &Geometry) -> Option<Fault> {
        let [key_and_count, _, item, path, details @ ..] = *entry;
        let kind = FaultKind::numbered(key_and_count as u32 & 15)?;
        let (sites, site) =
            (&self.sites, self.sites.sites.get(key_and_count as u32 as usize >> 4)?);
        let line = sites
            .sources
            .lines(site.place.file)
            .get((site.place.line as usize).wrapping_sub(1))
            .map(|it| it.trim().into());
        let mut fault = Fault {
            check: kind.check(),
            is_certain: true,
            follows_infinity: kind == FaultKind::NanFromInfinity,
            message: String::new(),
            remedy: None,
            kernel_location: sites.sources.location(site.place),
            source_line: line.unwrap_or_default(),
            function: sites.functions[&site.function].0.to_string(),
            in_macro: site.in_macro.as_deref().map(Into::into),
            callers: sites.callers(site.function, path),
            work_item: geometry.global_id(item >> 16, item & 0xffff),
            memory: None,
            parameter: None,
            index: None,
            length: None,
            count: key_and_count >> 32,
        };
        messages::describe(
            &Report { kind, site, details, group: item >> 16, sites, geometry },
            &mut fault,
        )?;
        Some(fault)
    }

    /// `block` is the part of the control block that the kernel writes.
    pub fn results(&self, block: &[u8]) -> Results {
        let mut words: Vec<_> =
            block.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect();
        words.resize(FAULTS + FAULT_SLOTS * FAULT_WORDS, 0);
        let mut entries: Vec<_> =
            words[FAULTS..].as_chunks::<FAULT_WORDS>().0.iter().filter(|it| it[0] != 0).collect();
        entries.sort_by_key(|entry| entry[1]);
        let (geometry, mut faults) = (Geometry(&words[GEOMETRY..]), Vec::<Fault>::new());
        for fault in entries.into_iter().filter_map(|entry| self.fault(entry, &geometry)) {
            // An access beyond an inner array can be beyond the whole object too.
            let is_same = |it: &&mut Fault| {
                let is_part = |part: &Option<String>, whole: &Option<String>| {
                    part.as_ref().zip(whole.as_ref()).is_some_and(|(part, whole)| {
                        part.strip_prefix(whole)
                            .is_some_and(|rest| rest.starts_with(['[', '.', '-']))
                    })
                };
                let has_same_memory =
                    it.memory == fault.memory || is_part(&it.memory, &fault.memory);
                (it.check, &it.kernel_location, it.follows_infinity)
                    == (fault.check, &fault.kernel_location, fault.follows_infinity)
                    && has_same_memory
            };
            match faults.iter_mut().find(is_same) {
                Some(first) if fault.is_certain && !first.is_certain => *first = fault,
                Some(first) => first.count = first.count.max(fault.count),
                None => faults.push(fault),
            }
        }
        let gaps =
            GAPS.iter().filter(|it| (words[0] >> 32) as u32 & it.0 != 0).map(|it| it.1).collect();
        Results { faults, gaps }
    }
}
