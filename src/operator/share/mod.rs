//! Giving one sequence to many subscribers.
//!
//! A [`Hub`] holds the values and each subscriber's place among them. A sink writes to one directly;
//! a [`Connector`] subscribes to a pipeline and writes what that emits.

mod cached;
mod connector;
mod fork;
mod hot;
mod hub;
mod jam;
mod log;
mod places;
mod publish_with;
mod pump;
mod retention;
mod single_use;
mod trigger;
mod vigil;

pub(crate) use cached::Cached;
pub(crate) use connector::{Connector, Reconnect};
pub(crate) use fork::{Demand, Fork};
pub(crate) use hot::{Connects, Hot};
pub(crate) use hub::Hub;
pub(crate) use log::Offer;
pub(crate) use publish_with::publish_with;
pub use retention::Lag;
pub(crate) use retention::Retention;
pub(crate) use single_use::SingleUse;
pub(crate) use trigger::{Newest, with_trigger};
