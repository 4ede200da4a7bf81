//! Values that must stay on the thread that made them.

mod seat;
mod streams;

use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::Arc;
use std::time::{Duration, Instant};

use self::seat::{Maker, lend};
use self::streams::Streams;
use crate::error::nonzero;
use crate::operator::call::{Fallible, Thunk};
use crate::operator::create::Callable;
use crate::scheduler::builder::{Builder, Elastic, new_bounded_elastic};
use crate::scheduler::timer::real_timeout;
use crate::scheduler::{DisposeReport, Site};
use crate::stage::hop::Origin;
use crate::stage::{
    Closed, Composed, Content, Count, Env, Erased, Place, Stage, Subscribe, Target,
};
use crate::types::Emitter;
use crate::{BoxError, Error, Flux, Mono, Scheduler};

/// More than a process can have threads, and fewer than a semaphore can count.
const MOST_VALUES: usize = 1 << 24;

/// A few values, each made, used and dropped on a thread of its own. They need be neither `Send` nor
/// `Sync`, so they may be SQLite connections or FFI handles.
///
/// Work goes to whichever value is free, and queues up to a bound. A value is made when it is first
/// needed. One whose call has panicked is dropped and made again, and only that caller sees the panic.
/// It is `Clone + Send + Sync`, and the values are dropped after the last clone and its work.
///
/// Calls start in no fixed order: while queued ones are timing out, the newest go first.
///
/// ```
/// # use tokio_flux::{Error, Confined};
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), tokio_flux::BoxError> {
/// use std::{cell::Cell, rc::Rc};
/// let counter = Confined::new("counter", 1, || Ok::<_, Error>(Rc::new(Cell::new(0))))?;
/// let bump = || counter.call(|count| Ok::<_, Error>(count.replace(count.get() + 1)));
/// assert_eq!((bump().await?, bump().await?), (0, 1));
/// # Ok(()) }
/// ```
pub struct Confined<R>(Arc<Shared>, PhantomData<fn(R) -> R>);

struct Shared {
    scheduler: Scheduler,
    maker: Arc<Maker>,
    threads: usize,
    streams: Arc<Streams>,
}

/// The recipe of the work `F` on a `Confined<R>`.
type Work<R, F, T> = Composed<Confined<R>, (F, Site), T>;

impl<R: 'static> Confined<R> {
    /// Keeps up to `count` values that `make` makes, on threads named `name-N`, with room for 100,000
    /// queued calls.
    ///
    /// If `make` fails, so does the call that needed the value, and the next call tries again.
    ///
    /// ```
    /// # use tokio_flux::Confined;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let files = Confined::new("files", 2, || std::fs::File::open("no such file"))?;
    /// assert!(files.call(|file| file.metadata()).await.is_err());
    /// # Ok(()) }
    /// ```
    pub fn new<E>(
        name: impl Into<String>,
        count: usize,
        make: impl Fn() -> Result<R, E> + Send + Sync + 'static,
    ) -> Result<Self, Error>
    where
        E: Into<BoxError> + 'static,
    {
        Self::with_pool(new_bounded_elastic(name).ttl(Duration::MAX), count, make)
    }

    /// As [`new`](Self::new), with the queue limits and thread options of `pool`.
    ///
    /// A value that is idle for the pool's TTL is dropped with its thread.
    ///
    /// ```
    /// # use tokio_flux::{Error, schedulers, Confined};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let pool = schedulers::new_bounded_elastic("buffers").max_queued(100);
    /// let buffers = Confined::with_pool(pool, 4, || Ok::<_, Error>(vec![0_u8; 1024]))?;
    /// assert_eq!(buffers.call(|buffer| Ok::<_, Error>(buffer.len())).await?, 1024);
    /// # Ok(()) }
    /// ```
    pub fn with_pool<E>(
        pool: Builder<Elastic>,
        count: usize,
        make: impl Fn() -> Result<R, E> + Send + Sync + 'static,
    ) -> Result<Self, Error>
    where
        E: Into<BoxError> + 'static,
    {
        let count = nonzero("count", count)?.min(MOST_VALUES);
        let maker = Maker::new(count, move || make().map_err(Error::new));
        let on_threads = Arc::clone(&maker);
        let pool = pool.confining(count, move || on_threads.adopt_thread(), seat::drop_value);
        let shared = Shared {
            scheduler: pool.build()?,
            streams: Streams::new(Arc::clone(&maker), count),
            maker,
            threads: count,
        };
        Ok(Self(Arc::new(shared), PhantomData))
    }

    /// Lends a value to `f`, on that value's thread. Nothing that follows runs there.
    ///
    /// If the Mono is dropped while `f` is queued, `f` never starts. Once started, it keeps the value
    /// until it returns, so it never overlaps the next call.
    ///
    /// ```
    /// # use tokio_flux::{Error, Confined};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let words = Confined::new("words", 1, || Ok::<_, Error>(std::rc::Rc::<str>::from("7")))?;
    /// assert_eq!(words.call(|word| word.parse::<u8>()).await?, 7);
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn call<T, E, F>(&self, f: F) -> Mono<T, Work<R, F, T>>
    where
        F: FnOnce(&mut R) -> Result<T, E> + Send + 'static,
        T: Send + 'static,
        E: Into<BoxError> + 'static,
    {
        Mono::new(self.work(f, |Self(shared, _), (f, site), env| {
            let call = Thunk::new(|| lend(f));
            let origin = Origin::Stream(Closed::new(Callable::new(Fallible(call), ())), Count::One);
            shared.start(origin, Count::One, site, env)
        }))
    }

    /// Lends a value to `f` for as long as that sends, as [`Flux::blocking`] does.
    ///
    /// It runs up to 256 values ahead, and keeps its value while it waits for the reader. Work that
    /// finds streams on every value is `Rejected` if none comes free for ten seconds: the streams may
    /// be waiting for it. [`stall_timeout`](Flux::stall_timeout) frees a value whose reader has stopped.
    ///
    /// ```
    /// # use tokio_flux::{Error, Confined};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let text = Confined::new("text", 1, || Ok::<_, Error>(std::rc::Rc::<str>::from("a bb")))?;
    /// let lengths = text.stream(|text, out| text.split(' ').try_for_each(|word| out.send(word.len())));
    /// assert_eq!(lengths.collect_list().await?, [1, 2]);
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn stream<T, E, F>(&self, f: F) -> Flux<T, Work<R, F, T>>
    where
        F: FnOnce(&mut R, &mut Emitter<'_, T>) -> Result<(), E> + Send + 'static,
        T: Send + 'static,
        E: Into<BoxError> + 'static,
    {
        Flux::new(self.work(f, |Self(shared, _), (f, site), env| {
            let streaming = shared.streams.add();
            let produce = |out: &mut Emitter<'_, T>| streaming.run(|| lend(|value| f(value, out)));
            let origin = Origin::Blocking(Some(Box::new(produce)));
            shared.start(origin, Count::Many, site, env)
        }))
    }

    /// Gives the scheduler that has the threads, for its [`stats`](Scheduler::stats) and metrics.
    ///
    /// ```
    /// # use tokio_flux::{Error, Confined};
    /// let unit = Confined::new("unit", 1, || Ok::<_, Error>(()))?;
    /// assert_eq!(unit.scheduler().name(), "unit");
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    pub fn scheduler(&self) -> &Scheduler {
        &self.0.scheduler
    }

    /// Refuses new work, lets the rest finish and waits for the values to be dropped, all within `limit`.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use tokio_flux::{Error, Confined};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let unit = Confined::new("unit", 1, || Ok::<_, Error>(()))?;
    /// assert!(unit.dispose_gracefully(Duration::from_secs(5)).await.is_clean());
    /// # Ok(()) }
    /// ```
    pub async fn dispose_gracefully(&self, limit: Duration) -> DisposeReport {
        let start = Instant::now();
        let report = self.0.scheduler.dispose_gracefully(limit).await;
        let vacant = self.0.maker.vacancies.acquire_many(self.0.threads as u32);
        if let Ok(dropped) = real_timeout(limit.saturating_sub(start.elapsed()), vacant) {
            let _ = dropped.await;
        }
        report
    }

    #[track_caller]
    fn work<F, T>(&self, f: F, start: Subscribe<Self, (F, Site), T>) -> Work<R, F, T> {
        Composed::new(self.clone(), (f, Location::caller()), start)
    }
}

impl Shared {
    /// Submits `origin`, and leaves what follows to its reader. It gives up on work that stays
    /// queued behind stuck streams.
    #[inline]
    fn start<T: Send + 'static>(
        &self,
        origin: Origin<T>,
        count: Count,
        site: Site,
        env: Env<'_>,
    ) -> Erased<T> {
        let submit = || {
            let target = Some(Target::at(self.scheduler.clone(), site));
            let receiver = env.home().spawn(origin, None, target, env.reading.prefetch);
            Stage {
                head: receiver.as_head(),
                place: Place::Reader,
                ..Stage::source(Closed::Remote(receiver), Content::Passive, count)
            }
        };
        self.streams.submit(submit, env)
    }
}

impl<R> Clone for Confined<R> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0), PhantomData)
    }
}

impl<R> fmt::Debug for Confined<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Confined")
            .field(&self.0.scheduler.name())
            .finish()
    }
}
