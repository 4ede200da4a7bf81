//! Giving one sequence to many subscribers.
//!
//! A [`Hub`] holds the values and each subscriber's place among them. A sink writes to one directly;
//! a [`Connector`] subscribes to a pipeline and writes what that emits.

mod connector;
mod hot;
mod hub;
mod jam;
mod log;
mod trigger;

pub(crate) use connector::{Connector, Reconnect, publish_with};
pub(crate) use hot::{Cached, Connects, Hot, SingleUse};
pub(crate) use hub::Hub;
pub use log::Lag;
pub(crate) use log::{Offer, Retention};
pub(crate) use trigger::with_trigger;
