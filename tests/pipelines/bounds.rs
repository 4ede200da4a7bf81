//! A slow reader slows the source, and a slow source holds nothing back.

use futures::StreamExt;
use tokio_flux::{Flux, Mono};

use crate::support::*;

/// The reader takes one value of an endless source, and stalls.
#[test]
fn a_stalled_reader_stops_the_source() {
    each_pool(async |pool| {
        let made = Counter::default();
        let src = Flux::range(0, i32::MAX).map(made.tap());
        let (tap, inner) = (made.tap(), src.clone());
        let produce = Flux::blocking(move |out| (0..).try_for_each(|n| out.send(tap(n))));
        let mut stalled = Vec::new();
        for flux in [
            src.clone().subscribe_on(&pool).boxed(),
            src.clone().publish_on(&pool).map(|n| n).boxed(),
            src.clone().map_on(&pool, 4, |n| n).boxed(),
            src.clone().subscribe_on(&pool).flat_map(soon).boxed(),
            src.clone().subscribe_on(&pool).flat_map(Mono::just).boxed(),
            src.clone().concat_map(soon).merge_with(src).boxed(),
            Flux::range(0, 4)
                .flat_map(move |_| inner.clone().concat_map(soon))
                .boxed(),
            produce.boxed(),
        ] {
            let mut stream = flux.into_stream();
            stream.next().await.unwrap().unwrap();
            stalled.push(stream);
        }
        // A source that is not held back never lets the count settle.
        let mut before = 0;
        while before != made.get() {
            before = made.get();
            assert!(before < 4000, "{before} values were made ahead");
            tokio::time::sleep(ms(20)).await;
        }
        for stream in stalled {
            assert_eq!(values(stream.take(600)).await.len(), 600);
        }
    });
}

/// After a burst, the source blocks until the reader has had the value before.
#[test]
fn each_value_crosses_a_hop_before_the_source_makes_the_next() {
    each_pool(async |pool| {
        for shape in 0..4 {
            let (ack, acks) = std::sync::mpsc::channel();
            let paced = (0..60).inspect(move |&n| {
                // Every value before `n` has been read once `n - 1` has.
                while n >= 40 && acks.recv().unwrap() != n - 1 {}
            });
            let flux = match shape {
                0 => Flux::from_iter(paced).subscribe_on(&pool).boxed_once(),
                1 => {
                    let source = Flux::from_iter(paced).subscribe_on(&pool);
                    source.publish_on(single("next")).map(|n| n).boxed_once()
                }
                2 => {
                    let outer = Mono::just(paced).subscribe_on(&pool);
                    outer.flat_map_many(Flux::from_iter).boxed_once()
                }
                _ => {
                    Flux::blocking(move |out| { paced }.try_for_each(|n| out.send(n))).boxed_once()
                }
            };
            let read = flux
                .into_stream()
                .inspect(|n| _ = ack.send(*n.as_ref().unwrap()));
            assert_eq!(values(read).await, upto(60));
        }
    });
}

/// An unplaced inner of a placed `flat_map` blocks until the reader has had its first value.
#[test]
fn a_blocking_inner_hands_over_each_value_at_once() {
    each_pool(async |pool| {
        let gate = Gate::default();
        let inner = Flux::range(0, 3).map(gate.block_at(1));
        let flat = Flux::just(inner)
            .flat_map(|inner| inner)
            .subscribe_on(&pool);
        let read = flat.into_stream().inspect(|_| gate.open());
        assert_eq!(values(read).await, upto(3));
    });
}

#[test]
fn nothing_runs_before_the_first_poll() {
    each_pool(async |pool| {
        let calls = Counter::default();
        let chain = Flux::range(0, 3).map(calls.tap()).subscribe_on(&pool);
        let stream = chain
            .timeout(HOUR)
            .map_on(&pool, 2, calls.tap())
            .into_stream();
        // Anything submitted earlier has run by the time that this job has.
        drop(occupy(&pool).await);
        assert_eq!(calls.get(), 0);
        assert_eq!(values(stream).await, upto(3));
    });
}
