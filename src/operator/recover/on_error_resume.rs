use crate::Error;
use crate::operator::sequel::{self, Sequel};
use crate::stage::{Closed, Count, Env, OwnedEnv, Publisher, Source, Stage};

/// The recipe of `on_error_resume`.
#[derive(Clone, Debug)]
pub struct OnErrorResume<P, F> {
    pub(crate) upstream: P,
    pub(crate) fallback: F,
}

impl<P, F, S> Publisher for OnErrorResume<P, F>
where
    P: Publisher,
    F: FnOnce(Error) -> S + Send + 'static,
    S: Source<Item = P::Item>,
{
    type Item = P::Item;
    type Stream = Closed<P::Item>;

    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream> {
        sequel::subscribe(self.upstream, Fallback(Some(self.fallback)), env)
    }
}

struct Fallback<F>(Option<F>);

impl<F: FnOnce(Error) -> S + Send + 'static, S: Source> Sequel<S::Item> for Fallback<F> {
    const COUNT: Count = S::COUNT;

    fn after(
        &mut self,
        ending: Result<(), Error>,
        env: &OwnedEnv,
    ) -> Result<Option<Closed<S::Item>>, Error> {
        match (ending, self.0.take()) {
            (Err(error), Some(fallback)) => Ok(Some(fallback(error).start(env.get()))),
            (ending, _) => ending.map(|()| None),
        }
    }
}
