use std::cmp::Ordering;
use std::collections::HashMap;
use std::hash::Hash;
use std::marker::PhantomData;

use super::Flux;
use crate::Mono;
use crate::operator::filter::First;
use crate::operator::reduce::{Collect, Fold, Reduce, Search, Tally};
use crate::operator::step::Stepped;
use crate::operator::transform::Converted;
use crate::stage::{Composed, Publisher, Source};
use crate::types::Flow;

type Multimap<K, T> = HashMap<K, Vec<T>>;

/// # Reducing
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Folds the values into `seed` with `f`.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 4).fold(0, |sum, n| sum + n).await?, 10);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "try_fold")]
    #[inline]
    pub fn fold<A, F>(self, seed: A, f: F) -> Mono<A, Stepped<P, Fold<A, F>>>
    where
        F: FnMut(A, T) -> A + Send + 'static,
        A: Send + 'static,
    {
        self.reduce_by(Fold::new(seed, f))
    }

    /// Counts the values.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(10, 3).count().await?, 3);
    /// # Ok(()) }
    /// ```
    pub fn count(self) -> Mono<usize, Stepped<P, Tally>> {
        self.reduce_by(Tally)
    }

    /// Collects all of the values, however many there are.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 3).collect_list().await?, [1, 2, 3]);
    /// # Ok(()) }
    /// ```
    #[doc(alias("collectList", "try_collect"))]
    pub fn collect_list(self) -> Mono<Vec<T>, Stepped<P, Collect<Vec<T>>>> {
        self.collect()
    }

    /// Collects all of the values into a `C`, however many there are.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::from_iter(['o', 'k']).collect::<String>().await?, "ok");
    /// # Ok(()) }
    /// ```
    pub fn collect<C>(self) -> Mono<C, Stepped<P, Collect<C>>>
    where
        C: Default + Extend<T> + Send + 'static,
    {
        self.reduce_by(Collect(PhantomData))
    }

    /// Collects all of the values, in ascending order.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::from_iter([2, 3, 1]).collect_sorted_list().await?, [1, 2, 3]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "collectSortedList")]
    pub fn collect_sorted_list(self) -> Mono<Vec<T>, Composed<P, (), Vec<T>>>
    where
        T: Ord,
    {
        self.compose((), |upstream, (), env| {
            Flux::new(upstream)
                .collect_sorted_list_by(T::cmp)
                .stage(env)
        })
        .into_mono()
    }

    /// Collects all of the values, in the order of `compare`.
    ///
    /// Equal values keep their order.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let words = Flux::from_iter(["bb", "c", "a"]).collect_sorted_list_by(|a, b| a.len().cmp(&b.len()));
    /// assert_eq!(words.await?, ["c", "a", "bb"]);
    /// # Ok(()) }
    /// ```
    pub fn collect_sorted_list_by<F>(self, compare: F) -> Mono<Vec<T>, Composed<P, F, Vec<T>>>
    where
        F: FnMut(&T, &T) -> Ordering + Send + 'static,
    {
        let sorted = self.compose(compare, |upstream, compare, env| {
            let sort = |mut list: Vec<T>| {
                list.sort_by(compare);
                list
            };
            Flux::new(upstream).collect_list().map(sort).stage(env)
        });
        sorted.into_mono()
    }

    /// Collects the values by their key.
    ///
    /// A later value replaces an earlier one.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let by_length = Flux::from_iter(["a", "bb", "c"]).collect_map(|word| word.len()).await?;
    /// assert_eq!((by_length[&1], by_length[&2]), ("c", "bb"));
    /// # Ok(()) }
    /// ```
    #[doc(alias = "collectMap")]
    pub fn collect_map<K, F>(self, key: F) -> Mono<HashMap<K, T>, Composed<P, F, HashMap<K, T>>>
    where
        F: FnMut(&T) -> K + Send + 'static,
        K: Hash + Eq + Send + 'static,
    {
        let map = self.compose(key, |upstream, mut key, env| {
            Flux::new(upstream)
                .map(move |value| (key(&value), value))
                .collect()
                .stage(env)
        });
        map.into_mono()
    }

    /// Collects all of the values into one list for each key.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let by_length = Flux::from_iter(["a", "bb", "c"]).collect_multimap(|word| word.len()).await?;
    /// assert_eq!(by_length[&1], ["a", "c"]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "collectMultimap")]
    pub fn collect_multimap<K, F>(
        self,
        key: F,
    ) -> Mono<Multimap<K, T>, Composed<P, F, Multimap<K, T>>>
    where
        F: FnMut(&T) -> K + Send + 'static,
        K: Hash + Eq + Send + 'static,
    {
        let map = self.compose(key, |upstream, mut key, env| {
            let add = move |mut map: Multimap<K, T>, value| {
                map.entry(key(&value)).or_default().push(value);
                map
            };
            Flux::new(upstream).fold(HashMap::new(), add).stage(env)
        });
        map.into_mono()
    }

    /// Folds the values into the first with `f`, and gives `None` if there is none.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::from_iter([2, 3, 1]).reduce(i32::max).await?, Some(3));
    /// # Ok(()) }
    /// ```
    #[inline]
    pub fn reduce<F>(self, f: F) -> Mono<Option<T>, Stepped<P, Reduce<F>>>
    where
        F: FnMut(T, T) -> T + Send + 'static,
    {
        self.reduce_by(Reduce(f))
    }

    /// As [`fold`](Self::fold), with a seed that is made at each subscription.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let text = Flux::from_iter(["a", "b"]).reduce_with(String::new, |text, word| text + word);
    /// assert_eq!(text.await?, "ab");
    /// # Ok(()) }
    /// ```
    #[doc(alias = "reduceWith")]
    pub fn reduce_with<A, S, F>(self, seed: S, f: F) -> Mono<A, Composed<P, (S, F), A>>
    where
        S: FnOnce() -> A + Send + 'static,
        F: FnMut(A, T) -> A + Send + 'static,
        A: Send + 'static,
    {
        let folded = self.compose((seed, f), |upstream, (seed, mut f), env| {
            let force = |sum: Result<A, S>| sum.unwrap_or_else(|seed| seed());
            Flux::new(upstream)
                .fold(Err(seed), move |sum, value| Ok(f(force(sum), value)))
                .map(force)
                .stage(env)
        });
        folded.into_mono()
    }

    /// Says whether `predicate` accepts every value, and cancels upstream at the first that it refuses.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert!(!Flux::from_iter(1..).all(|&n| n < 10).await?);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "try_all")]
    pub fn all<F>(self, predicate: F) -> Mono<bool, Stepped<P, Search<F>>>
    where
        F: FnMut(&T) -> bool + Send + 'static,
    {
        self.reduce_by(Search {
            predicate,
            decisive: false,
        })
    }

    /// Says whether `predicate` accepts any value, and cancels upstream at the first.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert!(Flux::from_iter(1..).any(|&n| n == 10).await?);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "try_any")]
    pub fn any<F>(self, predicate: F) -> Mono<bool, Stepped<P, Search<F>>>
    where
        F: FnMut(&T) -> bool + Send + 'static,
    {
        self.reduce_by(Search {
            predicate,
            decisive: true,
        })
    }

    /// Says whether any value equals `wanted`, and cancels upstream at the first.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert!(Flux::range(1, 3).has_element(2).await?);
    /// # Ok(()) }
    /// ```
    #[doc(alias("hasElement", "contains"))]
    pub fn has_element(self, wanted: T) -> Mono<bool, Composed<P, T, bool>>
    where
        T: PartialEq,
    {
        self.compose(wanted, |upstream, wanted, env| {
            Flux::new(upstream)
                .any(move |value| *value == wanted)
                .stage(env)
        })
        .into_mono()
    }

    /// Says whether there is any value, and cancels upstream at the first.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert!(Flux::from_iter(1..).has_elements().await?);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "hasElements")]
    pub fn has_elements(self) -> Mono<bool, Converted<Stepped<P, First>, Option<T>, bool>> {
        self.first().convert(|first| Flow::Emit(first.is_some()))
    }
}
