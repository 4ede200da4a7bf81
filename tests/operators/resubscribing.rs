//! The `Retry` builder, and operators that subscribe a great many times.

use std::sync::mpsc;

use tokio::time::Instant;
use tokio_flux::{ErrorKind, Flux, Mono, Retry};

use crate::probe::{paused, threaded};
use crate::support::{Counter, after, fails_after, idle, kind, ms, ok, signals, single, values};

#[test]
fn hooks_stand_on_each_side_of_the_delay() {
    paused(async || {
        let (start, (sender, seen)) = (Instant::now(), mpsc::channel());
        let note = move |what| sender.send((what, start.elapsed().as_millis())).unwrap();
        let (before, after, attempt) = (note.clone(), note.clone(), note);
        let policy = Retry::fixed_delay(1, ms(100))
            .do_before_retry_async(|_| Mono::delay(ms(1)))
            .do_before_retry(move |_| before("before"))
            .do_after_retry(move |_| after("after"))
            .do_after_retry_async(|_| Mono::delay(ms(10)));
        let flux = fails_after(0).do_first(move || attempt("attempt"));
        assert_eq!(
            kind(flux.retry_when(policy).then().await),
            ErrorKind::RetryExhausted
        );
        let expected = [
            ("attempt", 0),
            ("before", 1),
            ("after", 101),
            ("attempt", 111),
        ];
        assert_eq!(seen.try_iter().collect::<Vec<_>>(), expected);
    });
}

#[test]
fn a_value_restarts_the_delays_only_for_transient_errors() {
    paused(async || {
        for (transient, millis) in [(false, 10 + 20 + 40), (true, 10 + 10 + 10)] {
            let start = Instant::now();
            let policy = Retry::backoff(3, ms(10))
                .jitter(0.0)
                .transient_errors(transient);
            assert_eq!(
                values(fails_after(1).retry_when(policy).take(4)).await,
                [0; 4]
            );
            assert_eq!(start.elapsed(), ms(millis));
        }
    });
}

#[test]
fn filters_combine_and_a_refused_error_passes_as_it_is() {
    paused(async || {
        let policy = Retry::max(2)
            .filter(|error| error.to_string() != "denied")
            .modify_error_filter(|error, so_far| so_far && error.to_string() != "gone");
        for (text, expected) in [
            ("denied", ErrorKind::Failed),
            ("gone", ErrorKind::Failed),
            ("busy", ErrorKind::RetryExhausted),
        ] {
            assert_eq!(
                kind(Mono::<()>::error(text).retry_when(policy.clone()).await),
                expected
            );
        }
    });
}

#[test]
fn a_companion_decides_when_and_whether_to_retry() {
    paused(async || {
        let start = Instant::now();
        let policy = Retry::from_companion(|failures| failures.take(2).delay_elements(ms(10)));
        let outcome = signals(fails_after(1).retry_when(policy)).await;
        assert_eq!(outcome, (vec![0; 3], Some(ErrorKind::RetryExhausted)));
        assert_eq!(start.elapsed(), ms(20));
    });
}

#[test]
fn a_companion_on_another_thread_ends_quietly() {
    threaded(async || {
        let (pool, gate) = (single("pool"), crate::support::Gate::default());
        // It answers at once, and is still running when the pipeline ends.
        let block = gate.blocker();
        let companion = {
            let pool = pool.clone();
            move |runs: tokio_flux::FluxOnce<u64>| {
                let wait = move || {
                    block();
                    None
                };
                let rest = runs
                    .skip(1)
                    .start_with_flux(Flux::generate(wait))
                    .boxed_once();
                let answers = futures::StreamExt::chain(futures::stream::iter([ok(0)]), rest);
                Flux::from_try_stream(answers).subscribe_on(pool)
            }
        };
        let mut runs = Mono::just(7).repeat_when(companion).into_stream();
        for _ in 0..2 {
            assert_eq!(
                futures::StreamExt::next(&mut runs).await.unwrap().unwrap(),
                7
            );
        }
        gate.reached().await;
        drop(runs);
        gate.open();
        idle(&pool).await;
    });
}

#[test]
fn a_million_immediate_runs_need_no_stack() {
    paused(async || {
        assert_eq!(
            Mono::just(1).repeat(999_999).count().await.unwrap(),
            1_000_000
        );
    });
    paused(async || {
        let runs = Counter::default();
        let flaky =
            Mono::from_callable(move || (runs.bump() == 1_000_000).then_some(7).ok_or("lost"));
        assert_eq!(flaky.retry_forever().await.unwrap(), 7);
    });
}

#[test]
fn a_deep_tree_is_walked_and_dropped_with_no_stack() {
    paused(async || {
        let child = |&n: &i32| (n < 100_000).then(|| Flux::just(n + 1));
        assert_eq!(Mono::just(1).expand(child).last().await.unwrap(), 100_000);
        assert_eq!(
            Mono::just(1).expand_deep(child).last().await.unwrap(),
            100_000
        );
        let half_way = Mono::just(1).expand_deep(child).element_at(49_999);
        assert_eq!(half_way.await.unwrap(), 50_000);
    });
}

#[test]
fn a_companion_that_ends_during_a_run_ends_the_run() {
    paused(async || {
        let repeated = Mono::<u8>::never().repeat_when(|runs| runs.take_for(ms(100)));
        assert_eq!(repeated.count().elapsed().await.unwrap(), (ms(100), 0));
        for (policy, expected) in [
            (
                Retry::from_companion(|all| all.deadline(ms(100))),
                ErrorKind::Timeout,
            ),
            (
                Retry::from_companion(|all| all.take_for(ms(100))),
                ErrorKind::RetryExhausted,
            ),
        ] {
            let attempt = after(30, 0).then_mono(Mono::<u8>::error("down"));
            let (took, outcome) = attempt
                .retry_when(policy)
                .attempt()
                .elapsed()
                .await
                .unwrap();
            assert_eq!((took, kind(outcome)), (ms(100), expected));
        }
    });
}

#[test]
fn a_companion_does_not_cut_short_the_last_run_that_it_allows() {
    paused(async || {
        let runs = after(10, 7).repeat_when(|runs| runs.take(2));
        assert_eq!(values(runs).await, [7; 3]);
        let unasked = after(10, 7).repeat_when(|_| Flux::range(0, 2));
        assert_eq!(values(unasked).await, [7; 3]);
    });
}
