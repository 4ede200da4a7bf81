//! The *pump* is upstream with its [router](super::router): a stream that moves one batch of values
//! to the [`Table`] for each item. This file says who runs it.
//!
//! # Protocol
//!
//! One lock guards the table. The pump's task, the outer reader and each lane's reader leave their
//! waker there only when they cannot go on, and whoever changes that takes the waker under the same
//! lock. Wakers are called, and values dropped, after it is released.
//!
//! At first the pump lies idle in the table, and a reader that starves takes it out and runs it. So
//! windows of a ready source need no task. It moves to one at home, for good, when upstream waits,
//! when the table is full, or when another reader has begun to wait meanwhile.
//!
//! So no reader waits while the pump is idle: it leaves its waker only if it finds no pump, and
//! whoever puts the pump back looks for such a waker under the same lock.
//!
//! The table keeps the pump while the outer reader or an open lane's is left, so a window outlives
//! the Flux that emitted it.

use std::future::poll_fn;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Waker, ready};

use futures::StreamExt;

use super::patience::Patience;
use super::table::{Ending, Room, Table};
use crate::context::Ambient;
use crate::hooks::SharedError;
use crate::scheduler::Pacer;
use crate::scheduler::current::Current;
use crate::stage::{Closed, Errand, Home};
use crate::sync::{self, Mutex};
use crate::{Error, ErrorKind};

pub(super) struct Shared<K, T> {
    table: Mutex<Table<K, T>>,
    /// A reader has taken a value of its loan. That wakes nobody: it is asked before a wait runs out.
    loans_shrank: AtomicBool,
    pub(super) home: Home,
}

impl<K, T> Shared<K, T> {
    pub(super) fn new(table: Table<K, T>, home: Home) -> Arc<Self> {
        Arc::new(Self {
            table: Mutex::new(table),
            loans_shrank: AtomicBool::new(false),
            home,
        })
    }

    pub(super) fn with<R>(&self, change: impl FnOnce(&mut Table<K, T>) -> R) -> R {
        let mut table = self.table.lock();
        let result = change(&mut table);
        if !table.has_chores() {
            return result;
        }
        let (wakers, values) = (mem::take(&mut table.to_wake), mem::take(&mut table.to_drop));
        let released = table.release();
        drop((table, values, released));
        wakers.into_iter().for_each(Waker::wake);
        result
    }

    #[inline]
    pub(super) fn note_reading(&self) {
        // A store for each value would take the cache line from readers on other cores.
        if !self.loans_shrank.load(Relaxed) {
            self.loans_shrank.store(true, Relaxed);
        }
    }

    fn end(&self, outcome: Result<(), Error>) {
        let ending = match outcome {
            Ok(()) => Ending::Complete,
            Err(error) => Ending::Failed(SharedError::new(error)),
        };
        self.with(|table| table.end(ending));
    }

    /// Says whether anyone wants another value, once one may be read.
    fn poll_room(
        &self,
        patience: &mut Patience,
        cx: &mut Context<'_>,
    ) -> Poll<Result<bool, Error>> {
        loop {
            let loans_shrank = self.loans_shrank.swap(false, Relaxed);
            match self.with(|table| table.poll_room(loans_shrank, cx)) {
                Room::Free => return Poll::Ready(Ok(true)),
                Room::Unwanted => return Poll::Ready(Ok(false)),
                Room::Stuck(wait) if patience.has_run_out(wait, cx) => self.with(Table::allow_more),
                Room::Stuck(_) => return Poll::Pending,
                Room::Jammed(wait) => {
                    ready!(patience.poll(wait, cx))?;
                    return Poll::Ready(Err(jammed(self.table.lock().largest_backlog())));
                }
                Room::Full => {
                    patience.rest();
                    return Poll::Pending;
                }
            }
        }
    }

    async fn run(&self, mut pump: Closed<()>) -> Result<(), Error> {
        let mut patience = Patience::new(&self.home);
        while poll_fn(|cx| self.poll_room(&mut patience, cx)).await?
            && pump.next().await.transpose()?.is_some()
        {
            patience.rest();
        }
        Ok(())
    }
}

impl<K: Send + 'static, T: Send + 'static> Shared<K, T> {
    /// Calls `look` once its reader no longer `starves`, or the pump is somebody else's to run.
    /// `Pending` means that it is time to yield.
    #[inline]
    pub(super) fn read<R>(
        self: &Arc<Self>,
        cx: &mut Context<'_>,
        starves: impl Fn(&Table<K, T>) -> bool,
        mut look: impl FnMut(&mut Table<K, T>, &mut Context<'_>) -> R,
    ) -> Poll<R> {
        loop {
            let seen = self.with(|table| match table.take_pump(&starves) {
                Some(pump) => Err((pump, table.usual_room() > 0)),
                None => Ok(look(table, cx)),
            });
            match seen {
                Ok(seen) => return Poll::Ready(seen),
                // Upstream has not been placed on this scheduler, and must not wait for it.
                Err((pump, true)) if !Current::is_scheduler() => ready!(self.run_once(pump, cx)),
                Err((pump, _)) => self.send_home(pump),
            }
        }
    }

    pub(super) fn park(self: &Arc<Self>, pump: Closed<()>) {
        if let Some(awaited) = self.with(|table| table.park(pump)) {
            self.send_home(awaited);
        }
    }

    fn run_once(self: &Arc<Self>, mut pump: Closed<()>, cx: &mut Context<'_>) -> Poll<()> {
        let _entered = sync::enter(&self.home.runtime);
        Pacer::forget_yield();
        match pump.poll(cx) {
            Poll::Ready(Some(Ok(()))) => self.park(pump),
            Poll::Ready(ending) => self.end(ending.unwrap_or(Ok(()))),
            Poll::Pending if Pacer::has_yielded() => {
                self.park(pump);
                return Poll::Pending;
            }
            Poll::Pending => self.send_home(pump),
        }
        Poll::Ready(())
    }

    fn send_home(self: &Arc<Self>, pump: Closed<()>) {
        let task = Task(Arc::clone(self));
        let work = async move {
            let Task(shared) = &task;
            shared.end(shared.run(pump).await);
        };
        // The pump has its own context, and must not keep this reader's.
        let errand = Ambient::detached(|| Errand::start(&self.home, work));
        self.with(|table| table.keep(errand));
    }
}

/// Tells the readers if the pump's task is dropped before its end.
struct Task<K, T>(Arc<Shared<K, T>>);

impl<K, T> Drop for Task<K, T> {
    fn drop(&mut self) {
        let why = "the pipeline's home runtime has shut down";
        let ending = Ending::Vanished(Error::of(ErrorKind::Disposed, why));
        self.0.with(|table| table.end(ending));
    }
}

fn jammed(backlog: usize) -> Error {
    let message = format_args!(
        "{backlog} values are waiting in groups or windows that nobody reads; \
         read them all at once, as flat_map_with(usize::MAX, ..) does, or use flat_map_sequential_by_key"
    );
    Error::of(ErrorKind::Overflow, message)
}
