//! What goes between the operators of a case.

use std::cell::RefCell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::task::Poll;

use fastrand::Rng;
use futures::{StreamExt, stream};
use tokio_flux::{Flux, Mono, Scheduler, schedulers};

pub(crate) enum Rig {
    Plain,
    /// Hops to other threads, and `Pending`s that wait for nothing.
    Shaken(RefCell<Rng>),
}

impl Rig {
    pub(crate) fn shaken(case: &str, seed: u64) -> Self {
        let mut hasher = DefaultHasher::new();
        (case, seed).hash(&mut hasher);
        Self::Shaken(RefCell::new(Rng::with_seed(hasher.finish())))
    }

    pub(crate) fn after<T: Send + 'static>(&self, flux: Flux<T>) -> Flux<T> {
        let Self::Shaken(rng) = self else { return flux };
        let mut rng = rng.borrow_mut();
        let scheduler = rng
            .choice([
                schedulers::parallel,
                schedulers::single,
                schedulers::bounded_elastic as fn() -> Scheduler,
            ])
            .unwrap()();
        match rng.u8(..5) {
            0 => flux.publish_on(scheduler).map(|value| value).boxed(),
            1 => flux.map(|value| value).subscribe_on(scheduler).boxed(),
            2 | 3 => with_pauses(flux, rng.fork()),
            _ => flux,
        }
    }

    pub(crate) fn after_mono<T: Send + 'static>(&self, mono: Mono<T>) -> Mono<T> {
        match self {
            Self::Plain => mono,
            Self::Shaken(_) => self.after(mono.flux()).single().boxed(),
        }
    }
}

fn with_pauses<T: Send + 'static>(flux: Flux<T>, mut rng: Rng) -> Flux<T> {
    let paused = move || {
        let mut flux = flux.into_stream();
        Flux::from_try_stream(stream::poll_fn(move |cx| {
            if rng.bool() {
                return flux.poll_next_unpin(cx);
            }
            cx.waker().wake_by_ref();
            Poll::Pending
        }))
    };
    Flux::defer(paused).boxed()
}
