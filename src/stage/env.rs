//! What an operator is told about the pipeline downstream of it.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::hop::Prefetch;
use super::nesting::{Depth, set_apart};
use super::{Closed, Erased, Home, Publisher, Source, Target, is_winding_down};
use crate::Error;
use crate::scheduler::{Site, shared};

/// What lies downstream of the operator that is being subscribed.
#[derive(Clone, Copy, Debug)]
pub struct Env<'a> {
    /// `None` means the current runtime, which is then looked up only if something needs it.
    home: Option<&'a Home>,
    /// The nearest `subscribe_on`.
    pub(crate) subscribe_on: Option<&'a Target>,
    /// Within the acquisition of a `using_when`: cancelled when the resource is no longer wanted.
    pub(crate) abandoned: Option<&'a CancellationToken>,
    /// Within an inner of a placed stage: where that stage runs.
    pub(crate) host: Option<&'a Arc<Target>>,
    /// Whether a value closure comes before the next guard or `publish_on`.
    pub(super) closure_follows: bool,
    pub(super) depth: Depth,
    pub(crate) reading: Reading,
}

/// How the values are going to be read.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Reading {
    /// How far a stage may run ahead.
    pub(crate) prefetch: Prefetch,
    /// If they, and no others, go to a flatten: how many inners must be waiting for it to stop.
    pub(crate) inners: Option<u32>,
    /// Tells that flatten from the others of its chain, which are numbered from the end, from 1.
    pub(crate) flatten: u8,
    /// The number of the flatten that this pipeline is an inner of, or 0.
    pub(crate) inner_of: u8,
}

impl<'a> Env<'a> {
    /// For a whole pipeline, or an inner, which has stages of its own.
    #[inline]
    pub(crate) fn new(home: Option<&'a Home>) -> Self {
        Self {
            home,
            subscribe_on: None,
            abandoned: None,
            host: None,
            closure_follows: false,
            depth: Depth::default(),
            reading: Reading::default(),
        }
    }

    /// For a pipeline that belongs to no subscriber.
    pub(crate) fn at(home: &'a Home) -> Self {
        Self::new(Some(home))
    }

    pub(crate) fn with_home(mut self, home: &'a Home) -> Self {
        self.home = Some(home);
        self
    }

    /// Where blocking work runs. It is a task of its own with or without a `subscribe_on`.
    #[inline]
    pub(crate) fn blocking_target(self, site: Site) -> Target {
        match self.subscribe_on {
            Some(target) => target.counted(false),
            None => Target::at(shared::bounded_elastic(), site),
        }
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
        self.reading.flatten = self.reading.flatten.wrapping_add(inners.is_some().into());
        self
    }

    /// See [`Env::abandoned`].
    pub(crate) fn acquiring(mut self, abandoned: &'a CancellationToken) -> Self {
        self.abandoned = Some(abandoned);
        self
    }

    /// A token that is also cancelled when the acquisition that it is made in is abandoned.
    pub(crate) fn new_token(self) -> CancellationToken {
        self.abandoned
            .map_or_else(CancellationToken::new, CancellationToken::child_token)
    }

    /// For a source that a closure makes, which may be the same pipeline again.
    #[inline]
    pub(crate) fn nested(mut self) -> Self {
        self.depth = self.depth.deeper();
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
        let mut home = self.home.cloned().unwrap_or_else(Home::entered);
        home.abandoned = self.abandoned.cloned();
        home
    }

    /// Subscribes to the upstream of a guard, and starts its last stage if that is placed.
    #[inline]
    pub(crate) fn close<P: Publisher>(self, upstream: P) -> Erased<P::Item> {
        self.close_stage(upstream.subscribe(self.before_close()).erase_feeding())
    }

    /// Starts `stage`, which a guard follows, if it is placed.
    #[inline]
    pub(crate) fn close_stage<T: Send + 'static>(self, stage: Erased<T>) -> Erased<T> {
        if stage.is_placed(self) {
            stage.start(self, true)
        } else {
            stage
        }
    }

    /// Subscribes to `publisher` and closes its last stage for good.
    #[inline(always)]
    pub(crate) fn start<P: Publisher>(self, publisher: P) -> Closed<P::Item> {
        publisher
            .subscribe(self.before_close())
            .erase_feeding()
            .finish(self)
    }

    /// Keeps this for subscriptions that are made later, beside or after others.
    pub(crate) fn keep(self) -> OwnedEnv {
        self.read_by(None).keep_on(self.subscribe_on.cloned())
    }

    /// Keeps this for a source that a running stage makes in place of its own.
    pub(crate) fn keep_for_deferred(self) -> OwnedEnv {
        self.nested()
            .keep_on(self.subscribe_on.map(Target::admitted))
    }

    /// Keeps this for a cleanup, which has a task of its own and is never abandoned.
    pub(crate) fn keep_for_cleanup(self) -> OwnedEnv {
        Self::new(self.home).keep_on(self.subscribe_on.map(Target::admitted))
    }

    /// Keeps this for inners, which `subscribe_on` does not reach.
    pub(crate) fn keep_for_inners(mut self) -> OwnedEnv {
        self.reading = Reading::default();
        self.nested().keep_on(None)
    }

    #[inline]
    fn keep_on(self, subscribe_on: Option<Target>) -> OwnedEnv {
        OwnedEnv {
            home: self.home(),
            subscribe_on,
            abandoned: self.abandoned.cloned(),
            host: self.host.cloned(),
            depth: self.depth,
            reading: self.reading,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct OwnedEnv {
    pub(crate) home: Home,
    subscribe_on: Option<Target>,
    abandoned: Option<CancellationToken>,
    host: Option<Arc<Target>>,
    depth: Depth,
    reading: Reading,
}

impl OwnedEnv {
    #[inline]
    pub(crate) fn get(&self) -> Env<'_> {
        Env {
            home: Some(&self.home),
            subscribe_on: self.subscribe_on.as_ref(),
            abandoned: self.abandoned.as_ref(),
            host: self.host.as_ref(),
            closure_follows: false,
            depth: self.depth,
            reading: self.reading,
        }
    }

    /// For the inners of the flatten that was subscribed to under `env`.
    #[inline]
    pub(crate) fn within_flatten(mut self, env: Env<'_>) -> Self {
        self.reading.inner_of = env.reading.flatten.wrapping_add(1);
        self
    }

    /// For the inners of a stage that is placed on `target`, if it is. See [`Env::host`].
    #[inline]
    pub(crate) fn hosted_by(mut self, target: Option<&Target>) -> Self {
        if let Some(target) = target {
            self.host = Some(Arc::new(target.clone()));
        }
        self
    }

    /// Subscribes to a `source` that a closure has made, which may be nested very deep.
    pub(crate) fn start<S: Source>(&self, source: S) -> Closed<S::Item> {
        let mut env = self.get();
        match env.depth.needs_new_stack() {
            Ok(false) => source.start(env),
            Ok(true) => set_apart(source.start(env), S::COUNT, &self.home),
            Err(error) => Closed::failed(error),
        }
    }

    /// Whether what subscribes under this is nested so deep that it must be [`set_apart`].
    #[inline]
    pub(crate) fn needs_new_stack(&mut self) -> Result<bool, Error> {
        self.depth.needs_new_stack()
    }

    /// See [`Env::abandoned`]. Pipelines that a future awaits within one have no token.
    pub(crate) fn is_abandoned(&self) -> bool {
        let token = self.abandoned.as_ref();
        is_winding_down() || token.is_some_and(CancellationToken::is_cancelled)
    }
}
