//! Says which functions device timing takes part in.

use super::enqueue::Enqueue;
use collector::api::{Action, BuildStep, FUNCTIONS, Returns, Role, Subject, Type};
use collector::cl;

/// What a function means to device timing.
#[derive(Clone, Copy)]
pub enum Hook {
    Enqueue(Enqueue),
    Finish,
    WaitForEvents,
    ListDevices,
    CreateContext,
    ReleaseContext,
    SetContextCallback,
    /// The driver is torn down, with its events.
    UnloadPlatform,
    /// With the position of its properties, which are flags or a list.
    CreateQueue {
        properties: usize,
        /// It fails unless the application asks for profiling itself.
        needs_profiling: bool,
    },
    RetainQueue,
    ReleaseQueue,
    SetQueueProperty,
    Query(Subject),
    Build(BuildStep),
    CreateKernels,
}

impl Hook {
    /// The hook of the function at this position in the table.
    pub const fn of(id: usize) -> Option<Self> {
        use Subject::{Build, Context, Event, Profiling, Queue};
        let function = &FUNCTIONS[id];
        Some(match (function.action, function.returns) {
            (Action::Enqueue(..), _) => Self::Enqueue(Enqueue::of(id)),
            (Action::Finish, _) => Self::Finish,
            (Action::WaitForEvents, _) => Self::WaitForEvents,
            (Action::ListDevices, _) => Self::ListDevices,
            (Action::UnloadPlatform, _) => Self::UnloadPlatform,
            (Action::SetQueueProperty, _) => Self::SetQueueProperty,
            (Action::Query(it @ (Context | Queue | Event | Profiling | Build)), _) => {
                Self::Query(it)
            }
            (Action::Build(step), _) => Self::Build(step),
            (_, Returns::Value(Type::Context)) => Self::CreateContext,
            (_, Returns::Value(Type::Kernel)) => Self::CreateKernels,
            (action, Returns::Value(Type::Queue)) => Self::CreateQueue {
                properties: match function.with_type(Type::Property) {
                    Some(list) => list,
                    None => function.with_type(Type::QueueFlags).expect("a queue has properties"),
                },
                needs_profiling: matches!(action, Action::CreateProfilingQueue),
            },
            _ if function.find(Type::Kernel, Role::Creates).is_some() => Self::CreateKernels,
            _ if function.find(Type::Queue, Role::Retains).is_some() => Self::RetainQueue,
            _ if function.find(Type::Queue, Role::Releases).is_some() => Self::ReleaseQueue,
            _ if function.find(Type::Context, Role::Releases).is_some() => Self::ReleaseContext,
            _ if id == cl!(clSetContextDestructorCallback) => Self::SetContextCallback,
            _ => return None,
        })
    }
}
