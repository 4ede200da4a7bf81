use crate::Error;

/// An error that is waiting its turn. It is reported if it is dropped first.
#[derive(Debug, Default)]
pub struct Undelivered(Option<Error>);

impl Undelivered {
    #[inline]
    pub(crate) fn new(error: Option<Error>) -> Self {
        Self(error)
    }

    #[inline]
    pub(crate) fn take(&mut self) -> Option<Error> {
        self.0.take()
    }

    /// An outcome on its way to a reader. Its error is reported if it never gets there.
    pub(crate) fn hold<T>(outcome: Result<T, Error>) -> Result<T, Self> {
        outcome.map_err(|error| Self(Some(error)))
    }

    pub(crate) fn release<T>(held: Result<T, Self>) -> Result<T, Error> {
        held.map_err(|mut error| error.take().expect("it is taken only here"))
    }

    pub(crate) fn is_some(&self) -> bool {
        self.0.is_some()
    }

    /// Keeps `error` if it is the first. There is one ending, so a later one is reported.
    pub(crate) fn add(&mut self, error: Error) {
        match self.0 {
            Some(_) => super::error_dropped(error),
            None => self.0 = Some(error),
        }
    }
}

impl Drop for Undelivered {
    #[inline]
    fn drop(&mut self) {
        if let Some(error) = self.take() {
            super::error_dropped(error);
        }
    }
}
