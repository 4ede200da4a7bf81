//! The client of every contender: plain Tokio sockets, a task for each.

use std::sync::Arc;
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use futures::future::join_all;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::harness::{Run, runtime};
use crate::servers::Running;

/// A *round* is one write of `depth` requests, and the wait for their replies.
#[derive(Clone, Copy)]
pub(crate) struct Load {
    pub(crate) connections: usize,
    pub(crate) depth: usize,
    /// The rounds of a run. Each connection takes the next as it comes free.
    pub(crate) rounds: usize,
    /// `None` is one a core.
    pub(crate) threads: Option<usize>,
}

impl Load {
    /// Connects to `server`, and gives the way to put it under this load.
    pub(crate) fn on(self, Running(address, server): Running) -> impl FnMut() -> Run {
        let mut builder = runtime();
        if let Some(threads) = self.threads {
            builder.worker_threads(threads);
        }
        let runtime = builder.build().unwrap();
        let connect = |_| runtime.block_on(TcpStream::connect(address)).unwrap();
        let mut sockets: Vec<_> = (0..self.connections).map(connect).collect();
        sockets.iter().for_each(|s| s.set_nodelay(true).unwrap());
        move || {
            let _serving = &server;
            let left = Arc::new(AtomicIsize::new(self.rounds as isize));
            let drive = |socket| runtime.spawn(self.drive(socket, Arc::clone(&left)));
            let finished = runtime.block_on(join_all(sockets.drain(..).map(drive)));
            let latencies: Vec<Vec<Duration>>;
            (sockets, latencies) = finished.into_iter().map(Result::unwrap).unzip();
            Run {
                items: (self.rounds * self.depth) as u64,
                ..latencies.concat().into()
            }
        }
    }

    /// Gives the time of each round. Every reply is checked.
    async fn drive(
        self,
        mut socket: TcpStream,
        left: Arc<AtomicIsize>,
    ) -> (TcpStream, Vec<Duration>) {
        let line = |n| format!("request number {n:016}\n");
        let requests: String = (0..self.depth).map(line).collect();
        let expected = requests.to_uppercase().into_bytes();
        // The spare byte makes the last read a short one, which saves Tokio a system call.
        let mut replies = vec![0; expected.len() + 1];
        let mut latencies = Vec::new();
        while left.fetch_sub(1, Relaxed) > 0 {
            let (start, mut read) = (Instant::now(), 0);
            socket.write_all(requests.as_bytes()).await.unwrap();
            while read < expected.len() {
                let more = socket.read(&mut replies[read..]).await.unwrap();
                assert!(more > 0, "the server closed the connection");
                read += more;
            }
            latencies.push(start.elapsed());
            assert_eq!(replies[..read], expected);
        }
        (socket, latencies)
    }
}
