//! Freeing the uses in a `publish_with` that wait for each other, as `all.zip_with(all.skip(1000))` does.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;
use std::time::Duration;

use futures::future::{Either, select};

use super::Hub;
use crate::operator::time::sleep;
use crate::stage::Home;
use crate::{Error, ErrorKind};

/// How long nothing moves before the queue is doubled.
const LOOK: Duration = Duration::from_millis(100);
const LARGEST_DRIFT: usize = 100_000;
/// So many looks at a queue that cannot grow are taken for a deadlock.
const MOST_LOOKS: u32 = 50;

/// A jam is a full queue that nothing leaves, while a use and the chain's reader both wait.
#[derive(Clone)]
pub(super) struct Jam {
    home: Home,
    reader_waits: Arc<AtomicBool>,
}

impl Jam {
    pub(super) fn new(home: Home) -> Self {
        let reader_waits = Arc::default();
        Self { home, reader_waits }
    }

    /// Sees what the chain's reader is given.
    pub(super) fn note<T>(&self, poll: Poll<T>) -> Poll<T> {
        self.reader_waits.store(poll.is_pending(), Relaxed);
        poll
    }

    /// As [`Hub::room`], and makes room in a jam.
    pub(super) async fn room<T>(&self, hub: &Hub<T>) -> Result<(), Error> {
        let (mut room, mut looks) = (pin!(hub.room()), 0);
        while looks < MOST_LOOKS {
            match select(&mut room, pin!(sleep(self.home.clone(), LOOK))).await {
                Either::Left(_) => return Ok(()),
                Either::Right((waited, _)) => waited?,
            }
            let reader_waits = self.reader_waits.load(Relaxed);
            looks = match reader_waits.then(|| hub.stretch(LARGEST_DRIFT)).flatten() {
                Some(true) => return Ok(()),
                Some(false) => looks + 1,
                None => 0,
            };
        }
        let message = format_args!("two uses in publish_with are {LARGEST_DRIFT} values apart");
        Err(Error::of(ErrorKind::Overflow, message))
    }
}
