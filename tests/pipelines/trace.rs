//! Recording which threads run which closures.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use tokio_flux::{Flux, Mono, Publisher, Scheduler};

use crate::support::{Counter, here, ok, run_threaded, single};

/// Runs `test` on `main`, with a trace and the one-thread schedulers `A` and `B`.
pub(crate) fn traced(test: impl AsyncFnOnce(Trace, &Scheduler, &Scheduler) + Send + 'static) {
    run_threaded(async || test(Trace::default(), &single("A"), &single("B")).await);
}

#[derive(Clone, Default)]
pub(crate) struct Trace(Arc<Mutex<BTreeMap<&'static str, BTreeSet<String>>>>);

impl Trace {
    pub(crate) fn note(&self, label: &'static str) {
        let mut seen = self.0.lock().unwrap();
        seen.entry(label).or_default().insert(here());
    }

    /// A closure that passes its value on.
    pub(crate) fn tap<T>(&self, label: &'static str) -> impl Fn(T) -> T + Clone + use<T> {
        self.then(label, |value| value)
    }

    /// A closure that ignores its value.
    pub(crate) fn sink<T>(&self, label: &'static str) -> impl Fn(T) + Clone + use<T> {
        self.then(label, drop)
    }

    /// A closure that returns `source`.
    pub(crate) fn to<T, S: Clone>(
        &self,
        label: &'static str,
        source: S,
    ) -> impl Fn(T) -> S + Clone + use<T, S> {
        self.then(label, move |_| source.clone())
    }

    pub(crate) fn then<T, U, F: Fn(T) -> U + Clone>(
        &self,
        label: &'static str,
        f: F,
    ) -> impl Fn(T) -> U + Clone + use<T, U, F> {
        let trace = self.clone();
        move |value| {
            trace.note(label);
            f(value)
        }
    }

    /// Three values, with the closure `src` on each.
    pub(crate) fn src(&self) -> Flux<i32, impl Publisher<Item = i32> + Clone + use<>> {
        Flux::range(1, 3).map(self.tap("src"))
    }

    /// A bare `from_callable`.
    pub(crate) fn call(
        &self,
        label: &'static str,
    ) -> Mono<i32, impl Publisher<Item = i32> + Clone + use<>> {
        let call = self.then(label, ok);
        Mono::from_callable(move || call(1))
    }

    /// A `defer` that fails at `try1` and gives a value at `try2`.
    pub(crate) fn flaky(&self) -> Mono<i32> {
        let (trace, tries) = (self.clone(), Counter::default());
        let attempt = move || {
            let first = tries.bump() == 0;
            trace.note(if first { "try1" } else { "try2" });
            Mono::just(1).try_map(move |n| if first { Err("flaky") } else { Ok(n) })
        };
        Mono::defer(attempt).boxed()
    }

    /// Takes what was seen, and compares it with a list such as `"src f: main; g: A"`.
    #[track_caller]
    pub(crate) fn expect(&self, threads: &'static str) {
        let mut expected = BTreeMap::new();
        for (labels, thread) in threads.split("; ").map(|s| s.split_once(": ").unwrap()) {
            let thread = BTreeSet::from([thread.to_owned()]);
            expected.extend(labels.split(' ').map(|label| (label, thread.clone())));
        }
        let seen = std::mem::take(&mut *self.0.lock().unwrap());
        assert_eq!(seen, expected);
    }
}
