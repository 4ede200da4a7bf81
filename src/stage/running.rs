//! A pipeline that has been subscribed to, as its reader holds it.

use std::pin::{Pin, pin};
use std::task::{Context, Poll};

use futures::Stream;

use super::{Closed, Env, Feed, Home, Next, Publisher};
use crate::context::Ambient;
use crate::error::catch;

/// Polls a pipeline's last stage under the context and the home that it started with.
#[derive(Debug)]
pub(crate) struct Running<T> {
    stream: Closed<T>,
    ambient: Ambient,
    /// Set if the reader may have no runtime of its own.
    home: Option<Home>,
    /// It has neither a context nor a home to set.
    is_plain: bool,
}

impl<T> Running<T> {
    /// Keeps the present context for `stream`, if it has any use for one.
    #[inline]
    pub(super) fn here(stream: Closed<T>) -> Self {
        let ambient = match stream {
            Closed::Inline(_) => Ambient::capture(),
            Closed::Remote(_) | Closed::Ended(_) => Ambient::default(),
        };
        Self::new(stream, ambient, None)
    }

    pub(super) fn new(stream: Closed<T>, ambient: Ambient, home: Option<Home>) -> Self {
        Self {
            is_plain: home.is_none() && ambient.is_empty(),
            stream,
            ambient,
            home,
        }
    }

    #[inline(always)]
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Next<T>> {
        let is_set = self.is_set();
        match &mut self.stream {
            Closed::Inline(stream) if is_set => Pin::new(stream).poll_next(cx),
            _ => self.poll_otherwise(cx),
        }
    }

    /// Out of line, so that the reader's loop stays small.
    #[inline(never)]
    fn poll_otherwise(&mut self, cx: &mut Context<'_>) -> Poll<Next<T>> {
        if self.needs_setting() {
            return self.within(|stream| stream.poll(cx));
        }
        self.stream.poll(cx)
    }

    /// Whether the thread has the right context and runtime as it is.
    #[inline(always)]
    fn is_set(&self) -> bool {
        self.is_plain && crate::Context::is_current_empty()
    }

    /// A receiver runs no code of the user's, and has nothing that needs a runtime.
    #[inline(always)]
    fn needs_setting(&self) -> bool {
        matches!(self.stream, Closed::Inline(_)) && !self.is_set()
    }

    #[inline]
    fn within<R>(&mut self, f: impl FnOnce(&mut Closed<T>) -> R) -> R {
        let _entered = self.home.as_ref().map(|home| home.runtime.enter());
        self.ambient.run(|| f(&mut self.stream))
    }
}

impl<T> Drop for Running<T> {
    #[inline]
    fn drop(&mut self) {
        if self.needs_setting() {
            self.within(Closed::cancel);
        }
    }
}

/// Subscribes to a whole pipeline. Without a `home`, a runtime must be entered.
///
/// It is compiled for each prefix of each chain, so it leaves all that it can to others.
#[inline]
pub(super) fn subscribe<P: Publisher>(publisher: P, home: Option<&Home>) -> Closed<P::Item> {
    let env = Env::new(home);
    publisher
        .subscribe(env)
        .with(Feed::into_closed)
        .finish_erased(env)
}

/// Subscribes to an instant pipeline and reads it, with no allocation.
#[inline(always)]
pub(super) fn read_instant<P: Publisher>(
    publisher: P,
    cx: &mut Context<'_>,
) -> Poll<Next<P::Item>> {
    let read = || pin!(publisher.subscribe(Env::new(None)).into_stream()).poll_next(cx);
    catch(read).unwrap_or_else(|panic| Poll::Ready(Some(Err(panic))))
}
