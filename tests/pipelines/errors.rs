//! The one error type, and its round trips.

use std::error::Error as _;
use std::{fmt, io};

use tokio_flux::ErrorKind::{Failed, Invalid, RetryExhausted, Timeout};
use tokio_flux::{BoxError, Error, Flux, Mono, Retry};

use crate::support::*;

#[derive(Debug, PartialEq)]
struct Mine(u32);

impl fmt::Display for Mine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "mine {}", self.0)
    }
}

impl std::error::Error for Mine {}

fn timed_out() -> Error {
    Mono::<()>::never().timeout(ms(0)).block().unwrap_err()
}

/// The error with which a pipeline fails when its closure returns `error`.
fn returned(error: impl Into<BoxError> + Send + 'static) -> Error {
    Mono::<()>::blocking(|| Err(error)).block().unwrap_err()
}

#[track_caller]
fn assert_survives(round_trip: fn(Error) -> Error) {
    let mine = round_trip(returned(Mine(7)));
    assert_eq!((mine.kind(), mine.downcast_ref()), (Failed, Some(&Mine(7))));
    assert_eq!(round_trip(timed_out()).kind(), Timeout);
}

#[test]
fn the_users_error_is_the_message_and_the_source() {
    let error = returned(Mine(7));
    assert_eq!(error.to_string(), "mine 7");
    assert_eq!(error.source().unwrap().downcast_ref(), Some(&Mine(7)));
    assert!(error.downcast_ref::<io::Error>().is_none());
    assert_eq!(Error::msg("plain").to_string(), "plain");
}

#[test]
fn our_own_error_is_never_wrapped_twice() {
    let error = returned(BoxError::from(returned(returned(Mine(7)))));
    assert!(error.source().unwrap().is::<Mine>());
}

/// An error leaves as an `io::Error` or a box, and comes back through a closure.
#[test]
fn kind_and_cause_survive_io_and_boxes() {
    assert_survives(returned);
    assert_survives(|error| returned(BoxError::from(error)));
    assert_survives(|error| returned(io::Error::from(error)));
    assert_survives(|error| returned(io::Error::other(io::Error::from(error))));
    assert_survives(|error| io::Error::from(error).into());
    assert_eq!(
        returned(io::Error::other(Mine(7))).downcast_ref(),
        Some(&Mine(7))
    );
}

/// An error leaves as an `anyhow::Error`, perhaps gains context, and comes back.
#[cfg(feature = "anyhow")]
#[test]
fn kind_and_cause_survive_anyhow() {
    use anyhow::anyhow;

    assert_survives(|error| returned(anyhow!(error)));
    assert_survives(|error| returned(anyhow!(error).context("loading").context("serving")));
    assert_survives(|error| returned(anyhow!(io::Error::from(error)).context("loading")));
    assert_survives(|error| returned(io::Error::from(returned(anyhow!(error).context("loading")))));
    let error = returned(anyhow!(Mine(7)).context("loading"));
    assert_eq!(error.downcast_ref(), Some(&Mine(7)));
    assert_eq!(error.to_string(), "loading");
}

#[test]
fn an_io_error_gets_the_matching_kind() {
    let not_found = returned(io::Error::from(io::ErrorKind::NotFound));
    let invalid = Flux::just(0).buffer(0).block_last().unwrap_err();
    assert_eq!(invalid.kind(), Invalid);
    for (error, expected) in [
        (not_found, io::ErrorKind::NotFound),
        (timed_out(), io::ErrorKind::TimedOut),
        (invalid, io::ErrorKind::InvalidInput),
        (returned(Mine(7)), io::ErrorKind::Other),
    ] {
        assert_eq!(io::Error::from(error).kind(), expected);
    }
}

#[test]
fn an_exhausted_retry_keeps_the_last_failure() {
    let retried = Mono::<()>::error(Mine(7)).retry_when(Retry::max(2));
    let error = retried.block().unwrap_err();
    assert_eq!(error.kind(), RetryExhausted);
    assert_eq!(error.downcast_ref(), Some(&Mine(7)));
}
