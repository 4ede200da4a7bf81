//! Blocking SQLite calls, as Monos and Fluxes over connections that each stay on one thread.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension, Row};
use serde::{Deserialize, Serialize};
use tokio_flux::types::Emitter;
use tokio_flux::{BoxError, Confined, Error, Flux, Mono, schedulers};
use tracing::{debug, info};

pub(crate) const USERS: i64 = 200_000;
pub(crate) const READ_THREADS: usize = 8;
pub(crate) const MAX_EXPORTS: usize = 4;
const MAX_QUEUED_READS: usize = 1024;

#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct User {
    pub(crate) id: i64,
    pub(crate) name: String,
    pub(crate) email: String,
}

impl User {
    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get(0)?,
            name: row.get(1)?,
            email: row.get(2)?,
        })
    }
}

pub(crate) struct Db {
    pub(crate) reads: Confined<Connection>,
    /// An export lasts as long as its client reads, so it shares nothing with point reads.
    pub(crate) exports: Confined<Connection>,
}

impl Db {
    pub(crate) fn new(path: &Path) -> Result<Arc<Self>, Error> {
        let connections = |name, count, max_queued| {
            let (pool, path) = (schedulers::new_bounded_elastic(name), path.to_owned());
            Confined::with_pool(pool.max_queued(max_queued), count, move || {
                Connection::open(&path)
            })
        };
        Ok(Arc::new(Self {
            reads: connections("db", READ_THREADS, MAX_QUEUED_READS)?,
            exports: connections("export", MAX_EXPORTS, 0)?,
        }))
    }

    /// Fails with `Rejected` if the queue is full.
    pub(crate) fn user(&self, id: i64) -> Mono<Option<User>> {
        self.reads
            .call(move |connection| load(connection, id))
            .boxed()
    }

    /// Reads only a little ahead of its reader. Fails with `Rejected` beyond `MAX_EXPORTS` at once.
    pub(crate) fn all_users(&self) -> Flux<User> {
        let users = self.exports.stream(|connection, out| {
            let outcome = scan(connection, out);
            info!(complete = outcome.is_ok(), "cursor freed");
            outcome
        });
        users.boxed()
    }
}

fn load(connection: &Connection, id: i64) -> rusqlite::Result<Option<User>> {
    let user = connection
        .prepare_cached("SELECT id, name, email FROM users WHERE id = ?")?
        .query_row([id], User::from_row)
        .optional()?;
    debug!(user = id, found = user.is_some(), "read");
    Ok(user)
}

fn scan(connection: &Connection, out: &mut Emitter<'_, User>) -> Result<(), BoxError> {
    let mut statement = connection.prepare("SELECT id, name, email FROM users ORDER BY id")?;
    for user in statement.query_map([], User::from_row)? {
        // `send` waits for a slow reader and fails once it has gone, which drops the cursor.
        out.send(user?)?;
    }
    Ok(())
}

/// Creates the database, with ids from 1 to `USERS`.
pub(crate) fn seed(path: PathBuf) -> Mono<()> {
    Mono::blocking(move || {
        Connection::open(path)?.execute_batch(&format!(
            "CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT NOT NULL, email TEXT NOT NULL);
             WITH RECURSIVE ids(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids LIMIT {USERS})
             INSERT INTO users SELECT id, 'User ' || id, 'user' || id || '@example.com' FROM ids;
             -- So that an export's open cursor would not block a writer.
             PRAGMA journal_mode = WAL;"
        ))
    })
    .boxed()
}
