//! A source that its operator may leave in the middle of a wait, to emit something else.
//!
//! It may hold a lock or a permit of the user's there, or be next in line for one, and the reader
//! may need that. So while the operator is away a task stands in for it, as far as the
//! source's next signal. The operator takes the source back as soon as it polls again.
//!
//! # Protocol
//!
//! Once there is a task, the source is polled with a [`Relay`] for its waker, which wakes the
//! operator and then sets `WOKEN`. Leaving sets `LEFT` after it has put the source in the [`Seat`].
//! Both bits are in one word, so whoever sets the second sees the first, and wakes the task. The
//! task polls only while both are set, so the operator never hears of a signal later than it would
//! without. It is woken again if the task gets one.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::task::{Context, Poll, Wake, Waker};

use futures::{Stream, TryStreamExt};

use crate::Error;
use crate::hooks::Undelivered;
use crate::scheduler::Pacer;
use crate::scheduler::current::Current;
use crate::stage::{
    Closed, Consumer, Content, Env, Erased, Errand, Fed, Feed, Home, Next, OwnedEnv, PAUSED,
    Source, Stage, Target, polled,
};
use crate::sync::{AtomicUsize, AtomicWaker, Mutex};

const WOKEN: usize = 1;
const LEFT: usize = 2;

/// `S` is contained, and can be moved.
pub(crate) struct Tended<S, T> {
    /// `None` while it is in the seat.
    source: Option<S>,
    /// It holds nothing of the user's, and so needs no tending.
    is_bare: bool,
    /// Whether it has been pending since its last signal.
    is_waiting: bool,
    stand_in: Option<StandIn<S, T>>,
    home: Home,
    /// The scheduler that its closures are placed on.
    target: Option<Target>,
}

/// A source of which only the times of its signals matter.
pub(crate) type Trigger = Tended<Closed<()>, ()>;

struct StandIn<S, T> {
    seat: Arc<Mutex<Seat<S, T>>>,
    relay: Arc<Relay>,
    waker: Waker,
    _task: Errand,
}

/// A source that has been left, and the signal that the task has had from it.
struct Seat<S, T> {
    source: Option<S>,
    signal: Option<Option<Result<T, Undelivered>>>,
}

#[derive(Default)]
struct Relay {
    state: AtomicUsize,
    operator: AtomicWaker,
    task: AtomicWaker,
}

impl<T: Send + 'static> Tended<Closed<T>, T> {
    /// Subscribes to a source that an operator [watches](Self::watch) beside its upstream.
    pub(crate) fn start<R: Source<Item = T>>(source: R, env: Env<'_>) -> Self {
        Self::closed(source.start(env), env.home()).bare_if(R::IS_BARE)
    }

    pub(crate) fn closed(source: Closed<T>, home: Home) -> Self {
        let is_remote = source.is_remote();
        Self::new(source, home, None).bare_if(is_remote)
    }

    /// Drops the source. It has completed from then on.
    pub(crate) fn cancel(&mut self) {
        (self.source, self.is_waiting, self.stand_in) = (Some(Closed::ended(None)), false, None);
    }
}

impl Trigger {
    /// Subscribes to a `source` that a closure has made.
    pub(crate) fn of<R: Source>(source: R, env: &OwnedEnv) -> Self {
        Self::timing(env.start(source), env.home.clone()).bare_if(R::IS_BARE)
    }

    pub(crate) fn timing<T: Send + 'static>(source: Closed<T>, home: Home) -> Self {
        let is_remote = source.is_remote();
        Self::new(Closed::new(source.map_ok(drop)), home, None).bare_if(is_remote)
    }
}

impl<S: Feed<T> + Unpin + Send + 'static, T: Send + 'static> Tended<S, T> {
    fn new(source: S, home: Home, target: Option<Target>) -> Self {
        Self {
            source: Some(source),
            is_bare: false,
            is_waiting: false,
            stand_in: None,
            home,
            target,
        }
    }

    fn bare_if(mut self, is_bare: bool) -> Self {
        self.is_bare |= is_bare;
        self
    }

    /// Tends the stream of `stage`, on its scheduler if it is placed.
    pub(crate) fn stage(stage: Stage<S>, env: Env<'_>) -> Stage<Self> {
        let target = stage.place.target(env).filter(|_| stage.is_placed(env));
        let target = target.map(Target::admitted);
        let is_bare = stage.content == Content::Passive;
        stage.with(|source| Self::new(source, env.home(), target).bare_if(is_bare))
    }

    /// The stream that `poll` makes of this, which leaves it at each value.
    pub(crate) fn read_by<U>(
        mut self,
        mut poll: impl FnMut(&mut Self, &mut Context<'_>) -> Poll<Next<U>>,
    ) -> impl Stream<Item = Result<U, Error>> {
        polled(move |cx| {
            let next = poll(&mut self, cx);
            if let Poll::Ready(Some(Ok(_))) = next {
                self.leave(cx);
            }
            next
        })
    }

    #[inline]
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Next<T>> {
        match self.come_back(cx) {
            Some(signal) => Poll::Ready(signal),
            None => self.read(cx, |source, cx| source.poll_next(cx)),
        }
    }

    /// Polls it, and leaves it at once.
    pub(crate) fn watch(&mut self, cx: &mut Context<'_>) -> Poll<Next<T>> {
        let next = self.poll(cx);
        self.leave(cx);
        next
    }

    /// Call before emitting anything but the source's latest value.
    #[inline]
    pub(crate) fn leave(&mut self, cx: &Context<'_>) {
        if self.is_waiting && self.source.is_some() {
            self.seat(cx.waker());
        }
    }

    #[inline(never)]
    fn seat(&mut self, operator: &Waker) {
        let is_first = self.stand_in.is_none();
        let start = || StandIn::start(&self.home, self.target.clone());
        let stand_in = self.stand_in.get_or_insert_with(start);
        stand_in.relay.operator.register(operator);
        let mut seat = stand_in.seat.lock();
        seat.source = self.source.take();
        // Until now it has had the operator's own waker.
        if is_first {
            seat.poll(&stand_in.relay, &stand_in.waker);
        }
        drop(seat);
        stand_in.relay.set(LEFT);
    }

    /// Takes the source back, with any signal that it has given meanwhile.
    #[inline]
    fn come_back(&mut self, cx: &Context<'_>) -> Option<Next<T>> {
        let stand_in = self.stand_in.as_ref()?;
        stand_in.relay.operator.register(cx.waker());
        stand_in.relay.state.swap(0, AcqRel);
        if self.source.is_some() {
            return None;
        }
        let mut seat = stand_in.seat.lock();
        self.source = seat.source.take();
        let signal = seat.signal.take()?;
        self.is_waiting = false;
        Some(signal.map(Undelivered::release))
    }

    #[inline]
    fn read<U>(
        &mut self,
        cx: &mut Context<'_>,
        poll: impl FnOnce(Pin<&mut S>, &mut Context<'_>) -> Poll<U>,
    ) -> Poll<U> {
        let source = self.source.as_mut().expect("it has been taken back");
        let waker = self.stand_in.as_ref().map_or(cx.waker(), |it| &it.waker);
        let (next, has_yielded) = Pacer::afresh(|| {
            let next = poll(Pin::new(source), &mut Context::from_waker(waker));
            (next, Pacer::has_yielded())
        });
        // It may well be blocking, so it does not leave a scheduler just for having yielded.
        let stays = || has_yielded && self.target.is_none() && Current::is_scheduler();
        self.is_waiting = next.is_pending() && !self.is_bare && (self.is_waiting || !stays());
        next
    }
}

impl<S, T> Unpin for Tended<S, T> {}

impl<S: Feed<T> + Unpin + Send + 'static, T: Send + 'static> Stream for Tended<S, T> {
    type Item = Result<T, Error>;

    #[inline]
    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        self.poll(cx)
    }
}

impl<S: Feed<T> + Unpin + Send + 'static, T: Send + 'static> Feed<T> for Tended<S, T> {
    #[inline]
    fn poll_feed<K: Consumer<T>>(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        consumer: &mut K,
    ) -> Fed {
        if let Some(signal) = self.come_back(cx) {
            let Some(value) = signal.transpose()? else {
                return Poll::Ready(None);
            };
            if consumer.consume(value).is_break() {
                return PAUSED;
            }
        }
        self.read(cx, |source, cx| source.poll_feed(cx, consumer))
    }
}

impl<S: Feed<T> + Unpin + Send + 'static, T: Send + 'static> StandIn<S, T> {
    #[cold]
    fn start(home: &Home, target: Option<Target>) -> Self {
        let seat = Arc::new(Mutex::new(Seat::<S, T> {
            source: None,
            signal: None,
        }));
        let relay = Arc::<Relay>::default();
        let waker = Waker::from(Arc::clone(&relay));
        let (its_seat, its_relay, its_waker) =
            (Arc::clone(&seat), Arc::clone(&relay), waker.clone());
        let work = poll_fn(move |cx| {
            its_relay.task.register(cx.waker());
            let mut seat = its_seat.lock();
            if its_relay.state.load(Acquire) == WOKEN | LEFT {
                seat.poll(&its_relay, &its_waker);
            }
            Poll::Pending
        });
        let _task = Errand::start_on(home, target, work);
        Self {
            seat,
            relay,
            waker,
            _task,
        }
    }
}

impl<S, T> Drop for StandIn<S, T> {
    /// Cancels the source now. If the task is in one of its closures, that does so afterwards.
    fn drop(&mut self) {
        let source = self.seat.try_lock().map(|mut seat| seat.source.take());
        drop(source);
    }
}

impl<S: Feed<T> + Unpin, T> Seat<S, T> {
    /// Polls the source if it is waiting here, with the `waker` of `relay`.
    fn poll(&mut self, relay: &Relay, waker: &Waker) {
        if let (Some(source), None) = (&mut self.source, &self.signal)
            && let Poll::Ready(next) = Pin::new(source).poll_next(&mut Context::from_waker(waker))
        {
            self.signal = Some(next.map(Undelivered::hold));
            relay.operator.wake();
        }
    }
}

impl Relay {
    fn set(&self, bit: usize) {
        if self.state.fetch_or(bit, AcqRel) | bit == WOKEN | LEFT {
            self.task.wake();
        }
    }
}

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        self.operator.wake();
        self.set(WOKEN);
    }
}

/// Puts a guard after the closed `stage`. Its `poll` may emit while that is waiting.
pub(crate) fn tending<T: Send + 'static, U: Send + 'static>(
    stage: Erased<T>,
    env: Env<'_>,
    poll: impl FnMut(&mut Tended<Closed<T>, T>, &mut Context<'_>) -> Poll<Next<U>> + Send + 'static,
) -> Erased<U> {
    Tended::stage(stage, env).with_guard(env, |upstream| upstream.read_by(poll))
}
