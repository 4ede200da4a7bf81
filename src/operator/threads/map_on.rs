use std::sync::Arc;

use super::SubscribeOn;
use crate::Error;
use crate::operator::call::{Call, TryCall};
use crate::operator::create::Callable;
use crate::operator::flatten::{FlatMap, Mode};
use crate::scheduler::Enrolment;
use crate::stage::{Closed, Count, Env, Publisher, Source, Stage, Standing, Target};

/// The recipe of `map_on`: an ordered flatten of one job for each value.
pub(crate) type MapOn<P, C> = FlatMap<P, Offload<C>>;

pub(crate) fn map_on<P, C>(
    upstream: P,
    target: Target,
    concurrency: usize,
    call: C,
) -> Result<MapOn<P, C>, Error> {
    FlatMap::new(
        upstream,
        Mode::InTurn(concurrency),
        Offload {
            call,
            target,
            enrolment: None,
        },
    )
}

#[derive(Clone, Debug)]
pub struct Offload<C> {
    call: C,
    target: Target,
    /// From its first value, so that a graceful disposal waits for the rest.
    enrolment: Option<Arc<Enrolment>>,
}

impl<T, C: TryCall<T> + Clone> Call<T> for Offload<C> {
    type Output = SubscribeOn<Callable<C, T>>;

    fn call(&mut self, value: T) -> Self::Output {
        if self.enrolment.is_none()
            && let Some(enrolment) = Enrolment::new(&self.target.scheduler)
        {
            self.enrolment = Some(Arc::new(enrolment));
            self.target.standing = Standing::Enrolled;
        }
        SubscribeOn {
            upstream: Callable::new(self.call.clone(), value),
            target: self.target.clone(),
        }
    }
}

impl<T: Send + 'static, C: TryCall<T>> Source for SubscribeOn<Callable<C, T>> {
    type Item = C::Value;
    type Stream = Callable<C, T>;
    const COUNT: Count = Count::One;

    fn open(self, env: Env<'_>) -> Result<Stage<Self::Stream>, Closed<C::Value>> {
        Ok(self.subscribe(env))
    }
}
