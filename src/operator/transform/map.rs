use crate::operator::call::{Fallible, Identity, Plain, TryCall};
use crate::operator::step::{Flow, Step, Stepped};

/// The recipe of `map`.
pub(crate) type Map<P, F> = Stepped<P, Apply<Plain<F>>>;
/// The recipe of `try_map`.
pub(crate) type TryMap<P, F> = Stepped<P, Apply<Fallible<F>>>;
/// A recipe whose values are `Result`s, which become values and an error.
pub(crate) type Unwrapped<P> = TryMap<P, Identity>;

#[derive(Clone, Debug)]
pub struct Apply<C>(C);

impl<C> Apply<Plain<C>> {
    #[inline]
    pub(crate) fn plain(call: C) -> Self {
        Self(Plain(call))
    }
}

impl<C> Apply<Fallible<C>> {
    #[inline]
    pub(crate) fn fallible(call: C) -> Self {
        Self(Fallible(call))
    }
}

impl<T, C: TryCall<T>> Step<T> for Apply<C> {
    type Output = C::Value;
    type State = ();
    const HAS_CLOSURE: bool = true;

    #[inline]
    fn next(&mut self, (): &mut (), value: T) -> Flow<C::Value> {
        self.0.try_call(value).map_or_else(Flow::Fail, Flow::Emit)
    }
}
