//! The rules that say where a stage runs, and when it needs a task.

use std::panic::Location;
use std::sync::Arc;

use futures::Stream;

use super::hop::{Head, InTurn, Origin, Prefetch};
use super::{Closed, Env, Feed};
use crate::Error;
use crate::scheduler::{Scheduler, Site};

/// A scheduler, and the line of users' code that chose it.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub(crate) scheduler: Scheduler,
    pub(crate) site: Site,
    pub(crate) standing: Standing,
    /// Whether stages placed here count in their home's activity.
    pub(crate) is_counted: bool,
    /// The furthest that stages placed here may run ahead, if `publish_on_with` has said.
    pub(crate) prefetch: Option<Prefetch>,
}

/// What a scheduler already knows of the stages that are placed on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    New,
    /// They belong to an enrolment, so a graceful disposal lets them in.
    Enrolled,
    /// They carry on from one that has run there, and so are not refused.
    Admitted,
}

impl Target {
    #[track_caller]
    pub(crate) fn new(scheduler: impl Into<Scheduler>) -> Self {
        Self::at(scheduler.into(), Location::caller())
    }

    #[inline]
    pub(crate) fn at(scheduler: Scheduler, site: Site) -> Self {
        Self {
            scheduler,
            site,
            standing: Standing::New,
            is_counted: false,
            prefetch: None,
        }
    }

    /// See [`is_counted`](Self::is_counted).
    pub(crate) fn counted(&self, is_counted: bool) -> Self {
        Self {
            is_counted,
            ..self.clone()
        }
    }

    /// The same, for work that a running stage hands on to itself.
    pub(crate) fn admitted(&self) -> Self {
        Self {
            standing: Standing::Admitted,
            ..self.clone()
        }
    }
}

/// Where a stage's closures run.
#[derive(Clone, Debug)]
pub(crate) enum Place {
    /// Wherever they are polled, unless a `subscribe_on` follows.
    Unplaced,
    /// Put there by `subscribe_on`, as far as the next guard.
    Subscribed(Target),
    /// Put there by `publish_on`, as far as the next one.
    Published(Target),
    /// Wherever they are polled, whatever `subscribe_on` follows.
    Reader,
}

impl Place {
    /// The scheduler that a stage in this place needs a task on, if it has users' code.
    #[inline]
    pub(crate) fn target<'a>(&'a self, env: Env<'a>) -> Option<&'a Target> {
        let target = match self {
            Self::Unplaced => env.subscribe_on,
            Self::Subscribed(target) | Self::Published(target) => Some(target),
            Self::Reader => None,
        };
        target.filter(|target| !target.scheduler.is_immediate())
    }

    /// How far a stage in this place may run ahead of its reader.
    #[inline]
    fn prefetch(&self, env: Env<'_>) -> Prefetch {
        let wanted = env.reading.prefetch;
        match self {
            Self::Published(target) => target.prefetch.map_or(wanted, |own| own.min(wanted)),
            _ => wanted,
        }
    }

    /// The place of what follows a guard.
    #[inline]
    pub(crate) fn past_guard(self) -> Self {
        match self {
            Self::Subscribed(_) => Self::Unplaced,
            kept => kept,
        }
    }
}

/// What a stage has in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    /// Nothing that cares where it runs.
    Passive,
    /// A guard or a timer, which must not wait for a scheduler's thread.
    Guard,
    /// A bare `from_callable`, which `publish_on` takes over.
    Callable,
    /// A closure, iterator, stream or future of the user's.
    UserCode,
}

/// How many values a stream may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    /// At most one. Whoever has it need not poll again.
    One,
    Many,
}

impl Count {
    /// The count of a stream that may come from either of two.
    #[inline]
    pub(crate) fn or(self, other: Self) -> Self {
        if self == other { self } else { Self::Many }
    }
}

/// A run of operators that will be polled together, and what is known about where.
#[derive(Debug)]
pub struct Stage<S> {
    pub(crate) stream: S,
    pub(crate) place: Place,
    pub(crate) count: Count,
    pub(crate) content: Content,
    pub(crate) head: Option<Arc<dyn Head>>,
}

/// A stage whose type has been erased.
pub(crate) type Erased<T> = Stage<Closed<T>>;

impl<S> Stage<S> {
    #[inline]
    pub(crate) fn source(stream: S, content: Content, count: Count) -> Self {
        Self {
            stream,
            place: Place::Unplaced,
            count,
            content,
            head: None,
        }
    }

    /// Adds an operator that runs users' code.
    #[inline]
    pub(crate) fn with_closure<R>(mut self, wrap: impl FnOnce(S) -> R) -> Stage<R> {
        self.content = Content::UserCode;
        self.with(wrap)
    }

    /// Adds an operator that runs none.
    #[inline]
    pub(crate) fn with_passive<R>(mut self, wrap: impl FnOnce(S) -> R) -> Stage<R> {
        if self.content == Content::Callable {
            self.content = Content::UserCode;
        }
        self.with(wrap)
    }

    /// Makes the stage start at once and take an error in its turn. An operator needs this if it
    /// looks at errors, or emits while upstream is waiting.
    pub(crate) fn in_turn(mut self) -> Self {
        self.head = self.head.map(|head| Arc::new(InTurn(head)) as _);
        self
    }

    /// Changes only the type of the stream.
    #[inline]
    pub(crate) fn with<R>(self, wrap: impl FnOnce(S) -> R) -> Stage<R> {
        Stage {
            stream: wrap(self.stream),
            place: self.place,
            count: self.count,
            content: self.content,
            head: self.head,
        }
    }

    /// Takes the stream out, so that the rest can go to code that is not compiled for each type.
    #[inline]
    pub(crate) fn split(self) -> (S, Stage<()>) {
        let rest = Stage {
            stream: (),
            place: self.place,
            count: self.count,
            content: self.content,
            head: self.head,
        };
        (self.stream, rest)
    }

    #[inline(always)]
    pub(crate) fn into_stream(self) -> S {
        self.stream
    }

    #[inline]
    pub(crate) fn counted(self, count: Count) -> Self {
        Self { count, ..self }
    }

    /// Whether closing this stage would make it a task on a scheduler.
    #[inline]
    pub(crate) fn is_placed(&self, env: Env<'_>) -> bool {
        matches!(self.content, Content::Callable | Content::UserCode)
            && self.place.target(env).is_some()
    }

    /// Puts the operator that `wrap` makes after this closed stage, as a guard.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn with_guard<R, U>(self, env: Env<'_>, wrap: impl FnOnce(S) -> R) -> Erased<U>
    where
        R: Stream<Item = Result<U, Error>> + Send + 'static,
        U: Send + 'static,
    {
        Stage::guard(wrap(self.stream), self.place.past_guard(), self.count, env)
    }

    /// As [`with_guard`](Self::with_guard), for one that leaves what follows where it was placed.
    pub(crate) fn with_open_guard<R, U>(self, env: Env<'_>, wrap: impl FnOnce(S) -> R) -> Erased<U>
    where
        R: Stream<Item = Result<U, Error>> + Send + 'static,
        U: Send + 'static,
    {
        Stage::guard(wrap(self.stream), self.place, self.count, env)
    }
}

impl<S, T> Stage<S>
where
    S: Stream<Item = Result<T, Error>> + Send + 'static,
    T: Send + 'static,
{
    /// Erases the stream's type. The stage stays open.
    #[inline]
    pub(crate) fn erase(self) -> Erased<T> {
        self.with(Closed::new)
    }

    /// As [`erase`](Self::erase), and keeps the stream's own way of feeding.
    #[inline]
    pub(crate) fn erase_feeding(self) -> Erased<T>
    where
        S: Feed<T>,
    {
        self.with(Closed::feeding)
    }

    /// Closes the stage for good: nothing is going to be added to it.
    #[inline(always)]
    pub(crate) fn finish(self, env: Env<'_>) -> Closed<T> {
        self.erase().finish_erased(env)
    }

    /// Makes this stream a guard, or a timer, at the head of a new stage in `place`.
    ///
    /// If placed closures follow, the guard becomes a task at home, so that it acts while their
    /// scheduler is busy.
    pub(crate) fn guard(stream: S, place: Place, count: Count, env: Env<'_>) -> Erased<T> {
        let mut stage = Stage::source(Closed::new(stream), Content::Guard, count);
        stage.place = place;
        if env.closure_follows && stage.place.target(env).is_some() {
            return stage.start(env, false);
        }
        stage
    }
}

impl<T: Send + 'static> Erased<T> {
    #[inline]
    pub(super) fn finish_erased(self, env: Env<'_>) -> Closed<T> {
        if self.is_placed(env) {
            self.detach(env)
        } else {
            self.into_stream()
        }
    }

    /// Makes this closed stage run ahead of its reader, if it does not already.
    pub(crate) fn run_ahead(self, env: Env<'_>) -> Self {
        if self.stream.is_remote() {
            return self;
        }
        self.start(env, false)
    }

    /// Begins the stage that follows a `publish_on`.
    pub(crate) fn publish_on(mut self, target: Target, env: Env<'_>) -> Self {
        let taken_over = match self.content {
            Content::Passive => true,
            Content::Callable => matches!(self.place, Place::Unplaced),
            Content::Guard | Content::UserCode => false,
        };
        if !taken_over {
            let placed = self.is_placed(env);
            if placed || !target.scheduler.is_immediate() {
                self = self.start(env, placed);
            }
        }
        self.place = Place::Published(target);
        self
    }

    /// Makes a placed stage a task, and keeps nothing but the receiver.
    #[inline]
    fn detach(self, env: Env<'_>) -> Closed<T> {
        let prefetch = self.place.prefetch(env);
        let target = match self.place {
            Place::Subscribed(target) | Place::Published(target) => Some(target),
            Place::Unplaced | Place::Reader => env.subscribe_on.cloned(),
        };
        let origin = Origin::Stream(self.stream, self.count);
        Closed::Remote(env.home().spawn(origin, self.head, target, prefetch))
    }

    /// Makes the stage a task, on its scheduler or at home, and leaves a receiver in its place.
    pub(super) fn start(self, env: Env<'_>, on_scheduler: bool) -> Self {
        let target = self.place.target(env).filter(|_| on_scheduler).cloned();
        let origin = Origin::Stream(self.stream, self.count);
        let receiver = env
            .home()
            .spawn(origin, self.head, target, self.place.prefetch(env));
        Self {
            head: receiver.as_head(),
            stream: Closed::Remote(receiver),
            content: Content::Passive,
            ..self
        }
    }
}
