//! Device timing's part in frequent calls that hardly concern it.

use super::queue::Queue;
use super::{Devices, Hook};
use collector::api::constants::*;
use collector::api::{FUNCTIONS, Role, Subject, Type};
use std::sync::atomic::Ordering::Relaxed;

/// Whether calls with this hook, or with none, can do without an [`super::Interception`].
pub const fn may_exist(hook: Option<Hook>) -> bool {
    matches!(hook, None | Some(Hook::RetainQueue | Hook::ReleaseQueue | Hook::Query(_)))
}

/// Does all that the hook of the function `F` has to do for a call with these arguments. False if the
/// call needs more, and then it does nothing. Positions are constants, so that no table is read.
#[inline(always)]
pub fn take<const F: usize>(devices: &Devices, args: &[usize]) -> bool {
    let queue = const { FUNCTIONS[F].with_type(Type::Queue) }.map_or(0, |at| args[at]);
    let question = const { FUNCTIONS[F].with_role(Role::Question) }.map_or(0, |at| args[at] as u32);
    match const { Hook::of(F) } {
        Some(Hook::RetainQueue) => {
            devices.queues.get(queue).inspect(|queue| queue.retain());
            true
        }
        Some(Hook::ReleaseQueue) => {
            devices.queues.get(queue).is_none_or(Queue::release_unless_last)
        }
        Some(Hook::Query(Subject::Queue)) => !matches!(
            question,
            CL_QUEUE_REFERENCE_COUNT | CL_QUEUE_PROPERTIES | CL_QUEUE_PROPERTIES_ARRAY
        ),
        Some(Hook::Query(Subject::Context)) => question != CL_CONTEXT_REFERENCE_COUNT,
        Some(Hook::Query(Subject::Event)) => {
            !matches!(question, CL_EVENT_REFERENCE_COUNT | CL_EVENT_COMMAND_EXECUTION_STATUS)
        }
        Some(Hook::Query(Subject::Profiling)) => !devices.hides_profiling.load(Relaxed),
        _ => false,
    }
}
