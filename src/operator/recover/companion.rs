//! A user's pipeline that decides whether, and when, to subscribe again.

use std::future::poll_fn;
use std::sync::Arc;

use futures::TryStreamExt;

use crate::Error;
use crate::operator::queue::{self, Writer};
use crate::stage::{BoxedOnce, Closed, Env, Source};
use crate::sync::Mutex;

/// Each ending is a question to it. A value in answer means yes, and completion no.
pub(super) struct Companion<Q> {
    questions: Writer<Q>,
    /// Only the one unanswered question locks it.
    answers: Arc<Mutex<Closed<()>>>,
}

impl<Q: Send + 'static> Companion<Q> {
    pub(super) fn start<S: Source>(make: impl FnOnce(BoxedOnce<Q>) -> S, env: Env<'_>) -> Self {
        // One that answers without reading must not make them pile up.
        let (questions, reader) = queue::evicting(256);
        let answers = make(BoxedOnce::new(reader)).start(env);
        let answers = Arc::new(Mutex::new(Closed::new(answers.map_ok(drop))));
        Self { questions, answers }
    }

    pub(super) fn ask(&self, question: Q) -> impl Future<Output = Result<bool, Error>> + use<Q> {
        self.questions.push_evicting(question);
        let answers = Arc::clone(&self.answers);
        poll_fn(move |cx| {
            answers
                .lock()
                .poll(cx)
                .map(|answer| Ok(answer.transpose()?.is_some()))
        })
    }
}

impl<Q> Drop for Companion<Q> {
    fn drop(&mut self) {
        // One that is still running on another thread would take a mere drop for `Disposed`.
        self.answers.lock().cancel();
        self.questions.end(Err(Error::cancelled()));
    }
}
