//! The `service` and `kv` examples, as processes of their own, under a long and mixed load.
//!
//! `.ci/soak` builds them and runs these tests. Each kind of client has one exchange in flight and
//! rests between two, so the load is modest on any machine.

#![cfg(target_os = "linux")]

mod example;
mod kv;
mod load;
mod service;
mod usage;

#[tokio::test]
#[ignore = "takes ten minutes; run .ci/soak"]
async fn the_service_stays_flat_and_accounts_for_every_request() -> anyhow::Result<()> {
    service::soak().await
}

#[tokio::test]
#[ignore = "takes ten minutes; run .ci/soak"]
async fn kv_on_sub_reactors_stays_flat_and_accounts_for_every_request() -> anyhow::Result<()> {
    kv::soak("multi").await
}

#[tokio::test]
#[ignore = "takes ten minutes; run .ci/soak"]
async fn kv_on_workers_stays_flat_and_accounts_for_every_request() -> anyhow::Result<()> {
    kv::soak("workers").await
}
