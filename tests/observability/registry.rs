//! Which schedulers a snapshot shows.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

use tokio_flux::{metrics, schedulers};

use crate::alone;
use crate::support::*;

fn ids() -> Vec<String> {
    let schedulers = metrics::snapshot().schedulers.into_iter();
    schedulers.map(|scheduler| scheduler.id).collect()
}

#[test]
fn enable_metrics_covers_the_schedulers_that_are_made_while_it_is_on() {
    alone(|| {
        schedulers::enable_metrics();
        schedulers::enable_metrics();
        let twice = schedulers::new_single("single").metrics().build().unwrap();
        let shared = [
            schedulers::bounded_elastic(),
            schedulers::elastic(),
            schedulers::parallel(),
            schedulers::single(),
        ];
        for pool in shared.iter().chain([&twice]) {
            call(pool, || ()).wait().unwrap();
            let now = pool.metrics().unwrap();
            assert_eq!((now.scheduled_once, now.completed), (1, 1));
        }
        assert_eq!(schedulers::immediate().metrics(), None);
        schedulers::disable_metrics();
        let _later = schedulers::new_single("later").build().unwrap();
        let all = "bounded_elastic elastic parallel single single#1";
        assert_eq!(ids().join(" "), all);
        schedulers::shutdown_now();
        assert_eq!(ids(), ["single"]);
    });
}

static BYTES: AtomicIsize = AtomicIsize::new(0);

#[global_allocator]
static ALLOCATOR: Counting = Counting;

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        BYTES.fetch_add(layout.size() as isize, Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        BYTES.fetch_sub(layout.size() as isize, Relaxed);
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn making_and_dropping_ten_thousand_schedulers_leaks_nothing() {
    alone(|| {
        let _home_of_calls = schedulers::parallel();
        schedulers::enable_metrics();
        let churn = |numbers: std::ops::Range<u32>| {
            for n in numbers {
                let name = format!("pool-{}", n / 2);
                let pool = schedulers::new_elastic(name).watchdog(HOUR, |_| {});
                let pool = pool.build().unwrap();
                call(&pool, || ()).wait().unwrap();
                if n % 2 == 0 {
                    pool.dispose();
                }
                #[cfg(feature = "metrics")]
                if n % 100 == 1 {
                    metrics::export();
                }
            }
            eventually("the registry is empty", || ids().is_empty());
        };
        churn(0..200);
        let before = BYTES.load(Relaxed);
        churn(200..10_200);
        // Less than any one allocation for each. Tables that are kept for each thread may have grown.
        eventually("all is freed", || BYTES.load(Relaxed) - before < 50_000);
    });
}
