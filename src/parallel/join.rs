//! Bringing the rails back together.

use std::cmp::Ordering;
use std::future::ready;
use std::sync::Arc;
use std::task::Poll;

use futures::{StreamExt, stream};

use super::gather::gather;
use super::split::{Dealing, Split};
use super::{ParallelFlux, Rails};
use crate::error::{Error, catch};
use crate::operator::combine::sorted::{Among, sorted};
use crate::operator::filter::Then;
use crate::operator::reduce::Collect;
use crate::operator::step::Stepped;
use crate::stage::{
    Closed, Composed, Content, Count, Env, Erased, Place, Publisher, Source, Stage, Subscribe,
};
use crate::{Disposable, Flux, FluxOnce, Mono};

/// The Flux of what the rails `T` of `P` make together, with the help of `A`.
type Joined<U, P, T, A = ()> = Flux<U, JoinedRecipe<U, P, T, A>>;
type JoinedRecipe<U, P, T, A = ()> = Composed<P, (Rails<<P as Publisher>::Item, T>, A), U>;
type Group<T> = (usize, FluxOnce<T>);

impl<T: Send + 'static, P: Publisher> ParallelFlux<T, P> {
    /// Merges the rails, and emits their values as they come. It is a guard.
    ///
    /// ```
    /// # use tokio_flux::{Flux, schedulers};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let doubled = Flux::range(1, 3).parallel().run_on(schedulers::parallel()).map(|n| n * 2);
    /// assert_eq!(doubled.sequential().collect_sorted_list().await?, [2, 4, 6]);
    /// # Ok(()) }
    /// ```
    pub fn sequential(self) -> Joined<T, P, T> {
        self.join((), |upstream, (rails, ()), env| {
            merged(upstream, rails, Dealing::Free, env, gather)
        })
    }

    /// Merges rails that are each in the order of `compare` into one Flux in that order.
    ///
    /// Each rail has its values in source order, so after [`index`](Flux::index) this restores that.
    /// It is a guard, and waits for a value from every rail before it emits the least.
    ///
    /// ```
    /// # use tokio_flux::{Flux, schedulers};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let rails = Flux::from_iter(["a", "b", "c"]).index().parallel().run_on(schedulers::parallel());
    /// let loud = rails.map(|(i, word)| (i, word.to_uppercase())).ordered(|a, b| a.0.cmp(&b.0));
    /// assert_eq!(loud.map(|(_, word)| word).collect_list().await?, ["A", "B", "C"]);
    /// # Ok(()) }
    /// ```
    pub fn ordered<F>(self, compare: F) -> Joined<T, P, T, F>
    where
        F: FnMut(&T, &T) -> Ordering + Send + 'static,
    {
        self.join(compare, |upstream, (rails, compare), env| {
            merged(upstream, rails, Dealing::Ordered, env, |rails, env| {
                least_of(rails, env, compare)
            })
        })
    }

    /// Sorts each rail where it runs, and merges them. It is a guard, and holds all the values.
    ///
    /// ```
    /// # use tokio_flux::{Flux, schedulers};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let sorted = Flux::from_iter([3, 1, 2]).parallel().run_on(schedulers::parallel()).sorted(i32::cmp);
    /// assert_eq!(sorted.collect_list().await?, [1, 2, 3]);
    /// # Ok(()) }
    /// ```
    pub fn sorted<F>(self, compare: F) -> Joined<T, P, T, Arc<F>>
    where
        F: Fn(&T, &T) -> Ordering + Send + Sync + 'static,
    {
        let compare = Arc::new(compare);
        let sorted = self.each(Arc::clone(&compare), |rail, compare| {
            rail.sort_by(move |a, b| compare(a, b))
        });
        sorted.join(compare, |upstream, (rails, compare), env| {
            merged(upstream, rails, Dealing::Free, env, |rails, env| {
                least_of(rails, env, move |a, b| compare(a, b))
            })
        })
    }

    /// As [`sorted`](Self::sorted), into one list.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::from_iter([3, 1, 2]).parallel().collect_sorted_list(i32::cmp).await?, [1, 2, 3]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "collectSortedList")]
    pub fn collect_sorted_list<F>(
        self,
        compare: F,
    ) -> Mono<Vec<T>, Stepped<JoinedRecipe<T, P, T, Arc<F>>, Collect<Vec<T>>>>
    where
        F: Fn(&T, &T) -> Ordering + Send + Sync + 'static,
    {
        self.sorted(compare).collect_list()
    }

    /// Reduces each rail where it runs, and then their results, which it gives unless there are none.
    ///
    /// Values come to `f` in no fixed order.
    ///
    /// ```
    /// # use tokio_flux::{Flux, schedulers};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 100).parallel().run_on(schedulers::parallel()).reduce(i32::max).await?, Some(100));
    /// # Ok(()) }
    /// ```
    pub fn reduce<F>(self, f: F) -> Mono<Option<T>, JoinedRecipe<Option<T>, P, T, Arc<F>>>
    where
        F: Fn(T, T) -> T + Send + Sync + 'static,
    {
        let f = Arc::new(f);
        let reduced = self.each(Arc::clone(&f), |rail, f| {
            rail.reduce(move |a, b| f(a, b)).flux_some()
        });
        let all = reduced.join(f, |upstream, (rails, f), env| {
            let source = Flux::new(upstream);
            let results = ParallelFlux { source, rails }.sequential();
            results.reduce(move |a, b| f(a, b)).stage(env)
        });
        all.into_mono()
    }

    /// Drops every value where its rail runs, and gives `()` when all rails have completed.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert!(Flux::range(1, 3).parallel().try_map(|_| Err::<u8, _>("lost")).then().await.is_err());
    /// # Ok(()) }
    /// ```
    pub fn then(self) -> Mono<(), Stepped<JoinedRecipe<T, P, T>, Then<()>>> {
        self.transform_groups(|_, rail| rail.ignore_elements())
            .sequential()
            .then()
    }

    /// Starts the rails, and calls `on_next` with each value where its rail runs.
    ///
    /// ```
    /// # use tokio_flux::{Flux, schedulers};
    /// let (sender, seen) = std::sync::mpsc::channel();
    /// Flux::range(1, 3).parallel().run_on(schedulers::parallel()).subscribe(move |n| sender.send(n).unwrap());
    /// assert_eq!(seen.iter().take(3).sum::<i32>(), 6);
    /// ```
    #[track_caller]
    pub fn subscribe(self, on_next: impl Fn(T) + Send + Sync + 'static) -> Disposable {
        self.map(on_next).then().subscribe(drop)
    }

    /// Emits each rail as a Flux, with its index. Upstream is cancelled when all have been dropped.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let counts = Flux::range(1, 100).parallel_with(4).groups().flat_map(|(_, rail)| rail.count());
    /// assert_eq!(counts.fold(0, |sum, count| sum + count).await?, 100);
    /// # Ok(()) }
    /// ```
    pub fn groups(self) -> Joined<Group<T>, P, T> {
        self.join((), |upstream, (rails, ()), env| {
            let split = split(upstream, rails.count, Dealing::Free, env);
            let groups = (0..rails.count).map(move |index| Ok((index, rails.make(&split, index))));
            Stage::guard(stream::iter(groups), Place::Unplaced, Count::Many, env)
        })
    }

    fn join<A, U>(
        self,
        arguments: A,
        join: Subscribe<P, (Rails<P::Item, T>, A), U>,
    ) -> Joined<U, P, T, A>
    where
        A: Send + 'static,
        U: Send + 'static,
    {
        self.source
            .try_compose(self.rails.checked().map(|rails| (rails, arguments)), join)
    }
}

impl<S: Send + 'static, T> Rails<S, T> {
    fn make(&self, split: &Arc<Split<S>>, index: usize) -> FluxOnce<T> {
        (self.chain)(index, Flux::new(split.rail(index)).boxed_once())
    }
}

/// Subscribes to `upstream`. Users' code there runs in a task, as it would before a `publish_on`.
fn split<P: Publisher>(
    upstream: P,
    rails: usize,
    dealing: Dealing,
    env: Env<'_>,
) -> Arc<Split<P::Item>> {
    let stage = env.close(upstream);
    let stage = if stage.content == Content::Passive {
        stage
    } else {
        stage.run_ahead(env)
    };
    Split::new(stage.into_stream(), rails, dealing)
}

fn merged<P: Publisher, T: Send + 'static>(
    upstream: P,
    rails: Rails<P::Item, T>,
    dealing: Dealing,
    env: Env<'_>,
    merge: impl FnOnce(Vec<FluxOnce<T>>, Env<'_>) -> Closed<T>,
) -> Erased<T> {
    let closing = Closing(split(upstream, rails.count, dealing, env));
    let rail_env = env.keep_for_inners();
    let make = |index| {
        let rail = rails.make(&closing.0, index);
        rail.compose(Arc::clone(&closing.0), hold_back).boxed_once()
    };
    let start = || merge((0..rails.count).map(make).collect(), rail_env.get());
    let mut merged = catch(start).unwrap_or_else(Closed::failed);
    let joined = stream::poll_fn(move |cx| match merged.poll(cx) {
        Poll::Ready(None) => Poll::Ready(closing.error().map(Err)),
        next => next,
    });
    Stage::guard(joined, Place::Unplaced, Count::Many, env)
}

/// Makes upstream's error a rail's completion, so that it does not cut the other rails short.
fn hold_back<P: Publisher, S: Send + 'static>(
    rail: P,
    split: Arc<Split<S>>,
    env: Env<'_>,
) -> Erased<P::Item> {
    let goes_on = move |next: &Result<_, _>| {
        ready(!next.as_ref().is_err_and(|error| split.holds_back(error)))
    };
    let stage = rail.subscribe(env).in_turn();
    stage.with(|rail| rail.take_while(goes_on)).erase()
}

fn least_of<T, F>(rails: Vec<FluxOnce<T>>, env: Env<'_>, compare: F) -> Closed<T>
where
    T: Send + 'static,
    F: FnMut(&T, &T) -> Ordering + Send + 'static,
{
    sorted(rails, Among::All, compare, env)
}

/// Cancels upstream with the reader, and not only when the last rail has stopped.
struct Closing<S>(Arc<Split<S>>);

impl<S> Closing<S> {
    fn error(&self) -> Option<Error> {
        self.0.close().map(|error| error.copy())
    }
}

impl<S> Drop for Closing<S> {
    fn drop(&mut self) {
        self.0.close();
    }
}
