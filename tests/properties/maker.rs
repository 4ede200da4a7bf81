//! Making a random pipeline, its model and its description together.

use std::fmt::{Debug, Write};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use tokio_flux::{Flux, Scheduler};

use crate::ledger::{Gauge, Item, Ledger};
use crate::model::{Loss, Model};
use crate::pools::Pool;
use crate::{operators, shapes, sources};

/// About the most values that pass any one point of a case.
const MOST_VALUES: usize = 1500;
/// The most timers that one operator may wait for in turn.
const MOST_WAITS: usize = 12;

pub(crate) struct Pipe {
    pub(crate) flux: Flux<Item>,
    pub(crate) model: Model,
}

impl Pipe {
    /// Adds an operator, and what that does to the model.
    pub(crate) fn then(
        self,
        flux: impl FnOnce(Flux<Item>) -> Flux<Item>,
        model: impl FnOnce(Model) -> Model,
    ) -> Self {
        Self {
            flux: flux(self.flux),
            model: model(self.model),
        }
    }
}

/// How many values the first source has made, and how far that may be ahead of the reader.
pub(crate) struct Lead {
    pub(crate) made: Gauge,
    pub(crate) most: Option<usize>,
}

pub(crate) struct Maker<'a> {
    pub(crate) rng: Rng,
    pub(crate) ledger: Arc<Ledger>,
    pub(crate) pools: &'a [Pool],
    /// Each choice is written here as it is made.
    pub(crate) text: String,
    pub(crate) may_reject: bool,
    /// How often the part that is being made may be subscribed to.
    runs: usize,
    depth: usize,
    next_id: u64,
}

impl<'a> Maker<'a> {
    pub(crate) fn new(rng: Rng, ledger: &Arc<Ledger>, pools: &'a [Pool]) -> Self {
        let (ledger, text) = (Arc::clone(ledger), String::new());
        Self {
            rng,
            ledger,
            pools,
            text,
            may_reject: false,
            runs: 1,
            depth: 0,
            next_id: 0,
        }
    }

    pub(crate) fn pipeline(&mut self) -> (Pipe, Lead) {
        let longest = self
            .rng
            .choice([0, 1, 3, 3, 10, 10, 40, 300, MOST_VALUES])
            .unwrap();
        let count = self
            .rng
            .usize(longest / 2..=longest)
            .min(MOST_VALUES / self.runs) as u64;
        let (ids, made) = (self.next_id..self.next_id + count, Gauge::default());
        self.next_id = ids.end;
        let mut pipe = self.source(ids, &made);
        let mut most = Some(sources::HELD);
        let steps = if self.depth == 0 { 1..7 } else { 0..3 };
        for _ in 0..self.rng.usize(steps) {
            let held;
            (pipe, held) = self.step(pipe);
            most = most.zip(held).map(|(before, held)| before + held);
        }
        (pipe, Lead { made, most })
    }

    fn source(&mut self, ids: Range<u64>, made: &Gauge) -> Pipe {
        let (name, source) = self.rng.choice(sources::ALL).unwrap();
        _ = write!(self.text, "{name} {ids:?}");
        let (ledger, made) = (Arc::clone(&self.ledger), made.clone());
        let make = Arc::new(move |id| {
            made.raise();
            Item::new(id, &ledger)
        });
        Pipe {
            flux: source(self, ids.clone(), make),
            model: Model::of(ids),
        }
    }

    /// Adds an operator, and says how many values it may hold if it passes on each.
    fn step(&mut self, pipe: Pipe) -> (Pipe, Option<usize>) {
        let may_wait = pipe.model.len().max(1) * self.runs <= MOST_WAITS;
        let (table, held, loss) = match self.rng.u8(..20) {
            0..4 => (operators::HOPS, Some(operators::HELD), Loss::None),
            4..9 => (operators::BOUNDED, Some(operators::HELD), Loss::None),
            9 if may_wait => (operators::WAITING, None, Loss::None),
            9..12 => (operators::HOLDING, None, Loss::None),
            12 => (operators::LOSING, None, Loss::Any),
            13..17 if self.depth < 2 => return (self.pick(shapes::NESTING)(self, pipe), None),
            _ => return (self.pick(shapes::RESHAPING)(self, pipe), None),
        };
        let flux = self.pick(table)(self, pipe.flux);
        let model = pipe.model.with_loss(loss);
        (Pipe { flux, model }, held)
    }

    fn pick<T: Copy>(&mut self, table: &[(&str, T)]) -> T {
        let (name, choice) = self.rng.choice(table).unwrap();
        _ = write!(self.text, " | {name}");
        *choice
    }

    /// Makes a pipeline that is subscribed to `times` for each run of the present one.
    pub(crate) fn nested(&mut self, times: usize) -> Pipe {
        let outer = (self.runs, self.depth);
        (self.runs, self.depth) = (self.runs * times.max(1), self.depth + 1);
        self.text.push_str(" (");
        let (pipe, _) = self.pipeline();
        self.text.push(')');
        (self.runs, self.depth) = outer;
        pipe
    }

    pub(crate) fn one_of<T: Copy + Debug>(&mut self, choices: &[T]) -> T {
        let choice = *self.rng.choice(choices).unwrap();
        _ = write!(self.text, " {choice:?}");
        choice
    }

    pub(crate) fn size(&mut self) -> usize {
        self.one_of(&[1, 2, 3, 7, 32, 256])
    }

    pub(crate) fn moment(&mut self) -> Duration {
        self.one_of(&[1, 300, 1500].map(Duration::from_micros))
    }

    pub(crate) fn pool(&mut self) -> Scheduler {
        let pool = &self.pools[self.rng.usize(..self.pools.len())];
        self.using(pool)
    }

    pub(crate) fn using(&mut self, pool: &Pool) -> Scheduler {
        _ = write!(self.text, " {}", pool.scheduler.name());
        self.may_reject |= pool.may_reject;
        pool.scheduler.clone()
    }

    /// A closure that does nothing, unless it commits the fault.
    pub(crate) fn effect(&self) -> impl Fn() + Clone + Send + Sync + use<> {
        let ledger = Arc::clone(&self.ledger);
        move || ledger.call()
    }
}
