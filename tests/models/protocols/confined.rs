//! Which work of a `Confined` is watched: `confined/streams.rs`.

#![allow(
    clippy::duplicate_mod,
    reason = "the module `confined` keeps these to itself"
)]

#[path = "../../../src/confined/seat.rs"]
mod seat;
#[path = "../../../src/confined/streams.rs"]
mod streams;

use self::seat::Maker;
use self::streams::Streams;
use super::*;
use crate::stage::{Closed, Content, Count, Env, Home, Stage};

/// Two pieces of work race to the queue of one value. The first is a stream, and `second` is the other.
fn race_for_one_value(second: Count) {
    let streams = Streams::new(Maker::new(1, || Ok(())), 1);
    let (queue, watched) = (
        Arc::new(Mutex::new(Vec::new())),
        Arc::new(Mutex::new(Vec::new())),
    );
    let (held, ours, seen) = (
        Arc::new(Mutex::new(Vec::new())),
        queue.clone(),
        watched.clone(),
    );
    let submit = move |id: u8, count: Count| {
        let streaming = (count == Count::Many).then(|| streams.add());
        let enqueue = || {
            ours.lock().unwrap().push((id, count));
            Stage::source(Closed::<()>::ended(None), Content::Passive, count)
        };
        let work = streams.submit(enqueue, Env::at(&Home::find().unwrap()));
        if work.content == Content::Guard {
            seen.lock().unwrap().push(id);
        }
        held.lock().unwrap().push(streaming);
    };
    let other = submit.clone();
    race(move || other(0, Count::Many), || submit(1, second));
    if let [(_, Count::Many), (behind, _)] = queue.lock().unwrap()[..] {
        assert!(watched.lock().unwrap().contains(&behind));
    }
}

/// Fails if `Streams::submit` reads the count before it submits.
#[test]
fn a_call_behind_a_stream_is_watched() {
    check(3, || race_for_one_value(Count::One));
}

/// Fails as the one above does.
#[test]
fn a_stream_behind_a_stream_is_watched() {
    check(3, || race_for_one_value(Count::Many));
}
