//! Clients of the `service` example. Each sends its kind as its request id, so that the server's log
//! can be checked against what they saw.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use futures::future::try_join_all;
use prometheus_parse::{Scrape, Value};
use reqwest::{Response, StatusCode};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::time::sleep;

use crate::example::{Example, count_lines, eventually};
use crate::load::{LONG_STALL, Load, Outcome};
use crate::usage::{Usage, until_connections_close};

const USERS: usize = 200_000;
const BURST: usize = 24;

pub(crate) async fn soak() -> Result<()> {
    let server = Example::start("service", &["--serve", "127.0.0.1:0", "--allow-panics"])?;
    let client = Client::new(server.address().await?)?;
    let load = Load::begin()?;
    let (usage, ..) = tokio::try_join!(
        Usage::watch(server.id(), load.end),
        load.client("read", 10, async |id| client.read(id).await),
        load.client("burst", 500, async |id| client.burst(id).await),
        load.client("hurried read", 50, async |id| client.hurried_read(id).await),
        load.client("leaving read", 50, async |id| client.leaving_read(id).await),
        load.client("panicking read", 500, async |id| client
            .panicking_read(id)
            .await),
        load.client("primes", 100, async |id| client.primes(id).await),
        load.client("scrape", 1_000, async |_| client.check_tasks(false).await),
        load.client("export", 30_000, async |id| client
            .export(id, Duration::from_secs(3))
            .await),
        load.client("stalled export", 5_000, async |id| client
            .export(id, LONG_STALL)
            .await),
        load.client("leaving export", 2_000, async |id| client
            .leaving_export(id)
            .await),
        load.client("panicking export", 2_000, async |id| client
            .panicking_export(id)
            .await),
    )?;
    println!("service, with {BURST} reads in a burst\n{load}{usage}");

    eventually(async || client.check_tasks(true).await).await?;
    drop(client);
    until_connections_close(server.id()).await?;
    check_log(&server.stop().await?, &load)?;
    usage.check_flat()
}

/// The server did just the work that its clients saw, and told of each failure once.
fn check_log(log: &str, load: &Load) -> Result<()> {
    let lines = |id: &str, text| count_lines(log, &[&format!("request{{id={id:?}}}"), text]);
    let expect = |id, text, expected: usize| {
        let logged = lines(id, text);
        ensure!(expected > 0, "no {id} ended as it should");
        ensure!(
            logged == expected,
            "{id}: {logged} of {text:?}, not {expected}"
        );
        Ok(())
    };
    let (read, whole, cut) = ("read user=", "freed complete=true", "freed complete=false");
    expect("read", read, load.count("read", "answered"))?;
    expect("burst", read, load.count("burst", "answered") * BURST)?;
    expect("primes", "sieved", load.count("primes", "answered"))?;
    expect(
        "panicking read",
        "request failed",
        load.count("panicking read", "500"),
    )?;
    expect("export", whole, load.count("export", "whole"))?;
    expect("stalled export", cut, load.count("stalled export", "cut"))?;
    expect("leaving export", cut, load.count("leaving export", "left"))?;
    expect(
        "panicking export",
        cut,
        load.count("panicking export", "cut"),
    )?;

    // A read that was given up runs once or never.
    let answered = load.count("hurried read", "answered");
    let sent = answered + load.count("hurried read", "timed out");
    ensure!((answered..=sent).contains(&lines("hurried read", read)));
    ensure!(lines("leaving read", read) <= load.count("leaving read", "left"));

    let panics = load.count("panicking read", "500") + load.count("panicking export", "cut");
    ensure!(
        count_lines(log, &["thread '", "panicked at"]) == panics,
        "another panic"
    );
    ensure!(
        log.contains("stopped: all work finished"),
        "the stop cut work short"
    );
    Ok(())
}

struct Client {
    http: reqwest::Client,
    address: SocketAddr,
}

impl Client {
    fn new(address: SocketAddr) -> Result<Self> {
        let http = reqwest::Client::builder().no_proxy().build()?;
        Ok(Self { http, address })
    }

    async fn get(&self, id: &str, path: &str) -> reqwest::Result<Response> {
        let request = self.http.get(format!("http://{}{path}", self.address));
        request.header("x-request-id", id).send().await
    }

    async fn read(&self, id: &str) -> Outcome {
        let outcome = self.read_within(id, 60_000).await?;
        ensure!(outcome == "answered", "it {outcome}");
        Ok(outcome)
    }

    async fn hurried_read(&self, id: &str) -> Outcome {
        self.read_within(id, 1).await
    }

    async fn read_within(&self, id: &str, limit_ms: u32) -> Outcome {
        // Few enough rows that SQLite's caches fill early.
        let user = fastrand::usize(1..2_000);
        let response = self
            .get(id, &format!("/users/{user}?timeout_ms={limit_ms}"))
            .await?;
        match (response.status(), response.text().await?) {
            (StatusCode::OK, body) if body.starts_with(&row_start(user)) => Ok("answered"),
            (StatusCode::GATEWAY_TIMEOUT, _) => Ok("timed out"),
            (status, body) => bail!("user {user}: {status} {body}"),
        }
    }

    async fn burst(&self, id: &str) -> Outcome {
        try_join_all((0..BURST).map(|_| self.read(id))).await?;
        Ok("answered")
    }

    /// Sends a request, or a part of one, and closes or resets the connection.
    async fn leaving_read(&self, id: &str) -> Outcome {
        let request = format!("GET /users/7 HTTP/1.1\r\nhost: soak\r\nx-request-id: {id}\r\n\r\n");
        let length = fastrand::usize(..request.len() * 4).min(request.len());
        let mut socket = TcpStream::connect(self.address).await?;
        socket.write_all(&request.as_bytes()[..length]).await?;
        if fastrand::bool() {
            socket.set_zero_linger()?;
        }
        Ok("left")
    }

    async fn panicking_read(&self, id: &str) -> Outcome {
        let status = self.get(id, "/panic/read").await?.status();
        ensure!(status == StatusCode::INTERNAL_SERVER_ERROR, "{status}");
        Ok("500")
    }

    async fn primes(&self, id: &str) -> Outcome {
        let body = self.get(id, "/primes?below=10000").await?.text().await?;
        ensure!(body.contains(r#""count":1229"#), "{body}");
        Ok("answered")
    }

    /// Reads nothing for `stall`, and then all that there is.
    async fn export(&self, id: &str, stall: Duration) -> Outcome {
        let response = self.get(id, "/export").await?;
        if is_refusal(&response)? {
            return Ok("refused");
        }
        sleep(stall).await;
        let Ok(body) = response.text().await else {
            ensure!(stall >= LONG_STALL, "it was cut");
            return Ok("cut");
        };
        let is_in_place = |(row, user): &(&str, usize)| row.starts_with(&row_start(*user));
        let rows = body.lines().zip(1..).take_while(is_in_place).count();
        ensure!(rows == USERS, "{rows} rows in order");
        Ok("whole")
    }

    async fn leaving_export(&self, id: &str) -> Outcome {
        let response = self.get(id, "/export").await?;
        Ok(if is_refusal(&response)? {
            "refused"
        } else {
            "left"
        })
    }

    async fn panicking_export(&self, id: &str) -> Outcome {
        match self.get(id, "/panic/export").await {
            Ok(response) if is_refusal(&response)? => return Ok("refused"),
            Ok(response) => ensure!(response.bytes().await.is_err(), "it looked complete"),
            // The cut may come before the head has been flushed.
            Err(error) => ensure!(!error.is_connect(), error),
        }
        Ok("cut")
    }

    /// Scrapes the metrics. `at_rest`, every task that was submitted has had one ending.
    async fn check_tasks(&self, at_rest: bool) -> Outcome {
        let page = self
            .get("scrape", "/metrics")
            .await?
            .error_for_status()?
            .text()
            .await?;
        let samples = Scrape::parse(page.lines().map(|line| Ok(line.to_owned())))?.samples;
        for pool in ["db", "export", "parallel"].into_iter().filter(|_| at_rest) {
            let sum = |names: &[&str]| -> f64 {
                let own = samples
                    .iter()
                    .filter(|sample| sample.labels.get("id") == Some(pool));
                let named = own.filter(|sample| {
                    let name = sample.metric.trim_start_matches("executor_");
                    names.contains(&name.trim_end_matches("_total"))
                });
                named
                    .map(|sample| match sample.value {
                        Value::Counter(value) | Value::Gauge(value) => value,
                        _ => f64::NAN,
                    })
                    .sum()
            };
            let submitted = sum(&["scheduled_once"]);
            let ended = sum(&["completed", "panicked", "rejected", "cancelled"]);
            ensure!(
                submitted > 0.0 && submitted == ended,
                "{pool}: {ended} of {submitted} ended"
            );
            ensure!(sum(&["queued", "active"]) == 0.0, "{pool} is not at rest");
        }
        Ok("answered")
    }
}

fn row_start(user: usize) -> String {
    format!(r#"{{"id":{user},"#)
}

/// Only so many exports run at once.
fn is_refusal(response: &Response) -> Result<bool> {
    match response.status() {
        StatusCode::OK => Ok(false),
        StatusCode::SERVICE_UNAVAILABLE => Ok(true),
        status => bail!("{status}"),
    }
}
