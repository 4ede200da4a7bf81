//! Tokio's channels.

use futures::TryStreamExt;
use tokio::sync::{broadcast, mpsc, oneshot, watch};
use tokio_flux::prelude::*;
use tokio_stream::wrappers::errors::BroadcastStreamRecvError::Lagged;
use tokio_stream::wrappers::{BroadcastStream, WatchStream};
use tokio_util::sync::PollSender;

use crate::support::{endless, in_time};

#[tokio::test]
async fn values_cross_an_mpsc_channel_in_order() {
    let (sender, receiver) = mpsc::channel(2);
    let send = Flux::range(0, 1_000).forward(PollSender::new(sender));
    let receive = Flux::from_receiver(receiver).publish_on(schedulers::parallel());
    let ((), values) = tokio::try_join!(send, receive.map(|n| n + 1).collect_list()).unwrap();
    assert_eq!(values, Vec::from_iter(1..=1_000));
}

#[tokio::test]
async fn a_reader_that_leaves_closes_the_channel_and_cancels_its_sender() {
    let ((numbers, stopped), (sender, receiver)) = (endless(), mpsc::channel(2));
    let send = numbers.forward(PollSender::new(sender));
    let (sent, first) = tokio::join!(send, Flux::from_receiver(receiver).first());
    assert_eq!(sent.unwrap_err().to_string(), "channel closed");
    assert_eq!(first.unwrap(), Some(0));
    in_time(stopped.cancelled()).await;
}

#[tokio::test]
async fn a_oneshot_is_a_mono() {
    let (sender, receiver) = oneshot::channel();
    Mono::blocking(|| ok(7)).subscribe(|n| sender.send(n).unwrap());
    assert_eq!(receiver.try_into_mono().await.unwrap(), 7);

    let (_, receiver) = oneshot::channel::<u8>();
    let error = receiver.try_into_mono().await.unwrap_err();
    assert!(error.downcast_ref::<oneshot::error::RecvError>().is_some());
}

#[tokio::test]
async fn a_broadcast_that_lags_fails_or_goes_on_as_it_is_told() {
    let (sender, strict) = broadcast::channel(2);
    let lenient = sender.subscribe();
    for n in 0..5 {
        sender.send(n).unwrap();
    }
    drop(sender);

    let strict = BroadcastStream::new(strict).try_into_flux().count();
    assert_eq!(strict.await.unwrap_err().downcast_ref(), Some(&Lagged(3)));
    let lenient = BroadcastStream::new(lenient).into_flux();
    let latest = lenient.on_error_continue(drop).collect_list();
    assert_eq!(latest.await.unwrap(), [3, 4]);
}

#[tokio::test]
async fn a_watch_switches_the_work_that_it_configures() {
    let (setting, changes) = watch::channel(1);
    let work = |n| Flux::just(n * 10).concat_with(Flux::never());
    let results = WatchStream::new(changes).into_flux().switch_map(work);
    let mut results = results.into_stream();
    assert_eq!(results.try_next().await.unwrap(), Some(10));
    setting.send(2).unwrap();
    assert_eq!(results.try_next().await.unwrap(), Some(20));
}
