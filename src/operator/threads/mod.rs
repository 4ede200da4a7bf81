//! Operators that choose where code runs.

mod cancel_on;
mod map_on;
mod publish_on;
mod subscribe_on;

pub(crate) use cancel_on::cancel_on;
pub(crate) use map_on::{MapOn, map_on};
pub(crate) use publish_on::{PublishOn, limit_rate};
pub(crate) use subscribe_on::SubscribeOn;
