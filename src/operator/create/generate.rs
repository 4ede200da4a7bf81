/// The iterator of `generate_with` and `try_generate_with`.
#[derive(Clone, Debug)]
pub struct Generator<S, F> {
    pub(crate) state: S,
    pub(crate) next: F,
}

impl<S, T, F: FnMut(&mut S) -> Option<T>> Iterator for Generator<S, F> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        (self.next)(&mut self.state)
    }
}
