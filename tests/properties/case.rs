//! One case from its seed to its verdict.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use futures::executor::block_on;
use tokio::runtime::{self, Runtime};
use tokio_flux::{Error, ErrorKind};

use crate::ledger::{Fault, Gauge, Ledger, PANIC_HEARD, STRAY_PANIC};
use crate::maker::Maker;
use crate::pools::Pool;
use crate::reader::{Ending, Reader, rest};

/// Only a hang or a leak takes this long.
const PATIENCE: Duration = Duration::from_secs(20);
const POOLS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Home {
    /// The reader drives it.
    CurrentThread,
    /// The reader has it entered, on another executor.
    MultiThread,
    None,
}

/// Runs the case on a thread of its own, so that a hang is a failure too. It says how it ended.
pub(crate) fn run(seed: u64) -> Result<String, String> {
    let ((describe, description), (finish, verdict)) = (mpsc::channel(), mpsc::channel());
    thread::spawn(move || {
        let verdict = catch_unwind(AssertUnwindSafe(|| play(seed, &describe)));
        finish.send(verdict.unwrap_or_else(|_| Err("a panic reached the reader".to_owned())))
    });
    let verdict = verdict
        .recv_timeout(PATIENCE * 2)
        .unwrap_or_else(|_| Err("it hung".to_owned()));
    verdict.map_err(|why| {
        let description: Vec<String> = description.try_iter().collect();
        format!(
            "PROPERTY_SEED={seed}: {why}\n  {}",
            description.join("\n  ")
        )
    })
}

fn play(seed: u64, describe: &mpsc::Sender<String>) -> Result<String, String> {
    let describe = |text| _ = describe.send(text);
    let mut rng = Rng::with_seed(seed);
    let home = rng
        .choice([Home::CurrentThread, Home::MultiThread, Home::None])
        .unwrap();
    let (fault, fuse) = random_fault(&mut rng, home);
    let period = rng.choice([0, 0, 0, 1, 5]).unwrap();
    describe(format!(
        "home: {home:?}; fault: {fault:?} after {fuse} chances, and each {period}"
    ));
    let (ledger, threads) = (Ledger::new(fault, fuse, period), Gauge::default());
    PANIC_HEARD.store(false, SeqCst);
    STRAY_PANIC.lock().unwrap().take();

    let mut runtime = start(home);
    let handle = runtime.as_ref().map(|runtime| runtime.handle().clone());
    let pools: [_; POOLS] = std::array::from_fn(|n| {
        Pool::random(
            &mut rng,
            &format!("p{n}"),
            handle.as_ref(),
            &threads,
            &ledger,
        )
    });
    pools.iter().for_each(|pool| describe(pool.text.clone()));
    *ledger.sabotage.lock().unwrap() = match fault {
        Fault::Dispose(index) => {
            let scheduler = pools[index].scheduler.clone();
            Some(Box::new(move || scheduler.dispose()))
        }
        Fault::StopHome => {
            let runtime = runtime.take().unwrap();
            Some(Box::new(move || runtime.shutdown_background()))
        }
        _ => None,
    };

    let mut maker = Maker::new(rng.fork(), &ledger, &pools);
    let (pipe, lead) = maker.pipeline();
    let (reader, may_reject) = (Reader::random(&mut rng, pipe.model.len()), maker.may_reject);
    describe(format!("{}\n  {reader:?}", maker.text));
    drop(maker);

    let checks = async {
        let mut ids = Vec::new();
        let ending = reader.read(pipe.flux, lead, &mut ids).await?;
        describe(format!("{} values, and then {ending:?}", ids.len()));
        pipe.model
            .check(&ids, matches!(ending, Ending::Completed))?;
        if let Ending::Failed(error) = &ending {
            check_cause(error, ledger.committed(), may_reject)?;
        }
        eventually(|| check_settled(&ledger, &pools)).await?;
        ledger.sabotage.lock().unwrap().take();
        let disposes = rng.bool();
        pools
            .into_iter()
            .filter(|_| disposes)
            .for_each(|pool| pool.scheduler.dispose());
        eventually(|| none("threads are left", threads.get())).await?;
        Ok(match ending {
            Ending::Failed(error) => format!("{:?}", error.kind()),
            ending => format!("{ending:?}"),
        })
    };
    match (home, &runtime) {
        (Home::CurrentThread, Some(runtime)) => runtime.block_on(checks),
        _ => {
            let _entered = handle.as_ref().map(|handle| handle.enter());
            block_on(checks)
        }
    }
}

fn start(home: Home) -> Option<Runtime> {
    let mut builder = match home {
        Home::CurrentThread => runtime::Builder::new_current_thread(),
        Home::MultiThread => runtime::Builder::new_multi_thread(),
        Home::None => return None,
    };
    Some(builder.worker_threads(2).enable_time().build().unwrap())
}

fn random_fault(rng: &mut Rng, home: Home) -> (Fault, usize) {
    let fault = match rng.u8(..13) {
        0..3 => Fault::Panic,
        3 => Fault::PanicInClone,
        4 | 5 => Fault::PanicInDrop,
        6 => Fault::Fail,
        7 | 8 => Fault::Dispose(rng.usize(..POOLS)),
        9 | 10 if home == Home::MultiThread => Fault::StopHome,
        _ => Fault::None,
    };
    let longest = rng.choice([2, 8, 40, 600]).unwrap();
    (fault, rng.usize(..longest))
}

fn is_panic(fault: Fault) -> bool {
    matches!(
        fault,
        Fault::Panic | Fault::PanicInClone | Fault::PanicInDrop
    )
}

/// An error has to be of the kind that its cause gives.
fn check_cause(error: &Error, fault: Fault, may_reject: bool) -> Result<(), String> {
    let is_explained = match error.kind() {
        ErrorKind::Panicked => is_panic(fault),
        ErrorKind::Failed => fault == Fault::Fail,
        ErrorKind::Disposed if error.to_string().contains("of the sink") => is_panic(fault),
        ErrorKind::Disposed => matches!(fault, Fault::Dispose(_) | Fault::StopHome),
        ErrorKind::Rejected => may_reject,
        // A pipeline that is spawned on `single` has its home there.
        ErrorKind::Invalid => error.to_string().contains("cannot run Flux::blocking"),
        _ => false,
    };
    is_explained
        .then_some(())
        .ok_or(format!("nothing explains {:?}", error.kind()))
}

/// Whether all is as it was before the pipeline, and its panic, if any, has been heard.
fn check_settled(ledger: &Arc<Ledger>, pools: &[Pool]) -> Result<(), String> {
    none("items or closures are left", Arc::strong_count(ledger) - 1)?;
    pools.iter().try_for_each(Pool::check_quiet)?;
    // A release is a task at home.
    if ledger.committed() != Fault::StopHome {
        none("resources or subscriptions are open", ledger.open.get())?;
    }
    if let Some(panic) = &*STRAY_PANIC.lock().unwrap() {
        return Err(format!("a panic of its own: {panic}"));
    }
    if is_panic(ledger.committed()) && !PANIC_HEARD.load(SeqCst) {
        return Err("nobody heard of the panic".to_owned());
    }
    ledger.breach.lock().unwrap().clone().map_or(Ok(()), Err)
}

fn none(what: &str, count: usize) -> Result<(), String> {
    (count == 0)
        .then_some(())
        .ok_or(format!("{} {what}", count as isize))
}

async fn eventually(check: impl Fn() -> Result<(), String>) -> Result<(), String> {
    let start = Instant::now();
    loop {
        match check() {
            Err(_) if start.elapsed() < PATIENCE => _ = rest(start.elapsed() / 4).await,
            outcome => return outcome,
        }
    }
}
