//! Blocking SQLite calls, as Monos and Fluxes on bounded pools.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rusqlite::{Connection, OptionalExtension, Row};
use serde::{Deserialize, Serialize};
use tokio_flux::{BoxError, Emitter, Error, Flux, Mono, Scheduler, schedulers};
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
    pub(crate) reads: Scheduler,
    /// An export lasts as long as its client likes, so it shares nothing with point reads.
    pub(crate) exports: Scheduler,
    path: PathBuf,
    /// Connections for point reads. The pool bounds them: a running read holds only one.
    spare: Mutex<Vec<Connection>>,
}

impl Db {
    pub(crate) fn new(path: &Path) -> Result<Arc<Self>, Error> {
        Ok(Arc::new(Self {
            reads: schedulers::new_bounded_elastic("db")
                .max_threads(READ_THREADS)
                .max_queued(MAX_QUEUED_READS)
                .build()?,
            exports: schedulers::new_bounded_elastic("export")
                .max_threads(MAX_EXPORTS)
                .build()?,
            path: path.to_owned(),
            spare: Mutex::default(),
        }))
    }

    /// Fails with `Rejected` if the pool's queue is full.
    pub(crate) fn user(self: &Arc<Self>, id: i64) -> Mono<Option<User>> {
        let db = Arc::clone(self);
        Mono::blocking(move || db.load(id))
            .subscribe_on(&self.reads)
            .boxed()
    }

    /// Reads only a little ahead of its reader. Fails with `Rejected` beyond `MAX_EXPORTS` at once.
    pub(crate) fn all_users(self: &Arc<Self>) -> Flux<User> {
        let db = Arc::clone(self);
        Flux::blocking(move |out| {
            let outcome = db.scan(out);
            info!(complete = outcome.is_ok(), "cursor freed");
            outcome
        })
        .subscribe_on(&self.exports)
        .boxed()
    }

    fn load(&self, id: i64) -> rusqlite::Result<Option<User>> {
        let spare = self.spare.lock().unwrap().pop();
        let connection = spare.map_or_else(|| Connection::open(&self.path), Ok)?;
        let user = connection
            .prepare_cached("SELECT id, name, email FROM users WHERE id = ?")?
            .query_row([id], User::from_row)
            .optional()?;
        self.spare.lock().unwrap().push(connection);
        debug!(user = id, found = user.is_some(), "read");
        Ok(user)
    }

    fn scan(&self, out: &mut Emitter<'_, User>) -> Result<(), BoxError> {
        let connection = Connection::open(&self.path)?;
        let mut statement = connection.prepare("SELECT id, name, email FROM users ORDER BY id")?;
        for user in statement.query_map([], User::from_row)? {
            // `send` waits for a slow reader and fails once it has gone, which drops the cursor.
            out.send(user?)?;
        }
        Ok(())
    }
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
