use std::thread;

use crate::hooks;
use crate::operator::peek::SignalType;

/// A resource that goes to `release` exactly once.
pub(super) struct Lease<R, F: FnOnce(R, SignalType) -> O, O> {
    held: Option<(R, F)>,
}

impl<R, F: FnOnce(R, SignalType) -> O, O> Lease<R, F, O> {
    pub(super) fn new(resource: R, release: F) -> Self {
        Self {
            held: Some((resource, release)),
        }
    }

    pub(super) fn resource(&mut self) -> &mut R {
        let (resource, _) = self.held.as_mut().expect("it is not yet released");
        resource
    }

    pub(super) fn release(&mut self, ending: SignalType) -> Option<O> {
        self.held
            .take()
            .map(|(resource, release)| release(resource, ending))
    }
}

impl<R, F: FnOnce(R, SignalType) -> O, O> Drop for Lease<R, F, O> {
    fn drop(&mut self) {
        let ending = if thread::panicking() {
            SignalType::Error
        } else {
            SignalType::Cancel
        };
        hooks::contain(|| drop(self.release(ending)));
    }
}
