//! Point reads from 64 callers, on one SQLite connection that stays on its thread.

use futures::executor::block_on;
use futures::future::join_all;
use rusqlite::Connection;
use tokio_flux::Confined;

use crate::harness::Workload;

const CALLERS: i64 = 64;
const CALLS: i64 = 400;

fn fill(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch(
        "CREATE TABLE squares (n INTEGER PRIMARY KEY, square INTEGER);
         WITH RECURSIVE ns(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM ns LIMIT 1000)
         INSERT INTO squares SELECT n, n * n FROM ns;",
    )
}

fn square(connection: &Connection, n: i64) -> rusqlite::Result<i64> {
    let mut statement = connection.prepare_cached("SELECT square FROM squares WHERE n = ?")?;
    statement.query_row([n], |row| row.get(0))
}

async fn callers<D: Clone + Send + 'static, F: Future<Output = i64> + Send + 'static>(
    db: D,
    call: fn(D, i64) -> F,
) -> u64 {
    let caller = |_| {
        let db = db.clone();
        tokio::spawn(async move {
            for n in 0..CALLS {
                assert_eq!(call(db.clone(), n).await, n * n);
            }
        })
    };
    join_all((0..CALLERS).map(caller))
        .await
        .into_iter()
        .for_each(Result::unwrap);
    (CALLERS * CALLS) as u64
}

pub(crate) fn point_reads() -> Workload {
    let open = || {
        Connection::open_in_memory().and_then(|connection| fill(&connection).map(|()| connection))
    };
    let ours = Confined::new("sqlite", 1, open).unwrap();
    let theirs = block_on(tokio_rusqlite::Connection::open_in_memory()).unwrap();
    block_on(theirs.call(|connection| fill(connection))).unwrap();
    Workload::default()
        .with_task("Confined::call", move || {
            callers(ours.clone(), |db, n| async move {
                db.call(move |connection| square(connection, n))
                    .await
                    .unwrap()
            })
        })
        .with_task("tokio-rusqlite", move || {
            callers(theirs.clone(), |db, n| async move {
                db.call(move |connection| square(connection, n))
                    .await
                    .unwrap()
            })
        })
}
