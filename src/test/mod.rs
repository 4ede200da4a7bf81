//! Tools for testing pipelines. They need the feature `test-util`.
//!
//! - [`StepVerifier`] checks a pipeline's signals one by one, in real or virtual time.
//! - [`TestPublisher`] is a source that the test drives by hand.
//! - [`PublisherProbe`] says whether a source was subscribed to, read or cancelled.
//!
//! # Virtual time
//!
//! Virtual time is Tokio's paused clock, which belongs to one runtime, so tests that run side by side
//! do not disturb each other. It covers every timer of a pipeline, and the delayed and periodic tasks
//! that the test, or a task that it has scheduled, gives to any scheduler. The clock stands still
//! while a job is queued or running.
//!
//! ```
//! use std::time::Duration;
//! use tokio_flux::schedulers;
//!
//! # #[tokio::main(flavor = "current_thread", start_paused = true)]
//! # async fn main() -> Result<(), tokio_flux::BoxError> {
//! // In a #[tokio::test(start_paused = true)]:
//! let ((sender, ran), start) = (tokio::sync::oneshot::channel(), tokio::time::Instant::now());
//! schedulers::parallel().schedule_after(Duration::from_secs(3600), || sender.send(()).unwrap())?;
//! ran.await?;
//! assert_eq!(start.elapsed(), Duration::from_secs(3600));
//! # Ok(()) }
//! ```

mod assertions;
mod probe;
mod publisher;
mod run;
mod steps;
mod terminal;
mod verify;

pub use self::assertions::Assertions;
pub use self::probe::PublisherProbe;
pub use self::publisher::TestPublisher;
pub use self::steps::StepVerifier;
pub use self::verify::Verification;
