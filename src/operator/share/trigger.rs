//! Sources whose first signal ends the life of a cached value.
//!
//! # Protocol
//!
//! A task at home polls a trigger, and so does each subscriber before it asks the cache. They take
//! turns under a lock, so a subscriber never overtakes a signal that the task has yet to act on.
//! Whoever polls clears `is_due` first, and gives a waker that sets it and then wakes the task. The
//! task leaves its own waker before it looks. So no wake-up is lost.

use std::cell::Cell;
use std::future::poll_fn;
use std::mem;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Wake, Waker};

use futures::{FutureExt, StreamExt, TryStreamExt};
use tokio::task::coop::unconstrained;

use crate::context::{Ambient, Scoped};
use crate::hooks;
use crate::stage::{Closed, Env, Erased, Errand, Home, Publisher, Source};
use crate::sync::{self, AtomicBool, AtomicWaker, Mutex, thread_local};

thread_local! {
    /// A trigger may read a cache itself, and must not then wait for a trigger's lock.
    static IS_POLLING: Cell<bool> = const { Cell::new(false) };
}

/// A source that runs until its first signal, or until the last clone of this is dropped.
#[derive(Clone)]
pub(crate) struct Trigger {
    watch: Arc<Watch>,
    _errand: Arc<Errand>,
}

/// The trigger of a cache's newest value.
#[derive(Clone, Default)]
pub(crate) struct Newest(Arc<Mutex<Weak<Watch>>>);

struct Watch {
    source: Mutex<Closed<()>>,
    home: Home,
    bell: Arc<Bell>,
    has_fired: AtomicBool,
}

struct Bell {
    is_due: AtomicBool,
    task: AtomicWaker,
}

impl Trigger {
    fn start(source: Closed<()>, home: &Home) -> Self {
        let bell = Arc::new(Bell {
            is_due: AtomicBool::new(true),
            task: AtomicWaker::new(),
        });
        let watch = Arc::new(Watch {
            source: Mutex::new(source),
            home: home.clone(),
            bell,
            has_fired: AtomicBool::new(false),
        });
        let watching = Watching(Arc::clone(&watch));
        let errand = Errand::start(home, poll_fn(move |cx| watching.poll(cx)));
        let _errand = Arc::new(errand);
        Self { watch, _errand }
    }

    pub(crate) fn has_fired(&self) -> bool {
        self.watch.has_fired.load(Acquire)
    }
}

impl Newest {
    /// Makes its trigger fire now, if that has a signal ready.
    pub(crate) fn catch_up(&self) {
        let watch = self.0.lock().upgrade();
        if let Some(watch) = watch.filter(|_| !IS_POLLING.get()) {
            watch.look();
        }
    }
}

impl Watch {
    fn look(&self) {
        let mut source = self.source.lock();
        if !self.bell.is_due.swap(false, AcqRel) {
            return;
        }
        let (_entered, waker) = (
            sync::enter(&self.home.runtime),
            Waker::from(self.bell.clone()),
        );
        let outer = IS_POLLING.replace(true);
        let signal = unconstrained(source.next()).poll_unpin(&mut Context::from_waker(&waker));
        IS_POLLING.set(outer);
        if let Poll::Ready(signal) = signal {
            self.has_fired.store(true, Release);
            drop(source);
            self.bell.task.wake();
            if let Some(Err(error)) = signal {
                hooks::error_dropped(error);
            }
        }
    }
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.is_due.store(true, Release);
        self.task.wake();
    }
}

/// The task's hold on a trigger.
struct Watching(Arc<Watch>);

impl Watching {
    fn poll(&self, cx: &mut Context<'_>) -> Poll<()> {
        self.0.bell.task.register(cx.waker());
        self.0.look();
        if self.0.has_fired.load(Acquire) {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }
}

/// A trigger whose task vanishes has fired, since nothing else could end the value's life.
impl Drop for Watching {
    fn drop(&mut self) {
        self.0.has_fired.store(true, Release);
        self.0.bell.task.take();
        let source = mem::replace(&mut *self.0.source.lock(), Closed::ended(None));
        drop(source);
    }
}

/// Pairs a Mono's value with the trigger that `make` makes from it.
pub(crate) fn with_trigger<P, F, S>(
    upstream: P,
    (make, newest): (F, Newest),
    env: Env<'_>,
) -> Erased<(Trigger, P::Item)>
where
    P: Publisher,
    F: FnOnce(&P::Item) -> S + Clone + Send + 'static,
    S: Source,
{
    let inner_env = env.keep_for_inners();
    env.close(upstream).with_guard(env, |upstream| {
        upstream.map_ok(move |value| {
            let source = make.clone()(&value).start(inner_env.get());
            let source = Scoped::new(source.map_ok(drop).take(1), Ambient::capture());
            let trigger = Trigger::start(Closed::new(source), &inner_env.home);
            *newest.0.lock() = Arc::downgrade(&trigger.watch);
            (trigger, value)
        })
    })
}
