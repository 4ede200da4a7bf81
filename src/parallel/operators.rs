//! The operators that each rail runs by itself.

use std::fmt::Debug;
use std::panic::Location;
use std::sync::Arc;

use super::ParallelFlux;
use crate::operator::peek;
use crate::stage::{Count, Publisher, Source};
use crate::types::Signal;
use crate::{BoxError, Error, Flux, FluxOnce};

/// # On each rail
///
/// Each does what the Flux's operator of that name does. The rails share its closure.
impl<T: Send + 'static, P: Publisher> ParallelFlux<T, P> {
    /// Applies `f` to each value.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 3).parallel().map(|n| n * 10).reduce(|a, b| a + b).await?, Some(60));
    /// # Ok(()) }
    /// ```
    pub fn map<U: Send + 'static>(
        self,
        f: impl Fn(T) -> U + Send + Sync + 'static,
    ) -> ParallelFlux<U, P> {
        self.each(Arc::new(f), |rail, f| rail.map(move |value| f(value)))
    }

    /// Applies `f` to each value, and fails at its first `Err`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert!(Flux::from_iter(["1", "x"]).parallel().try_map(str::parse::<u8>).then().await.is_err());
    /// # Ok(()) }
    /// ```
    pub fn try_map<U, E>(
        self,
        f: impl Fn(T) -> Result<U, E> + Send + Sync + 'static,
    ) -> ParallelFlux<U, P>
    where
        U: Send + 'static,
        E: Into<BoxError> + 'static,
    {
        self.each(Arc::new(f), |rail, f| rail.try_map(move |value| f(value)))
    }

    /// Keeps the values that `predicate` accepts.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 10).parallel().filter(|n| n % 2 == 0).sequential().count().await?, 5);
    /// # Ok(()) }
    /// ```
    pub fn filter(self, predicate: impl Fn(&T) -> bool + Send + Sync + 'static) -> Self {
        self.each(Arc::new(predicate), |rail, predicate| {
            rail.filter(move |value| predicate(value))
        })
    }

    /// Runs an inner for each value, 256 at once on each rail.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 3).parallel().flat_map(|n| Flux::range(0, n)).sequential().count().await?, 6);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "flatMap")]
    pub fn flat_map<S: Source>(
        self,
        f: impl Fn(T) -> S + Send + Sync + 'static,
    ) -> ParallelFlux<S::Item, P> {
        self.each(Arc::new(f), |rail, f| rail.flat_map(move |value| f(value)))
    }

    /// Runs an inner for each value, one at a time on each rail.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let waits = Flux::range(1, 4).parallel_with(2).concat_map(|_| Mono::delay(secs(1)));
    /// assert_eq!(waits.then().elapsed().await?, (secs(2), ()));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "concatMap")]
    pub fn concat_map<S: Source>(
        self,
        f: impl Fn(T) -> S + Send + Sync + 'static,
    ) -> ParallelFlux<S::Item, P> {
        self.each(Arc::new(f), |rail, f| {
            rail.concat_map(move |value| f(value))
        })
    }

    /// As [`concat_map`](Self::concat_map), and keeps an error back until its rail has ended.
    ///
    /// ```
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let parse = |text: &'static str| Mono::from_callable(move || text.parse::<u8>());
    /// let numbers = Flux::from_iter(["x", "2"]).parallel_with(1).concat_map_delay_error(parse);
    /// assert_eq!(numbers.sequential().on_error_return(0).collect_list().await?, [2, 0]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "concatMapDelayError")]
    pub fn concat_map_delay_error<S: Source>(
        self,
        f: impl Fn(T) -> S + Send + Sync + 'static,
    ) -> ParallelFlux<S::Item, P> {
        self.each(Arc::new(f), |rail, f| {
            rail.concat_map_delay_error(move |value| f(value))
        })
    }

    /// Folds each rail's values into a seed of its own, and emits that when the rail completes.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let sums = Flux::range(1, 100).parallel_with(4).fold_rails(|| 0_i64, |sum, n| sum + i64::from(n));
    /// assert_eq!(sums.reduce(|a, b| a + b).await?, Some(5050));
    /// # Ok(()) }
    /// ```
    pub fn fold_rails<A, S, F>(self, seed: S, f: F) -> ParallelFlux<A, P>
    where
        S: Fn() -> A + Send + Sync + 'static,
        F: Fn(A, T) -> A + Send + Sync + 'static,
        A: Send + 'static,
    {
        self.each(Arc::new((seed, f)), |rail, both| {
            let seed = Arc::clone(&both);
            rail.reduce_with(move || seed.0(), move |sum, value| both.1(sum, value))
                .flux()
        })
    }

    /// Collects all of each rail's values into a `C` of its own.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let lists = Flux::range(1, 100).parallel_with(4).collect::<Vec<_>>();
    /// assert_eq!(lists.sequential().count().await?, 4);
    /// # Ok(()) }
    /// ```
    pub fn collect<C: Default + Extend<T> + Send + 'static>(self) -> ParallelFlux<C, P> {
        self.transform_groups(|_, rail| rail.collect().flux())
    }

    /// Shows each value to `callback`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// Flux::range(1, 3).parallel().do_on_next(move |&n| sender.send(n).unwrap()).then().await?;
    /// assert_eq!(seen.iter().sum::<i32>(), 6);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "doOnNext")]
    pub fn do_on_next(self, callback: impl Fn(&T) + Send + Sync + 'static) -> Self {
        self.each(Arc::new(callback), |rail, callback| {
            rail.do_on_next(move |value| callback(value))
        })
    }

    /// Shows each value, and each rail's ending, to `callback`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// Flux::range(1, 3).parallel_with(2).do_on_each(move |_| sender.send(()).unwrap()).then().await?;
    /// assert_eq!(seen.iter().count(), 3 + 2);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "doOnEach")]
    pub fn do_on_each(self, callback: impl Fn(Signal<&T>) + Send + Sync + 'static) -> Self {
        self.each(Arc::new(callback), |rail, callback| {
            rail.do_on_each(move |signal| callback(signal))
        })
    }

    /// Shows a rail's error to `callback`. It is a guard, so `callback` must not block.
    ///
    /// ```
    /// # use tokio_flux::{ErrorKind, Flux};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let rails = Flux::just("x").parallel().try_map(str::parse::<u8>);
    /// rails.do_on_error(move |error| sender.send(error.kind()).unwrap()).then().await.unwrap_err();
    /// assert_eq!(seen.recv()?, ErrorKind::Failed);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "doOnError")]
    pub fn do_on_error(self, callback: impl Fn(&Error) + Send + Sync + 'static) -> Self {
        self.each(Arc::new(callback), |rail, callback| {
            rail.do_on_error(move |error| callback(error))
        })
    }

    /// Calls `callback`, which must not block, as each rail is subscribed to.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// Flux::range(1, 3).parallel_with(2).do_on_subscribe(move || sender.send(()).unwrap()).then().await?;
    /// assert_eq!(seen.iter().count(), 2);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "doOnSubscribe")]
    pub fn do_on_subscribe(self, callback: impl Fn() + Send + Sync + 'static) -> Self {
        self.each(Arc::new(callback), |rail, callback| {
            rail.do_on_subscribe(move || callback())
        })
    }

    /// Calls `callback` each time that a rail is asked for a value.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// Flux::range(1, 3).parallel_with(2).do_on_request(move || sender.send(()).unwrap()).then().await?;
    /// assert_eq!(seen.iter().count(), 5);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "doOnRequest")]
    pub fn do_on_request(self, callback: impl Fn() + Send + Sync + 'static) -> Self {
        self.each(Arc::new(callback), |rail, callback| {
            rail.do_on_request(move || callback())
        })
    }

    /// Calls `callback` as each rail completes.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// Flux::range(1, 3).parallel_with(2).do_on_complete(move || sender.send(()).unwrap()).then().await?;
    /// assert_eq!(seen.iter().count(), 2);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "doOnComplete")]
    pub fn do_on_complete(self, callback: impl Fn() + Send + Sync + 'static) -> Self {
        self.each(Arc::new(callback), |rail, callback| {
            rail.do_on_complete(move || callback())
        })
    }

    /// Calls `callback` as each rail completes or fails. It is a guard, so it must not block.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// Flux::range(1, 3).parallel_with(2).do_on_terminate(move || sender.send(()).unwrap()).then().await?;
    /// assert_eq!(seen.iter().count(), 2);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "doOnTerminate")]
    pub fn do_on_terminate(self, callback: impl Fn() + Send + Sync + 'static) -> Self {
        self.each(Arc::new(callback), |rail, callback| {
            rail.do_on_terminate(move || callback())
        })
    }

    /// As [`do_on_terminate`](Self::do_on_terminate), once the rail's ending is settled.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// Flux::range(1, 3).parallel_with(2).do_after_terminate(move || sender.send(()).unwrap()).then().await?;
    /// assert_eq!(seen.iter().count(), 2);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "doAfterTerminate")]
    pub fn do_after_terminate(self, callback: impl Fn() + Send + Sync + 'static) -> Self {
        self.each(Arc::new(callback), |rail, callback| {
            rail.do_after_terminate(move || callback())
        })
    }

    /// Calls `callback` for each rail that is cancelled. It is a guard, so it must not block.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// Flux::<u8>::never().parallel_with(2).do_on_cancel(move || sender.send(()).unwrap()).then().take_for(secs(1)).await?;
    /// assert_eq!(seen.iter().count(), 2);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "doOnCancel")]
    pub fn do_on_cancel(self, callback: impl Fn() + Send + Sync + 'static) -> Self {
        self.each(Arc::new(callback), |rail, callback| {
            rail.do_on_cancel(move || callback())
        })
    }

    /// Logs each rail's events, under the [`name`](Self::name) or else this source line.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 3).parallel().log().sequential().count().await?, 3);
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn log(self) -> Self
    where
        T: Debug,
    {
        let (labels, site) = (self.source.labels(), Location::caller());
        self.transform_groups(move |index, rail| {
            let labels = labels.clone().tagged("rail", &index.to_string());
            rail.compose((Count::Many, labels, site), peek::log)
        })
    }

    /// Adds this source line, and the [`name`](Self::name), to the message of a rail's error.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let error = Flux::just("x").parallel().try_map(str::parse::<u8>).checkpoint().then().await.unwrap_err();
    /// assert!(error.to_string().contains(file!()));
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn checkpoint(self) -> Self {
        let (labels, site) = (self.source.labels(), Location::caller());
        self.transform_groups(move |_, rail| rail.compose((labels.clone(), site), peek::checkpoint))
    }

    /// Names the pipeline, as [`Flux::name`] does.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let rails = Flux::just("x").parallel().try_map(str::parse::<u8>).name("parse").checkpoint();
    /// assert!(rails.then().await.unwrap_err().to_string().contains("\"parse\""));
    /// # Ok(()) }
    /// ```
    pub fn name(self, name: &str) -> Self {
        Self {
            source: self.source.name(name),
            ..self
        }
    }

    /// Sets a key and a value that go with the [`name`](Self::name).
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::just(7).parallel().tag("region", "eu").log().sequential().count().await?, 1);
    /// # Ok(()) }
    /// ```
    pub fn tag(self, key: &str, value: &str) -> Self {
        Self {
            source: self.source.tag(key, value),
            ..self
        }
    }

    /// Adds to each rail the operator that `add` makes with its share of `f`.
    pub(super) fn each<F, U, Q, A>(self, f: Arc<F>, add: A) -> ParallelFlux<U, P>
    where
        F: Send + Sync + 'static,
        A: Fn(FluxOnce<T>, Arc<F>) -> Flux<U, Q> + Send + Sync + 'static,
        Q: Publisher<Item = U>,
        U: Send + 'static,
    {
        self.transform_groups(move |_, rail| add(rail, Arc::clone(&f)))
    }
}
