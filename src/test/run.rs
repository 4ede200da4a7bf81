//! Taking a pipeline through a list of steps.

use std::collections::VecDeque;
use std::fmt::{self, Debug};
use std::future::pending;
use std::pin::Pin;
use std::time::Duration;

use futures::future::{Either, select};
use futures::{FutureExt, StreamExt};
use tokio::task::yield_now;
use tokio::time::{Instant, sleep};

use crate::FluxOnce;
use crate::error::catch;
use crate::scheduler::{Site, is_clock_held, timer};
use crate::types::Signal;

/// How many signals are read ahead while the test waits.
const READ_AHEAD: usize = 4096;

pub(super) struct Step<T> {
    pub(super) site: Site,
    /// The call that made it, or what the test has named it.
    pub(super) description: String,
    pub(super) action: Action<T>,
}

pub(super) enum Action<T> {
    /// Shows signals to a check until that is satisfied.
    Expect(Box<dyn FnMut(Signal<T>) -> Verdict<T> + Send>),
    Run(Box<dyn FnOnce() + Send>),
    Await(Duration),
    Pause(Duration),
    Silence(Duration),
    Cancel,
}

pub(super) enum Verdict<T> {
    Done,
    More,
    /// It is done, and this signal is the next step's.
    Leave(Signal<T>),
    /// What it expected, and what came.
    Wrong(String, String),
}

impl<T: Debug> Verdict<T> {
    pub(super) fn wrong(expected: impl fmt::Display, got: &Signal<T>) -> Self {
        Self::Wrong(expected.to_string(), describe(got))
    }
}

fn describe<T: Debug>(signal: &Signal<T>) -> String {
    match signal {
        Signal::Next(value) => format!("the value {value:?}"),
        Signal::Error(error) => format!("the {:?} error {:?}", error.kind(), error.to_string()),
        Signal::Complete => "completion".into(),
    }
}

/// Says how long the steps took, or else what went wrong. `limit` is in real time.
pub(super) async fn run<T: Debug>(
    flux: FluxOnce<T>,
    steps: Vec<Step<T>>,
    limit: Duration,
) -> Result<Duration, String> {
    let start = Instant::now();
    let mut reader = Reader {
        stream: Some(Box::pin(flux)),
        unread: VecDeque::new(),
    };
    let mut overdue =
        Box::pin(timer::real_timeout(limit, pending::<()>()).map_err(|error| error.to_string())?);
    for (
        number,
        Step {
            site,
            description,
            action,
        },
    ) in (1..).zip(steps)
    {
        let problem = match select(
            Box::pin(reader.take_step(action, number == 1)),
            &mut overdue,
        )
        .await
        {
            Either::Left((Ok(()), _)) => continue,
            Either::Left((Err(problem), _)) => problem,
            Either::Right(_) => {
                format!("was still waiting when the time limit of {limit:?} passed")
            }
        };
        return Err(format!(
            "step {number}, {description}, at {site}: {problem}"
        ));
    }
    Ok(start.elapsed())
}

/// In virtual time, a job that fell due just as a wait ended is part of that wait.
async fn finish_due_jobs() {
    yield_now().await;
    while is_clock_held() {
        yield_now().await;
    }
}

fn left_of(time: Duration, start: Instant) -> Duration {
    time.saturating_sub(start.elapsed())
}

struct Reader<T> {
    /// `None` once it has ended or been cancelled.
    stream: Option<Pin<Box<FluxOnce<T>>>>,
    unread: VecDeque<Signal<T>>,
}

impl<T: Debug> Reader<T> {
    async fn take_step(&mut self, action: Action<T>, is_first: bool) -> Result<(), String> {
        let start = Instant::now();
        // The pipeline is subscribed to, and waiting, before the test does anything to it.
        if is_first || matches!(action, Action::Run(_)) {
            self.catch_up().await;
        }
        let takes_time = matches!(
            action,
            Action::Await(_) | Action::Pause(_) | Action::Silence(_)
        );
        match action {
            Action::Expect(mut check) => loop {
                if self.unread.is_empty() && !self.read().await {
                    return Err("came after the ending".into());
                }
                let signal = self.unread.pop_front().expect("one has been read");
                match catch(|| check(signal)).map_err(|panic| panic.to_string())? {
                    Verdict::Done => return Ok(()),
                    Verdict::More => {}
                    Verdict::Leave(signal) => {
                        self.unread.push_front(signal);
                        return Ok(());
                    }
                    Verdict::Wrong(expected, got) => {
                        return Err(format!("expected {expected}, got {got}"));
                    }
                }
            },
            Action::Run(task) => catch(task).map_err(|panic| panic.to_string())?,
            Action::Await(time) => self.read_for(left_of(time, start)).await,
            Action::Pause(time) => sleep(left_of(time, start)).await,
            Action::Silence(time) => {
                let mut timer = Box::pin(sleep(left_of(time, start)));
                if self.unread.is_empty() && self.stream.is_some() {
                    select(&mut timer, Box::pin(self.read())).await;
                }
                match self.unread.front().filter(|_| start.elapsed() < time) {
                    Some(signal) => {
                        let (got, after) = (describe(signal), start.elapsed());
                        return Err(format!(
                            "expected no signal for {time:?}, got {got} after {after:?}"
                        ));
                    }
                    None => timer.await,
                }
            }
            Action::Cancel => {
                self.stream = None;
                yield_now().await;
            }
        }
        if takes_time {
            finish_due_jobs().await;
        }
        Ok(())
    }

    /// Asks for a signal, unless one is unread, and gives the pipeline's tasks a turn.
    async fn catch_up(&mut self) {
        if self.unread.is_empty() {
            self.read().now_or_never();
        }
        yield_now().await;
    }

    async fn read_for(&mut self, time: Duration) {
        let reading = async {
            while self.unread.len() < READ_AHEAD && self.read().await {}
            pending::<()>().await;
        };
        select(Box::pin(sleep(time)), Box::pin(reading)).await;
    }

    /// Adds a signal to `unread`, unless there has been an ending.
    async fn read(&mut self) -> bool {
        let Some(stream) = &mut self.stream else {
            return false;
        };
        let signal = Signal::of(stream.next().await);
        if !matches!(signal, Signal::Next(_)) {
            self.stream = None;
        }
        self.unread.push_back(signal);
        true
    }
}
