//! A reducer or a subscriber drives its source's loop. That changes nothing that a user can see.

use std::sync::mpsc::{Sender, channel};

use tokio_flux::ErrorKind::Panicked;
use tokio_flux::types::SignalType;
use tokio_flux::{Context, Flux};

use crate::support::*;

/// Each closure tells `calls` of each call.
fn chain(calls: &Sender<String>) -> Flux<i32> {
    let note = |name: &'static str| {
        let calls = calls.clone();
        move |n: &i32| calls.send(format!("{name} {n}")).unwrap()
    };
    let ended = note("ended");
    Flux::range(0, 5)
        .do_on_next(note("source"))
        .do_finally(move |ending| ended(&(ending as i32)))
        .concat_with(fails_after(2))
        .on_error_return(-1)
        .repeat(2)
        .scan(0, |sum, n| sum + n)
        .map_async(async |n| {
            if n % 3 == 0 {
                tokio::task::yield_now().await;
            }
            n
        })
        .skip(1)
        .take(18)
        .do_on_next(note("taken"))
        .boxed()
}

#[test]
fn closures_run_in_the_same_order_however_the_values_are_read() {
    run(async || {
        let (calls, heard) = channel();
        let polled = values(chain(&calls)).await;
        let order: Vec<_> = heard.try_iter().collect();
        assert_eq!(polled.len(), 18);

        assert_eq!(chain(&calls).collect_list().await.unwrap(), polled);
        assert_eq!(heard.try_iter().collect::<Vec<_>>(), order);

        assert_eq!(values(chain(&calls).buffer(4)).await.concat(), polled);
        assert_eq!(heard.try_iter().collect::<Vec<_>>(), order);
    });
}

#[test]
fn a_reducers_panic_is_no_error_to_the_guards_before_it() {
    run(async || {
        let (endings, heard) = channel();
        let sum = Flux::range(0, 10)
            .do_finally(move |ending| endings.send(ending).unwrap())
            .on_error_resume(|_| Flux::just(-1))
            .boxed()
            .fold(0, |sum, n| if n == 5 { panic!("broken") } else { sum + n });
        assert_eq!(kind(sum.await), Panicked);
        assert_eq!(heard.try_iter().collect::<Vec<_>>(), [SignalType::Cancel]);
    });
}

#[test]
fn a_reducer_keeps_its_sum_when_a_guard_recovers_from_a_panic() {
    run(async || {
        let sum = Flux::range(1, 10)
            .map(|n| if n == 4 { panic!("broken") } else { n })
            .on_error_return(100)
            .fold(0, |sum, n| sum + n);
        assert_eq!(sum.await.unwrap(), 106);
    });
}

#[test]
fn a_reducer_does_not_see_the_context_of_its_upstream() {
    run(async || {
        let seen = Flux::range(0, 2)
            .map(|_| Context::value::<i32>())
            .context_put(7)
            .map(|inside| (inside, Context::value::<i32>()));
        assert_eq!(seen.collect_list().await.unwrap(), [(Some(7), None); 2]);
    });
}
