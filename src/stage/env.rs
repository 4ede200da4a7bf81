//! What an operator is told about the pipeline downstream of it.

use super::hop::Prefetch;
use super::{Closed, Erased, Home, Publisher, Target};

/// What lies downstream of the operator that is being subscribed.
#[derive(Clone, Copy, Debug)]
pub struct Env<'a> {
    /// `None` means the current runtime, which is then looked up only if something needs it.
    home: Option<&'a Home>,
    /// The nearest `subscribe_on`.
    pub(crate) subscribe_on: Option<&'a Target>,
    /// Whether a value closure comes before the next guard or `publish_on`.
    pub(super) closure_follows: bool,
    pub(crate) reading: Reading,
}

/// How the values are going to be read.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Reading {
    /// How far a stage may run ahead.
    pub(crate) prefetch: Prefetch,
    /// If they go to a flatten: how many inners must be waiting for it to come to a stop.
    pub(crate) inners: Option<u32>,
}

impl<'a> Env<'a> {
    /// For a whole pipeline, or an inner, which has stages of its own.
    #[inline]
    pub(super) fn new(home: Option<&'a Home>) -> Self {
        Self {
            home,
            subscribe_on: None,
            closure_follows: false,
            reading: Reading::default(),
        }
    }

    /// For a pipeline that belongs to no subscriber.
    pub(crate) fn at(home: &'a Home) -> Self {
        Self::new(Some(home))
    }

    /// For an upstream whose stages may run only `prefetch` ahead.
    pub(crate) fn prefetching(mut self, prefetch: Prefetch) -> Self {
        self.reading.prefetch = prefetch;
        self
    }

    /// See [`Reading::inners`].
    #[inline]
    pub(crate) fn read_by(mut self, inners: Option<usize>) -> Self {
        self.reading.inners = inners.map(|inners| inners.try_into().unwrap_or(u32::MAX));
        self
    }

    /// For the upstream of a value closure.
    #[inline]
    pub(crate) fn before_closure(self) -> Self {
        Self {
            closure_follows: true,
            ..self
        }
    }

    /// For an upstream whose last stage is going to be closed.
    #[inline]
    pub(crate) fn before_close(self) -> Self {
        Self {
            closure_follows: false,
            ..self
        }
    }

    /// For the upstream of a `subscribe_on`.
    #[inline]
    pub(crate) fn subscribed_on(self, target: &'a Target) -> Self {
        Self {
            subscribe_on: Some(target),
            ..self
        }
    }

    #[inline]
    pub(crate) fn home(self) -> Home {
        self.home.cloned().unwrap_or_else(Home::entered)
    }

    /// Subscribes to the upstream of a guard, and starts its last stage if that is placed.
    #[inline]
    pub(crate) fn close<P: Publisher>(self, upstream: P) -> Erased<P::Item> {
        let stage = upstream.subscribe(self.before_close()).erase();
        if stage.is_placed(self) {
            stage.start(self, true)
        } else {
            stage
        }
    }

    /// Subscribes to `publisher` and closes its last stage for good.
    #[inline(always)]
    pub(crate) fn start<P: Publisher>(self, publisher: P) -> Closed<P::Item> {
        publisher.subscribe(self.before_close()).finish(self)
    }

    /// Keeps this for subscriptions that are made later.
    pub(crate) fn keep(self) -> OwnedEnv {
        OwnedEnv {
            home: self.home(),
            subscribe_on: self.subscribe_on.cloned(),
            reading: self.reading,
        }
    }

    /// Keeps this for a source that a running stage makes in place of its own.
    pub(crate) fn keep_for_deferred(self) -> OwnedEnv {
        OwnedEnv {
            home: self.home(),
            subscribe_on: self.subscribe_on.map(Target::admitted),
            reading: self.reading,
        }
    }

    /// Keeps this for inners, which `subscribe_on` does not reach.
    pub(crate) fn keep_for_inners(self) -> OwnedEnv {
        Self::new(self.home).keep()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct OwnedEnv {
    pub(crate) home: Home,
    subscribe_on: Option<Target>,
    reading: Reading,
}

impl OwnedEnv {
    #[inline]
    pub(crate) fn get(&self) -> Env<'_> {
        Env {
            subscribe_on: self.subscribe_on.as_ref(),
            reading: self.reading,
            ..Env::new(Some(&self.home))
        }
    }
}
