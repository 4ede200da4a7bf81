//! Layers for Tower services, such as those of axum and tonic. Needs the feature `tower`.
//!
//! - [`ScheduleLayer`] runs a service on a [`Scheduler`](crate::Scheduler).
//! - [`ContextLayer`] opens a [`Context`](crate::Context) for each request.
//!
//! ```
//! use axum::error_handling::HandleErrorLayer;
//! use axum::{Router, extract::Request, http::StatusCode, http::Uri, routing::get};
//! use tokio_flux::tower::{ContextLayer, ScheduleLayer};
//! use tokio_flux::{Context, Error, schedulers};
//! use tower::ServiceBuilder;
//!
//! async fn report() -> String {
//!     // This is a thread of `reports`, so it may block.
//!     format!("{:?}", Context::current().get::<Uri>())
//! }
//!
//! let reports = schedulers::new_bounded_elastic("reports").max_threads(4).max_queued(100).build()?;
//! let layers = ServiceBuilder::new()
//!     .layer(ContextLayer::new(|context, request: &Request| context.with(request.uri().clone())))
//!     .layer(HandleErrorLayer::new(async |_: Error| StatusCode::SERVICE_UNAVAILABLE))
//!     .layer(ScheduleLayer::new(reports));
//! let app: Router = Router::new().route("/report", get(report)).layer(layers);
//! # Ok::<_, Error>(())
//! ```

mod context;
mod schedule;

pub use self::context::{ContextFuture, ContextLayer, ContextService};
pub use self::schedule::{ScheduleLayer, ScheduleService};
