use std::sync::Arc;

use super::companion::Companion;
use super::{Retry, RetrySignal};
use crate::operator::sequel::{Ending, Sequel, series};
use crate::operator::time::sleep;
use crate::stage::{Env, Erased, Repeatable};
use crate::{Error, ErrorKind};

pub(crate) fn retry<P: Repeatable>(upstream: P, retries: u64, env: Env<'_>) -> Erased<P::Item> {
    attempts(upstream, move || Arc::new(Retry::plain(retries)), None, env)
}

pub(crate) fn retry_when<P: Repeatable>(
    upstream: P,
    policy: Arc<Retry>,
    env: Env<'_>,
) -> Erased<P::Item> {
    let companion = policy.companion.as_ref().map(|start| start(env));
    let policy = move || Arc::clone(&policy);
    let Some(companion) = companion else {
        return attempts(upstream, policy, None, env);
    };
    let listener = companion.listener();
    let attempts = attempts(upstream, policy, Some(companion), env.before_close());
    let exhausted = || {
        let why = "gave up during an attempt: the companion has completed";
        Some(Error::of(ErrorKind::RetryExhausted, why))
    };
    listener.watch(attempts, exhausted, env)
}

/// Most subscriptions never fail, so `policy` is asked for only when one does.
fn attempts<P: Repeatable>(
    upstream: P,
    policy: impl Fn() -> Arc<Retry> + Send + 'static,
    companion: Option<Companion<RetrySignal>>,
    env: Env<'_>,
) -> Erased<P::Item> {
    let (mut total_retries, mut in_a_row) = (0, 0);
    series(
        env.close(upstream.again()),
        env,
        move |Ending { outcome, values }, env| {
            let Err(failure) = outcome else {
                return Ok(Sequel::Complete);
            };
            let signal = RetrySignal {
                failure,
                total_retries,
                in_a_row: if values > 0 { 0 } else { in_a_row },
            };
            (total_retries, in_a_row) = (total_retries + 1, signal.in_a_row + 1);
            let policy = policy();
            let delay = policy.delay_before(&signal)?;
            let attempt = upstream.again();
            if delay.is_zero() && policy.is_plain() {
                return Ok(Sequel::Source(env.get().start(attempt)));
            }
            let answer = companion
                .as_ref()
                .map(|companion| companion.ask(signal.clone()));
            let env = env.clone();
            Ok(Sequel::Later(Box::pin(async move {
                for hook in &policy.before {
                    hook(signal.clone()).await?;
                }
                if let Some(answer) = answer
                    && !answer.await?
                {
                    return Err(policy.exhausted(&signal));
                }
                sleep(env.home.clone(), delay).await?;
                for hook in &policy.after {
                    hook(signal.clone()).await?;
                }
                Ok(Sequel::Source(env.get().start(attempt)))
            })))
        },
    )
}
