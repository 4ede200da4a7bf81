//! What every scheduler promises. Tests of process-wide state have binaries of their own.

mod decorators;
mod delays;
mod disposal;
mod dropping;
mod hooks;
mod limits;
mod metrics;
mod overload;
mod periodic;
mod progress;
mod running;
mod rush;
mod settings;
mod support;
mod watchdog;
mod workers;
