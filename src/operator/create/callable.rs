//! Sources that call a closure for their one value.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures::Stream;
use pin_project::pin_project;
use tokio_util::sync::CancellationToken;

use crate::Error;
use crate::operator::call::TryCall;
use crate::scheduler::Site;
use crate::stage::{Content, Count, Env, Feed, Next, Place, Publisher, Stage};

/// The recipe of `from_callable` and `from_supplier`: a closure and its argument.
#[pin_project]
#[derive(Clone, Debug)]
pub struct Callable<C, A = ()>(Option<(C, A)>);

impl<C, A> Callable<C, A> {
    #[inline]
    pub(crate) fn new(call: C, argument: A) -> Self {
        Self(Some((call, argument)))
    }

    /// A stage that is on `bounded_elastic`, unless a `subscribe_on` says otherwise.
    #[inline]
    fn offload(self, site: Site, env: Env<'_>) -> Stage<Self> {
        let mut stage = Stage::source(self, Content::UserCode, Count::One);
        // Otherwise the `subscribe_on` places it, which saves a copy of the target.
        if env.subscribe_on.is_none_or(|target| target.is_counted) {
            stage.place = Place::Subscribed(env.blocking_target(site));
        }
        stage
    }
}

impl<C: TryCall<A>, A: Send + 'static> Publisher for Callable<C, A> {
    type Item = C::Value;
    type Stream = Self;
    const IS_INSTANT: bool = true;

    #[inline]
    fn subscribe(self, _: Env<'_>) -> Stage<Self> {
        Stage::source(self, Content::Callable, Count::One)
    }
}

impl<C: TryCall<A>, A> Stream for Callable<C, A> {
    type Item = Result<C::Value, Error>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Next<C::Value>> {
        let call = self.project().0.take();
        Poll::Ready(call.map(|(mut call, argument)| call.try_call(argument)))
    }
}

impl<C: TryCall<A>, A> Feed<C::Value> for Callable<C, A> {}

/// The recipe of `Mono::blocking`.
#[derive(Clone, Debug)]
pub struct Blocking<C>(pub(crate) C, pub(crate) Site);

impl<C: TryCall<()>> Publisher for Blocking<C> {
    type Item = C::Value;
    type Stream = Callable<C>;

    #[inline]
    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream> {
        Callable::new(self.0, ()).offload(self.1, env)
    }
}

/// The recipe of `from_cancellable`.
#[derive(Clone, Debug)]
pub struct Cancellable<C>(pub(crate) C, pub(crate) Site);

impl<C: TryCall<CancellationToken>> Publisher for Cancellable<C> {
    type Item = C::Value;
    type Stream = Callable<C, CancellationToken>;

    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream> {
        let token = env.new_token();
        let mut stage = Callable::new(self.0, token.clone()).offload(self.1, env);
        stage.head = Some(Arc::new(token));
        stage
    }
}
