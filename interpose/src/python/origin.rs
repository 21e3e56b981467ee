//! Tells the user's own Python code from that of libraries.

use super::frames::Text;
use super::installed::Installed;
use crate::sync::HandleMap;
use collector::record::SignalGuard;
use once_cell::race::OnceBox;
use std::ffi::OsString;
use std::path::Path;

const LIBRARY_DIRECTORIES: [&str; 4] =
    ["/lib/python3.", "/site-packages/", "/dist-packages/", "/lib64/python3."];

/// How the names begin that Python's consoles, doctest, IDLE and IPython give to what the user typed.
/// `<timed exec>`, `<timed eval>` and `<magic-timeit>` are the bodies of `%time` and `%timeit`.
const TYPED: [&str; 8] = [
    "<stdin",
    "<python-input",
    "<console>",
    "<doctest ",
    "<pyshell#",
    "<ipython-input",
    "<timed ",
    "<magic-timeit>",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    User,
    Library,
    /// A library's code that has no file, such as a frozen module.
    Generated,
}

/// The origins of one process's files.
pub struct Origins {
    /// The user's script came with `-c`, so that `<string>` is the user's.
    has_command: bool,
    installed: Installed,
    /// By the hash of the file's name.
    known: HandleMap<OnceBox<Origin>>,
}

/// Whether `-c` is among the interpreter's own options, which end at a script or a module. The command
/// with which `multiprocessing` starts a worker does not count.
fn runs_a_command(argv: &[OsString]) -> bool {
    let mut words = argv.iter().skip(1).map(|word| word.as_encoded_bytes());
    loop {
        match words.next() {
            Some(b"-W" | b"-X") => _ = words.next(),
            Some([b'-', b'W' | b'X' | b'-', ..]) => {}
            // Letters can share a dash, as in `-uc`.
            Some([b'-', letters @ ..]) => match letters.iter().find(|it| b"cm".contains(it)) {
                Some(b'c') => {
                    return !words
                        .next()
                        .is_some_and(|it| it.starts_with(b"from multiprocessing."));
                }
                Some(_) => return false,
                None => continue,
            },
            _ => return false,
        }
    }
}

impl Origins {
    pub fn new(argv: &[OsString]) -> Self {
        Self {
            has_command: runs_a_command(argv),
            installed: Installed::default(),
            known: HandleMap::default(),
        }
    }

    pub fn of(&self, file: Text) -> Origin {
        let key = file.hash() as usize;
        self.known.get(key).and_then(OnceBox::get).copied().unwrap_or_else(|| {
            let find = || Box::new(self.find(&file.decode()));
            SignalGuard::begin().with_large_stack(|| *self.known.entry(key).get_or_init(find))
        })
    }

    fn find(&self, file: &str) -> Origin {
        if (file == "<string>" && self.has_command) || TYPED.iter().any(|it| file.starts_with(it)) {
            Origin::User
        } else if file.starts_with('<') {
            Origin::Generated
        } else if LIBRARY_DIRECTORIES.iter().any(|it| file.contains(it))
            || self.installed.has(Path::new(file))
        {
            Origin::Library
        } else {
            Origin::User
        }
    }
}
