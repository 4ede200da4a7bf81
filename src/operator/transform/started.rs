//! Waiting for the first signal without losing it.

use futures::{StreamExt, stream};

use super::signal::Signal;
use crate::Error;
use crate::context::{Ambient, Scoped};
use crate::hooks::Undelivered;
use crate::stage::{BoxedOnce, Closed, Count, Env, Erased, Place, Publisher, Stage};

/// A running sequence whose first signal has been looked at.
#[derive(Debug)]
pub struct Started<T> {
    first: Option<T>,
    error: Option<Error>,
    /// A copy of `error` until anyone has seen that, since this may be dropped in a hop.
    unseen: Undelivered,
    rest: Closed<T>,
    place: Place,
}

impl<T: Send + 'static> Started<T> {
    pub(crate) fn signal(&mut self) -> Signal<T>
    where
        T: Clone,
    {
        self.unseen.take();
        Signal::of(
            self.first
                .clone()
                .map(Ok)
                .or_else(|| self.error.clone().map(Err)),
        )
    }

    pub(crate) fn unless_failed(mut self) -> Result<BoxedOnce<T>, Error> {
        self.unseen.take();
        match self.error {
            Some(error) => Err(error),
            None => Ok(BoxedOnce::new(self)),
        }
    }
}

impl<T: Send + 'static> Publisher for Started<T> {
    type Item = T;
    type Stream = Closed<T>;

    fn subscribe(self, env: Env<'_>) -> Erased<T> {
        let rest = match self.error {
            Some(error) => Closed::failed(error),
            None => self.rest,
        };
        let whole = stream::iter(self.first.map(Ok)).chain(rest);
        Stage::guard(whole, self.place, Count::Many, env)
    }
}

pub(crate) fn started<P: Publisher>(upstream: P, (): (), env: Env<'_>) -> Erased<Started<P::Item>> {
    let stage = env.close(upstream).counted(Count::One);
    let place = stage.place.clone().past_guard();
    stage.with_guard(env, |mut upstream| {
        stream::once(async move {
            let next = upstream.next().await.transpose();
            Ok(Started {
                error: next.as_ref().err().cloned(),
                unseen: Undelivered::new(next.as_ref().err().cloned()),
                first: next.ok().flatten(),
                // Whoever reads on may be under another context, as a response body is.
                rest: Closed::new(Scoped::new(upstream, Ambient::capture())),
                place,
            })
        })
    })
}
