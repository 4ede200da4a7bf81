//! Moving a stage's values from its task to its reader.
//!
//! # Protocol
//!
//! Values go through the mailbox's one slot until the writer finds it occupied. From then on they go
//! through a single-producer ring. So a Mono, or a stream whose reader keeps up, never has a ring.
//! The ending goes through the mailbox, and the reader takes it only when slot and ring are empty.
//!
//! Each side looks at the other's position only when it has used up what it last saw, and then waits
//! a moment for a batch. Following each other value by value would cost a cache miss for each.
//!
//! No wake-up is lost. In the mailbox, the lock sees to that. In the ring, each side sets its
//! `asleep` flag and then looks at the ring again, while the other moves a value and then looks at
//! the flag; a fence stands in the middle of each. The writer looks after every push. The reader
//! looks after each batch of pops, which a full ring always has.
//!
//! An error needs no thread. A reader that has left its waker has had every value, so if it is
//! itself a stage, and is between runs, the error skips it and becomes that stage's ending. This is
//! tried when the error is stored and again after each of the reader's runs, so one of them wins.

mod head;
mod linger;
mod prefetch;
mod receiver;
mod sender;

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

pub(crate) use self::head::{Fed, Head, InTurn};
pub(crate) use self::prefetch::Prefetch;
pub(crate) use self::receiver::Receiver;
pub use self::sender::Emitter;
use self::sender::Sender;
use super::{Closed, Count};
use crate::scheduler::{Activity, Site, Task, Venue, Work};
use crate::sync::{AtomicBool, Consumer, Mutex};
use crate::{Error, ErrorKind, hooks};

/// How long one side leaves the ring alone while it waits for the other to move a batch.
const GAP: Duration = Duration::from_nanos(1000);

thread_local! {
    static STARTED: Cell<usize> = const { Cell::new(0) };
}

/// Runs `f`, and says whether it started a hop.
pub(crate) fn starts_any<R>(f: impl FnOnce() -> R) -> (R, bool) {
    let before = STARTED.get();
    (f(), STARTED.get() != before)
}

type Producer<T> = Box<dyn FnOnce(&mut Emitter<'_, T>) -> Result<(), Error> + Send>;

/// What a hop's task runs.
pub(crate) enum Origin<T: Send + 'static> {
    Stream(Closed<T>, Count),
    Blocking(Option<Producer<T>>),
    /// The work of an [`Errand`](super::Errand), which has no value.
    Errand(Closed<T>),
}

struct Hop<T> {
    mailbox: Mutex<Mailbox<T>>,
    reader_asleep: AtomicBool,
    writer_asleep: AtomicBool,
    /// A hint for a reader that spins: the ending is in the mailbox.
    has_ended: AtomicBool,
    is_blocking: bool,
    is_errand: bool,
    prefetch: Prefetch,
    head: Option<Arc<dyn Head>>,
}

struct Mailbox<T> {
    slot: Option<T>,
    /// The reader's end of the ring, until it collects it.
    ring: Option<Box<Consumer<T>>>,
    ending: Option<Result<(), Error>>,
    /// Present only while the reader has had every value.
    reader: Option<Waker>,
    fed: Option<Weak<dyn Fed>>,
    /// The reader has gone.
    closed: bool,
    /// The reader has had a value from the slot since it last found that empty.
    is_flowing: bool,
}

/// Whether a scheduler may refuse a stage.
pub(crate) enum Admission {
    Usual,
    /// It is one more job of a pipeline that the scheduler has enrolled.
    Sequel,
    /// It carries on from a stage that has run there.
    Certain,
    Refused(Error),
}

/// Makes `origin` a task at `venue`.
#[inline]
pub(crate) fn start<T: Send + 'static>(
    origin: Origin<T>,
    head: Option<Arc<dyn Head>>,
    venue: Venue,
    site: Site,
    admission: Admission,
    prefetch: Prefetch,
    activity: Option<Arc<Activity>>,
) -> Receiver<T> {
    STARTED.set(STARTED.get().wrapping_add(1));
    let is_one_job = matches!(
        (&origin, &venue),
        (Origin::Stream(_, Count::One), Venue::Stage(..))
    );
    let hop = Hop {
        mailbox: Mutex::new(Mailbox {
            slot: None,
            ring: None,
            ending: None,
            reader: None,
            fed: None,
            closed: false,
            is_flowing: false,
        }),
        reader_asleep: AtomicBool::new(false),
        writer_asleep: AtomicBool::new(false),
        has_ended: AtomicBool::new(false),
        is_blocking: matches!(origin, Origin::Blocking(_)),
        is_errand: matches!(origin, Origin::Errand(_)),
        prefetch,
        head,
    };
    let task = Task::new(hop, (origin, Sender::default()), venue, site);
    if let Some(activity) = activity {
        task.count_in(activity);
    }
    match admission {
        Admission::Usual if task.work.head.is_none() => {}
        Admission::Usual => _ = task.enrol(),
        Admission::Sequel => task.mark_as_sequel(),
        Admission::Certain => task.enrol_as_started(),
        Admission::Refused(error) => task.fail(error),
    }
    match &task.work.head {
        Some(head) => {
            let waker = futures::task::waker(Arc::clone(&task));
            head.attach(Arc::<Task<Hop<T>>>::downgrade(&task), waker);
        }
        None => {
            task.notify();
            if is_one_job {
                linger::linger(&task);
            }
        }
    }
    Receiver::new(task)
}

impl<T: Send + 'static> Work for Hop<T> {
    type State = (Origin<T>, Sender<T>);
    /// A Mono's value, which is delivered together with completion.
    type Output = Option<T>;

    fn poll(
        task: &Task<Self>,
        (origin, sender): &mut Self::State,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Option<T>, Error>> {
        match origin {
            Origin::Stream(stream, Count::One) | Origin::Errand(stream) => {
                let value = ready!(stream.poll(cx)).transpose()?;
                // Polled to its end, the stream drops all that it has here, on its own thread.
                if let Poll::Ready(Some(Err(error))) = stream.poll(cx) {
                    hooks::error_dropped(error);
                }
                return Poll::Ready(Ok(value));
            }
            Origin::Stream(stream, Count::Many) => ready!(sender.pump(task, stream, cx))?,
            Origin::Blocking(producer) => {
                if let Some(produce) = producer.take() {
                    produce(&mut Emitter::new(task, sender))?;
                }
            }
        }
        Poll::Ready(Ok(None))
    }

    fn finish(task: &Task<Self>, outcome: Result<Option<T>, Error>) {
        if let Some(head) = &task.work.head {
            head.finished();
        }
        let outcome = match outcome {
            // Its owner's reader is told, so this would be the same news again.
            Err(error) if task.work.is_errand && error.kind() == ErrorKind::Disposed => Ok(None),
            outcome => outcome,
        };
        let mut mailbox = task.work.mailbox.lock();
        if mailbox.closed {
            drop(mailbox);
            return match outcome {
                Ok(value) => value.into_iter().for_each(hooks::next_dropped),
                Err(error) => hooks::error_dropped(error),
            };
        }
        let (fed, reader) = match outcome {
            Ok(value) => {
                mailbox.slot = mailbox.slot.take().or(value);
                mailbox.ending = Some(Ok(()));
                (None, mailbox.reader.take())
            }
            Err(error) => {
                mailbox.ending = Some(Err(error));
                (mailbox.fed.take(), mailbox.reader.clone())
            }
        };
        drop(mailbox);
        task.work.has_ended.store(true, Relaxed);
        announce(fed, reader);
    }

    fn may_wait(&self) -> bool {
        self.is_blocking
    }

    fn stopped(&self, _cancelled: bool) {
        if let Some(head) = &self.head {
            Arc::clone(head).cancel();
        }
    }

    fn paused(task: &Arc<Task<Self>>) {
        if let Some(head) = &task.work.head {
            task.fail_between_runs(|| head.take_overtaking_error());
        }
    }
}

/// Tells the reader of an ending. If it is an error, the stage that is `fed` may let it go around.
fn announce(fed: Option<Weak<dyn Fed>>, reader: Option<Waker>) {
    if let Some(stage) = fed.and_then(|stage| stage.upgrade()) {
        stage.let_error_around();
    }
    if let Some(reader) = reader {
        reader.wake();
    }
}

impl<T: Send + 'static> Fed for Task<Hop<T>> {
    fn let_error_around(self: Arc<Self>) {
        Hop::paused(&self);
    }
}

impl<T: Send + 'static> Head for Task<Hop<T>> {
    fn cancel(self: Arc<Self>) {
        Task::cancel(&self);
    }

    fn attach(&self, stage: Weak<dyn Fed>, waker: Waker) {
        let mut mailbox = self.work.mailbox.lock();
        if mailbox.closed {
            return;
        }
        if mailbox.slot.is_some() || matches!(mailbox.ending, Some(Ok(()))) {
            mailbox.fed = Some(stage);
            drop(mailbox);
            return waker.wake();
        }
        mailbox.reader = Some(waker.clone());
        if mailbox.ending.is_none() {
            mailbox.fed = Some(stage);
        } else {
            drop(mailbox);
            announce(Some(stage), Some(waker));
        }
    }

    fn take_overtaking_error(&self) -> Option<Error> {
        let mut mailbox = self.work.mailbox.lock();
        mailbox.reader.as_ref()?;
        mailbox.ending.take_if(|ending| ending.is_err())?.err()
    }
}
