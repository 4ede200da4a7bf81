//! Operators that choose where code runs.

mod map_on;
mod publish_on;
mod subscribe_on;

pub(crate) use map_on::{MapOn, map_on};
pub(crate) use publish_on::PublishOn;
pub(crate) use subscribe_on::SubscribeOn;
