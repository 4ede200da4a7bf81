//! A set of lanes, of which only those that have been woken are polled.
//!
//! It differs from `FuturesUnordered` in two ways. A lane's waker exists before its inner does, so an
//! inner that waits at its first poll need not be polled again until it is woken. And another task may
//! add lanes, which wakes the set only if one of them has something to do.
//!
//! # Protocol
//!
//! Each lane has a key. Its waker posts that under a lock, and takes the set's waker. The set leaves
//! its waker whenever it collects the keys.
//!
//! New lanes have another lock, so that adding them does not get in the way of waking. The set
//! collects them after the keys, and notes under that lock each key that has come before its lane.
//! [`Inlet::flush`] reads the note, and wakes the lane again. So no wake-up is lost.

#![expect(clippy::vec_box, reason = "a lane is passed around as one pointer")]

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use futures::task::ArcWake;
use tokio::task::coop;

use super::lane::{Event, Lane};
use crate::stage::is_winding_down;
use crate::sync::Mutex;

pub(super) fn pulls<T>() -> (Inlet<T>, Pulls<T>) {
    let post = Arc::default();
    let arrivals = Arc::new(Mutex::new(Arrivals {
        lanes: Vec::new(),
        early: Keys::default(),
    }));
    let inlet = Inlet {
        post: Arc::clone(&post),
        arrivals: Arc::clone(&arrivals),
        unsent: Vec::new(),
        due: Vec::new(),
        spare: Vec::new(),
        made: 0,
    };
    let pulls = Pulls {
        post,
        arrivals,
        lanes: Vec::new(),
        woken: VecDeque::new(),
    };
    (inlet, pulls)
}

#[derive(Default)]
struct Keys(Vec<bool>);

impl Keys {
    /// Says whether it is new.
    #[inline]
    fn insert(&mut self, key: usize) -> bool {
        if key >= self.0.len() {
            self.0.resize(key + 1, false);
        }
        !mem::replace(&mut self.0[key], true)
    }

    /// Says whether it was there.
    #[inline]
    fn remove(&mut self, key: usize) -> bool {
        self.0.get_mut(key).is_some_and(mem::take)
    }
}

#[derive(Default)]
struct Post {
    /// In the order of their waking, and each once.
    woken: VecDeque<usize>,
    posted: Keys,
    waker: Option<Waker>,
}

impl Post {
    #[inline]
    fn send(post: &Mutex<Self>, keys: impl IntoIterator<Item = usize>) {
        let mut post = post.lock();
        for key in keys {
            if post.posted.insert(key) {
                post.woken.push_back(key);
            }
        }
        let waker = post.waker.take();
        drop(post);
        waker.into_iter().for_each(Waker::wake);
    }
}

/// The waker of a lane.
struct Bell {
    key: usize,
    post: Arc<Mutex<Post>>,
}

impl ArcWake for Bell {
    fn wake_by_ref(bell: &Arc<Self>) {
        Post::send(&bell.post, [bell.key]);
    }
}

struct Arrivals<T> {
    lanes: Vec<Box<Lane<T>>>,
    /// Those that were woken while the set did not have their lane.
    early: Keys,
}

/// The side that adds lanes.
pub(super) struct Inlet<T> {
    post: Arc<Mutex<Post>>,
    arrivals: Arc<Mutex<Arrivals<T>>>,
    unsent: Vec<Box<Lane<T>>>,
    /// The keys that the next flush posts.
    due: Vec<usize>,
    spare: Vec<Box<Lane<T>>>,
    made: usize,
}

impl<T> Inlet<T> {
    /// The waker of the lane that [`take_spare`](Self::take_spare) is going to give.
    #[inline]
    pub(super) fn next_bell(&mut self) -> &Waker {
        if self.spare.is_empty() {
            self.make_spare();
        }
        &self.spare[self.spare.len() - 1].bell
    }

    #[inline]
    pub(super) fn take_spare(&mut self) -> Box<Lane<T>> {
        self.next_bell();
        self.spare.pop().expect("there is one now")
    }

    #[cold]
    fn make_spare(&mut self) {
        let (key, post) = (self.made, Arc::clone(&self.post));
        let bell = futures::task::waker(Arc::new(Bell { key, post }));
        self.spare.push(Box::new(Lane::vacant(key, bell)));
        self.made += 1;
    }

    /// Whether any lane has an inner.
    pub(super) fn is_in_use(&self) -> bool {
        self.spare.len() < self.made
    }

    #[inline]
    pub(super) fn give_back(&mut self, lane: Box<Lane<T>>) {
        self.spare.push(lane);
    }

    /// Adds `lane` at the next flush. Unless it `awaits_bell`, it is then polled.
    #[inline]
    pub(super) fn add(&mut self, lane: Box<Lane<T>>, awaits_bell: bool) {
        if !awaits_bell {
            self.due.push(lane.key);
        }
        self.unsent.push(lane);
    }

    #[inline]
    pub(super) fn flush(&mut self) {
        if !self.unsent.is_empty() {
            self.send();
        }
    }

    fn send(&mut self) {
        let mut arrivals = self.arrivals.lock();
        for lane in self.unsent.drain(..) {
            if arrivals.early.remove(lane.key) {
                self.due.push(lane.key);
            }
            arrivals.lanes.push(lane);
        }
        drop(arrivals);
        if !self.due.is_empty() {
            Post::send(&self.post, self.due.drain(..));
        }
    }
}

impl<T> Drop for Inlet<T> {
    fn drop(&mut self) {
        // The set may be in a long poll, which they need not wait for.
        let _uncollected = mem::take(&mut self.arrivals.lock().lanes);
    }
}

/// The side that polls them.
pub(super) struct Pulls<T> {
    post: Arc<Mutex<Post>>,
    arrivals: Arc<Mutex<Arrivals<T>>>,
    /// By their key.
    lanes: Vec<Option<Box<Lane<T>>>>,
    woken: VecDeque<usize>,
}

impl<T: Send + 'static> Pulls<T> {
    /// The next event that is ready. If there is none, `cx` is woken when there may be.
    #[inline]
    pub(super) fn next(&mut self, cx: &mut Context<'_>) -> Option<Event<T>> {
        let mut has_collected = false;
        loop {
            if self.woken.is_empty() && !mem::replace(&mut has_collected, true) {
                self.collect(cx.waker());
            }
            let key = self.woken.pop_front()?;
            let Some(seat) = self.lanes.get_mut(key) else {
                continue;
            };
            let Some(lane) = seat else { continue };
            // Every other lane would be polled in vain.
            if lane.is_driven && !coop::has_budget_remaining() {
                self.woken.push_front(key);
                cx.waker().wake_by_ref();
                return None;
            }
            if let Poll::Ready(next) = lane.poll() {
                let (event, rest) = seat.take()?.after(next);
                if rest.is_some() {
                    self.woken.push_back(key);
                    *seat = rest;
                }
                return Some(event);
            }
        }
    }

    fn collect(&mut self, waker: &Waker) {
        let mut post = self.post.lock();
        mem::swap(&mut post.woken, &mut self.woken);
        for &key in &self.woken {
            post.posted.remove(key);
        }
        let is_same = post.waker.as_ref().is_some_and(|old| old.will_wake(waker));
        let stale = (!is_same).then(|| post.waker.replace(waker.clone()));
        drop((post, stale));

        let mut arrivals = self.arrivals.lock();
        for lane in arrivals.lanes.drain(..) {
            let key = lane.key;
            if key >= self.lanes.len() {
                self.lanes.resize_with(key + 1, || None);
            }
            self.lanes[key] = Some(lane);
        }
        if is_winding_down() {
            let lanes = self.lanes.iter().flatten();
            self.woken.extend(lanes.map(|lane| lane.key));
        }
        for &key in &self.woken {
            if !matches!(self.lanes.get(key), Some(Some(_))) {
                arrivals.early.insert(key);
            }
        }
    }
}

impl<T> Drop for Pulls<T> {
    fn drop(&mut self) {
        // Stale bells may keep the post for a long time, and must not keep a task with it.
        let _waker = self.post.lock().waker.take();
    }
}
