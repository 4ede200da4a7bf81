use super::companion::Companion;
use crate::operator::sequel::{Ending, Sequel, series};
use crate::stage::{BoxedOnce, Count, Env, Erased, Repeatable, Source};

pub(crate) fn repeat<P: Repeatable>(upstream: P, times: u64, env: Env<'_>) -> Erased<P::Item> {
    let mut left = 0..times;
    repeat_while(upstream, move || left.next().is_some(), env)
}

pub(crate) fn repeat_while<P, F>(upstream: P, mut again: F, env: Env<'_>) -> Erased<P::Item>
where
    P: Repeatable,
    F: FnMut() -> bool + Send + 'static,
{
    let first = env.close(upstream.again()).counted(Count::Many);
    series(first, env, move |ending, env| {
        ending.outcome?;
        Ok(if again() {
            Sequel::Source(env.get().start(upstream.again()))
        } else {
            Sequel::Complete
        })
    })
}

pub(crate) fn repeat_when<P: Repeatable, S: Source>(
    upstream: P,
    make_companion: impl FnOnce(BoxedOnce<u64>) -> S + Send + 'static,
    env: Env<'_>,
) -> Erased<P::Item> {
    let companion = Companion::start(make_companion, env);
    let listener = companion.listener();
    let first = env.close(upstream.again()).counted(Count::Many);
    let runs = series(
        first,
        env.before_close(),
        move |Ending { outcome, values }, env| {
            outcome?;
            let (answer, next, env) = (companion.ask(values), upstream.again(), env.clone());
            Ok(Sequel::Later(Box::pin(async move {
                Ok(if answer.await? {
                    Sequel::Source(env.get().start(next))
                } else {
                    Sequel::Complete
                })
            })))
        },
    );
    listener.watch(runs, || None, env)
}
