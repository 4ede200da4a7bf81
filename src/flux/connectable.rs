use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::{Flux, HotFlux};
use crate::Disposable;
use crate::operator::share::{Connector, Connects, Hot};

/// A shared subscription that has yet to be told when to start. It is `Clone + Send + Sync`.
///
/// [`Flux::publish`] and [`Flux::replay`] make one.
pub struct ConnectableFlux<T>(pub(super) Arc<Connector<T>>);

impl<T: Clone + Send + 'static> ConnectableFlux<T> {
    /// Gives the Flux that joins it, and waits for [`connect`](Self::connect) if it is not running.
    ///
    /// A run that has ended is still joined if it is replayed, or if its values wait for a subscriber.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let numbers = Flux::range(1, 3).publish();
    /// let count = numbers.flux().count().spawn();
    /// numbers.connect();
    /// assert_eq!(count.await?, 3);
    /// # Ok(()) }
    /// ```
    pub fn flux(&self) -> HotFlux<T> {
        self.hot(Connects::Never)
    }

    /// Subscribes to the source now, unless it is running or is being replayed.
    ///
    /// Disposing the result cancels the source, and its subscribers fail with `Disposed`. Dropping
    /// it does not, for as long as there is a subscriber or a way to subscribe.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let ticks = Flux::interval(secs(1)).publish();
    /// let connection = ticks.connect();
    /// assert_eq!(ticks.flux().first().await?, Some(0));
    /// connection.dispose();
    /// assert!(connection.is_disposed());
    /// # Ok(()) }
    /// ```
    pub fn connect(&self) -> Disposable {
        self.0.connect()
    }

    /// Connects when there are `subscribers`, or now for 0, and goes on when they have left.
    ///
    /// ```text
    /// source    └1─2─3─4      with 2 subscribers
    /// first   ───1─2✂
    /// second    └1✂
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let ticks = Flux::interval(secs(1)).publish().auto_connect(1);
    /// assert_eq!((ticks.clone().first().await?, ticks.first().await?), (Some(0), Some(1)));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "autoConnect")]
    pub fn auto_connect(&self, subscribers: usize) -> HotFlux<T> {
        if subscribers == 0 {
            self.connect();
        }
        self.hot(Connects::Auto(subscribers))
    }

    /// Connects when there are `subscribers`, and cancels the source when the last has left.
    ///
    /// ```text
    /// source  └1─2✂   └1─2     with 1 subscriber
    /// first   └1─2✂
    /// second          └1─2
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let ticks = Flux::interval(secs(1)).publish().ref_count(1);
    /// assert_eq!((ticks.clone().first().await?, ticks.first().await?), (Some(0), Some(0)));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "refCount")]
    pub fn ref_count(&self, subscribers: usize) -> HotFlux<T> {
        self.ref_count_grace(subscribers, Duration::ZERO)
    }

    /// As [`ref_count`](Self::ref_count), and waits for `grace` before it cancels the source.
    ///
    /// ```text
    /// source  ─1─2─3─4─5─(grace)✂
    /// first   ─1─2✂
    /// second         └345✂
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn secs(n: u64) -> Duration { Duration::from_secs(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let ticks = Flux::interval(secs(1)).publish().ref_count_grace(1, secs(5));
    /// assert_eq!((ticks.clone().first().await?, ticks.first().await?), (Some(0), Some(1)));
    /// # Ok(()) }
    /// ```
    pub fn ref_count_grace(&self, subscribers: usize, grace: Duration) -> HotFlux<T> {
        self.hot(Connects::Counted(subscribers, grace))
    }

    fn hot(&self, connects: Connects) -> HotFlux<T> {
        Flux::new(Hot::through(Arc::clone(&self.0), connects))
    }
}

impl<T> Clone for ConnectableFlux<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> fmt::Debug for ConnectableFlux<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConnectableFlux").finish_non_exhaustive()
    }
}
