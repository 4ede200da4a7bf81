//! Timed operators at their edges.

use futures::stream;
use tokio::task::coop::consume_budget;
use tokio_flux::{ErrorKind, Flux, Mono, sinks};

use crate::probe::{paused, threaded};
use crate::support::{after, ms, signals, values};

#[test]
fn a_source_that_uses_up_tokios_budget_does_not_hide_the_ticks() {
    threaded(async || {
        let busy = stream::unfold((), async |()| Some((consume_budget().await, ())));
        let samples = Flux::from_stream(busy).sample(ms(1)).take(3);
        assert_eq!(tokio::spawn(samples.count()).await.unwrap().unwrap(), 3);
    });
}

#[test]
fn delay_sequence_delays_an_ending_only_if_it_holds_a_value() {
    paused(async || {
        for (ends_at, expected) in [(30, 130), (150, 150)] {
            for ending in [Flux::empty().boxed(), Flux::error("lost").boxed()] {
                let source = Flux::just(1).concat_with(after(ends_at, 0).then_many(ending));
                let delayed = source.delay_sequence(ms(100)).on_error_complete();
                assert_eq!(delayed.count().elapsed().await.unwrap(), (ms(expected), 1));
            }
        }
    });
}

#[test]
fn a_sampler_that_completes_takes_no_last_sample() {
    paused(async || {
        let sampler = after(15, 0).concat_with(after(20, 0).flux().ignore_elements());
        assert_eq!(
            values(Flux::interval(ms(10)).sample_when(sampler)).await,
            [0]
        );
    });
}

#[test]
fn a_span_that_fails_at_once_does_so_after_its_value() {
    paused(async || {
        let samples = Flux::range(0, 3).sample_first_when(|_| Mono::<()>::error("lost"));
        assert_eq!(signals(samples).await, (vec![0], Some(ErrorKind::Failed)));
    });
}

#[test]
fn the_last_opening_ends_windows_but_not_buffers() {
    paused(async || {
        let ticks = || Flux::interval(ms(10));
        let openings = || after(15, 0).concat_with(after(10, 0).flux().ignore_elements());
        let span = |_: &i32| Mono::delay(ms(30));
        assert_eq!(
            values(ticks().buffer_when(openings(), span)).await,
            [[1, 2, 3]]
        );
        assert_eq!(
            values(ticks().window_when(openings(), span).merge_all()).await,
            [1]
        );
    });
}

#[test]
fn a_batch_has_its_whole_time_limit_after_one_that_filled_up() {
    paused(async || {
        let source = Flux::merge([after(10, 1), after(20, 2), after(90, 3), after(500, 4)]);
        let batches = source.buffer_timeout(2, ms(100)).elapsed();
        let expected = [(ms(20), vec![1, 2]), (ms(170), vec![3]), (ms(310), vec![4])];
        assert_eq!(values(batches).await, expected);
    });
}

#[test]
fn a_signal_from_within_a_reducer_stops_the_next_value() {
    paused(async || {
        let (stop, stopped) = sinks::one();
        let taken = Flux::range(0, 100).take_until_other(stopped);
        let stopping = taken.do_on_next(move |&n| _ = (n == 2).then(|| stop.try_emit_value(())));
        assert_eq!(stopping.collect_list().await.unwrap(), [0, 1, 2]);
    });
}
