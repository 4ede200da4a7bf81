use std::collections::VecDeque;

/// Where some readers of a [log](super::log) stand, so that the last of them is found at once.
///
/// Each place that is taken is here once, in order, with the number of its readers.
#[derive(Default)]
pub(super) struct Places(VecDeque<(u64, usize)>);

impl Places {
    /// With no reader, it is beyond every value.
    #[inline]
    pub(super) fn hindmost(&self) -> u64 {
        self.0.front().map_or(u64::MAX, |&(place, _)| place)
    }

    pub(super) fn add(&mut self, place: u64) {
        match self.find(place) {
            Ok(at) => self.0[at].1 += 1,
            Err(at) => self.0.insert(at, (place, 1)),
        }
    }

    pub(super) fn remove(&mut self, place: u64) {
        let at = self.find(place).expect("a reader stands there");
        self.0[at].1 -= 1;
        if self.0[at].1 == 0 {
            self.0.remove(at);
        }
    }

    fn find(&self, place: u64) -> Result<usize, usize> {
        self.0.binary_search_by_key(&place, |&(place, _)| place)
    }
}
