use std::time::Duration;

use axum::Router;
use tokio::net::TcpListener;
use tokio_flux::CancellationToken;
use tokio_flux::prelude::*;

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) async fn in_time<F: Future>(future: F) -> F::Output {
    let limited = tokio::time::timeout(PATIENCE, future);
    limited.await.expect("it hung")
}

/// The name of this thread's scheduler.
pub(crate) fn here() -> String {
    let thread = std::thread::current();
    let name = thread.name().unwrap_or_default();
    name.split('-').next().unwrap_or_default().to_owned()
}

/// One thread, named `pool-N`, and room for `max_queued` more jobs.
pub(crate) fn pool(max_queued: usize) -> Scheduler {
    let builder = schedulers::new_bounded_elastic("pool").max_threads(1);
    builder.max_queued(max_queued).build().unwrap()
}

/// Counts from zero on a blocking thread. The token is cancelled when that thread has let go.
pub(crate) fn endless() -> (FluxOnce<u64>, CancellationToken) {
    let stopped = CancellationToken::new();
    let guard = stopped.clone().drop_guard();
    let numbers = Flux::blocking(move |out| {
        let _guard = guard;
        (0..).try_for_each(|n| out.send(n))
    });
    (numbers.boxed_once(), stopped)
}

/// A job that runs until it is cancelled.
pub(crate) struct Stuck {
    pub(crate) started: CancellationToken,
    pub(crate) stopped: CancellationToken,
}

pub(crate) fn stuck() -> (Mono<()>, Stuck) {
    let (started, stopped) = (CancellationToken::new(), CancellationToken::new());
    let (start, stop) = (started.clone(), stopped.clone());
    let job = Mono::from_cancellable(move |token| {
        start.cancel();
        futures::executor::block_on(token.cancelled());
        stop.cancel();
        ok(())
    });
    (job.boxed(), Stuck { started, stopped })
}

/// Serves `app` on loopback until the test's runtime ends, and gives its URL.
pub(crate) async fn serve(app: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, app).into_future());
    url
}

pub(crate) fn client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}
