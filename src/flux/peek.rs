use std::fmt::Debug;
use std::panic::Location;

use super::Flux;
use crate::Error;
use crate::operator::call::Thunk;
use crate::operator::peek::tap::{self, Endings};
use crate::operator::peek::{self, DoOnComplete, DoOnNext};
use crate::operator::recover::on_error::{ANY_ERROR, AnyError};
use crate::operator::step::Stepped;
use crate::operator::transform::deferred;
use crate::scheduler::Site;
use crate::stage::{Composed, Count, Labels, Late, Publisher};
use crate::types::{Signal, SignalType, TapEvent};

/// The Flux that `F` watches.
type Watched<T, P, F> = Flux<T, Composed<P, (Count, F), T>>;
/// The Flux whose ending `F` watches, if it is one that `W` wants.
type WatchedFor<T, P, W, F> = Flux<T, Composed<P, (Count, W, F), T>>;

/// # Side effects
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Shows each value to `callback`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// Flux::just(7).do_on_next(move |&n| sender.send(n).unwrap()).collect_list().await?;
    /// assert_eq!(seen.recv()?, 7);
    /// # Ok(()) }
    /// ```
    #[doc(alias("doOnNext", "inspect_ok", "inspect"))]
    pub fn do_on_next<F>(self, callback: F) -> Flux<T, Stepped<P, DoOnNext<F>>>
    where
        F: FnMut(&T) + Send + 'static,
    {
        self.step(DoOnNext(callback))
    }

    /// Calls `callback` once when the subscription ends, in whatever way.
    ///
    /// It is a guard, so `callback` must not block. On cancellation it does not wait for a closure
    /// that is still running upstream.
    ///
    /// ```
    /// # use tokio_flux::types::SignalType;
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// Flux::just(7).do_finally(move |signal| sender.send(signal).unwrap()).collect_list().await?;
    /// assert_eq!(seen.recv()?, SignalType::Complete);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "doFinally")]
    pub fn do_finally<F>(self, callback: F) -> Watched<T, P, F>
    where
        F: FnOnce(SignalType) + Send + 'static,
    {
        self.compose((Count::Many, callback), tap::do_finally)
    }

    /// Calls `callback` at completion, as a value closure.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// Flux::just(7).do_on_complete(move || sender.send("done").unwrap()).then().await?;
    /// assert_eq!(seen.recv()?, "done");
    /// # Ok(()) }
    /// ```
    #[doc(alias = "doOnComplete")]
    pub fn do_on_complete<F>(self, callback: F) -> Flux<T, Stepped<P, DoOnComplete<Thunk<F>>>>
    where
        F: FnOnce() + Send + 'static,
    {
        self.step(DoOnComplete(Thunk::new(callback)))
    }

    /// Shows the error to `callback`.
    ///
    /// It is a guard, so `callback` must not block.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let lost = Flux::<u8>::error("lost").do_on_error(move |error| sender.send(error.to_string()).unwrap());
    /// assert!(lost.collect_list().await.is_err() && seen.recv()? == "lost");
    /// # Ok(()) }
    /// ```
    #[doc(alias("doOnError", "inspect_err"))]
    pub fn do_on_error<F>(self, callback: F) -> WatchedFor<T, P, AnyError, F>
    where
        F: FnOnce(&Error) + Send + 'static,
    {
        self.do_on_error_if(ANY_ERROR, callback)
    }

    /// As [`do_on_error`](Self::do_on_error), for an error that `predicate` accepts.
    ///
    /// ```
    /// # use tokio_flux::{Error, ErrorKind, Flux};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let is_timeout = |error: &Error| error.kind() == ErrorKind::Timeout;
    /// let lost = Flux::<u8>::error("lost").do_on_error_if(is_timeout, |_| unreachable!());
    /// assert_eq!(lost.collect_list().await.unwrap_err().to_string(), "lost");
    /// # Ok(()) }
    /// ```
    pub fn do_on_error_if<Q, F>(self, predicate: Q, callback: F) -> WatchedFor<T, P, Q, F>
    where
        Q: FnOnce(&Error) -> bool + Send + 'static,
        F: FnOnce(&Error) + Send + 'static,
    {
        self.compose((Count::Many, predicate, callback), tap::do_on_error)
    }

    /// Calls `callback` if the reader leaves before the ending.
    ///
    /// It is a guard, so it must not block.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let silent = Flux::<u8>::never().do_on_cancel(move || sender.send("left").unwrap());
    /// silent.timeout(secs(1)).collect_list().await.unwrap_err();
    /// assert_eq!(seen.recv()?, "left");
    /// # Ok(()) }
    /// ```
    #[doc(alias = "doOnCancel")]
    pub fn do_on_cancel<F>(self, callback: F) -> WatchedFor<T, P, Endings, F>
    where
        F: FnOnce() + Send + 'static,
    {
        self.compose((Count::Many, Endings::Cancel, callback), tap::do_on)
    }

    /// Calls `callback` at completion or at an error.
    ///
    /// It is a guard, so it must not block.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// Flux::just(7).do_on_terminate(move || sender.send("ended").unwrap()).collect_list().await?;
    /// assert_eq!(seen.recv()?, "ended");
    /// # Ok(()) }
    /// ```
    #[doc(alias = "doOnTerminate")]
    pub fn do_on_terminate<F>(self, callback: F) -> WatchedFor<T, P, Endings, F>
    where
        F: FnOnce() + Send + 'static,
    {
        self.compose((Count::Many, Endings::Terminate, callback), tap::do_on)
    }

    /// As [`do_on_terminate`](Self::do_on_terminate), once the ending is settled.
    ///
    /// A panic in `callback` is reported, and does not change the ending.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// Flux::just(7).do_after_terminate(move || sender.send("ended").unwrap()).collect_list().await?;
    /// assert_eq!(seen.recv()?, "ended");
    /// # Ok(()) }
    /// ```
    #[doc(alias = "doAfterTerminate")]
    pub fn do_after_terminate<F>(self, callback: F) -> WatchedFor<T, P, Endings, F>
    where
        F: FnOnce() + Send + 'static,
    {
        self.compose((Count::Many, Endings::AfterTerminate, callback), tap::do_on)
    }

    /// Calls `callback`, which must not block, just before upstream is subscribed to.
    ///
    /// So of several, the last in the chain is called first.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let note = |n| { let sender = sender.clone(); move || sender.send(n).unwrap() };
    /// Flux::just(7).do_first(note(1)).do_first(note(2)).collect_list().await?;
    /// assert_eq!(seen.try_iter().collect::<Vec<_>>(), [2, 1]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "doFirst")]
    pub fn do_first<F>(self, callback: F) -> Flux<T, Late<P, F, T>>
    where
        F: FnOnce() + Send + 'static,
    {
        self.compose_late(callback, deferred::do_first)
    }

    /// Calls `callback`, which must not block, just after upstream has been subscribed to.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let note = |n| { let sender = sender.clone(); move || sender.send(n).unwrap() };
    /// Flux::just(7).do_on_subscribe(note(1)).do_on_subscribe(note(2)).collect_list().await?;
    /// assert_eq!(seen.try_iter().collect::<Vec<_>>(), [1, 2]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "doOnSubscribe")]
    pub fn do_on_subscribe<F>(self, callback: F) -> Flux<T, Late<P, F, T>>
    where
        F: FnOnce() + Send + 'static,
    {
        self.compose_late(callback, deferred::do_on_subscribe)
    }

    /// Calls `callback`, as a value closure, each time that a value is asked for.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// Flux::from_iter(1..).do_on_request(move || sender.send(()).unwrap()).take(3).collect_list().await?;
    /// assert_eq!(seen.iter().count(), 3);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "doOnRequest")]
    pub fn do_on_request<F>(self, callback: F) -> Watched<T, P, F>
    where
        F: FnMut() + Send + 'static,
    {
        self.compose((Count::Many, callback), tap::do_on_request)
    }

    /// Shows each value and the ending to `callback`, which is placed as that of [`tap`](Self::tap) is.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// Flux::just(7).do_on_each(move |signal| sender.send(format!("{signal:?}")).unwrap()).collect_list().await?;
    /// assert_eq!(seen.iter().collect::<Vec<_>>(), ["Next(7)", "Complete"]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "doOnEach")]
    pub fn do_on_each<F>(self, callback: F) -> Watched<T, P, F>
    where
        F: FnMut(Signal<&T>) + Send + 'static,
    {
        self.compose((Count::Many, callback), tap::do_on_each)
    }

    /// Shows everything that happens to the subscription to `listener`.
    ///
    /// It is a value closure, whose stage starts at once and takes an error in its turn. If that
    /// stage itself is refused, `listener` sees only `Subscribe` and `Cancel`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// Flux::just(7).tap(move |event| sender.send(format!("{event:?}")).unwrap()).first().await?;
    /// assert_eq!(seen.iter().collect::<Vec<_>>(), ["Subscribe", "Request", "Next(7)", "Cancel"]);
    /// # Ok(()) }
    /// ```
    pub fn tap<F>(self, listener: F) -> Watched<T, P, F>
    where
        F: FnMut(TapEvent<'_, T>) + Send + 'static,
    {
        self.compose((Count::Many, listener), tap::tap)
    }

    /// Logs what [`tap`](Self::tap) would see, under the [`name`](Self::name) or else this source line.
    ///
    /// Events go to `tracing`, with the target `tokio_flux::log`: requests at the trace level, an
    /// error at the error level and the rest at info. With no subscriber, all but requests go to
    /// standard error.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::just(7).log().collect_list().await?, [7]);
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn log(self) -> WatchedFor<T, P, Labels, Site>
    where
        T: Debug,
    {
        let labels = self.pipeline.labels();
        self.compose((Count::Many, labels, Location::caller()), peek::log)
    }

    /// As [`log`](Self::log), under `name`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::just(7).log_as("orders").collect_list().await?, [7]);
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn log_as(self, name: &str) -> WatchedFor<T, P, Labels, Site>
    where
        T: Debug,
    {
        let labels = self.pipeline.labels().named(name);
        self.compose((Count::Many, labels, Location::caller()), peek::log)
    }

    /// Adds this source line, and the [`name`](Self::name), to the message of an error that passes.
    ///
    /// Its kind and its causes stay. It is a guard, but what follows stays where it was placed.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let error = Flux::<u8>::error("lost").checkpoint().collect_list().await.unwrap_err();
    /// assert!(error.to_string().starts_with(&format!("lost (checkpoint at {}:", file!())));
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn checkpoint(self) -> Flux<T, Composed<P, (Labels, Site), T>> {
        let labels = self.pipeline.labels();
        self.compose((labels, Location::caller()), peek::checkpoint)
    }

    /// As [`checkpoint`](Self::checkpoint), with `description` for the name.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let error = Flux::<u8>::error("lost").checkpoint_as("load").collect_list().await.unwrap_err();
    /// assert!(error.to_string().starts_with("lost (checkpoint \"load\" at "));
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn checkpoint_as(self, description: &str) -> Flux<T, Composed<P, (Labels, Site), T>> {
        let labels = Labels::default().named(description);
        self.compose((labels, Location::caller()), peek::checkpoint)
    }

    /// Records the values that pass, and how long each subscription took to end and how, in the
    /// [`metrics`](crate::metrics) of the [`name`](Self::name), or else of this source line.
    ///
    /// It is a guard, but what follows stays where it was placed.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// Flux::just(7).name("flux of seven").metrics().then().await?;
    /// let all = tokio_flux::metrics::snapshot().pipelines;
    /// assert!(all.iter().any(|pipeline| pipeline.name == "flux of seven" && pipeline.items == 1));
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn metrics(self) -> WatchedFor<T, P, Labels, Site> {
        let labels = self.pipeline.labels();
        self.compose((Count::Many, labels, Location::caller()), peek::metrics)
    }

    /// Names the pipeline for the [`log`](Self::log), [`checkpoint`](Self::checkpoint) and
    /// [`metrics`](Self::metrics) that follow.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let error = Flux::<u8>::error("lost").name("orders").checkpoint().collect_list().await.unwrap_err();
    /// assert!(error.to_string().contains("orders"));
    /// # Ok(()) }
    /// ```
    pub fn name(mut self, name: &str) -> Self {
        self.pipeline.label(|labels| labels.named(name));
        self
    }

    /// Sets a key and a value that go with the [`name`](Self::name).
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::just(7).name("orders").tag("region", "eu").log().collect_list().await?, [7]);
    /// # Ok(()) }
    /// ```
    pub fn tag(mut self, key: &str, value: &str) -> Self {
        self.pipeline.label(|labels| labels.tagged(key, value));
        self
    }
}
