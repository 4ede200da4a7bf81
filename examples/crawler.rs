//! A crawler with bounded concurrency, a rate limit and retries. It crawls a site of its own, on
//! loopback, whose pages are lists of paths.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::get;
use futures::TryStreamExt;
use reqwest::Client;
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, mpsc};
use tokio::time::Instant;
use tokio_flux::prelude::*;
use tokio_flux::{BoxError, Error};

const REQUESTS_AT_ONCE: usize = 4;
/// It paces new pages. Retries are paced by their backoff.
const PAGES_A_SECOND: u32 = 50;
const BURST: usize = 8;
const MOST_PAGES: usize = 1_000;
const TIME_LIMIT: Duration = Duration::from_secs(30);
const FIRST_BACKOFF: Duration = Duration::from_millis(5);

/// The links of each path, or why it could not be read.
type SiteMap = BTreeMap<String, Result<Vec<String>, Error>>;

async fn crawl(client: Client, site: String, start: &str) -> Result<SiteMap, BoxError> {
    // It has room for every page, so the loop below never waits for its own pipeline.
    let (frontier, paths) = mpsc::channel::<String>(MOST_PAGES);
    let mut pages = Flux::from_receiver(paths)
        .rate_limit(PAGES_A_SECOND, BURST)
        .flat_map_with(REQUESTS_AT_ONCE, move |path| {
            // With `attempt`, a page that fails is a value, and the crawl goes on.
            let links = fetch(client.clone(), format!("{site}{path}")).attempt();
            links.map(|links| (path, links))
        })
        .into_stream();

    let (mut seen, mut map) = (HashSet::from([start.to_owned()]), SiteMap::new());
    frontier.try_send(start.to_owned())?;
    while map.len() < seen.len()
        && let Some((path, links)) = pages.try_next().await?
    {
        for link in links.iter().flatten() {
            if seen.len() < MOST_PAGES && seen.insert(link.clone()) {
                frontier.try_send(link.clone())?;
            }
        }
        map.insert(path, links);
    }
    Ok(map)
}

fn fetch(client: Client, url: String) -> Mono<Vec<String>> {
    Mono::from_async(async move || {
        let response = client.get(url).send().await?.error_for_status()?;
        ok(response.text().await?.lines().map(String::from).collect())
    })
    .timeout(TIME_LIMIT)
    .retry_when(Retry::backoff(3, FIRST_BACKOFF).filter(is_transient))
    .boxed()
}

fn is_transient(error: &Error) -> bool {
    let status = error.downcast_ref().and_then(reqwest::Error::status);
    !status.is_some_and(|status| status.is_client_error())
}

/// Pages `/1` to `/31` are a tree. Every fifth is busy the first time, and one is missing.
struct Site {
    visits: Mutex<BTreeMap<u32, u32>>,
    /// A crawler that goes past its bound gets an answer that it does not retry.
    places: Semaphore,
}

const PAGES: u32 = 31;
const MISSING: u32 = 17;

async fn page(State(site): State<Arc<Site>>, Path(n): Path<u32>) -> Result<String, StatusCode> {
    let place = site.places.try_acquire();
    let _place = place.map_err(|_| StatusCode::TOO_MANY_REQUESTS)?;
    tokio::time::sleep(Duration::from_millis(30)).await;

    let mut visits = site.visits.lock().unwrap();
    let visits = visits.entry(n).or_default();
    *visits += 1;
    match n {
        MISSING => Err(StatusCode::NOT_FOUND),
        _ if n.is_multiple_of(5) && *visits == 1 => Err(StatusCode::SERVICE_UNAVAILABLE),
        _ if n * 2 < PAGES => Ok(format!("/1\n/{}\n/{}", n * 2, n * 2 + 1)),
        _ => Ok("/1".to_owned()),
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let site = Arc::new(Site {
        visits: Mutex::default(),
        places: Semaphore::new(REQUESTS_AT_ONCE),
    });
    let app = Router::new().route("/{n}", get(page));
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, app.with_state(site.clone())).into_future());

    let start = Instant::now();
    let map = crawl(Client::builder().no_proxy().build()?, url, "/1").await?;
    println!("{} pages in {:.0?}", map.len(), start.elapsed());
    for (path, links) in &map {
        if let Err(error) = links {
            println!("{path}: {error}");
            assert_eq!(*path, format!("/{MISSING}"));
        }
    }
    let paced = PAGES - BURST as u32;
    assert!(start.elapsed() >= Duration::from_secs(1) * paced / PAGES_A_SECOND);
    let visits = (1..=PAGES).map(|n| (n, 1 + u32::from(n.is_multiple_of(5))));
    assert_eq!(*site.visits.lock().unwrap(), BTreeMap::from_iter(visits));
    Ok(())
}

#[test]
fn each_page_is_read_once_and_only_busy_ones_again() -> Result<(), BoxError> {
    main()
}
