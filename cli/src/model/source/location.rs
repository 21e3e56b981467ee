//! A place in the application's code, as people name it.

use serde::Serialize;
use std::path::Path;

/// Khronos's C++ bindings, under the names that they have had.
const BINDINGS: [&str; 3] = ["opencl.hpp", "cl2.hpp", "cl.hpp"];

/// One function on the way to a call. An inlined one counts.
#[derive(Clone, Default, Serialize)]
pub struct Frame {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// None for code that lies in no file.
    pub module: Option<String>,
    /// The return address, as the module's file numbers it.
    pub offset: u64,
}

impl Frame {
    /// `file:line`, with the whole path.
    pub fn file_and_line(&self) -> Option<String> {
        Some(format!("{}:{}", self.file.as_ref()?, self.line?))
    }

    pub fn module_and_offset(&self) -> String {
        match &self.module {
            Some(module) => format!("{}+{:#x}", file_name(module), self.offset),
            None => format!("{:#x}", self.offset),
        }
    }

    /// `app.c:12`, or else `app+0x11c9`.
    pub fn short(&self) -> String {
        match self.file.as_ref().zip(self.line) {
            Some((file, line)) => format!("{}:{line}", file_name(file)),
            None => self.module_and_offset(),
        }
    }

    /// Whether it only passes on a call of the user's: the C++ bindings, and the containers and
    /// smart pointers that run their destructors.
    pub fn is_wrapper(&self) -> bool {
        match (&self.file, &self.function) {
            (Some(file), _) => {
                BINDINGS.contains(&file_name(file))
                    || file.starts_with("/usr/include/")
                    || file.contains("/include/c++/")
            }
            (None, function) => function.as_ref().is_some_and(|name| name.starts_with("cl::")),
        }
    }
}

fn file_name(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or(path)
}

/// The way to a call, as far as it is known.
pub struct Location {
    /// From the inside out. Never empty.
    pub frames: Vec<Frame>,
    /// The position of the innermost that is no wrapper, or else of the outermost.
    pub own: usize,
    /// Whether the whole stack was recorded.
    pub is_whole: bool,
    /// Why its own frame has no line, if it has none.
    pub lack: Option<String>,
    /// Those of its own frame, which the exports repeat in every row.
    pub file_and_line: Option<String>,
    pub module_and_offset: String,
}

impl Location {
    /// The frame that the user would call the place of the call.
    pub fn frame(&self) -> &Frame {
        &self.frames[self.own]
    }
}
