use std::fmt::Debug;
use std::panic::resume_unwind;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, ready};
use std::thread;
use std::time::Duration;

use pin_project::pin_project;
use tokio::runtime::Builder;

use super::run::run;
use super::{Assertions, StepVerifier};
use crate::Context;
use crate::context::Ambient;
use crate::hooks::Recorder;
use crate::scheduler::paused_runtime;

/// How long a verification may take in real time.
const DEFAULT_LIMIT: Duration = Duration::from_secs(10);

/// A script that has its last step, and is ready to run.
#[derive(Debug)]
#[must_use = "nothing is checked until it is verified"]
pub struct Verification<T>(pub(super) StepVerifier<T>);

impl<T: Debug + Send + 'static> Verification<T> {
    /// Runs the script, and says how long it took on its own clock.
    ///
    /// It blocks this thread, and runs the pipeline on a runtime of its own, under the current
    /// [`Context`]. If the pipeline needs tasks of the test's runtime, use
    /// [`verify_async`](Self::verify_async).
    ///
    /// # Panics
    ///
    /// If a step fails, or if they take more than ten seconds of real time.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Mono;
    /// # use tokio_flux::test::StepVerifier;
    /// let took = StepVerifier::with_virtual_time(|| Mono::delay(secs(5))).expect_next(()).expect_complete().verify();
    /// assert_eq!(took, secs(5));
    /// ```
    #[track_caller]
    pub fn verify(self) -> Duration {
        self.verify_within(DEFAULT_LIMIT)
    }

    /// As [`verify`](Self::verify), with another `limit` on the real time.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tokio_flux::Mono;
    /// # use tokio_flux::test::StepVerifier;
    /// StepVerifier::create(Mono::just(7)).expect_next(7).expect_complete().verify_within(Duration::from_secs(60));
    /// ```
    #[doc(alias = "setDefaultTimeout")]
    #[track_caller]
    pub fn verify_within(self, limit: Duration) -> Duration {
        passed(self.run_apart(limit))
    }

    /// Runs it on a thread of its own, since this one may be in a runtime already.
    fn run_apart(self, limit: Duration) -> Result<Duration, String> {
        let StepVerifier {
            make,
            is_virtual,
            steps,
        } = self.0;
        let mut ambient = Ambient::capture();
        let script = move || {
            let mut builder = Builder::new_current_thread();
            let runtime = builder.enable_all().start_paused(is_virtual).build();
            let runtime = runtime.map_err(|error| format!("cannot start a runtime: {error}"))?;
            let outcome =
                ambient.run(|| runtime.block_on(async { run(make(), steps, limit).await }));
            // A plain drop would wait for a job that a failed step has left blocked.
            runtime.shutdown_background();
            outcome
        };
        thread::spawn(script)
            .join()
            .unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// As [`verify`](Self::verify), on the current runtime and its clock, paused or not.
    ///
    /// # Panics
    ///
    /// As `verify` does, at the `.await`. A script in virtual time also needs that clock to be paused.
    ///
    /// ```
    /// # use tokio_flux::sinks;
    /// # use tokio_flux::test::StepVerifier;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sink, jobs) = sinks::unicast(1);
    /// tokio::spawn(async move { sink.send(7).await });
    /// StepVerifier::create(jobs).expect_next(7).expect_complete().verify_async().await;
    /// # Ok(()) }
    /// ```
    #[doc(alias("verifyLater", "verify_later"))]
    pub fn verify_async(self) -> impl Future<Output = Duration> + Send {
        Verifying(self.run_here())
    }

    async fn run_here(self) -> Result<Duration, String> {
        let StepVerifier {
            make,
            is_virtual,
            steps,
        } = self.0;
        if is_virtual && paused_runtime().is_none() {
            let why = "virtual time needs verify(), or #[tokio::test(start_paused = true)]";
            return Err(why.into());
        }
        run(make(), steps, DEFAULT_LIMIT).await
    }

    /// As [`verify`](Self::verify), and gives what the pipeline has dropped, for more checks.
    ///
    /// Those errors and values do not reach the process's [`hooks`](crate::hooks).
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono};
    /// # use tokio_flux::test::StepVerifier;
    /// let both = Flux::<u8>::merge_delay_error([Mono::error("first"), Mono::error("second")]);
    /// let script = StepVerifier::create(both).expect_error_message("first");
    /// script.verify_then_assert_that().has_dropped_errors(1).has_dropped_error_with_message("second");
    /// ```
    #[doc(alias = "verifyThenAssertThat")]
    #[track_caller]
    pub fn verify_then_assert_that(self) -> Assertions {
        let recorder = Arc::new(Recorder::default());
        let context = Context::current().with(Arc::clone(&recorder));
        let took = passed(context.sync_scope(|| self.run_apart(DEFAULT_LIMIT)));
        Assertions { took, recorder }
    }
}

/// Panics where it is awaited, which an `async fn` cannot.
#[pin_project]
struct Verifying<F>(#[pin] F);

impl<F: Future<Output = Result<Duration, String>>> Future for Verifying<F> {
    type Output = Duration;

    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<Duration> {
        Poll::Ready(passed(ready!(self.project().0.poll(cx))))
    }
}

#[track_caller]
fn passed(outcome: Result<Duration, String>) -> Duration {
    match outcome {
        Ok(took) => took,
        Err(failure) => panic!("{failure}"),
    }
}
