//! Merging busy rails without a thread's wake-up for every value.
//!
//! # Protocol
//!
//! Each rail writes to a queue of its own. A reader that finds them all empty is woken by the next
//! value, unless values have been coming fast: it then *naps*. A rail ends the nap when it has written
//! half a queue, and whenever it waits or ends. The reader leaves its waker for that before it looks at
//! the queues, so no such wake-up is lost. A timer ends the nap if every rail is busy with a slow value.

use std::future::poll_fn;
use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use futures::{Stream, stream};

use crate::hooks::Undelivered;
use crate::operator::combine::merge::merge_inputs;
use crate::operator::prefetch::Input;
use crate::operator::queue::{self, Reader, Writer};
use crate::scheduler::{Pacer, timer};
use crate::stage::{Closed, Count, Env, Next, Source};
use crate::sync::{AtomicWaker, Instant, Sleep, sleep};
use crate::{Error, FluxOnce};

const CAPACITY: usize = 256;
const LONGEST_NAP: Duration = Duration::from_millis(1);
/// Values that come closer together than this are coming fast.
const SHORT_GAP: Duration = Duration::from_micros(200);

pub(super) fn gather<T: Send + 'static>(rails: Vec<FluxOnce<T>>, env: Env<'_>) -> Closed<T> {
    let (alarm, mut queues) = (Arc::new(AtomicWaker::new()), Vec::new());
    let start = |rail: FluxOnce<T>| {
        let (writer, reader) = queue::bounded(CAPACITY);
        queues.push(reader);
        let stage = rail.stage(env).in_turn().counted(Count::One);
        let stage = stage.with(|rail| stream::once(write(rail, writer, Arc::clone(&alarm))));
        Input::new(stage.finish(env), Count::One, Some(env.home()))
    };
    let endings = Some(merge_inputs(rails.into_iter().map(start).collect()));
    Closed::new(Gather {
        endings,
        error: Undelivered::default(),
        queues,
        turn: 0,
        alarm,
        timer: None,
        taken: 0,
        last_wait: Instant::now(),
        pacer: Pacer::default(),
    })
}

async fn write<T>(
    mut rail: Closed<T>,
    queue: Writer<T>,
    alarm: Arc<AtomicWaker>,
) -> Result<(), Error> {
    for written in 1_usize.. {
        let next = poll_fn(|cx| {
            let next = rail.poll(cx);
            if next.is_pending() {
                alarm.wake();
            }
            next
        });
        let Some(value) = next.await else { break };
        if queue.send(value?).await.is_err() {
            break;
        }
        if written.is_multiple_of(CAPACITY / 2) {
            alarm.wake();
        }
    }
    queue.end(Ok(()));
    Ok(())
}

struct Gather<T> {
    /// One value for each rail that completes. `None` once all have, or one has failed.
    endings: Option<Closed<()>>,
    error: Undelivered,
    queues: Vec<Reader<T>>,
    turn: usize,
    alarm: Arc<AtomicWaker>,
    timer: Option<Pin<Box<Sleep>>>,
    /// The values since it last had to wait.
    taken: u32,
    last_wait: Instant,
    pacer: Pacer,
}

impl<T> Gather<T> {
    /// Takes a value from the next queue that has one. Each empty one is left with `waker`.
    fn look(&mut self, waker: &Waker) -> Option<T> {
        (0..self.queues.len()).find_map(|_| {
            self.turn = (self.turn + 1) % self.queues.len();
            match self.queues[self.turn].refill(&mut Context::from_waker(waker)) {
                Poll::Ready(next) => next?.ok(),
                Poll::Pending => None,
            }
        })
    }

    fn poll_endings(&mut self, cx: &mut Context<'_>) {
        while let Some(Poll::Ready(next)) = self.endings.as_mut().map(|endings| endings.poll(cx)) {
            if !matches!(next, Some(Ok(()))) {
                (self.endings, self.error) = (None, Undelivered::new(next.and_then(Result::err)));
            }
        }
    }

    /// Says whether it has begun a nap.
    fn nap(&mut self, cx: &mut Context<'_>) -> bool {
        self.pacer.rest();
        let since_last_wait = mem::replace(&mut self.last_wait, Instant::now()).elapsed();
        let is_busy = since_last_wait < SHORT_GAP * mem::take(&mut self.taken);
        self.timer = None;
        // In real time, whatever clock is paused.
        let set = |clock| timer::make(clock, || sleep(LONGEST_NAP));
        if is_busy && let Ok(timer) = timer::background().and_then(set) {
            let timer = self.timer.insert(Box::pin(timer));
            return timer.as_mut().poll(cx).is_pending();
        }
        false
    }
}

impl<T> Stream for Gather<T> {
    type Item = Result<T, Error>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        let this = self.get_mut();
        ready!(this.pacer.poll_step(cx));
        let mut value = this.queues[this.turn].take_from_hand();
        if value.is_none() {
            this.alarm.register(cx.waker());
            this.poll_endings(cx);
            value = this.look(Waker::noop());
        }
        if value.is_none() && this.endings.is_none() {
            return Poll::Ready(this.error.take().map(Err));
        }
        if value.is_none() && !this.nap(cx) {
            value = this.look(cx.waker());
        }
        this.taken = this.taken.saturating_add(value.is_some().into());
        value.map_or(Poll::Pending, |value| Poll::Ready(Some(Ok(value))))
    }
}
