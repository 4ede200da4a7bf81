//! The operators that have a protocol of their own.

use std::sync::mpsc;

use super::*;
use crate::sinks;
use crate::types::Subscriber;

/// `operator/subscribe/deliver.rs`.
///
/// Fails if `Demand::take_counted` does not look again after it has left its waker.
#[test]
fn a_request_wakes_a_subscriber_that_is_running_out() {
    check(3, || {
        let (done, (sender, subscription)) = (Latch::default(), mpsc::channel());
        let subscriber = Subscriber::new()
            .on_subscribe(move |subscription| sender.send(subscription).unwrap())
            .on_complete(done.opener());
        let _task = Flux::range(0, 2).subscribe_with(subscriber);
        let subscription = subscription.recv().unwrap();
        subscription.request(1);
        subscription.request(1);
        done.wait();
    });
}

/// `operator/flatten/driver.rs`.
///
/// Fails if `Driver::next` lets go of the lock before it leaves its waker.
#[test]
fn inners_that_move_home_wake_their_reader() {
    check(2, || {
        let [(first, a), (second, b)] = [(); 2].map(|()| sinks::one());
        let mut merged = subscribed(Flux::from_iter([a, b]).flat_map(|inner| inner));
        first.try_emit_value(0).unwrap();
        assert_eq!(block_on(merged.next()).unwrap().unwrap(), 0);
        second.try_emit_value(1).unwrap();
        assert_eq!(read(merged), (vec![1], None));
    });
}

/// `operator/flatten/pulls.rs`.
///
/// Fails if `Inlet::flush` does not look for the keys that came early.
#[test]
fn an_inner_that_is_woken_on_its_way_home_is_polled() {
    check(2, || {
        let [(first, a), (second, b)] = [(); 2].map(|()| sinks::one());
        let merged = Flux::from_iter([a, b]).flat_map(|inner| inner);
        thread::spawn(move || {
            first.try_emit_value(7).unwrap();
            second.try_emit_value(7).unwrap();
        });
        assert_eq!(read(merged), (vec![7, 7], None));
    });
}

/// `operator/flatten/slots.rs`.
///
/// Fails if `poll_used_slots` does not look again after it has left its waker.
#[test]
fn a_freed_slot_wakes_the_stage_that_starts_inners() {
    check(2, || {
        let ((pool, _), (sink, inner)) = (runner(1), sinks::one());
        let outer = Flux::range(0, 2).subscribe_on(&pool);
        let merged = outer.flat_map_with(1, move |_| inner.clone());
        thread::spawn(move || sink.try_emit_value(7).unwrap());
        assert_eq!(read(merged), (vec![7, 7], None));
    });
}

/// `operator/flatten/by_key.rs`.
///
/// Fails if an inner that ends does not make the next of its key eligible.
#[test]
fn inners_of_one_key_take_turns() {
    check(2, || {
        let (sink, first) = sinks::one();
        let inners = [first.boxed(), Mono::just(1).boxed()];
        let turns = Flux::from_iter(inners).flat_map_sequential_by_key(2, |_| (), |inner| inner);
        let turns = subscribed(turns);
        sink.try_emit_value(0).unwrap();
        assert_eq!(read(turns), (vec![0, 1], None));
    });
}

/// `operator/combine/woken.rs`.
///
/// Fails if `Woken::take` leaves its waker only after it has taken the positions.
#[test]
fn an_input_of_a_race_wakes_its_reader() {
    check(3, || {
        let [(first, a), (second, b)] = [(); 2].map(|()| sinks::one());
        let winner = subscribed(Flux::first_with_signal([a, b]));
        thread::spawn(move || second.try_emit_value(7).unwrap());
        assert_eq!(read(winner), (vec![7], None));
        drop(first);
    });
}

/// `operator/lookout.rs`.
///
/// Fails if `Lookout::poll_anew` clears its flag only after it has polled.
#[test]
fn a_signal_of_the_other_source_ends_a_silent_upstream() {
    check(3, || {
        let (sink, other) = sinks::one();
        let taken = subscribed(Flux::<()>::never().take_until_other(other));
        thread::spawn(move || sink.try_emit_value(7).unwrap());
        assert_eq!(read(taken), (vec![], None));
    });
}

/// `operator/batch/pump.rs`.
///
/// Fails if a lane's reader lets go of the lock before it leaves its waker.
#[test]
fn the_pump_wakes_the_readers_of_its_windows() {
    check(2, || {
        let (sink, rest) = sinks::one();
        let mut windows = Flux::just(0).concat_with(rest).window(2).into_stream();
        let first = block_on(windows.next()).unwrap().unwrap();
        thread::spawn(|| assert_eq!(read(first), (vec![0, 1], None)));
        sink.try_emit_value(1).unwrap();
        assert!(block_on(windows.next()).is_none());
    });
}

/// `operator/batch/pump.rs`.
///
/// Fails if `Table::park` keeps the pump though a reader is waiting.
#[test]
fn a_reader_that_puts_the_pump_back_leaves_nobody_waiting() {
    check(2, || {
        // Each batch ends when it has filled the table, and the second has nothing for the outer reader.
        let mut windows = Flux::range(0, 600).window(599).into_stream();
        let mut first = block_on(windows.next()).unwrap().unwrap().into_stream();
        (0..256).for_each(|n| assert_eq!(block_on(first.next()).unwrap().unwrap(), n));
        thread::spawn(move || assert_eq!(block_on(first.next()).unwrap().unwrap(), 256));
        let second = block_on(windows.next()).unwrap().unwrap();
        assert_eq!(read(second), (vec![599], None));
    });
}

/// `parallel/split.rs`.
///
/// Fails if `Split::refill` leaves its waker only after it has looked.
#[test]
fn each_value_goes_to_one_rail_and_the_ending_to_all() {
    check(2, || {
        let (sink, values) = sinks::unicast(1);
        let (rails, error) = read(values.parallel_with(2).groups());
        assert_eq!((rails.len(), error), (2, None));
        let (sender, seen) = mpsc::channel();
        let done = [(); 2].map(|()| Latch::default());
        for ((_, rail), done) in rails.into_iter().zip(&done) {
            let (sender, done) = (sender.clone(), done.guard());
            thread::spawn(move || {
                sender.send(read(rail)).unwrap();
                drop(done);
            });
        }
        sink.try_emit_next(7).unwrap();
        drop(sink);
        done.iter().for_each(Latch::wait);
        let mut seen: Vec<_> = seen.try_iter().collect();
        seen.sort_by_key(|(values, _)| values.len());
        assert_eq!(seen, [(vec![], None), (vec![7], None)]);
    });
}

/// `operator/prefetch/tended.rs`.
///
/// Fails if `Relay::set` does not wake the task when the source is woken after it was left.
#[test]
fn a_source_that_is_left_waiting_goes_on_and_its_value_is_not_lost() {
    check(2, || {
        let ((sink, rest), went_on) = (sinks::one(), Latch::default());
        let opener = went_on.clone();
        let rest = Flux::from_try_stream(rest.flux()).do_on_next(move |_| opener.open());
        let mut batches = Flux::just(0)
            .concat_with(rest)
            .buffer_ready(9)
            .into_stream();
        assert_eq!(block_on(batches.next()).unwrap().unwrap(), [0]);
        thread::spawn(move || sink.try_emit_value(1).unwrap());
        went_on.wait();
        assert_eq!(read(batches), (vec![vec![1]], None));
    });
}

/// `scheduler/task/activity.rs`.
///
/// Fails if a task stops being counted before it has delivered its outcome.
#[test]
fn a_value_that_is_on_its_way_from_a_stage_is_waited_for() {
    check(3, || {
        let ((pool, _), other) = (runner(1), Mono::just(7).map(|n| n));
        let pairs = Flux::just(0).with_latest_from(other).subscribe_on(&pool);
        assert_eq!(read(pairs), (vec![(0, 7)], None));
    });
}

/// `scheduler/task/activity.rs`.
///
/// Fails if the last task to stop does not wake the watcher.
#[test]
fn a_stage_that_has_parked_is_waited_for_no_longer() {
    check(3, || {
        let ((pool, _), other) = (runner(1), Flux::<u8>::never().map(|n| n));
        let pairs = Flux::just(0).with_latest_from(other).subscribe_on(&pool);
        assert_eq!(read(pairs), (vec![], None));
    });
}

/// `operator/share/fork.rs`.
///
/// Fails if `Demand::poll` leaves the operator's waker only after it has polled.
#[test]
fn a_hot_input_wakes_the_operator_that_reads_it_in_step() {
    check(2, || {
        let (sink, hot) = sinks::multicast_buffered(1);
        thread::spawn(move || sink.try_emit_next(7).unwrap());
        assert_eq!(read(Flux::just(0).zip_with(hot)), (vec![(0, 7)], None));
    });
}
