//! What every scheduler promises. Tests of process-wide state have binaries of their own.

mod delays;
mod disposal;
mod dropping;
mod limits;
mod overload;
mod periodic;
mod progress;
mod running;
mod settings;
mod support;
mod workers;
