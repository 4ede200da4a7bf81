//! Durations, counted in buckets that widen as they grow.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{array, fmt};

use crate::scheduler::nanos;

/// Each doubling is cut into 2⁴ buckets, so the middle of one is within 1/32 of all that it holds.
const PRECISION: u32 = 4;
/// The last bucket holds this, about 78 hours in nanoseconds, and all that is longer.
const LONGEST: u64 = (1 << 48) - 1;
const BUCKETS: usize = bucket_of(LONGEST) + 1;

const fn bucket_of(nanos: u64) -> usize {
    let shift = (nanos | 1 << PRECISION).ilog2() - PRECISION;
    (shift << PRECISION) as usize + (nanos >> shift) as usize
}

fn middle_of(bucket: usize) -> Duration {
    let shift = (bucket >> PRECISION).saturating_sub(1);
    let start = ((bucket - (shift << PRECISION)) as u64) << shift;
    Duration::from_nanos(start + (1 << shift) / 2)
}

/// A histogram that any thread can add to, without a lock.
pub(super) struct AtomicHistogram {
    buckets: [AtomicU64; BUCKETS],
    /// The sum is `nanos + wraps × 2⁶⁴`: the waits in a long queue add up to centuries in hours.
    nanos: AtomicU64,
    wraps: AtomicU64,
    max: AtomicU64,
}

impl Default for AtomicHistogram {
    fn default() -> Self {
        Self {
            buckets: array::from_fn(|_| AtomicU64::new(0)),
            nanos: AtomicU64::new(0),
            wraps: AtomicU64::new(0),
            max: AtomicU64::new(0),
        }
    }
}

impl AtomicHistogram {
    #[inline]
    pub(super) fn record(&self, time: Duration) {
        let time = nanos(time);
        if time > self.max.load(Relaxed) {
            self.max.fetch_max(time, Relaxed);
        }
        if self.nanos.fetch_add(time, Relaxed) > u64::MAX - time {
            self.wraps.fetch_add(1, Relaxed);
        }
        self.buckets[bucket_of(time.min(LONGEST))].fetch_add(1, Relaxed);
    }

    fn sum(&self) -> Duration {
        let wrap = Duration::from_nanos(u64::MAX) + Duration::from_nanos(1);
        let wraps = self.wraps.load(Relaxed).try_into().unwrap_or(u32::MAX);
        let rest = Duration::from_nanos(self.nanos.load(Relaxed));
        wrap.saturating_mul(wraps).saturating_add(rest)
    }
}

/// How a set of durations is spread. It covers all that were ever recorded.
///
/// ```
/// use std::{thread, time::Duration};
/// use tokio_flux::{Mono, schedulers};
///
/// let nap = Duration::from_millis(10);
/// let pool = schedulers::new_elastic("pool").metrics().build()?;
/// Mono::from_supplier(move || thread::sleep(nap)).subscribe_on(&pool).block()?;
///
/// let times = pool.metrics().unwrap().run_time;
/// assert_eq!((times.count(), times.sum()), (1, times.max()));
/// assert!(times.percentile(99.0) > nap / 2);
/// # Ok::<_, tokio_flux::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Histogram {
    buckets: Box<[u64; BUCKETS]>,
    sum: Duration,
    max: Duration,
}

impl Histogram {
    /// The sum of `parts`.
    pub(super) fn of<'a>(parts: impl IntoIterator<Item = &'a AtomicHistogram>) -> Self {
        let mut all = Self::default();
        for part in parts {
            for (total, count) in all.buckets.iter_mut().zip(&part.buckets) {
                *total += count.load(Relaxed);
            }
            all.sum = all.sum.saturating_add(part.sum());
            all.max = Duration::from_nanos(part.max.load(Relaxed)).max(all.max);
        }
        all
    }

    /// How many durations there are.
    pub fn count(&self) -> u64 {
        self.buckets.iter().sum()
    }

    /// Their total.
    pub fn sum(&self) -> Duration {
        self.sum
    }

    /// The longest, or zero if there are none.
    pub fn max(&self) -> Duration {
        self.max
    }

    /// The duration that `percent` of them do not exceed, to within 3.2%, or zero if there are none.
    ///
    /// # Panics
    ///
    /// If `percent` is not from 0 to 100.
    #[track_caller]
    pub fn percentile(&self, percent: f64) -> Duration {
        let is_valid = (0.0..=100.0).contains(&percent);
        assert!(is_valid, "percent must be from 0 to 100, not {percent}");
        let rank = (self.count() as f64 * percent / 100.0).ceil().max(1.0) as u64;
        let mut below = 0;
        let reached = self.buckets.iter().position(|count| {
            below += count;
            below >= rank
        });
        reached.map_or(self.max, middle_of).min(self.max)
    }

    /// Adds what `newer` has gained on this one, and tells `record` each duration and its count.
    ///
    /// If that is more than `limit`, it takes the same share of each bucket and leaves the rest.
    #[cfg(feature = "metrics")]
    pub(super) fn catch_up(&mut self, newer: &Self, limit: u64, record: impl Fn(Duration, u64)) {
        let parts = (newer.count() - self.count()).div_ceil(limit);
        for (bucket, (old, new)) in self.buckets.iter_mut().zip(*newer.buckets).enumerate() {
            if new > *old {
                let count = (new - *old).div_ceil(parts);
                record(middle_of(bucket), count);
                *old += count;
            }
        }
    }
}

impl Default for Histogram {
    fn default() -> Self {
        Self {
            buckets: Box::new([0; BUCKETS]),
            sum: Duration::ZERO,
            max: Duration::ZERO,
        }
    }
}

impl fmt::Debug for Histogram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Histogram")
            .field("count", &self.count())
            .field("p50", &self.percentile(50.0))
            .field("p99", &self.percentile(99.0))
            .field("max", &self.max)
            .finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn histogram(times: impl IntoIterator<Item = Duration>) -> Histogram {
        let shared = AtomicHistogram::default();
        times.into_iter().for_each(|time| shared.record(time));
        Histogram::of([&shared])
    }

    #[test]
    fn the_middle_of_a_bucket_is_close_to_all_that_it_holds() {
        let edges = (0..48).flat_map(|bit| [(1 << bit) - 1, 1 << bit, (1 << bit) + 1]);
        for time in (0..5_000).chain(edges).chain([LONGEST]) {
            let middle = nanos(middle_of(bucket_of(time)));
            assert!(middle.abs_diff(time) <= time / 32, "{time} became {middle}");
        }
    }

    #[test]
    fn percentiles_follow_the_durations() {
        let times = histogram((1..=1_000).map(Duration::from_micros));
        assert_eq!(times.count(), 1_000);
        assert_eq!(times.sum(), Duration::from_micros(500_500));
        assert_eq!(times.max(), Duration::from_millis(1));
        for (percent, micros) in [(0.0, 1), (50.0, 500), (99.0, 990), (100.0, 1_000)] {
            let exact = Duration::from_micros(micros);
            assert!(times.percentile(percent).abs_diff(exact) <= exact / 32);
        }
        assert_eq!(histogram([]).percentile(50.0), Duration::ZERO);
    }

    #[test]
    fn centuries_add_up() {
        let century = Duration::from_secs(100 * 365 * 24 * 3600);
        let times = histogram([century; 20]);
        assert_eq!((times.count(), times.sum()), (20, 20 * century));
    }

    #[test]
    #[should_panic = "percent must be from 0 to 100, not NaN"]
    fn a_percentile_out_of_range_is_refused() {
        histogram([]).percentile(f64::NAN);
    }

    #[cfg(feature = "metrics")]
    #[test]
    fn a_backlog_is_caught_up_in_fair_shares() {
        let [short, long] = [3, 7].map(Duration::from_nanos);
        let newer = histogram([[short; 10], [long; 10], [long; 10]].concat());
        let (mut sent, calls) = (Histogram::default(), std::cell::RefCell::new(Vec::new()));
        let mut step = || {
            sent.catch_up(&newer, 15, |time, n| calls.borrow_mut().push((time, n)));
            calls.take()
        };
        assert_eq!(step(), [(short, 5), (long, 10)]);
        assert_eq!(step(), [(short, 5), (long, 10)]);
        assert_eq!(step(), []);
    }
}
