//! Running a handler on one framed connection.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use tokio::net::TcpStream;
use tokio_util::codec::{Decoder, Encoder};
use tokio_util::task::AbortOnDropHandle;

use super::accept::Visit;
use super::connection::{Connection, split};
use super::give_way::give_way;
use super::limits::Limits;
use super::relay::relay;
use super::writer::{Side, Writer};
use crate::error::catch;
use crate::{BoxError, Error, Flux, FluxOnce, Scheduler};

type Handler<In, Out> = dyn Fn(Connection<In>) -> FluxOnce<Out> + Send + Sync;

/// What a framed server's connections have in common.
pub(super) struct Service<C: Decoder, Out> {
    pub(super) codec: Box<dyn Fn() -> C + Send + Sync>,
    pub(super) handler: Arc<Handler<C::Item, Out>>,
    pub(super) workers: Option<Scheduler>,
    pub(super) is_multi_reactor: bool,
    pub(super) limits: Limits,
}

impl<C, Out> Service<C, Out>
where
    C: Decoder<Item: Send, Error: Into<BoxError>> + Send + 'static,
    C: Encoder<Out, Error: Into<BoxError>>,
    Out: Send + 'static,
{
    pub(super) async fn run(self: Arc<Self>, socket: TcpStream, visit: Visit) {
        let (mut writer, replies) = match catch(|| self.open(socket, &visit)).flatten() {
            Ok(opened) => opened,
            Err(error) => return visit.finish(Err(error)),
        };
        // A task of its own, since a token takes a lock each time that it is polled.
        let (stopping, link) = (visit.stopping.clone(), Arc::clone(&writer.link));
        let stop = stopping.cancelled_owned().map(move |()| link.stop(Ok(())));
        let _stop = AbortOnDropHandle::new(tokio::spawn(stop));
        let outcome = self.send(&mut writer, replies).await;
        visit.finish(outcome);
        writer.close().await;
    }

    /// A busy sub-reactor never sleeps, so another that waits for its core would hold up all of its
    /// own connections for a whole time slice. It therefore gives way after each batch of requests.
    async fn send(&self, writer: &mut Writer<C>, replies: FluxOnce<Out>) -> Result<(), Error> {
        // With workers, the relay gives way.
        let gives_way = self.is_multi_reactor && self.workers.is_none();
        let link = Arc::clone(&writer.link);
        let mut sending = pin!(writer.send(replies));
        poll_fn(|cx| {
            if gives_way && !link.is_busy() {
                give_way(Duration::ZERO, || true);
            }
            sending.as_mut().poll(cx)
        })
        .await
    }

    fn open(&self, socket: TcpStream, visit: &Visit) -> Result<(Writer<C>, FluxOnce<Out>), Error> {
        let (peer, local) = (visit.peer, socket.local_addr()?);
        let (reader, writer) = split(socket, (self.codec)(), self.limits, Side::Server);
        let link = Arc::clone(&writer.link);
        let Some(workers) = &self.workers else {
            let replies = (self.handler)(Connection::new(peer, local, link, reader));
            return Ok((writer, replies));
        };
        let frames = relay(reader, Arc::clone(&link));
        let connection = Connection::new(peer, local, link, frames);
        let handler = Arc::clone(&self.handler);
        let replies = Flux::defer(move || handler(connection)).subscribe_on(workers);
        Ok((writer, replies.boxed_once()))
    }
}
