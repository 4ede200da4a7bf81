//! Walking a tree whose nodes' children come from a source each, without recursion.

use std::task::{Poll, ready};

use futures::stream;

use super::in_stage::InStage;
use crate::hooks::Undelivered;
use crate::operator::backlog::Backlog;
use crate::scheduler::Pacer;
use crate::stage::{Count, Env, Erased, Publisher, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    BreadthFirst,
    DepthFirst,
}

pub(crate) fn expand<P, F, S>(
    upstream: P,
    (order, mut children): (Order, F),
    env: Env<'_>,
) -> Erased<P::Item>
where
    P: Publisher,
    F: FnMut(&P::Item) -> S + Send + 'static,
    S: Source<Item = P::Item>,
{
    let mut stage = upstream
        .subscribe(env.before_closure().read_by(None))
        .erase()
        .counted(Count::Many);
    let inners = InStage::new(&mut stage, order == Order::BreadthFirst, env);
    let mut pacer = Pacer::default();
    let stage = stage.with_closure(|roots| {
        // The sources that are being read, deepest last, and those that are waiting their turn.
        let (mut path, mut waiting) = (Backlog::default(), Backlog::<S>::default());
        path.push_back((roots, Count::Many));
        let mut error = Undelivered::default();
        stream::poll_fn(move |cx| {
            loop {
                ready!(pacer.poll_step(cx));
                if (order == Order::DepthFirst || path.is_empty())
                    && let Some(source) = waiting.pop_front()
                {
                    path.push_back((inners.start(source), S::COUNT));
                }
                let Some((source, count)) = path.back_mut() else {
                    return Poll::Ready(error.take().map(Err));
                };
                let Poll::Ready(next) = source.poll(cx) else {
                    pacer.rest();
                    return Poll::Pending;
                };
                let next = match next.transpose() {
                    // As in Reactor, a depth-first walk goes on with the other branches.
                    Err(failure) if order == Order::DepthFirst => {
                        error.add(failure);
                        None
                    }
                    next => next?,
                };
                if next.is_none() || *count == Count::One {
                    path.pop_back();
                }
                if let Some(value) = next {
                    waiting.push_back(children(&value));
                    return Poll::Ready(Some(Ok(value)));
                }
            }
        })
    });
    stage.erase()
}
