//! The one error type.

mod panic;
mod setting;

use std::any::Any;
use std::error::Error as StdError;
use std::sync::Arc;
use std::{fmt, io, iter};

pub(crate) use self::panic::{catch, is_unwinding, panics_caught, unwind};
pub(crate) use self::setting::{from_one_to, nonzero};

/// Any error, boxed. A fallible closure may return whatever converts into this.
pub type BoxError = Box<dyn StdError + Send + Sync>;

/// `Ok(value)`, for a closure or an `async` block whose error type the compiler cannot infer.
///
/// `?` then takes any error. If those are `anyhow::Error`s, use `anyhow::Ok`: in a [`BoxError`] they
/// hide their cause from [`Error::downcast_ref`].
///
/// ```
/// use tokio_flux::{Mono, ok};
///
/// let lines = Mono::blocking(|| {
///     let text = String::from_utf8(std::fs::read("Cargo.toml")?)?;
///     ok(text.lines().count())
/// });
/// assert!(lines.block()? > 0);
/// # Ok::<_, tokio_flux::Error>(())
/// ```
#[inline]
pub fn ok<T>(value: T) -> Result<T, BoxError> {
    Ok(value)
}

/// Why a pipeline or a task failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Your own code returned an error; [`Error::downcast_ref`] finds it.
    Failed,
    /// A time limit passed.
    Timeout,
    /// A scheduler had no room for the work.
    Rejected,
    /// The scheduler or runtime that held the work was shut down.
    Disposed,
    /// Your own code panicked.
    Panicked,
    /// Nobody is reading any more.
    Cancelled,
    /// A [`Retry`](crate::Retry) policy gave up. The last failure is the source.
    RetryExhausted,
    /// A setting is out of range, or a call was made where it cannot work.
    Invalid,
    /// A value was needed, and the source had none.
    NoElement,
    /// At most one value was expected, and a second came.
    TooManyElements,
    /// The source ended before the value at the given position.
    IndexOutOfBounds,
    /// A bounded queue was full, and its source could not be made to wait.
    Overflow,
}

/// The error of every pipeline and scheduler: one pointer wide, and cheap to clone.
///
/// ```
/// use std::io;
/// use tokio_flux::{Error, ErrorKind};
///
/// let error = Error::new(io::Error::from(io::ErrorKind::NotFound));
/// assert_eq!(error.kind(), ErrorKind::Failed);
/// assert!(error.downcast_ref::<io::Error>().is_some());
/// assert_eq!(io::Error::from(error).kind(), io::ErrorKind::NotFound);
/// ```
#[derive(Clone)]
pub struct Error(Arc<Inner>);

struct Inner {
    kind: ErrorKind,
    cause: Cause,
}

enum Cause {
    Message(String, Option<Error>),
    Boxed(BoxError),
    /// One reader's copy of an error that has many readers.
    Copy(Error, Box<dyn Claim>),
    // Boxing an `anyhow::Error` would hide the error inside it from `downcast_ref`.
    #[cfg(feature = "anyhow")]
    Anyhow(anyhow::Error),
}

/// What a copy carries, to say that it has been received or is on its way.
pub(crate) trait Claim: Send + Sync {
    /// The copy has found no receiver.
    fn give_up(&self);
}

impl Error {
    /// Wraps your error as [`ErrorKind::Failed`].
    ///
    /// One of ours keeps its kind, also if it has been through a box, an [`io::Error`] or, with
    /// the feature `anyhow`, an `anyhow::Error`.
    pub fn new<E: Into<BoxError> + 'static>(error: E) -> Self {
        let error = match cast::<Self, E>(error) {
            Ok(ours) => return ours,
            Err(other) => other,
        };
        #[cfg(feature = "anyhow")]
        let error = match cast::<anyhow::Error, E>(error) {
            Ok(report) => return report.into(),
            Err(other) => other,
        };
        error.into().into()
    }

    /// An [`ErrorKind::Failed`] error that has only a message.
    pub fn msg(message: impl fmt::Display) -> Self {
        Self::of(ErrorKind::Failed, message)
    }

    /// The [`ErrorKind::Cancelled`] error, for a closure that stops because its token told it to.
    ///
    /// Unlike any other, it is not reported when nobody is left to receive it.
    pub fn cancelled() -> Self {
        Self::of(ErrorKind::Cancelled, "the reader has gone")
    }

    /// Says why the work failed.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Finds an error of type `E` among the causes of this one.
    pub fn downcast_ref<E: StdError + Send + Sync + 'static>(&self) -> Option<&E> {
        causes(self).find_map(|cause| {
            #[cfg(feature = "anyhow")]
            if let Some(Cause::Anyhow(report)) = cause.downcast_ref().map(Self::cause) {
                return report.downcast_ref();
            }
            cause.downcast_ref()
        })
    }

    pub(crate) fn of(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self::with(kind, Cause::Message(message.to_string(), None))
    }

    pub(crate) fn caused_by(kind: ErrorKind, message: impl fmt::Display, source: Self) -> Self {
        Self::with(kind, Cause::Message(message.to_string(), Some(source)))
    }

    pub(crate) fn invalid(message: impl fmt::Display) -> Self {
        Self::of(ErrorKind::Invalid, message)
    }

    pub(crate) fn is_copy_of(&self, other: &Self) -> bool {
        matches!(&self.0.cause, Cause::Copy(original, _) if Arc::ptr_eq(&original.0, &other.0))
    }

    pub(crate) fn copy_under(&self, claim: impl Claim + 'static) -> Self {
        Self::with(self.kind(), Cause::Copy(self.clone(), Box::new(claim)))
    }

    /// Its claim, if it is a copy, or one that has only been given another message.
    pub(crate) fn claim(&self) -> Option<&dyn Claim> {
        match &self.0.cause {
            Cause::Copy(_, claim) => Some(&**claim),
            Cause::Message(_, Some(source)) if source.kind() == self.kind() => source.claim(),
            _ => None,
        }
    }

    /// Its cause, which is the original's if it is a copy.
    fn cause(&self) -> &Cause {
        match &self.0.cause {
            Cause::Copy(original, _) => original.cause(),
            cause => cause,
        }
    }

    fn with(kind: ErrorKind, cause: Cause) -> Self {
        Self(Arc::new(Inner { kind, cause }))
    }
}

/// The error and its sources. `io::Error::source` skips the error that it wraps; this does not.
fn causes<'a>(
    error: &'a (dyn StdError + 'static),
) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    iter::successors(Some(error), |&error| {
        match error.downcast_ref().and_then(io::Error::get_ref) {
            Some(wrapped) => Some(wrapped),
            None => error.source(),
        }
    })
}

/// One of our errors, bare or inside an `io::Error`.
fn ours_in<'a>(error: &'a (dyn StdError + 'static)) -> Option<&'a Error> {
    causes(error)
        .find(|cause| !cause.is::<io::Error>())?
        .downcast_ref()
}

/// Returns `value` as a `U` if it is one. The test is resolved at compile time.
pub(crate) fn cast<U: 'static, T: 'static>(value: T) -> Result<U, T> {
    let mut slot = Some(value);
    let same = (&mut slot as &mut dyn Any).downcast_mut::<Option<U>>();
    match same.and_then(Option::take) {
        Some(value) => Ok(value),
        None => Err(slot.expect("only a matching type is taken")),
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0.cause {
            Cause::Message(message, _) => f.write_str(message),
            Cause::Boxed(error) => error.fmt(f),
            Cause::Copy(original, _) => fmt::Display::fmt(original, f),
            #[cfg(feature = "anyhow")]
            Cause::Anyhow(report) => report.fmt(f),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Error");
        fields.field("kind", &self.kind());
        if let Cause::Message(message, _) = self.cause() {
            fields.field("message", message);
        }
        if let Some(source) = self.source() {
            fields.field("source", &source);
        }
        fields.finish()
    }
}

impl StdError for Error {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        match &self.0.cause {
            Cause::Message(_, source) => Some(source.as_ref()?),
            Cause::Boxed(error) => Some(&**error),
            Cause::Copy(original, _) => original.source(),
            #[cfg(feature = "anyhow")]
            Cause::Anyhow(report) => Some(&**report),
        }
    }
}

impl From<BoxError> for Error {
    fn from(error: BoxError) -> Self {
        match ours_in(&*error) {
            Some(ours) => ours.clone(),
            None => Self::with(ErrorKind::Failed, Cause::Boxed(error)),
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        BoxError::from(error).into()
    }
}

#[cfg(feature = "anyhow")]
impl From<anyhow::Error> for Error {
    fn from(report: anyhow::Error) -> Self {
        if let Some(ours) = ours_in(&*report) {
            return ours.clone();
        }
        // Added context is kept, and does not change the kind.
        let ours = ours_in_report(&report);
        let kind = ours.map_or(ErrorKind::Failed, Self::kind);
        Self::with(kind, Cause::Anyhow(report))
    }
}

#[cfg(feature = "anyhow")]
fn ours_in_report(report: &anyhow::Error) -> Option<&Error> {
    let through_io = || ours_in(report.downcast_ref::<io::Error>()?);
    report.downcast_ref().or_else(through_io)
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        let kind = match (error.downcast_ref::<Self>(), error.kind()) {
            (Some(cause), _) => cause.kind(),
            (None, ErrorKind::Timeout) => io::ErrorKind::TimedOut,
            (None, ErrorKind::Rejected) => io::ErrorKind::ResourceBusy,
            (None, ErrorKind::Cancelled) => io::ErrorKind::BrokenPipe,
            (None, ErrorKind::Invalid) => io::ErrorKind::InvalidInput,
            (None, ErrorKind::NoElement) => io::ErrorKind::NotFound,
            (None, _) => io::ErrorKind::Other,
        };
        Self::new(kind, error)
    }
}
