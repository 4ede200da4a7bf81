//! Operators that group values.

mod buffer;

pub(crate) use buffer::Buffer;
