//! The models. A lost wake-up shows as a thread that never ends, which loom calls a deadlock.

mod confined;
mod gather;
mod hop;
mod line;
#[cfg(feature = "net")]
mod link;
mod operators;
mod pool;
mod share;
mod sinks;
mod task;

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use futures::{Stream, StreamExt};
use loom::sync::{Condvar, Mutex};

use crate::scheduler::park::block_on;
use crate::sync::{Runner, check, thread};
use crate::{Error, ErrorKind, Flux, Mono, Scheduler, schedulers};

/// Something that happens once, and can be waited for.
#[derive(Clone, Default)]
struct Latch {
    is_open: Arc<Mutex<bool>>,
    opened: Arc<Condvar>,
}

impl Latch {
    fn open(&self) {
        let mut is_open = self.is_open.lock().unwrap();
        *is_open = true;
        self.opened.notify_all();
    }

    fn wait(&self) {
        let mut is_open = self.is_open.lock().unwrap();
        while !*is_open {
            is_open = self.opened.wait(is_open).unwrap();
        }
    }

    fn opener(&self) -> impl FnOnce() + Send + use<> {
        let latch = self.clone();
        move || latch.open()
    }

    /// Opens it when the result is dropped.
    fn guard(&self) -> Guard {
        Guard(self.clone())
    }
}

struct Guard(Latch);

impl Drop for Guard {
    fn drop(&mut self) {
        self.0.open();
    }
}

/// Runs `a` on a new thread and `b` on this one, and waits for both.
fn race<R>(a: impl FnOnce() + Send + 'static, b: impl FnOnce() -> R) -> R {
    let done = Latch::default();
    let finish = done.opener();
    thread::spawn(|| {
        a();
        finish();
    });
    let output = b();
    done.wait();
    output
}

/// A scheduler on a [`Runner`] with this many threads.
fn runner(threads: usize) -> (Scheduler, Runner) {
    let runner = Runner::default();
    (0..threads).for_each(|_| runner.add_thread());
    (schedulers::from_executor(runner.clone()), runner)
}

/// Subscribes by polling once. There must be nothing to read yet.
fn subscribed<S: Stream>(stream: S) -> Pin<Box<S>> {
    let mut stream = Box::pin(stream);
    let next = stream.poll_next_unpin(&mut Context::from_waker(Waker::noop()));
    assert!(next.is_pending());
    stream
}

/// Reads to the ending: the values, and the kind of error if there is one.
fn read<T>(stream: impl Stream<Item = Result<T, Error>>) -> (Vec<T>, Option<ErrorKind>) {
    let (mut stream, mut values) = (Box::pin(stream), Vec::new());
    let ending = block_on(async {
        while let Some(value) = stream.next().await {
            values.push(value?);
        }
        Ok(())
    });
    (values, ending.err().as_ref().map(Error::kind))
}
