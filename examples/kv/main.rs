//! A key-value server that `redis-cli` and `redis-benchmark` can drive.
//!
//! ```text
//! cargo run --release --features net --example kv -- --topology workers   # prints its port
//! redis-cli -p PORT incr visits
//! redis-benchmark -p PORT -t ping,set,get,incr -P 32 -q
//! ```

mod resp;
mod store;
#[cfg(test)]
mod tests;

use std::env;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use redis_protocol::resp2::types::BytesFrame;
use tokio_flux::net::{Server, ServerBuilder};
use tokio_flux::{BoxError, Error, ErrorKind, Flux, schedulers};

use crate::resp::Resp;
use crate::store::Store;

const USAGE: &str = "\
usage: kv [--topology single|workers|multi] [--address ADDRESS] [--allow-panics]

The defaults are multi, and a free port of 127.0.0.1. It serves until Ctrl-C.
commands: PING [MESSAGE], GET KEY, SET KEY VALUE, DEL KEY..., INCR KEY
With --allow-panics, the command PANIC panics in its handler, which closes that connection.";

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let args = env::args_os().skip(1);
    let args: Vec<String> = args.map(|arg| arg.to_string_lossy().into()).collect();
    if args.iter().any(|arg| arg == "--help" || arg == "-h") {
        println!("{USAGE}");
    } else if let Err(error) = run(&args).await {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

async fn run(args: &[String]) -> Result<(), BoxError> {
    let settings = configure(args).map_err(|why| format!("{why}\n\n{USAGE}"))?;
    let server = start(settings).await?;
    println!("listening on {}", server.local_addr());
    tokio::signal::ctrl_c().await?;
    let report = server.shutdown_gracefully(Duration::from_secs(5)).await;
    println!("stopped: {report}");
    Ok(())
}

#[derive(Debug)]
struct Settings {
    builder: ServerBuilder,
    allow_panics: bool,
}

fn configure(args: &[String]) -> Result<Settings, String> {
    let (mut topology, mut address, mut allow_panics) = ("multi", "127.0.0.1:0", false);
    let mut words = args.iter().flat_map(|arg| arg.splitn(2, '='));
    while let Some(flag) = words.next() {
        let setting = match flag {
            "--topology" => &mut topology,
            "--address" => &mut address,
            "--allow-panics" => {
                allow_panics = true;
                continue;
            }
            _ => return Err(format!("unknown argument {flag:?}")),
        };
        *setting = words.next().ok_or(format!("{flag} needs a value"))?;
    }
    let builder = Server::builder(address);
    let builder = match topology.trim().to_lowercase().as_str() {
        "single" => builder.single_reactor(),
        "workers" => builder.single_reactor().workers(schedulers::parallel()),
        "multi" => builder,
        _ => return Err(format!("unknown topology {topology:?}")),
    };
    Ok(Settings {
        builder,
        allow_panics,
    })
}

async fn start(settings: Settings) -> Result<Server, Error> {
    let Settings {
        builder,
        allow_panics,
    } = settings;
    let store = Arc::new(Store::default());
    let server = builder.serve(Resp::default, move |connection| {
        let store = Arc::clone(&store);
        connection
            .inbound()
            .filter(|command| !command.is_empty())
            .do_on_next(move |command| {
                let must_panic = allow_panics && command[0].eq_ignore_ascii_case(b"panic");
                assert!(!must_panic, "on request");
            })
            .map(move |command| store.run(&command).unwrap_or_else(refusal))
            // As Redis does, say what was wrong with the bytes, and then close.
            .on_error_resume_if(
                |error| error.kind() != ErrorKind::Panicked,
                |error| Flux::just(refusal(format!("Protocol error: {error}"))),
            )
    });
    server.await
}

fn refusal(why: String) -> BytesFrame {
    BytesFrame::Error(format!("ERR {why}").into())
}
