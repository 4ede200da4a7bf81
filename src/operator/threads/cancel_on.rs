use std::task::Poll;

use futures::stream;

use crate::Scheduler;
use crate::stage::{Closed, Env, Erased, Publisher};

pub(crate) fn cancel_on<P: Publisher>(
    upstream: P,
    scheduler: Scheduler,
    env: Env<'_>,
) -> Erased<P::Item> {
    env.close(upstream).with_open_guard(env, |upstream| {
        let mut guard = CancelOn {
            upstream,
            scheduler,
        };
        stream::poll_fn(move |cx| {
            let CancelOn { upstream, .. } = &mut guard;
            let next = upstream.poll(cx);
            if let Poll::Ready(None | Some(Err(_))) = next {
                upstream.cancel();
            }
            next
        })
    })
}

struct CancelOn<T: Send + 'static> {
    upstream: Closed<T>,
    scheduler: Scheduler,
}

impl<T: Send + 'static> Drop for CancelOn<T> {
    fn drop(&mut self) {
        if !matches!(self.upstream, Closed::Ended(_)) {
            let upstream = self.upstream.take();
            // A task that is refused is dropped here, so upstream is cancelled in any case.
            let _ = self.scheduler.schedule(move || drop(upstream));
        }
    }
}
