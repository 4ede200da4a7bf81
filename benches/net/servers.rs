//! The contenders. Each answers a line with the same line in upper case.

use std::any::Any;
use std::net::SocketAddr;

use futures::{FutureExt, SinkExt, StreamExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::spawn_blocking;
use tokio_flux::net::{Server, ServerBuilder};
use tokio_flux::{BoxError, Mono};
use tokio_util::codec::{Framed, LinesCodec};

use crate::harness::runtime;

const ANY_PORT: &str = "127.0.0.1:0";

/// A server's address, and what keeps it running.
pub(crate) struct Running(pub(crate) SocketAddr, pub(crate) Box<dyn Any>);

fn answer(mut request: String) -> String {
    request.make_ascii_uppercase();
    request
}

pub(crate) fn builder() -> ServerBuilder {
    Server::builder(ANY_PORT)
}

pub(crate) fn ours(builder: ServerBuilder) -> Running {
    let server = builder.respond(LinesCodec::new, answer).block().unwrap();
    Running(server.local_addr(), Box::new(server))
}

/// With no workers: the handler makes a job of each request.
pub(crate) fn ours_with_jobs(builder: ServerBuilder) -> Running {
    let job = |request| Mono::blocking(|| Ok::<_, BoxError>(answer(request)));
    let server = builder.serve(LinesCodec::new, move |connection| {
        connection.inbound().try_map_async(job)
    });
    let server = server.block().unwrap();
    Running(server.local_addr(), Box::new(server))
}

pub(crate) fn sending() -> Running {
    by_hand(|mut lines| async move {
        while let Some(request) = lines.next().await {
            lines.send(answer(request?)).await?;
        }
        Ok(())
    })
}

pub(crate) fn batching() -> Running {
    by_hand(|mut lines| async move {
        while let Some(request) = lines.next().await {
            lines.feed(answer(request?)).await?;
            while let Some(Some(request)) = lines.next().now_or_never() {
                lines.feed(answer(request?)).await?;
            }
            SinkExt::<String>::flush(&mut lines).await?;
        }
        Ok(())
    })
}

pub(crate) fn offloading() -> Running {
    by_hand(|mut lines| async move {
        while let Some(request) = lines.next().await {
            let request = request?;
            lines
                .send(spawn_blocking(|| answer(request)).await?)
                .await?;
        }
        Ok(())
    })
}

/// A task for each connection, on a default multi-thread runtime.
fn by_hand<F>(serve: fn(Framed<TcpStream, LinesCodec>) -> F) -> Running
where
    F: Future<Output = Result<(), BoxError>> + Send + 'static,
{
    let runtime = runtime().build().unwrap();
    let listener = runtime.block_on(TcpListener::bind(ANY_PORT)).unwrap();
    let address = listener.local_addr().unwrap();
    runtime.spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            socket.set_nodelay(true).unwrap();
            tokio::spawn(serve(Framed::new(socket, LinesCodec::new())));
        }
    });
    Running(address, Box::new(runtime))
}
