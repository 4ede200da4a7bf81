//! One pipeline for each thing that the crate needs of its surroundings. Each counts from 0 for ever.

use std::convert::identity;
use std::time::Duration;

use futures::StreamExt;
use tokio_flux::{Confined, Error, ErrorKind, Flux, FluxOnce, Mono, Retry, schedulers, sinks};

pub(crate) const MOMENT: Duration = Duration::from_millis(1);
const HOUR: Duration = Duration::from_secs(3600);

/// Its name, and how to make it.
pub(crate) type Exercise = (&'static str, fn() -> FluxOnce<u64>);

fn numbers() -> Flux<u64> {
    Flux::from_iter(0..).boxed()
}

/// Those that need no timer and no socket at home.
pub(crate) const PLAIN: &[Exercise] = &[
    ("inline", || numbers().map(identity).boxed_once()),
    ("bounded_elastic", || {
        numbers()
            .concat_map(|n| Mono::blocking(move || Ok::<_, Error>(n)))
            .boxed_once()
    }),
    ("elastic", || {
        numbers()
            .map_on(schedulers::elastic(), 4, identity)
            .boxed_once()
    }),
    ("parallel", || {
        numbers()
            .publish_on(schedulers::parallel())
            .map(identity)
            .boxed_once()
    }),
    ("single", || {
        numbers().subscribe_on(schedulers::single()).boxed_once()
    }),
    ("producer", || {
        Flux::blocking(|out| (0..).try_for_each(|n| out.send(n))).boxed_once()
    }),
    ("inners that wait", || {
        let job = |n| Mono::from_supplier(move || n).subscribe_on(schedulers::single());
        numbers().flat_map_sequential(job).boxed_once()
    }),
    ("rails", || {
        let rails = numbers().parallel().run_on(schedulers::parallel());
        rails.map(identity).ordered(u64::cmp).boxed_once()
    }),
    ("share", || numbers().share().boxed_once()),
    ("windows", || numbers().window(7).concat_all().boxed_once()),
    ("sink", || {
        let (sink, read) = sinks::unicast(4);
        let sent = numbers().map_async(move |n| {
            let sink = sink.clone();
            async move { _ = sink.send(n).await }
        });
        read.merge_with(sent.then_many(Flux::empty())).boxed_once()
    }),
    ("using_when", || {
        Flux::using_when(Mono::just(()), |()| numbers(), Mono::just).boxed_once()
    }),
    ("delayed task", || {
        let (sink, read) = sinks::one();
        let pool = schedulers::new_single("delays").build();
        let delayed =
            pool.and_then(|pool| pool.schedule_after(MOMENT, move || _ = sink.try_emit_value(())));
        or_error(delayed.map(|_| read.then_many(numbers()).boxed_once()))
    }),
    ("watched pool", || {
        let pool = schedulers::new_elastic("watched")
            .metrics()
            .watchdog(HOUR, |_| {})
            .build();
        or_error(pool.map(|pool| numbers().subscribe_on(pool).boxed_once()))
    }),
    ("confined", || {
        let calls = |value: Confined<()>| {
            numbers().concat_map(move |n| value.call(move |()| Ok::<_, Error>(n)))
        };
        or_error(
            Confined::new("confined", 2, || Ok::<_, Error>(()))
                .map(|value| calls(value).boxed_once()),
        )
    }),
];

pub(crate) const TIMED: &[Exercise] = &[
    ("interval", || Flux::interval(MOMENT).boxed_once()),
    ("timeout", || {
        numbers()
            .subscribe_on(schedulers::elastic())
            .delay_subscription(MOMENT)
            .timeout(HOUR)
            .boxed_once()
    }),
    ("buffer_timeout", || {
        let batches = numbers().delay_elements(MOMENT).buffer_timeout(4, MOMENT);
        batches.flat_map_iterable(identity).boxed_once()
    }),
    ("backoff", || {
        let failed = Flux::error("down").retry_when(Retry::backoff(1, MOMENT));
        let is_exhausted = |error: &Error| error.kind() == ErrorKind::RetryExhausted;
        failed
            .on_error_resume_if(is_exhausted, |_| numbers())
            .boxed_once()
    }),
    #[cfg(feature = "net")]
    ("tcp", || {
        use tokio_flux::net::{Client, Server, codec::LinesCodec};
        let server = Server::builder("127.0.0.1:0").respond(LinesCodec::new, identity::<String>);
        let echoes = server.flat_map_many(|server| {
            let lines = numbers().map(|n| n.to_string());
            let connection = Client::new(server.local_addr()).connect(LinesCodec::new(), lines);
            let replies = connection.flat_map_many(|connection| connection.inbound());
            replies.do_finally(move |_| drop(server))
        });
        echoes.try_map(|line| line.parse()).boxed_once()
    }),
];

pub(crate) fn all() -> impl Iterator<Item = &'static Exercise> {
    PLAIN.iter().chain(TIMED)
}

fn or_error(flux: Result<FluxOnce<u64>, Error>) -> FluxOnce<u64> {
    flux.unwrap_or_else(|error| Flux::error(error).boxed_once())
}

/// Reads the numbers in `range`, which must be next. Only an error may cut them short.
pub(crate) async fn read(
    name: &str,
    stream: &mut (impl StreamExt<Item = Result<u64, Error>> + Unpin),
    range: std::ops::Range<u64>,
) -> Result<(), Error> {
    for expected in range {
        assert_eq!(stream.next().await.transpose()?, Some(expected), "{name}");
    }
    Ok(())
}

pub(crate) async fn attempt((name, make): &Exercise) -> Result<(), Error> {
    read(name, &mut make().into_stream(), 0..20).await
}

/// Every exercise gives its numbers.
pub(crate) async fn assert_all_succeed() {
    for exercise in all() {
        attempt(exercise).await.expect(exercise.0);
    }
}

#[track_caller]
pub(crate) fn assert_names(exercise: &str, error: &Error, kind: ErrorKind, cause: &str) {
    let is_named = error.kind() == kind && error.to_string().contains(cause);
    assert!(is_named, "{exercise}: {error:?}");
}
