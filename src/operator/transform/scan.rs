use crate::operator::call::Call;
use crate::operator::optional::some;
use crate::operator::step::{Flow, Step, Stepped, Steps};
use crate::stage::{Count, Env, Publisher, Stage};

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
    type Stream = Steps<P::Stream, P::Item, Running<C, F>>;

    #[inline]
    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream> {
        let Self { upstream, seed, f } = self;
        let stage = Stepped::new(upstream, Running { seed, f }).subscribe(env);
        stage.in_turn()
    }
}

#[derive(Debug)]
pub struct Running<C, F> {
    seed: C,
    f: F,
}

impl<T, C, A, F> Step<T> for Running<C, F>
where
    C: Call<(), Output = A>,
    A: Clone + Send + 'static,
    F: FnMut(A, T) -> A + Send + 'static,
{
    type Output = A;
    /// `None` until the seed has been emitted.
    type State = Option<A>;
    const HAS_CLOSURE: bool = true;
    const COUNT: Option<Count> = Some(Count::Many);

    #[inline]
    fn first(&mut self, sum: &mut Option<A>) -> Option<A> {
        sum.is_none()
            .then(|| sum.insert(self.seed.call(())).clone())
    }

    #[inline]
    fn next(&mut self, sum: &mut Option<A>, value: T) -> Flow<A> {
        *sum = sum.take().map(|sum| (self.f)(sum, value));
        some(sum.clone())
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
