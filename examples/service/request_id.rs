//! Puts each request's id in a `tracing` span, which pipelines carry to every thread they use.

use std::sync::atomic::{AtomicU64, Ordering};

use axum::extract::Request;
use axum::http::{HeaderName, HeaderValue};
use axum::middleware::Next;
use axum::response::Response;
use tracing::{Instrument, info_span};

pub(crate) const HEADER: HeaderName = HeaderName::from_static("x-request-id");
const MAX_LENGTH: usize = 64;

/// Takes the client's id, or makes one if that is missing or too long, and sends it back.
pub(crate) async fn attach(request: Request, next: Next) -> Response {
    static NEXT_ID: AtomicU64 = AtomicU64::new(1);

    let id = match request.headers().get(HEADER) {
        Some(id) if (1..=MAX_LENGTH).contains(&id.len()) => id.clone(),
        _ => HeaderValue::from(NEXT_ID.fetch_add(1, Ordering::Relaxed)),
    };
    // Quoted and escaped, so that a client's text cannot pass for another field or line.
    let span = info_span!("request", id = ?String::from_utf8_lossy(id.as_bytes()));
    let mut response = next.run(request).instrument(span).await;
    response.headers_mut().insert(HEADER, id);
    response
}
