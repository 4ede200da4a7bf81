//! The readers of a [table](super::table): one for the sequence of lanes, and one for each lane.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker, ready};

use futures::Stream;

use super::patience::Patience;
use super::pump::Shared;
use super::table::{Table, Taken};
use crate::Error;
use crate::operator::backlog::Backlog;
use crate::scheduler::Pacer;
use crate::stage::{Content, Count, Env, Feed, Next, Publisher, Stage};

/// Copies a key, for a lane that its unread values open again when it is dropped.
pub(super) type Reopen<K> = Option<fn(&K) -> K>;

/// The reader of the sequence of lanes.
pub(super) struct Outer<K, T> {
    shared: Arc<Shared<K, T>>,
    reopen: Reopen<K>,
    /// The number of the flatten that the lanes are expected to be inners of.
    flatten: u8,
    patience: Patience,
    pacer: Pacer,
}

impl<K: Send + 'static, T: Send + 'static> Outer<K, T> {
    pub(super) fn new(shared: Arc<Shared<K, T>>, reopen: Reopen<K>, env: Env<'_>) -> Self {
        Self {
            patience: Patience::new(&shared.home),
            shared,
            reopen,
            flatten: env.reading.flatten,
            pacer: Pacer::default(),
        }
    }

    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Next<(K, Reader<K, T>)>> {
        ready!(self.pacer.poll_step(cx));
        let mut has_waited = false;
        loop {
            let look =
                |table: &mut Table<K, T>, cx: &mut Context<'_>| table.poll_outer(has_waited, cx);
            match ready!(self.shared.read(cx, Table::outer_starves, look)) {
                Ok(next) => return next.map_ok(|(key, lane)| self.reader(key, lane)),
                Err(wait) if self.patience.has_run_out(wait, cx) => has_waited = true,
                Err(_) => return Poll::Pending,
            }
        }
    }

    fn reader(&self, key: K, lane: Taken<T>) -> (K, Reader<K, T>) {
        let (values, link) = match lane {
            Taken::Whole(values) => (values, None),
            Taken::Open(id) => {
                let link = Link {
                    shared: Arc::clone(&self.shared),
                    id,
                    key: None,
                    flatten: self.flatten,
                };
                (Backlog::default(), Some(link))
            }
        };
        let pacer = Pacer::default();
        let mut reader = Reader {
            values,
            link,
            pacer,
        };
        // The reader comes first, so that the lane is left if this panics.
        if let Some(link) = &mut reader.link {
            link.key = self.reopen.map(|copy| copy(&key));
        }
        (key, reader)
    }
}

impl<K, T> Drop for Outer<K, T> {
    fn drop(&mut self) {
        drop(self.shared.with(Table::leave_outer));
    }
}

/// The reader of a lane.
pub(super) struct Reader<K, T> {
    /// A loan from the lane, or all of it if there is no `link`.
    values: Backlog<T>,
    link: Option<Link<K, T>>,
    pacer: Pacer,
}

/// A lane that is still in its table.
struct Link<K, T> {
    shared: Arc<Shared<K, T>>,
    id: usize,
    key: Option<K>,
    flatten: u8,
}

impl<K: Send + 'static, T: Send + 'static> Publisher for Reader<K, T> {
    type Item = T;
    type Stream = Self;

    fn subscribe(self, env: Env<'_>) -> Stage<Self> {
        if let Some(link) = &self.link {
            let by_flatten = env.reading.inner_of == link.flatten;
            link.shared
                .with(|table| table.enter_lane(link.id, by_flatten));
        }
        Stage::source(self, Content::Passive, Count::Many)
    }
}

impl<K, T> Unpin for Reader<K, T> {}

impl<K: Send + 'static, T: Send + 'static> Stream for Reader<K, T> {
    type Item = Result<T, Error>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Next<T>> {
        let Self {
            values,
            link,
            pacer,
        } = self.get_mut();
        ready!(pacer.poll_step(cx));
        match link {
            // A loan is settled with its last value, since the reader may be long in coming back.
            Some(link) if values.len() <= 1 => return link.poll(values, pacer, cx),
            Some(link) => link.shared.note_reading(),
            None => {}
        }
        Poll::Ready(values.pop_front().map(Ok))
    }
}

impl<K: Send + 'static, T: Send + 'static> Feed<T> for Reader<K, T> {}

impl<K: Send + 'static, T: Send + 'static> Link<K, T> {
    #[inline(never)]
    fn poll(
        &self,
        loan: &mut Backlog<T>,
        pacer: &mut Pacer,
        cx: &mut Context<'_>,
    ) -> Poll<Next<T>> {
        let is_spent = loan.is_empty();
        let (next, has_turn) = ready!(self.shared.read(
            cx,
            |table| is_spent && table.lane_starves(self.id),
            |table, cx| table.poll_lane(self.id, loan, cx),
        ));
        if has_turn {
            // Tokio holds this wake back until this task has passed on what it makes of the lane.
            let turn = Waker::from(Arc::new(Turn(Arc::clone(&self.shared))));
            let _ = pin!(tokio::task::yield_now()).poll(&mut Context::from_waker(&turn));
        }
        if next.is_pending() {
            pacer.rest();
        }
        next
    }
}

impl<K, T> Drop for Reader<K, T> {
    fn drop(&mut self) {
        if let Some(link) = &mut self.link {
            link.shared
                .with(|table| table.leave_lane(link.id, &mut self.values, &mut link.key));
        }
    }
}

/// A lane reader's turn before the outer reader. As a waker, it lasts until it has been woken.
struct Turn<K, T>(Arc<Shared<K, T>>);

impl<K, T> Wake for Turn<K, T> {
    fn wake(self: Arc<Self>) {
        drop(self);
    }
}

impl<K, T> Drop for Turn<K, T> {
    fn drop(&mut self) {
        self.0.with(Table::end_turn);
    }
}
