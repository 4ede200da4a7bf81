//! A queue consumer: one message at a time for each key, writes in batches, and a commit only after
//! its write. A channel stands in for the broker, and a `Vec` for the database.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::mpsc;
use tokio_flux::prelude::*;
use tokio_flux::{BoxError, CancellationToken, Error};

const KEYS_AT_ONCE: usize = 8;
const BATCH_SIZE: usize = 50;
const BATCH_WAIT: Duration = Duration::from_millis(20);
const FIRST_BACKOFF: Duration = Duration::from_millis(2);

/// Runs until the queue ends or `stop` is cancelled, and finishes what it has taken by then.
async fn consume(
    queue: mpsc::Receiver<Message>,
    store: Store,
    stop: CancellationToken,
) -> Result<(), Error> {
    let log = store.clone();
    Flux::from_receiver(queue)
        .take_until_other(stop.cancelled_owned().into_mono())
        // Results come out in the queue's order, so a batch's last offset covers all before it.
        .flat_map_sequential_by_key(
            KEYS_AT_ONCE,
            |message| message.key,
            |message| handle(message).into_mono(),
        )
        .buffer_timeout(BATCH_SIZE, BATCH_WAIT)
        .concat_map(move |batch| write(store.clone(), batch))
        .do_on_next(move |&offset| log.commit(offset))
        .then()
        .await
}

async fn handle(message: Message) -> Message {
    tokio::time::sleep(Duration::from_millis(message.offset % 3)).await;
    message
}

/// Gives the offset to go on from, once the batch is safe.
fn write(store: Store, batch: Vec<Message>) -> Mono<u64> {
    Mono::blocking(move || {
        store.insert(&batch)?;
        ok(batch[batch.len() - 1].offset + 1)
    })
    .retry_when(Retry::backoff(3, FIRST_BACKOFF))
    .boxed()
}

#[derive(Clone, Debug)]
struct Message {
    offset: u64,
    key: u64,
}

fn broker(count: u64) -> mpsc::Receiver<Message> {
    let (sender, queue) = mpsc::channel(64);
    tokio::spawn(async move {
        for offset in 0..count {
            let key = offset % 13;
            sender.send(Message { offset, key }).await?;
        }
        ok(())
    });
    queue
}

/// Refuses every third write, and any that would go past `capacity`.
#[derive(Clone)]
struct Store {
    capacity: usize,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    rows: Vec<Message>,
    attempts: u64,
    committed: u64,
}

impl Store {
    fn new(capacity: usize) -> Self {
        let state = Arc::default();
        Self { capacity, state }
    }

    fn insert(&self, batch: &[Message]) -> Result<(), &'static str> {
        let mut state = self.state.lock().unwrap();
        state.attempts += 1;
        if state.attempts.is_multiple_of(3) || state.rows.len() + batch.len() > self.capacity {
            return Err("the database refused a write");
        }
        state.rows.extend_from_slice(batch);
        Ok(())
    }

    fn commit(&self, offset: u64) {
        let mut state = self.state.lock().unwrap();
        assert!(offset <= state.rows.len() as u64, "committed too soon");
        state.committed = offset;
    }

    /// Checks that exactly the committed messages were written, in order, and gives their number.
    fn audit(&self) -> u64 {
        let state = self.state.lock().unwrap();
        let offsets = state.rows.iter().map(|row| row.offset);
        assert!(offsets.eq(0..state.committed));
        state.committed
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let (store, stop) = (Store::new(usize::MAX), CancellationToken::new());
    let timer = stop.clone();
    Mono::delay(Duration::from_millis(200)).subscribe(move |()| timer.cancel());
    consume(broker(u64::MAX), store.clone(), stop).await?;
    println!("stopped with {} written and committed", store.audit());
    Ok(())
}

#[test]
fn a_stop_leaves_nothing_written_that_is_not_committed() -> Result<(), BoxError> {
    main()
}

#[tokio::test]
async fn every_message_is_written_once_despite_refusals() -> Result<(), Error> {
    let store = Store::new(usize::MAX);
    consume(broker(500), store.clone(), CancellationToken::new()).await?;
    assert_eq!(store.audit(), 500);
    Ok(())
}

#[tokio::test]
async fn a_write_that_keeps_failing_is_not_committed() {
    let store = Store::new(120);
    let outcome = consume(broker(500), store.clone(), CancellationToken::new()).await;
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::RetryExhausted);
    assert!((71..=120).contains(&store.audit()));
}
