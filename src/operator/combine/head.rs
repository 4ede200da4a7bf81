//! Inputs whose values are taken together, or compared.

use std::task::{Context, Poll};

use crate::Error;
use crate::hooks::Undelivered;
use crate::operator::prefetch::Input;
use crate::operator::share::{Demand, Fork};
use crate::stage::{Env, Next, Source};

/// An input and its next value, which is waiting for those of the others.
pub(super) struct Head<T> {
    pub(super) input: Input<T>,
    pub(super) value: Option<T>,
    demand: Demand,
}

impl<T: Send + 'static> Head<T> {
    pub(super) fn new((input, demand): (Input<T>, Demand)) -> Self {
        let value = None;
        Self {
            input,
            value,
            demand,
        }
    }

    /// Subscribes to `source`, as an input of `fork`.
    pub(super) fn start(source: impl Source<Item = T>, fork: &mut Fork, env: Env<'_>) -> Self {
        Self::new(fork.input(|| Input::start(source, env)))
    }

    /// The same for each of `sources`, which are read in step.
    pub(super) fn start_all<S: Source<Item = T>>(sources: Vec<S>, env: Env<'_>) -> Vec<Self> {
        let mut fork = Fork::default();
        let start = |source| Self::start(source, &mut fork, env);
        sources.into_iter().map(start).collect()
    }

    /// See [`Input::read_ahead`].
    #[inline]
    pub(super) fn read_ahead(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let read = self.demand.poll(cx, |cx| self.input.read_ahead(cx));
        if self.value.is_some() || self.input.has_values() {
            self.demand.meet();
        }
        read
    }

    /// Looks for a value. Returns whether it has one, or still may.
    #[inline]
    pub(super) fn advance(&mut self) -> Result<bool, Error> {
        if self.value.is_some() {
            return Ok(true);
        }
        keep(self.input.poll(), &mut self.value)
    }
}

/// Keeps the `value` that a poll has given. Returns whether there is one, or still may be.
#[inline]
pub(super) fn keep<T>(polled: Poll<Next<T>>, value: &mut Option<T>) -> Result<bool, Error> {
    let Poll::Ready(next) = polled else {
        return Ok(true);
    };
    *value = next.transpose()?;
    Ok(value.is_some())
}

/// Waits for a slow input, unless another is known to have failed.
pub(super) fn wait(errors: impl IntoIterator<Item = Option<Error>>) -> Poll<Error> {
    let first = errors.into_iter().flatten().next();
    first.map_or(Poll::Pending, Poll::Ready)
}

/// Whether there may be another row, given what [`Head::advance`] says of each side. A side that has
/// run out ends it, whatever has become of the others since the last row.
#[inline]
pub(super) fn all_go_on(
    sides: impl IntoIterator<Item = Result<bool, Error>>,
) -> Result<bool, Error> {
    let (mut go_on, mut error) = (true, Undelivered::default());
    for side in sides {
        match side {
            Ok(goes_on) => go_on &= goes_on,
            Err(failure) => error.add(failure),
        }
    }
    if !go_on {
        return Ok(false);
    }
    error.take().map_or(Ok(true), Err)
}
