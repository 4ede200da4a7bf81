//! Clients of the `kv` example. Each counts with `INCR` under a key of its own, so a request that is
//! lost, repeated or out of order shows in the next reply.

use std::io::ErrorKind::ConnectionReset;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::sleep;

use crate::example::{Example, count_lines};
use crate::load::{LONG_STALL, Load, Outcome};
use crate::usage::{Usage, until_connections_close};

const BATCH: usize = 16;
const STEADY_CLIENTS: usize = 8;
/// So many replies of this size are far more than the kernel's buffers hold.
const LARGE_REPLIES: usize = 400;
const LARGE: usize = 64 << 10;

pub(crate) async fn soak(topology: &str) -> Result<()> {
    let server = Example::start("kv", &["--topology", topology, "--allow-panics"])?;
    let address = server.address().await?;
    let load = Load::begin()?;
    let large = "x".repeat(LARGE);
    expect(
        &mut send(address, &format!("SET large {large}\n")).await?,
        "+OK\r\n",
    )
    .await?;
    let large = format!("${LARGE}\r\n{large}\r\n");

    let [mut closing, mut panicking, mut garbling] = ["a", "b", "c"].map(Counter::new);
    let (usage, ..) = tokio::try_join!(
        Usage::watch(server.id(), load.end),
        try_join_all((0..STEADY_CLIENTS).map(|n| steady(&load, address, n))),
        load.client("half-closing", 50, async |_| closing
            .until_closed(address, "", "")
            .await),
        load.client("panicking", 200, async |_| panicking
            .until_closed(address, "PANIC\nPING\n", "")
            .await),
        load.client("garbling", 200, async |_| {
            let refusal = "-ERR Protocol error: invalid array length\r\n";
            garbling
                .until_closed(address, "*x\r\nPING\n", refusal)
                .await
        }),
        load.client("leaving", 50, async |_| leave(address).await),
        load.client("slow reader", 5_000, async |_| read_late(address, &large)
            .await),
        load.client("stalled reader", 1_000, async |_| never_read(address).await),
    )?;
    println!("kv --topology {topology}, with {BATCH} requests in a batch\n{load}{usage}");

    until_connections_close(server.id()).await?;
    let log = server.stop().await?;
    let panics = count_lines(&log, &["thread '", "panicked at"]);
    ensure!(
        panics == load.count("panicking", "batch answered"),
        "{panics} panics"
    );
    ensure!(
        log.contains("stopped: all work finished"),
        "{:?}",
        log.lines().last()
    );
    usage.check_flat()
}

struct Counter {
    key: String,
    count: usize,
}

impl Counter {
    fn new(key: impl ToString) -> Self {
        let key = key.to_string();
        Self { key, count: 0 }
    }

    /// The next requests, and their replies.
    fn batch(&mut self) -> (String, String) {
        let replies = (1..=BATCH)
            .map(|n| format!(":{}\r\n", self.count + n))
            .collect();
        self.count += BATCH;
        (format!("INCR {}\n", self.key).repeat(BATCH), replies)
    }

    /// Sends a batch and `last`, and half-closes. The batch's replies, `farewell` and no more follow.
    async fn until_closed(&mut self, address: SocketAddr, last: &str, farewell: &str) -> Outcome {
        let ((requests, replies), mut text) = (self.batch(), String::new());
        let mut socket = send(address, &(requests + last)).await?;
        socket.shutdown().await?;
        socket.read_to_string(&mut text).await?;
        ensure!(text == replies + farewell, "{text:?} at {}", self.count);
        Ok("batch answered")
    }
}

/// Keeps one connection for the whole soak.
async fn steady(load: &Load, address: SocketAddr, key: usize) -> Result<()> {
    let (mut socket, mut counter) = (send(address, "").await?, Counter::new(key));
    let exchange = async |_| {
        let (requests, replies) = counter.batch();
        socket.write_all(requests.as_bytes()).await?;
        expect(&mut socket, &replies).await?;
        Ok("batch answered")
    };
    load.client("steady", 50, exchange).await
}

/// Stops at any byte of its requests, and closes or resets the connection with replies unread.
async fn leave(address: SocketAddr) -> Outcome {
    let requests = "*2\r\n$3\r\nGET\r\n$5\r\nlarge\r\n".repeat(4);
    let socket = send(address, &requests[..fastrand::usize(..=requests.len())]).await?;
    if fastrand::bool() {
        socket.set_zero_linger()?;
    }
    Ok("left")
}

async fn read_late(address: SocketAddr, reply: &str) -> Outcome {
    let mut socket = stall(address, Duration::from_secs(3)).await?;
    for _ in 0..LARGE_REPLIES {
        expect(&mut socket, reply).await?;
    }
    Ok("answered")
}

async fn never_read(address: SocketAddr) -> Outcome {
    let error = stall(address, LONG_STALL).await?.take_error()?;
    ensure!(
        error.as_ref().is_some_and(|e| e.kind() == ConnectionReset),
        "{error:?}"
    );
    Ok("reset")
}

async fn stall(address: SocketAddr, time: Duration) -> Result<TcpStream> {
    let socket = send(address, &"GET large\n".repeat(LARGE_REPLIES)).await?;
    sleep(time).await;
    Ok(socket)
}

async fn send(address: SocketAddr, requests: &str) -> Result<TcpStream> {
    let mut socket = TcpStream::connect(address).await?;
    socket.write_all(requests.as_bytes()).await?;
    Ok(socket)
}

async fn expect(socket: &mut TcpStream, replies: &str) -> Result<()> {
    let mut bytes = vec![0; replies.len()];
    socket.read_exact(&mut bytes).await?;
    ensure!(
        bytes == replies.as_bytes(),
        "{:.200} for {replies:.200}",
        String::from_utf8_lossy(&bytes)
    );
    Ok(())
}
