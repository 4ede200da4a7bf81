//! Every operator, tested through the public API.

mod backpressure;
mod by_key;
mod combining;
mod diagnostics;
mod flattening;
mod limits;
mod probe;
mod resources;
mod resubscribing;
mod rows;
mod services;
#[expect(dead_code, reason = "`pipelines` uses the rest")]
#[path = "../pipelines/support.rs"]
mod support;
mod table;
mod timing;
mod windows;
