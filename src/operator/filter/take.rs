use crate::operator::step::{Flow, Step, Stepped, Steps};
use crate::stage::{Content, Count, Env, Publisher, Stage, Unsubscribed};

/// The recipe of `take`.
#[derive(Clone, Debug)]
pub struct Take<P> {
    pub(crate) upstream: Unsubscribed<P>,
    pub(crate) count: usize,
}

impl<P: Publisher> Publisher for Take<P> {
    type Item = P::Item;
    type Stream = Steps<P::Stream, P::Item, Quota>;

    #[inline]
    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream> {
        let quota = Quota(self.count);
        if self.count == 0 {
            let mut stage = Stage::source(Steps::new(None, quota), Content::Passive, Count::One);
            stage.place = self.upstream.place();
            return stage;
        }
        Stepped::new(self.upstream.recipe, quota).subscribe(env)
    }
}

#[derive(Debug)]
pub struct Quota(usize);

impl<T: Send + 'static> Step<T> for Quota {
    type Output = T;
    type State = usize;
    const HAS_CLOSURE: bool = false;

    #[inline]
    fn next(&mut self, taken: &mut usize, value: T) -> Flow<T> {
        *taken += 1;
        if *taken == self.0 {
            Flow::Last(value)
        } else {
            Flow::Emit(value)
        }
    }
}

/// The step of `take_while`.
#[derive(Clone, Debug)]
pub struct TakeWhile<F>(pub(crate) F);

impl<T: Send + 'static, F: FnMut(&T) -> bool + Send + 'static> Step<T> for TakeWhile<F> {
    type Output = T;
    type State = ();
    const HAS_CLOSURE: bool = true;

    #[inline]
    fn next(&mut self, (): &mut (), value: T) -> Flow<T> {
        if (self.0)(&value) {
            Flow::Emit(value)
        } else {
            Flow::Complete
        }
    }
}

/// The step of `take_until`.
#[derive(Clone, Debug)]
pub struct TakeUntil<F>(pub(crate) F);

impl<T: Send + 'static, F: FnMut(&T) -> bool + Send + 'static> Step<T> for TakeUntil<F> {
    type Output = T;
    type State = ();
    const HAS_CLOSURE: bool = true;

    #[inline]
    fn next(&mut self, (): &mut (), value: T) -> Flow<T> {
        if (self.0)(&value) {
            Flow::Last(value)
        } else {
            Flow::Emit(value)
        }
    }
}
