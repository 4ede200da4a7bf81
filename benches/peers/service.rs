//! axum and SQLite point reads on loopback, under `wrk` with 256 connections.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::routing::get;
use rusqlite::Connection;
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio_flux::Mono;

use crate::harness::{Run, Workload, runtime_with_pool};

const ROWS: u32 = 10_000;

struct Db {
    file: PathBuf,
    _folder: TempDir,
}

impl Db {
    fn seed() -> Arc<Self> {
        let folder = TempDir::new().unwrap();
        let file = folder.path().join("users.db");
        let script = format!(
            "CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT);
             WITH RECURSIVE ids(id) AS (SELECT 0 UNION ALL SELECT id + 1 FROM ids LIMIT {ROWS})
             INSERT INTO users SELECT id, 'user ' || id FROM ids;"
        );
        Connection::open(&file)
            .unwrap()
            .execute_batch(&script)
            .unwrap();
        Arc::new(Self {
            file,
            _folder: folder,
        })
    }

    fn any_name(&self) -> rusqlite::Result<String> {
        thread_local!(static CONNECTION: OnceCell<Connection> = const { OnceCell::new() });
        CONNECTION.with(|connection| {
            let connection = connection.get_or_init(|| Connection::open(&self.file).unwrap());
            let mut select = connection.prepare_cached("SELECT name FROM users WHERE id = ?")?;
            select.query_row([fastrand::u32(..ROWS)], |row| row.get(0))
        })
    }
}

pub(crate) fn point_reads() -> Workload {
    if Command::new("wrk").arg("--version").output().is_err() {
        eprintln!("service: skipped, since wrk is not installed");
        return Workload::default();
    }
    let db = Db::seed();
    let ours = |db: Arc<Db>| async { Mono::blocking(move || db.any_name()).await.unwrap() };
    let default = |db: Arc<Db>| async {
        tokio::task::spawn_blocking(move || db.any_name())
            .await
            .unwrap()
            .unwrap()
    };
    Workload::default()
        .with("Mono::blocking", serve("unused", &db, ours))
        .on_threads("bounded_elastic")
        .with("spawn_blocking", serve("default", &db, default))
        .on_threads("default")
        .with(
            "no offload",
            serve("unused", &db, |db| async move { db.any_name().unwrap() }),
        )
}

/// Starts a server, and gives the way to put it under load for a second.
fn serve<R, F>(pool: &'static str, db: &Arc<Db>, read: R) -> impl FnMut() -> Run + use<R, F>
where
    R: Fn(Arc<Db>) -> F + Clone + Send + Sync + 'static,
    F: Future<Output = String> + Send + 'static,
{
    let (runtime, db) = (runtime_with_pool(pool, None), Arc::clone(db));
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let app = Router::new().route("/", get(move || read(Arc::clone(&db))));
    runtime.spawn(async { axum::serve(listener, app).await });
    move || {
        let _serving = &runtime;
        let wrk = Command::new("wrk")
            .args(["-t1", "-c256", "-d1s", "--latency", &url])
            .output();
        parse(&String::from_utf8(wrk.unwrap().stdout).unwrap())
    }
}

fn parse(report: &str) -> Run {
    assert!(
        !report.contains("Non-2xx"),
        "some requests failed:\n{report}"
    );
    let word = |marker: &str, index: usize| {
        let line = report.lines().rfind(|line| line.contains(marker)).unwrap();
        line.split_whitespace().nth(index).unwrap()
    };
    let percentile = |marker: &str| {
        let text = word(marker, 1);
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap());
        let seconds = match unit {
            "us" => 1e-6,
            "ms" => 1e-3,
            _ => 1.0,
        };
        Duration::from_secs_f64(number.parse::<f64>().unwrap() * seconds)
    };
    Run {
        latency: Some((percentile(" 50% "), percentile(" 99% "))),
        ..word("requests in", 0).parse::<u64>().unwrap().into()
    }
}
