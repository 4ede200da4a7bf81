//! Errors and values that nobody is left to receive. The hooks are process-wide, so these tests have
//! a binary of their own and take turns.

use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::executor::{block_on, block_on_stream};
use futures::{FutureExt, StreamExt, stream};
use tokio_flux::types::Subscriber;
use tokio_flux::{Error, ErrorKind, Flux, FluxOnce, Mono, Scheduler, hooks, schedulers};

/// Only a lost report takes this long.
const HANG: Duration = Duration::from_secs(15);

/// One test's turn with the hooks, and a pool with one thread.
struct Watch {
    errors: Receiver<Error>,
    values: Receiver<i32>,
    pool: Scheduler,
    _turn: MutexGuard<'static, ()>,
}

impl Watch {
    fn new() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let ((error, errors), (value, values)) = (mpsc::channel(), mpsc::channel());
        hooks::on_error_dropped(move |dropped| _ = error.send(dropped));
        // A signal that carries an error is a value too, and is watched as that error.
        hooks::on_next_dropped(move |dropped| _ = dropped.downcast_ref().map(|n| value.send(*n)));
        let pool = schedulers::new_single("pool").build().unwrap();
        Self {
            errors,
            values,
            pool,
            _turn,
        }
    }

    fn error(&self) -> Error {
        self.errors
            .recv_timeout(HANG)
            .expect("an error is reported")
    }

    fn value(&self) -> i32 {
        self.values.recv_timeout(HANG).expect("a value is reported")
    }

    /// Waits until the pool has finished the jobs that it has now.
    fn settle(&self) {
        Mono::from_supplier(|| ())
            .subscribe_on(&self.pool)
            .block()
            .unwrap();
    }

    /// Checks that nothing else was reported.
    #[track_caller]
    fn finish(self) {
        self.settle();
        assert_eq!(
            self.errors.try_recv().ok().map(|error| error.to_string()),
            None
        );
        assert_eq!(self.values.try_recv().ok(), None);
    }

    /// Starts `flux` on the pool, and drops it while the closure that it was given is waiting.
    fn abandon(&self, flux: impl FnOnce(Box<dyn Fn() + Send>) -> FluxOnce<i32>) {
        let ((arrive, arrived), (open, gate)) = (mpsc::channel(), mpsc::channel::<()>());
        let wait = Box::new(move || {
            arrive.send(()).unwrap();
            gate.recv().unwrap_err();
        });
        let mut stream = flux(wait).subscribe_on(&self.pool).into_stream();
        stream.next().now_or_never();
        arrived.recv_timeout(HANG).unwrap();
        drop(stream);
        drop(open);
    }
}

#[test]
fn an_error_without_a_callback_is_reported() {
    let watch = Watch::new();
    Mono::<i32>::error("inline").subscribe(drop);
    assert_eq!(watch.error().to_string(), "inline");
    Flux::just(0)
        .publish_on(&watch.pool)
        .subscribe(|_| panic!("broken"));
    assert_eq!(watch.error().kind(), ErrorKind::Panicked);
    watch.finish();
}

#[test]
fn an_error_that_is_received_is_not_reported() {
    let watch = Watch::new();
    let failing = Mono::<i32>::from_callable(|| Err("broken")).subscribe_on(&watch.pool);
    failing.clone().retry(2).block().unwrap_err();
    failing.on_error_resume(|_| Mono::just(0)).block().unwrap();
    Mono::<i32>::error("broken").subscribe_with(Subscriber::new().on_error(drop));
    watch.finish();
}

#[test]
fn the_outcome_of_a_job_whose_caller_has_gone_is_reported() {
    let watch = Watch::new();
    for outcome in [Ok(7), Err("late")] {
        watch.abandon(|wait| {
            let job = Mono::from_supplier(wait).try_map(move |()| outcome);
            job.flux().boxed_once()
        });
    }
    assert_eq!(watch.value(), 7);
    assert_eq!(watch.error().to_string(), "late");
    watch.finish();
}

/// The reader leaves while value number `late` is being made.
fn assert_late_value_is_reported(late: i32) {
    let watch = Watch::new();
    watch.abandon(|wait| {
        let slow = move |&n: &i32| {
            if n == late {
                wait();
            }
        };
        Flux::range(0, 9).do_on_next(slow).boxed_once()
    });
    assert_eq!(watch.value(), late);
    watch.finish();
}

#[test]
fn a_first_value_made_after_its_reader_left_is_reported() {
    assert_late_value_is_reported(0);
}

#[test]
fn a_later_value_made_after_its_reader_left_is_reported() {
    assert_late_value_is_reported(5);
}

#[test]
fn a_producer_that_is_cancelled_reports_its_value_and_no_error() {
    let mut watch = Watch::new();
    watch.pool = schedulers::new_elastic("pool")
        .max_threads(1)
        .build()
        .unwrap();
    watch.abandon(|wait| {
        let rows = Flux::blocking(move |out| {
            wait();
            out.send(7)
        });
        rows.boxed_once()
    });
    assert_eq!(watch.value(), 7);
    watch.finish();
}

#[test]
fn an_error_that_was_waiting_its_turn_is_reported() {
    let watch = Watch::new();
    let failing = Flux::from_try_iter([Ok(0), Ok(1), Err("unread")]);
    for flux in [
        failing.clone().subscribe_on(&watch.pool).boxed(),
        failing.clone().merge_with(Flux::never()).boxed(),
        failing
            .clone()
            .zip_with(Flux::range(0, 9))
            .map(|(n, _)| n)
            .boxed(),
        Flux::just(failing).flat_map(|inner| inner).boxed(),
    ] {
        let mut values = flux.to_iterable();
        assert_eq!(values.next().unwrap().unwrap(), 0);
        // The stage may give up its thread after each value.
        (0..4).for_each(|_| watch.settle());
        drop(values);
        assert_eq!(watch.error().to_string(), "unread");
    }
    watch.finish();
}

#[test]
fn the_second_of_two_errors_is_reported() {
    let watch = Watch::new();
    let failing = Mono::<i32>::error;
    let zipped = failing("first").zip_with(failing("second")).block();
    let merged = failing("first").merge_with(failing("second")).block_last();
    for error in [zipped.unwrap_err(), merged.unwrap_err()] {
        assert_eq!(error.to_string(), "first");
        assert_eq!(watch.error().to_string(), "second");
    }
    watch.finish();
}

#[test]
fn a_panic_that_a_race_passes_over_is_reported() {
    let watch = Watch::new();
    let broken = Mono::from_supplier(|| -> i32 { panic!("lost") }).boxed();
    let runners = [
        Mono::error("down").boxed(),
        broken.clone(),
        Mono::just(7).boxed(),
    ];
    assert_eq!(Mono::first_with_value(runners).block().unwrap(), 7);
    assert_eq!(watch.error().kind(), ErrorKind::Panicked);

    let attempts = Arc::new(Mutex::new(vec![broken, Mono::never().boxed()]));
    let attempt = Mono::defer(move || attempts.lock().unwrap().pop().unwrap());
    let _waiting = attempt.hedge(Duration::from_millis(1)).subscribe(drop);
    assert_eq!(watch.error().kind(), ErrorKind::Panicked);
    watch.finish();
}

/// It is cancelled while the error waits for the pool, as a value.
#[test]
fn an_error_that_a_closure_was_to_be_shown_is_reported() {
    let operators: [fn(FluxOnce<i32>) -> FluxOnce<i32>; 3] = [
        |flux| flux.switch_on_first(|_, all| all).boxed_once(),
        |flux| flux.flat_map_signals(|_| Mono::just(0)).boxed_once(),
        |flux| flux.count().attempt().map(|_| 0).flux().boxed_once(),
    ];
    for operator in operators {
        let watch = Watch::new();
        let (open, gate) = mpsc::channel::<()>();
        watch.pool.schedule(move || _ = gate.recv()).unwrap();
        let (looked, has_looked) = mpsc::channel();
        let failing = Flux::<i32>::error("first").do_on_error(move |_| looked.send(()).unwrap());
        let subscription = operator(failing.publish_on(&watch.pool).boxed_once()).subscribe(drop);
        has_looked.recv_timeout(HANG).unwrap();
        subscription.dispose();
        drop(open);
        assert_eq!(watch.error().to_string(), "first");
        watch.finish();
    }
}

#[test]
fn a_panic_after_the_ending_is_reported() {
    let watch = Watch::new();
    let failed = Mono::<i32>::error("first").do_finally(|_| panic!("second"));
    assert_eq!(failed.block().unwrap_err().to_string(), "first");
    let cancelled = Mono::<i32>::never().do_finally(|_| panic!("second"));
    assert!(cancelled.now_or_never().is_none());
    Mono::just(0).subscribe_with(Subscriber::new().on_complete(|| panic!("second")));
    for _ in 0..3 {
        assert_eq!(watch.error().to_string(), "panicked: second");
    }
    watch.finish();
}

#[test]
fn an_error_whose_message_panics_harms_nobody() {
    #[derive(Debug)]
    struct Unprintable;

    impl std::fmt::Display for Unprintable {
        fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            panic!("broken message")
        }
    }

    impl std::error::Error for Unprintable {}

    let watch = Watch::new();
    hooks::reset_on_error_dropped();
    let (sink, flux) = tokio_flux::sinks::unicast::<i32>(1);
    sink.try_emit_error(Unprintable).unwrap();
    drop(flux);
    watch.finish();
}

#[test]
fn a_hook_that_panics_or_is_reset_harms_nobody() {
    let watch = Watch::new();
    hooks::reset_on_error_dropped();
    assert!(Mono::<i32>::error("logged").subscribe(drop).is_disposed());
    hooks::on_error_dropped(|_| panic!("broken hook"));
    assert!(Mono::<i32>::error("logged").subscribe(drop).is_disposed());
    watch.finish();
}

/// The upstream is left waiting, so a second task on the pool stands in for its operator.
#[test]
fn a_disposal_that_the_reader_hears_of_is_not_reported() {
    let watch = Watch::new();
    let pool = schedulers::new_single("disposed").build().unwrap();
    let waits = Flux::from_stream(stream::iter([1]).chain(stream::pending()));
    let batches = waits.map(|n| n).subscribe_on(&pool).buffer_ready(9);
    let mut batches = block_on_stream(batches.into_stream());
    assert_eq!(batches.next().unwrap().unwrap(), [1]);
    pool.dispose();
    let error = batches.next().unwrap().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Disposed);
    drop(batches);
    assert!(block_on(pool.dispose_gracefully(HANG)).is_clean());
    watch.finish();
}
