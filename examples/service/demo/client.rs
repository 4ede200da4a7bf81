//! HTTP requests that check their answers.

use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use prometheus_parse::{Scrape, Value};
use reqwest::Response;

use crate::db::User;
use crate::request_id;

pub(super) struct Client {
    http: reqwest::Client,
    address: SocketAddr,
}

impl Client {
    pub(super) fn new(address: SocketAddr) -> Result<Self> {
        // A proxy named in the environment could not reach our loopback port.
        let http = reqwest::Client::builder().no_proxy().build()?;
        Ok(Self { http, address })
    }

    /// Prints the answer to request `id`, which must have `status` and contain `text`.
    pub(super) async fn expect(&self, id: &str, path: &str, status: u16, text: &str) -> Result<()> {
        let response = self.get(id, path).await?;
        let (code, body) = (response.status().as_u16(), response.text().await?);
        println!("  GET {path} -> {code} {body}");
        ensure!(
            code == status && body.contains(text),
            "expected {status} with {text:?} from {path}"
        );
        Ok(())
    }

    /// Scrapes `/metrics`, where scheduler `id` must have these values.
    pub(super) async fn expect_metrics(&self, id: &str, values: &[(&str, usize)]) -> Result<()> {
        let response = self.get("scrape", "/metrics").await?.error_for_status()?;
        let page = response.text().await?;
        let mut samples = Scrape::parse(page.lines().map(|line| Ok(line.to_owned())))?.samples;
        samples.retain(|sample| sample.labels.get("id") == Some(id));
        for &(metric, expected) in values {
            let value = samples.iter().find_map(|sample| match sample.value {
                Value::Counter(value) | Value::Gauge(value) if sample.metric == metric => {
                    Some(value)
                }
                _ => None,
            });
            let value = value.with_context(|| format!("no {metric} for {id} in {page}"))?;
            println!("  GET /metrics -> {metric} of {id} is {value}");
            ensure!(value == expected as f64, "expected {expected}");
        }
        Ok(())
    }

    /// Starts an export. It is far larger than the buffers on its way, so it stalls until read.
    pub(super) async fn export(&self, id: &str) -> Result<Response> {
        Ok(self.get(id, "/export").await?.error_for_status()?)
    }

    async fn get(&self, id: &str, path: &str) -> Result<Response> {
        let request = self.http.get(format!("http://{}{path}", self.address));
        Ok(request.header(request_id::HEADER, id).send().await?)
    }
}

/// Parses an export row by row as it arrives, and checks that the ids count up from 1.
pub(super) async fn count_rows(mut export: Response) -> Result<i64> {
    let (mut rows, mut line) = (0, Vec::new());
    while let Some(chunk) = export.chunk().await? {
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            line.extend_from_slice(piece);
            if line.ends_with(b"\n") {
                let user: User = serde_json::from_slice(&line)?;
                rows += 1;
                ensure!(user.id == rows, "row {rows} holds user {}", user.id);
                line.clear();
            }
        }
    }
    ensure!(line.is_empty(), "the export ends in the middle of a row");
    Ok(rows)
}
