//! Work that is saved for speed changes nothing that a user can see.

use std::pin::pin;
use std::thread;

use futures::{FutureExt, StreamExt};
use tokio::task;
use tokio_flux::ErrorKind::Panicked;
use tokio_flux::{Context, Flux, Mono};

use crate::support::*;

#[test]
fn a_boxed_ready_mono_is_placed_and_has_its_context() {
    run(async || {
        let place = Mono::from_supplier(here).boxed();
        assert_eq!(place.clone().await.unwrap(), here());
        let placed = place.subscribe_on(single("pool")).await.unwrap();
        assert!(placed.starts_with("pool"), "{placed}");

        let read = Mono::from_supplier(|| Context::current().get::<i32>().copied());
        let context = Context::new().with(7);
        let captured = context.sync_scope(|| read.context_capture());
        assert_eq!(captured.boxed().await.unwrap(), Some(7));
    });
}

#[test]
fn a_boxed_pipeline_contains_a_panic_and_frees_its_captures_as_it_ends() {
    run(async || {
        let broken = Mono::just(0).map(|_| -> i32 { panic!("broken") });
        assert_eq!(kind(broken.boxed().await), Panicked);

        let drops = Counter::default();
        let held = drops.on_drop();
        let flux = Flux::range(0, 1).do_on_next(move |_| _ = &held);
        let mut flux = pin!(flux.boxed_once());
        assert_eq!(values(flux.as_mut()).await, [0]);
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn a_timer_wakes_the_reader_that_polled_it_last() {
    run_paused(async || {
        let mut flux = Flux::<i32>::never().take_for(HOUR).into_stream();
        assert!(flux.next().now_or_never().is_none());
        assert_eq!(task::spawn(values(flux)).await.unwrap(), []);
    });
}

/// The pauses make each input yield several times.
#[test]
fn inputs_that_never_wait_stay_in_their_readers_task() {
    let input = || {
        Flux::range(0, 3_000).map(|n| {
            if n % 500 == 0 {
                thread::sleep(ms(2));
            }
            task::try_id()
        })
    };
    run(async move || {
        let reader = task::try_id();
        assert_eq!(values(input().merge_with(input())).await, [reader; 6_000]);
        let pairs = values(input().zip_with(input())).await;
        assert_eq!(pairs, [(reader, reader); 3_000]);
    });
}
