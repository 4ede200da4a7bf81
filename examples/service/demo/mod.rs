//! Drives the service over HTTP, and checks all that it prints.
//!
//! Each step waits for an event, so a slow machine changes only how long the run takes.

mod client;
mod log;

use std::iter;
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use self::client::{Client, count_rows};
use self::log::Log;
use crate::db::{self, Db, MAX_EXPORTS, READ_THREADS, USERS};
use crate::prometheus::Prometheus;
use crate::routes;
use crate::server::Server;

/// Turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(180);
/// A read with the longest timeout, which a busy machine will not reach.
const READ: &str = "/users/7?timeout_ms=60000";
const USER: &str = r#"{"id":7,"name":"User 7","email":"user7@example.com"}"#;

pub(crate) async fn run() -> Result<()> {
    let log = Log::install()?;
    let outcome = tokio::time::timeout(PATIENCE, steps(&log)).await;
    let outcome = outcome.context("the demo hung").flatten();
    if outcome.is_err() {
        eprintln!("\nThe log so far:\n{}", log.text());
    }
    outcome
}

async fn steps(log: &Log) -> Result<()> {
    let prometheus = Prometheus::install()?;
    let directory = tempfile::tempdir().context("cannot make a directory for the database")?;
    let path = directory.path().join("users.db");
    db::seed(path.clone()).await?;

    let (db, server, client) = start(&path, prometheus.clone()).await?;
    println!("Serving {USERS} users on http://{}", server.address);
    point_reads(&client, log).await?;
    full_pool(&client, &db).await?;
    cpu_work(&client, log).await?;
    exports_and_stop(&client, log, server).await?;

    let (_, server, client) = start(&path, prometheus).await?;
    stop_at_the_limit(&client, log, server).await?;
    println!("\nAll checks passed.");
    Ok(())
}

async fn start(path: &Path, prometheus: Prometheus) -> Result<(Arc<Db>, Server, Client)> {
    let db = Db::new(path)?;
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let router = routes::router(Arc::clone(&db), prometheus, false);
    let server = Server::start(listener, Arc::clone(&db), router)?;
    let client = Client::new(server.address)?;
    Ok((db, server, client))
}

async fn point_reads(client: &Client, log: &Log) -> Result<()> {
    println!("\nPoint reads run on the db pool, and log their request's id there");
    client.expect("alice", READ, 200, USER).await?;
    log.expect("alice", "db-", "read user=7").await?;
    let missing = "/users/0?timeout_ms=60000";
    client.expect("missing", missing, 404, "no user 0").await
}

async fn full_pool(client: &Client, db: &Db) -> Result<()> {
    println!("\nWith every db thread blocked a read times out; with the queue full it is refused");
    let mut holds = Vec::new();
    for _ in 0..READ_THREADS {
        let (started, has_started) = oneshot::channel();
        let (hold, released) = mpsc::channel::<()>();
        db.reads.scheduler().schedule(move || {
            let _ = started.send(());
            let _ = released.recv();
        })?;
        has_started.await?;
        holds.push(hold);
    }
    let hurried = "/users/7?timeout_ms=50";
    client.expect("late", hurried, 504, "timed out").await?;

    let queued: Vec<_> = iter::from_fn(|| db.reads.scheduler().schedule(|| {}).ok()).collect();
    client.expect("refused", READ, 503, "busy").await?;
    let metrics = [
        ("executor_active", READ_THREADS),
        ("executor_queued", queued.len()),
        // That read, and the task that found the queue full.
        ("executor_rejected_total", 2),
    ];
    client.expect_metrics("db", &metrics).await?;

    for task in queued {
        task.dispose();
    }
    drop(holds);
    client.expect("recovered", READ, 200, USER).await
}

async fn cpu_work(client: &Client, log: &Log) -> Result<()> {
    println!("\nCPU-bound work runs on parallel, and its input is bounded");
    let (fair, greedy) = ("/primes?below=1000000", "/primes?below=10000001");
    client.expect("bob", fair, 200, r#""count":78498"#).await?;
    log.expect("bob", "parallel-", "sieved").await?;
    client.expect("greedy", greedy, 400, "at most").await
}

async fn exports_and_stop(client: &Client, log: &Log, server: Server) -> Result<()> {
    println!("\n{MAX_EXPORTS} stalled exports fill their pool, and point reads go on");
    let patient = client.export("carol").await?;
    let mut leavers = Vec::new();
    for n in 1..MAX_EXPORTS {
        leavers.push(client.export(&format!("leaver-{n}")).await?);
    }
    client.expect("extra", "/export", 503, "busy").await?;
    client.expect("meanwhile", READ, 200, USER).await?;

    println!("\nClients that leave mid-export free their cursors");
    drop(leavers);
    for n in 1..MAX_EXPORTS {
        let id = format!("leaver-{n}");
        log.expect(&id, "export-", "freed complete=false").await?;
    }

    println!("\nA graceful stop lets the last export finish");
    // `biased` begins the stop before the first row is read.
    let (report, rows) = tokio::join!(biased; server.stop(PATIENCE), count_rows(patient));
    let rows = rows?;
    println!("  GET /export -> 200 {rows} rows, in order");
    ensure!(rows == USERS, "expected {USERS} rows");
    log.expect("carol", "export-", "freed complete=true")
        .await?;
    println!("  stopped: {report}");
    ensure!(report.is_clean(), "expected a clean stop");
    Ok(())
}

async fn stop_at_the_limit(client: &Client, log: &Log, server: Server) -> Result<()> {
    println!("\nAfter a restart, a stalled export cannot hold a stop beyond its limit");
    let stalled = client.export("dave").await?;
    let report = server.stop(Duration::from_millis(100)).await;
    println!("  stopped: {report}");
    ensure!(
        !report.drained && !report.exports.is_clean() && report.reads.is_clean(),
        "expected the export, and no read, to be cut short"
    );
    log.expect("dave", "export-", "freed complete=false")
        .await?;
    let ended_well = count_rows(stalled).await.is_ok();
    ensure!(!ended_well, "a cut export looked complete to its client");
    Ok(())
}
