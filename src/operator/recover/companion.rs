//! A user's pipeline that decides whether, and when, to subscribe again.

use std::future::poll_fn;
use std::mem;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures::stream;

use crate::Error;
use crate::operator::prefetch::Trigger;
use crate::operator::queue::{self, Writer};
use crate::stage::{BoxedOnce, Env, Erased, Next, Source};
use crate::sync::Mutex;

/// Each ending is a question to it. A value in answer means yes, and completion no.
///
/// If it ends during a run, that ends the run. But an ending that comes with a yes, as that of
/// `take(n)` does, answers the next question: the run that it has just allowed is not cut short.
pub(super) struct Companion<Q> {
    questions: Writer<Q>,
    /// Only the stream that it decides for locks it.
    answers: Arc<Mutex<Answers>>,
}

struct Answers {
    stream: Trigger,
    /// An answer that came before its question.
    early: Option<Next<()>>,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// A run has been allowed, and the companion has not been polled since.
    Allowed,
    Running,
    Asked,
}

/// Lets a [`Companion`] end a run.
pub(super) struct Listener(Arc<Mutex<Answers>>);

impl<Q: Send + 'static> Companion<Q> {
    pub(super) fn start<S: Source>(make: impl FnOnce(BoxedOnce<Q>) -> S, env: Env<'_>) -> Self {
        // One that answers without reading must not make them pile up.
        let (questions, reader) = queue::evicting(256);
        let answers = make(BoxedOnce::new(reader)).start(env);
        let answers = Arc::new(Mutex::new(Answers {
            stream: Trigger::timing(answers, env.home()),
            early: None,
            state: State::Allowed,
        }));
        Self { questions, answers }
    }

    pub(super) fn listener(&self) -> Listener {
        Listener(Arc::clone(&self.answers))
    }

    pub(super) fn ask(&self, question: Q) -> impl Future<Output = Result<bool, Error>> + use<Q> {
        self.questions.push_evicting(question);
        let answers = Arc::clone(&self.answers);
        answers.lock().state = State::Asked;
        poll_fn(move |cx| {
            let mut answers = answers.lock();
            let answer = match answers.early.take() {
                Some(early) => early,
                None => ready!(answers.stream.poll(cx)),
            };
            answers.state = State::Allowed;
            answers.listen(cx);
            Poll::Ready(Ok(answer.transpose()?.is_some()))
        })
    }
}

impl Answers {
    /// Gives the companion's ending, if that ends the run.
    fn listen(&mut self, cx: &mut Context<'_>) -> Option<Next<()>> {
        if self.state == State::Asked || self.early.is_some() {
            return None;
        }
        let is_running = mem::replace(&mut self.state, State::Running) == State::Running;
        match self.stream.watch(cx) {
            Poll::Ready(ending @ (None | Some(Err(_)))) if is_running => return Some(ending),
            Poll::Ready(answer) => self.early = Some(answer),
            Poll::Pending => {}
        }
        None
    }
}

impl Listener {
    /// Puts a guard after `runs` that ends with the companion. Its completion is the error that
    /// `completed` gives, if any.
    pub(super) fn watch<T: Send + 'static>(
        self,
        runs: Erased<T>,
        completed: fn() -> Option<Error>,
        env: Env<'_>,
    ) -> Erased<T> {
        runs.with_guard(env, |mut runs| {
            stream::poll_fn(move |cx| {
                let ending = self.0.lock().listen(cx);
                match ending {
                    Some(ending) => {
                        Poll::Ready(ending.map_or_else(completed, Result::err).map(Err))
                    }
                    None => runs.poll(cx),
                }
            })
        })
    }
}

impl<Q> Drop for Companion<Q> {
    fn drop(&mut self) {
        // One that is still running on another thread would take a mere drop for `Disposed`.
        let mut answers = self.answers.lock();
        answers.stream.cancel();
        answers.state = State::Asked;
        drop(answers);
        self.questions.end(Err(Error::cancelled()));
    }
}
