use std::sync::{Arc, OnceLock};
use std::{fmt, iter};

use futures::{TryStreamExt, stream};

use super::Hot;
use crate::stage::{Closed, Content, Count, Env, Erased, Publisher, Stage};

/// The recipe of a Mono whose value, once it has one, is kept for good.
pub struct Cached<T>(Arc<Cache<T>>);

struct Cache<T> {
    value: OnceLock<T>,
    source: Hot<T>,
}

impl<T> Cached<T> {
    pub(crate) fn new(source: Hot<T>) -> Self {
        let value = OnceLock::new();
        Self(Arc::new(Cache { value, source }))
    }
}

impl<T: Clone + Send + Sync + 'static> Publisher for Cached<T> {
    type Item = T;
    type Stream = Closed<T>;
    const KNOWN: Option<fn(&Self) -> Option<T>> = Some(|Self(cache)| cache.value.get().cloned());

    fn subscribe(self, env: Env<'_>) -> Erased<T> {
        let Self(cache) = self;
        let stream = if cache.value.get().is_some() {
            // A clone is users' code, which must wait for the first poll.
            let value = iter::once_with(move || cache.value.get().cloned());
            Closed::new(stream::iter(value.flatten().map(Ok)))
        } else {
            let first = cache.source.clone().subscribe(env).into_stream();
            let keep = move |value: &T| _ = cache.value.get_or_init(|| value.clone());
            Closed::new(first.inspect_ok(keep))
        };
        Stage::source(stream, Content::Passive, Count::One)
    }
}

impl<T> Clone for Cached<T> {
    #[inline]
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> fmt::Debug for Cached<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Cached")
    }
}
