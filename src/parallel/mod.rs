//! [`ParallelFlux`]: one sequence, worked on by several rails at once.

#![expect(clippy::type_complexity, reason = "users never spell a recipe")]

mod gather;
mod join;
mod operators;
mod split;

use std::fmt;
use std::sync::{Arc, LazyLock};
use std::thread::available_parallelism;

use crate::error::from_one_to;
use crate::operator::create::Empty;
use crate::stage::{Publisher, Target};
use crate::{Error, Flux, FluxOnce, Scheduler};

/// More than this are refused, since each is allocated at subscription.
const MAX_RAILS: usize = 4096;

/// Adds the operators of one rail, given its index.
type Chain<S, T> = Arc<dyn Fn(usize, FluxOnce<S>) -> FluxOnce<T> + Send + Sync>;

/// A Flux that is dealt out to several *rails*, each of which runs the same operators.
///
/// [`run_on`](Self::run_on) puts the rails on a scheduler. A rail takes values as it has need, up to
/// 64 at a time, and others take back what it has not begun, so a slow one holds up nobody.
/// [`sequential`](Self::sequential), [`ordered`](Self::ordered), [`sorted`](Self::sorted) and
/// [`reduce`](Self::reduce) join them again. An error or a drop then cancels them all. An error from
/// upstream comes after the values that were dealt.
///
/// ```
/// # use tokio_flux::{Flux, schedulers};
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), tokio_flux::BoxError> {
/// let squares = Flux::range(1, 100).parallel().run_on(schedulers::parallel()).map(|n| n * n);
/// assert_eq!(squares.reduce(|a, b| a + b).await?, Some(338_350));
/// # Ok(()) }
/// ```
#[must_use = "a ParallelFlux does nothing until it is joined and read"]
pub struct ParallelFlux<T, P: Publisher> {
    source: Flux<P::Item, P>,
    rails: Rails<P::Item, T>,
}

/// How many rails there are, and what each does.
pub struct Rails<S, T> {
    count: usize,
    chain: Chain<S, T>,
}

impl<S, T> Rails<S, T> {
    fn checked(self) -> Result<Self, Error> {
        from_one_to(MAX_RAILS, "rails", self.count)?;
        Ok(self)
    }
}

/// # Rails
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Deals the values out to one rail for each core.
    ///
    /// Follow it with [`ParallelFlux::run_on`]. To keep the source order, use [`map_on`](Self::map_on).
    ///
    /// ```
    /// # use tokio_flux::{Flux, schedulers};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let lengths = Flux::from_iter(["a", "bb"]).parallel().run_on(schedulers::parallel()).map(str::len);
    /// assert_eq!(lengths.sorted(usize::cmp).collect_list().await?, [1, 2]);
    /// # Ok(()) }
    /// ```
    #[doc(alias("par_iter", "par_bridge"))]
    pub fn parallel(self) -> ParallelFlux<T, P> {
        static CORES: LazyLock<usize> =
            LazyLock::new(|| available_parallelism().map_or(1, usize::from));
        self.parallel_with(*CORES)
    }

    /// As [`parallel`](Self::parallel), with from 1 to 4,096 `rails`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// assert_eq!(Flux::range(1, 100).parallel_with(8).parallelism(), 8);
    /// ```
    pub fn parallel_with(self, rails: usize) -> ParallelFlux<T, P> {
        ParallelFlux {
            source: self,
            rails: Rails {
                count: rails,
                chain: Arc::new(|_, rail| rail),
            },
        }
    }
}

impl<T: Send + 'static> ParallelFlux<T, Empty<T>> {
    /// Makes each of `sources` a rail.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let rails = tokio_flux::types::ParallelFlux::from_rails([Flux::range(1, 2).boxed(), Flux::just(7).boxed()]);
    /// assert_eq!(rails.reduce(|a, b| a + b).await?, Some(10));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "from")]
    pub fn from_rails(sources: impl IntoIterator<Item = Flux<T>>) -> Self {
        let sources = Vec::from_iter(sources);
        Flux::empty()
            .parallel_with(sources.len())
            .transform_groups(move |index, _| sources[index].clone())
    }
}

impl<T: Send + 'static, P: Publisher> ParallelFlux<T, P> {
    /// Runs each rail's later closures on `scheduler`, as [`Flux::publish_on`] does.
    ///
    /// ```
    /// # use tokio_flux::{Flux, schedulers};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let name = |_| std::thread::current().name().unwrap().to_owned();
    /// let names = Flux::range(1, 4).parallel().run_on(schedulers::parallel()).map(name);
    /// assert!(names.sequential().all(|name| name.starts_with("parallel")).await?);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "runOn")]
    #[track_caller]
    pub fn run_on(self, scheduler: impl Into<Scheduler>) -> Self {
        let target = Target::new(scheduler);
        self.transform_groups(move |_, rail| rail.publish_on_target(target.clone()))
    }

    /// Says how many rails there are.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// assert_eq!(Flux::range(1, 100).parallel_with(3).parallelism(), 3);
    /// ```
    pub fn parallelism(&self) -> usize {
        self.rails.count
    }

    /// Adds any operators of a Flux to each rail.
    ///
    /// `f` is given its index, at each subscription.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let rails = Flux::range(1, 100).parallel_with(4).transform_groups(|_, rail| rail.count().flux());
    /// assert_eq!(rails.reduce(|a, b| a + b).await?, Some(100));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "transformGroups")]
    pub fn transform_groups<U, Q, F>(self, f: F) -> ParallelFlux<U, P>
    where
        F: Fn(usize, FluxOnce<T>) -> Flux<U, Q> + Send + Sync + 'static,
        Q: Publisher<Item = U>,
        U: Send + 'static,
    {
        let Rails { count, chain } = self.rails;
        let chain: Chain<P::Item, U> =
            Arc::new(move |index, rail| f(index, chain(index, rail)).boxed_once());
        ParallelFlux {
            source: self.source,
            rails: Rails { count, chain },
        }
    }

    /// Adds the operators that `f` does, now.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let doubled = Flux::range(1, 3).parallel().transform(|rails| rails.map(|n| n * 2));
    /// assert_eq!(doubled.reduce(|a, b| a + b).await?, Some(12));
    /// # Ok(()) }
    /// ```
    pub fn transform<U>(self, f: impl FnOnce(Self) -> ParallelFlux<U, P>) -> ParallelFlux<U, P> {
        f(self)
    }

    /// Hands the rails to `f`, so that a function of your own reads as part of the chain.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 3).parallel().pipe(|rails| rails.sequential().count()).await?, 3);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "as")]
    pub fn pipe<R>(self, f: impl FnOnce(Self) -> R) -> R {
        f(self)
    }
}

impl<S, T> Clone for Rails<S, T> {
    fn clone(&self) -> Self {
        Self {
            count: self.count,
            chain: Arc::clone(&self.chain),
        }
    }
}

impl<S, T> fmt::Debug for Rails<S, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Rails").field(&self.count).finish()
    }
}

impl<T, P: Publisher + Clone> Clone for ParallelFlux<T, P> {
    fn clone(&self) -> Self {
        Self {
            source: self.source.clone(),
            rails: self.rails.clone(),
        }
    }
}

impl<T, P: Publisher> fmt::Debug for ParallelFlux<T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ParallelFlux").field(&self.rails).finish()
    }
}
