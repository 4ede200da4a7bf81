//! TCP servers in the three Reactor patterns, and a client. Needs the feature `net`.
//!
//! A handler is given a [`Connection`], and returns the [`Flux`](crate::Flux) of frames to write.
//!
//! ```
//! use tokio_flux::Flux;
//! use tokio_flux::net::codec::LinesCodec;
//! use tokio_flux::net::{Client, Server};
//!
//! # #[tokio::main] async fn main() -> Result<(), tokio_flux::Error> {
//! let server = Server::builder("127.0.0.1:0")
//!     .serve(LinesCodec::new, |connection| connection.inbound().map(|line| line.to_uppercase()))
//!     .await?;
//!
//! let requests = Flux::from_iter(["one", "two"]);
//! let connection = Client::new(server.local_addr()).connect(LinesCodec::new(), requests).await?;
//! assert_eq!(connection.inbound().collect_list().await?, ["ONE", "TWO"]);
//! # Ok(()) }
//! ```
//!
//! # Topologies
//!
//! A *reactor* is a [`single`](crate::schedulers::new_single) scheduler with its own I/O driver. A
//! handler that runs on one must not block.
//!
//! | Topology | [`ServerBuilder`] calls | Accepts | Reads and writes | Runs handlers |
//! |---|---|---|---|---|
//! | Single reactor | `single_reactor()` | the reactor | the reactor | the reactor |
//! | Reactor with workers | `single_reactor().workers(s)` | the reactor | the reactor | `s` |
//! | Multi-reactor | none, or `sub_reactors(n)` | the main reactor | a sub-reactor | the same, or `workers(s)` |

mod accept;
mod builder;
mod client;
mod connection;
mod errors;
mod give_way;
mod limits;
mod link;
mod listen;
mod raw;
mod reader;
mod relay;
mod server;
mod session;
mod watch;
mod writer;

pub use bytes::{Bytes, BytesMut};
pub use tokio_util::codec;

pub use self::builder::ServerBuilder;
pub use self::client::Client;
pub use self::connection::{Connection, Peer};
pub use self::raw::RawCodec;
pub use self::server::Server;

#[cfg(doctest)]
#[doc = include_str!("../../docs/net.md")]
struct Manual;
