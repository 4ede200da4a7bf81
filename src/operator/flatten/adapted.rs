use futures::Stream;

use crate::Error;
use crate::stage::{Closed, Content, Count, Env, Feed, Source, Stage};

/// A source whose closed stream goes through a function of ours, which adds no values.
pub(crate) struct Adapted<S, F>(pub(crate) S, pub(crate) F);

impl<S, F, R, U> Source for Adapted<S, F>
where
    S: Source,
    F: FnOnce(Closed<S::Item>) -> R + Send + 'static,
    R: Feed<U> + Stream<Item = Result<U, Error>> + Send + 'static,
    U: Send + 'static,
{
    type Item = U;
    type Stream = R;
    const COUNT: Count = S::COUNT;

    fn open(self, env: Env<'_>) -> Result<Stage<R>, Closed<U>> {
        Ok(Stage::source(
            (self.1)(self.0.start(env)),
            Content::Guard,
            S::COUNT,
        ))
    }
}
