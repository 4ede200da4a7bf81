//! Keeping Tokio's paused clock still while a job runs on another thread.
//!
//! A paused runtime jumps to its next timer whenever it is idle, so every timeout would beat every
//! job. An unfinished `spawn_blocking` is the one thing that stops it.

#[cfg(feature = "test-util")]
pub(super) use enabled::ClockHold;
#[cfg(feature = "test-util")]
pub(crate) use enabled::{inherited_runtime, is_clock_held, paused_runtime};

#[cfg(not(feature = "test-util"))]
pub(crate) fn paused_runtime() -> Option<tokio::runtime::Handle> {
    None
}

#[cfg(not(feature = "test-util"))]
pub(crate) use self::paused_runtime as inherited_runtime;

#[cfg(not(feature = "test-util"))]
#[derive(Debug)]
pub(super) struct ClockHold;

#[cfg(not(feature = "test-util"))]
impl ClockHold {
    pub(super) fn new(_home: Option<&tokio::runtime::Handle>) -> Self {
        Self
    }

    pub(super) fn enter(&self) -> impl Sized + use<> {}

    pub(super) fn hold(&mut self) {}

    pub(super) fn release(&mut self) -> Option<()> {
        None
    }

    pub(super) fn release_after_yield(&mut self) {}
}

#[cfg(feature = "test-util")]
mod enabled {
    use std::cell::RefCell;
    use std::sync::{Arc, Weak, mpsc};

    use tokio::runtime::{Handle, Id, RuntimeFlavor};
    use tokio::time::Instant;

    use crate::scheduler::current::is_tokio_worker;
    use crate::sync::Mutex;

    /// Dropping it ends the `spawn_blocking` call. All jobs of one runtime share it.
    type Anchor = mpsc::Sender<()>;

    static ANCHORS: Mutex<Vec<(Id, Weak<Anchor>)>> = Mutex::new(Vec::new());

    thread_local! {
        /// The paused runtime that the running job belongs to.
        static INHERITED: RefCell<Option<Handle>> = const { RefCell::new(None) };
    }

    /// The paused runtime that the calling code belongs to, if any.
    pub(crate) fn paused_runtime() -> Option<Handle> {
        Handle::try_current()
            .ok()
            .filter(is_paused)
            .or_else(inherited_runtime)
    }

    /// The paused runtime that the running job belongs to, if any.
    pub(crate) fn inherited_runtime() -> Option<Handle> {
        INHERITED
            .try_with(|runtime| runtime.borrow().clone())
            .ok()?
    }

    /// Whether a job is holding the current runtime's clock.
    pub(crate) fn is_clock_held() -> bool {
        let (current, anchors) = (Handle::current().id(), ANCHORS.lock());
        let mut ours = anchors.iter().filter(|(id, _)| *id == current);
        ours.any(|(_, anchor)| anchor.strong_count() > 0)
    }

    /// Puts back the runtime that this thread had before a job.
    struct Entered(Option<Handle>);

    impl Drop for Entered {
        fn drop(&mut self) {
            INHERITED.set(self.0.take());
        }
    }

    #[derive(Debug)]
    pub(in crate::scheduler) struct ClockHold {
        paused: Option<Handle>,
        anchor: Option<Arc<Anchor>>,
    }

    impl ClockHold {
        /// For a task that belongs to `home`, or else to the current runtime.
        pub(in crate::scheduler) fn new(home: Option<&Handle>) -> Self {
            let paused = match home {
                Some(home) => is_paused(home).then(|| home.clone()),
                None => paused_runtime(),
            };
            Self {
                paused,
                anchor: None,
            }
        }

        /// Until the result is dropped, what this thread schedules follows the same clock.
        pub(in crate::scheduler) fn enter(&self) -> impl Sized + use<> {
            let enter = |runtime| Entered(INHERITED.replace(Some(runtime)));
            self.paused.clone().map(enter)
        }

        pub(in crate::scheduler) fn hold(&mut self) {
            if let (Some(runtime), None) = (&self.paused, &self.anchor) {
                self.anchor = Some(anchor(runtime));
            }
        }

        /// The clock is free once the result is dropped.
        pub(in crate::scheduler) fn release(&mut self) -> Option<Arc<Anchor>> {
            self.anchor.take()
        }

        /// A task that has only yielded to Tokio is woken once its worker has a moment.
        pub(in crate::scheduler) fn release_after_yield(&mut self) {
            if let Some(anchor) = self.release().filter(|_| is_tokio_worker()) {
                tokio::spawn(async {
                    tokio::task::yield_now().await;
                    drop(anchor);
                });
            }
        }
    }

    fn is_paused(runtime: &Handle) -> bool {
        runtime.runtime_flavor() == RuntimeFlavor::CurrentThread && {
            let _entered = runtime.enter();
            let (before, real) = (Instant::now(), std::time::Instant::now());
            // A coarse clock gives the same time twice without being paused.
            while std::time::Instant::now() == real {}
            Instant::now() == before
        }
    }

    fn anchor(runtime: &Handle) -> Arc<Anchor> {
        let mut anchors = ANCHORS.lock();
        anchors.retain(|(_, anchor)| anchor.strong_count() > 0);
        let mut ours = anchors.iter().filter(|(id, _)| *id == runtime.id());
        ours.find_map(|(_, anchor)| anchor.upgrade())
            .unwrap_or_else(|| {
                let (sender, receiver) = mpsc::channel();
                runtime.spawn_blocking(move || receiver.recv());
                let anchor = Arc::new(sender);
                anchors.push((runtime.id(), Arc::downgrade(&anchor)));
                anchor
            })
    }
}
