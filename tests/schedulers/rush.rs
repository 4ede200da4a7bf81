//! Callers with deadlines, on a real scheduler and a simulated clock.
//!
//! Each job says that it has started and then holds its thread until the clock reaches its end. The
//! clock moves only when every thread is held or no job is queued, so real time plays no part.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc;
use std::time::Duration;

use tokio_flux::Scheduler;

use crate::support::{Call, call, recv};

/// What became of one caller. Times are on the simulated clock.
pub(crate) struct Visit {
    pub(crate) came: Duration,
    pub(crate) timeout: Option<Duration>,
    /// When its job ended, if the caller was still there.
    pub(crate) answered: Option<Duration>,
}

impl Visit {
    pub(crate) fn new(came: Duration, timeout: Option<Duration>) -> Self {
        Self {
            came,
            timeout,
            answered: None,
        }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Finish,
    GiveUp,
    Come,
}

/// Plays `visits` on a `pool` of `threads`, where each job takes `length`.
pub(crate) fn rush(pool: &Scheduler, threads: usize, length: Duration, visits: &mut [Visit]) {
    let mut agenda = BTreeSet::new();
    for (id, visit) in visits.iter().enumerate() {
        agenda.insert((visit.came, Step::Come, id));
        agenda.extend(visit.timeout.map(|t| (visit.came + t, Step::GiveUp, id)));
    }
    let (start, started) = mpsc::channel();
    let mut queued = BTreeMap::<usize, Call<()>>::new();
    let mut running = BTreeMap::<usize, (Option<Call<()>>, mpsc::Sender<()>)>::new();
    while let Some((now, step, id)) = agenda.pop_first() {
        match step {
            Step::Come => {
                let start = start.clone();
                let job = move || {
                    let (hold, released) = mpsc::channel();
                    start.send((id, hold)).unwrap();
                    let _ = released.recv();
                };
                queued.insert(id, call(pool, job));
            }
            Step::GiveUp => match running.get_mut(&id) {
                Some((caller, _)) => *caller = None,
                None => drop(queued.remove(&id)),
            },
            Step::Finish => {
                let (caller, hold) = running.remove(&id).unwrap();
                drop(hold);
                visits[id].answered = caller.map(|caller| caller.wait().map(|()| now).unwrap());
            }
        }
        while running.len() < threads && !queued.is_empty() {
            let (id, hold) = recv(&started);
            running.insert(id, (queued.remove(&id), hold));
            agenda.insert((now + length, Step::Finish, id));
        }
    }
}
