//! One way to do a row's work, with its type erased outside the timed loop.

use std::hint::black_box;
use std::sync::Arc;

use futures::future::BoxFuture;

use crate::column::Interface;
use crate::item::Kind;

/// A closure that captures nothing.
pub(crate) trait Plain: Copy + Send + Sync + 'static {}

impl<F: Copy + Send + Sync + 'static> Plain for F {}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Who {
    Ours,
    /// A library that does the same job.
    Peer(&'static str),
    /// A hand-written loop.
    Limit,
}

pub(crate) struct Contender {
    pub(crate) who: Who,
    pub(crate) interface: Interface,
    pub(crate) kind: Kind,
    pub(crate) job: Job,
}

/// Does the work for so many items, so many times, and gives the sum of the checksums.
#[derive(Clone)]
pub(crate) enum Job {
    Task(Arc<dyn Fn(u64, u64) -> BoxFuture<'static, u64>>),
    Thread(Arc<dyn Fn(u64, u64) -> u64>),
}

impl Job {
    pub(crate) fn task<F>(once: impl Fn(u64) -> F + Plain) -> Self
    where
        F: Future<Output = u64> + Send,
    {
        Self::Task(Arc::new(move |items, times| {
            Box::pin(async move {
                let mut sum = 0_u64;
                for _ in 0..times {
                    sum = sum.wrapping_add(once(black_box(items)).await);
                }
                sum
            })
        }))
    }

    pub(crate) fn thread(once: impl Fn(u64) -> u64 + Plain) -> Self {
        Self::Thread(Arc::new(move |items, times| {
            let sums = (0..times).map(|_| once(black_box(items)));
            sums.fold(0, u64::wrapping_add)
        }))
    }
}
