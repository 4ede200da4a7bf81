//! Opening a server's listening socket.

use std::io;
use std::net::SocketAddr;

use tokio::net::{TcpListener, TcpSocket, lookup_host};
use tokio::runtime::Handle;

use super::errors::explain;
use crate::Error;

/// Listens, through the driver of `reactor`, on the first of the name's addresses that allows it.
pub(super) async fn listen(
    name: &str,
    backlog: u32,
    reactor: &Handle,
) -> Result<TcpListener, Error> {
    let listener = lookup_host(name.trim()).await.and_then(|addresses| {
        let _entered = reactor.enter();
        let none = Err(io::ErrorKind::AddrNotAvailable.into());
        addresses.fold(none, |listener, address| {
            listener.or_else(|_| listen_on(address, backlog))
        })
    });
    listener.map_err(|error| explain(format_args!("cannot listen on {name:?}"), error.into()))
}

fn listen_on(address: SocketAddr, backlog: u32) -> io::Result<TcpListener> {
    let socket = match address {
        SocketAddr::V4(_) => TcpSocket::new_v4(),
        SocketAddr::V6(_) => TcpSocket::new_v6(),
    }?;
    // On Windows this would let another process take the port over.
    socket.set_reuseaddr(!cfg!(windows))?;
    // Accepted sockets inherit it. Nothing else finds a peer that vanished under a busy handler.
    socket.set_keepalive(true)?;
    socket.bind(address)?;
    socket.listen(backlog.min(i32::MAX as u32))
}
