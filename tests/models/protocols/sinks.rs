//! The sinks, and beneath them `operator/queue.rs`, and the hub and the log of `operator/share`.

use super::*;
use crate::sinks::{self, Refusal};

/// Fails if `Writer::room` does not look for room again.
#[test]
fn writers_wait_for_room_in_a_queue_and_wake_its_reader() {
    check(2, || {
        let (sink, values) = sinks::unicast(1);
        for n in 0..2 {
            let sink = sink.clone();
            thread::spawn(move || sink.blocking_send(n).unwrap());
        }
        let (mut values, error) = read(values.into_stream().take(2));
        values.sort();
        assert_eq!((values, error), (vec![0, 1], None));
    });
}

/// From a queue this large, the reader takes all the values at once, and then gives room without
/// the lock.
///
/// Fails if `Writer::room` does not look for room again, or `Room::wait` listens only after a look.
#[test]
fn a_value_taken_from_the_readers_hand_wakes_a_writer() {
    check(4, || {
        let (sink, values) = sinks::unicast(64);
        (0..64).for_each(|n| sink.try_emit_next(n).unwrap());
        let mut values = values.into_stream();
        block_on(values.next()).unwrap().unwrap();
        sink.try_emit_next(64).unwrap();
        let send = move || sink.blocking_send(65).unwrap();
        assert_eq!(race(send, || block_on(values.next())).unwrap().unwrap(), 1);
    });
}

/// Fails if `Room::wait` listens only after it has looked.
#[test]
fn a_writer_that_waits_hears_that_the_queues_reader_has_gone() {
    check(3, || {
        let (sink, values) = sinks::unicast(1);
        sink.try_emit_next(0).unwrap();
        let refused = race(|| drop(values), || sink.blocking_send(1));
        assert_eq!(refused.unwrap_err().reason, Refusal::Cancelled);
    });
}

/// Fails if `Hub::room` does not look for room again.
#[test]
fn a_hub_paces_its_writer_and_wakes_each_reader() {
    check(2, || {
        let (sink, values) = sinks::multicast(1);
        for _ in 0..2 {
            let reader = subscribed(values.clone());
            thread::spawn(|| assert_eq!(read(reader), (vec![0, 1], None)));
        }
        (0..2).for_each(|n| sink.blocking_send(n).unwrap());
    });
}

/// Fails if `Room::wait` listens only after it has looked.
#[test]
fn a_reader_that_leaves_a_hub_frees_its_writer() {
    check(3, || {
        let (sink, values) = sinks::multicast(1);
        let reader = subscribed(values.clone());
        sink.try_emit_next(0).unwrap();
        race(|| drop(reader), || sink.blocking_send(1)).unwrap();
    });
}

/// Fails if `Log::read` leaves its waker without looking for an ending.
#[test]
fn a_reader_that_joins_a_log_late_has_each_value_once() {
    check(3, || {
        let (sink, values) = sinks::replay();
        thread::spawn(move || (0..2).for_each(|n| sink.try_emit_next(n).unwrap()));
        assert_eq!(read(values), (vec![0, 1], None));
    });
}

/// Fails if `OneSink::claim` loads and then stores, instead of swapping.
#[test]
fn one_outcome_wins_and_its_sender_is_told_so() {
    check(3, || {
        let (sink, outcome) = sinks::one();
        for n in 0..2 {
            let (sink, outcome) = (sink.clone(), outcome.clone());
            thread::spawn(move || {
                let has_won = sink.try_emit_value(n).is_ok();
                assert_eq!(block_on(outcome).unwrap() == n, has_won);
            });
        }
    });
}
