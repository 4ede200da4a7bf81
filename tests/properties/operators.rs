//! Runs of operators that keep the order of their items.

use std::convert::identity;
use std::error::Error as _;
use std::sync::Arc;
use std::time::Duration;

use tokio_flux::sinks::{self, Sink};
use tokio_flux::types::{Flow, FluxSink, Lag, Overflow, Signal, Subscriber, Tracked};
use tokio_flux::{Confined, Error, ErrorKind, Flux, FluxOnce, Mono};

use crate::ledger::{Gauge, Item, hear};
use crate::maker::Maker;
use crate::sources::stumble;

/// The most that a run in [`HOPS`] or [`BOUNDED`] holds: two hops, and a few in hand.
pub(crate) const HELD: usize = 530;
const HOUR: Duration = Duration::from_secs(3600);

type Operator = fn(&mut Maker<'_>, Flux<Item>) -> Flux<Item>;

pub(crate) const HOPS: &[(&str, Operator)] = &[
    ("publish_on", |m, f| f.publish_on(m.pool()).boxed()),
    ("publish_on, map", |m, f| {
        f.publish_on(m.pool()).map(Item::pass).boxed()
    }),
    ("publish_on_with, try_map", |m, f| {
        f.publish_on_with(m.pool(), m.size())
            .try_map(Item::try_pass)
            .boxed()
    }),
    ("subscribe_on", |m, f| f.subscribe_on(m.pool()).boxed()),
    ("cancel_on", |m, f| f.cancel_on(m.pool()).boxed()),
    ("limit_rate", |m, f| f.limit_rate(m.size()).boxed()),
    ("try_map_on", |m, f| {
        f.try_map_on(m.pool(), m.size(), Item::try_pass).boxed()
    }),
];

/// They pass on every item, and hold a bounded number.
pub(crate) const BOUNDED: &[(&str, Operator)] = &[
    ("map", |_, f| f.map(Item::pass).boxed()),
    ("try_map", |_, f| f.try_map(Item::try_pass).boxed()),
    ("map_async", |_, f| f.map_async(stumble).boxed()),
    ("handle", |_, f| {
        f.handle(|item| item.try_pass().map_or_else(Flow::Fail, Flow::Emit))
            .boxed()
    }),
    ("scan_first", |_, f| {
        f.scan_first(|last, item| Item::first_of((item, last)).pass())
            .boxed()
    }),
    ("materialize", |_, f| {
        f.materialize().dematerialize().boxed()
    }),
    ("timeout", |_, f| f.timeout(HOUR).boxed()),
    ("deadline", |_, f| f.deadline(HOUR).boxed()),
    ("stall_timeout", |_, f| f.stall_timeout(HOUR).boxed()),
    ("take_until_other", |_, f| {
        f.take_until_other(Flux::<()>::never()).boxed()
    }),
    ("or", |_, f| f.or(Flux::never()).boxed()),
    ("merge_with", |_, f| f.merge_with(Flux::empty()).boxed()),
    ("switch_if_empty", |_, f| {
        f.switch_if_empty(Flux::empty()).boxed()
    }),
    ("zip_with", |m, f| {
        let counter = Flux::from_iter(0_u64..).subscribe_on(m.pool());
        f.zip_with(counter).map(Item::first_of).boxed()
    }),
    ("on_error_resume", |_, f| {
        f.on_error_resume(Flux::error).boxed()
    }),
    ("timeout_when", |_, f| {
        f.timeout_when(Mono::<()>::never(), |item| {
            Mono::delay(HOUR + Duration::from_secs(item.class(2)))
        })
        .boxed()
    }),
    ("delay_until", |m, f| {
        let job = Mono::from_runnable(m.effect()).subscribe_on(m.pool());
        f.delay_until(move |_| job.clone()).boxed()
    }),
    ("flat_map_signals", |_, f| {
        f.flat_map_signals(|signal| Flux::just(signal).dematerialize())
            .boxed()
    }),
    ("expand", |_, f| {
        f.expand(|item| Flux::empty().take(item.class(2) as usize))
            .boxed()
    }),
    ("expand_deep", |m, f| {
        let none = Flux::empty()
            .do_on_complete(m.effect())
            .subscribe_on(m.pool());
        f.expand_deep(move |_| none.clone()).boxed()
    }),
    ("zip_all", |_, f| {
        Flux::zip_all([f]).flat_map_iterable(identity).boxed()
    }),
    ("on_error_stop", |_, f| {
        f.map(Item::try_pass).on_error_stop().boxed()
    }),
    ("repeat_when", |m, f| {
        let pool = m.pool();
        f.repeat_when(|runs| runs.publish_on(pool).take_while(|_| false))
            .boxed()
    }),
    ("concat_map two zipped jobs", |m, f| {
        let (pool, other) = (
            m.pool(),
            Mono::from_runnable(m.effect()).subscribe_on(m.pool()),
        );
        let zipped = move |item: Item| {
            let job = Mono::from_cancellable(move |_| item.try_pass()).subscribe_on(&pool);
            job.zip_with(other.clone()).map(Item::first_of)
        };
        f.concat_map(zipped).boxed()
    }),
    ("checkpoint", |_, f| f.checkpoint().boxed()),
    ("context_put", |m, f| {
        f.context_put(Arc::clone(&m.ledger)).boxed()
    }),
    ("defer", |_, f| Flux::defer(move || f).boxed()),
    ("started", |_, f| {
        f.started().flat_map_many(identity).boxed()
    }),
    ("switch_on_first", |_, f| {
        let whole = |first, whole| {
            if let Signal::Error(error) = &first {
                hear(error);
            }
            drop(first);
            whole
        };
        f.switch_on_first(whole).boxed()
    }),
    ("do_on_discard", |_, f| {
        f.do_on_discard(drop).map(Tracked::into_inner).boxed()
    }),
    ("do_on_complete", |m, f| {
        f.do_on_complete(m.effect()).boxed()
    }),
    ("do_on_cancel", |m, f| f.do_on_cancel(m.effect()).boxed()),
    ("tap", |m, f| {
        let effect = m.effect();
        f.tap(move |_| effect()).boxed()
    }),
    ("do_on_subscribe, do_finally", |m, f| {
        let (opening, closing) = (Arc::clone(&m.ledger), Arc::clone(&m.ledger));
        let finally = move |_| {
            closing.open.lower();
            closing.call();
        };
        f.do_on_subscribe(move || _ = opening.open.raise())
            .do_finally(finally)
            .boxed()
    }),
    ("using", |m, f| {
        let (acquire, release) = resource(m);
        Flux::using(acquire, move |_| f, release).boxed()
    }),
    ("using_when", |m, f| {
        let ((acquire, release), pools) = (resource(m), (m.pool(), m.pool()));
        let release = move |()| {
            Mono::from_runnable(move || release(()))
                .delay_until(move |()| Mono::from_runnable(|| ()).subscribe_on(pools.1))
        };
        Flux::using_when(
            Mono::from_callable(acquire).subscribe_on(pools.0),
            move |_| f,
            release,
        )
        .boxed()
    }),
    ("map_on", |m, f| {
        let (pool, most, ledger) = (m.pool(), m.size(), Arc::clone(&m.ledger));
        let mapped = f.transform_deferred(move |f| {
            let calls = Gauge::default();
            f.map_on(pool, most, move |item| {
                ledger.within("calls", &calls, most, || item.pass())
            })
        });
        mapped.boxed()
    }),
    ("flat_map_sequential_with a job", |m, f| {
        let (pool, most, ledger) = (m.pool(), m.size(), Arc::clone(&m.ledger));
        let mapped = f.transform_deferred(move |f| {
            let inners = Gauge::default();
            f.flat_map_sequential_with(most, move |item| {
                let entry = ledger.enter("inners", &inners, most);
                let job = move || {
                    drop(entry);
                    item.pass()
                };
                Mono::from_supplier(job).subscribe_on(&pool)
            })
        });
        mapped.boxed()
    }),
    ("concat_map a future", |_, f| {
        f.concat_map(|item| Mono::just(item).map_async(stumble))
            .boxed()
    }),
    ("flat_map_sequential_by_key", |m, f| {
        let (pool, key) = (m.pool(), |item: &Item| item.class(5));
        let job = move |item| Mono::just(item).publish_on(&pool).try_map(Item::try_pass);
        f.flat_map_sequential_by_key(m.size(), key, job).boxed()
    }),
    ("flat_map_sequential a confined call", |m, f| {
        let ledger = Arc::clone(&m.ledger);
        let make = move || ledger.try_call().map(|()| Arc::clone(&ledger));
        let values = Confined::new("confined", m.one_of(&[1, 3]), make).unwrap();
        f.flat_map_sequential(move |item| values.call(|_| item.try_pass()))
            .boxed()
    }),
    ("filter_when", |m, f| {
        let verdict = Mono::from_supplier(|| true).subscribe_on(m.pool());
        f.filter_when(move |_| verdict.clone()).boxed()
    }),
    ("buffer", |m, f| {
        f.buffer(m.size()).flat_map_iterable(identity).boxed()
    }),
    ("buffer_ready", |m, f| {
        f.buffer_ready(m.size()).flat_map_iterable(identity).boxed()
    }),
    ("buffer_timeout", |m, f| {
        f.buffer_timeout(m.size(), m.moment())
            .flat_map_iterable(identity)
            .boxed()
    }),
    ("share", |_, f| Flux::defer(move || f.share()).boxed()),
    ("publish_with", |_, f| f.publish_with(identity).boxed()),
    ("unicast", |m, f| {
        let capacity = m.size() - 1;
        through(f, move || {
            let (sink, flux) = sinks::unicast(capacity);
            (sink, flux.boxed_once())
        })
    }),
    ("multicast_buffered", |m, f| {
        let capacity = m.size();
        through(f, move || {
            let (sink, flux) = sinks::multicast_buffered(capacity);
            (sink, flux.boxed_once())
        })
    }),
];

/// They pass on every item, and may hold any number.
pub(crate) const HOLDING: &[(&str, Operator)] = &[
    ("collect_list", |_, f| {
        f.collect_list().flat_map_iterable(identity).boxed()
    }),
    ("collect_list, spawn", |_, f| {
        Flux::defer(move || f.collect_list().spawn().flat_map_iterable(identity)).boxed()
    }),
    ("collect_list, hedge", |m, f| {
        f.collect_list()
            .hedge(m.moment())
            .flat_map_iterable(identity)
            .boxed()
    }),
    ("collect_list, share", |_, f| {
        Flux::defer(move || f.collect_list().share().flat_map_iterable(identity)).boxed()
    }),
    ("collect_list, cache", |_, f| {
        Flux::defer(move || f.collect_list().cache().flat_map_iterable(identity)).boxed()
    }),
    ("collect_list, cache_for", |m, f| {
        let age = m.moment();
        Flux::defer(move || f.collect_list().cache_for(age).flat_map_iterable(identity)).boxed()
    }),
    ("create, send", |_, f| {
        let pump = move |sink: FluxSink<Item>| {
            let (values, ending) = (sink.clone(), sink.clone());
            let sent = f.map_async(move |item| {
                let values = values.clone();
                async move { _ = values.send(item).await }
            });
            let failure = sink.clone();
            // Its last stage may be refused, which only the subscriber hears.
            let subscriber = Subscriber::new()
                .on_complete(move || ending.complete())
                .on_error(move |error| {
                    hear(&error);
                    failure.error(error);
                });
            let ended = sent.subscribe_with(subscriber);
            sink.on_cancel(move || ended.dispose());
        };
        Flux::create_with(3, Overflow::Error, pump).boxed()
    }),
    ("buffer_sliding", |m, f| {
        let size = m.size();
        f.buffer_sliding(size, size)
            .flat_map_iterable(identity)
            .boxed()
    }),
    ("window_for, concat_all", |m, f| {
        f.window_for(m.moment()).concat_all().boxed()
    }),
    ("group_join", |_, f| {
        let never = Mono::<()>::never;
        f.group_join(Flux::<()>::empty(), |_| Mono::just(()), move |()| never())
            .map(Item::first_of)
            .boxed()
    }),
    ("on_backpressure_buffer", |_, f| {
        f.on_backpressure_buffer_unbounded().boxed()
    }),
    ("buffer_until", |_, f| {
        f.buffer_until(|item| item.class(7) == 0)
            .flat_map_iterable(identity)
            .boxed()
    }),
    ("buffer_for", |m, f| {
        f.buffer_for(m.moment()).flat_map_iterable(identity).boxed()
    }),
    ("window, concat_all", |m, f| {
        f.window(m.size()).concat_all().boxed()
    }),
    ("window_until, merge_all_sequential", |_, f| {
        f.window_until(|item| item.class(7) == 0)
            .merge_all_sequential()
            .boxed()
    }),
    ("window_sliding, concat_all", |m, f| {
        let size = m.size();
        f.window_sliding(size, size).concat_all().boxed()
    }),
    ("window_timeout, concat_map a hop", |m, f| {
        let (windows, pool) = (f.window_timeout(m.size(), m.moment()), m.pool());
        windows
            .concat_map(move |window| window.publish_on(&pool).map(Item::pass))
            .boxed()
    }),
    ("cache", |_, f| Flux::defer(move || f.cache()).boxed()),
    ("cache, read twice", |_, f| {
        let twice = move || {
            let cached = f.cache();
            cached.clone().zip_with(cached).map(Item::first_of)
        };
        Flux::defer(twice).boxed()
    }),
    ("replay, auto_connect", |_, f| {
        Flux::defer(move || f.replay().auto_connect(1)).boxed()
    }),
    ("replay sink", |_, f| {
        through(f, || {
            let (sink, flux) = sinks::replay();
            (sink, flux.boxed_once())
        })
    }),
    ("rails, ordered", |m, f| {
        let rails = f
            .index()
            .parallel_with(m.one_of(&[1, 2, 5]))
            .run_on(m.pool());
        let rails = rails.map(|(index, item)| (index, item.pass()));
        rails
            .sorted(|a, b| a.0.cmp(&b.0))
            .map(|(_, item)| item)
            .boxed()
    }),
];

/// They pass on every item, and wait for a timer on the way.
pub(crate) const WAITING: &[(&str, Operator)] = &[
    ("delay_elements", |m, f| {
        f.delay_elements(m.moment()).boxed()
    }),
    ("delay_sequence", |m, f| {
        f.delay_sequence(m.moment()).boxed()
    }),
    ("delay_subscription", |m, f| {
        f.delay_subscription(m.moment()).boxed()
    }),
    ("rate_limit", |m, f| f.rate_limit(2000, m.size()).boxed()),
    ("zip_with interval", |m, f| {
        f.zip_with(Flux::interval(m.moment()))
            .map(Item::first_of)
            .boxed()
    }),
];

/// They may lose any item.
pub(crate) const LOSING: &[(&str, Operator)] = &[
    ("on_error_complete", |_, f| {
        f.on_error_complete_if(swallow).boxed()
    }),
    ("timeout, on_error_complete", |m, f| {
        f.timeout(m.moment()).on_error_complete_if(swallow).boxed()
    }),
    ("stall_timeout, on_error_complete", |m, f| {
        f.stall_timeout(m.moment())
            .on_error_complete_if(swallow)
            .boxed()
    }),
    ("first_with_value", |_, f| {
        Flux::first_with_value([f])
            .on_error_complete_if(swallow)
            .boxed()
    }),
    ("sample_first", |m, f| f.sample_first(m.moment()).boxed()),
    ("with_latest_from", |m, f| {
        f.with_latest_from(Flux::range(0, 9).subscribe_on(m.pool()))
            .map(Item::first_of)
            .boxed()
    }),
    ("on_backpressure_drop", |_, f| {
        f.on_backpressure_drop().boxed()
    }),
    ("on_backpressure_buffer_ttl", |m, f| {
        f.on_backpressure_buffer_ttl(m.size(), m.moment(), drop)
            .boxed()
    }),
    ("cache_last", |m, f| {
        let count = m.size();
        Flux::defer(move || f.cache_last(count)).boxed()
    }),
    ("take_for", |m, f| f.take_for(m.moment()).boxed()),
    ("skip_for", |m, f| f.skip_for(m.moment()).boxed()),
    ("sample", |m, f| f.sample(m.moment()).boxed()),
    ("sample_timeout", |m, f| {
        f.sample_timeout(m.moment()).boxed()
    }),
    ("on_backpressure_latest", |_, f| {
        f.on_backpressure_latest().boxed()
    }),
    ("on_backpressure_buffer_with", |m, f| {
        f.on_backpressure_buffer_with(m.size(), Overflow::DropOldest, drop)
            .boxed()
    }),
    ("share, skipping", |_, f| {
        Flux::defer(move || f.share().on_lag(Lag::Skip)).boxed()
    }),
    ("window, take", |m, f| {
        f.window(m.size())
            .concat_map(|window| window.take(2))
            .boxed()
    }),
    ("switch_map", |m, f| {
        let pool = m.pool();
        f.switch_map(move |item| Mono::just(item).publish_on(&pool).map(Item::pass))
            .boxed()
    }),
];

fn swallow(error: &Error) -> bool {
    // `first_with_value` gives the last error as the cause of its own.
    let cause = error.source().and_then(|cause| cause.downcast_ref());
    hear(
        cause
            .filter(|_| error.kind() == ErrorKind::NoElement)
            .unwrap_or(error),
    );
    true
}

/// Closures that acquire and release, for the ledger to count.
fn resource(
    m: &Maker<'_>,
) -> (
    impl Fn() -> Result<(), Error> + Clone + use<>,
    impl Fn(()) + Clone + use<>,
) {
    let (opening, closing) = (Arc::clone(&m.ledger), Arc::clone(&m.ledger));
    let acquire = move || opening.try_call().map(|()| _ = opening.open.raise());
    let release = move |()| {
        closing.open.lower();
        closing.call();
    };
    (acquire, release)
}

/// Sends the items into a sink that `make` gives, and reads them from that.
fn through(
    flux: Flux<Item>,
    make: impl Fn() -> (Sink<Item>, FluxOnce<Item>) + Clone + Send + 'static,
) -> Flux<Item> {
    let joined = move || {
        let (sink, read) = make();
        let sent = flux.map_async(move |item| {
            let sink = sink.clone();
            async move { _ = sink.send(item).await }
        });
        read.merge_with(sent.then_many(Flux::empty()))
    };
    Flux::defer(joined).boxed()
}
