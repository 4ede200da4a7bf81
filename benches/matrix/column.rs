//! The columns. Each differs from the first in one thing.

use crate::item::Kind;

/// How a result is read.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Interface {
    Await,
    Next,
    Subscribe,
    Block,
    /// `.await`, with the chain's type erased.
    Boxed,
}

#[derive(Clone, Copy)]
pub(crate) enum Flavor {
    MultiThread,
    CurrentThread,
}

pub(crate) struct Column {
    pub(crate) name: &'static str,
    pub(crate) interface: Interface,
    pub(crate) flavor: Flavor,
    pub(crate) items: u64,
    pub(crate) kind: Kind,
}

const BASE: Column = Column {
    name: "await",
    interface: Interface::Await,
    flavor: Flavor::MultiThread,
    items: USUAL_ITEMS,
    kind: Kind::Integer,
};

pub(crate) const USUAL_ITEMS: u64 = 1_000;

#[rustfmt::skip]
pub(crate) static COLUMNS: [Column; 10] = [
    BASE,
    Column { name: "next", interface: Interface::Next, ..BASE },
    Column { name: "subscribe", interface: Interface::Subscribe, ..BASE },
    Column { name: "block", interface: Interface::Block, ..BASE },
    Column { name: "boxed", interface: Interface::Boxed, ..BASE },
    Column { name: "current", flavor: Flavor::CurrentThread, ..BASE },
    Column { name: "1", items: 1, ..BASE },
    Column { name: "1M", items: 1_000_000, ..BASE },
    Column { name: "String", kind: Kind::Text, ..BASE },
    Column { name: "4KiB", kind: Kind::Buffer, ..BASE },
];
