//! Operators that run inners, and pipelines that nest.

use tokio_flux::{ErrorKind, Flux, Mono, schedulers};

use crate::probe::{paused, reported, threaded};
use crate::support::{Counter, HOUR, after, kind, ms, signals, soon, upto, values};

#[test]
fn no_inner_takes_the_place_of_one_that_has_failed() {
    paused(async || {
        let inner = |n| match n {
            0 => Flux::range(0, 3)
                .delay_elements(ms(10))
                .concat_with(Flux::error("lost"))
                .boxed(),
            _ => Flux::just(100).boxed(),
        };
        let flat = Flux::range(0, 3).flat_map_sequential_with(1, inner);
        let (seen, error) = signals(flat.delay_elements(ms(100))).await;
        assert_eq!((seen, error), (upto(3), Some(ErrorKind::Failed)));
    });
}

#[test]
fn an_empty_inner_keeps_its_place_until_those_before_it_are_out() {
    paused(async || {
        let started = Counter::default();
        let flat = Flux::range(0, 10).map(started.tap());
        let inner = |n| Flux::just(n).filter(|&n| n == 0).delay_elements(ms(50));
        let flat = flat.flat_map_sequential_with(2, inner);
        assert_eq!(values(flat.take_for(ms(20))).await, []);
        assert_eq!(started.get(), 2);
    });
}

#[test]
fn a_switch_leaves_a_stale_inner_that_is_endless_and_always_ready() {
    paused(async || {
        let keys = || Flux::from_iter([1, 2]);
        let endless = |key| Flux::generate(move || Some(key));
        let slowly = keys().switch_map(endless).delay_elements(ms(10));
        assert_eq!(slowly.element_at(300).await.unwrap(), 2);
        assert!(keys().switch_map(endless).has_element(2).await.unwrap());
        let silent = keys().switch_map(move |key| endless(key).filter(|&key| key == 2));
        assert_eq!(silent.first().await.unwrap(), Some(2));
    });
}

#[test]
fn a_switch_lets_a_ready_inner_finish() {
    paused(async || {
        let all = Flux::range(0, 3).switch_map(|_| Flux::range(0, 1000));
        assert_eq!(all.count().await.unwrap(), 3000);
    });
}

#[test]
fn only_a_depth_first_walk_goes_on_past_an_error() {
    paused(async || {
        let children = |&n: &i32| match n {
            0 => Flux::range(1, 2).boxed(),
            1 => Flux::error("lost").boxed(),
            2 => Flux::just(3).boxed(),
            _ => Flux::empty().boxed(),
        };
        let failed = Some(ErrorKind::Failed);
        assert_eq!(
            signals(Mono::just(0).expand(children)).await,
            (upto(3), failed)
        );
        assert_eq!(
            signals(Mono::just(0).expand_deep(children)).await,
            (upto(4), failed)
        );
    });
}

/// How a pipeline returns itself.
#[derive(Clone, Copy, Debug)]
enum Through {
    Defer,
    FlatMap,
    WaitingFlatMap,
    Paging,
    Switch,
    Fallback,
}

/// Nests `levels` deep, and then goes on with `last`.
fn nest(through: Through, levels: i32, last: Flux<i32>) -> Flux<i32> {
    if levels == 0 {
        return last;
    }
    let next = move || nest(through, levels - 1, last.clone());
    match through {
        Through::Defer => Flux::defer(next).boxed(),
        Through::FlatMap => Flux::just(0).flat_map(move |_| next()).boxed(),
        Through::WaitingFlatMap => soon(0).flux().flat_map(move |_| next()).boxed(),
        Through::Paging => {
            let page = move |_| Flux::empty().concat_with(next()).map(|n| n).timeout(HOUR);
            soon(0).flat_map_many(page).retry(1).boxed()
        }
        Through::Switch => Flux::just(0).switch_map(move |_| next()).boxed(),
        Through::Fallback => Flux::error("lost").on_error_resume(move |_| next()).boxed(),
    }
}

#[test]
fn a_pipeline_that_returns_itself_works_to_a_depth_and_then_names_expand() {
    use Through::{Defer, Fallback, FlatMap, Paging, Switch, WaitingFlatMap};
    for through in [Defer, FlatMap, WaitingFlatMap, Paging, Switch, Fallback] {
        threaded(async move || {
            let seven = || Flux::just(7).boxed();
            assert_eq!(values(nest(through, 10_000, seven())).await, [7]);
            let left_open = seven().concat_with(Flux::never()).boxed();
            assert_eq!(
                nest(through, 10_000, left_open).first().await.unwrap(),
                Some(7)
            );
            let outcome = nest(through, 1_000_000, seven()).then().await;
            assert!(outcome.as_ref().unwrap_err().to_string().contains("expand"));
            assert_eq!(kind(outcome), ErrorKind::Invalid, "{through:?}");
        });
    }
}

#[test]
fn a_concat_that_delays_errors_ends_with_the_first_in_source_order() {
    paused(async || {
        let source = Flux::from_try_iter([Ok(1), Ok(2), Err("late")]);
        let ahead = source.publish_on(schedulers::parallel()).map(|n| n);
        let inner = |n| after(5, n).try_map(|n| if n == 1 { Err("early") } else { Ok(n) });
        let error = ahead.concat_map_delay_error(inner).count().await;
        assert_eq!(error.unwrap_err().to_string(), "early");
        assert_eq!(reported(), [ErrorKind::Failed]);
    });
}
