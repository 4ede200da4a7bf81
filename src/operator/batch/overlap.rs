//! Marking the beginnings and ends of batches that may be open together.

use std::task::{Poll, ready};

use super::spans::{Span, Spans};
use crate::error::{Error, nonzero};
use crate::operator::prefetch::tending;
use crate::operator::step::{Flow, Step};
use crate::stage::{Count, Env, Erased, Publisher, Source};

/// In this order: a batch opens, a value goes to every open batch, and a batch closes.
#[derive(Debug)]
pub struct Overlap<T> {
    pub(super) opens: Option<u64>,
    pub(super) value: Option<T>,
    pub(super) closes: Option<u64>,
}

/// Opens a batch of `size` at every `skip`th value. Each is known by the position of its first.
#[derive(Clone, Debug)]
pub struct Sliding {
    size: u64,
    skip: u64,
}

impl Sliding {
    pub(crate) fn new(size: usize, skip: usize) -> Result<Self, Error> {
        let size = nonzero("the buffer or window size", size)? as u64;
        let skip = nonzero("skip", skip)? as u64;
        Ok(Self { size, skip })
    }
}

impl<T: Send + 'static> Step<T> for Sliding {
    type Output = Overlap<T>;
    type State = u64;
    const HAS_CLOSURE: bool = false;

    fn next(&mut self, seen: &mut u64, value: T) -> Flow<Overlap<T>> {
        let is_first = |position: &u64| position.is_multiple_of(self.skip);
        *seen += 1;
        Flow::Emit(Overlap {
            opens: Some(*seen - 1).filter(is_first),
            value: Some(value),
            closes: seen.checked_sub(self.size).filter(is_first),
        })
    }
}

/// What becomes of the open batches when no more will open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LastBatches {
    RunTheirCourse,
    EndAtOnce,
}

/// Opens a batch at each value of `openings`, and closes it when its own source says.
pub(crate) fn by_spans<P, S, F, E>(
    upstream: P,
    (openings, closing): (S, F),
    last: LastBatches,
    env: Env<'_>,
) -> Erased<Overlap<P::Item>>
where
    P: Publisher,
    S: Source,
    F: FnMut(&S::Item) -> E + Send + 'static,
    E: Source,
{
    let mut spans = Spans::new(openings.start(env), closing, env);
    tending(
        env.close(upstream).counted(Count::Many),
        env,
        move |upstream, cx| {
            let span = match spans.take_closed(cx)? {
                Some(id) => Poll::Ready(Some(Span::Close(id))),
                None => spans.poll_opening(cx)?,
            };
            let (opens, value, closes) = match span {
                Poll::Ready(Some(Span::Open(id, _))) => (Some(id), None, None),
                Poll::Ready(Some(Span::Close(id))) => (None, None, Some(id)),
                Poll::Ready(None) if last == LastBatches::EndAtOnce || spans.are_all_closed() => {
                    return Poll::Ready(None);
                }
                Poll::Ready(None) | Poll::Pending => match ready!(upstream.poll(cx)?) {
                    None => return Poll::Ready(None),
                    value => (None, value, None),
                },
            };
            Poll::Ready(Some(Ok(Overlap {
                opens,
                value,
                closes,
            })))
        },
    )
}
