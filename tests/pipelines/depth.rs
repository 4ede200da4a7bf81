//! Chains that a loop has built, one boxed level on another.

use tokio_flux::ErrorKind::Invalid;
use tokio_flux::{Flux, Mono};

use crate::support::*;

/// Each adds an operator that leaves the values as they are.
const LEVELS: [fn(Flux<i32>) -> Flux<i32>; 6] = [
    |flux| flux.map(|n| n).boxed(),
    |flux| flux.concat_with(Flux::empty()).boxed(),
    |flux| Flux::empty().concat_with(flux).boxed(),
    |flux| flux.merge_with(Flux::empty()).boxed(),
    |flux| flux.flat_map(Mono::just).do_finally(drop).boxed(),
    |flux| flux.transform_deferred(|flux| flux).boxed(),
];

fn build(level: fn(Flux<i32>) -> Flux<i32>, levels: usize) -> Flux<i32> {
    (0..levels).fold(Flux::range(0, 3).boxed(), |flux, _| level(flux))
}

#[test]
fn a_hundred_boxed_levels_work() {
    run(async || {
        for level in LEVELS {
            let flux = build(level, 100);
            assert_eq!(values(flux.clone()).await, upto(3));
            assert_eq!(flux.collect_list().await.unwrap(), upto(3));
        }
    });
}

#[test]
fn a_chain_too_deep_for_the_stack_is_refused_and_can_be_cloned_and_dropped() {
    run(async || {
        for level in LEVELS {
            let flux = build(level, 30_000);
            let error = flux.clone().count().await.unwrap_err();
            assert!(error.to_string().contains("too many levels"), "{error}");
            assert_eq!(kind(flux.count().await), Invalid);
        }
    });
}

#[test]
fn a_transform_that_returns_itself_is_refused() {
    fn endless(flux: Flux<i32>) -> Flux<i32> {
        flux.transform_deferred(endless).boxed()
    }
    run(async || assert_eq!(kind(endless(Flux::never().boxed()).count().await), Invalid));
}
