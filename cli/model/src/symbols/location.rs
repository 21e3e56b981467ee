//! A location in the application's code: its frames, and which of them is the user's own.

use collector::format::metadata::PythonFrame;
use serde::Serialize;
use std::path::Path;

/// Khronos's C++ bindings, under the names that they have had.
const BINDINGS: [&str; 3] = ["opencl.hpp", "cl2.hpp", "cl.hpp"];

/// One frame of a call's stack. An inlined function has a frame too.
#[derive(Clone, Default, Serialize)]
pub struct Frame {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// None for code that lies in no file.
    pub module: Option<String>,
    /// The return address, relative to the module's load bias.
    pub offset: u64,
    /// For a line of Python: whether it is a library's.
    #[serde(skip)]
    pub python: Option<bool>,
}

impl From<&PythonFrame> for Frame {
    fn from(it: &PythonFrame) -> Self {
        let (function, file) = (Some(it.function.clone()), Some(it.file.clone()));
        Self { function, file, line: it.line, python: Some(it.is_library), ..Self::default() }
    }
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
            None => {
                // Drop the ABI tag of a Python extension, which is long and uninformative.
                let whole = self.module_and_offset();
                let parts = whole.split_once(".cpython-").zip(whole.rsplit_once(".so+"));
                parts
                    .map(|((name, _), (_, offset))| format!("{name}.so+{offset}"))
                    .unwrap_or(whole.clone())
            }
        }
    }

    /// Whether the frame only forwards a call of the user's: the C++ bindings, and the containers and
    /// smart pointers that run their destructors.
    pub fn is_wrapper(&self) -> bool {
        match (&self.file, &self.function) {
            (Some(file), _) => {
                BINDINGS.contains(&file_name(file))
                    || file.starts_with("/usr/include/")
                    || ["/include/c++/", "/include/sycl/"].iter().any(|it| file.contains(it))
            }
            (None, function) => function.as_ref().is_some_and(|name| name.starts_with("cl::")),
        }
    }

    /// Whether it lies in a library of the system's, or of a Python package.
    pub fn is_installed(&self) -> bool {
        self.module.as_deref().is_some_and(|path| {
            ["/usr/lib", "/lib/", "/lib64/"].iter().any(|it| path.starts_with(it))
                || ["/site-packages/", "/dist-packages/", "/lib-dynload/", "/libffi"]
                    .iter()
                    .any(|it| path.contains(it))
        })
    }

    /// Whether the frame is not the user's own code. A shared library without lines is assumed not to be.
    pub fn is_library(&self) -> bool {
        let is_shared = self.module.as_deref().is_some_and(|path| file_name(path).contains(".so"));
        let is_foreign =
            || self.is_wrapper() || self.is_installed() || (is_shared && self.line.is_none());
        self.python.unwrap_or_else(is_foreign)
    }
}

pub fn file_name(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or(path)
}

/// The frames that led to a call, as far as they are known.
pub struct Location {
    /// The innermost first. Never empty.
    pub frames: Vec<Frame>,
    /// The position of the innermost frame of the user's own code, or else of the best substitute.
    pub own: usize,
    /// Whether the whole stack was recorded.
    pub is_whole: bool,
    /// Why its own frame has no line, if it has none.
    pub lack: Option<String>,
    /// The file and line of the own frame. It is cached, because the exports repeat it in every row.
    pub file_and_line: Option<String>,
    /// The module and offset of the innermost native frame that is not a wrapper.
    pub module_and_offset: String,
}

impl Location {
    /// `lack` tells why the frame at a position has no line.
    pub fn new(frames: Vec<Frame>, is_whole: bool, lack: impl Fn(usize) -> Option<String>) -> Self {
        let first = |test: fn(&Frame) -> bool| frames.iter().position(test);
        let natives = first(|it| it.python.is_some()).unwrap_or(frames.len());
        let native =
            frames[..natives].iter().position(|it| !it.is_wrapper()).unwrap_or(natives - 1);
        // If the outer code has no lines, as in a stripped tool, the library's frame says more.
        let own = first(|it| !it.is_library() && it.line.is_some())
            .filter(|&at| frames[native].is_library() || at == native);
        let own = own.or(first(|it| it.python.is_some())).unwrap_or(native);
        let lack = frames[own].line.is_none().then(|| lack(own)).flatten();
        let (file_and_line, module_and_offset) =
            (frames[own].file_and_line(), frames[native].module_and_offset());
        Self { frames, own, is_whole, lack, file_and_line, module_and_offset }
    }

    /// The frame that is shown as the call's location.
    pub fn frame(&self) -> &Frame {
        &self.frames[self.own]
    }
}
