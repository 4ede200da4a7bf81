//! What a pipeline may emit.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// The id of the value `inner` in the inner that was made from `outer`.
pub(crate) fn child(outer: u64, inner: u64) -> u64 {
    let mut hasher = DefaultHasher::new();
    (outer, inner).hash(&mut hasher);
    hasher.finish()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Loss {
    /// Each lane comes whole, or an error cuts it short.
    None,
    /// Values may be missing anywhere, but then an error follows.
    BeforeError,
    Any,
}

#[derive(Clone, Debug)]
pub(crate) struct Model {
    /// The ids. Those of one lane keep their order, and lanes interleave in any way.
    pub(crate) lanes: Vec<Vec<u64>>,
    pub(crate) loss: Loss,
}

impl Model {
    pub(crate) fn of(ids: impl IntoIterator<Item = u64>) -> Self {
        Self {
            lanes: vec![ids.into_iter().collect()],
            loss: Loss::None,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.lanes.iter().map(Vec::len).sum()
    }

    pub(crate) fn with_loss(mut self, loss: Loss) -> Self {
        self.loss = self.loss.max(loss);
        self
    }

    /// Keeps a part that is chosen by position, which is known only if there is one possible sequence.
    pub(crate) fn cut(self, part: impl FnOnce(&[u64]) -> &[u64]) -> Self {
        match (&self.lanes[..], self.loss) {
            ([lane], Loss::None) => Self::of(part(lane).iter().copied()),
            _ => self.with_loss(Loss::Any),
        }
    }

    pub(crate) fn filter(mut self, keep: impl Fn(&u64) -> bool) -> Self {
        self.lanes.iter_mut().for_each(|lane| lane.retain(&keep));
        self
    }

    /// Keeps the order only within each of `count` classes.
    pub(crate) fn split(self, count: u64) -> Self {
        let classes = (0..count).map(|class| self.clone().filter(|id| id % count == class));
        classes.reduce(Self::merge).unwrap()
    }

    pub(crate) fn scatter(mut self) -> Self {
        self.lanes = self.lanes.concat().into_iter().map(|id| vec![id]).collect();
        self
    }

    pub(crate) fn sort(self) -> Self {
        let mut ids = self.lanes.concat();
        ids.sort_unstable();
        Self::of(ids).with_loss(self.loss)
    }

    pub(crate) fn merge(mut self, other: Self) -> Self {
        self.lanes.extend(other.lanes);
        self.with_loss(other.loss)
    }

    pub(crate) fn concat(mut self, mut other: Self) -> Self {
        if let Some(lane) = self.lanes.last_mut() {
            lane.extend(other.lanes.pop().unwrap_or_default());
        }
        self.merge(other)
    }

    /// Puts the values of `inner` in the place of each value, one inner after another.
    pub(crate) fn flatten(self, inner: &Self) -> Self {
        let lanes = self.lanes.iter().flat_map(|outers| {
            inner.lanes.iter().map(move |inners| {
                let children = |&outer| inners.iter().map(move |&inner| child(outer, inner));
                outers.iter().flat_map(children).collect()
            })
        });
        let (lanes, loss) = (lanes.collect(), self.loss.max(inner.loss));
        Self { lanes, loss }
    }

    pub(crate) fn check(&self, ids: &[u64], has_completed: bool) -> Result<(), String> {
        let mut places = HashMap::new();
        for (lane, ids) in self.lanes.iter().enumerate() {
            places.extend(
                ids.iter()
                    .enumerate()
                    .map(|(place, id)| (id, (lane, place))),
            );
        }
        let mut next = vec![0; self.lanes.len()];
        for (n, id) in ids.iter().enumerate() {
            let Some((lane, place)) = places.remove(id) else {
                return Err(format!("value {n} is unknown or came twice"));
            };
            if place < next[lane] || (place > next[lane] && self.loss == Loss::None) {
                return Err(format!(
                    "value {n} is number {place} of its lane, not {}",
                    next[lane]
                ));
            }
            next[lane] = place + 1;
        }
        if has_completed && self.loss != Loss::Any && !places.is_empty() {
            return Err(format!(
                "it completed with {} of {} values",
                ids.len(),
                self.len()
            ));
        }
        Ok(())
    }
}
