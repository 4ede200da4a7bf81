//! Passing marked values on as sequences of their own.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::iter;

use futures::TryStreamExt;
use futures::future::Either;

use super::cut::Cut;
use super::overlap::Overlap;
use super::router::{LaneId, Route, Router, route};
use super::spans::{EitherSpan, Span};
use crate::operator::step::Stepped;
use crate::operator::transform::Apply;
use crate::stage::{BoxedOnce, Env, Erased, Publisher};

/// When a window is emitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opens {
    /// At its first value, or at its end if it has none.
    WhenUsed,
    /// On subscription, or as the one before it ends.
    AtOnce,
}

pub(crate) fn windows<P, T, W>(cuts: P, opens: Opens, env: Env<'_>) -> Erased<W>
where
    P: Publisher<Item = Cut<T>>,
    T: Send + 'static,
    W: From<BoxedOnce<T>> + Send + 'static,
{
    let series = Series {
        opens,
        lane: None,
        run: Vec::new(),
    };
    without_keys(route(cuts, None, env, series))
}

/// Routes windows that follow one another. A run of values goes to its window under one lock.
struct Series<T> {
    opens: Opens,
    /// `None` until the current window has been opened.
    lane: Option<LaneId>,
    run: Vec<T>,
}

impl<T> Series<T> {
    #[inline(never)]
    fn pour(&mut self, router: &mut Router<(), T>, closes: bool) {
        self.lane = router.change(|table| {
            let lane = self.lane.unwrap_or_else(|| table.open(()).ok());
            table.pour(lane, &mut self.run);
            lane.filter(|_| closes)
                .into_iter()
                .for_each(|id| table.close(id));
            (!closes).then_some(lane)
        });
    }
}

impl<T> Route<Cut<T>, (), T> for Series<T> {
    // So that the mark is never built.
    #[inline(always)]
    fn route(&mut self, cut: Cut<T>, router: &mut Router<(), T>) {
        match cut {
            Cut::Within(value) => self.run.push(value),
            Cut::After(value) => {
                self.run.push(value);
                self.pour(router, true);
            }
            Cut::Before(value) => {
                self.pour(router, true);
                self.run.push(value);
            }
            Cut::Here => self.pour(router, true),
        }
    }

    fn flush(&mut self, router: &mut Router<(), T>) {
        if !self.run.is_empty() || (self.lane.is_none() && self.opens == Opens::AtOnce) {
            self.pour(router, false);
        }
    }
}

pub(crate) fn overlapping_windows<P, T, W>(marks: P, (): (), env: Env<'_>) -> Erased<W>
where
    P: Publisher<Item = Overlap<T>>,
    T: Clone + Send + 'static,
    W: From<BoxedOnce<T>> + Send + 'static,
{
    let mut open = BTreeMap::new();
    let each = move |mark: Overlap<T>, router: &mut Router<(), T>| {
        open.extend(mark.opens.map(|id| (id, router.open(()))));
        if let Some(value) = mark.value {
            push_to_all(router, &open, value);
        }
        router.close(mark.closes.and_then(|id| open.remove(&id)?));
    };
    without_keys(route(marks, None, env, each))
}

pub(crate) fn group_by<P, K, F, W>(upstream: P, mut key_of: F, env: Env<'_>) -> Erased<(K, W)>
where
    P: Publisher,
    K: Clone + Hash + Eq + Send + 'static,
    F: FnMut(&P::Item) -> K + Send + 'static,
    W: From<BoxedOnce<P::Item>> + Send + 'static,
{
    let keyed = Stepped::new(upstream, Apply::plain(move |value| (key_of(&value), value)));
    let mut groups: HashMap<K, usize> = HashMap::new();
    let each = move |(key, value): (K, P::Item), router: &mut Router<K, P::Item>| {
        let Err(value) = router.push(groups.get(&key).copied(), value) else {
            return;
        };
        if router.is_mostly_abandoned() {
            groups.retain(|_, id| !router.close_if_abandoned(*id));
        }
        router.close(groups.remove(&key));
        let lane = router.open_with(key.clone(), value);
        groups.extend(lane.map(|id| (key, id)));
    };
    route(keyed, Some(K::clone), env, each)
}

/// Emits each left value, with the right values whose spans overlap its own.
pub(crate) fn group_join<P, L, R, W>(spans: P, (): (), env: Env<'_>) -> Erased<(L, W)>
where
    P: Publisher<Item = EitherSpan<L, R>>,
    L: Send + 'static,
    R: Clone + Send + 'static,
    W: From<BoxedOnce<R>> + Send + 'static,
{
    let (mut lefts, mut rights) = (BTreeMap::new(), BTreeMap::<u64, R>::new());
    let each = move |span: EitherSpan<L, R>, router: &mut Router<L, R>| match span {
        Either::Left(Span::Open(id, left)) => {
            let lane = router.open(left);
            for right in rights.values() {
                let _ = router.push(lane, right.clone());
            }
            lefts.insert(id, lane);
        }
        Either::Right(Span::Open(id, right)) => {
            push_to_all(router, &lefts, right.clone());
            rights.insert(id, right);
        }
        Either::Left(Span::Close(id)) => router.close(lefts.remove(&id).flatten()),
        Either::Right(Span::Close(id)) => drop(rights.remove(&id)),
    };
    route(spans, None, env, each)
}

fn push_to_all<K, T: Clone>(router: &mut Router<K, T>, lanes: &BTreeMap<u64, LaneId>, value: T) {
    router.change(|table| table.expect_copies(lanes.len()));
    for (&lane, copy) in lanes.values().zip(iter::repeat_n(value, lanes.len())) {
        let _ = router.push(lane, copy);
    }
}

fn without_keys<W: Send + 'static>(stage: Erased<((), W)>) -> Erased<W> {
    stage
        .with(|windows| windows.map_ok(|((), window)| window))
        .erase()
}
