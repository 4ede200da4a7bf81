//! Merging rails: `parallel/gather.rs`.

use super::*;
use crate::sinks;

/// Here a reader that has had a value always naps, and no timer ends that.
///
/// Fails if `write` does not sound the alarm when its rail has to wait.
#[test]
fn a_rail_that_waits_ends_its_readers_nap() {
    check(2, || {
        let (sink, values) = sinks::unicast(2);
        let mut merged = subscribed(values.parallel_with(1).sequential());
        for n in 0..2 {
            sink.try_emit_next(n).unwrap();
            assert_eq!(block_on(merged.next()).unwrap().unwrap(), n);
        }
    });
}
