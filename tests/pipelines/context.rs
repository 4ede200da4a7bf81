//! The context and the `tracing` span follow the work.

use futures::{StreamExt, future};
use tokio_flux::types::Subscriber;
use tokio_flux::{Context, ErrorKind, Flux, Mono, Retry, Scheduler};
use tracing::{Instrument, Span};

use crate::support::*;

struct Id(i32);

fn with_id(id: i32) -> Context {
    Context::new().with(Id(id))
}

fn current_id() -> Option<i32> {
    Context::current().get::<Id>().map(|id| id.0)
}

/// Crosses every kind of hop, and calls `check` in each place.
fn every_hop(
    pool: &Scheduler,
    check: impl Fn(i32) -> i32 + Clone + Send + Sync + 'static,
) -> Flux<i32> {
    let [job, inner, flaky, fallback, last] = [(); 5].map(|()| check.clone());
    let tries = Counter::default();
    let retried = Mono::defer(move || {
        Mono::just(flaky(0)).try_map(move |n| {
            if tries.bump() == 0 {
                Err("flaky")
            } else {
                Ok(n)
            }
        })
    });
    Mono::blocking(move || ok(job(0)))
        .merge_with(retried.retry_when(Retry::fixed_delay(1, ms(1))))
        .merge_with(Mono::error("broken").on_error_resume(move |_| Mono::just(fallback(0))))
        .map(check.clone())
        .publish_on(pool)
        .map(check.clone())
        .flat_map(move |n| soon(n).map(inner.clone()))
        .map_on(pool, 2, check.clone())
        .timeout(HOUR)
        .map(check)
        .do_finally(move |_| _ = last(0))
        .boxed()
}

/// A thousand requests share one pool. One panics, and every tenth returns a body to be read later.
#[test]
fn each_request_sees_only_its_own_id_and_span() {
    for_each_kind(100_000, |pool| {
        run(async move || {
            let _tracing = tracing::subscriber::set_default(tracing_subscriber::registry());
            let strays = Counter::default();
            let requests = (0..1000).map(|id| {
                let (span, strays) = (tracing::info_span!("request"), strays.clone());
                let expected = (Some(id), Some(span.id().unwrap()));
                let flux = every_hop(&pool, move |n| {
                    if (current_id(), Span::current().id()) != expected {
                        strays.bump();
                    }
                    assert!(id != 501 || here() != "pool", "this request panics");
                    n
                });
                tokio::spawn(async move {
                    if id % 10 == 0 {
                        let body =
                            span.in_scope(|| with_id(id).sync_scope(|| flux.context_capture()));
                        return signals(body).await.1;
                    }
                    with_id(id).scope(signals(flux)).instrument(span).await.1
                })
            });
            for (id, ending) in future::join_all(requests).await.into_iter().enumerate() {
                assert_eq!(ending.unwrap(), (id == 501).then_some(ErrorKind::Panicked));
            }
            assert_eq!(strays.get(), 0);
            let left = Mono::from_supplier(|| (current_id(), Span::current().id()));
            assert_eq!(left.subscribe_on(&pool).await.unwrap(), (None, None));
        });
    });
}

#[test]
fn a_blocking_producer_has_the_context() {
    run(async || {
        let rows = Flux::blocking(|out| out.send(current_id()));
        assert_eq!(with_id(1).scope(values(rows)).await, [Some(1)]);
    });
}

#[test]
fn the_context_is_captured_once_at_the_first_poll() {
    run(async || {
        let ids = with_id(0).sync_scope(|| Flux::range(0, 3).map(|_| current_id()));
        let mut ids = ids.into_stream();
        assert_eq!(
            with_id(1).scope(ids.next()).await.unwrap().unwrap(),
            Some(1)
        );
        assert_eq!(
            with_id(2).scope(ids.next()).await.unwrap().unwrap(),
            Some(1)
        );
        assert_eq!(values(ids).await, [Some(1)]);
        assert_eq!(current_id(), None);
    });
}

#[test]
fn an_empty_context_is_kept_too() {
    run(async || {
        let mut ids = Flux::range(0, 2).map(|_| current_id()).into_stream();
        ids.next().await.unwrap().unwrap();
        assert_eq!(with_id(1).scope(values(ids)).await, [None]);
    });
}

#[test]
fn context_write_covers_only_its_upstream() {
    each_pool(async |pool| {
        let note = |mut ids: Vec<_>| {
            ids.push(current_id().unwrap());
            ids
        };
        let next = |context: Context| with_id(context.get::<Id>().unwrap().0 + 1);
        let first = Mono::just(Vec::new()).map(note).subscribe_on(&pool);
        let second = first
            .context_write(next)
            .map(note)
            .publish_on(&pool)
            .map(note);
        let chain = second.context_write(next).map(note);
        assert_eq!(with_id(0).scope(chain).await.unwrap(), [2, 1, 1, 0]);
    });
}

#[test]
fn a_captured_inner_keeps_its_own_context() {
    run(async || {
        let inner = |id| with_id(id).sync_scope(|| soon(0).map(|_| current_id()).context_capture());
        let ids = Flux::range(1, 2)
            .flat_map_sequential(inner)
            .map(|id| (id, current_id()));
        let expected = [(Some(1), Some(0)), (Some(2), Some(0))];
        assert_eq!(with_id(0).scope(values(ids)).await, expected);
    });
}

#[test]
fn a_cancel_callback_has_the_context() {
    run(async || {
        let (sender, seen) = std::sync::mpsc::channel();
        let flux = Flux::range(0, 9).do_finally(move |_| sender.send(current_id()).unwrap());
        let mut stream = flux.into_stream();
        with_id(1).scope(stream.next()).await.unwrap().unwrap();
        drop(stream);
        assert_eq!(seen.try_recv(), Ok(Some(1)));
    });
}

#[test]
fn a_subscribers_context_covers_the_pipeline_and_its_callbacks() {
    each_pool(async |pool| {
        let (sender, ids) = futures::channel::mpsc::unbounded();
        let report = move || sender.unbounded_send(current_id()).unwrap();
        let (source, on_next) = (report.clone(), report.clone());
        let subscriber = Subscriber::new()
            .on_next(move |()| on_next())
            .on_complete(report);
        let job = Mono::from_supplier(source).subscribe_on(&pool);
        job.subscribe_with(subscriber.context(with_id(1)));
        assert_eq!(current_id(), None);
        assert_eq!(ids.take(3).collect::<Vec<_>>().await, [Some(1); 3]);
    });
}

#[test]
fn a_context_has_one_value_of_each_type_and_is_restored_after_a_panic() {
    with_id(1).with("kept").with(Id(2)).sync_scope(|| {
        std::panic::catch_unwind(|| with_id(3).sync_scope(|| panic!("broken"))).unwrap_err();
        assert_eq!(current_id(), Some(2));
        assert_eq!(Context::current().get(), Some(&"kept"));
    });
    assert!(Context::current().is_empty());
}
