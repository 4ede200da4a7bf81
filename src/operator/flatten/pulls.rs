//! A set of lanes, of which only those that have been woken are polled.
//!
//! It differs from `FuturesUnordered` in two ways. A lane's waker exists before the lane does, so an
//! inner that waits at its first poll need not be polled again until it is woken. And another task may
//! add lanes, which wakes the set only if one of them has something to do.
//!
//! # Protocol
//!
//! Each lane has a [`Bell`]. Ringing it sets `is_rung` and, if that was clear, posts its key under the
//! lock and takes the set's waker. The set leaves its waker whenever it collects the post, and clears
//! `is_rung` just before it polls the lane. A key that comes before its lane is ignored, and the flag
//! stays set: [`Inlet::flush`] reads it under the lock, and posts the key again. So no wake-up is lost.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::task::{Context, Poll, Waker};

use futures::task::{ArcWake, waker_ref};
use tokio::task::coop;

use super::lanes::{Event, Lane};
use crate::sync::{AtomicBool, Mutex};

pub(super) fn pulls<T>() -> (Inlet<T>, Pulls<T>) {
    let post = Arc::new(Mutex::new(Post {
        lanes: Vec::new(),
        rung: VecDeque::new(),
        waker: None,
    }));
    let inlet = Inlet {
        post: Arc::clone(&post),
        unsent: Vec::new(),
        spare: Vec::new(),
        bells: 0,
    };
    let pulls = Pulls {
        post,
        lanes: Vec::new(),
        rung: VecDeque::new(),
    };
    (inlet, pulls)
}

struct Post<T> {
    lanes: Vec<Lane<T>>,
    rung: VecDeque<usize>,
    waker: Option<Waker>,
}

/// The waker of one lane after another.
pub(super) struct Bell<T> {
    key: usize,
    is_rung: AtomicBool,
    post: Arc<Mutex<Post<T>>>,
}

impl<T: Send> ArcWake for Bell<T> {
    fn wake_by_ref(bell: &Arc<Self>) {
        if !bell.is_rung.swap(true, AcqRel) {
            let mut post = bell.post.lock();
            post.rung.push_back(bell.key);
            let waker = post.waker.take();
            drop(post);
            waker.into_iter().for_each(Waker::wake);
        }
    }
}

/// The side that adds lanes.
pub(super) struct Inlet<T> {
    post: Arc<Mutex<Post<T>>>,
    unsent: Vec<Lane<T>>,
    spare: Vec<Arc<Bell<T>>>,
    /// How many it has made.
    bells: usize,
}

impl<T> Inlet<T> {
    /// The bell that [`take_bell`](Self::take_bell) is going to give.
    #[inline]
    pub(super) fn next_bell(&mut self) -> &Arc<Bell<T>> {
        if self.spare.is_empty() {
            self.spare.push(Arc::new(Bell {
                key: self.bells,
                is_rung: AtomicBool::new(false),
                post: Arc::clone(&self.post),
            }));
            self.bells += 1;
        }
        &self.spare[self.spare.len() - 1]
    }

    pub(super) fn take_bell(&mut self) -> Arc<Bell<T>> {
        self.next_bell();
        self.spare.pop().expect("there is one now")
    }

    pub(super) fn give_back(&mut self, bell: Arc<Bell<T>>) {
        self.spare.push(bell);
    }

    /// Adds `lane` at the next flush. Unless it `awaits_bell`, it is then polled.
    pub(super) fn add(&mut self, lane: Lane<T>, awaits_bell: bool) {
        if !awaits_bell {
            lane.bell.is_rung.store(true, Relaxed);
        }
        self.unsent.push(lane);
    }

    #[inline]
    pub(super) fn flush(&mut self) {
        if self.unsent.is_empty() {
            return;
        }
        let mut post = self.post.lock();
        let bells = self.unsent.iter().map(|lane| &lane.bell);
        let rung = bells.filter(|bell| bell.is_rung.load(Relaxed));
        post.rung.extend(rung.map(|bell| bell.key));
        post.lanes.append(&mut self.unsent);
        let has_work = !post.rung.is_empty();
        let waker = post.waker.take_if(|_| has_work);
        drop(post);
        waker.into_iter().for_each(Waker::wake);
    }
}

impl<T> Drop for Inlet<T> {
    fn drop(&mut self) {
        // Each holds the post through its bell.
        let _uncollected = mem::take(&mut self.post.lock().lanes);
    }
}

/// The side that polls them.
pub(super) struct Pulls<T> {
    post: Arc<Mutex<Post<T>>>,
    /// By the key of their bell.
    lanes: Vec<Option<Lane<T>>>,
    rung: VecDeque<usize>,
}

impl<T: Send + 'static> Pulls<T> {
    /// The next event that is ready. If there is none, `cx` is woken when there may be.
    pub(super) fn next(&mut self, cx: &mut Context<'_>) -> Option<Event<T>> {
        let mut has_collected = false;
        loop {
            if self.rung.is_empty() && !mem::replace(&mut has_collected, true) {
                self.collect(cx.waker());
            }
            let key = self.rung.pop_front()?;
            let Some(seat) = self.lanes.get_mut(key) else {
                continue;
            };
            let Some(lane) = seat else { continue };
            // Every other lane would be polled in vain.
            if lane.inner.needs_driver && !coop::has_budget_remaining() {
                self.rung.push_front(key);
                cx.waker().wake_by_ref();
                return None;
            }
            lane.bell.is_rung.swap(false, AcqRel);
            let waker = waker_ref(&lane.bell);
            if let Poll::Ready(next) = lane.inner.stream.poll(&mut Context::from_waker(&waker)) {
                let (event, rest) = seat.take()?.after(next);
                self.rung.extend(rest.is_some().then_some(key));
                *seat = rest;
                return Some(event);
            }
        }
    }

    fn collect(&mut self, waker: &Waker) {
        let mut post = self.post.lock();
        mem::swap(&mut post.rung, &mut self.rung);
        for lane in post.lanes.drain(..) {
            let key = lane.bell.key;
            if key >= self.lanes.len() {
                self.lanes.resize_with(key + 1, || None);
            }
            self.lanes[key] = Some(lane);
        }
        if !post.waker.as_ref().is_some_and(|old| old.will_wake(waker)) {
            let stale = post.waker.replace(waker.clone());
            drop((post, stale));
        }
    }
}

impl<T> Drop for Pulls<T> {
    fn drop(&mut self) {
        // Stale bells may keep the post for a long time, and must not keep a task with it.
        let _waker = self.post.lock().waker.take();
    }
}
