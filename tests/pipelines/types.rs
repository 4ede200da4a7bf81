//! Facts about the types, most of which are checked by compiling.

use std::cell::Cell;
use std::fmt::Display;

use futures::future::join_all;
use futures::{StreamExt, poll};
use tokio_flux::ErrorKind::Invalid;
use tokio_flux::types::{Iter, Subscription};
use tokio_flux::{Context, Error, Flux, FluxOnce, Mono, MonoOnce};

use crate::support::*;

/// Whether a type has the bounds. An inherent constant hides the trait's, where its bounds hold.
macro_rules! implements {
    ($type:ty: $($bounds:tt)+) => {{
        struct Probe<T>(T);
        #[allow(dead_code, reason = "one of the two constants is unused")]
        trait Fallback {
            const HOLDS: bool = false;
        }
        impl<T> Fallback for Probe<T> {}
        #[allow(dead_code, reason = "one of the two constants is unused")]
        impl<T: $($bounds)+> Probe<T> {
            const HOLDS: bool = true;
        }
        <Probe<$type>>::HOLDS
    }};
}

/// `Send`, but neither `Sync` nor `Clone`.
type Item = Cell<Box<u8>>;

#[test]
fn the_public_types_have_the_promised_traits() {
    let present = [
        implements!(Flux<Item>: Clone + Send + Sync),
        implements!(Mono<Item>: Clone + Send + Sync),
        implements!(FluxOnce<Item>: Send + Sync),
        implements!(MonoOnce<Item>: Send + Sync),
        implements!(Iter<Item>: Send),
        implements!(Error: Clone + Send + Sync + Unpin + std::error::Error),
        implements!(Context: Clone + Send + Sync),
        implements!(Subscription: Clone + Send + Sync),
    ];
    assert_eq!(present, [true; 8]);
    let absent = [
        implements!(Flux<u8>: Unpin),
        implements!(Mono<u8>: Unpin),
        implements!(FluxOnce<u8>: Clone),
        implements!(MonoOnce<u8>: Clone),
    ];
    assert_eq!(absent, [false; 4]);
}

#[test]
fn an_error_is_one_pointer_wide() {
    assert_eq!(size_of::<Error>(), size_of::<usize>());
    assert_eq!(size_of::<Result<(), Error>>(), size_of::<usize>());
}

#[test]
fn a_clone_is_a_fresh_subscription_even_with_a_closure_that_is_not_sync() {
    run(async || {
        let calls = Cell::new(0);
        let flux = Flux::range(0, 2)
            .map(move |_| calls.replace(calls.get() + 1))
            .boxed();
        assert_eq!(values(flux.clone()).await, [0, 1]);
        assert_eq!(values(flux).await, [0, 1]);
    });
}

#[test]
fn a_clone_of_a_started_pipeline_fails_and_leaves_the_original_alone() {
    run(async || {
        let mut stream = Flux::range(0, 3).boxed().into_stream();
        stream.next().await.unwrap().unwrap();
        let error = (*stream).clone().retry(3).first().await.unwrap_err();
        assert_eq!(error.kind(), Invalid);
        assert!(error.to_string().contains("already started"), "{error}");
        assert_eq!(values(stream).await, [1, 2]);

        let mut future = Box::pin(soon(7));
        assert!(poll!(&mut future).is_pending());
        assert_eq!(kind((*future).clone().await), Invalid);
        assert_eq!(future.await.unwrap(), 7);
    });
}

/// Items with a lifetime in their type, under `.await`, `join!`, `try_join!` and `join_all`.
#[test]
fn borrowed_and_dyn_items_can_be_awaited_in_a_spawned_task() {
    type Shown = Box<dyn Display + Send>;
    let task = async {
        let text = || {
            Mono::blocking(|| ok("a"))
                .map(|text| text)
                .timeout(HOUR)
                .retry(1)
        };
        let shown = || Mono::just("b").flat_map(|text| Mono::just(Box::new(text) as Shown));
        let texts = Flux::from_iter(["c"])
            .filter(|text| !text.is_empty())
            .flat_map(Mono::just);
        let mut seen = format!("{}{}", text().await?, text().boxed().await?);
        let (a, b) = tokio::join!(text(), shown());
        seen += &format!("{}{}", a?, b?);
        let (b, c) = tokio::try_join!(shown().boxed(), texts.clone().collect_list())?;
        seen += &format!("{b}{}", c[0]);
        seen += join_all([text(), text()]).await.remove(1)?;
        seen += &join_all([shown(), shown()]).await.remove(1)?.to_string();
        let mut stream = texts.map(|text| Box::new(text) as Shown).into_stream();
        while let Some(item) = stream.next().await {
            seen += &item?.to_string();
        }
        ok(seen)
    };
    run(async || assert_eq!(tokio::spawn(task).await.unwrap().unwrap(), "aaabbcabc"));
}

/// Fifty operators, under the default recursion limit.
#[test]
fn a_long_mixed_chain_compiles_and_runs() {
    macro_rules! ten_more {
        ($flux:expr, $pool:expr) => {
            $flux
                .map(|n| n + 1)
                .filter(|_| true)
                .publish_on($pool)
                .try_map(ok)
                .timeout(HOUR)
                .concat_map(Mono::just)
                .do_on_next(|_| {})
                .on_error_resume(Flux::error)
                .map_on($pool, 2, |n| n)
                .take(100)
        };
    }
    run(async || {
        let pool = &single("pool");
        let twenty = ten_more!(ten_more!(Flux::range(0, 3), pool), pool);
        let fifty = ten_more!(ten_more!(ten_more!(twenty, pool), pool), pool);
        assert_eq!(
            tokio::spawn(fifty.collect_list()).await.unwrap().unwrap(),
            [5, 6, 7]
        );
    });
}

macro_rules! five_flattens {
    ($flux:expr) => {
        $flux
            .flat_map(|n| Mono::just(n + 1))
            .flat_map(|n| Mono::just(n + 1))
            .concat_map(|n| Mono::just(n + 1))
            .flat_map_sequential(|n| Mono::just(n + 1))
            .flat_map(|n| Flux::just(n + 1))
    };
}

macro_rules! twenty_five_flattens {
    ($flux:expr) => {
        five_flattens!(five_flattens!(five_flattens!(five_flattens!(
            five_flattens!($flux)
        ))))
    };
}

/// Unplaced flattens are not erased, so this is the largest type that fifty operators can make.
#[test]
fn fifty_flattens_compile_and_fit_on_the_stack() {
    run(async || {
        let fifty = twenty_five_flattens!(twenty_five_flattens!(Flux::range(0, 2)));
        assert_eq!(fifty.collect_list().await.unwrap(), [50, 51]);
    });
}
