use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::Stream;
use pin_project::pin_project;

use crate::Error;
use crate::operator::call::Call;
use crate::operator::step::{Flow, Step};
use crate::stage::{Count, Env, Next, Publisher, Stage};

/// The recipe of `scan` and `scan_with`.
#[derive(Clone, Debug)]
pub struct Scan<P, C, F> {
    pub(crate) upstream: P,
    pub(crate) seed: C,
    pub(crate) f: F,
}

impl<P, C, A, F> Publisher for Scan<P, C, F>
where
    P: Publisher,
    C: Call<(), Output = A>,
    A: Clone + Send + 'static,
    F: FnMut(A, P::Item) -> A + Send + 'static,
{
    type Item = A;
    type Stream = Scanning<P::Stream, C, F, A>;

    #[inline]
    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream> {
        let Self { upstream, seed, f } = self;
        let stage = upstream.subscribe(env.before_closure()).in_turn();
        let scan = |upstream| Scanning {
            upstream,
            seed,
            f,
            sum: None,
        };
        stage.with_closure(scan).counted(Count::Many)
    }
}

#[pin_project]
#[derive(Debug)]
pub struct Scanning<S, C, F, A> {
    #[pin]
    upstream: S,
    seed: C,
    f: F,
    /// `None` until the seed has been emitted.
    sum: Option<A>,
}

impl<S, T, C, A, F> Stream for Scanning<S, C, F, A>
where
    S: Stream<Item = Result<T, Error>>,
    C: Call<(), Output = A>,
    A: Clone,
    F: FnMut(A, T) -> A,
{
    type Item = Result<A, Error>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<A>> {
        let this = self.project();
        *this.sum = if this.sum.is_none() {
            Some(this.seed.call(()))
        } else {
            let next = ready!(this.upstream.poll_next(cx)).transpose()?;
            this.sum
                .take()
                .zip(next)
                .map(|(sum, value)| (this.f)(sum, value))
        };
        Poll::Ready(this.sum.clone().map(Ok))
    }
}

/// The step of `scan_first`.
#[derive(Clone, Debug)]
pub struct ScanFirst<F>(pub(crate) F);

impl<T: Clone + Send + 'static, F: FnMut(T, T) -> T + Send + 'static> Step<T> for ScanFirst<F> {
    type Output = T;
    type State = Option<T>;
    const HAS_CLOSURE: bool = true;

    #[inline]
    fn next(&mut self, sum: &mut Option<T>, value: T) -> Flow<T> {
        let next = match sum.take() {
            Some(sum) => (self.0)(sum, value),
            None => value,
        };
        Flow::Emit(sum.insert(next).clone())
    }
}
