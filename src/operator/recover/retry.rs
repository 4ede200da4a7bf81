use futures::TryFutureExt;

use super::Retry;
use crate::Error;
use crate::operator::sequel::{self, Sequel};
use crate::operator::time::sleep;
use crate::stage::{Closed, Count, Env, OwnedEnv, Publisher, Repeatable, Stage};

/// The recipe of `retry` and `retry_when`.
#[derive(Clone, Debug)]
pub struct RetryWhen<P> {
    upstream: P,
    policy: Retry,
    retries: u64,
}

impl<P> RetryWhen<P> {
    pub(crate) fn new(upstream: P, policy: Retry) -> Result<Self, Error> {
        policy.check()?;
        Ok(Self {
            upstream,
            policy,
            retries: 0,
        })
    }
}

impl<P: Repeatable> Publisher for RetryWhen<P> {
    type Item = P::Item;
    type Stream = Closed<P::Item>;

    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream> {
        sequel::subscribe(self.upstream.again(), self, env)
    }
}

impl<P: Repeatable> Sequel<P::Item> for RetryWhen<P> {
    // Each attempt has as many values as the first, and a failed Mono has had none.
    const COUNT: Count = Count::One;

    fn after(
        &mut self,
        ending: Result<(), Error>,
        env: &OwnedEnv,
    ) -> Result<Option<Closed<P::Item>>, Error> {
        let Err(error) = ending else { return Ok(None) };
        let delay = self.policy.delay_before(self.retries, error)?;
        self.retries += 1;
        let attempt = self.upstream.again();
        if delay.is_zero() {
            return Ok(Some(env.get().start(attempt)));
        }
        let env = env.clone();
        let later = sleep(env.home.clone(), delay).map_ok(move |()| env.get().start(attempt));
        Ok(Some(Closed::new(later.try_flatten_stream())))
    }
}
