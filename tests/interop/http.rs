//! axum as the server, and reqwest as the client.

use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::sse::{Event, Sse};
use axum::routing::{get, post};
use axum::{Json, Router};
use tokio::sync::mpsc;
use tokio_flux::Error;
use tokio_flux::prelude::*;

use crate::support::{client, endless, here, in_time, pool, serve, stuck};

async fn fetch(app: Router) -> reqwest::Response {
    client().get(serve(app).await).send().await.unwrap()
}

/// A route whose one response has `chunks` as its body.
fn streaming(chunks: FluxOnce<String>) -> Router {
    let chunks = Arc::new(Mutex::new(Some(chunks)));
    let handler = async move || Body::from_stream(chunks.lock().unwrap().take().unwrap());
    Router::new().route("/", get(handler))
}

fn status(error: Error) -> StatusCode {
    match error.kind() {
        ErrorKind::Disposed => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

#[tokio::test]
async fn a_handler_can_return_a_mono() {
    let handler = |State(pool): State<Scheduler>| {
        let thread = Mono::from_supplier(here).subscribe_on(pool);
        thread.into_future_with(status)
    };
    let pool = pool(8);
    let app = Router::new().route("/", get(handler));
    let app = app.with_state(pool.clone());
    assert_eq!(fetch(app.clone()).await.text().await.unwrap(), "pool");
    pool.dispose();
    assert_eq!(fetch(app).await.status(), StatusCode::SERVICE_UNAVAILABLE);
}

#[tokio::test]
async fn pipelines_in_state_run_afresh_for_each_request() {
    #[derive(Clone)]
    struct App {
        title: Mono<&'static str>,
        rows: Flux<u32>,
    }

    async fn page(State(app): State<App>) -> Result<Json<(&'static str, Vec<u32>)>, StatusCode> {
        let page = app.title.zip_with(app.rows.collect_list());
        page.await.map(Json).map_err(status)
    }

    let app = Router::new().route("/", get(page)).with_state(App {
        title: Mono::blocking(|| ok("rows")).boxed(),
        rows: Flux::range(1, 3).publish_on(pool(8)).boxed(),
    });
    for _ in 0..2 {
        let text = fetch(app.clone()).await.text().await.unwrap();
        assert_eq!(text, r#"["rows",[1,2,3]]"#);
    }
}

#[tokio::test]
async fn a_client_that_leaves_cancels_its_handlers_job() {
    let (job, stuck) = stuck();
    let app = Router::new().route("/", get(move || job.into_future_with(status)));
    let request = client().get(serve(app).await).send();
    assert!(stuck.started.run_until_cancelled(request).await.is_none());
    in_time(stuck.stopped.cancelled()).await;
}

#[tokio::test]
async fn a_body_streams_until_the_client_leaves() {
    let (numbers, stopped) = endless();
    let response = fetch(streaming(numbers.map(|n| format!("{n},")).boxed_once())).await;
    let bytes = response.bytes_stream().try_into_flux();
    let start = bytes.flat_map_iterable(|chunk| chunk).take(6);
    assert_eq!(start.collect_list().await.unwrap(), b"0,1,2,");
    in_time(stopped.cancelled()).await;
}

#[tokio::test]
async fn a_body_that_fails_does_not_look_complete() {
    let (sender, receiver) = mpsc::channel(1);
    let chunks = Flux::from_receiver(receiver).concat_with(Flux::error("lost"));
    let response = fetch(streaming(chunks.boxed_once())).await;
    let mut body = response.bytes_stream().try_into_flux().into_stream();
    sender.send("first".to_owned()).await.unwrap();
    let first = futures::StreamExt::next(&mut body).await;
    assert_eq!(first.unwrap().unwrap(), "first");
    drop(sender);
    let error = body.try_into_flux().count().await.unwrap_err();
    assert!(error.downcast_ref::<reqwest::Error>().is_some());
}

#[tokio::test]
async fn a_flux_is_a_stream_of_server_sent_events() {
    let events = Flux::range(1, 2).map(|n| Event::default().data(n.to_string()));
    let events = events.subscribe_on(schedulers::parallel()).boxed();
    let response = fetch(Router::new().route("/", get(async move || Sse::new(events)))).await;
    assert_eq!(response.headers()["content-type"], "text/event-stream");
    assert_eq!(response.text().await.unwrap(), "data: 1\n\ndata: 2\n\n");
}

#[tokio::test]
async fn a_request_body_is_a_flux_at_both_ends() {
    async fn size(body: Body) -> Result<String, StatusCode> {
        let chunks = body.into_data_stream().try_into_flux();
        let chunks = chunks.publish_on(schedulers::parallel());
        let size = chunks.fold(0, |size, chunk| size + chunk.len());
        Ok(size.await.map_err(status)?.to_string())
    }

    let url = serve(Router::new().route("/", post(size))).await;
    let upload = Flux::range(0, 1_000).map_on(pool(8), 2, |_| vec![0_u8; 1_000]);
    let request = client().post(url).body(reqwest::Body::wrap_stream(upload));
    let response = request.send().await.unwrap();
    assert_eq!(response.text().await.unwrap(), "1000000");
}
