//! Refusing a setting that is out of range, with an error that names it.

use super::Error;

/// Refuses zero, or no time.
pub(crate) fn nonzero<N: Default + PartialEq>(setting: &str, value: N) -> Result<N, Error> {
    if value == N::default() {
        return Err(Error::invalid(format_args!("{setting} must be above zero")));
    }
    Ok(value)
}

/// Refuses zero, and more than `most`.
pub(crate) fn from_one_to(most: usize, setting: &str, value: usize) -> Result<(), Error> {
    if nonzero(setting, value)? > most {
        let message = format_args!("{setting} must be at most {most}");
        return Err(Error::invalid(message));
    }
    Ok(())
}
