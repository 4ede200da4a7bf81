//! The hop between a stage and its reader: `stage/hop`.

use std::panic::Location;

use futures::stream;
use tokio::runtime::Handle;

use super::*;
use crate::scheduler::Venue;
use crate::stage::hop::{self, Admission, Origin, Prefetch};
use crate::stage::{Closed, Count};
use crate::types::Emitter;

/// Starts a stage whose ring has `slots`. Two more values wait outside the ring.
fn start(pool: &Scheduler, origin: Origin<u8>, slots: usize) -> Closed<u8> {
    let venue = Venue::Stage(pool.clone(), Handle::current());
    let (site, prefetch) = (Location::caller(), Prefetch::new(slots + 2).unwrap());
    let receiver = hop::start(origin, None, venue, site, Admission::Usual, prefetch, None);
    Closed::Remote(receiver)
}

fn emit(
    pool: &Scheduler,
    source: impl Stream<Item = Result<u8, Error>> + Send + 'static,
    slots: usize,
) -> Closed<u8> {
    start(
        pool,
        Origin::Stream(Closed::new(source), Count::Many),
        slots,
    )
}

pub(super) fn produce(
    pool: &Scheduler,
    producer: impl FnOnce(&mut Emitter<'_, u8>) -> Result<(), Error> + Send + 'static,
) -> Closed<u8> {
    start(pool, Origin::Blocking(Some(Box::new(producer))), 1)
}

/// The source does not end, since an ending would wake the reader anyway.
///
/// Fails without the fence in `Ring::push`, or the fence or the look in `Ring::fall_asleep`.
#[test]
fn a_value_wakes_a_reader_that_is_falling_asleep() {
    check(3, || {
        let (pool, _) = runner(1);
        let source = stream::iter(0..3).map(Ok).chain(stream::pending());
        assert_eq!(read(emit(&pool, source, 2).take(3)), (vec![0, 1, 2], None));
    });
}

/// Fails without the fence in `wake_writer`, or the fence or the look in `Sender::flush`.
#[test]
fn room_wakes_a_writer_that_is_falling_asleep() {
    check(3, || {
        let (pool, _) = runner(1);
        let source = stream::iter(0..3).map(Ok);
        assert_eq!(read(emit(&pool, source, 1)), (vec![0, 1, 2], None));
    });
}

/// Fails if `Ring::fall_asleep` does not look at the ring again.
#[test]
fn the_ending_follows_every_value() {
    check(3, || {
        let (pool, _) = runner(1);
        let source = stream::iter([Ok(0), Ok(1), Ok(2), Err(Error::msg("broken"))]);
        let expected = (vec![0, 1, 2], Some(ErrorKind::Failed));
        assert_eq!(read(emit(&pool, source, 2)), expected);
    });
}

/// Fails if `Task::wait` does not read `stopped`.
#[test]
fn a_producer_that_is_falling_asleep_hears_that_its_reader_has_gone() {
    check(3, || {
        let (pool, _) = runner(1);
        let mut rows = produce(&pool, |out| (0..4).try_for_each(|n| out.send(n)));
        assert_eq!(block_on(rows.next()).unwrap().unwrap(), 0);
    });
}

/// The second stage gets one run, for the value, on a pool that is otherwise full.
///
/// Fails without the try in `announce`, the one in `Task::pause`, or the check for a waker in
/// `take_overtaking_error`.
#[test]
fn an_error_goes_around_a_stage_after_the_values_before_it() {
    check(3, || {
        let ((first, source), (second, stage)) = (runner(0), runner(0));
        second.schedule(|| {}).unwrap();
        let other_job = stage.next().unwrap();
        let signals = stream::iter([Ok(0), Err(Error::msg("broken"))]);
        let flux = Flux::from_try_stream(signals).subscribe_on(&first);
        let flux = subscribed(flux.publish_on(&second).map(|n| n + 1));
        let runner = stage.clone();
        race(move || runner.next().unwrap()(), source.next().unwrap());
        assert_eq!(read(flux), (vec![1], Some(ErrorKind::Failed)));
        other_job();
        stage.close();
        stage.run_all();
    });
}
