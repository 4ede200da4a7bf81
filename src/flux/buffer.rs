use std::time::Duration;

use super::Flux;
use super::filter::Itself;
use crate::Mono;
use crate::error::nonzero;
use crate::operator::batch::buffer::{Buffered, GatherOverlapping, Overlapped, gather};
use crate::operator::batch::cut::{self, ByKey, ByPredicate, BySize, Cut, Rule};
use crate::operator::batch::overlap::{self, LastBatches, Overlap, Sliding};
use crate::operator::batch::pause::BySizeOrPause;
use crate::operator::batch::timed::{self, Limits};
use crate::operator::flatten::Spread;
use crate::operator::step::Stepped;
use crate::operator::time::Interval;
use crate::stage::{Composed, Publisher, Source};

/// The recipes that mark where buffers and windows end.
pub(super) type CutOn<P, S, T> = Composed<P, S, Cut<T>>;
pub(super) type CutEvery<P, T> = CutOn<P, Flux<u64, Interval>, T>;
pub(super) type OpenWhen<P, S, F, T> = Composed<P, (S, F), Overlap<T>>;
pub(super) type OpenEvery<P, T> = OpenWhen<P, Flux<u64, Interval>, Duration, T>;

/// # Buffers
///
/// Each holds the batches that are open. Completion emits them, and an error or a drop drops them.
impl<T: Send + 'static, P: Publisher<Item = T>> Flux<T, P> {
    /// Groups the values into batches of `size`.
    ///
    /// It holds one batch. Completion emits a last, shorter one, and an error drops it.
    ///
    /// ```text
    /// upstream  ─1─2─────3─4─────5|
    /// output    ───[1,2]───[3,4]──[5]|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// assert_eq!(Flux::range(1, 3).buffer(2).collect_list().await?, [vec![1, 2], vec![3]]);
    /// # Ok(()) }
    /// ```
    #[doc(alias("chunks", "try_chunks"))]
    pub fn buffer(self, size: usize) -> Flux<Vec<T>, Buffered<Stepped<P, BySize>, T>> {
        self.cut_by_size(size).compose(size, gather)
    }

    /// Groups the values that are ready into batches of up to `size`, and never waits to fill one.
    ///
    /// So batches are large under load and add no delay otherwise. An error comes after its batch.
    ///
    /// ```text
    /// upstream  ─123───4───56|
    /// output    ─[123]─[4]─[56]|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let bursts = Flux::range(1, 3).concat_with(Mono::just(4).delay_element(ms(10)));
    /// assert_eq!(bursts.buffer_ready(100).collect_list().await?, [vec![1, 2, 3], vec![4]]);
    /// # Ok(()) }
    /// ```
    #[doc(alias("ready_chunks", "recv_many"))]
    pub fn buffer_ready(self, size: usize) -> Flux<Vec<T>, Buffered<BySizeOrPause<P>, T>> {
        let size = nonzero("the buffer or window size", size).map(BySize);
        self.try_lift(|upstream| Ok(BySizeOrPause(upstream, size?)))
            .gather()
    }

    /// Emits a batch when it has `size` values, or `limit` after its first.
    ///
    /// It is a guard, and holds one batch. A slow reader slows the source, and never makes it fail.
    ///
    /// ```text
    /// upstream  ─1─2─3───4──────────|
    /// output    ─────[123]────[4]───|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let batches = Flux::interval(ms(10)).take(4).buffer_timeout(100, ms(25));
    /// assert_eq!(batches.collect_list().await?, [vec![0, 1, 2], vec![3]]);
    /// # Ok(()) }
    /// ```
    #[doc(alias("bufferTimeout", "chunks_timeout"))]
    pub fn buffer_timeout(
        self,
        size: usize,
        limit: Duration,
    ) -> Flux<Vec<T>, Composed<P, Limits, Vec<T>>> {
        self.try_compose(Limits::new(size, limit), timed::buffer_timeout)
    }

    /// Emits what has come, if anything, each `period`.
    ///
    /// It is a guard, and holds one period's values.
    ///
    /// ```text
    /// upstream  ─1─2───┆──────┆─3─|
    /// output    ───────[12]───────[3]|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let batches = Flux::interval(ms(10)).take(4).buffer_for(ms(25));
    /// assert_eq!(batches.collect_list().await?, [[0, 1], [2, 3]]);
    /// # Ok(()) }
    /// ```
    pub fn buffer_for(self, period: Duration) -> Flux<Vec<T>, Buffered<CutEvery<P, T>, T>> {
        self.cut_every(period).gather()
    }

    /// Emits what has come, if anything, at each value of `boundary`, and completes with either.
    ///
    /// It is a guard, and holds the values since the last boundary.
    ///
    /// ```text
    /// upstream  ─1─2────3─|
    /// boundary  ─────x─────
    /// output    ─────[12]─[3]|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let batches = Flux::interval(ms(10)).take(4).buffer_on(Flux::interval(ms(35)));
    /// assert_eq!(batches.collect_list().await?, [vec![0, 1, 2], vec![3]]);
    /// # Ok(()) }
    /// ```
    pub fn buffer_on<S: Source>(self, boundary: S) -> Flux<Vec<T>, Buffered<CutOn<P, S, T>, T>> {
        self.compose(boundary, cut::by_boundary).gather()
    }

    /// Ends a batch with each value that `predicate` accepts.
    ///
    /// It holds one batch.
    ///
    /// ```text
    /// upstream  ─a─B─────c─d─E|      capitals are accepted
    /// output    ───[a,B]─────[c,d,E]|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let lines = Flux::from_iter("a;bc;".chars()).buffer_until(|&c| c == ';').map(String::from_iter);
    /// assert_eq!(lines.collect_list().await?, ["a;", "bc;"]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "bufferUntil")]
    pub fn buffer_until<F>(
        self,
        predicate: F,
    ) -> Flux<Vec<T>, Buffered<Stepped<P, ByPredicate<F>>, T>>
    where
        F: FnMut(&T) -> bool + Send + 'static,
    {
        self.step(ByPredicate(Rule::Until, predicate)).gather()
    }

    /// Begins a batch with each value that `predicate` accepts.
    ///
    /// It holds one batch.
    ///
    /// ```text
    /// upstream  ─a─B───c─D─────|     capitals are accepted
    /// output    ───[a]───[B,c]─[D]|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let tags = Flux::from_iter("#a#bc".chars()).buffer_until_before(|&c| c == '#').map(String::from_iter);
    /// assert_eq!(tags.collect_list().await?, ["#a", "#bc"]);
    /// # Ok(()) }
    /// ```
    pub fn buffer_until_before<F>(
        self,
        predicate: F,
    ) -> Flux<Vec<T>, Buffered<Stepped<P, ByPredicate<F>>, T>>
    where
        F: FnMut(&T) -> bool + Send + 'static,
    {
        self.step(ByPredicate(Rule::UntilBefore, predicate))
            .gather()
    }

    /// Ends a batch at each value that `predicate` refuses, and drops that.
    ///
    /// It holds one batch.
    ///
    /// ```text
    /// upstream  ─a─b─X─────X─c|      X is refused
    /// output    ─────[a,b]────[c]|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let words = Flux::from_iter("a  bc".chars()).buffer_while(|&c| c != ' ').map(String::from_iter);
    /// assert_eq!(words.collect_list().await?, ["a", "bc"]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "bufferWhile")]
    pub fn buffer_while<F>(
        self,
        predicate: F,
    ) -> Flux<Vec<T>, Buffered<Stepped<P, ByPredicate<F>>, T>>
    where
        F: FnMut(&T) -> bool + Send + 'static,
    {
        self.step(ByPredicate(Rule::While, predicate)).gather()
    }

    /// Groups each run of equal values.
    ///
    /// It holds one run.
    ///
    /// ```text
    /// upstream  ─1─1─2─────1───|
    /// output    ─────[1,1]─[2]─[1]|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let runs = Flux::from_iter([1, 1, 2]).buffer_until_changed();
    /// assert_eq!(runs.collect_list().await?, [vec![1, 1], vec![2]]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "bufferUntilChanged")]
    pub fn buffer_until_changed(self) -> Flux<Vec<T>, Buffered<Stepped<P, ByKey<Itself<T>>>, T>>
    where
        T: Clone + PartialEq,
    {
        self.buffer_until_changed_by_key(T::clone)
    }

    /// Groups each run of values with equal keys.
    ///
    /// It holds one run.
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let tens = Flux::from_iter([11, 12, 21]).buffer_until_changed_by_key(|n| n / 10);
    /// assert_eq!(tens.collect_list().await?, [vec![11, 12], vec![21]]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "chunk_by")]
    pub fn buffer_until_changed_by_key<K, F>(
        self,
        key: F,
    ) -> Flux<Vec<T>, Buffered<Stepped<P, ByKey<F>>, T>>
    where
        F: FnMut(&T) -> K + Send + 'static,
        K: PartialEq + Send + 'static,
    {
        self.step(ByKey(key)).gather()
    }

    /// Begins a batch of `size` at every `skip`th value.
    ///
    /// It holds the batches that are open.
    ///
    /// ```text
    /// upstream              ─1─2────3────4|
    /// buffer_sliding(2, 1)  ───[12]─[23]─[34][4]|
    /// ```
    ///
    /// ```
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let pairs = Flux::range(1, 3).buffer_sliding(2, 1);
    /// assert_eq!(pairs.collect_list().await?, [vec![1, 2], vec![2, 3], vec![3]]);
    /// # Ok(()) }
    /// ```
    pub fn buffer_sliding(
        self,
        size: usize,
        skip: usize,
    ) -> Flux<Vec<T>, Overlapped<Stepped<P, Sliding>>>
    where
        T: Clone,
    {
        self.open_sliding(size, skip).gather_overlapping()
    }

    /// Begins a batch at each value of `openings`, and emits it when its own source signals.
    ///
    /// `closing` makes that source. It is a guard, holds the batches that are open, and emits empty
    /// ones too. It completes with this Flux, or when `openings` has and no batch is open.
    ///
    /// ```text
    /// upstream  ─1─2─3─4────5|
    /// openings  ──x══════╡
    /// output    ─────────[234]|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::{Flux, Mono};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let batches = Flux::interval(ms(10)).buffer_when(Mono::delay(ms(15)), |()| Mono::delay(ms(20)));
    /// assert_eq!(batches.collect_list().await?, [[1, 2]]);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "bufferWhen")]
    pub fn buffer_when<S, F, E>(
        self,
        openings: S,
        closing: F,
    ) -> Flux<Vec<T>, Overlapped<OpenWhen<P, S, F, T>>>
    where
        S: Source,
        F: FnMut(&S::Item) -> E + Send + 'static,
        E: Source,
        T: Clone,
    {
        self.compose((openings, closing), |upstream, spans, env| {
            overlap::by_spans(upstream, spans, LastBatches::RunTheirCourse, env)
        })
        .gather_overlapping()
    }

    /// Begins a batch at once and then each `period`, and emits it after `span`.
    ///
    /// It is a guard, holds the batches that are open, and emits empty ones too.
    ///
    /// ```text
    /// upstream  ─1─2─3─4─5─6|
    /// spans     ════╡ ════╡
    /// output    ────[12]──[45]|
    /// ```
    ///
    /// ```
    /// # use std::time::Duration;
    /// # fn ms(n: u64) -> Duration { Duration::from_millis(n) }
    /// # use tokio_flux::Flux;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), tokio_flux::BoxError> {
    /// let batches = Flux::interval(ms(10)).take(6).buffer_for_every(ms(25), ms(35));
    /// assert_eq!(batches.first().await?, Some(vec![0, 1]));
    /// # Ok(()) }
    /// ```
    pub fn buffer_for_every(
        self,
        span: Duration,
        period: Duration,
    ) -> Flux<Vec<T>, Overlapped<OpenEvery<P, T>>>
    where
        T: Clone,
    {
        self.open_every(span, period).gather_overlapping()
    }

    pub(super) fn cut_by_size(self, size: usize) -> Flux<Cut<T>, Stepped<P, BySize>> {
        self.try_lift(|upstream| {
            Ok(Stepped::new(
                upstream,
                BySize(nonzero("the buffer or window size", size)?),
            ))
        })
    }

    pub(super) fn cut_every(self, period: Duration) -> Flux<Cut<T>, CutEvery<P, T>> {
        self.try_compose(
            nonzero("period", period).map(Flux::interval),
            cut::by_boundary,
        )
    }

    pub(super) fn open_sliding(
        self,
        size: usize,
        skip: usize,
    ) -> Flux<Overlap<T>, Stepped<P, Sliding>> {
        self.try_lift(|upstream| Ok(Stepped::new(upstream, Sliding::new(size, skip)?)))
    }

    pub(super) fn open_every(
        self,
        span: Duration,
        period: Duration,
    ) -> Flux<Overlap<T>, OpenEvery<P, T>> {
        let openings =
            nonzero("period", period).map(|period| Flux::interval_after(Duration::ZERO, period));
        self.try_compose(
            openings.map(|openings| (openings, span)),
            |upstream, (openings, span), env| {
                let spans = (openings, move |_: &u64| Mono::delay(span));
                overlap::by_spans(upstream, spans, LastBatches::RunTheirCourse, env)
            },
        )
    }
}

impl<T: Send + 'static, P: Publisher<Item = Cut<T>>> Flux<Cut<T>, P> {
    fn gather(self) -> Flux<Vec<T>, Buffered<P, T>> {
        self.compose(0, gather)
    }
}

impl<T: Clone + Send + 'static, P: Publisher<Item = Overlap<T>>> Flux<Overlap<T>, P> {
    fn gather_overlapping(self) -> Flux<Vec<T>, Overlapped<P>> {
        self.step(GatherOverlapping).lift(Spread)
    }
}
