//! A pipeline for each operator. `on` marks a value closure, and `off` any other.
//!
//! Upstream has four items, at once or 10 ms apart. Other times are chosen not to tie with those.

use std::cmp::Ordering;

use futures::stream;
use tokio_flux::schedulers::immediate;
use tokio_flux::types::{Flow, FluxSink, Overflow, Signal};
use tokio_flux::{Error, Flux, Mono, Retry};

use crate::probe::{Item, item, off, on};
use crate::support::{HOUR, ms, ok};
use crate::table::Quirk::{Blocks, Drains, Recovers, Unplaces};
use crate::table::Row;

/// Makes a [`Row`] of each `pipeline => quirks;`, where `$name` is what `$input` makes of upstream.
macro_rules! rows {
    ($name:ident = $input:expr; $($pipeline:expr $(=> $($quirk:ident),+)?;)*) => {
        vec![$(Row {
            text: stringify!($pipeline),
            quirks: &[$($($quirk),+)?],
            build: |upstream| {
                let $name = $input(upstream);
                $pipeline.into()
            },
        }),*]
    };
}

fn wait(millis: u64) -> Mono<()> {
    Mono::delay(ms(millis)).boxed()
}

fn ticks() -> Flux<u64> {
    Flux::interval(ms(17)).boxed()
}

fn slow<T: Clone + Send + 'static>(value: T) -> Mono<T> {
    wait(3).then_return(value).boxed()
}

async fn yielding(value: Item) -> Result<Item, Error> {
    tokio::task::yield_now().await;
    Ok(value)
}

fn twice(value: Item) -> Flux<Item> {
    let copies = Flux::from_iter([value.clone(), value]);
    copies.delay_elements(ms(7)).boxed()
}

fn other() -> Flux<Item> {
    Flux::range(10, 4).delay_elements(ms(13)).map(item).boxed()
}

fn late() -> Mono<Item> {
    wait(77).map(|()| item(10)).boxed()
}

fn children(parent: &Item) -> Option<Mono<Item>> {
    (parent.0 < 4).then(|| slow(item(parent.0 + 2000)))
}

fn order(a: &Item, b: &Item) -> Ordering {
    off(a.cmp(b))
}

fn fill(sink: FluxSink<Item>) {
    (0..3).for_each(|n| sink.next(off(item(n))));
    sink.complete();
}

fn closed_channel(items: [Item; 2]) -> tokio::sync::mpsc::Receiver<Item> {
    let (sender, receiver) = tokio::sync::mpsc::channel(items.len());
    for item in items {
        sender.try_send(item).unwrap();
    }
    receiver
}

fn policy() -> Retry {
    let policy = Retry::backoff(1, ms(3)).filter(|_| off(true));
    let policy = policy
        .do_before_retry(|_| off(()))
        .do_after_retry(|_| off(()));
    policy.on_retry_exhausted_throw(|retry| off(retry.failure().clone()))
}

fn sources(f: Flux<Item>) -> Flux<Flux<Item>> {
    f.map(twice).boxed()
}

fn results(f: Flux<Item>) -> Flux<Result<Item, Error>> {
    f.map(ok).boxed()
}

fn errors(f: Flux<Item>) -> Flux<Result<Item, Item>> {
    f.map(|x| if x.0 == 1 { Err(x) } else { Ok(x) }).boxed()
}

/// Lets the paused clock move between endless retries.
fn delayed(f: Flux<Item>) -> Flux<Item> {
    f.delay_subscription(ms(7)).boxed()
}

fn delayed_mono(m: Mono<Item>) -> Mono<Item> {
    m.delay_subscription(ms(7)).boxed()
}

fn signals(f: Flux<Item>) -> Flux<Signal<Item>> {
    f.materialize().boxed()
}

/// The last of the first five, so that a long upstream is not read in full.
fn last(f: Flux<Item>) -> Mono<Item> {
    f.take(5).last().boxed()
}

fn one(f: Flux<Item>) -> Flux<Item> {
    last(f).flux()
}

fn some(m: Mono<Item>) -> Mono<Option<Item>> {
    m.map(Some).boxed()
}

fn none(m: Mono<Item>) -> Mono<Option<Item>> {
    m.ignore_element().boxed()
}

fn result(m: Mono<Item>) -> Mono<Result<Item, Error>> {
    m.attempt().boxed()
}

fn signal(m: Mono<Item>) -> Mono<Signal<Item>> {
    m.materialize().boxed()
}

pub(crate) fn flux_rows() -> Vec<Row> {
    rows! {
        f = std::convert::identity::<Flux<Item>>;

        Flux::just(item(9)).concat_with(f) => Unplaces;
        Flux::empty().concat_with(f) => Unplaces;
        Flux::error("lost").on_error_resume(|_| f) => Unplaces;
        Flux::error_with(|| off("lost")).on_error_resume_if(|e| e.to_string() == "lost", |_| f) => Unplaces;
        Flux::never().or(f) => Unplaces;
        Flux::defer(|| off(f)) => Unplaces;
        Flux::defer_contextual(|_| off(f)) => Unplaces;
        Flux::range(0, 3).map(item).concat_with(f) => Unplaces;
        Flux::interval(ms(7)).zip_with(f) => Unplaces;
        Flux::interval_after(ms(1), ms(7)).zip_with(f) => Unplaces;
        Flux::from_iter((0..3).map(item).map(off)).concat_with(f) => Unplaces;
        Flux::from_try_iter((0..3).map(item).map(off).map(ok)).concat_with(f) => Unplaces;
        Flux::from_stream(stream::iter((0..3).map(item).map(off))).concat_with(f) => Unplaces;
        Flux::from_try_stream(stream::iter([ok(item(9))])).concat_with(f) => Unplaces;
        Flux::from_receiver(closed_channel([item(8), item(9)])).concat_with(f) => Unplaces;
        Flux::from_reader(&b"bytes"[..]).map(|_| item(9)).concat_with(f) => Unplaces;
        Flux::from_source(f);
        Flux::generate(|| off(Some(item(9)))).take(2).concat_with(f) => Unplaces;
        Flux::generate_with(item(9), |x| off(Some(x.clone()))).take(2).concat_with(f) => Unplaces;
        Flux::try_generate_with(item(9), |x| off(Some(ok(x.clone())))).take(2).concat_with(f) => Unplaces;
        Flux::create(fill).concat_with(f) => Unplaces;
        Flux::create_with(2, Overflow::DropOldest, fill).concat_with(f) => Unplaces;
        Flux::push(fill).concat_with(f) => Unplaces;
        Flux::push_with(2, Overflow::DropLatest, fill).concat_with(f) => Unplaces;
        Flux::using(|| off(ok(item(9))), |_| off(f), |_| off(())) => Unplaces;
        Flux::using_when(slow(item(9)), |_| off(f), |x| off(slow(x.0))) => Unplaces;
        Flux::using_when_with(slow(item(9)), |_| off(f), |x, _| off(slow(x.0))) => Unplaces;

        f.boxed();
        f.boxed_once();
        f.map(on);
        f.try_map(|x| on(ok(x)));
        f.map_async(|x| async { on(x) });
        f.try_map_async(|x| on(yielding(x)));
        f.map_not_null(|x| on((x.0 != 1).then_some(x)));
        f.handle(|x| on(Flow::Emit(x)));
        f.index();
        f.scan(item(9), |_, x| on(x));
        f.scan_with(|| on(item(9)), |_, x| on(x));
        f.scan_first(|_, x| on(x));
        f.sort();
        f.sort_by(|a, b| on(b.cmp(a)));
        f.materialize() => Recovers;
        signals(f).dematerialize();
        f.switch_on_first(|_, whole| on(whole));
        f.started().flat_map_many(|whole| whole);
        f.pipe(|f| f);
        f.transform(|f| f);
        f.transform_deferred(|f| off(f.start_with([item(9)]).map(on)));
        f.transform_deferred_contextual(|f, _| off(f.start_with([item(9)]).map(on)));
        f.context_write(off);
        f.context_put(item(9));
        f.context_capture();

        f.filter(|x| on(x.0 != 1));
        f.filter_when(|x| on(slow(x.0 != 1)));
        f.take(2);
        f.take_while(|x| on(x.0 < 2));
        f.take_until(|x| on(x.0 == 2));
        f.take_last(2);
        f.take_until_other(wait(25));
        f.take_for(ms(25));
        f.skip(2);
        f.skip_while(|x| on(x.0 < 2));
        f.skip_until(|x| on(x.0 == 2));
        f.skip_last(2);
        f.skip_until_other(wait(25));
        f.skip_for(ms(25));
        f.distinct();
        f.distinct_by_key(|x| on(x.0 % 2));
        f.distinct_until_changed();
        f.distinct_until_changed_by_key(|x| on(x.0 / 2));
        f.ignore_elements();

        f.first();
        f.last();
        f.last_or(item(9));
        f.last_or_empty();
        f.element_at(2);
        f.element_at_or(7, item(9));
        one(f).single();
        one(f).single_or(item(9));
        one(f).single_or_empty();
        f.fold(item(9), |_, x| on(x));
        f.reduce(|_, x| on(x));
        f.reduce_with(|| on(item(9)), |_, x| on(x));
        f.count();
        f.collect().map(|all: Vec<_>| all);
        f.collect_list();
        f.collect_sorted_list();
        f.collect_sorted_list_by(|a, b| on(b.cmp(a)));
        f.collect_map(|_| on(0));
        f.collect_multimap(|_| on(0));
        f.all(|x| on(x.0 < 9));
        f.any(|x| on(x.0 == 2));
        f.has_element(item(2));
        f.has_elements();

        f.flat_map(|x| on(twice(x)));
        f.flat_map_with(2, |x| on(twice(x)));
        f.flat_map_sequential(|x| on(twice(x)));
        f.flat_map_sequential_with(2, |x| on(twice(x)));
        f.flat_map_sequential_by_key(2, |x| on(x.0 % 2), |x| on(twice(x)));
        f.flat_map_delay_error(2, |x| on(twice(x)));
        f.flat_map_sequential_delay_error(2, |x| on(twice(x)));
        f.concat_map(|x| on(twice(x)));
        f.concat_map_delay_error(|x| on(twice(x)));
        f.flat_map_signals(|signal| on(slow(signal))) => Recovers;
        f.flat_map_iterable(|x| on([x.clone(), x]));
        f.concat_map_iterable(|x| on([x.clone(), x]));
        f.switch_map(|x| on(twice(x)));
        f.expand(|x| on(children(x)));
        f.expand_deep(|x| on(children(x)));
        sources(f).merge_all();
        sources(f).merge_all_sequential();
        sources(f).concat_all();
        sources(f).switch_on_next();

        Flux::concat([f, other()]) => Unplaces;
        Flux::concat_delay_error([f, other()]) => Unplaces;
        Flux::merge([f, other()]) => Unplaces;
        Flux::merge_delay_error([f, other()]) => Unplaces;
        Flux::merge_sequential([f, other()]) => Unplaces;
        Flux::merge_sequential_delay_error([f, other()]) => Unplaces;
        Flux::merge_comparing([f, other()], order) => Unplaces;
        Flux::merge_comparing_delay_error([f, other()], order) => Unplaces;
        Flux::merge_priority([f, other()], order) => Unplaces;
        Flux::merge_priority_delay_error([f, other()], order) => Unplaces;
        Flux::zip(f, other());
        Flux::zip_all([f, other()]) => Unplaces;
        Flux::combine_latest(f, other()) => Unplaces;
        Flux::combine_latest_all([f, other()]) => Unplaces;
        Flux::first_with_signal([other(), f]) => Unplaces;
        Flux::first_with_value([other(), f.take(4).boxed()]) => Unplaces, Recovers;
        f.merge_with(other());
        f.merge_comparing_with(other(), order);
        f.zip_with(other());
        f.zip_with_iterable((0..9).map(item));
        f.with_latest_from(other());
        f.or(other());
        f.join(other(), |_| off(wait(8)), |_| off(wait(5)));
        f.group_join(other(), |_| off(wait(8)), |_| off(wait(5))).concat_map(|(_, group)| group);
        f.concat_with(other());
        f.concat_with_values([item(9)]);
        f.start_with([item(9)]);
        f.start_with_flux(other());
        f.default_if_empty(item(9));
        f.switch_if_empty(other());
        f.then();
        f.then_many(other());
        f.then_mono(late());
        f.then_empty(other());

        f.buffer(3);
        f.buffer_ready(3);
        f.buffer_timeout(3, ms(17));
        f.buffer_for(ms(17));
        f.buffer_on(ticks());
        f.buffer_until(|x| on(x.0 % 2 == 1));
        f.buffer_until_before(|x| on(x.0 % 2 == 1));
        f.buffer_while(|x| on(x.0 % 3 != 1));
        f.buffer_until_changed();
        f.buffer_until_changed_by_key(|x| on(x.0 / 2));
        f.buffer_sliding(2, 1);
        f.buffer_when(ticks(), |_| off(wait(19)));
        f.buffer_for_every(ms(19), ms(17));
        f.window(3).concat_all();
        f.window_timeout(3, ms(17)).concat_all();
        f.window_for(ms(17)).concat_all();
        f.window_on(ticks()).concat_all();
        f.window_until(|x| on(x.0 % 2 == 1)).concat_all();
        f.window_until_before(|x| on(x.0 % 2 == 1)).concat_all();
        f.window_while(|x| on(x.0 % 3 != 1)).concat_all();
        f.window_until_changed().concat_all();
        f.window_until_changed_by_key(|x| on(x.0 / 2)).concat_all();
        f.window_sliding(2, 1).concat_all();
        f.window_when(ticks(), |_| off(wait(19))).concat_all();
        f.window_for_every(ms(19), ms(17)).concat_all();
        f.group_by(|x| on(x.0 % 2)).concat_map(|(_, group)| group);

        f.timeout(HOUR);
        f.timeout_or(HOUR, other());
        f.timeout_when(wait(99), |_| off(wait(99)));
        f.timeout_when_or(wait(99), |_| off(wait(99)), other());
        f.deadline(HOUR);
        f.stall_timeout(HOUR);
        f.delay_elements(ms(7));
        f.delay_sequence(ms(17));
        f.delay_until(|_| on(wait(3)));
        f.delay_subscription(ms(7));
        f.delay_subscription_when(wait(7));
        f.rate_limit(50, 2);
        f.elapsed();
        f.timestamp().map(|(_, x)| x);
        f.timed().map(|timed| timed.value);
        f.sample(ms(17));
        f.sample_when(ticks());
        f.sample_first(ms(17));
        f.sample_first_when(|_| off(wait(17)));
        f.sample_timeout(ms(7));
        f.sample_timeout_when(|_| off(wait(7)));

        f.on_error_resume(|_| off(other())) => Recovers;
        f.on_error_resume_if(|_| off(true), |_| off(other())) => Recovers;
        f.on_error_return(item(9)) => Recovers;
        f.on_error_return_if(|_| off(true), item(9)) => Recovers;
        f.on_error_complete() => Recovers;
        f.on_error_complete_if(|_| off(true)) => Recovers;
        f.on_error_map(off);
        f.on_error_map_if(|_| off(true), off);
        results(f).on_error_stop();
        errors(f).on_error_continue(|_| on(()));
        f.retry(1);
        f.retry_when(policy());
        delayed(f).retry_forever().take_for(ms(95)) => Recovers;
        f.repeat(1);
        f.repeat_forever().take(6);
        f.repeat_while(|| off(false));
        f.repeat_when(|runs| off(runs.take(1).delay_elements(ms(3))));

        f.do_on_next(|_| on(()));
        f.do_on_complete(|| on(()));
        f.do_on_error(|_| off(()));
        f.do_on_error_if(|_| off(true), |_| off(()));
        f.do_on_cancel(|| off(()));
        f.do_on_terminate(|| off(()));
        f.do_after_terminate(|| off(()));
        f.do_finally(|_| off(()));
        f.do_first(|| off(()));
        f.do_on_subscribe(|| off(()));
        f.do_on_request(|| on(()));
        f.do_on_each(|_| on(()));
        f.do_on_discard(drop);
        f.tap(|_| on(()));
        f.log();
        f.log_as("rows");
        f.checkpoint();
        f.checkpoint_as("rows");
        f.name("rows");
        f.metrics();
        f.tag("key", "value");

        f.limit_rate(3);
        f.on_backpressure_buffer(2000) => Drains;
        f.on_backpressure_buffer_unbounded() => Drains;
        f.on_backpressure_buffer_with(2, Overflow::DropOldest, |_| off(())) => Drains;
        f.on_backpressure_buffer_ttl(2, ms(7), |_| off(())) => Drains;
        f.on_backpressure_drop() => Drains;
        f.on_backpressure_drop_with(|_| off(())) => Drains;
        f.on_backpressure_latest() => Drains;
        f.on_backpressure_error() => Drains;

        f.subscribe_on(immediate());
        f.publish_on(immediate()) => Unplaces;
        f.publish_on_with(immediate(), 3) => Unplaces;
        f.cancel_on(immediate());
        f.map_on(immediate(), 2, on);
        f.try_map_on(immediate(), 2, |x| on(ok(x)));
        Flux::blocking(|out| out.send(item(9))).concat_with(f) => Unplaces, Blocks;
    }
}

pub(crate) fn mono_rows() -> Vec<Row> {
    rows! {
        m = last;

        Mono::just(item(9)).then_mono(m) => Unplaces;
        Mono::just_or_empty(Some(item(9))).then_mono(m) => Unplaces;
        Mono::empty().switch_if_empty(m) => Unplaces;
        Mono::error("lost").on_error_resume(|_| m) => Unplaces;
        Mono::error_with(|| off("lost")).on_error_resume_if(|e| e.to_string() == "lost", |_| m) => Unplaces;
        Mono::never().or(m) => Unplaces;
        Mono::delay(ms(7)).then_mono(m) => Unplaces;
        Mono::defer(|| off(m)) => Unplaces;
        Mono::defer_contextual(|_| off(m)) => Unplaces;
        Mono::from_future(m) => Unplaces;
        Mono::from_async(|| off(m)) => Unplaces;
        Mono::from_callable(|| off(ok(item(9)))).then_mono(m) => Unplaces;
        Mono::from_supplier(|| off(item(9))).then_mono(m) => Unplaces;
        Mono::from_runnable(|| off(())).then_mono(m) => Unplaces;
        Mono::blocking(|| off(ok(item(9)))).subscribe_on(immediate()).then_mono(m) => Unplaces;
        Mono::from_cancellable(|_| off(ok(item(9)))).subscribe_on(immediate()).then_mono(m) => Unplaces;
        Mono::create(|sink| sink.success(off(item(9)))).then_mono(m) => Unplaces;
        Mono::from_source(m);
        Mono::ignore_elements(m);
        Mono::using(|| off(ok(item(9))), |_| off(m), |_| off(())) => Unplaces;
        Mono::using_when(slow(item(9)), |_| off(m), |x| off(slow(x.0))) => Unplaces;
        Mono::using_when_with(slow(item(9)), |_| off(m), |x, _| off(slow(x.0))) => Unplaces;

        m.boxed();
        m.boxed_once();
        m.flux();
        m.map(on);
        m.try_map(|x| on(ok(x)));
        m.map_async(|x| async { on(x) });
        m.try_map_async(|x| on(yielding(x)));
        m.map_not_null(|x| on(Some(x)));
        m.handle(|x| on(Flow::Emit(x)));
        m.materialize() => Recovers;
        signal(m).dematerialize();
        m.pipe(|m| m);
        m.transform(|m| m);
        m.transform_deferred(|m| off(m.delay_subscription(ms(7)).map(on)));
        m.transform_deferred_contextual(|m, _| off(m.delay_subscription(ms(7)).map(on)));
        m.context_write(off);
        m.context_put(item(9));
        m.context_capture();
        m.spawn() => Drains, Unplaces;

        m.filter(|_| on(true));
        m.filter_when(|_| on(slow(true)));
        m.ignore_element();
        m.take_until_other(wait(77));
        m.take_for(ms(77));
        none(m).default_if_empty(item(9));
        none(m).switch_if_empty(late());
        none(m).repeat_when_empty(|runs| off(runs.take(1)));
        some(m).map_some(on);
        some(m).flat_map_some(|x| on(slow(x)));
        some(m).single();
        some(m).single_optional();
        some(m).has_element();
        some(m).flux_some();

        m.flat_map(|x| on(slow(x)));
        m.flat_map_many(|x| on(twice(x)));
        m.flat_map_signals(|signal| on(slow(signal))) => Recovers;
        m.flat_map_iterable(|x| on([x.clone(), x]));
        m.expand(|x| on(children(x)));
        m.expand_deep(|x| on(children(x)));

        Mono::zip(m, late());
        Mono::zip3(m, late(), late());
        Mono::zip_delay_error(m, late());
        Mono::zip_all([m, late()]) => Unplaces;
        Mono::when([m, late()]) => Unplaces;
        Mono::when_delay_error([m, late()]) => Unplaces;
        Mono::first_with_signal([late(), m]) => Unplaces;
        Mono::first_with_value([late(), m]) => Unplaces, Recovers;
        Mono::sequence_equal(m, late()) => Unplaces;
        Mono::sequence_equal_by(m, late(), |_, _| off(true)) => Unplaces;
        m.zip_with(late());
        m.zip_when(|x| on(slow(x.clone())));
        m.merge_with(other());
        m.and(other());
        m.or(late());
        m.hedge(ms(7));
        m.concat_with(other());
        m.then();
        m.then_return(item(9));
        m.then_mono(late());
        m.then_many(other());
        m.then_empty(other());

        m.timeout(HOUR);
        m.timeout_or(HOUR, late());
        m.timeout_when(wait(99));
        m.timeout_when_or(wait(99), late());
        m.delay_element(ms(7));
        m.delay_until(|_| on(other()));
        m.delay_subscription(ms(7));
        m.delay_subscription_when(wait(7));
        m.elapsed();
        m.timestamp().map(|(_, x)| x);
        m.timed().map(|timed| timed.value);

        m.attempt() => Recovers;
        m.on_error_resume(|_| off(late())) => Recovers;
        m.on_error_resume_if(|_| off(true), |_| off(late())) => Recovers;
        m.on_error_return(item(9)) => Recovers;
        m.on_error_return_if(|_| off(true), item(9)) => Recovers;
        m.on_error_complete() => Recovers;
        m.on_error_complete_if(|_| off(true)) => Recovers;
        m.on_error_map(off);
        m.on_error_map_if(|_| off(true), off);
        result(m).on_error_stop();
        result(m).on_error_continue(|_| on(())) => Recovers;
        m.retry(1);
        m.retry_when(policy());
        delayed_mono(m).retry_forever().take_for(ms(95)) => Recovers;
        m.repeat(1);
        m.repeat_forever().take(3);
        m.repeat_while(|| off(false));
        m.repeat_when(|runs| off(runs.take(1).delay_elements(ms(3))));

        m.do_on_next(|_| on(()));
        m.do_on_success(|_| on(()));
        m.do_on_error(|_| off(()));
        m.do_on_error_if(|_| off(true), |_| off(()));
        m.do_on_cancel(|| off(()));
        m.do_on_terminate(|| off(()));
        m.do_after_terminate(|| off(()));
        m.do_finally(|_| off(()));
        m.do_first(|| off(()));
        m.do_on_subscribe(|| off(()));
        m.do_on_request(|| on(()));
        m.do_on_each(|_| on(()));
        m.do_on_discard(drop);
        m.tap(|_| on(()));
        m.log();
        m.log_as("rows");
        m.checkpoint();
        m.checkpoint_as("rows");
        m.name("rows");
        m.metrics();
        m.tag("key", "value");

        m.subscribe_on(immediate());
        m.publish_on(immediate()) => Unplaces;
        m.cancel_on(immediate());
    }
}
