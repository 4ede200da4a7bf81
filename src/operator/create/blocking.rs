use std::marker::PhantomData;
use std::sync::Arc;

use futures::FutureExt;

use crate::scheduler::Site;
use crate::stage::hop::{Emitter, Origin};
use crate::stage::{Closed, Content, Count, Env, Place, Publisher, Stage};
use crate::sync::Mutex;
use crate::{BoxError, Error};

/// The recipe of `Flux::blocking`.
#[derive(Debug)]
pub struct BlockingProducer<F, T> {
    pub(crate) produce: F,
    pub(crate) site: Site,
    pub(crate) item: PhantomData<fn() -> T>,
}

impl<F: Clone, T> Clone for BlockingProducer<F, T> {
    fn clone(&self) -> Self {
        Self {
            produce: self.produce.clone(),
            ..*self
        }
    }
}

impl<F, T, E> Publisher for BlockingProducer<F, T>
where
    F: FnOnce(&mut Emitter<'_, T>) -> Result<(), E> + Send + 'static,
    T: Send + 'static,
    E: Into<BoxError> + 'static,
{
    type Item = T;
    type Stream = Closed<T>;

    fn subscribe(self, env: Env<'_>) -> Stage<Closed<T>> {
        let target = env.blocking_target(self.site);
        let (home, produce, prefetch) = (env.home(), self.produce, env.reading.prefetch);
        let mut started = Box::pin(async move {
            let permit = match target.scheduler.reserve_producer().await {
                Ok(permit) => permit,
                Err(error) => return Closed::failed(error),
            };
            let origin = Origin::Blocking(Some(Box::new(move |out: &mut Emitter<'_, T>| {
                produce(out).map_err(Error::new)
            })));
            let head = Arc::new(Mutex::new(Some(permit)));
            Closed::Remote(home.spawn(origin, Some(head), Some(target), prefetch))
        });
        match started.as_mut().now_or_never() {
            Some(Closed::Remote(receiver)) => {
                let head = receiver.as_head();
                let stage = Stage::source(Closed::Remote(receiver), Content::Passive, Count::Many);
                let place = Place::Reader;
                Stage {
                    head,
                    place,
                    ..stage
                }
            }
            Some(refused) => Stage::guard(refused, Place::Reader, Count::Many, env),
            None => Stage::guard(started.flatten_stream(), Place::Reader, Count::Many, env),
        }
    }
}
