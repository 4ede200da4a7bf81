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
use tokio_flux::{BoxError, Error, Flux, schedulers};

use crate::resp::Resp;
use crate::store::Store;

const USAGE: &str = "\
usage: kv [--topology single|workers|multi] [--address ADDRESS]

The defaults are multi, and a free port of 127.0.0.1. It serves until Ctrl-C.
commands: PING [MESSAGE], GET KEY, SET KEY VALUE, DEL KEY..., INCR KEY";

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
    let builder = configure(args).map_err(|why| format!("{why}\n\n{USAGE}"))?;
    let server = start(builder).await?;
    println!("listening on {}", server.local_addr());
    tokio::signal::ctrl_c().await?;
    let report = server.shutdown_gracefully(Duration::from_secs(5)).await;
    println!("stopped: {report}");
    Ok(())
}

fn configure(args: &[String]) -> Result<ServerBuilder, String> {
    let (mut topology, mut address) = ("multi", "127.0.0.1:0");
    let mut words = args.iter().flat_map(|arg| arg.splitn(2, '='));
    while let Some(flag) = words.next() {
        let setting = match flag {
            "--topology" => &mut topology,
            "--address" => &mut address,
            _ => return Err(format!("unknown argument {flag:?}")),
        };
        *setting = words.next().ok_or(format!("{flag} needs a value"))?;
    }
    let builder = Server::builder(address);
    match topology.trim().to_lowercase().as_str() {
        "single" => Ok(builder.single_reactor()),
        "workers" => Ok(builder.single_reactor().workers(schedulers::parallel())),
        "multi" => Ok(builder),
        _ => Err(format!("unknown topology {topology:?}")),
    }
}

async fn start(builder: ServerBuilder) -> Result<Server, Error> {
    let store = Arc::new(Store::default());
    let server = builder.serve(Resp::default, move |connection| {
        let store = Arc::clone(&store);
        connection
            .inbound()
            .filter(|command| !command.is_empty())
            .map(move |command| store.run(&command).unwrap_or_else(refusal))
            // As Redis does, say what was wrong with the bytes, and then close.
            .on_error_resume(|error| Flux::just(refusal(format!("Protocol error: {error}"))))
    });
    server.await
}

fn refusal(why: String) -> BytesFrame {
    BytesFrame::Error(format!("ERR {why}").into())
}
