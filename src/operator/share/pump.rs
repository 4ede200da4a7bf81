//! The task that moves a source's values into a [`Hub`].

use std::future::poll_fn;
use std::ops::ControlFlow;
use std::pin::Pin;
use std::sync::Arc;

use futures::StreamExt;

use super::{Hub, Offer};
use crate::stage::{Closed, Consumer, Count, Errand, Feed, Home, caught};
use crate::{Error, ErrorKind, hooks};

/// Ends a hub whose task has vanished.
struct Pumping<T>(Arc<Hub<T>>);

impl<T> Drop for Pumping<T> {
    fn drop(&mut self) {
        self.0.cut_short(Error::of(
            ErrorKind::Disposed,
            "the shared source's runtime has shut down",
        ));
    }
}

/// Breaks off with a value that finds no room.
struct Writer<'a, T> {
    hub: &'a Hub<T>,
    held: Option<T>,
}

impl<T> Consumer<T> for Writer<'_, T> {
    #[inline]
    fn consume(&mut self, value: T) -> ControlFlow<()> {
        match self.hub.offer(value) {
            Offer::Full(value) => self.held.consume(value),
            Offer::Taken | Offer::NoReader(_) | Offer::Closed(_) => ControlFlow::Continue(()),
        }
    }
}

/// Writes what `source` emits to `hub`, in a task at `home`.
pub(super) fn pump<T: Send + 'static>(
    hub: &Arc<Hub<T>>,
    mut source: Closed<T>,
    count: Count,
    home: &Home,
) -> Errand {
    let pumping = Pumping(Arc::clone(hub));
    Errand::start(home, async move {
        let hub = &pumping.0;
        let ending = caught(async move {
            if count == Count::One {
                let value = source.next().await.transpose();
                source.cancel();
                return value.map(|value| value.into_iter().for_each(|last| hub.finish_with(last)));
            }
            let mut writer = Writer { hub, held: None };
            loop {
                let fed = poll_fn(|cx| Pin::new(&mut source).poll_feed(cx, &mut writer));
                if fed.await.transpose()?.is_none() {
                    return Ok(());
                }
                while let Some(value) = writer.held.take() {
                    hub.room().await;
                    let _ = writer.consume(value);
                }
            }
        });
        if let Err(Err(late)) = hub.try_end(ending.await) {
            hooks::error_dropped(late);
        }
    })
}
