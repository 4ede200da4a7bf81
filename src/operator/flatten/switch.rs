use std::task::Poll;

use futures::stream;

use crate::hooks::Undelivered;
use crate::operator::call::Call;
use crate::scheduler::Pacer;
use crate::stage::{Closed, Count, Env, Erased, Publisher, Source};

/// A signal that upstream has ready as an inner starts waits until that inner has nothing ready,
/// as it would if both pushed. Any other signal switches at once.
pub(crate) fn switch_map<P, C, S>(upstream: P, mut make_inner: C, env: Env<'_>) -> Erased<S::Item>
where
    P: Publisher,
    C: Call<P::Item, Output = S>,
    S: Source,
{
    let inner_env = env.keep_for_inners();
    let (mut inner, mut is_new) = (Closed::ended(None), false);
    let mut queued: Option<Option<Result<P::Item, Undelivered>>> = None;
    let stage = upstream.subscribe(env.before_closure()).erase().in_turn();
    let stage = stage.counted(Count::Many).with_closure(|mut upstream| {
        stream::poll_fn(move |cx| {
            loop {
                let mut is_urgent = false;
                if queued.is_none()
                    && let Poll::Ready(next) = upstream.poll(cx)
                {
                    is_urgent = !is_new && next.is_some();
                    queued =
                        Some(next.map(|next| next.map_err(|error| Undelivered::new(Some(error)))));
                }
                is_new = false;
                if !is_urgent {
                    Pacer::forget_yield();
                    match (inner.poll(cx), &queued) {
                        (next @ Poll::Ready(Some(_)), _) => return next,
                        (Poll::Ready(None), Some(None)) => return Poll::Ready(None),
                        (_, None | Some(None)) => return Poll::Pending,
                        (Poll::Pending, _) if Pacer::has_yielded() => return Poll::Pending,
                        _ => {}
                    }
                }
                if let Some(value) = queued.take().flatten() {
                    inner.cancel();
                    let value = match value {
                        Ok(value) => value,
                        Err(mut error) => return Poll::Ready(error.take().map(Err)),
                    };
                    (inner, is_new) = (make_inner.call(value).start(inner_env.get()), true);
                }
            }
        })
    });
    stage.erase()
}
