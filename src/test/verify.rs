use std::fmt::Debug;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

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
    /// As `verify` does. A script in virtual time also needs that clock to be paused. An `async fn`
    /// cannot panic at its caller's line, so only the message has the line of the step.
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
    pub async fn verify_async(self) -> Duration {
        let StepVerifier {
            make,
            is_virtual,
            steps,
        } = self.0;
        let has_clock = !is_virtual || paused_runtime().is_some();
        assert!(
            has_clock,
            "virtual time needs verify(), or #[tokio::test(start_paused = true)]"
        );
        passed(run(make(), steps, DEFAULT_LIMIT).await)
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

#[track_caller]
fn passed(outcome: Result<Duration, String>) -> Duration {
    match outcome {
        Ok(took) => took,
        Err(failure) => panic!("{failure}"),
    }
}
