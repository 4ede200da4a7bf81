//! The writing end of a hop.

use std::cell::Cell;
use std::fmt;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::{GAP, Hop};
use crate::scheduler::{Spin, Task};
use crate::stage::Closed;
use crate::sync::{Producer, RingBuffer, fence, thread_local};
use crate::{Error, hooks};

/// How long a writer waits at a full ring before it sleeps: enough for its reader to wake up.
const PATIENCE: Duration = Duration::from_micros(50);

thread_local! {
    /// The thread's, since a short pipeline ends before it can learn that spinning does not pay.
    static SPIN: Cell<Spin> = const { Cell::new(Spin::new()) };
}

pub(crate) struct Sender<T> {
    ring: Option<Box<Ring<T>>>,
}

struct Ring<T> {
    producer: Producer<T>,
    /// A value that found the ring full. A stage takes its next value before it waits for room, so
    /// that an ending never waits.
    held: Option<T>,
}

impl<T> Default for Sender<T> {
    fn default() -> Self {
        Self { ring: None }
    }
}

impl<T: Send + 'static> Sender<T> {
    /// Moves values from `stream` until it waits or ends, or the ring is full.
    #[inline(never)]
    pub(super) fn pump(
        &mut self,
        task: &Task<Hop<T>>,
        stream: &mut Closed<T>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<(), Error>> {
        ready!(self.flush(&task.work));
        while !task.is_stopped() {
            match ready!(stream.poll(cx)) {
                Some(Ok(late)) if task.is_stopped() => hooks::next_dropped(late),
                Some(value) => ready!(self.send(&task.work, value?)),
                None => return Poll::Ready(Ok(())),
            }
        }
        Poll::Pending
    }

    /// On `Pending` the value is held, and the reader will wake the task when there is room.
    #[inline]
    fn send(&mut self, hop: &Hop<T>, value: T) -> Poll<()> {
        let Some(ring) = &mut self.ring else {
            self.post(hop, value);
            return Poll::Ready(());
        };
        if ring.producer.cached_slots() == 0 {
            ring.held = Some(value);
            return self.flush(hop);
        }
        ring.push(hop, value);
        Poll::Ready(())
    }

    /// Sends the held value, if there is one.
    #[inline(never)]
    fn flush(&mut self, hop: &Hop<T>) -> Poll<()> {
        let Some(ring) = self.ring.as_mut().filter(|ring| ring.held.is_some()) else {
            return Poll::Ready(());
        };
        let has_room = || ring.producer.slots() >= hop.prefetch.batch();
        let spin_for_room = || {
            let mut spin = SPIN.get();
            let paid_off = spin.attempt(|| Spin::busily(PATIENCE, GAP, has_room));
            SPIN.set(spin);
            paid_off
        };
        if !has_room() && !spin_for_room() {
            hop.writer_asleep.store(true, Relaxed);
            fence(SeqCst);
            if ring.producer.is_full() {
                return Poll::Pending;
            }
            hop.writer_asleep.store(false, Relaxed);
        }
        if let Some(value) = ring.held.take() {
            ring.push(hop, value);
        }
        Poll::Ready(())
    }

    /// Sends through the mailbox, and makes the ring if the slot is taken.
    #[inline(never)]
    fn post(&mut self, hop: &Hop<T>, value: T) {
        let mut mailbox = hop.mailbox.lock();
        if mailbox.closed {
            drop(mailbox);
            return hooks::next_dropped(value);
        }
        if mailbox.slot.is_some() {
            let (mut producer, consumer) = RingBuffer::new(hop.prefetch.slots());
            let _ = producer.push(value);
            mailbox.ring = Some(Box::new(consumer));
            self.ring = Some(Box::new(Ring {
                producer,
                held: None,
            }));
            return;
        }
        mailbox.slot = Some(value);
        let reader = mailbox.reader.take();
        drop(mailbox);
        if let Some(reader) = reader {
            reader.wake();
        }
    }
}

impl<T> Ring<T> {
    /// There must be room.
    #[inline]
    fn push(&mut self, hop: &Hop<T>, value: T) {
        let pushed = self.producer.push(value);
        debug_assert!(pushed.is_ok());
        fence(SeqCst);
        if hop.reader_asleep.load(Relaxed) {
            self.wake_reader(hop);
        }
    }

    #[cold]
    fn wake_reader(&self, hop: &Hop<T>) {
        let mut mailbox = hop.mailbox.lock();
        // The reader may have taken this very value before it went to sleep.
        if self.producer.slots() < hop.prefetch.slots() {
            hop.reader_asleep.store(false, Relaxed);
            let reader = mailbox.reader.take();
            drop(mailbox);
            if let Some(reader) = reader {
                reader.wake();
            }
        }
    }
}

/// Where the closure of [`Flux::blocking`](crate::Flux::blocking) sends its values.
pub struct Emitter<'a, T: Send + 'static> {
    task: &'a Task<Hop<T>>,
    sender: &'a mut Sender<T>,
    /// That of the acquisition that it is a part of.
    abandoned: Option<CancellationToken>,
    has_sent_last: bool,
}

impl<'a, T: Send + 'static> Emitter<'a, T> {
    pub(super) fn new(task: &'a Task<Hop<T>>, sender: &'a mut Sender<T>) -> Self {
        Self {
            task,
            sender,
            abandoned: None,
            has_sent_last: false,
        }
    }

    /// Lets it send only one more value once it is `abandoned`. That may be the resource.
    pub(crate) fn stop_after(&mut self, abandoned: CancellationToken) {
        self.abandoned = Some(abandoned);
    }

    #[inline]
    fn is_abandoned(&self) -> bool {
        (self.abandoned.as_ref()).is_some_and(CancellationToken::is_cancelled)
    }

    /// Sends `value`, blocking while the reader is 256 values behind.
    ///
    /// # Errors
    ///
    /// `Cancelled` once the reader has gone or the scheduler is disposed. Return it with `?`.
    #[inline]
    pub fn send(&mut self, value: T) -> Result<(), Error> {
        if self.task.is_stopped() || self.has_sent_last {
            hooks::next_dropped(value);
            return Err(Error::cancelled());
        }
        self.has_sent_last = self.is_abandoned();
        let mut sent = self.sender.send(&self.task.work, value);
        while sent.is_pending() {
            self.task.wait();
            if self.task.is_stopped() {
                return Err(Error::cancelled());
            }
            sent = self.sender.flush(&self.task.work);
        }
        Ok(())
    }

    /// Whether the reader has gone. A producer that may go long between values should ask.
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.task.is_stopped() || self.is_abandoned()
    }
}

impl<T: Send + 'static> fmt::Debug for Emitter<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Emitter");
        fields.field("is_cancelled", &self.is_cancelled()).finish()
    }
}
