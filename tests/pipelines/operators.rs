//! The values of sources, and of operators that react at once.

use futures::stream;
use tokio_flux::ErrorKind::Failed;
use tokio_flux::{Flux, Mono};

use crate::support::*;

fn broken_at_two(n: i32) -> Result<i32, &'static str> {
    if n == 2 { Err("broken") } else { Ok(n) }
}

#[test]
fn flux_sources_give_their_values() {
    run(async || {
        assert_eq!(values(Flux::just(7)).await, [7]);
        assert_eq!(values(Flux::<i32>::empty()).await, [0; 0]);
        assert_eq!(values(Flux::range(-1, 3)).await, [-1, 0, 1]);
        assert_eq!(values(Flux::from_iter(["a", "b"])).await, ["a", "b"]);
        assert_eq!(values(Flux::from_stream(stream::iter(0..3))).await, upto(3));
        assert_eq!(values(Flux::defer(|| Flux::range(0, 3))).await, upto(3));
        assert_eq!(values(Flux::defer(|| soon(7))).await, [7]);
        assert_eq!(
            signals(Flux::<i32>::error("broken")).await,
            (vec![], Some(Failed))
        );
    });
}

#[test]
fn mono_sources_give_their_value_or_error() {
    run(async || {
        for n in [1, 2] {
            let call = move || broken_at_two(n);
            for mono in [
                Mono::from_callable(call).boxed_once(),
                Mono::blocking(call).boxed_once(),
                Mono::from_cancellable(move |_| call()).boxed_once(),
                Mono::from_future(async move { call() }).boxed_once(),
                Mono::from_async(move || async move { call() }).boxed_once(),
                Mono::defer(move || Mono::from_callable(call)).boxed_once(),
                Mono::just(n).try_map(broken_at_two).boxed_once(),
                Mono::just(n)
                    .try_map_async(async |n| broken_at_two(n))
                    .boxed_once(),
            ] {
                let outcome = mono.await.map_err(|error| error.to_string());
                assert_eq!(outcome, call().map_err(String::from));
            }
        }
    });
}

#[test]
fn the_first_err_ends_a_flux() {
    run(async || {
        let (src, results) = (Flux::range(0, 5), (0..5).map(broken_at_two));
        for flux in [
            Flux::from_try_iter(results.clone()).boxed(),
            Flux::from_try_stream(stream::iter(results)).boxed(),
            src.clone().try_map(broken_at_two).boxed(),
            src.try_map_async(async |n| broken_at_two(n)).boxed(),
        ] {
            assert_eq!(signals(flux).await, (upto(2), Some(Failed)));
        }
    });
}

#[test]
fn transforms_see_each_value_in_order() {
    run(async || {
        let (sender, seen) = std::sync::mpsc::channel();
        let chain = Flux::range(0, 6)
            .filter(|n| n % 2 == 1)
            .do_on_next(move |&n| sender.send(n).unwrap())
            .map(|n| n * 10)
            .map_async(async |n| soon(n + 1).await.unwrap());
        assert_eq!(values(chain).await, [11, 31, 51]);
        assert_eq!(seen.iter().collect::<Vec<_>>(), [1, 3, 5]);
    });
}

#[test]
fn take_and_first_stop_before_a_later_error() {
    run(async || {
        assert_eq!(values(fails_after(2).take(2)).await, upto(2));
        assert_eq!(
            signals(fails_after(2).take(3)).await,
            (upto(2), Some(Failed))
        );
        assert_eq!(fails_after(1).first().await.unwrap(), Some(0));
        assert_eq!(kind(fails_after(0).first().await), Failed);
        assert_eq!(Flux::<i32>::empty().first().await.unwrap(), None);
    });
}

#[test]
fn buffer_emits_a_short_batch_at_completion_but_not_at_an_error() {
    run(async || {
        let batches = |count| values(Flux::range(0, count).buffer(2));
        assert_eq!(batches(0).await.len(), 0);
        assert_eq!(batches(2).await, [[0, 1]]);
        assert_eq!(batches(3).await, [vec![0, 1], vec![2]]);
        assert_eq!(
            signals(fails_after(3).buffer(2)).await,
            (vec![upto(2)], Some(Failed))
        );
    });
}

#[test]
fn reductions_give_one_value_or_the_error() {
    run(async || {
        for count in [0, 4] {
            let src = || Flux::range(0, count);
            assert_eq!(
                src().fold(100, |sum, n| sum + n).await.unwrap(),
                100 + count * 3 / 2
            );
            assert_eq!(src().count().await.unwrap(), count as usize);
            assert_eq!(src().collect_list().await.unwrap(), upto(count));
        }
        assert_eq!(kind(fails_after(2).fold(0, i32::max).await), Failed);
        assert_eq!(kind(fails_after(2).count().await), Failed);
        assert_eq!(kind(fails_after(2).collect_list().await), Failed);
    });
}

#[test]
fn an_optional_mono_handles_both_cases() {
    run(async || {
        assert_eq!(Mono::<Option<i32>>::empty().await.unwrap(), None);
        for value in [Some(1), None] {
            let maybe = || Mono::just_or_empty(value);
            let (or, plus) = (value.unwrap_or(9), value.map(|n| n + 1));
            assert_eq!(
                Mono::just(1)
                    .filter(move |_| value.is_some())
                    .await
                    .unwrap(),
                value
            );
            assert_eq!(maybe().default_if_empty(9).await.unwrap(), or);
            assert_eq!(maybe().switch_if_empty(soon(9)).await.unwrap(), or);
            assert_eq!(maybe().map_some(|n| n + 1).await.unwrap(), plus);
            assert_eq!(maybe().flat_map_some(|n| soon(n + 1)).await.unwrap(), plus);
        }
    });
}

#[test]
fn on_error_resume_goes_on_once_and_only_after_an_error() {
    run(async || {
        let fallback = |_| Flux::range(7, 2);
        assert_eq!(values(Flux::just(0).on_error_resume(fallback)).await, [0]);
        assert_eq!(
            values(fails_after(1).on_error_resume(fallback)).await,
            [0, 7, 8]
        );
        let twice = fails_after(1).on_error_resume(|_| fails_after(2));
        assert_eq!(signals(twice).await, (vec![0, 0, 1], Some(Failed)));
    });
}

/// A source of one value leads to many, which a one-slot hop would cut short.
#[test]
fn a_flux_that_grows_from_one_value_crosses_a_hop_whole() {
    each_pool(async |pool| {
        let three = || Flux::range(0, 3);
        for flux in [
            Flux::error("broken")
                .on_error_resume(move |_| three())
                .boxed(),
            Flux::just(0).merge_with(Flux::range(1, 2)).boxed(),
            Flux::just(0).concat_map(move |_| three()).boxed(),
            Mono::just(0).flat_map_many(move |_| three()).boxed(),
            Flux::defer(three).boxed(),
        ] {
            assert_eq!(values(flux.publish_on(&pool).map(|n| n)).await, upto(3));
        }
    });
}

#[test]
fn a_flux_of_one_value_emits_it_before_do_finally() {
    run(async || {
        let ended = Counter::default();
        let (end, seen) = (ended.clone(), ended.clone());
        let flux = Flux::just(()).do_finally(move |_| _ = end.bump());
        assert_eq!(values(flux.map(move |()| seen.get())).await, [0]);
        assert_eq!(ended.get(), 1);
    });
}
