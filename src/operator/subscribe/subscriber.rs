use std::convert::Infallible;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::task::{self, Poll, ready};

use super::deliver::{Deliver, Demand};
use crate::scheduler::{Task, Venue, Work};
use crate::stage::{Home, Next, Pipeline, Publisher};
use crate::sync::Mutex;
use crate::{Context, Disposable, Error, hooks};

/// The callbacks, and the context, that `subscribe_with` takes. Each is optional.
///
/// The value callback is a value closure, so `publish_on` and `subscribe_on` place it. The error and
/// completion callbacks run after it, at home or on the subscribing thread, and must not block.
///
/// ```
/// use tokio_flux::types::Subscriber;
/// use tokio_flux::Flux;
///
/// let (sender, receiver) = std::sync::mpsc::channel();
/// let subscriber = Subscriber::new()
///     .on_subscribe(|subscription| subscription.request(2))
///     .on_next(move |n| sender.send(n).unwrap())
///     .on_error(|error| eprintln!("{error}"));
/// Flux::range(1, 100).subscribe_with(subscriber).dispose();
/// assert_eq!(receiver.iter().collect::<Vec<_>>(), [1, 2]);
/// ```
#[must_use]
pub struct Subscriber<T> {
    on_next: Box<dyn FnMut(T) + Send>,
    rest: Rest,
}

/// The parts of a subscriber that see no values.
#[derive(Default)]
struct Rest {
    on_subscribe: Option<Box<dyn FnOnce(Subscription) + Send>>,
    endings: Endings,
    context: Option<Context>,
}

#[derive(Default)]
struct Endings {
    on_error: Option<Box<dyn FnOnce(Error) + Send>>,
    on_complete: Option<Box<dyn FnOnce() + Send>>,
}

impl<T> Subscriber<T> {
    /// A subscriber that asks for every value and drops it.
    ///
    /// ```
    /// # use tokio_flux::{Flux, types::Subscriber};
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let numbers = Flux::range(1, 3).do_on_next(move |&n| sender.send(n).unwrap());
    /// numbers.subscribe_with(Subscriber::new());
    /// assert_eq!(seen.iter().count(), 3);
    /// ```
    pub fn new() -> Self {
        Self {
            on_next: Box::new(|_| {}),
            rest: Rest::default(),
        }
    }

    /// Receives the [`Subscription`] first of all.
    ///
    /// Values then come only as they are requested.
    ///
    /// ```
    /// # use tokio_flux::{Flux, types::Subscriber};
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let subscriber = Subscriber::new().on_subscribe(|subscription| subscription.request(1));
    /// Flux::just(7).subscribe_with(subscriber.on_next(move |n| sender.send(n).unwrap()));
    /// assert_eq!(seen.recv()?, 7);
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    #[doc(alias = "onSubscribe")]
    pub fn on_subscribe(mut self, callback: impl FnOnce(Subscription) + Send + 'static) -> Self {
        self.rest.on_subscribe = Some(Box::new(callback));
        self
    }

    /// Receives each value.
    ///
    /// ```
    /// # use tokio_flux::{Flux, types::Subscriber};
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// Flux::range(1, 2).subscribe_with(Subscriber::new().on_next(move |n| sender.send(n).unwrap()));
    /// assert_eq!(seen.iter().collect::<Vec<_>>(), [1, 2]);
    /// ```
    #[doc(alias = "onNext")]
    pub fn on_next(mut self, callback: impl FnMut(T) + Send + 'static) -> Self {
        self.on_next = Box::new(callback);
        self
    }

    /// Receives the error, which otherwise goes to [`on_error_dropped`](hooks::on_error_dropped).
    ///
    /// ```
    /// # use tokio_flux::{Flux, types::Subscriber};
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let subscriber = Subscriber::new().on_error(move |error| sender.send(error).unwrap());
    /// Flux::<u8>::error("lost").subscribe_with(subscriber);
    /// assert_eq!(seen.recv()?.to_string(), "lost");
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    #[doc(alias = "onError")]
    pub fn on_error(mut self, callback: impl FnOnce(Error) + Send + 'static) -> Self {
        self.rest.endings.on_error = Some(Box::new(callback));
        self
    }

    /// Is called on completion.
    ///
    /// ```
    /// # use tokio_flux::{Flux, types::Subscriber};
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// Flux::just(7).subscribe_with(Subscriber::new().on_complete(move || sender.send("done").unwrap()));
    /// assert_eq!(seen.recv()?, "done");
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    #[doc(alias = "onComplete")]
    pub fn on_complete(mut self, callback: impl FnOnce() + Send + 'static) -> Self {
        self.rest.endings.on_complete = Some(Box::new(callback));
        self
    }

    /// Runs the pipeline and the callbacks under `context`, in place of the current one.
    ///
    /// ```
    /// # use tokio_flux::{Context, Flux, types::Subscriber};
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let note = move |()| sender.send(Context::current().get::<&str>().copied()).unwrap();
    /// Flux::just(()).subscribe_with(Subscriber::new().on_next(note).context(Context::new().with("acme")));
    /// assert_eq!(seen.recv()?, Some("acme"));
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    pub fn context(mut self, context: Context) -> Self {
        self.rest.context = Some(context);
        self
    }
}

impl<T> Default for Subscriber<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for Subscriber<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subscriber").finish_non_exhaustive()
    }
}

/// Lets a [`Subscriber`] ask for values, or leave, from any thread.
#[derive(Clone, Debug)]
pub struct Subscription {
    demand: Arc<Demand>,
    task: Disposable,
}

impl Subscription {
    /// Asks for `values` more.
    ///
    /// `u64::MAX` lifts the limit. An ending needs no request. To find it, the pipeline is read one
    /// value ahead of demand.
    ///
    /// ```
    /// # use tokio_flux::{Flux, types::Subscriber};
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// let subscriber = Subscriber::new().on_subscribe(|subscription| subscription.request(2));
    /// Flux::range(1, 2).subscribe_with(subscriber.on_next(move |n| sender.send(n).unwrap()));
    /// assert_eq!(seen.iter().collect::<Vec<_>>(), [1, 2]);
    /// ```
    pub fn request(&self, values: u64) {
        self.demand.request(values);
    }

    /// Cancels the pipeline.
    ///
    /// No further callback starts.
    ///
    /// ```
    /// # use tokio_flux::{Flux, types::Subscriber};
    /// let subscriber = Subscriber::new().on_subscribe(|subscription| subscription.cancel());
    /// assert!(Flux::<u8>::never().subscribe_with(subscriber).is_disposed());
    /// ```
    pub fn cancel(&self) {
        self.task.dispose();
    }
}

#[track_caller]
pub(crate) fn subscribe<P: Publisher>(
    pipeline: Pipeline<P::Item, P>,
    subscriber: Subscriber<P::Item>,
) -> Disposable {
    start(pipeline, subscriber.on_next, subscriber.rest)
}

/// As [`subscribe`], with only a callback for values, which is compiled into the pipeline's loop.
#[track_caller]
pub(crate) fn for_each<P: Publisher>(
    pipeline: Pipeline<P::Item, P>,
    on_next: impl FnMut(P::Item) + Send + 'static,
) -> Disposable {
    start(pipeline, on_next, Rest::default())
}

#[track_caller]
fn start<P: Publisher>(
    pipeline: Pipeline<P::Item, P>,
    on_next: impl FnMut(P::Item) + Send + 'static,
    rest: Rest,
) -> Disposable {
    let site = Location::caller();
    let context = rest.context.unwrap_or_else(Context::current);
    context.sync_scope(|| {
        let home = match Home::find_alone() {
            Ok(home) => home,
            Err(error) => {
                rest.endings.end(Err(error));
                return Disposable::finished();
            }
        };
        let demand = Arc::<Demand>::default();
        let pipeline = pipeline.lift(|upstream| {
            Ok(Deliver {
                upstream,
                on_next,
                demand: Arc::clone(&demand),
            })
        });
        let venue = Venue::Home(home.runtime.clone());
        let (mut recipe, mut running) = (Some((pipeline, home)), None);
        let poll: Poller = Box::new(move |cx| {
            if let Some((pipeline, home)) = recipe.take() {
                running = Some(pipeline.start(Ok(home)));
            }
            running
                .as_mut()
                .map_or(Poll::Pending, |running| running.poll(cx))
        });
        let reader = Reader {
            endings: Mutex::new(rest.endings),
            demand: Arc::clone(&demand),
        };
        let task = Task::new(reader, poll, venue, site);
        let disposable = Disposable::owning(&task);
        match rest.on_subscribe {
            Some(on_subscribe) => {
                let subscription = Subscription {
                    demand,
                    task: disposable.clone(),
                };
                if let Err(panic) = crate::error::catch(|| on_subscribe(subscription)) {
                    task.fail(panic);
                }
            }
            None => demand.request(u64::MAX),
        }
        task.run_here();
        disposable
    })
}

type Poller = Box<dyn FnMut(&mut task::Context<'_>) -> Poll<Next<Infallible>> + Send>;

/// The task that waits for a subscription's ending.
struct Reader {
    endings: Mutex<Endings>,
    demand: Arc<Demand>,
}

impl Reader {
    fn take_endings(&self) -> Endings {
        std::mem::take(&mut self.endings.lock())
    }
}

impl Work for Reader {
    type State = Poller;
    type Output = ();

    fn poll(
        task: &Task<Self>,
        poll: &mut Poller,
        cx: &mut task::Context<'_>,
    ) -> Poll<Result<(), Error>> {
        // Called here and not from `finish`, so that the callbacks have the context.
        let ending = ready!(poll(cx)).transpose().map(drop);
        task.work.take_endings().end(ending);
        Poll::Ready(Ok(()))
    }

    fn finish(task: &Task<Self>, outcome: Result<(), Error>) {
        task.work.take_endings().end(outcome);
    }

    fn stopped(&self, cancelled: bool) {
        self.demand.cancel();
        if cancelled {
            hooks::contain(|| drop(self.take_endings()));
        }
    }
}

impl Endings {
    fn end(self, ending: Result<(), Error>) {
        hooks::contain(|| match (ending, self.on_error) {
            (Ok(()), _) => self.on_complete.map_or((), |on_complete| on_complete()),
            (Err(error), Some(on_error)) => on_error(error),
            (Err(error), None) => hooks::error_dropped(error),
        });
    }
}
