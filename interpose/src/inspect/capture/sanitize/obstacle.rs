//! Why a launch cannot be checked.

use crate::inspect::capture::store::Failure;
use collector::api::Status;

pub struct Obstacle {
    /// A sentence about the launch, for the user.
    pub reason: String,
    /// The tracer has given up waiting for a command, and each later launch might stall too.
    pub is_timeout: bool,
}

impl From<String> for Obstacle {
    fn from(reason: String) -> Self {
        Self { reason, is_timeout: false }
    }
}

impl From<&str> for Obstacle {
    fn from(reason: &str) -> Self {
        String::from(reason).into()
    }
}

impl From<Status> for Obstacle {
    fn from(status: Status) -> Self {
        format!("a call that the checks need failed with {status}").into()
    }
}

impl From<Failure> for Obstacle {
    fn from(failure: Failure) -> Self {
        let is_timeout = matches!(failure, Failure::TimedOut(_));
        let reason = match failure {
            Failure::Uncapturable(what) | Failure::TimedOut(what) => {
                format!("cltrace cannot check {what}")
            }
            limit => limit.reason(),
        };
        Self { reason, is_timeout }
    }
}
