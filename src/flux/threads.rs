use super::Flux;
use crate::operator::call::{Fallible, Plain, Shared};
use crate::operator::threads::{MapOn, PublishOn, SubscribeOn, cancel_on, map_on};
use crate::stage::hop::Prefetch;
use crate::stage::{Composed, Publisher, Target};
use crate::{BoxError, Scheduler};

/// # Threads
///
/// See [where code runs](crate#where-code-runs).
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Runs the source on `scheduler`, with the unplaced closures before this call and those after it
    /// as far as the next guard.
    ///
    /// The call nearest the source wins.
    ///
    /// ```
    /// # use tokio_flux::{Flux, schedulers};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let name = Flux::just(())
    ///     .map(|()| std::thread::current().name().unwrap().to_owned())
    ///     .subscribe_on(schedulers::single());
    /// assert_eq!(name.collect_list().await?, ["single-1"]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "subscribeOn")]
    #[track_caller]
    #[inline]
    pub fn subscribe_on(self, scheduler: impl Into<Scheduler>) -> Flux<T, SubscribeOn<P>> {
        let target = Target::new(scheduler);
        self.lift(|upstream| SubscribeOn { upstream, target })
    }

    /// Runs every value closure after this call on `scheduler`, up to the next `publish_on`.
    ///
    /// Each side runs about 256 values ahead of the next, and holds no thread while it waits.
    ///
    /// ```
    /// # use tokio_flux::{Flux, schedulers};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let name = Flux::just(())
    ///     .publish_on(schedulers::single())
    ///     .map(|()| std::thread::current().name().unwrap().to_owned());
    /// assert_eq!(name.collect_list().await?, ["single-1"]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "publishOn")]
    #[track_caller]
    pub fn publish_on(self, scheduler: impl Into<Scheduler>) -> Flux<T, PublishOn<P>> {
        self.publish_on_target(Target::new(scheduler))
    }

    pub(crate) fn publish_on_target(mut self, target: Target) -> Flux<T, PublishOn<P>> {
        self.pipeline.note_publish_on(&target);
        self.lift(|upstream| PublishOn { upstream, target })
    }

    /// Applies `f` to `concurrency` values at a time on `scheduler`, and emits the results in order.
    ///
    /// Each call is a job of its own. An error comes out in its turn, after the results before it.
    ///
    /// ```text
    /// upstream  ─a─b─c─────|
    /// job a      └─────A
    /// job b        └─B
    /// job c          └─────C
    /// output    ───────AB──C|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::{Flux, schedulers};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let squares = Flux::range(1, 4).map_on(schedulers::parallel(), 2, |n| n * n);
    /// assert_eq!(squares.collect_list().await?, [1, 4, 9, 16]);
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn map_on<U, F>(
        self,
        scheduler: impl Into<Scheduler>,
        concurrency: usize,
        f: F,
    ) -> Flux<U, MapOn<P, Plain<Shared<F>>>>
    where
        F: Fn(T) -> U + Send + Sync + 'static,
        U: Send + 'static,
    {
        let target = Target::new(scheduler);
        self.try_lift(|upstream| map_on(upstream, target, concurrency, Plain(Shared::new(f))))
    }

    /// As [`map_on`](Self::map_on), and fails at the first `Err` in source order.
    ///
    /// ```
    /// # use tokio_flux::{Flux, schedulers};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let files = Flux::from_iter(["Cargo.toml", "README.md"])
    ///     .try_map_on(schedulers::bounded_elastic(), 8, std::fs::read);
    /// assert_eq!(files.count().await?, 2);
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn try_map_on<U, E, F>(
        self,
        scheduler: impl Into<Scheduler>,
        concurrency: usize,
        f: F,
    ) -> Flux<U, MapOn<P, Fallible<Shared<F>>>>
    where
        F: Fn(T) -> Result<U, E> + Send + Sync + 'static,
        U: Send + 'static,
        E: Into<BoxError> + 'static,
    {
        let target = Target::new(scheduler);
        self.try_lift(|upstream| map_on(upstream, target, concurrency, Fallible(Shared::new(f))))
    }

    /// As [`publish_on`](Self::publish_on), and lets upstream run about `prefetch` values ahead.
    ///
    /// It sizes the hops before it as [`limit_rate`](Self::limit_rate) does, and the closures that it
    /// places run no further than that ahead of their own reader.
    ///
    /// ```
    /// # use tokio_flux::{Flux, schedulers};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let pages = Flux::from_iter(1..=3).publish_on_with(schedulers::parallel(), 4).map(|n| n * 10);
    /// assert_eq!(pages.collect_list().await?, [10, 20, 30]);
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn publish_on_with(
        mut self,
        scheduler: impl Into<Scheduler>,
        prefetch: usize,
    ) -> Flux<T, PublishOn<P>> {
        let (mut target, prefetch) = (Target::new(scheduler), Prefetch::new(prefetch));
        target.prefetch = prefetch.as_ref().ok().copied();
        self.pipeline.note_publish_on(&target);
        self.try_lift(|upstream| prefetch.map(|_| PublishOn { upstream, target }))
    }

    /// Drops upstream on `scheduler` when the reader leaves, for a `Drop` that blocks.
    ///
    /// If `scheduler` refuses the job, the reader drops it. A stage that has run on a scheduler is
    /// dropped there in any case. It is a guard, but what follows stays where it was placed.
    ///
    /// ```
    /// # use tokio_flux::{Flux, schedulers};
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let note = move || sender.send(std::thread::current().name().unwrap().to_owned()).unwrap();
    /// Flux::<u8>::never().do_on_cancel(note).cancel_on(schedulers::single()).subscribe(drop).dispose();
    /// assert_eq!(seen.recv()?, "single-1");
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    #[doc(alias = "cancelOn")]
    pub fn cancel_on(self, scheduler: impl Into<Scheduler>) -> Flux<T, Composed<P, Scheduler, T>> {
        self.compose(scheduler.into(), cancel_on)
    }
}
