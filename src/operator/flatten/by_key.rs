//! An ordered flatten whose inners take turns by key.
//!
//! # Protocol
//!
//! Each value has a ticket, numbered in source order. A ticket is *eligible* when every earlier one
//! of its key has finished. A free place always goes to the lowest eligible ticket, so the inner that
//! the reader is waiting for is never kept out by later ones that are waiting for the reader. One lock
//! guards all this, and each ticket hears of its turn through a channel that keeps the message.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::hash::Hash;
use std::sync::Arc;
use std::task::{Poll, ready};

use futures::channel::oneshot;
use futures::{FutureExt, stream};

use super::hosted::start_on;
use super::{DEFAULT_CONCURRENCY, Mode, assemble};
use crate::stage::{Closed, Content, Count, Env, Erased, Publisher, Source, Stage, Target};
use crate::sync::Mutex;

struct Turns<K> {
    free: usize,
    /// For each key with an unfinished ticket, the tickets behind that one.
    behind: HashMap<Arc<K>, VecDeque<(u64, oneshot::Sender<()>)>>,
    eligible: BTreeMap<u64, oneshot::Sender<()>>,
    /// The first ticket that failed. Nothing later starts, as its result would be thrown away.
    failed: u64,
}

impl<K> Turns<K> {
    /// Changes the turns, and then lets in as many tickets as there are places for.
    fn change(turns: &Mutex<Self>, change: impl FnOnce(&mut Self)) {
        let mut turns = turns.lock();
        change(&mut turns);
        let mut called = Vec::new();
        while turns.free > 0
            && turns
                .eligible
                .first_key_value()
                .is_some_and(|(&number, _)| number < turns.failed)
        {
            turns.free -= 1;
            called.extend(turns.eligible.pop_first());
        }
        drop(turns);
        called
            .into_iter()
            .for_each(|(_, ticket)| _ = ticket.send(()));
    }
}

/// An inner that waits for its turn, and is made only then.
struct Ticket<K, F> {
    turns: Arc<Mutex<Turns<K>>>,
    number: u64,
    key: Arc<K>,
    called: oneshot::Receiver<()>,
    make: F,
    /// Where the flatten's stage runs.
    target: Option<Target>,
}

impl<K, F, S> Source for Ticket<K, F>
where
    K: Hash + Eq + Send + Sync + 'static,
    F: FnOnce() -> S + Send + 'static,
    S: Source,
{
    type Item = S::Item;
    type Stream = Closed<S::Item>;
    const COUNT: Count = S::COUNT;

    fn open(self, env: Env<'_>) -> Result<Erased<S::Item>, Closed<S::Item>> {
        let Self {
            turns,
            number,
            key,
            mut called,
            make,
            target,
        } = self;
        let (mut make, mut inner, env) = (Some((make, target)), Closed::ended(None), env.keep());
        let mut key = Some(key);
        let stream = stream::poll_fn(move |cx| {
            if make.is_some() && ready!(called.poll_unpin(cx)).is_err() {
                return Poll::Pending;
            }
            if let Some((make, target)) = make.take() {
                inner = start_on(target, make, &env);
            }
            let next = ready!(inner.poll(cx));
            if (S::COUNT == Count::One || !matches!(next, Some(Ok(_))))
                && let Some(key) = key.take()
            {
                inner.cancel();
                Turns::change(&turns, |turns| {
                    turns.free += 1;
                    if matches!(next, Some(Err(_))) {
                        turns.failed = turns.failed.min(number);
                    }
                    match turns.behind.get_mut(&key).and_then(VecDeque::pop_front) {
                        Some(ticket) => turns.eligible.extend([ticket]),
                        None => drop(turns.behind.remove(&key)),
                    }
                });
            }
            Poll::Ready(next)
        });
        Ok(Stage::source(Closed::new(stream), Content::Guard, S::COUNT))
    }
}

pub(crate) fn flat_map_sequential_by_key<P, K, G, F, S>(
    upstream: P,
    (concurrency, mut key_of, make_inner): (usize, G, F),
    env: Env<'_>,
) -> Erased<S::Item>
where
    P: Publisher,
    K: Hash + Eq + Send + Sync + 'static,
    G: FnMut(&P::Item) -> K + Send + 'static,
    F: FnMut(P::Item) -> S + Send + 'static,
    S: Source,
{
    let mode = Mode::InTurn(concurrency.saturating_add(DEFAULT_CONCURRENCY));
    let stage = upstream.subscribe(mode.upstream_env(env));
    let target = stage.place.target(env).map(Target::admitted);
    let turns = Arc::new(Mutex::new(Turns {
        free: concurrency,
        behind: HashMap::new(),
        eligible: BTreeMap::new(),
        failed: u64::MAX,
    }));
    let (make_inner, mut number) = (Arc::new(Mutex::new(make_inner)), 0);
    let ticket = move |value| {
        let (key, (call, called)) = (Arc::new(key_of(&value)), oneshot::channel());
        number += 1;
        Turns::change(&turns, |turns| match turns.behind.get_mut(&key) {
            Some(behind) => behind.push_back((number, call)),
            None => {
                turns.behind.insert(Arc::clone(&key), VecDeque::new());
                turns.eligible.insert(number, call);
            }
        });
        let (turns, make_inner, target) =
            (Arc::clone(&turns), Arc::clone(&make_inner), target.clone());
        Ticket {
            turns,
            number,
            key,
            called,
            make: move || make_inner.lock()(value),
            target,
        }
    };
    assemble(stage, ticket, mode, Env::keep_for_inners, env).erase()
}
