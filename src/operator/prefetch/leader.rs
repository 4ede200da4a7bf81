//! A source that a guard looks at before each value of its upstream.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use tokio::task::unconstrained;

use super::Tended;
use crate::operator::lookout::Lookout;
use crate::scheduler::{Activity, Pacer};
use crate::stage::{Closed, Env, Next, Source};

/// A source that decides what becomes of upstream's values. It has the thread until it first has to
/// wait, as it would if it pushed: a yield before that must not let upstream get ahead of it.
pub(crate) struct Leader<T> {
    pub(crate) stream: Tended<Closed<T>, T>,
    has_waited: bool,
    /// That of its tasks, if it is to lead for as long as any of them is busy.
    activity: Option<Arc<Activity>>,
    lookout: Lookout,
}

impl<T: Send + 'static> Leader<T> {
    pub(crate) fn start(source: impl Source<Item = T>, env: Env<'_>) -> Self {
        Self {
            stream: Tended::start(source, env),
            has_waited: false,
            activity: None,
            lookout: Lookout::default(),
        }
    }

    /// For a guard that drops values until this has one. A wait for a task that would have a value
    /// at once, such as one that `subscribe_on` or a cache has made, does not count.
    pub(crate) fn start_ahead(source: impl Source<Item = T>, env: Env<'_>) -> Self {
        let mut home = env.home();
        let activity = Some(home.watch_activity());
        let target = env.subscribe_on.map(|target| target.counted(true));
        let mut env = env.with_home(&home);
        env.subscribe_on = target.as_ref();
        Self {
            activity,
            ..Self::start(source, env)
        }
    }

    /// Its next signal, or `None` if it is waiting. `Pending` means that it is time to yield.
    #[inline]
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Option<Next<T>>> {
        let next = self.lookout.poll(cx, |cx| {
            let activity = self.activity.as_ref().filter(|_| !self.has_waited);
            let quiet = |cx: &Context<'_>| activity.map_or(Poll::Ready(0), |it| it.poll_quiet(cx));
            let before = quiet(cx);
            Pacer::forget_yield();
            // A neighbour that has used up Tokio's budget must not hide a signal either.
            let next = pin!(unconstrained(poll_fn(|cx| self.stream.watch(cx)))).poll(cx);
            let is_settled = before.is_ready() && quiet(cx) == before;
            self.has_waited |= next.is_pending() && !Pacer::has_yielded() && is_settled;
            next
        });
        match next {
            Poll::Ready(next) => Poll::Ready(Some(next)),
            Poll::Pending if self.has_waited => Poll::Ready(None),
            Poll::Pending => Poll::Pending,
        }
    }

    /// Whether it may have a signal, though its last poll found it waiting.
    #[inline]
    pub(crate) fn is_woken(&self) -> bool {
        self.lookout.is_woken()
    }
}
