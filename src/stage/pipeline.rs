//! What a `Flux` and a `Mono` both are: a recipe that starts at its first poll.

use std::task::{Context, Poll};
use std::{fmt, mem};

use sync_wrapper::SyncWrapper;

use super::boxed::Erasure;
use super::{Closed, Env, Home, Labels, Next, Place, Publisher, Running, Stage, Target, running};
use crate::context::{Ambient, Scoped};
use crate::error::{Error, catch};

/// No field names `P::Stream`, and polling has no bound on `P` or `T`. Otherwise the compiler cannot
/// prove that a future which holds one is `Send` when `T` has a lifetime in it, even `'static`.
pub(crate) struct Pipeline<T, P>(State<T, P>);

enum State<T, P> {
    Recipe(Recipe<T, P>),
    /// A setting was out of range. Nothing will run, so no operator can hide or retry the error.
    Invalid(Error),
    Running(SyncWrapper<Running<T>>),
    Ended,
}

struct Recipe<T, P> {
    publisher: P,
    subscribe: fn(P, Option<&Home>) -> Closed<T>,
    read_instant: Option<Read<T, P>>,
    known: Option<fn(&P) -> Option<T>>,
    notes: Option<Box<Notes>>,
}

type Read<T, P> = fn(P, &mut Context<'_>) -> Poll<Next<T>>;

/// What some operators record about the whole recipe as it is built.
#[derive(Clone, Debug, Default)]
struct Notes {
    captured: Option<Ambient>,
    published_on: Option<Target>,
    labels: Labels,
}

/// The upstream of an operator that may subscribe to it late or never, and must still place what
/// follows.
#[derive(Clone, Debug)]
pub struct Unsubscribed<P> {
    pub(crate) recipe: P,
    notes: Option<Box<Notes>>,
}

impl<P> Unsubscribed<P> {
    pub(crate) fn place(&self) -> Place {
        let notes = self.notes.as_ref();
        let published_on = notes.and_then(|notes| notes.published_on.clone());
        published_on.map_or(Place::Unplaced, Place::Published)
    }

    /// The recipe with its placement and labels, for more operators to be added to.
    pub(crate) fn into_pipeline(mut self) -> Pipeline<P::Item, P>
    where
        P: Publisher,
    {
        if let Some(notes) = &mut self.notes {
            // The whole pipeline runs under it already.
            notes.captured = None;
        }
        Pipeline::with(Ok(self.recipe), self.notes)
    }
}

impl<T: Send + 'static, P: Publisher<Item = T>> Pipeline<T, P> {
    #[inline]
    pub(crate) fn new(publisher: Result<P, Error>) -> Self {
        Self::with(publisher, None)
    }

    /// Subscribes as a part of another pipeline. See [`Source::open`](super::Source::open).
    #[inline(always)]
    pub(crate) fn open(self, env: Env<'_>) -> Result<Stage<P::Stream>, Closed<T>> {
        let recipe = self.0.into_recipe().map_err(Closed::failed)?;
        match recipe.notes.and_then(|notes| notes.captured) {
            None => Ok(recipe.publisher.subscribe(env)),
            Some(ambient) => Err(Self::start_under(recipe.publisher, ambient, env)),
        }
    }

    /// See [`Source::try_instant`](super::Source::try_instant).
    #[inline(always)]
    pub(crate) fn try_instant(self, cx: &mut Context<'_>) -> Result<Poll<Next<T>>, Self> {
        match self.0 {
            State::Recipe(Recipe {
                publisher,
                read_instant: Some(read),
                notes: None,
                ..
            }) => Ok(read(publisher, cx)),
            state => Err(Self(state)),
        }
    }

    /// Erases the recipe's type. An instant one can still be read without a subscription.
    #[inline]
    pub(crate) fn erase<Q: Erasure<Item = T>>(self, erase: impl FnOnce(P) -> Q) -> Pipeline<T, Q> {
        let mut erased = self.lift(|recipe| Ok(erase(recipe)));
        if P::IS_INSTANT
            && let State::Recipe(recipe) = &mut erased.0
        {
            recipe.read_instant = Some(Q::read_instant);
        }
        erased
    }

    #[cold]
    fn start_under(publisher: P, mut ambient: Ambient, env: Env<'_>) -> Closed<T> {
        let stream = ambient.run(|| env.start(publisher));
        Closed::new(Scoped::new(stream, ambient))
    }

    #[inline]
    fn with(publisher: Result<P, Error>, notes: Option<Box<Notes>>) -> Self {
        Self(match publisher {
            Ok(publisher) => State::Recipe(Recipe {
                publisher,
                subscribe: running::subscribe,
                read_instant: if P::IS_INSTANT {
                    Some(running::read_instant)
                } else {
                    None
                },
                known: P::KNOWN,
                notes,
            }),
            Err(error) => State::Invalid(error),
        })
    }
}

impl<T, P> Pipeline<T, P> {
    /// Adds an operator, unless its settings are refused.
    #[inline]
    pub(crate) fn lift<Q: Publisher>(
        self,
        wrap: impl FnOnce(P) -> Result<Q, Error>,
    ) -> Pipeline<Q::Item, Q> {
        match self.0.into_recipe() {
            Ok(recipe) => Pipeline::with(wrap(recipe.publisher), recipe.notes),
            Err(error) => Pipeline(State::Invalid(error)),
        }
    }

    /// Makes the whole pipeline run under the present context, unless it has captured one already.
    pub(crate) fn capture(&mut self) {
        self.note(|notes| _ = notes.captured.get_or_insert_with(Ambient::capture));
    }

    pub(crate) fn note_publish_on(&mut self, target: &Target) {
        self.note(|notes| notes.published_on = Some(target.clone()));
    }

    pub(crate) fn label(&mut self, change: impl FnOnce(Labels) -> Labels) {
        self.note(|notes| notes.labels = change(mem::take(&mut notes.labels)));
    }

    pub(crate) fn labels(&self) -> Labels {
        self.notes()
            .map(|notes| notes.labels.clone())
            .unwrap_or_default()
    }

    /// As [`lift`](Self::lift), for an operator that does not subscribe to upstream at once.
    #[inline]
    pub(crate) fn lift_unsubscribed<Q: Publisher>(
        self,
        wrap: impl FnOnce(Unsubscribed<P>) -> Q,
    ) -> Pipeline<Q::Item, Q> {
        let notes = self.notes().cloned().map(Box::new);
        self.lift(|recipe| Ok(wrap(Unsubscribed { recipe, notes })))
    }

    fn note(&mut self, write: impl FnOnce(&mut Notes)) {
        if let State::Recipe(recipe) = &mut self.0 {
            write(recipe.notes.get_or_insert_default());
        }
    }

    #[inline]
    fn notes(&self) -> Option<&Notes> {
        match &self.0 {
            State::Recipe(recipe) => recipe.notes.as_deref(),
            _ => None,
        }
    }

    /// Subscribes now, with this `home`.
    pub(crate) fn start(self, home: Result<Home, Error>) -> Running<T> {
        match (self.0.into_recipe(), home) {
            (Ok(recipe), Ok(home)) => recipe.start(home),
            (Err(error), _) | (_, Err(error)) => {
                Running::new(Closed::failed(error), Ambient::default(), None)
            }
        }
    }

    /// Polls for the next of any number of values.
    #[inline]
    pub(crate) fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Next<T>> {
        match &mut self.0 {
            State::Running(running) => running.get_mut().poll(cx),
            _ => self.poll_first_of_many(cx),
        }
    }

    /// Out of line, so that the reader's loop stays small.
    #[cold]
    #[inline(never)]
    fn poll_first_of_many(&mut self, cx: &mut Context<'_>) -> Poll<Next<T>> {
        self.poll_first(cx, false)
    }

    /// Polls for the only value, and drops the pipeline when it comes.
    #[inline]
    pub(crate) fn poll_only(&mut self, cx: &mut Context<'_>) -> Poll<Next<T>> {
        if let State::Recipe(Recipe {
            known: Some(known),
            publisher,
            ..
        }) = &self.0
            && let Some(outcome) = catch(|| known(publisher)).transpose()
        {
            self.0 = State::Ended;
            return Poll::Ready(Some(outcome));
        }
        let State::Running(running) = &mut self.0 else {
            return self.poll_first(cx, true);
        };
        let next = running.get_mut().poll(cx);
        if next.is_ready() {
            self.0 = State::Ended;
        }
        next
    }

    #[inline]
    fn poll_first(&mut self, cx: &mut Context<'_>, only: bool) -> Poll<Next<T>> {
        let recipe = match mem::replace(&mut self.0, State::Ended) {
            State::Recipe(recipe) => recipe,
            State::Invalid(error) => return Poll::Ready(Some(Err(error))),
            State::Running(_) | State::Ended => return Poll::Ready(None),
        };
        let (running, next) = if !recipe.has_captured() && is_in_runtime() {
            if let Some(read) = recipe.read_instant {
                return read(recipe.publisher, cx);
            }
            // The context and the runtime are current already, and are kept only if there is more.
            let mut stream =
                catch(|| (recipe.subscribe)(recipe.publisher, None)).unwrap_or_else(Closed::failed);
            let next = stream.poll(cx);
            if only && next.is_ready() {
                return next;
            }
            (Running::here(stream), next)
        } else {
            recipe.poll_elsewhere(cx)
        };
        if !(only && next.is_ready()) {
            self.0 = State::Running(SyncWrapper::new(running));
        }
        next
    }
}

#[inline]
fn is_in_runtime() -> bool {
    // The first test is enough in a task, and does not touch the runtime's reference count.
    tokio::task::try_id().is_some() || tokio::runtime::Handle::try_current().is_ok()
}

impl<T, P> Recipe<T, P> {
    #[inline]
    fn has_captured(&self) -> bool {
        self.notes
            .as_ref()
            .is_some_and(|notes| notes.captured.is_some())
    }

    /// The first poll, if the pipeline has a context of its own or there is no runtime here.
    #[cold]
    fn poll_elsewhere(self, cx: &mut Context<'_>) -> (Running<T>, Poll<Next<T>>) {
        let mut running = Pipeline(State::Recipe(self)).start(Home::find());
        let next = running.poll(cx);
        (running, next)
    }

    fn start(self, home: Home) -> Running<T> {
        let captured = self.notes.and_then(|notes| notes.captured);
        let mut ambient = captured.unwrap_or_else(Ambient::capture);
        let stream = catch(|| ambient.run(|| (self.subscribe)(self.publisher, Some(&home))));
        Running::new(stream.unwrap_or_else(Closed::failed), ambient, Some(home))
    }
}

impl<T, P> State<T, P> {
    #[inline]
    fn into_recipe(self) -> Result<Recipe<T, P>, Error> {
        match self {
            Self::Recipe(recipe) => Ok(recipe),
            Self::Invalid(error) => Err(error),
            Self::Running(_) | Self::Ended => Err(already_started()),
        }
    }
}

#[cold]
fn already_started() -> Error {
    Error::invalid("this pipeline is a clone of one that had already started; clone it earlier")
}

impl<T, P: Clone> Clone for Pipeline<T, P> {
    #[inline]
    fn clone(&self) -> Self {
        Self(match &self.0 {
            State::Recipe(recipe) => State::Recipe(Recipe {
                publisher: recipe.publisher.clone(),
                subscribe: recipe.subscribe,
                read_instant: recipe.read_instant,
                known: recipe.known,
                notes: recipe.notes.clone(),
            }),
            State::Invalid(error) => State::Invalid(error.clone()),
            State::Running(_) | State::Ended => State::Invalid(already_started()),
        })
    }
}

impl<T, P> fmt::Debug for Pipeline<T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            State::Recipe(_) => f.write_str("Recipe"),
            State::Invalid(error) => error.fmt(f),
            State::Running(_) => f.write_str("Running"),
            State::Ended => f.write_str("Ended"),
        }
    }
}
