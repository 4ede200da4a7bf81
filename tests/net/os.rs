//! Descriptors, memory and CPU time as the OS sees them, with the server in a process of its own.

use std::io::{self, BufRead, BufReader};
use std::net::SocketAddr;
use std::process::{self, Child, Command, Stdio};
use std::{env, fs, thread};

use rlimit::Resource;
use socket2::SockRef;
use tokio_flux::net::Server;

use crate::process::in_own_process;
use crate::support::*;

const MARK: &str = "TOKIO_FLUX_TEST_SERVER";

/// A server that lives until its standard input is closed.
struct Remote {
    child: Child,
    address: SocketAddr,
    log: io::Lines<BufReader<process::ChildStderr>>,
}

impl Remote {
    /// Call it first in a test. In a child that `start` has made, it serves and never returns.
    fn serve_if_asked(start: fn(Topology) -> Server) {
        let Ok(wanted) = env::var(MARK) else { return };
        let topology = topologies().find(|topology| format!("{topology:?}") == wanted);
        let server = start(topology.unwrap());
        eprintln!("{}", server.local_addr());
        io::stdin().lines().for_each(drop);
        process::exit(0);
    }

    fn start(test: &str, topology: Topology) -> Self {
        let mut child = Command::new(env::current_exe().unwrap())
            .args(["--exact", test, "--nocapture"])
            .env(MARK, format!("{topology:?}"))
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
        let address = log.next().unwrap().unwrap().parse().unwrap();
        Self {
            child,
            address,
            log,
        }
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(format!("/proc/{}/{file}", self.child.id())).unwrap()
    }

    fn resident_bytes(&self) -> usize {
        let status = self.read("status");
        let (_, rest) = status.split_once("VmRSS:").unwrap();
        rest.split_whitespace()
            .next()
            .unwrap()
            .parse::<usize>()
            .unwrap()
            << 10
    }

    /// In hundredths of a second.
    fn cpu_time(&self) -> u64 {
        let stat = self.read("stat");
        let fields = stat.rsplit_once(')').unwrap().1.split_whitespace();
        fields
            .skip(11)
            .take(2)
            .map(|ticks| ticks.parse::<u64>().unwrap())
            .sum()
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        // Waiting closes its input.
        let _ = self.child.wait();
    }
}

#[test]
fn accepting_rests_and_resumes_when_descriptors_run_out() {
    const NAME: &str = "os::accepting_rests_and_resumes_when_descriptors_run_out";
    Remote::serve_if_asked(|topology| {
        Resource::NOFILE.set(64, 64).unwrap();
        echo(topology.builder())
    });
    for topology in topologies() {
        let mut server = Remote::start(NAME, topology);
        let mut sockets: Vec<_> = (0..100).map(|_| Socket::at(server.address)).collect();
        let complaint = server.log.next().unwrap().unwrap();
        assert!(complaint.contains("cannot accept for now") && complaint.contains("os error 24"));

        let before = server.cpu_time();
        thread::sleep(ms(500));
        assert!(server.cpu_time() - before < 10, "it spins");
        assert_eq!(sockets[0].ask("meanwhile"), "meanwhile");
        for mut socket in sockets {
            assert_eq!(socket.ask("hi"), "hi");
        }
    }
}

/// Each connection has a pipelined burst, and some a large frame, so that queues and buffers grow.
#[test]
fn ten_thousand_connections_lose_no_reply_and_idle_in_20_kib_each() {
    const NAME: &str = "os::ten_thousand_connections_lose_no_reply_and_idle_in_20_kib_each";
    Remote::serve_if_asked(|topology| {
        let forever = std::time::Duration::MAX;
        echo(topology.builder().idle_timeout(forever))
    });
    in_own_process(NAME, &[], || {
        // The server's process inherits the limit.
        let count = rlimit::increase_nofile_limit(10_100).unwrap().min(10_100) as usize - 100;
        let large = "x".repeat(24 << 10);
        for topology in topologies() {
            let server = Remote::start(NAME, topology);
            let before = server.resident_bytes();
            let report = |moment: &str| {
                let each = (server.resident_bytes() - before) / count;
                println!("{count} connections, {moment}: {each} bytes each");
                assert!(each <= 20 << 10);
            };
            let connect = |_| {
                let mut socket = Socket::at(server.address);
                // So that no port is left waiting when it is dropped.
                SockRef::from(socket.stream())
                    .set_linger(Some(ms(0)))
                    .unwrap();
                assert_eq!(socket.ask("hi"), "hi");
                socket
            };
            let mut sockets: Vec<_> = (0..count).map(connect).collect();
            report("after one request");

            let burst = |id: usize| (0..40).map(move |n| format!("{id} {n}"));
            for (id, socket) in sockets.iter().enumerate() {
                socket.send(&(burst(id).collect::<Vec<_>>().join("\n") + "\n"));
            }
            for (id, socket) in sockets.iter_mut().enumerate() {
                burst(id).for_each(|request| assert_eq!(socket.line(), Some(request)));
                assert!(id % 4 > 0 || socket.ask(&large) == large);
            }
            report("after a burst");
        }
    });
}
