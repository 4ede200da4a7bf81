//! The HTTP routes. A client that leaves drops its handler or body, and that cancels the work.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router, middleware};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_flux::{Error, ErrorKind, Flux, Mono, schedulers};
use tracing::{debug, error, warn};

use crate::db::{Db, User};
use crate::prometheus::{self, Prometheus};
use crate::request_id;

const DEFAULT_TIMEOUT_MS: u64 = 2_000;
const MAX_TIMEOUT_MS: u64 = 60_000;
const LONGEST_STALL: Duration = Duration::from_secs(30);
const ROWS_PER_CHUNK: usize = 64;
/// Running work cannot be interrupted, so only a bound on the input bounds its time and memory.
const MAX_SIEVE: usize = 10_000_000;

pub(crate) fn router(db: Arc<Db>, prometheus: Prometheus, allow_panics: bool) -> Router {
    let mut router = Router::new();
    if allow_panics {
        router = router
            .route("/panic/read", get(panicking_read))
            .route("/panic/export", get(panicking_export));
    }
    router
        .route("/users/{id}", get(user))
        .route("/export", get(export))
        .route("/primes", get(primes))
        .route("/metrics", get(metrics).with_state(prometheus))
        .layer(middleware::from_fn(request_id::attach))
        .with_state(db)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct UserQuery {
    timeout_ms: Option<u64>,
}

async fn user(
    State(db): State<Arc<Db>>,
    Path(id): Path<i64>,
    Query(query): Query<UserQuery>,
) -> Result<Json<User>, Failure> {
    let timeout_ms = query.timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS);
    if !(1..=MAX_TIMEOUT_MS).contains(&timeout_ms) {
        let message = format!("timeout_ms must be from 1 to {MAX_TIMEOUT_MS}");
        return Err(Failure(StatusCode::BAD_REQUEST, message));
    }
    // The limit covers the wait in the queue too, and a read that times out there never starts.
    let limit = Duration::from_millis(timeout_ms);
    match db.user(id).timeout(limit).await? {
        Some(user) => Ok(Json(user)),
        None => Err(Failure(StatusCode::NOT_FOUND, format!("no user {id}"))),
    }
}

async fn export(State(db): State<Arc<Db>>) -> Result<impl IntoResponse, Failure> {
    ndjson_response(db.all_users()).await
}

async fn ndjson_response(users: Flux<User>) -> Result<impl IntoResponse, Failure> {
    let chunks = users
        .publish_on(schedulers::parallel())
        .buffer(ROWS_PER_CHUNK)
        .try_map(|users| to_ndjson(&users))
        // A client that stops reading must not keep its connection to the database.
        .stall_timeout(LONGEST_STALL);
    // Wait for one chunk before answering, so that a refusal is a 503 and not a broken 200.
    let chunks = chunks.started().await?;
    // A later error can only cut the connection, so it has to be logged here.
    let chunks = chunks.do_on_error(|error| warn!(?error, "export cut short"));
    let body = Body::from_stream(chunks.context_capture());
    Ok(([(header::CONTENT_TYPE, "application/x-ndjson")], body))
}

fn to_ndjson(users: &[User]) -> serde_json::Result<Vec<u8>> {
    let mut lines = Vec::new();
    for user in users {
        serde_json::to_writer(&mut lines, user)?;
        lines.push(b'\n');
    }
    Ok(lines)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PrimesQuery {
    below: usize,
}

async fn primes(Query(PrimesQuery { below }): Query<PrimesQuery>) -> Result<Json<Value>, Failure> {
    if below > MAX_SIEVE {
        let message = format!("below must be at most {MAX_SIEVE}");
        return Err(Failure(StatusCode::BAD_REQUEST, message));
    }
    let count = Mono::just(below)
        .publish_on(schedulers::parallel())
        .map(count_primes)
        .await?;
    Ok(Json(json!({ "below": below, "count": count })))
}

fn count_primes(below: usize) -> usize {
    let mut is_prime = vec![true; below];
    let mut count = 0;
    for n in 2..below {
        if is_prime[n] {
            count += 1;
            for multiple in (n.saturating_mul(n)..below).step_by(n) {
                is_prime[multiple] = false;
            }
        }
    }
    debug!(below, count, "sieved");
    count
}

async fn metrics(State(source): State<Prometheus>) -> Result<impl IntoResponse, Failure> {
    let page = source.scrape().await?;
    Ok(([(header::CONTENT_TYPE, prometheus::CONTENT_TYPE)], page))
}

/// Answers 500. The connection to the database that it used is opened anew.
async fn panicking_read(State(db): State<Arc<Db>>) -> Result<(), Failure> {
    let read = db
        .reads
        .call(|_| -> Result<(), Error> { panic!("on request") });
    Ok(read.await?)
}

/// Cuts the response short after its first chunks.
async fn panicking_export(State(db): State<Arc<Db>>) -> Result<impl IntoResponse, Failure> {
    let users = db.all_users().publish_on(schedulers::parallel());
    let users = users.do_on_next(|user| assert!(user.id < 1_000, "on request"));
    ndjson_response(users.boxed()).await
}

struct Failure(StatusCode, String);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let (status, message) = match error.kind() {
            ErrorKind::Rejected => (StatusCode::SERVICE_UNAVAILABLE, "busy, try again later"),
            ErrorKind::Disposed => (StatusCode::SERVICE_UNAVAILABLE, "stopping"),
            ErrorKind::Timeout => (StatusCode::GATEWAY_TIMEOUT, "timed out"),
            _ => {
                error!(?error, "request failed");
                return Self(StatusCode::INTERNAL_SERVER_ERROR, "internal error".into());
            }
        };
        // Not a warning: a line for each refusal would add to an overload.
        debug!(%error, "request given up");
        Self(status, message.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let Self(status, message) = self;
        (status, message).into_response()
    }
}
