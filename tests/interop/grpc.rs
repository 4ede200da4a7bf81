//! tonic over loopback. The messages and the routing are written out, so no `protoc` is needed.

use std::convert::Infallible;

use axum::http::{self, uri::PathAndQuery};
use tokio_flux::Error;
use tokio_flux::prelude::*;
use tonic::body::Body;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Endpoint, Server};
use tonic::{Code, Request, Response, Status, Streaming};
use tonic_prost::ProstCodec;
use tower::service_fn;

use crate::support::{endless, in_time};

#[derive(Clone, Copy, PartialEq, prost::Message)]
struct Number {
    #[prost(uint64, tag = "1")]
    value: u64,
}

fn number(value: u64) -> Number {
    Number { value }
}

fn codec() -> ProstCodec<Number, Number> {
    ProstCodec::default()
}

fn status(error: Error) -> Status {
    let own = error.downcast_ref::<Status>().cloned();
    own.unwrap_or_else(|| Status::internal(error.to_string()))
}

/// A generated trait wants the type of a response stream by name.
type Numbers = futures::stream::BoxStream<'static, Result<Number, Status>>;

fn halve(Number { value }: Number) -> Result<Number, Status> {
    match value % 2 {
        0 => Ok(number(value / 2)),
        _ => Err(Status::invalid_argument(format!("{value} is odd"))),
    }
}

async fn unary(request: Request<Number>) -> Result<Response<Number>, Status> {
    let half = Mono::blocking(move || halve(request.into_inner()));
    half.map(Response::new).await.map_err(status)
}

async fn both_ways(request: Request<Streaming<Number>>) -> Result<Response<Numbers>, Status> {
    let numbers = request.into_inner().try_into_flux();
    let halves = numbers.try_map_on(schedulers::parallel(), 4, halve);
    Ok(Response::new(Box::pin(halves.into_stream_with(status))))
}

const METHOD: PathAndQuery = PathAndQuery::from_static("/Numbers/Call");

/// Serves every call with `answer`, and gives a client that is ready.
async fn connect<F, R>(answer: F) -> tonic::client::Grpc<Channel>
where
    F: Fn(http::Request<Body>) -> R + Clone + Send + 'static,
    R: Future<Output = http::Response<Body>> + Send + 'static,
{
    let (incoming, url) = listen();
    let service = service_fn(move |request| {
        let response = answer(request);
        async { Ok::<_, Infallible>(response.await) }
    });
    tokio::spawn(Server::builder().serve_with_incoming(service, incoming));
    client(url).await
}

fn listen() -> (TcpIncoming, String) {
    let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", incoming.local_addr().unwrap());
    (incoming, url)
}

async fn client(url: String) -> tonic::client::Grpc<Channel> {
    let channel = Endpoint::from_shared(url).unwrap().connect().await.unwrap();
    let mut client = tonic::client::Grpc::new(channel);
    client.ready().await.unwrap();
    client
}

fn server() -> tonic::server::Grpc<ProstCodec<Number, Number>> {
    tonic::server::Grpc::new(codec())
}

#[tokio::test]
async fn a_unary_call_is_a_mono_at_both_ends() {
    let client =
        connect(|request| async { server().unary(service_fn(unary), request).await }).await;
    let call = |value| {
        let mut client = client.clone();
        Mono::from_async(move || async move {
            client.ready().await?;
            let response = client.unary(Request::new(number(value)), METHOD, codec());
            ok(response.await?.into_inner().value)
        })
    };
    let unavailable = |error: &Error| status(error.clone()).code() == Code::Unavailable;
    let policy = Retry::max(3).filter(unavailable);
    assert_eq!(call(14).retry_when(policy.clone()).await.unwrap(), 7);
    let refusal = status(call(7).retry_when(policy).await.unwrap_err());
    assert_eq!(refusal.code(), Code::InvalidArgument);
    assert_eq!(refusal.message(), "7 is odd");
}

#[tokio::test]
async fn a_stream_both_ways_keeps_its_order_and_its_status() {
    let answer = |request| async { server().streaming(service_fn(both_ways), request).await };
    let mut client = connect(answer).await;
    // A request stream of tonic's has no place for an error.
    let numbers = Flux::range(0, 100).map(|n| n * 2).concat_with_values([7]);
    let numbers = futures::StreamExt::map(numbers.map(number), Result::unwrap);
    let response = client.streaming(Request::new(numbers), METHOD, codec());
    let halves = response.await.unwrap().into_inner().try_into_flux();
    let halves = halves.map(|half| Ok(half.value));
    let halves = halves.on_error_resume(|error| Mono::just(Err(status(error).code())));
    let expected = (0..100).map(Ok).chain([Err(Code::InvalidArgument)]);
    assert_eq!(
        halves.collect_list().await.unwrap(),
        Vec::from_iter(expected)
    );
}

#[tokio::test]
async fn a_client_that_leaves_a_stream_stops_its_producer() {
    let (producers, mut produced) = tokio::sync::mpsc::unbounded_channel();
    let count = service_fn(move |_: Request<Number>| {
        let (numbers, stopped) = endless();
        producers.send(stopped).unwrap();
        async { Ok(Response::new(numbers.map(number).into_stream_with(status))) }
    });
    let mut client = connect(move |request| {
        let count = count.clone();
        async { server().server_streaming(count, request).await }
    })
    .await;
    let response = client.server_streaming(Request::new(number(0)), METHOD, codec());
    let numbers = response.await.unwrap().into_inner().try_into_flux();
    let first = numbers.take(3).collect_list().await.unwrap();
    assert_eq!(first, [0, 1, 2].map(number));
    in_time(produced.recv().await.unwrap().cancelled()).await;
}

#[cfg(feature = "tower")]
#[tokio::test]
async fn our_layers_fit_a_tonic_server() {
    use tokio_flux::Context;
    use tokio_flux::tower::{ContextLayer, ScheduleLayer};

    use crate::support::{here, pool};

    async fn path_length(_: Request<Number>) -> Result<Response<Number>, Status> {
        assert_eq!(here(), "pool");
        let length = *Context::current().get::<usize>().unwrap();
        Ok(Response::new(number(length as u64)))
    }

    let note =
        |context: Context, request: &http::Request<Body>| context.with(request.uri().path().len());
    let service = service_fn(|request: http::Request<Body>| async {
        ok(server().unary(service_fn(path_length), request).await)
    });
    let (incoming, url) = listen();
    let layered = Server::builder().layer(ContextLayer::new(note));
    let layered = layered.layer(ScheduleLayer::new(pool(1)));
    tokio::spawn(layered.serve_with_incoming(service, incoming));
    let mut client = client(url).await;
    let response = client.unary(Request::new(number(0)), METHOD, codec());
    let length = response.await.unwrap().into_inner().value;
    assert_eq!(length, METHOD.path().len() as u64);
}
