use super::Mono;
use crate::Scheduler;
use crate::operator::threads::{PublishOn, SubscribeOn, cancel_on};
use crate::stage::{Composed, Publisher, Target};

/// # Threads
///
/// See [where code runs](crate#where-code-runs).
impl<T: Send + 'static, P: Publisher<Item = T>> Mono<T, P> {
    /// Runs the source on `scheduler`, with the unplaced closures before this call and those after it
    /// as far as the next guard.
    ///
    /// The call nearest the source wins.
    ///
    /// ```
    /// # use tokio_flux::{Mono, schedulers};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let name = Mono::just(())
    ///     .map(|()| std::thread::current().name().unwrap().to_owned())
    ///     .subscribe_on(schedulers::single());
    /// assert_eq!(name.await?, "single-1");
    /// # Ok(()) }
    /// ```
    #[doc(alias = "subscribeOn")]
    #[track_caller]
    #[inline]
    pub fn subscribe_on(self, scheduler: impl Into<Scheduler>) -> Mono<T, SubscribeOn<P>> {
        let target = Target::new(scheduler);
        self.lift(|upstream| SubscribeOn { upstream, target })
    }

    /// Runs every value closure after this call on `scheduler`, up to the next `publish_on`.
    ///
    /// ```
    /// # use tokio_flux::{Mono, schedulers};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let name = Mono::just(())
    ///     .publish_on(schedulers::single())
    ///     .map(|()| std::thread::current().name().unwrap().to_owned());
    /// assert_eq!(name.await?, "single-1");
    /// # Ok(()) }
    /// ```
    #[doc(alias = "publishOn")]
    #[track_caller]
    pub fn publish_on(mut self, scheduler: impl Into<Scheduler>) -> Mono<T, PublishOn<P>> {
        let target = Target::new(scheduler);
        self.pipeline.note_publish_on(&target);
        self.lift(|upstream| PublishOn { upstream, target })
    }

    /// Drops upstream on `scheduler` when the reader leaves, for a `Drop` that blocks.
    ///
    /// If `scheduler` refuses the job, the reader drops it. A stage that has run on a scheduler is
    /// dropped there in any case. It is a guard, but what follows stays where it was placed.
    ///
    /// ```
    /// # use tokio_flux::{Mono, schedulers};
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let note = move || sender.send(std::thread::current().name().unwrap().to_owned()).unwrap();
    /// Mono::<u8>::never().do_on_cancel(note).cancel_on(schedulers::single()).subscribe(drop).dispose();
    /// assert_eq!(seen.recv()?, "single-1");
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    #[doc(alias = "cancelOn")]
    pub fn cancel_on(self, scheduler: impl Into<Scheduler>) -> Mono<T, Composed<P, Scheduler, T>> {
        self.compose(scheduler.into(), cancel_on)
    }
}
