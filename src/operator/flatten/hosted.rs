//! Work that stays on the scheduler of a flatten's stage until it has to wait.

use std::task::{Context, Poll};

use super::{Mode, assemble};
use crate::operator::call::Thunk;
use crate::operator::create::Just;
use crate::scheduler::current::Current;
use crate::scheduler::{Pacer, Waits};
use crate::stage::{
    Closed, Content, Count, Env, Erased, OwnedEnv, Place, Publisher, Source, Stage, Target, Typed,
    polled,
};

/// Calls `make`, and first polls what it returns, on `target`: it is a value closure.
pub(super) fn start_on<S: Source>(
    target: Option<Target>,
    make: impl FnOnce() -> S + Send + 'static,
    env: &OwnedEnv,
) -> Closed<S::Item> {
    let mut just = Just::new(()).subscribe(env.get());
    just.place = target.map_or(Place::Unplaced, Place::Subscribed);
    assemble(just, Thunk::new(make), Mode::Concat, Env::keep, env.get()).finish(env.get())
}

/// Goes on with `stream` in a stage of its own on `host`, and at home once it waits. It needs no
/// driver.
#[cold]
pub(super) fn go_on<T: Send + 'static>(
    host: &Target,
    stream: Closed<T>,
    env: &OwnedEnv,
) -> Closed<T> {
    start_on(Some(host.admitted()), || Started(stream), env)
}

struct Started<T>(Closed<T>);

impl<T: Send + 'static> Source for Started<T> {
    type Item = T;
    type Stream = Closed<T>;
    const COUNT: Count = Count::Many;

    fn open(self, _: Env<'_>) -> Result<Erased<T>, Closed<T>> {
        Ok(Stage::source(self.0, Content::Guard, Count::Many))
    }
}

/// As [`Typed::close`], for a guard that must act on time: see [`timed`].
#[inline]
pub(crate) fn close_timed<P: Publisher>(
    upstream: P,
    env: Env<'_>,
) -> Stage<Typed<P::Stream, P::Item>> {
    let stage = Typed::close(upstream, env);
    if env.host.is_none() {
        return stage;
    }
    stage.with(|upstream| {
        let upstream = match upstream {
            Typed::Here(stream) => Closed::new(stream),
            Typed::Apart(closed) => closed,
        };
        Typed::Apart(timed(upstream, env))
    })
}

/// Makes `upstream` fit for a guard that must act on time.
///
/// In an inner of a placed stage, an upstream that gives up the thread might not get it back, and
/// nor would the guard. So upstream then stays there by itself, and the rest waits for it.
pub(crate) fn timed<T: Send + 'static>(upstream: Closed<T>, env: Env<'_>) -> Closed<T> {
    match env.host {
        Some(host) if !upstream.is_remote() => parting_when_busy(upstream, host, env),
        _ => upstream,
    }
}

fn parting_when_busy<T: Send + 'static>(
    mut upstream: Closed<T>,
    host: &Target,
    env: Env<'_>,
) -> Closed<T> {
    let mut unparted = Some((host.clone(), env.keep()));
    Closed::new(polled(move |cx: &mut Context<'_>| {
        let waits = Waits::from_now();
        let (next, is_busy) = Pacer::afresh(|| (upstream.poll(cx), waits.only_gave_way()));
        if next.is_ready() {
            return next;
        }
        let is_on = |host: &Target| Current::get() == Current::Scheduler(host.scheduler.id());
        let Some((host, env)) = unparted.take_if(|(host, _)| is_busy && is_on(host)) else {
            return Poll::Pending;
        };
        let busy = upstream.take();
        upstream = go_on(&host, busy, &env);
        // Whatever it has already, the rest of the inner must learn that it is time to leave.
        Waits::note_stage();
        cx.waker().wake_by_ref();
        Poll::Pending
    }))
}
