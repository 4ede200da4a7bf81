//! The real `Notify` and `AtomicWaker`, with a step that loom can see before each call.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::Ordering::AcqRel;
use std::task::Waker;

use loom::sync::atomic::AtomicBool;

#[derive(Debug, Default)]
struct Seen<T> {
    step: AtomicBool,
    real: T,
}

impl<T> Seen<T> {
    fn get(&self) -> &T {
        self.step.swap(true, AcqRel);
        &self.real
    }
}

#[derive(Debug, Default)]
pub(crate) struct Notify(Seen<tokio::sync::Notify>);

impl Notify {
    pub(crate) fn new() -> Self {
        Self::default()
    }

    pub(crate) fn notified(&self) -> impl Future<Output = ()> {
        let notified = self.0.get().notified();
        async {
            let mut notified = pin!(notified);
            poll_fn(|cx| {
                self.0.get();
                notified.as_mut().poll(cx)
            })
            .await;
        }
    }

    pub(crate) fn notify_one(&self) {
        self.0.get().notify_one();
    }

    pub(crate) fn notify_waiters(&self) {
        self.0.get().notify_waiters();
    }
}

#[derive(Debug, Default)]
pub(crate) struct AtomicWaker(Seen<futures::task::AtomicWaker>);

impl AtomicWaker {
    pub(crate) fn new() -> Self {
        Self::default()
    }

    pub(crate) fn register(&self, waker: &Waker) {
        self.0.get().register(waker);
    }

    pub(crate) fn wake(&self) {
        self.0.get().wake();
    }

    pub(crate) fn take(&self) -> Option<Waker> {
        self.0.get().take()
    }
}
