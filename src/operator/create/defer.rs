use super::Just;
use crate::operator::call::Call;
use crate::operator::flatten::{Flatten, Mode, flatten};
use crate::stage::{Env, Publisher, Source, Stage};

/// The recipe of `defer`: a flatten of one inner, which `subscribe_on` reaches.
#[derive(Clone, Debug)]
pub struct Defer<C>(pub(crate) C);

impl<C: Call<(), Output: Source>> Publisher for Defer<C> {
    type Item = <C::Output as Source>::Item;
    type Stream = Flatten<Just<()>, (), C, C::Output>;
    const IS_INSTANT: bool = C::Output::IS_INSTANT;

    #[inline]
    fn subscribe(self, env: Env<'_>) -> Stage<Self::Stream> {
        flatten(
            Just::new(()),
            self.0,
            Mode::Concat,
            Env::keep_for_deferred,
            env,
        )
    }
}
