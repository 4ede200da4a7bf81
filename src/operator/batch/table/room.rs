//! Whether the router may read on.
//!
//! A full table waits for as long as no reader is waiting for upstream. If one is, the others may be
//! slow, or may be waiting for that one through a lock or a zip. The router then reads on: at once if
//! no reader can go on, and else twice as far each time that nothing has been read for a while.
//!
//! At the largest backlog it fails, with one exception. If the waiting readers are inners of a
//! flatten that has a free slot and asks for no lane, that is held up by its own reader, and a slow
//! reader is no error.

use std::task::Context;
use std::time::Duration;

use super::lane::Counts;
use super::{Table, USUAL_BACKLOG};
use crate::operator::batch::patience::Wait;

/// How many values and new lanes are queued in all, when a reader starves.
const LARGEST_BACKLOG: usize = 100_000;
/// Lanes that overlap may hold that much for each copy of a value, up to this many copies.
const MOST_COPIES: usize = 100;

/// How long nothing may be read, when values wait only in lanes that nobody has begun to read.
pub(super) const SHORT_WAIT: Duration = Duration::from_secs(5);
/// The same, when their readers may only be slow.
pub(super) const LONG_WAIT: Duration = Duration::from_secs(600);
/// How long nothing may be read, for each queued value, before twice as many are let in.
const WAIT_PER_VALUE: Duration = Duration::from_millis(4);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Room {
    Free,
    /// It waits for the readers, however long they take.
    Full,
    /// A reader starves, and the others may be slow or may be waiting for that one. Time will tell.
    Stuck(Wait),
    /// It is stuck, and the backlog may not grow.
    Jammed(Wait),
    /// No reader is left that could get another value.
    Unwanted,
}

impl<K, T> Table<K, T> {
    /// How many more values may be queued with no need to ask.
    pub(crate) fn usual_room(&self) -> usize {
        if self.is_unwanted() {
            return 0;
        }
        USUAL_BACKLOG.saturating_sub(self.backlog)
    }

    /// Unless it is `Free`, `cx` is woken when it may have changed. `loans_shrank` says whether a
    /// lent value has been read since the last call.
    pub(crate) fn poll_room(&mut self, loans_shrank: bool, cx: &mut Context<'_>) -> Room {
        self.progress += u64::from(loans_shrank);
        if self.backlog < USUAL_BACKLOG {
            self.allowance = USUAL_BACKLOG;
        }
        let room = self.room();
        if room != Room::Free {
            self.router = Some(cx.waker().clone());
        }
        room
    }

    /// It has been `Stuck` for long enough. The outer reader must show that it is still waiting.
    pub(crate) fn allow_more(&mut self) {
        self.allowance = self.backlog * 2;
        self.to_wake.extend(self.outer.take());
    }

    /// One value is going to so many lanes.
    pub(crate) fn expect_copies(&mut self, copies: usize) {
        self.copies = self.copies.max(copies.min(MOST_COPIES));
    }

    pub(crate) fn largest_backlog(&self) -> usize {
        LARGEST_BACKLOG * self.copies
    }

    pub(super) fn room(&self) -> Room {
        if self.is_unwanted() {
            return Room::Unwanted;
        }
        let Counts {
            unread,
            reading,
            waiting,
            emitted,
            ..
        } = self.counts;
        let inners = self.inners.unwrap_or(1) as usize;
        let outer_waits = self.outer.is_some() && self.outer_starves();
        let is_blocked = waiting >= inners || (outer_waits && unread > 0);
        let is_hopeless =
            unread > 0 && reading == waiting && (waiting >= inners || self.inners.is_none());
        match self.backlog {
            backlog if backlog < USUAL_BACKLOG => Room::Free,
            _ if !outer_waits && waiting == 0 => Room::Full,
            backlog if backlog < self.largest_backlog() => {
                if is_blocked || backlog < self.allowance {
                    return Room::Free;
                }
                Room::Stuck(self.wait(LONG_WAIT.min(WAIT_PER_VALUE * backlog as u32)))
            }
            _ if !outer_waits && emitted < inners => Room::Full,
            _ => Room::Jammed(self.wait(if is_hopeless { SHORT_WAIT } else { LONG_WAIT })),
        }
    }
}
