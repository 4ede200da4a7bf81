//! Building a Flux from its nodes.

use std::iter;
use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep_until};
use tokio_flux::types::{Flow, Signal};
use tokio_flux::{Error, Flux, Mono, Repeatable, Retry};

use crate::mono;
use crate::node::{Node, User, code, hash, in_turn, pair, pick};
use crate::rig::Rig;

pub(crate) fn build(pipeline: &Value, rig: &Rig) -> Flux<i64> {
    let mut nodes = pipeline.as_array().expect("a pipeline").iter().map(Node);
    let source = source(nodes.next().expect("a source"), rig);
    nodes.fold(rig.after(source), |upstream, node| {
        rig.after(operator(upstream, node, rig))
    })
}

fn build_all(pipelines: &[Value], rig: &Rig) -> Vec<Flux<i64>> {
    pipelines
        .iter()
        .map(|pipeline| build(pipeline, rig))
        .collect()
}

fn inner(node: Node<'_>, rig: &Rig) -> impl Fn(i64) -> Flux<i64> + Clone + use<> {
    let pick = pick(build_all(node.list("inners"), rig));
    move |x| pick(x).map(move |y| pair(x, y)).boxed()
}

fn source(node: Node<'_>, rig: &Rig) -> Flux<i64> {
    match node.op() {
        "just" | "from_iter" => Flux::from_iter(node.values()).boxed(),
        "range" => Flux::range(node.int("start"), node.int("count")).boxed(),
        "empty" => Flux::empty().boxed(),
        "never" => Flux::never().boxed(),
        "error" => Flux::error(User(node.int("code"))).boxed(),
        "interval" => Flux::interval(node.time("ms"))
            .take(node.size("take"))
            .map(|n| n as i64)
            .boxed(),
        "timed" => timed(node),
        "defer" => Flux::defer(in_turn(build_all(node.list("attempts"), rig))).boxed(),
        "from_mono" => mono::build(&node.0["mono"], rig).flux_some().boxed(),
        "flat_map_many" => {
            let inner = inner(node, rig);
            mono::build(&node.0["mono"], rig)
                .flat_map_many(move |x| x.map(inner))
                .boxed()
        }
        other => panic!("unknown source {other}"),
    }
}

fn timed(node: Node<'_>) -> Flux<i64> {
    let events: Vec<(u64, i64)> = serde_json::from_value(node.0["events"].clone()).expect("events");
    let values = events
        .into_iter()
        .map(|(ms, value)| (Duration::from_millis(ms), Signal::Next(value)));
    let ending = node.maybe("code").map_or(Signal::Complete, |code| {
        Signal::Error(Error::new(User(code)))
    });
    let signals: Vec<_> = values.chain([(node.time("end"), ending)]).collect();
    let play = move || {
        let start = Instant::now();
        Flux::from_iter(signals).map_async(move |(time, signal)| async move {
            if Instant::now() < start + time {
                sleep_until(start + time).await;
            }
            signal
        })
    };
    Flux::defer(play).dematerialize().boxed()
}

fn operator(up: Flux<i64>, node: Node<'_>, rig: &Rig) -> Flux<i64> {
    let other = || build(&node.0["other"], rig);
    let inputs = |up| {
        iter::once(up)
            .chain(build_all(node.list("others"), rig))
            .collect::<Vec<_>>()
    };
    let concurrency = node.maybe("concurrency").map_or(usize::MAX, |n| n as usize);
    let (n, ms) = (|| node.size("n"), || node.time("ms"));
    let paired = |(a, b)| pair(a, b);
    match (node.op(), node.maybe("seed").or(node.maybe("default"))) {
        ("map", _) => up.try_map(node.function()).boxed(),
        ("filter", _) => up.filter(node.predicate()).boxed(),
        ("handle", _) => up.handle(handler(node)).boxed(),
        ("scan", Some(seed)) => up.scan(seed, pair).boxed(),
        ("scan", None) => up.scan_first(pair).boxed(),
        ("index", _) => up.index().map(|(i, x)| pair(i as i64, x)).boxed(),
        ("take", _) => up.take(n()).boxed(),
        ("skip", _) => up.skip(n()).boxed(),
        ("take_last", _) => up.take_last(n()).boxed(),
        ("skip_last", _) => up.skip_last(n()).boxed(),
        ("take_while", _) => up.take_while(node.predicate()).boxed(),
        ("skip_while", _) => up.skip_while(node.predicate()).boxed(),
        ("take_until", _) => up.take_until(node.predicate()).boxed(),
        ("skip_until", _) => up.skip_until(node.predicate()).boxed(),
        ("take_until_other", _) => up.take_until_other(other()).boxed(),
        ("skip_until_other", _) => up.skip_until_other(other()).boxed(),
        ("take_duration", _) => up.take_for(ms()).boxed(),
        ("distinct", _) => up.distinct_by_key(node.key()).boxed(),
        ("distinct_until_changed", _) => up.distinct_until_changed_by_key(node.key()).boxed(),
        ("default_if_empty", _) => up.default_if_empty(node.int("value")).boxed(),
        ("switch_if_empty", _) => up.switch_if_empty(other()).boxed(),
        ("start_with", _) => up.start_with(node.values()).boxed(),
        ("concat_with", _) => up.concat_with(other()).boxed(),
        ("sort", _) => up.sort().boxed(),
        ("then_many", _) => up.then_many(other()).boxed(),
        ("repeat", _) => up.repeat(n() as u64).boxed(),
        ("materialize", _) => up.materialize().map(signal_code).boxed(),
        ("materialize_dematerialize", _) => up.materialize().dematerialize().boxed(),

        ("concat_map", _) => up.concat_map(inner(node, rig)).boxed(),
        ("concat_map_delay_error", _) => up.concat_map_delay_error(inner(node, rig)).boxed(),
        ("flat_map", _) => up.flat_map_with(concurrency, inner(node, rig)).boxed(),
        ("flat_map_delay_error", _) => up
            .flat_map_delay_error(concurrency, inner(node, rig))
            .boxed(),
        ("flat_map_sequential", _) => up
            .flat_map_sequential_with(concurrency, inner(node, rig))
            .boxed(),
        ("switch_map", _) => up.switch_map(inner(node, rig)).boxed(),
        ("flat_map_iterable", _) => {
            let length = node.key();
            up.flat_map_iterable(move |x| x..x + length(&x)).boxed()
        }
        ("expand", _) => {
            let (pick, below) = (pick(build_all(node.list("inners"), rig)), node.int("below"));
            up.expand(move |&x| (x < below).then(|| pick(x).map(move |y| 2 * x + y + 1)))
                .boxed()
        }
        ("concat_delay_error", _) => Flux::concat_delay_error(inputs(up)).boxed(),
        ("merge", _) => Flux::merge(inputs(up)).boxed(),
        ("merge_delay_error", _) => Flux::merge_delay_error(inputs(up)).boxed(),
        ("merge_sequential", _) => Flux::merge_sequential(inputs(up)).boxed(),
        ("first_with_signal", _) => Flux::first_with_signal(inputs(up)).boxed(),
        ("first_with_value", _) => Flux::first_with_value(inputs(up)).boxed(),
        ("zip", _) => up.zip_with(other()).map(paired).boxed(),
        ("combine_latest", _) => Flux::combine_latest(up, other()).map(paired).boxed(),
        ("with_latest_from", _) => up.with_latest_from(other()).map(paired).boxed(),

        ("buffer", _) => up.buffer(n()).map(hash).boxed(),
        ("buffer_skip", _) => up.buffer_sliding(n(), node.size("skip")).map(hash).boxed(),
        ("buffer_duration", _) => up.buffer_for(ms()).map(hash).boxed(),
        ("buffer_timeout", _) => up.buffer_timeout(n(), ms()).map(hash).boxed(),
        ("buffer_until", _) => up.buffer_until(node.predicate()).map(hash).boxed(),
        ("buffer_while", _) => up.buffer_while(node.predicate()).map(hash).boxed(),
        ("window", _) => up
            .window(n())
            .concat_map(Flux::collect_list)
            .map(hash)
            .boxed(),
        ("window_duration", _) => up
            .window_for(ms())
            .concat_map(Flux::collect_list)
            .map(hash)
            .boxed(),
        ("group_by", _) => {
            let groups = up.group_by(node.key()).index();
            let lists = groups.flat_map_with(usize::MAX, |(i, (key, group))| {
                group.start_with([i as i64, key]).collect_list()
            });
            lists.map(hash).sort().boxed()
        }

        ("sample", _) => up.sample(ms()).boxed(),
        ("sample_first", _) => up.sample_first(ms()).boxed(),
        ("sample_timeout", _) => up.sample_timeout(ms()).boxed(),
        ("delay_elements", _) => up.delay_elements(ms()).boxed(),
        ("delay_sequence", _) => up.delay_sequence(ms()).boxed(),
        ("delay_subscription", _) => up.delay_subscription(ms()).boxed(),
        ("timeout", _) => up.timeout(ms()).boxed(),
        ("timeout_fallback", _) => up.timeout_or(ms(), other()).boxed(),

        ("on_error_return", _) => up
            .on_error_return_if(node.only(), node.int("value"))
            .boxed(),
        ("on_error_resume", _) => {
            let other = other();
            up.on_error_resume_if(node.only(), |error| {
                other.map(move |y| pair(code(&error), y))
            })
            .boxed()
        }
        ("on_error_map", _) => {
            let add = node.int("add");
            up.on_error_map_if(node.only(), move |error| User(code(&error) + add))
                .boxed()
        }
        ("on_error_complete", _) => up.on_error_complete_if(node.only()).boxed(),
        ("retry", _) => up.retry(n() as u64).boxed(),
        ("retry_fixed_delay", _) => up.retry_when(Retry::fixed_delay(n() as u64, ms())).boxed(),
        ("retry_backoff", _) => {
            let (min, max) = (node.time("min_ms"), node.time("max_ms"));
            up.retry_when(
                Retry::backoff(n() as u64, min.min(max))
                    .max_backoff(max)
                    .jitter(0.0),
            )
            .boxed()
        }

        ("reduce", Some(seed)) => one(up.fold(seed, pair)),
        ("reduce", None) => up.reduce(pair).flux_some().boxed(),
        ("count", _) => one(up.count().map(|count| count as i64)),
        ("collect_list", _) => one(up.collect_list().map(hash)),
        ("element_at", Some(default)) => one(up.element_at_or(n(), default)),
        ("element_at", None) => one(up.element_at(n())),
        ("single", Some(default)) => one(up.single_or(default)),
        ("single", None) => one(up.single()),
        ("single_or_empty", _) => up.single_or_empty().flux_some().boxed(),
        ("next", _) => up.first().flux_some().boxed(),
        ("last", Some(default)) => one(up.last_or(default)),
        ("last", None) => one(up.last()),
        ("all", _) => one(up.all(node.predicate())),
        ("any", _) => one(up.any(node.predicate())),
        ("has_elements", _) => one(up.has_elements()),
        ("then", _) => up.then().map(|()| None).flux_some().boxed(),
        (other, _) => panic!("unknown operator {other}"),
    }
}

fn one<T: Into<i64> + Send + 'static>(
    mono: Mono<T, impl Repeatable<Item = T> + Clone>,
) -> Flux<i64> {
    mono.map(T::into).flux().boxed()
}

fn handler(node: Node<'_>) -> impl Fn(i64) -> Flow<i64> + Clone + use<> {
    let (accepts, add) = (node.predicate(), node.int("add"));
    let (complete_on, fail_on, code) = (
        node.maybe("complete_on"),
        node.maybe("fail_on"),
        node.maybe("code"),
    );
    move |x| match Some(x) {
        value if value == complete_on => Flow::Complete,
        value if value == fail_on => Flow::Fail(Error::new(User(code.expect("a code")))),
        _ if accepts(&x) => Flow::Emit(x + add),
        _ => Flow::Skip,
    }
}

fn signal_code(signal: Signal<i64>) -> i64 {
    match signal {
        Signal::Next(x) => pair(0, x),
        Signal::Complete => pair(1, 0),
        Signal::Error(error) => pair(2, code(&error)),
    }
}
