use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use crate::hooks;
use crate::operator::step::{Flow, Stepped};
use crate::operator::transform::Passive;
use crate::stage::{Env, Erased, Publisher};

/// A value that goes to the callback of [`do_on_discard`](crate::Flux::do_on_discard) if it is
/// dropped. It derefs to the value.
pub struct Tracked<T> {
    /// `None` only once it has been given away.
    value: Option<T>,
    on_discard: Arc<dyn Fn(T) + Send + Sync>,
}

impl<T> Tracked<T> {
    /// Takes the value, which then does not count as discarded.
    ///
    /// ```
    /// # use tokio_flux::Mono;
    /// let tracked = Mono::just(7).do_on_discard(|_| unreachable!()).block()?;
    /// assert_eq!(tracked.into_inner(), 7);
    /// # Ok::<_, tokio_flux::BoxError>(())
    /// ```
    pub fn into_inner(mut self) -> T {
        self.value.take().expect(HELD)
    }
}

const HELD: &str = "it is held for as long as `self` can be reached";

impl<T> Deref for Tracked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect(HELD)
    }
}

impl<T> DerefMut for Tracked<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.value.as_mut().expect(HELD)
    }
}

impl<T> Drop for Tracked<T> {
    fn drop(&mut self) {
        if let Some(value) = self.value.take() {
            hooks::contain(|| (self.on_discard)(value));
        }
    }
}

impl<T: fmt::Debug> fmt::Debug for Tracked<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tracked").field(&**self).finish()
    }
}

pub(crate) fn do_on_discard<P, F>(
    upstream: P,
    callback: F,
    env: Env<'_>,
) -> Erased<Tracked<P::Item>>
where
    P: Publisher,
    F: Fn(P::Item) + Send + Sync + 'static,
{
    let callback: Arc<dyn Fn(P::Item) + Send + Sync> = Arc::new(callback);
    let track = move |value| {
        Flow::Emit(Tracked {
            value: Some(value),
            on_discard: Arc::clone(&callback),
        })
    };
    Stepped::new(upstream, Passive(track))
        .subscribe(env)
        .erase()
}
