//! Operators with a timer, which belongs to the pipeline's home.

mod alarm;
mod delay;
pub(crate) mod hold;
mod interval;
mod rate_limit;
pub(crate) mod sample;
mod stall_timeout;
mod timed;
pub(crate) mod timeout;
mod timer;

pub(crate) use alarm::{After, Alarm, When};
pub(crate) use delay::{Delay, delay_subscription, sleep};
pub(crate) use interval::Interval;
pub(crate) use rate_limit::{Rate, rate_limit};
pub(crate) use stall_timeout::stall_timeout;
pub use timed::Timed;
pub(crate) use timed::{elapsed, timed};
pub(crate) use timer::Timer;

pub(super) use crate::scheduler::timer::later;
