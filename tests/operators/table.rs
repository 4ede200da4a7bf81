//! Takes every row of [`rows`](crate::rows) through the faults that any operator may meet.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::fs;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::{FutureExt, Stream};
use tokio::time::{sleep, timeout};
use tokio_flux::{Error, ErrorKind, Flux, FluxOnce, Mono, MonoOnce, Publisher};

use crate::probe::{Item, alive, alone, item, made, probe, reported, reset};
use crate::rows::{flux_rows, mono_rows};
use crate::support::{HOUR, here, ms, run_paused};

/// An operator in a pipeline. It is the first method that the text calls.
#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub(crate) text: &'static str,
    pub(crate) quirks: &'static [Quirk],
    pub(crate) build: fn(Flux<Item>) -> Output,
}

#[derive(PartialEq)]
pub(crate) enum Quirk {
    /// It turns upstream's error into a value or completion.
    Recovers,
    /// It reads upstream to its end, whatever the reader does.
    Drains,
    /// It begins a chain or chooses a scheduler, so no `publish_on` before it places what follows.
    Unplaces,
    /// It needs a thread, which holds the paused clock only with the feature `test-util`.
    Blocks,
}

/// A value as text, and whether that was made on `pool`.
type Shown = (String, bool);

pub(crate) enum Output {
    Flux(Pin<Box<FluxOnce<Shown>>>),
    Mono(Pin<Box<MonoOnce<Shown>>>),
}

fn show(value: impl Debug) -> Shown {
    (format!("{value:?}"), here() == "pool")
}

impl<T: Debug + Send + 'static, P: Publisher<Item = T>> From<Flux<T, P>> for Output {
    fn from(flux: Flux<T, P>) -> Self {
        Self::Flux(Box::pin(flux.boxed_once().map(show).boxed_once()))
    }
}

impl<T: Debug + Send + 'static, P: Publisher<Item = T>> From<Mono<T, P>> for Output {
    fn from(mono: Mono<T, P>) -> Self {
        Self::Mono(Box::pin(mono.boxed_once().map(show).boxed_once()))
    }
}

#[derive(Debug, Default)]
struct Trace {
    values: Vec<String>,
    all_on_pool: bool,
    error: Option<ErrorKind>,
    polls: usize,
    calls: usize,
    reported: Vec<ErrorKind>,
}

impl Output {
    /// Polls once, and says whether that was the ending.
    fn poll(&mut self, trace: &mut Trace, cx: &mut Context<'_>) -> Poll<bool> {
        trace.polls += 1;
        let (next, is_mono) = match self {
            Self::Flux(flux) => (flux.as_mut().poll_next(cx), false),
            Self::Mono(mono) => (mono.as_mut().poll(cx).map(Some), true),
        };
        next.map(|next| match next.transpose() {
            Ok(Some((value, on_pool))) => {
                trace.values.push(value);
                trace.all_on_pool &= on_pool;
                is_mono
            }
            ending => {
                trace.error = ending.err().map(|error| error.kind());
                true
            }
        })
    }

    /// Reads up to the ending, or for `polls` polls. It says whether it came to the ending.
    async fn read(&mut self, trace: &mut Trace, polls: usize) -> bool {
        let read = poll_fn(|cx| {
            while trace.polls < polls {
                match self.poll(trace, cx) {
                    Poll::Pending if trace.polls < polls => return Poll::Pending,
                    Poll::Ready(true) => return Poll::Ready(true),
                    _ => {}
                }
            }
            Poll::Ready(false)
        });
        timeout(HOUR, read).await.expect("it hung")
    }

    /// A Flux stays ended, and a Mono says that it has been misused.
    fn assert_ended(&mut self) {
        let error = matches!(self, Self::Mono(_)).then_some(ErrorKind::Invalid);
        for _ in 0..2 {
            let mut after = Trace::default();
            let ended = poll_fn(|cx| self.poll(&mut after, cx)).now_or_never();
            assert_eq!(
                (ended, after.values.len(), after.error),
                (Some(true), 0, error)
            );
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Pace {
    Ready,
    Yielding,
    Timed,
}

/// Emits `count` items, and then fails or completes.
fn upstream(pace: Pace, count: i32, fails: bool) -> Flux<Item> {
    let steps = Flux::range(0, count + 1).map_async(move |n| async move {
        match pace {
            Pace::Ready => {}
            Pace::Yielding => tokio::task::yield_now().await,
            Pace::Timed => sleep(ms(10)).await,
        }
        n
    });
    let items = steps.take_while(move |&n| n < count || fails);
    let check = move |n| (n < count).then(|| item(n)).ok_or(Error::msg("broken"));
    items.try_map(check).boxed()
}

impl Row {
    fn name(&self) -> &str {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let mut calls = self.text.split('(').filter_map(|before| {
            let start = before.trim_end_matches(is_word);
            start.ends_with(['.', ':']).then(|| &before[start.len()..])
        });
        calls.next().unwrap()
    }

    fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }

    /// Reads for up to `polls` polls, and checks that a drop stops upstream and frees every item.
    async fn run(&self, upstream: Flux<Item>, polls: usize, panics_at: Option<usize>) -> Trace {
        reset();
        probe(|probe| probe.panics_at = panics_at);
        let mut trace = Trace {
            all_on_pool: true,
            ..Trace::default()
        };
        let mut output = (self.build)(upstream);
        if output.read(&mut trace, polls).await {
            output.assert_ended();
        }
        drop(output);
        sleep(ms(1)).await;
        let before = made();
        sleep(ms(1000)).await;
        assert!(self.has(Quirk::Drains) || made() == before, "it went on");
        assert_eq!(alive(), 0, "items were left after {trace:?}");
        (trace.calls, trace.reported) = (probe(|probe| probe.calls), reported());
        trace
    }

    async fn completes(&self, pace: Pace) -> Trace {
        let trace = self.run(upstream(pace, 4, false), usize::MAX, None).await;
        assert_eq!((trace.error, &*trace.reported), (None, &[][..]));
        trace
    }

    async fn meets_an_error(&self, pace: Pace, whole: &Trace) {
        for count in [0, 4] {
            let trace = self
                .run(upstream(pace, count, true), usize::MAX, None)
                .await;
            if self.has(Quirk::Recovers) {
                assert_eq!((trace.error, &*trace.reported), (None, &[][..]));
            } else if trace.error.is_some() {
                assert_eq!(
                    (trace.error, &*trace.reported),
                    (Some(ErrorKind::Failed), &[][..])
                );
            } else {
                assert!(count > 0 && trace.values == whole.values, "lost: {trace:?}");
                assert!(trace.reported.len() <= 1, "{trace:?}");
            }
        }
    }

    /// Each call panics in turn. That is the ending, unless there is another or the reader has left.
    async fn meets_a_panic(&self, pace: Pace) {
        for (fails, polls) in [(false, usize::MAX), (true, usize::MAX), (false, 1)] {
            let calls = self.run(upstream(pace, 4, fails), polls, None).await.calls;
            for call in 0..calls {
                let trace = self.run(upstream(pace, 4, fails), polls, Some(call)).await;
                let errors = trace.error.iter().chain(&trace.reported);
                let panics = errors.filter(|&&kind| kind == ErrorKind::Panicked).count();
                assert_eq!(panics, 1, "call {call}, failing {fails}: {trace:?}");
                let is_too_late = fails || polls == 1 || self.name() == "do_after_terminate";
                assert!(
                    is_too_late || trace.reported.is_empty(),
                    "call {call}: {trace:?}"
                );
            }
        }
    }

    async fn is_dropped_at_each_step(&self, pace: Pace, whole: &Trace) {
        for polls in 0..whole.polls {
            let trace = self.run(upstream(pace, 4, false), polls, None).await;
            assert_eq!(trace.reported, [], "dropped after {polls} polls");
        }
    }

    async fn waits_for_a_stalled_reader(&self, pace: Pace) {
        let mut output = (self.build)(upstream(pace, 1500, false));
        output.read(&mut Trace::default(), 3).await;
        let before = made();
        sleep(ms(5000)).await;
        let ahead = made() - before;
        assert!(
            self.has(Quirk::Drains) || ahead <= 600,
            "it ran {ahead} ahead"
        );
        drop(output);
        sleep(ms(1000)).await;
        let is_overflow = |kind| self.has(Quirk::Drains) && kind == ErrorKind::Overflow;
        assert!(reported().into_iter().all(is_overflow));
        assert_eq!(alive(), 0);
    }

    #[cfg(feature = "test-util")]
    async fn is_placed(&self, whole: &Trace) {
        let pool = crate::support::single("pool");
        let placed = upstream(Pace::Timed, 4, false).publish_on(&pool).boxed();
        let trace = self.run(placed, usize::MAX, None).await;
        assert_eq!((&trace.values, trace.error), (&whole.values, whole.error));
        assert_eq!(trace.reported, []);
        assert!(
            self.has(Quirk::Unplaces) || trace.all_on_pool,
            "what follows moved"
        );
        for (is_value_closure, on_pool) in probe(|probe| probe.places.clone()) {
            assert_eq!(
                on_pool, is_value_closure,
                "a closure ran in the wrong place"
            );
        }
    }

    async fn check(&self) {
        if self.has(Quirk::Blocks) && !cfg!(feature = "test-util") {
            return;
        }
        for pace in [Pace::Ready, Pace::Timed] {
            let whole = self.completes(pace).await;
            self.meets_an_error(pace, &whole).await;
            self.meets_a_panic(pace).await;
            self.is_dropped_at_each_step(pace, &whole).await;
        }
        self.waits_for_a_stalled_reader(Pace::Ready).await;
        self.waits_for_a_stalled_reader(Pace::Yielding).await;
        // Only with this feature does a job hold the paused clock.
        #[cfg(feature = "test-util")]
        self.is_placed(&self.completes(Pace::Timed).await).await;
    }
}

#[test]
fn every_operator_keeps_the_promises() {
    alone(|| {
        let fails = |&row: &Row| {
            let check = move || run_paused(async move || row.check().await);
            std::panic::catch_unwind(check).is_err()
        };
        let rows = flux_rows().into_iter().chain(mono_rows());
        let failed = rows
            .filter(fails)
            .inspect(|row| println!("^ {}\n", row.text));
        assert_eq!(failed.map(|row| row.text).collect::<Vec<_>>(), [""; 0]);
    });
}

/// These read a pipeline, and give none.
const READERS: [&str; 12] = [
    "block",
    "block_first",
    "block_first_timeout",
    "block_last",
    "block_last_timeout",
    "block_timeout",
    "into_future_with",
    "into_stream",
    "into_stream_with",
    "subscribe",
    "subscribe_with",
    "to_iterable",
];
/// The hot and parallel operators have tests of their own.
const OTHER_FILES: [&str; 3] = ["share.rs", "connectable.rs", "parallel.rs"];

#[test]
fn the_table_has_every_operator() {
    for (directory, rows) in [("flux", flux_rows()), ("mono", mono_rows())] {
        let mut names = BTreeSet::new();
        for file in fs::read_dir(format!("{}/src/{directory}", env!("CARGO_MANIFEST_DIR"))).unwrap()
        {
            let path = file.unwrap().path();
            if path.is_file() && !OTHER_FILES.iter().any(|other| path.ends_with(other)) {
                let text = fs::read_to_string(path).unwrap();
                let methods = text
                    .lines()
                    .filter_map(|line| line.trim().strip_prefix("pub fn "));
                names.extend(methods.map(|rest| rest.split(['(', '<']).next().unwrap().to_owned()));
            }
        }
        assert!(names.contains("map"));
        // `from_companion` is a method of `Retry`.
        let others = READERS.into_iter().chain(["from_companion"]);
        for name in rows.iter().map(Row::name).chain(others) {
            names.remove(name);
        }
        assert_eq!(names, BTreeSet::new(), "no row for these of {directory}");
    }
}
