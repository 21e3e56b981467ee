//! Device timing's part in frequent calls that hardly concern it.

use super::{Devices, Hook};
use crate::arguments::Args;
use collector::api::constants::*;
use collector::api::{Subject, Type};
use std::sync::atomic::Ordering::Relaxed;

/// Whether calls with this hook, or with none, can do without an [`super::Interception`].
pub const fn may_exist(hook: Option<Hook>) -> bool {
    matches!(hook, None | Some(Hook::RetainQueue | Hook::ReleaseQueue | Hook::Query(_)))
}

/// Does all that the hook has to do for this call. False if the call needs more, and then it does
/// nothing.
#[inline(always)]
pub fn take(hook: Hook, devices: &Devices, args: Args) -> bool {
    let queue = || devices.queues.get(args.get(Type::Queue)?);
    let asks = |questions: &[u32]| args.question().is_some_and(|it| questions.contains(&it));
    match hook {
        Hook::RetainQueue => {
            queue().inspect(|queue| queue.retain());
            true
        }
        Hook::ReleaseQueue => queue().is_none_or(|queue| queue.release_unless_last()),
        Hook::Query(Subject::Queue) => {
            !asks(&[CL_QUEUE_REFERENCE_COUNT, CL_QUEUE_PROPERTIES, CL_QUEUE_PROPERTIES_ARRAY])
        }
        Hook::Query(Subject::Context) => !asks(&[CL_CONTEXT_REFERENCE_COUNT]),
        Hook::Query(Subject::Event) => {
            !asks(&[CL_EVENT_REFERENCE_COUNT, CL_EVENT_COMMAND_EXECUTION_STATUS])
        }
        Hook::Query(Subject::Profiling) => !devices.hides_profiling.load(Relaxed),
        _ => false,
    }
}
