//! Operators for a Mono that may be empty.

use super::call::Call;
use super::create::Just;
use super::filter::First;
use super::flatten::FlatMap;
use super::step::{Flow, Step, Stepped};
use super::transform::Converted;
use crate::stage::{Closed, Count, Env, Publisher, Source, Stage};
use crate::{Error, ErrorKind};

/// The recipe of `flat_map_some`: `None` makes an inner with no values.
pub(crate) type FlatMapSome<P, C> = Stepped<FlatMap<P, MapSome<C>>, First>;

/// The recipe that takes the value out of the `Option` that `P` gives.
pub(crate) type Required<P, T> = Converted<P, Option<T>, T>;

/// The closure of `map_some`.
#[derive(Clone, Debug)]
pub struct MapSome<C>(pub(crate) C);

impl<T, C: Call<T>> Call<Option<T>> for MapSome<C> {
    type Output = Option<C::Output>;

    fn call(&mut self, value: Option<T>) -> Self::Output {
        value.map(|value| self.0.call(value))
    }
}

impl<S: Source> Source for Option<S> {
    type Item = S::Item;
    type Stream = S::Stream;
    const COUNT: Count = S::COUNT;
    const IS_INSTANT: bool = S::IS_INSTANT;

    #[inline]
    fn open(self, env: Env<'_>) -> Result<Stage<S::Stream>, Closed<S::Item>> {
        self.ok_or_else(|| Closed::ended(None))?.open(env)
    }
}

/// Passes on the value, if there is one.
pub(crate) fn some<T>(value: Option<T>) -> Flow<T> {
    value.map_or(Flow::Skip, Flow::Emit)
}

/// Passes on the value, and fails if there is none.
pub(crate) fn required<T>(value: Option<T>) -> Flow<T> {
    let missing = || Flow::Fail(Error::of(ErrorKind::NoElement, "the source has no value"));
    value.map_or_else(missing, Flow::Emit)
}

/// The step of a Mono's `default_if_empty`.
#[derive(Clone, Debug)]
pub struct OrValue<T>(pub(crate) Option<T>);

impl<T: Send + 'static> Step<Option<T>> for OrValue<T> {
    type Output = T;
    type State = ();
    const HAS_CLOSURE: bool = false;

    fn next(&mut self, (): &mut (), value: Option<T>) -> Flow<T> {
        some(value.or_else(|| self.0.take()))
    }
}

/// The closure of `switch_if_empty`.
#[derive(Clone, Debug)]
pub struct OrSwitch<S>(pub(crate) Option<S>);

impl<S: Source> Call<Option<S::Item>> for OrSwitch<S> {
    type Output = ValueOr<S>;

    fn call(&mut self, value: Option<S::Item>) -> ValueOr<S> {
        ValueOr(value, self.0.take())
    }
}

/// A value, or else another source.
#[derive(Debug)]
pub struct ValueOr<S: Source>(Option<S::Item>, Option<S>);

impl<S: Source> Source for ValueOr<S> {
    type Item = S::Item;
    type Stream = futures::future::Either<Just<S::Item>, S::Stream>;
    const COUNT: Count = S::COUNT;

    fn open(self, env: Env<'_>) -> Result<Stage<Self::Stream>, Closed<S::Item>> {
        Ok(match self.0 {
            Some(value) => Just::new(value).subscribe(env).with(Self::Stream::Left),
            None => self.1.open(env)?.with(Self::Stream::Right),
        })
    }
}
