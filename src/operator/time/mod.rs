//! Operators with a timer, which belongs to the pipeline's home.

mod delay;
mod interval;
mod timeout;
mod timer;

pub(crate) use delay::{Delay, sleep};
pub(crate) use interval::Interval;
pub(crate) use timeout::Timeout;
