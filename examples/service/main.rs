//! An axum service over SQLite that keeps blocking and CPU-bound work off Tokio's workers.
//!
//! ```text
//! cargo run --release --example service                             # drives and checks itself
//! cargo run --release --example service -- --serve 127.0.0.1:8080   # until Ctrl-C or SIGTERM
//! ```
//!
//! Start with `db.rs` and `routes.rs`, which hold the pipelines.

mod db;
mod demo;
mod prometheus;
mod request_id;
mod routes;
mod server;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;
use std::{env, io};

use anyhow::Context;
use tokio::net::TcpListener;
use tracing::info;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

use crate::db::Db;
use crate::prometheus::Prometheus;
use crate::server::Server;

const STOP_LIMIT: Duration = Duration::from_secs(5);
const USAGE: &str = "\
usage: service                  make requests to itself, check the answers and exit
       service --serve ADDRESS  serve on ADDRESS, such as 127.0.0.1:8080, until Ctrl-C or SIGTERM

routes: /users/ID[?timeout_ms=N]  /export  /primes?below=N  /metrics
Add --allow-panics after ADDRESS for /panic/read and /panic/export, which show what a panic does.
Set RUST_LOG=service=debug to log every read.";

#[tokio::main]
async fn main() -> ExitCode {
    let args: Vec<_> = env::args_os().skip(1).collect();
    let outcome = match args.as_slice() {
        [] => demo::run().await,
        [flag, address] if flag == "--serve" => serve(&address.to_string_lossy(), false).await,
        [flag, address, panics] if flag == "--serve" && panics == "--allow-panics" => {
            serve(&address.to_string_lossy(), true).await
        }
        [flag] if flag == "--help" || flag == "-h" => {
            println!("{USAGE}");
            Ok(())
        }
        _ => {
            eprintln!("error: expected no arguments or --serve ADDRESS, got {args:?}\n\n{USAGE}");
            return ExitCode::from(2);
        }
    };
    if let Err(error) = outcome {
        eprintln!("error: {error:#}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

async fn serve(address: &str, allow_panics: bool) -> anyhow::Result<()> {
    let filter = env::var("RUST_LOG").unwrap_or_else(|_| "info".to_owned());
    let filter: Targets = filter.parse().context("cannot read RUST_LOG")?;
    let lines = fmt::layer().with_ansi(false).with_thread_names(true);
    let lines = lines.with_writer(io::stderr).with_filter(filter);
    tracing_subscriber::registry().with(lines).try_init()?;

    let prometheus = Prometheus::install()?;
    let stop_requested = stop_signal()?;
    let listener = TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address:?} (as HOST:PORT)"))?;
    let directory = tempfile::tempdir().context("cannot make a directory for the database")?;
    let path = directory.path().join("users.db");
    db::seed(path.clone()).await?;

    let db = Db::new(&path)?;
    let router = routes::router(Arc::clone(&db), prometheus, allow_panics);
    let server = Server::start(listener, db, router)?;
    info!("listening on http://{}", server.address);
    stop_requested.await;
    info!("stopping within {STOP_LIMIT:?}");
    let report = server.stop(STOP_LIMIT).await;
    info!("stopped: {report}");
    Ok(())
}

/// Listens from the call, not from the first poll, so that a signal during start-up is kept.
#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}

#[cfg(test)]
mod tests {
    #[tokio::test(flavor = "multi_thread")]
    async fn the_demo_passes_its_checks() -> anyhow::Result<()> {
        crate::demo::run().await
    }
}
