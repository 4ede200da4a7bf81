//! The side of a [`Confined`](super::Confined) that runs on its threads.

use std::any::Any;
use std::cell::{OnceCell, RefCell};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::CachePadded;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::error::catch;
use crate::scheduler::park;
use crate::{BoxError, Error, hooks};

thread_local! {
    /// Set as the thread starts, so that a call need not bring it along.
    static MAKER: OnceCell<Arc<Maker>> = const { OnceCell::new() };
    /// The value of this thread, between calls.
    static VALUE: RefCell<Option<Kept>> = const { RefCell::new(None) };
}

type Kept = (Box<dyn Any>, OwnedSemaphorePermit);

/// Makes the values of one `Confined`.
pub(super) struct Maker {
    make: Box<dyn Fn() -> Result<Box<dyn Any>, Error> + Send + Sync>,
    /// How many times a value has been lent. It wraps around.
    loans: CachePadded<AtomicUsize>,
    /// How many values are lent to streams.
    pub(super) streaming: AtomicUsize,
    /// Each value holds a permit until it has been dropped, which is after its thread has retired.
    pub(super) vacancies: Arc<Semaphore>,
}

impl Maker {
    pub(super) fn new<R: 'static>(
        count: usize,
        make: impl Fn() -> Result<R, Error> + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            make: Box::new(move || Ok(Box::new(make()?))),
            loans: CachePadded::default(),
            streaming: AtomicUsize::new(0),
            vacancies: Arc::new(Semaphore::new(count)),
        })
    }

    pub(super) fn loans(&self) -> usize {
        self.loans.load(Relaxed)
    }

    /// Call on each thread as it starts.
    pub(super) fn adopt_thread(self: &Arc<Self>) {
        MAKER.with(|maker| _ = maker.set(Arc::clone(self)));
    }

    fn take_value(&self) -> Result<Kept, Error> {
        self.loans.fetch_add(1, Relaxed);
        VALUE.take().map_or_else(|| self.make_value(), Ok)
    }

    #[cold]
    fn make_value(&self) -> Result<Kept, Error> {
        let vacancy = park::block_on(Arc::clone(&self.vacancies).acquire_owned());
        let vacancy = vacancy.expect("the semaphore is never closed");
        Ok(((self.make)()?, vacancy))
    }
}

/// Call on each thread as it ends.
pub(super) fn drop_value() {
    hooks::contain(|| drop(VALUE.take()));
}

/// Lends this thread's value to `f`, and drops it if that panics.
pub(super) fn lend<R: 'static, T, E: Into<BoxError> + 'static>(
    f: impl FnOnce(&mut R) -> Result<T, E>,
) -> Result<T, Error> {
    let stray = || Error::invalid("a decorator has moved a confined call off its thread");
    let mut kept = MAKER.with(|maker| maker.get().ok_or_else(stray)?.take_value())?;
    let Some(value) = kept.0.downcast_mut() else {
        VALUE.set(Some(kept));
        return Err(stray());
    };
    match catch(|| f(value)) {
        Ok(outcome) => {
            VALUE.set(Some(kept));
            outcome.map_err(Error::new)
        }
        Err(panic) => {
            hooks::contain(|| drop(kept));
            Err(panic)
        }
    }
}
