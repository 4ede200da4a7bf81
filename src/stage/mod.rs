//! The [`Publisher`] trait, and running part of a pipeline on a scheduler.
//!
//! Subscribing walks a recipe twice. On the way up each operator passes an [`Env`], which says what
//! lies downstream. On the way down each wraps the stream of a [`Stage`], or closes the stage and
//! begins a new one. `docs/where-code-runs.md` has the rules.

mod abandon;
mod boxed;
mod closed;
mod composed;
mod contained;
mod env;
mod errand;
mod feed;
mod home;
pub(crate) mod hop;
mod inline;
mod labels;
mod nesting;
mod party;
mod pipeline;
mod plan;
mod polled;
mod running;
mod stack;
mod typed;

use std::task::{Context, Poll};

pub(crate) use self::abandon::{is_winding_down, wind_down};
pub use self::boxed::{Boxed, BoxedOnce};
pub(crate) use self::closed::Closed;
pub(crate) use self::composed::{Composed, Late, Subscribe};
pub(crate) use self::contained::Contained;
pub(crate) use self::env::{Env, OwnedEnv};
pub(crate) use self::errand::{Errand, caught, detach};
pub(crate) use self::feed::{
    Consumer, Fed, Feed, Local, PAUSED, Pulled, feed_last, feed_one, pull,
};
pub(crate) use self::home::Home;
pub(crate) use self::labels::Labels;
pub(crate) use self::nesting::set_apart;
pub(crate) use self::party::Party;
pub(crate) use self::pipeline::{Pipeline, Unsubscribed};
pub(crate) use self::plan::{Content, Count, Erased, Place, Stage, Standing, Target};
pub(crate) use self::polled::polled;
pub(crate) use self::running::Running;
pub(crate) use self::typed::Typed;
use crate::Error;

/// What a stream of a pipeline yields: a value, an error, or `None` for completion.
pub(crate) type Next<T> = Option<Result<T, Error>>;

/// Looks in the recipe `P` for its only value.
type Known<P, T> = fn(&P) -> Option<T>;

/// The recipe inside a [`Flux`](crate::Flux) or a [`Mono`](crate::Mono).
///
/// Operators nest recipes, so that a chain compiles to one loop. Name one as
/// `Flux<T, impl Publisher<Item = T>>`, or erase it with `boxed`. It is not meant to be implemented
/// outside this crate.
pub trait Publisher: Send + Sized + 'static {
    /// The values that it emits.
    type Item: Send + 'static;

    /// It is never polled after it has yielded an error or `None`.
    #[doc(hidden)]
    type Stream: Feed<Self::Item> + Send + 'static;

    /// Whether the first poll always gives its only signal, so that it can be read on the stack.
    #[doc(hidden)]
    const IS_INSTANT: bool = false;

    /// Whether it holds nothing of the user's while it waits, as a timer does.
    #[doc(hidden)]
    const IS_BARE: bool = false;

    /// Gives its only value, if that is known without subscribing.
    #[doc(hidden)]
    const KNOWN: Option<Known<Self, Self::Item>> = None;

    /// Turns the recipe into a stream, and starts the stages that it closes on the way.
    #[doc(hidden)]
    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream>;
}

/// A [`Flux`](crate::Flux) or a [`Mono`](crate::Mono): what operators take as another source.
///
/// An `Option` of one is a source too, and `None` is empty.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `Flux` or a `Mono`",
    note = "for a future, add `into_mono()`, or `try_into_mono()` if it gives a `Result`",
    note = "for a stream, add `into_flux()` or `try_into_flux()`; all are in `tokio_flux::prelude`",
    note = "for plain values, use `Mono::just` or `Flux::from_iter`"
)]
pub trait Source: Send + Sized + 'static {
    /// The values that it emits.
    type Item: Send + 'static;

    #[doc(hidden)]
    type Stream: Feed<Self::Item> + Send + 'static;

    #[doc(hidden)]
    const COUNT: Count;

    #[doc(hidden)]
    const IS_INSTANT: bool = false;

    #[doc(hidden)]
    const IS_BARE: bool = false;

    /// Subscribes. The last stage is left open unless the source is invalid or has its own context.
    #[doc(hidden)]
    fn open(self, env: Env<'_>) -> Result<Stage<Self::Stream>, Closed<Self::Item>>;

    /// Gives its only signal if it is instant, which a boxed recipe knows only as it runs.
    #[doc(hidden)]
    #[inline(always)]
    fn try_instant(self, _: &mut Context<'_>) -> Result<Poll<Next<Self::Item>>, Self> {
        Err(self)
    }

    /// Subscribes, and closes the last stage.
    #[doc(hidden)]
    fn start(self, env: Env<'_>) -> Closed<Self::Item> {
        let env = env.before_close();
        self.open(env)
            .map_or_else(|closed| closed, |stage| stage.erase_feeding().finish(env))
    }

    /// Subscribes, as the upstream of another operator.
    #[doc(hidden)]
    fn stage(self, env: Env<'_>) -> Stage<Closed<Self::Item>> {
        let closed = |stream| Stage::guard(stream, Place::Unplaced, Self::COUNT, env);
        self.open(env).map_or_else(closed, Stage::erase_feeding)
    }
}

/// A recipe that can be subscribed to again, because all of its sources and closures are `Clone`.
#[diagnostic::on_unimplemented(
    message = "this pipeline can run only once, so it cannot be retried or cloned",
    label = "a source or a closure in it is not `Clone`",
    note = "make the source afresh each time with `Mono::defer`, `Flux::defer` or `Mono::from_async`",
    note = "to name the type of a pipeline that runs once, use `boxed_once()`"
)]
pub trait Repeatable: Publisher {
    #[doc(hidden)]
    fn again(&self) -> Self;
}

#[diagnostic::do_not_recommend]
impl<P: Publisher + Clone> Repeatable for P {
    fn again(&self) -> Self {
        self.clone()
    }
}
