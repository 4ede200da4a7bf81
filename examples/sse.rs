//! Server-sent events for many clients, one of which stops reading.
//!
//! With `Lag::Skip` that client misses events, and the others never wait for it. With `Lag::Fail` it
//! would be cut off when it reads again, and with the default, `Lag::Pace`, it would stop them all.

use axum::Router;
use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::routing::get;
use tokio::net::TcpListener;
use tokio_flux::types::Lag;
use tokio_flux::{BoxError, HotFlux, sinks};

/// Together they are more than a stalled client's sockets can hold.
const EVENTS: usize = 500;
const EVENT_BYTES: usize = 64 * 1024;

async fn subscribe(State(news): State<HotFlux<Event>>) -> impl IntoResponse {
    // Keep-alives find out when a client has gone, which drops its subscription.
    Sse::new(news.on_lag(Lag::Skip)).keep_alive(KeepAlive::default())
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    // Each client may be this many events behind.
    let (sink, news) = sinks::multicast(16);
    let app = Router::new()
        .route("/news", get(subscribe))
        .with_state(news);
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/news", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, app).into_future());

    let mut stalled = Client::connect(&url).await?;
    let mut readers = [Client::connect(&url).await?, Client::connect(&url).await?];
    // A client joins when its response body is first polled.
    while sink.current_subscriber_count() < 3 {
        tokio::task::yield_now().await;
    }

    let data = "x".repeat(EVENT_BYTES);
    for id in 0..EVENTS {
        sink.send(Event::default().id(id.to_string()).data(&data))
            .await?;
        for reader in &mut readers {
            assert_eq!(reader.next_id().await?, Some(id));
        }
    }
    // This ends every response.
    drop(sink);

    let mut ids = Vec::new();
    while let Some(id) = stalled.next_id().await? {
        ids.push(id);
    }
    println!(
        "two clients got all {EVENTS} events, and the stalled one {}",
        ids.len()
    );
    assert!(ids.len() < EVENTS && ids.is_sorted());
    assert_eq!(ids.last(), Some(&(EVENTS - 1)));
    Ok(())
}

/// Just enough of a browser's `EventSource`.
struct Client {
    response: reqwest::Response,
    unread: String,
}

impl Client {
    async fn connect(url: &str) -> Result<Self, BoxError> {
        let client = reqwest::Client::builder().no_proxy().build()?;
        let (response, unread) = (client.get(url).send().await?, String::new());
        Ok(Self { response, unread })
    }

    async fn next_id(&mut self) -> Result<Option<usize>, BoxError> {
        loop {
            while let Some(end) = self.unread.find('\n') {
                let id = self.unread[..end].strip_prefix("id: ").map(str::parse);
                self.unread.drain(..=end);
                if let Some(id) = id {
                    return Ok(Some(id?));
                }
            }
            let Some(chunk) = self.response.chunk().await? else {
                return Ok(None);
            };
            self.unread.push_str(str::from_utf8(&chunk)?);
        }
    }
}

#[test]
fn a_stalled_client_does_not_stop_the_others() -> Result<(), BoxError> {
    main()
}
