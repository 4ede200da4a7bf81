//! thiserror and anyhow, on the way in and on the way out.

use std::error::Error as _;
use std::time::Duration;

use anyhow::Context;
use tokio_flux::Error;
use tokio_flux::prelude::*;

#[derive(Debug, thiserror::Error)]
enum StoreError {
    #[error("the store is locked")]
    Locked,
    #[error("no row {0}")]
    Missing(u32),
    #[error(transparent)]
    Pipeline(#[from] Error),
}

#[tokio::test]
async fn a_derived_error_chooses_what_is_retried() {
    let (sender, outcomes) = flume::unbounded();
    for error in [StoreError::Locked, StoreError::Missing(7)] {
        sender.send(Err::<(), _>(error)).unwrap();
    }
    let is_locked = |error: &Error| matches!(error.downcast_ref(), Some(StoreError::Locked));
    let read = Mono::blocking(move || outcomes.try_recv().unwrap());
    let read = read.retry_when(Retry::max(5).filter(is_locked));
    let error = read.await.unwrap_err();
    assert!(matches!(error.downcast_ref(), Some(StoreError::Missing(7))));
    assert_eq!(error.to_string(), "no row 7");
}

#[tokio::test(start_paused = true)]
async fn ours_goes_into_a_derived_error_with_a_question_mark() {
    async fn read() -> Result<u32, StoreError> {
        Ok(Mono::never().timeout(Duration::from_secs(1)).await?)
    }

    let Err(StoreError::Pipeline(error)) = read().await else {
        panic!("it did not time out");
    };
    assert_eq!(error.kind(), ErrorKind::Timeout);
    assert!(error.source().is_none());
}

#[tokio::test]
async fn anyhow_finds_every_cause_through_ours() {
    let read = Mono::blocking(|| Err::<(), _>(StoreError::Locked).context("cannot read"));
    let report = read.await.context("cannot start").unwrap_err();
    assert!(report.root_cause().is::<StoreError>());
    let ours = report.downcast_ref::<Error>().unwrap();
    assert_eq!(ours.to_string(), "cannot read");
    assert!(matches!(ours.downcast_ref(), Some(StoreError::Locked)));
}

#[cfg(feature = "anyhow")]
#[tokio::test(start_paused = true)]
async fn a_kind_survives_anyhows_context() {
    let inner = Mono::<()>::never().timeout(Duration::from_secs(1));
    let outer = Mono::from_future(async { inner.await.context("cannot read") });
    assert_eq!(outer.await.unwrap_err().kind(), ErrorKind::Timeout);
}
