//! hyper serving HTTP/1 on the sub-reactors of a multi-reactor server.
//!
//! ```text
//! cargo run --features net --example http [ADDRESS]   # prints its URL, and serves until Ctrl-C
//! ```

use std::convert::Infallible;
use std::pin::pin;
use std::time::Duration;
use std::{env, thread};

use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpStream;
use tokio_flux::net::Server;
use tokio_flux::{CancellationToken, Error};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let address = env::args().nth(1).unwrap_or("127.0.0.1:0".into());
    let server = Server::builder(address).serve_tcp(serve_http).await?;
    println!("listening on http://{}", server.local_addr());
    tokio::signal::ctrl_c().await?;
    let report = server.shutdown_gracefully(Duration::from_secs(5)).await;
    println!("stopped: {report}");
    Ok(())
}

async fn serve_http(socket: TcpStream, stopping: CancellationToken) -> hyper::Result<()> {
    // With a timer, hyper closes a connection that takes 30 seconds to send a request's head.
    let mut http = http1::Builder::new();
    let http = http.timer(TokioTimer::new());
    let mut connection = pin!(http.serve_connection(TokioIo::new(socket), service_fn(hello)));
    if let Some(outcome) = stopping.run_until_cancelled(connection.as_mut()).await {
        return outcome;
    }
    connection.as_mut().graceful_shutdown();
    connection.await
}

async fn hello(request: Request<Incoming>) -> Result<Response<String>, Infallible> {
    let (path, thread) = (request.uri().path(), thread::current());
    let name = thread.name().unwrap_or_default();
    Ok(Response::new(format!("{path} was served on {name}\n")))
}

#[tokio::test]
async fn serves_on_a_sub_reactor_and_stops_with_a_connection_kept_alive() {
    let builder = Server::builder("127.0.0.1:0").sub_reactors(1);
    let server = builder.serve_tcp(serve_http).await.unwrap();
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let request = client.get(format!("http://{}/page", server.local_addr()));
    let body = request.send().await.unwrap().text().await.unwrap();
    assert_eq!(body, "/page was served on net-sub1-1\n");
    assert_eq!(server.connections(), [1]);
    let report = server.shutdown_gracefully(Duration::from_secs(20)).await;
    assert!(report.is_clean());
}
