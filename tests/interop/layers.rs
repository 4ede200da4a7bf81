//! Our Tower layers, alone and in axum.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::error_handling::HandleErrorLayer;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::routing::get;
use futures::FutureExt;
use tokio::sync::Barrier;
use tokio_flux::prelude::*;
use tokio_flux::tower::{ContextLayer, ScheduleLayer};
use tokio_flux::{Context, Error};
use tower::{Layer, Service, ServiceBuilder, ServiceExt, service_fn};

use crate::support::{client, here, in_time, pool, serve, stuck};

fn current<V: Clone + 'static>() -> Option<V> {
    Context::current().get().cloned()
}

#[tokio::test]
async fn the_call_and_its_future_run_on_the_scheduler() {
    let service = ScheduleLayer::new(pool(1)).layer(service_fn(|()| {
        let called_on = here();
        async {
            tokio::time::sleep(Duration::from_millis(1)).await;
            ok([called_on, here()])
        }
    }));
    assert_eq!(service.oneshot(()).await.unwrap(), ["pool", "pool"]);
}

#[tokio::test]
async fn requests_that_wait_hold_no_thread() {
    let meet = service_fn(async |barrier: Arc<Barrier>| ok(barrier.wait().await.is_leader()));
    let (service, barrier) = (
        ScheduleLayer::new(pool(8)).layer(meet),
        Arc::new(Barrier::new(8)),
    );
    let requests = (0..8).map(|_| service.clone().oneshot(barrier.clone()));
    let leaders = in_time(futures::future::try_join_all(requests)).await;
    assert_eq!(leaders.unwrap().iter().filter(|&&is| is).count(), 1);
}

#[tokio::test]
async fn the_service_that_was_ready_takes_the_request() {
    let limited = ServiceBuilder::new().layer(ScheduleLayer::new(pool(1)));
    let mut service = limited.concurrency_limit(1).service_fn(async |n: u8| ok(n));
    let first = service.ready().await.unwrap().call(1);
    assert!(service.ready().now_or_never().is_none());
    assert_eq!(first.await.unwrap(), 1);
    assert_eq!(in_time(service.oneshot(2)).await.unwrap(), 2);
}

#[tokio::test]
async fn an_error_or_a_panic_fails_only_its_own_request() {
    let service = ScheduleLayer::new(pool(1)).layer(service_fn(async |n: u8| match n {
        0 => Err(io::Error::from(io::ErrorKind::NotFound)),
        1 => panic!("on purpose"),
        _ => Ok(n),
    }));
    let error = service.clone().oneshot(0).await.unwrap_err();
    assert_eq!(io::Error::from(error).kind(), io::ErrorKind::NotFound);
    let error = service.clone().oneshot(1).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Panicked);
    assert_eq!(service.oneshot(2).await.unwrap(), 2);
}

#[tokio::test]
async fn a_request_that_is_dropped_in_the_queue_never_starts() {
    let (pool, (job, stuck)) = (pool(1), stuck());
    let (sender, called) = flume::unbounded();
    let note = service_fn(move |n: u8| std::future::ready(sender.send(n)));
    let service = ScheduleLayer::new(&pool).layer(note);
    let job = job.subscribe_on(pool).subscribe(drop);
    stuck.started.cancelled().await;

    assert!(service.clone().oneshot(1).now_or_never().is_none());
    job.dispose();
    service.oneshot(2).await.unwrap();
    assert_eq!(Vec::from_iter(called.try_iter()), [2]);
}

#[tokio::test]
async fn contexts_nest_and_end_with_their_request() {
    let service = ServiceBuilder::new()
        .layer(ContextLayer::new(|context, &n: &u8| context.with(n)))
        .layer(ContextLayer::new(|context, _: &u8| context.with("inner")))
        .service_fn(|_: u8| {
            let in_call = current::<u8>();
            async move {
                tokio::task::yield_now().await;
                Ok::<_, Infallible>((in_call, current::<u8>(), current::<&str>()))
            }
        });
    let seen = tokio::try_join!(service.clone().oneshot(1), service.oneshot(2));
    let expected = |n| (Some(n), Some(n), Some("inner"));
    assert_eq!(seen, Ok((expected(1), expected(2))));
    assert!(Context::current().is_empty());
}

/// Answers from `pool`, with the query as its handler and its body see it in their context.
fn app(pool: &Scheduler) -> Router {
    async fn echo() -> Body {
        let note = |()| format!("{} on {};", current::<String>().unwrap(), here());
        let later = Flux::just(()).publish_on(schedulers::parallel()).map(note);
        Body::from_stream(later.start_with([note(())]).context_capture())
    }

    let query = |request: &Request| request.uri().query().unwrap_or_default().to_owned();
    let refuse = async |error: Error| {
        (
            StatusCode::SERVICE_UNAVAILABLE,
            format!("{:?}", error.kind()),
        )
    };
    let layers = ServiceBuilder::new()
        .layer(ContextLayer::new(move |context, request| {
            context.with(query(request))
        }))
        .layer(HandleErrorLayer::new(refuse))
        .layer(ScheduleLayer::new(pool));
    Router::new().route("/", get(echo)).layer(layers)
}

#[tokio::test]
async fn in_axum_each_request_has_its_own_context_on_every_thread() {
    let (url, client) = (serve(app(&pool(16))).await, client());
    let requests = (0..16).map(async |n| {
        let response = client.get(format!("{url}/?{n}")).send().await.unwrap();
        let expected = format!("{n} on pool;{n} on parallel;");
        assert_eq!(response.text().await.unwrap(), expected);
    });
    futures::future::join_all(requests).await;
}

#[tokio::test]
async fn in_axum_a_full_scheduler_is_a_503() {
    let (pool, (job, stuck)) = (pool(0), stuck());
    let job = job.subscribe_on(&pool).subscribe(drop);
    stuck.started.cancelled().await;
    let response = client().get(serve(app(&pool)).await).send().await.unwrap();
    assert_eq!(response.status(), StatusCode::SERVICE_UNAVAILABLE);
    assert_eq!(response.text().await.unwrap(), "Rejected");
    job.dispose();
}
