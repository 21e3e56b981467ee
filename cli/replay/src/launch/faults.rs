//! The faults that the checks or Oclgrind find in a replayed launch. The names of the fields are keys of
//! `replay --json`.

use collector::format::verdict;
use serde::Serialize;
use terminal::units;

/// The reports of one kind from one line.
#[derive(Serialize)]
pub struct Fault {
    pub kind: &'static str,
    /// `error`, or `warning` for what a correct program may do.
    pub severity: &'static str,
    pub message: String,
    pub count: u64,
    /// The first of each side: a race that Oclgrind has found has two.
    pub places: Vec<Place>,
    /// The first that was out of bounds.
    pub access: Option<Access>,
    pub help: Option<String>,
    /// The simulator's, in global memory.
    #[serde(skip)]
    pub address: Option<u64>,
}

/// An element of some memory, which has no such element.
#[derive(Serialize)]
pub struct Access {
    pub argument: String,
    pub index: i64,
    pub size: u64,
    /// Without a type, both count bytes.
    pub is_type_known: bool,
}

#[derive(Serialize)]
pub struct Place {
    pub location: Option<String>,
    pub source: Option<String>,
    pub work_item: Option<String>,
    /// The lines that called its function, the innermost first.
    pub callers: Vec<String>,
}

#[derive(Default, Serialize)]
pub struct Examination {
    pub faults: Vec<Fault>,
    /// What was not examined.
    pub caveats: Vec<String>,
}

impl std::fmt::Display for Access {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { argument, index, size, .. } = self;
        match self.is_type_known {
            true => write!(out, "{argument}[{index}], of {size}"),
            false => write!(out, "byte {index} of {argument}, which has {size}"),
        }
    }
}

impl From<&verdict::Fault> for Fault {
    fn from(fault: &verdict::Fault) -> Self {
        let place = fault.place.as_ref().map(|it| Place {
            location: Some(it.location.clone()),
            source: Some(it.source_line.trim().into()),
            work_item: Some(format!("({})", it.work_item.map(|id| id.to_string()).join(","))),
            callers: it.callers.iter().map(|(_, location)| location.clone()).collect(),
        });
        let access = || {
            let (argument, is_type_known) = (fault.memory.clone()?, place.is_some());
            Some(Access { argument, index: fault.index?, size: fault.length?, is_type_known })
        };
        Self {
            kind: fault.check.name(),
            severity: if fault.is_certain { "error" } else { "warning" },
            message: fault.message.clone(),
            count: fault.count,
            access: access(),
            places: place.into_iter().collect(),
            help: fault.remedy.clone(),
            address: None,
        }
    }
}

impl Fault {
    pub fn is_error(&self) -> bool {
        self.severity == "error"
    }

    pub fn lines(&self) -> Vec<String> {
        // The checks' own messages name the access.
        let access = self.access.as_ref().filter(|_| self.address.is_some());
        let access = access.map_or(String::new(), |access| format!(": {access}"));
        let mut lines = vec![format!("{}[{}]: {}{access}", self.severity, self.kind, self.message)];
        for place in &self.places {
            let by =
                place.work_item.as_ref().map_or(String::new(), |id| format!(", work-item {id}"));
            lines.push(format!(
                "   --> {}{by}",
                place.location.as_deref().unwrap_or("an unknown line")
            ));
            lines.extend(place.source.iter().map(|source| format!("      | {source}")));
            lines.extend(place.callers.iter().map(|caller| format!("        from {caller}")));
        }
        lines.extend(
            (self.count > 1).then(|| format!("      = seen: {} times", units::count(self.count))),
        );
        lines.extend(self.help.iter().map(|help| format!("      = help: {help}")));
        lines
    }
}
