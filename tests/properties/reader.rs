//! The ways to read a pipeline, and to leave it.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use fastrand::Rng;
use futures::channel::{mpsc, oneshot};
use futures::future::{Either, select};
use futures::{Stream, StreamExt};
use tokio_flux::types::Subscriber;
use tokio_flux::{Error, Flux};

use crate::ledger::{Item, hear};
use crate::maker::Lead;

#[derive(Debug)]
pub(crate) enum Ending {
    Completed,
    Failed(Error),
    Left,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Reader {
    /// If it uses `subscribe_with`, how many values it asks for at a time.
    demand: Option<u64>,
    /// It rests after this many values, so that every queue fills.
    rests_at: Option<usize>,
    leaves_at: Option<usize>,
    leaves_after: Option<Duration>,
}

impl Reader {
    pub(crate) fn random(rng: &mut Rng, values: usize) -> Self {
        let leaving = rng.u8(..6);
        Self {
            demand: [Some(1), Some(u64::MAX), None, None][rng.usize(..4)],
            rests_at: (rng.u8(..3) == 0).then(|| rng.usize(..=values.min(20))),
            leaves_at: (leaving == 0).then(|| rng.usize(..=values)),
            leaves_after: (leaving == 1).then(|| Duration::from_micros(rng.u64(..2000))),
        }
    }

    pub(crate) async fn read(
        self,
        flux: Flux<Item>,
        lead: Lead,
        ids: &mut Vec<u64>,
    ) -> Result<Ending, String> {
        let signals = match self.demand {
            Some(demand) => subscribe(flux, demand).left_stream(),
            None => flux
                .into_stream()
                .map(|item| item.map(Item::into_id))
                .right_stream(),
        };
        let reading = Box::pin(self.read_signals(signals, lead, ids));
        let Some(time) = self.leaves_after else {
            return reading.await;
        };
        match select(reading, rest(time)).await {
            Either::Left((ending, _)) => ending,
            Either::Right(_) => Ok(Ending::Left),
        }
    }

    async fn read_signals(
        self,
        mut signals: impl Stream<Item = Result<u64, Error>> + Unpin,
        lead: Lead,
        ids: &mut Vec<u64>,
    ) -> Result<Ending, String> {
        let ending = loop {
            if self.rests_at == Some(ids.len()) {
                _ = rest(Duration::from_millis(3)).await;
            }
            // A subscriber's callback may be placed, which makes one more hop.
            let ahead = lead.made.get().saturating_sub(ids.len());
            let most = lead.most.filter(|_| self.demand != Some(u64::MAX));
            if let Some(most) = most.filter(|most| ahead > most + 260) {
                return Err(format!("the source ran {ahead} ahead, not {most}"));
            }
            if self.leaves_at == Some(ids.len()) {
                return Ok(Ending::Left);
            }
            match signals.next().await {
                Some(Ok(id)) => ids.push(id),
                Some(Err(error)) => {
                    hear(&error);
                    break Ending::Failed(error);
                }
                None => break Ending::Completed,
            }
        };
        match signals.next().await {
            Some(signal) => Err(format!("{signal:?} came after {ending:?}")),
            None => Ok(ending),
        }
    }
}

/// The calls of a subscriber, as a stream that ends when its callbacks have been dropped.
fn subscribe(flux: Flux<Item>, demand: u64) -> impl Stream<Item = Result<u64, Error>> + Unpin {
    let (values, mut signals) = mpsc::unbounded();
    let subscription = Arc::new(OnceLock::new());
    let (errors, completions, slot) = (values.clone(), values.clone(), Arc::clone(&subscription));
    let subscriber = Subscriber::new()
        .on_subscribe(move |subscription| _ = slot.set(subscription))
        .on_next(move |item: Item| _ = values.unbounded_send(Some(Ok(item.into_id()))))
        .on_error(move |error| {
            hear(&error);
            _ = errors.unbounded_send(Some(Err(error)));
        })
        .on_complete(move || _ = completions.unbounded_send(None));
    let handle = DisposeOnDrop(flux.subscribe_with(subscriber));
    let (mut is_asking, mut has_ended) = (false, false);
    futures::stream::poll_fn(move |cx| {
        let _ = &handle;
        if !std::mem::replace(&mut is_asking, true) {
            subscription.get().unwrap().request(demand);
        }
        loop {
            let signal = std::task::ready!(signals.poll_next_unpin(cx));
            is_asking = false;
            assert!(
                signal.is_some() != has_ended,
                "{signal:?} in place of one ending"
            );
            has_ended = !matches!(signal, Some(Some(Ok(_))));
            if !matches!(signal, Some(None)) {
                return signal.flatten().into();
            }
        }
    })
}

struct DisposeOnDrop(tokio_flux::Disposable);

impl Drop for DisposeOnDrop {
    fn drop(&mut self) {
        self.0.dispose();
    }
}

/// A wait that needs no runtime.
pub(crate) fn rest(time: Duration) -> oneshot::Receiver<()> {
    let (done, rested) = oneshot::channel();
    std::thread::spawn(move || {
        std::thread::sleep(time);
        _ = done.send(());
    });
    rested
}
