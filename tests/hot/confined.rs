//! Values that stay on their thread.

use std::rc::Rc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, ThreadId};

use futures::FutureExt;
use futures::future::join_all;
use tokio_flux::{Confined, Context, Error, ErrorKind, schedulers};

use crate::joined;
use crate::support::*;

/// It is not `Send`, and says as it is dropped whether that is on the thread that made it.
struct Local {
    number: Rc<usize>,
    thread: ThreadId,
    dropped: Sender<bool>,
}

impl Drop for Local {
    fn drop(&mut self) {
        let _ = self.dropped.send(self.thread == thread::current().id());
    }
}

fn locals(count: usize) -> (Confined<Local>, Receiver<bool>) {
    let (made, (dropped, drops)) = (Counter::default(), mpsc::channel());
    let make = move || {
        ok(Local {
            number: Rc::new(made.bump()),
            thread: thread::current().id(),
            dropped: dropped.clone(),
        })
    };
    (Confined::new("local", count, make).unwrap(), drops)
}

fn number(local: &mut Local) -> Result<usize, Error> {
    assert_eq!(local.thread, thread::current().id());
    ok(*local.number)
}

#[test]
fn each_value_is_made_used_and_dropped_on_its_own_thread() {
    run_threaded(async || {
        let (locals, drops) = locals(3);
        let calls = join_all((0..1000).map(|_| tokio::spawn(locals.call(number)))).await;
        assert!(calls.into_iter().all(|call| call.unwrap().unwrap() < 3));
        drop(locals);
        let drops = Vec::from_iter(drops);
        assert!(matches!(
            drops[..],
            [true] | [true, true] | [true, true, true]
        ));
    });
}

#[test]
fn only_the_call_runs_there_and_it_has_the_callers_context() {
    run(async || {
        let look = || (here(), Context::current().get::<u8>().copied());
        let call = locals(1).0.call(move |_| ok(look()));
        let both = call.map(move |inside| [inside, look()]);
        let seen = Context::new().with(7_u8).scope(both).await.unwrap();
        assert_eq!(seen, [("local".into(), Some(7)), ("main".into(), Some(7))]);
    });
}

#[test]
fn a_panic_costs_its_caller_and_its_value_but_an_error_keeps_the_value() {
    run(async || {
        let (locals, drops) = locals(1);
        let failed = locals.call(|_| Err::<(), _>("no such row")).await;
        assert_eq!(kind(failed), ErrorKind::Failed);
        assert_eq!(locals.call(number).await.unwrap(), 0);
        let broken = locals.call(|_| -> Result<(), Error> { panic!("in a call") });
        let (broken, next) = futures::join!(broken, locals.call(number));
        assert_eq!((kind(broken), next.unwrap()), (ErrorKind::Panicked, 1));
        let broken = locals.stream(|_, out| out.send(7).map(|()| panic!("in a stream")));
        assert_eq!(signals(broken).await, (vec![7], Some(ErrorKind::Panicked)));
        assert_eq!(locals.call(number).await.unwrap(), 2);
        assert!(locals.dispose_gracefully(HANG).await.is_clean());
        assert_eq!(Vec::from_iter(drops.try_iter()), [true; 3]);
        assert_eq!(kind(locals.call(number).await), ErrorKind::Disposed);
    });
}

#[test]
fn calls_queue_with_a_bound_and_a_cancelled_one_never_overlaps_the_next() {
    run(async || {
        let pool = schedulers::new_bounded_elastic("log").max_queued(1);
        let log = Confined::with_pool(pool, 1, || ok(Vec::new())).unwrap();
        let write = |entry: i32, log: &mut Vec<i32>| {
            log.push(entry);
            ok(())
        };
        let gate = Gate::default();
        let mut gone = Box::pin(log.call(move |log| write(2, log)));
        let block = gate.block_at(1);
        let running = log.call(move |log| write(block(1), log)).spawn();
        gate.reached().await;
        assert!(gone.as_mut().now_or_never().is_none());
        assert_eq!(kind(log.call(|_| ok(())).await), ErrorKind::Rejected);
        drop((running, gone));
        let next = log.call(|log| ok(log.clone())).spawn();
        gate.open();
        assert_eq!(next.await.unwrap(), [1]);
    });
}

#[test]
fn a_value_that_cannot_be_made_fails_one_call_and_none_at_all_is_refused() {
    let tries = Counter::default();
    let make = move || tries.bump().checked_sub(1).ok_or("not yet");
    let flaky = Confined::new("flaky", usize::MAX, make).unwrap();
    assert_eq!(kind(flaky.call(|_| ok(())).block()), ErrorKind::Failed);
    assert_eq!(flaky.call(|n| ok(*n)).block().unwrap(), 0);
    let none = Confined::new("none", 0, || ok(()));
    assert_eq!(kind(none), ErrorKind::Invalid);
}

#[test]
fn an_idle_value_is_gone_before_the_next_is_made() {
    run(async || {
        let (gate, made) = (Gate::default(), Counter::default());
        let (count, block) = (made.tap(), gate.blocker());
        let pool = schedulers::new_bounded_elastic("device").ttl(ms(1));
        let open = move || ok(count(OnDrop::new(block.clone())));
        let device = Confined::with_pool(pool, 1, open).unwrap();
        device.call(|_| ok(())).await.unwrap();
        gate.reached().await;
        let next = device.call(|_| ok(())).spawn();
        until(|| made.get() == 2 || device.scheduler().stats().busy == 1).await;
        assert_eq!(made.get(), 1);
        gate.open();
        next.await.unwrap();
    });
}

#[test]
fn a_stream_keeps_its_value_until_its_reader_leaves() {
    run(async || {
        let (locals, _) = locals(1);
        let endless = locals.stream(|_, out| (0..).try_for_each(|n| out.send(n)));
        let endless = endless.started().await.unwrap();
        let call = locals.call(number).spawn();
        assert_eq!(values(endless.take(1000)).await, upto(1000));
        assert_eq!(call.await.unwrap(), 0);
    });
}

#[test]
fn work_behind_streams_is_rejected_only_when_they_stop_making_way() {
    run_paused(async || {
        let ((locals, _), gates) = (locals(1), [Gate::default(), Gate::default()]);
        let held = |gate: &Gate| {
            let block = gate.block_at(1);
            joined(locals.stream(move |_, out| out.send(block(1))))
        };
        let _first = held(&gates[0]);
        gates[0].reached().await;
        let _second = held(&gates[1]);
        let mut call = Box::pin(locals.call(number));
        assert!(call.as_mut().now_or_never().is_none());
        gates[0].open();
        gates[1].reached().await;
        tokio::time::advance(ms(10_001)).await;
        assert!(call.as_mut().now_or_never().is_none());
        tokio::time::advance(ms(10_001)).await;
        assert_eq!(kind(call.await), ErrorKind::Rejected);
        gates[1].open();
    });
}

#[test]
fn work_behind_a_long_call_and_a_queued_stream_is_not_rejected() {
    run_paused(async || {
        let ((locals, _), gate) = (locals(1), Gate::default());
        let block = gate.block_at(1);
        let _long = joined(locals.call(move |_| ok(block(1))).flux());
        gate.reached().await;
        let _stream = joined(locals.stream(|_, out| out.send(1)));
        let mut call = Box::pin(locals.call(number));
        for _ in 0..3 {
            assert!(call.as_mut().now_or_never().is_none());
            tokio::time::advance(ms(10_001)).await;
        }
        gate.open();
        call.await.unwrap();
    });
}
