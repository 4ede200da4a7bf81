//! Operators that make an inner source from each value.
//!
//! A flatten has two halves. The [`launch`] half is a value closure: in the stage where it stands it
//! makes each inner, polls it, and passes on whatever is ready. An inner that has to wait goes to the
//! other half, [`join`], which is a guard. So an inner's timeout or error never waits
//! for the outer stage's thread. In an unplaced stage the two halves are one loop.

mod adapted;
pub(crate) mod by_key;
pub(crate) mod delay_error;
mod driver;
pub(crate) mod expand;
mod join;
mod lanes;
mod launch;
mod pulls;
mod slots;
mod spread;
mod starter;
pub(crate) mod switch;
pub(crate) mod trigger;

use std::pin::Pin;
use std::task::{Context, Poll};

use futures::{Stream, stream};
use pin_project::pin_project;

pub(super) use self::adapted::Adapted;
use self::join::Join;
use self::launch::Launch;
pub(crate) use self::spread::Spread;
use self::starter::{Launched, Starter};
use super::call::{Call, Identity};
use crate::error::{Error, nonzero};
use crate::stage::{
    Closed, Content, Env, Erased, Feed, Next, OwnedEnv, Publisher, Source, Stage, set_apart,
};

/// How many inners `flat_map` runs at once.
pub(crate) const DEFAULT_CONCURRENCY: usize = 256;

/// How many inners run at once, and in what order their signals come out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// One at a time, polled only on demand.
    Concat,
    /// As they come.
    Interleaved(usize),
    /// Values in source order, and an error at once.
    Sequential(usize),
    /// Values and errors in source order.
    InTurn(usize),
    /// As `Interleaved`, with every inner started before a value comes out.
    Merge,
    /// As `Sequential`, with every inner started before a value comes out.
    MergeSequential,
}

impl Mode {
    #[inline]
    fn concurrency(self) -> usize {
        match self {
            Self::Concat => 1,
            Self::Interleaved(n) | Self::Sequential(n) | Self::InTurn(n) => n,
            Self::Merge | Self::MergeSequential => usize::MAX,
        }
    }

    pub(crate) fn checked(self) -> Result<Self, Error> {
        nonzero("concurrency", self.concurrency()).map(|_| self)
    }

    /// What the upstream of a flatten is told.
    #[inline]
    fn upstream_env(self, env: Env<'_>) -> Env<'_> {
        let inners = if self.is_ordered() {
            1
        } else {
            self.concurrency()
        };
        env.before_closure().read_by(Some(inners))
    }

    #[inline]
    fn is_ordered(self) -> bool {
        !matches!(self, Self::Interleaved(_) | Self::Merge)
    }

    #[inline]
    fn is_eager(self) -> bool {
        matches!(self, Self::Merge | Self::MergeSequential)
    }
}

/// The recipe of `flat_map` and its kin.
#[derive(Clone, Debug)]
pub struct FlatMap<P, C> {
    upstream: P,
    mode: Mode,
    make_inner: C,
}

impl<P, C> FlatMap<P, C> {
    pub(crate) fn new(upstream: P, mode: Mode, make_inner: C) -> Result<Self, Error> {
        Ok(Self {
            upstream,
            mode: mode.checked()?,
            make_inner,
        })
    }
}

impl<P: Publisher, C: Call<P::Item, Output: Source>> Publisher for FlatMap<P, C> {
    type Item = <C::Output as Source>::Item;
    type Stream = Flatten<P::Stream, C, C::Output>;

    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream> {
        flatten(
            self.upstream,
            self.make_inner,
            self.mode,
            env.keep_for_inners(),
            env,
        )
    }
}

/// Flattens a list of sources, which `subscribe_on` reaches.
pub(crate) fn flatten_list<P: Publisher<Item = S>, S: Source>(
    list: P,
    mode: Mode,
    env: Env<'_>,
) -> Erased<S::Item> {
    flatten(list, Identity, mode, env.keep(), env).erase()
}

/// Subscribes to `upstream`, and to the inners that are made from it under `inner_env`.
pub(super) fn flatten<P, C, I>(
    upstream: P,
    make_inner: C,
    mode: Mode,
    inner_env: OwnedEnv,
    env: Env<'_>,
) -> Stage<Flatten<P::Stream, C, I>>
where
    P: Publisher,
    C: Call<P::Item, Output = I>,
    I: Source,
{
    let stage = upstream.subscribe(mode.upstream_env(env));
    assemble(stage, make_inner, mode, inner_env, env)
}

// A function of its own, so that in a debug build its large frame is not on the stack once for each
// flatten of a chain.
fn assemble<S, T, C, I>(
    stage: Stage<S>,
    make_inner: C,
    mode: Mode,
    mut inner_env: OwnedEnv,
    env: Env<'_>,
) -> Stage<Flatten<S, C, I>>
where
    S: Stream<Item = Result<T, Error>> + Send + 'static,
    C: Call<T, Output = I>,
    I: Source,
{
    let (outer, place) = (stage.count, stage.place.clone());
    let count = outer.or(I::COUNT);
    let is_deep = match inner_env.needs_new_stack() {
        Ok(is_deep) => is_deep,
        Err(error) => {
            return Stage::guard(Closed::failed(error), place, count, env).with(Flatten::Apart);
        }
    };
    let target = place.target(env).cloned();
    let placed = target.is_some();
    let starter = Starter::new(outer, mode, inner_env.within_flatten(env), target);
    let launch = |upstream| Launch::new(upstream, outer, make_inner, starter);
    let stage = stage.with_closure(launch).counted(count);
    let join = Join::new(mode, || env.home());
    // A panic that is to wait its turn has to be caught on the launching side.
    if placed || is_deep || matches!(mode, Mode::InTurn(_)) {
        let mut joined = joined(stage.finish(env), join);
        if is_deep {
            joined = set_apart(joined, count, &env.home());
        }
        return Stage::guard(joined, place, count, env).with(Flatten::Apart);
    }
    let together = Flatten::Together(stage.stream, join);
    Stage {
        place,
        ..Stage::source(together, Content::Guard, count)
    }
}

// A function of its own, so that it is compiled once for each type of value.
fn joined<T: Send + 'static>(mut launches: Closed<Launched<T>>, mut join: Join<T>) -> Closed<T> {
    Closed::new(stream::poll_fn(move |cx| {
        join.poll(Pin::new(&mut launches), cx)
    }))
}

#[pin_project(project = Projection)]
#[expect(missing_debug_implementations, reason = "users never see it")]
#[expect(clippy::large_enum_variant, reason = "the large one is the fast one")]
pub enum Flatten<S, C, I: Source> {
    Together(#[pin] Launch<S, C, I>, Join<I::Item>),
    Apart(Closed<I::Item>),
}

impl<S, T, C, I> Stream for Flatten<S, C, I>
where
    S: Stream<Item = Result<T, Error>>,
    C: Call<T, Output = I>,
    I: Source,
{
    type Item = Result<I::Item, Error>;

    #[inline(always)]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<I::Item>> {
        match self.project() {
            Projection::Together(launch, join) => join.poll(launch, cx),
            Projection::Apart(joined) => joined.poll(cx),
        }
    }
}

impl<S, C, I: Source> Feed<I::Item> for Flatten<S, C, I> where
    Self: Stream<Item = Result<I::Item, Error>>
{
}
