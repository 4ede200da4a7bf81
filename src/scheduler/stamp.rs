//! The clock that jobs are timed with.

use std::num::NonZeroU64;
use std::sync::LazyLock;
use std::time::Duration;

use quanta::Clock;

/// A job is timed with three readings, and `Instant::now` takes three times as long as these.
static CLOCK: LazyLock<(Clock, u64)> = LazyLock::new(|| {
    let clock = Clock::new();
    let epoch = clock.raw();
    (clock, epoch)
});

/// A moment in real time, in nanoseconds. With its `Option` it is one word, since each task has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Stamp(NonZeroU64);

impl Stamp {
    /// The first reading calibrates the clock, which no job should have to wait for.
    pub(super) fn prepare() {
        LazyLock::force(&CLOCK);
    }

    pub(super) fn now() -> Self {
        let (clock, epoch) = &*CLOCK;
        Self::at(clock.delta_as_nanos(*epoch, clock.raw()))
    }

    pub(super) fn plus(self, time: Duration) -> Self {
        Self::at(self.0.get().saturating_add(nanos(time)))
    }

    pub(super) fn minus(self, time: Duration) -> Self {
        Self::at(self.0.get().saturating_sub(nanos(time)))
    }

    /// Zero if `earlier` is the later.
    pub(super) fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.get().saturating_sub(earlier.0.get()))
    }

    fn at(nanos: u64) -> Self {
        Self(NonZeroU64::new(nanos).unwrap_or(NonZeroU64::MIN))
    }
}

pub(crate) fn nanos(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}
