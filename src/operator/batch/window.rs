//! Passing marked values on as sequences of their own.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::iter;

use futures::TryStreamExt;
use futures::future::Either;

use super::cut::Cut;
use super::overlap::Overlap;
use super::router::{LaneId, Router, route};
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
    let mut current: Option<LaneId> = None;
    without_keys(route(env.close(cuts), None, env, move |cut, router| {
        let (last, ends, first) = match cut {
            None => (None, false, None),
            Some(Cut::Within(value)) => (Some(value), false, None),
            Some(Cut::After(value)) => (Some(value), true, None),
            Some(Cut::Before(value)) => (None, true, Some(value)),
            Some(Cut::Here) => (None, true, None),
        };
        let lane = |current: &mut Option<LaneId>| *current.get_or_insert_with(|| router.open(()));
        if let Some(value) = last {
            let _ = router.push(lane(&mut current), value);
        }
        if ends {
            router.close(lane(&mut current));
            current = None;
        }
        if let Some(value) = first {
            let _ = router.push(lane(&mut current), value);
        }
        if opens == Opens::AtOnce {
            lane(&mut current);
        }
    }))
}

pub(crate) fn overlapping_windows<P, T, W>(marks: P, (): (), env: Env<'_>) -> Erased<W>
where
    P: Publisher<Item = Overlap<T>>,
    T: Clone + Send + 'static,
    W: From<BoxedOnce<T>> + Send + 'static,
{
    let mut open = BTreeMap::new();
    without_keys(route(env.close(marks), None, env, move |mark, router| {
        let Some(Overlap {
            opens,
            value,
            closes,
        }) = mark
        else {
            return;
        };
        open.extend(opens.map(|id| (id, router.open(()))));
        if let Some(value) = value {
            push_to_all(router, &open, value);
        }
        router.close(closes.and_then(|id| open.remove(&id)?));
    }))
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
    route(
        env.close(keyed),
        Some(K::clone),
        env,
        move |keyed: Option<(K, P::Item)>, router| {
            let Some((key, value)) = keyed else { return };
            let lane = groups.get(&key).copied();
            let Err(value) = router.push(lane, value) else {
                return;
            };
            if router.is_mostly_abandoned() {
                groups
                    .extract_if(|_, id| router.is_abandoned(Some(*id)))
                    .for_each(|(_, id)| router.close(Some(id)));
            }
            router.close(groups.remove(&key));
            let lane = router.open_with(key.clone(), value);
            groups.extend(lane.map(|id| (key, id)));
        },
    )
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
    route(
        env.close(spans),
        None,
        env,
        move |span, router| match span {
            Some(Either::Left(Span::Open(id, left))) => {
                let lane = router.open(left);
                for right in rights.values() {
                    let _ = router.push(lane, right.clone());
                }
                lefts.insert(id, lane);
            }
            Some(Either::Right(Span::Open(id, right))) => {
                push_to_all(router, &lefts, right.clone());
                rights.insert(id, right);
            }
            Some(Either::Left(Span::Close(id))) => router.close(lefts.remove(&id).flatten()),
            Some(Either::Right(Span::Close(id))) => drop(rights.remove(&id)),
            None => {}
        },
    )
}

fn push_to_all<K, T: Clone>(router: &Router<K, T>, lanes: &BTreeMap<u64, LaneId>, value: T) {
    router.expect_copies(lanes.len());
    for (&lane, copy) in lanes.values().zip(iter::repeat_n(value, lanes.len())) {
        let _ = router.push(lane, copy);
    }
}

fn without_keys<W: Send + 'static>(stage: Erased<((), W)>) -> Erased<W> {
    stage
        .with(|windows| windows.map_ok(|((), window)| window))
        .erase()
}
