//! The reading end of a hop.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::task::{Context, Poll, ready};
use std::time::Duration;
use std::{fmt, iter, mem};

use super::{GAP, Head, Hop, Prefetch};
use crate::hooks;
use crate::scheduler::{Pacer, Spin, Task, Waits};
use crate::stage::Next;
use crate::stage::abandon::has_given_up;
use crate::sync::{Consumer, fence, thread_local};

/// Each value that a reader takes earns it this much spinning at an empty ring, so a slow stream
/// hardly spins at all.
const PATIENCE_PER_VALUE: Duration = Duration::from_nanos(200);
/// A writer that is any later is not running, and may be waiting for the reader's core or thread.
const MOST_VALUES_THAT_EARN: usize = 16;

thread_local! {
    /// These are the thread's, since a short pipeline ends before it can learn what does not pay.
    static SPIN: Cell<Spin> = const { Cell::new(Spin::new()) };
    static OFFER: Cell<Spin> = const { Cell::new(Spin::new()) };
}

/// Offers the core to a writer that has sent only a few values. Waking the reader may have cost it
/// that core, and the two would then change places for each value.
fn offer_core(has_news: impl FnMut() -> bool) {
    let offer = || Spin::politely(Duration::ZERO, has_news);
    OFFER.set(OFFER.get().after(offer));
}

/// A hop's task, without the bounds on `T` that a `Flux` or a `Mono` cannot have.
pub(super) trait Link<T>: Head {
    fn hop(&self) -> &Hop<T>;
    fn has_started(&self) -> bool;
    fn wake(self: Arc<Self>);
    /// The reader has gone. `collected` is its end of the ring, if it had that.
    fn close(self: Arc<Self>, collected: Option<Consumer<T>>);
}

impl<T: Send + 'static> Link<T> for Task<Hop<T>> {
    fn hop(&self) -> &Hop<T> {
        &self.work
    }

    fn has_started(&self) -> bool {
        Self::has_started(self)
    }

    fn wake(self: Arc<Self>) {
        self.notify();
    }

    fn close(self: Arc<Self>, collected: Option<Consumer<T>>) {
        let mut mailbox = self.work.mailbox.lock();
        mailbox.closed = true;
        let (slot, ring) = (mailbox.slot.take(), mailbox.ring.take());
        let (ending, _reader) = (mailbox.ending.take(), mailbox.reader.take());
        drop(mailbox);
        match ending {
            None => Task::cancel(&self),
            Some(Err(error)) => hooks::error_dropped(error),
            Some(Ok(())) => {}
        }
        hooks::contain(|| drop(slot));
        ring.map(|ring| *ring)
            .or(collected)
            .into_iter()
            .for_each(|ring| empty(ring, self.work.prefetch));
    }
}

/// Drops values one by one, so that a panic in one neither leaks the rest nor meets another.
fn empty<T>(mut ring: Consumer<T>, prefetch: Prefetch) {
    for value in iter::from_fn(|| ring.pop().ok()).take(prefetch.slots()) {
        hooks::contain(|| drop(value));
    }
}

/// What is left in a stage's place when it becomes a task. Dropping it cancels the task.
pub struct Receiver<T> {
    /// `None` once the ending has been read.
    link: Option<Arc<dyn Link<T>>>,
    ring: Option<Box<Ring<T>>>,
}

struct Ring<T> {
    consumer: Consumer<T>,
    /// Values taken since the reader last slept.
    taken: usize,
    batch: usize,
    /// Its waker may be in the mailbox, and must be taken back before it has another value.
    asleep: bool,
    pacer: Pacer,
}

impl<T> Receiver<T> {
    pub(super) fn new(link: Arc<dyn Link<T>>) -> Self {
        Self {
            link: Some(link),
            ring: None,
        }
    }

    /// The head of a stage that begins with this receiver.
    pub(crate) fn as_head(&self) -> Option<Arc<dyn Head>>
    where
        T: 'static,
    {
        Some(self.link.clone()?)
    }

    /// Whether the stage has had a thread, or has no more need of one.
    pub(crate) fn has_started(&self) -> bool {
        self.link.as_ref().is_none_or(|link| link.has_started())
    }

    #[inline]
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Next<T>> {
        // Paced only when there is a value: a stage that has had them all needs no more turns.
        if let Some(ring) = &mut self.ring
            && !ring.asleep
            && ring.consumer.cached_slots() > 0
        {
            ready!(ring.pacer.poll_step(cx));
            ring.taken = ring.taken.wrapping_add(1);
            let value = ring.consumer.pop().ok();
            if ring.taken & (ring.batch - 1) == 0 {
                self.wake_writer();
            }
            return Poll::Ready(value.map(Ok));
        }
        self.poll_mailbox(cx)
    }

    #[inline(never)]
    fn poll_again(&mut self, cx: &mut Context<'_>) -> Poll<Next<T>> {
        self.poll(cx)
    }

    #[inline(never)]
    fn wake_writer(&self) {
        fence(SeqCst);
        if let Some(link) = &self.link
            && link.hop().writer_asleep.load(Relaxed)
        {
            link.hop().writer_asleep.store(false, Relaxed);
            Arc::clone(link).wake();
        }
    }

    #[inline(never)]
    fn poll_mailbox(&mut self, cx: &mut Context<'_>) -> Poll<Next<T>> {
        let Some(link) = &self.link else {
            return Poll::Ready(None);
        };
        let hop = link.hop();
        if self.ring.as_mut().is_some_and(|ring| ring.gather(hop)) {
            return self.poll_again(cx);
        }
        let mut mailbox = hop.mailbox.lock();
        let stale = mailbox.reader.take();
        if let Some(value) = mailbox.slot.take() {
            mailbox.is_flowing = true;
            let was_last = mailbox.ring.is_none() && matches!(mailbox.ending, Some(Ok(())));
            drop(mailbox);
            if was_last {
                self.link = None;
            }
            return Poll::Ready(Some(Ok(value)));
        }
        let has_ring = self.ring.is_some() || mailbox.ring.is_some();
        if mem::take(&mut mailbox.is_flowing) && !has_ring && mailbox.ending.is_none() {
            drop(mailbox);
            offer_core(|| hop.mailbox.lock().slot.is_some());
            return self.poll_again(cx);
        }
        if has_ring && !Ring::fall_asleep(&mut self.ring, &mut mailbox.ring, hop) {
            drop(mailbox);
            return self.poll_again(cx);
        }
        if mailbox.ending.as_ref().is_some_and(has_given_up) {
            return Poll::Pending;
        }
        let Some(ending) = mailbox.ending.take() else {
            mailbox.reader = Some(cx.waker().clone());
            drop(mailbox);
            Waits::note_stage();
            return Poll::Pending;
        };
        drop((mailbox, stale));
        (self.link, self.ring) = (None, None);
        Poll::Ready(ending.err().map(Err))
    }
}

impl<T> Ring<T> {
    fn new(consumer: Consumer<T>, batch: usize) -> Self {
        Self {
            consumer,
            taken: 0,
            batch,
            asleep: false,
            pacer: Pacer::default(),
        }
    }

    /// Tells the writer that the reader needs waking, unless the ring has a value after all. Call it
    /// under the mailbox's lock. The first call collects the ring from the `mailbox`.
    #[inline(never)]
    fn fall_asleep(
        ring: &mut Option<Box<Self>>,
        mailbox: &mut Option<Box<Consumer<T>>>,
        hop: &Hop<T>,
    ) -> bool {
        if let Some(consumer) = mailbox.take() {
            *ring = Some(Box::new(Self::new(*consumer, hop.prefetch.batch())));
        }
        let Some(ring) = ring else { return true };
        hop.reader_asleep.store(true, Relaxed);
        fence(SeqCst);
        ring.asleep = ring.consumer.is_empty();
        if ring.asleep {
            ring.taken = 0;
            ring.pacer.rest();
        } else {
            hop.reader_asleep.store(false, Relaxed);
        }
        ring.asleep
    }

    /// Looks for more values, after a pause if they come fast but are few. Returns whether it has any.
    #[inline(never)]
    fn gather(&mut self, hop: &Hop<T>) -> bool {
        if self.asleep {
            return false;
        }
        let has_values = || self.consumer.slots() > 0;
        let has_ended = || hop.has_ended.load(Relaxed);
        let has_news = || has_values() || has_ended();
        if self.taken > 1 && self.consumer.slots() < self.batch / 2 && !has_ended() {
            let earned = PATIENCE_PER_VALUE * self.taken.min(MOST_VALUES_THAT_EARN) as u32;
            let spin = || Spin::busily(earned, GAP.min(earned), has_news);
            SPIN.set(SPIN.get().after(spin));
        }
        if (1..MOST_VALUES_THAT_EARN).contains(&self.taken) && !has_news() {
            offer_core(has_news);
        }
        self.consumer.cached_slots() > 0 || has_values()
    }
}

impl<T> Drop for Receiver<T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(link) = self.link.take() {
            link.close(self.ring.take().map(|ring| ring.consumer));
        }
    }
}

impl<T> fmt::Debug for Receiver<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receiver").finish_non_exhaustive()
    }
}
