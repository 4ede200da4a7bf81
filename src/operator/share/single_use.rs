use std::sync::Arc;

use crate::Error;
use crate::stage::{Closed, Count, Env, Erased, Place, Publisher, Stage};
use crate::sync::Mutex;

/// The recipe whose clones share one that can run only once.
#[derive(Debug)]
pub struct SingleUse<P>(Arc<Mutex<Option<P>>>);

impl<P> SingleUse<P> {
    pub(crate) fn new(recipe: P) -> Self {
        Self(Arc::new(Mutex::new(Some(recipe))))
    }
}

impl<P> Clone for SingleUse<P> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<P: Publisher> Publisher for SingleUse<P> {
    type Item = P::Item;
    type Stream = Closed<P::Item>;

    fn subscribe(self, env: Env<'_>) -> Erased<P::Item> {
        let recipe = self.0.lock().take();
        let Some(recipe) = recipe else {
            let why = "this source can run only once, and has already been subscribed to";
            let used = Closed::failed(Error::invalid(why));
            return Stage::guard(used, Place::Unplaced, Count::One, env);
        };
        recipe.subscribe(env).erase()
    }
}
