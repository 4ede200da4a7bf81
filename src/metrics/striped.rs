//! Spreading a value over cache lines, so that threads can add to it at once.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;

/// A copy for each thread would be faster still, but an elastic pool may have thousands.
const STRIPES: usize = 16;

static THREADS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static STRIPE: usize = THREADS.fetch_add(1, Relaxed) % STRIPES;
}

/// Copies of a `T`, each made on first use. A thread always adds to the same one, which others may
/// share, and a reader sums them all.
#[derive(Default)]
pub(super) struct Striped<T>([OnceLock<Box<CachePadded<T>>>; STRIPES]);

impl<T: Default> Striped<T> {
    #[inline]
    pub(super) fn local(&self) -> &T {
        self.0[STRIPE.with(|stripe| *stripe)].get_or_init(Box::default)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter().filter_map(|stripe| Some(&***stripe.get()?))
    }
}
