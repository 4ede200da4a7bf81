use crate::operator::step::{Flow, Step, Stepped, Steps};
use crate::stage::{Content, Count, Env, Place, Publisher, Stage, Target};

/// The recipe of `take`.
#[derive(Clone, Debug)]
pub struct Take<P> {
    pub(crate) upstream: P,
    pub(crate) count: usize,
    /// Where what follows runs if upstream is never subscribed to.
    pub(crate) published_on: Option<Target>,
}

impl<P: Publisher> Publisher for Take<P> {
    type Item = P::Item;
    type Stream = Steps<P::Stream, Countdown>;

    #[inline]
    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream> {
        let countdown = Countdown(self.count);
        if self.count == 0 {
            let mut stage = Stage::source(Steps::ended(countdown), Content::Passive, Count::One);
            stage.place = self.published_on.map_or(Place::Unplaced, Place::Published);
            return stage;
        }
        Stepped::new(self.upstream, countdown).subscribe(env)
    }
}

#[derive(Debug)]
pub struct Countdown(usize);

impl<T: Send + 'static> Step<T> for Countdown {
    type Output = T;
    const HAS_CLOSURE: bool = false;

    #[inline]
    fn next(&mut self, value: T) -> Flow<T> {
        self.0 -= 1;
        if self.0 == 0 {
            Flow::Last(value)
        } else {
            Flow::Emit(value)
        }
    }
}
