//! The settings that a server's connections and a client's have in common.

use std::time::Duration;

use crate::error::{Error, nonzero};

/// The largest buffer that an idle connection keeps, each way.
pub(super) const IDLE_BUFFER: usize = 2 << 10;

#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub(super) max_frame_size: usize,
    pub(super) idle_timeout: Duration,
    pub(super) write_timeout: Duration,
    pub(super) nodelay: bool,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_frame_size: 1 << 20,
            idle_timeout: Duration::from_secs(60),
            write_timeout: Duration::from_secs(30),
            nodelay: true,
        }
    }
}

impl Limits {
    pub(super) fn check(&self) -> Result<(), Error> {
        nonzero("max_frame_size", self.max_frame_size)?;
        nonzero("idle_timeout", self.idle_timeout)?;
        nonzero("write_timeout", self.write_timeout)?;
        Ok(())
    }
}
