//! What the runtime has refused a kernel that uses pipes or enqueues others.

use super::{Caller, Monitor};
use crate::builtins::services::Refusal;
use crate::check::findings::Kind;

impl Monitor {
    pub(super) fn refused(&self, at: Caller, [number]: [u64; 1]) {
        if let Some(refusal) = Refusal::numbered(number) {
            let kind = if refusal.is_undefined() { Kind::InvalidCall } else { Kind::Api };
            self.report(kind, at, || refusal.sentence().to_owned());
        }
    }
}
