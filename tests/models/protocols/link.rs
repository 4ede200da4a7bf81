//! What a connection's reader and writer share: `net/link.rs`.

// The module `net` keeps these to itself.
#[path = "../../../src/net/errors.rs"]
mod errors;
#[path = "../../../src/net/link.rs"]
mod source;

use std::future::poll_fn;
use std::net::{TcpListener, TcpStream};
use std::sync::LazyLock;

use tokio::io::ReadBuf;
use tokio::runtime::{Builder, Runtime};

use self::source::{End, Link};
use super::*;

/// A link on a real socket that stays silent. Nobody drives its runtime, so only the link can wake.
fn link() -> Arc<Link> {
    static SILENT: LazyLock<(Runtime, TcpListener, TcpStream)> = LazyLock::new(|| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let socket = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        socket.set_nonblocking(true).unwrap();
        let runtime = Builder::new_current_thread().enable_io().build();
        (runtime.unwrap(), listener, socket)
    });
    let (runtime, _, socket) = &*SILENT;
    let _entered = runtime.enter();
    let socket = tokio::net::TcpStream::from_std(socket.try_clone().unwrap());
    let (read, write) = socket.unwrap().into_split();
    write.forget();
    Arc::new(Link::new(read))
}

fn ending(link: &Link) -> Result<Option<End>, ErrorKind> {
    let read = poll_fn(|cx| link.poll_read(cx, &mut ReadBuf::new(&mut [0])));
    block_on(read).map_err(|error| error.kind())
}

/// Fails if `poll_read` does not leave its waker, or `end` does not wake it.
#[test]
fn a_reader_hears_of_the_first_ending_and_no_other() {
    check(3, || {
        let link = link();
        let (stopper, closer) = (Arc::clone(&link), Arc::clone(&link));
        let end = || race(move || stopper.stop(Ok(())), move || closer.close());
        let first = race(end, || ending(&link));
        assert!([Ok(Some(End::Stopped)), Err(ErrorKind::Cancelled)].contains(&first));
        assert_eq!(ending(&link), first);
    });
}

/// Fails if `wait_out_stall` listens only after it has looked.
#[test]
fn a_relay_that_waits_out_a_stall_hears_of_the_flush() {
    check(3, || {
        let link = link();
        link.note_stall();
        let writer = Arc::clone(&link);
        race(
            move || writer.note_flush(),
            || block_on(link.wait_out_stall()),
        );
    });
}
