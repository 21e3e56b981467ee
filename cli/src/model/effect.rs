//! Says what each function does to a process's state.

use super::{Work, enqueue};
use collector::format::signature::Signature;

const TELLING_QUERIES: [&str; 4] =
    ["clGetPlatformInfo", "clGetDeviceInfo", "clGetContextInfo", "clGetProgramBuildInfo"];

/// What a function does to the state.
#[derive(Clone, Copy)]
pub enum Effect {
    None,
    Enqueue(Option<&'static str>, Work),
    SetArgument,
    Retain,
    Release,
    /// With the position of the pointer.
    Free(usize),
    Allocate,
    CreateMemory,
    CreateQueue,
    CreateCommandBuffer,
    CreateProgram,
    CreateKernels,
    Build,
    Specialise,
    /// An answer to the application may tell what the tracer did not ask.
    Query,
}

impl Effect {
    pub fn of(function: &Signature) -> Self {
        let name = function.name.as_str();
        let acts = |role: &str| function.params.iter().position(|param| param.role == role);
        if !function.is_known() {
            return Self::None;
        }
        if let Some((ty, work)) = enqueue::classify(name) {
            return Self::Enqueue(ty, work);
        }
        match (function.result.as_deref(), acts("releases")) {
            (Some("buffer" | "image" | "pipe"), _) => Self::CreateMemory,
            (Some("allocation"), _) => Self::Allocate,
            (Some("queue"), _) => Self::CreateQueue,
            (Some("command_buffer"), _) => Self::CreateCommandBuffer,
            (Some("program"), _) => Self::CreateProgram,
            (Some("kernel"), _) => Self::CreateKernels,
            (_, Some(pointer)) if function.params[pointer].ty == "pointer" => Self::Free(pointer),
            (_, Some(_)) => Self::Release,
            _ if acts("retains").is_some() => Self::Retain,
            _ if name.starts_with("clSetKernelArg") && function.params.len() >= 3 => {
                Self::SetArgument
            }
            _ if name == "clCreateKernelsInProgram" => Self::CreateKernels,
            _ if name == "clBuildProgram" || name == "clCompileProgram" => Self::Build,
            _ if name == "clSetProgramSpecializationConstant" => Self::Specialise,
            _ if TELLING_QUERIES.contains(&name) => Self::Query,
            _ => Self::None,
        }
    }
}
