//! The mechanism of every operator that goes on with another source after an ending.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::Stream;
use futures::future::BoxFuture;
use pin_project::pin_project;

use super::filter::Ignore;
use super::step::Stepped;
use crate::Error;
use crate::scheduler::Pacer;
use crate::stage::{
    Closed, Consumer, Content, Count, Env, Erased, Fed, Feed, Next, OwnedEnv, Publisher, Source,
    Stage, Unsubscribed,
};

/// How one source of a series has ended.
pub(super) struct Ending {
    pub(super) outcome: Result<(), Error>,
    pub(super) values: u64,
}

/// What comes after an [`Ending`].
pub(super) enum Sequel<T> {
    Complete,
    Source(Closed<T>),
    /// It takes a wait to tell.
    Later(BoxFuture<'static, Result<Self, Error>>),
}

/// Puts a guard after the closed `stage` that asks `after` what follows each ending.
pub(super) fn series<T, F>(stage: Erased<T>, env: Env<'_>, after: F) -> Erased<T>
where
    T: Send + 'static,
    F: FnMut(Ending, &OwnedEnv) -> Result<Sequel<T>, Error> + Send + 'static,
{
    stage.with_guard(env, |first| {
        Closed::feeding(Series {
            current: Sequel::Source(first),
            values: 0,
            after,
            env: env.keep(),
            pacer: Pacer::default(),
            restarted: false,
        })
    })
}

/// A series of at most two, whose second is the source that `choose` gives, if any.
pub(super) fn followed_by<S, F>(stage: Erased<S::Item>, env: Env<'_>, choose: F) -> Erased<S::Item>
where
    S: Source,
    F: FnOnce(Ending) -> Result<Option<S>, Error> + Send + 'static,
{
    let (count, mut choose) = (stage.count.or(S::COUNT), Some(choose));
    series(stage.counted(count), env, move |ending, env| {
        match choose.take() {
            Some(choose) => Ok(Sequel::Source(env.start(choose(ending)?))),
            None => ending.outcome.map(|()| Sequel::Complete),
        }
    })
}

pub(crate) fn concat_with<P: Publisher, S: Source<Item = P::Item>>(
    upstream: P,
    other: S,
    env: Env<'_>,
) -> Erased<P::Item> {
    let stage = env.close(upstream).counted(Count::Many);
    followed_by(stage, env, |ending| ending.outcome.map(|()| Some(other)))
}

pub(crate) fn then_many<P: Publisher, S: Source>(
    upstream: P,
    other: S,
    env: Env<'_>,
) -> Erased<S::Item> {
    let stage = env
        .close(Stepped::new(upstream, Ignore::default()))
        .counted(Count::One);
    followed_by(stage, env, |ending| ending.outcome.map(|()| Some(other)))
}

pub(crate) fn switch_if_empty<P: Publisher, S: Source<Item = P::Item>>(
    upstream: P,
    other: S,
    env: Env<'_>,
) -> Erased<P::Item> {
    followed_by(env.close(upstream), env, |Ending { outcome, values }| {
        outcome.map(|()| (values == 0).then_some(other))
    })
}

/// Subscribes to `upstream` when `first` has completed. `count` is that of the two together.
pub(crate) fn preceded_by<P: Publisher>(
    upstream: Unsubscribed<P>,
    first: Closed<P::Item>,
    count: Count,
    env: Env<'_>,
) -> Erased<P::Item> {
    let mut stage = Stage::source(first, Content::Guard, count);
    stage.place = upstream.place();
    let mut upstream = Some(upstream.recipe);
    series(stage, env, move |ending, env| {
        ending.outcome?;
        let start = |upstream| Sequel::Source(env.get().start(upstream));
        Ok(upstream.take().map_or(Sequel::Complete, start))
    })
}

#[pin_project]
struct Series<T, F> {
    current: Sequel<T>,
    /// How many values the current source has had.
    values: u64,
    after: F,
    env: OwnedEnv,
    pacer: Pacer,
    /// `current` is new, and has not been paced yet.
    restarted: bool,
}

impl<T, F: FnMut(Ending, &OwnedEnv) -> Result<Sequel<T>, Error>> Stream for Series<T, F> {
    type Item = Result<T, Error>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        self.get_mut().read(cx, |source, cx, values| {
            let next = source.poll(cx);
            *values += u64::from(matches!(next, Poll::Ready(Some(Ok(_)))));
            next
        })
    }
}

impl<T, F: FnMut(Ending, &OwnedEnv) -> Result<Sequel<T>, Error>> Feed<T> for Series<T, F> {
    #[inline]
    fn poll_feed<K: Consumer<T>>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        consumer: &mut K,
    ) -> Fed {
        self.get_mut().read(cx, |source, cx, values| {
            consumer.erased(&mut |outlet| {
                let before = outlet.values;
                let fed = Pin::new(&mut *source).poll_feed(cx, outlet);
                *values += outlet.values - before;
                fed
            })
        })
    }
}

impl<T, F: FnMut(Ending, &OwnedEnv) -> Result<Sequel<T>, Error>> Series<T, F> {
    /// Gives one source after another to `read`, which counts the values that it takes.
    #[inline(always)]
    fn read<U>(
        &mut self,
        cx: &mut Context<'_>,
        mut read: impl FnMut(&mut Closed<T>, &mut Context<'_>, &mut u64) -> Poll<Next<U>>,
    ) -> Poll<Next<U>> {
        loop {
            if let (Sequel::Source(source), false) = (&mut self.current, self.restarted) {
                match ready!(read(source, cx, &mut self.values)) {
                    value @ Some(Ok(_)) => return Poll::Ready(value),
                    ending => self.follow(ending.transpose().map(drop))?,
                }
            }
            if !ready!(self.poll_source(cx))? {
                return Poll::Ready(None);
            }
        }
    }

    /// Asks what comes after the `outcome` of the current source.
    #[inline(never)]
    fn follow(&mut self, outcome: Result<(), Error>) -> Result<(), Error> {
        let values = std::mem::take(&mut self.values);
        // No resource is on its way between two sources, so an acquisition can stop here.
        if self.env.is_abandoned() {
            self.current = Sequel::Complete;
            outcome?;
            return if values == 0 {
                Err(Error::cancelled())
            } else {
                Ok(())
            };
        }
        self.current = (self.after)(Ending { outcome, values }, &self.env)?;
        self.restarted = !matches!(self.current, Sequel::Complete);
        Ok(())
    }

    /// Waits until the next source may be read. It says whether there is one.
    #[inline(never)]
    fn poll_source(&mut self, cx: &mut Context<'_>) -> Poll<Result<bool, Error>> {
        if self.restarted {
            ready!(self.pacer.poll_step(cx));
            self.restarted = false;
        }
        while let Sequel::Later(decision) = &mut self.current {
            if self.env.is_abandoned() {
                return Poll::Ready(Err(Error::cancelled()));
            }
            self.current = ready!(decision.as_mut().poll(cx))?;
        }
        Poll::Ready(Ok(!matches!(self.current, Sequel::Complete)))
    }
}
