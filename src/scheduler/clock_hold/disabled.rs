//! Without the feature `test-util`, no clock is held.

use tokio::runtime::Handle;

pub(crate) fn paused_runtime() -> Option<Handle> {
    None
}

pub(crate) fn inherited_runtime() -> Option<Handle> {
    None
}

#[derive(Debug)]
pub(in crate::scheduler) enum ClockHold {}

impl ClockHold {
    #[inline]
    pub(in crate::scheduler) fn new(_home: Option<&Handle>) -> Option<Self> {
        None
    }

    pub(in crate::scheduler) fn enter(&self) -> impl Sized + use<> {}

    pub(in crate::scheduler) fn hold(&mut self) {}

    pub(in crate::scheduler) fn release(&mut self) -> Option<()> {
        None
    }

    pub(in crate::scheduler) fn release_after_yield(&mut self) {}
}
