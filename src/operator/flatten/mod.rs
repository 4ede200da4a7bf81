//! Operators that make an inner source from each value.
//!
//! A flatten has two halves. The [`launch`] half is a value closure: in the stage where it stands it
//! makes each inner, polls it, and passes on whatever is ready. An inner that has to wait goes to the
//! other half, [`join`], which is a guard. So an inner's timeout or error never waits
//! for the outer stage's thread. In an unplaced stage the two halves are one loop, and inners
//! that cannot wait need neither: see [`instant`].

mod adapted;
pub(crate) mod by_key;
pub(crate) mod delay_error;
mod driver;
pub(crate) mod expand;
pub(crate) mod hosted;
mod in_stage;
mod instant;
mod join;
mod lane;
mod lanes;
mod launch;
mod launched;
mod pulls;
mod slots;
mod spread;
mod starter;
pub(crate) mod switch;
mod together;
pub(crate) mod trigger;

use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::Stream;
use pin_project::pin_project;

pub(super) use self::adapted::Adapted;
use self::join::Join;
use self::launch::{AnyInners, Inners, Launch};
use self::launched::Launched;
pub(crate) use self::spread::Spread;
use self::starter::Starter;
use self::together::Together;
use super::call::{Call, Identity};
use crate::error::{Error, nonzero};
use crate::stage::{
    Closed, Consumer, Content, Count, Env, Erased, Fed, Feed, Next, OwnedEnv, Publisher, Source,
    Stage, polled, pull, set_apart,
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

    #[inline]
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
    #[inline]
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
    type Stream = Flatten<P::Stream, P::Item, C, C::Output>;
    const IS_INSTANT: bool = P::IS_INSTANT && C::Output::IS_INSTANT;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream> {
        let stage = self.upstream.subscribe(self.mode.upstream_env(env));
        assemble(stage, self.make_inner, self.mode, Env::keep_for_inners, env)
    }
}

/// Makes the environment of a flatten's inners from its own.
type Keep<'a> = fn(Env<'a>) -> OwnedEnv;

/// Flattens a list of sources, which `subscribe_on` reaches.
pub(crate) fn flatten_list<P: Publisher<Item = S>, S: Source>(
    list: P,
    mode: Mode,
    env: Env<'_>,
) -> Erased<S::Item> {
    flatten(list, Identity, mode, Env::keep, env).erase_feeding()
}

/// Subscribes to `upstream`, and to the inners that are made from it.
#[inline]
pub(super) fn flatten<'a, P, C, I>(
    upstream: P,
    make_inner: C,
    mode: Mode,
    keep: Keep<'a>,
    env: Env<'a>,
) -> Stage<Flatten<P::Stream, P::Item, C, I>>
where
    P: Publisher,
    C: Call<P::Item, Output = I>,
    I: Source,
{
    let stage = upstream.subscribe(mode.upstream_env(env));
    assemble(stage, make_inner, mode, keep, env)
}

// A function of its own, so that in a debug build its large frame is not on the stack once for each
// flatten of a chain.
#[cfg_attr(not(debug_assertions), inline(always))]
fn assemble<'a, S, T, C, I>(
    stage: Stage<S>,
    make_inner: C,
    mode: Mode,
    keep: Keep<'a>,
    env: Env<'a>,
) -> Stage<Flatten<S, T, C, I>>
where
    S: Feed<T> + Send + 'static,
    T: 'static,
    C: Call<T, Output = I>,
    I: Source,
{
    let (upstream, stage) = stage.split();
    let inners = Inners {
        upstream,
        make_inner,
        values: PhantomData,
    };
    let (stream, stage) = match plan(stage, mode, keep, env) {
        Plan::Instant(stage) => (Flatten::Instant(inners), stage),
        Plan::Tended(halves, stage) if const { S::MAY_WAIT } => {
            let inners = Closed::boxed(Box::pin(inners));
            (Flatten::Apart(halves.tending(inners, env.home())), stage)
        }
        Plan::Together(halves, stage) | Plan::Tended(halves, stage) => {
            (Flatten::Together(inners, halves), stage)
        }
        Plan::Apart(apart) => {
            let (joined, stage) = apart.start(Box::pin(inners), S::MAY_WAIT, env).split();
            (Flatten::Apart(joined), stage)
        }
        Plan::Refused(error, stage) => (Flatten::Apart(error), stage),
    };
    stage.with(|()| stream)
}

enum Plan<I: Source> {
    Instant(Stage<()>),
    Together(Box<Together<I>>, Stage<()>),
    /// Together, and an inner may emit while upstream is waiting, if that ever does.
    Tended(Box<Together<I>>, Stage<()>),
    Apart(Apart<I>),
    Refused(Closed<I::Item>, Stage<()>),
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn plan<'a, I: Source>(stage: Stage<()>, mode: Mode, keep: Keep<'a>, env: Env<'a>) -> Plan<I> {
    if I::IS_INSTANT && !mode.is_eager() {
        let count = stage.count.or(I::COUNT);
        return Plan::Instant(stage.with_closure(|()| ()).counted(count));
    }
    plan_halves(stage, mode, keep(env), env)
}

/// Decides whether the halves of a flatten in `stage` can be one loop.
#[inline]
fn plan_halves<I: Source>(
    stage: Stage<()>,
    mode: Mode,
    mut inner_env: OwnedEnv,
    env: Env<'_>,
) -> Plan<I> {
    let (outer, count) = (stage.count, stage.count.or(I::COUNT));
    let is_deep = match inner_env.needs_new_stack() {
        Ok(is_deep) => is_deep,
        Err(error) => {
            let (error, stage) =
                Stage::guard(Closed::failed(error), stage.place, count, env).split();
            return Plan::Refused(error, stage);
        }
    };
    let target = stage.place.target(env).cloned();
    // An inner may emit while upstream is waiting, unless a task of their own reads that.
    let is_tended = outer == Count::Many
        && stage.content != Content::Passive
        && target.is_none()
        && !mode.is_eager()
        && mode != Mode::Concat;
    // A panic that is to wait its turn has to be caught on the launching side.
    let is_apart = target.is_some() || is_deep || matches!(mode, Mode::InTurn(_)) || I::IS_INSTANT;
    let inner_env = inner_env.within_flatten(env).hosted_by(target.as_ref());
    let halves = Box::new(Together {
        launch: Launch::new(outer, Starter::new(outer, mode, inner_env, target)),
        join: Join::new(mode, || env.home()),
    });
    if is_apart {
        let stage = stage.with_closure(|()| halves).counted(count);
        return Plan::Apart(Apart {
            stage,
            is_deep,
            is_tended,
        });
    }
    let stage = Stage {
        place: stage.place,
        ..Stage::source((), Content::Guard, count)
    };
    if is_tended {
        return Plan::Tended(halves, stage);
    }
    Plan::Together(halves, stage)
}

/// A flatten whose launching half is a stage of its own.
struct Apart<I: Source> {
    stage: Stage<Box<Together<I>>>,
    is_deep: bool,
    is_tended: bool,
}

impl<I: Source> Apart<I> {
    fn start(
        self,
        mut inners: Pin<Box<AnyInners<'static, I>>>,
        may_wait: bool,
        env: Env<'_>,
    ) -> Erased<I::Item> {
        let (halves, stage) = self.stage.split();
        let (place, count) = (stage.place.clone(), stage.count);
        let mut joined = if self.is_tended && may_wait {
            halves.tending_apart(Closed::new(inners), env.home())
        } else {
            let Together { mut launch, join } = *halves;
            let launches = polled(move |cx| launch.poll(inners.as_mut(), cx, None));
            joined(stage.with(|()| launches).finish(env), join)
        };
        if self.is_deep {
            joined = set_apart(joined, count, &env.home());
        }
        Stage::guard(joined, place, count, env)
    }
}

// A function of its own, so that it is compiled once for each type of value.
fn joined<T: Send + 'static>(mut launches: Closed<Launched<T>>, mut join: Join<T>) -> Closed<T> {
    Closed::new(polled(move |cx| join.poll_apart(&mut launches, cx)))
}

#[pin_project(project = Projection)]
#[expect(missing_debug_implementations, reason = "users never see it")]
pub enum Flatten<S, T, C, I: Source> {
    Instant(#[pin] Inners<S, T, C>),
    Together(#[pin] Inners<S, T, C>, Box<Together<I>>),
    Apart(Closed<I::Item>),
}

// The `const` conditions keep the variants that cannot occur from being compiled.
impl<S, T, C, I> Stream for Flatten<S, T, C, I>
where
    S: Stream<Item = Result<T, Error>> + Send,
    C: Call<T, Output = I>,
    I: Source,
{
    type Item = Result<I::Item, Error>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<I::Item>> {
        match self.project() {
            Projection::Instant(inners) if const { I::IS_INSTANT } => instant::poll(inners, cx),
            Projection::Together(inners, halves) if const { !I::IS_INSTANT } => {
                halves.poll_any(inners, cx)
            }
            Projection::Apart(joined) => joined.poll(cx),
            _ => unreachable!(),
        }
    }
}

impl<S, T, C, I> Feed<I::Item> for Flatten<S, T, C, I>
where
    S: Stream<Item = Result<T, Error>> + Send,
    C: Call<T, Output = I>,
    I: Source,
{
    #[inline]
    fn poll_feed<K: Consumer<I::Item>>(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        consumer: &mut K,
    ) -> Fed {
        // Upstream is polled in any case: to have it feed makes a long chain slow to compile.
        match self.as_mut().project() {
            Projection::Together(inners, halves) if const { !I::IS_INSTANT } => {
                halves.feed(inners, cx, consumer)
            }
            _ => pull(self, cx, consumer),
        }
    }
}
