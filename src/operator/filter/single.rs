use crate::operator::step::{Flow, Step};
use crate::stage::{Count, Next};
use crate::{Error, ErrorKind};

/// The step of `single_or_empty`.
#[derive(Clone, Debug)]
pub struct Single;

impl<T: Send + 'static> Step<T> for Single {
    type Output = Option<T>;
    type State = Option<T>;
    const HAS_CLOSURE: bool = false;
    const COUNT: Option<Count> = Some(Count::One);

    fn next(&mut self, only: &mut Option<T>, value: T) -> Flow<Option<T>> {
        let why = "the source has more than one value";
        match only.replace(value) {
            None => Flow::Skip,
            Some(_) => Flow::Fail(Error::of(ErrorKind::TooManyElements, why)),
        }
    }

    fn complete(&mut self, only: &mut Option<T>) -> Next<Option<T>> {
        Some(Ok(only.take()))
    }
}
