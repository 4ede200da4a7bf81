//! The hold, with the feature `test-util`.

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
    paused: Handle,
    anchor: Option<Arc<Anchor>>,
}

impl ClockHold {
    /// For a task that belongs to `home`, or else to the current runtime, if that is paused.
    #[inline]
    pub(in crate::scheduler) fn new(home: Option<&Handle>) -> Option<Self> {
        let paused = match home {
            Some(home) => is_paused(home).then(|| home.clone()),
            None => paused_runtime(),
        };
        paused.map(|paused| Self {
            paused,
            anchor: None,
        })
    }

    /// Until the result is dropped, what this thread schedules follows the same clock.
    pub(in crate::scheduler) fn enter(&self) -> impl Sized + use<> {
        Entered(INHERITED.replace(Some(self.paused.clone())))
    }

    pub(in crate::scheduler) fn hold(&mut self) {
        self.anchor.get_or_insert_with(|| anchor(&self.paused));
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

#[inline]
fn is_paused(runtime: &Handle) -> bool {
    runtime.runtime_flavor() == RuntimeFlavor::CurrentThread && stands_still(runtime)
}

fn stands_still(runtime: &Handle) -> bool {
    let _entered = runtime.enter();
    let before = Instant::now();
    Instant::now() == before && {
        // A coarse clock gives the same time twice without being paused.
        let real = std::time::Instant::now();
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
