//! Few threads, few descriptors, little memory and one core.

use std::{env, fs, thread};

use futures::executor::block_on;
use rlimit::Resource;
use tokio_flux::{Error, ErrorKind, Flux, Mono, schedulers, sinks};

use crate::workout::{self, assert_all_succeed, attempt};
use crate::{current_thread, in_child, multi_thread};

const MIB: u64 = 1 << 20;
/// Root is not bound by a limit on threads, so they get stacks that an address space has few of.
const STACK: u64 = 256 * MIB;
/// Each further malloc arena would reserve address space.
const ONE_ARENA: &str = "MALLOC_ARENA_MAX=1";

fn status(field: &str) -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let (_, rest) = status.split_once(field).unwrap();
    let mut numbers = rest.trim_start().split(|c: char| !c.is_ascii_digit());
    numbers.next().unwrap().parse().unwrap()
}

/// Lowers a limit, and gives the closure that puts it back.
fn lower(resource: Resource, limit: u64) -> impl FnOnce() {
    let (soft, hard) = resource.get().unwrap();
    resource.set(limit, hard).unwrap();
    move || resource.set(soft, hard).unwrap()
}

fn leave_address_space(bytes: u64) -> impl FnOnce() {
    lower(Resource::AS, status("VmSize:") * 1024 + bytes)
}

pub(crate) fn leave_threads(count: u64) -> impl FnOnce() {
    leave_address_space(count * STACK + STACK / 2)
}

pub(crate) fn large_stacks() -> [String; 2] {
    [ONE_ARENA.to_owned(), format!("RUST_MIN_STACK={STACK}")]
}

fn leave_descriptors(count: u64) -> impl FnOnce() {
    // One of them is the directory's.
    let open = fs::read_dir("/proc/self/fd").unwrap().count() as u64 - 1;
    lower(Resource::NOFILE, open + count)
}

/// Runs `test` in a child for each amount of room, since the first refusal falls elsewhere in each.
fn with_each_room(name: &str, rooms: &[u64], test: fn()) {
    if env::var_os("ROOM").is_some() {
        return test();
    }
    let [arena, stack] = large_stacks();
    for room in rooms {
        in_child(name, &[&arena, &stack, &format!("ROOM={room}")], test);
    }
}

/// Under the limit each exercise succeeds or names `cause`. After it, all succeed.
fn assert_survives<F: FnOnce()>(leave: fn(u64) -> F, cause: &str) {
    let (runtime, room) = (current_thread(), env::var("ROOM").unwrap().parse().unwrap());
    let (restore, mut refusals) = (leave(room), 0);
    for exercise in workout::all() {
        // A server that cannot accept leaves its client waiting, which `tests/net/os.rs` covers.
        if exercise.0 == "tcp" && cause.contains("files") && room > 4 {
            continue;
        }
        let outcomes = [
            runtime.block_on(attempt(exercise)),
            block_on(attempt(exercise)),
        ];
        for error in outcomes.into_iter().filter_map(Result::err) {
            assert!(
                error.to_string().contains(cause),
                "{} with {room}: {error:?}",
                exercise.0
            );
            assert!(
                error.kind() == ErrorKind::Rejected || exercise.0 == "tcp",
                "{error:?}"
            );
            refusals += 1;
        }
    }
    assert!(refusals > 0 || room > 4, "the limit did not bind");
    restore();
    runtime.block_on(assert_all_succeed());
}

#[test]
fn few_threads_give_the_result_or_a_refusal_and_then_recover() {
    let name = "limits::few_threads_give_the_result_or_a_refusal_and_then_recover";
    with_each_room(name, &[0, 1, 2, 3, 4, 6, 8], || {
        assert_survives(leave_threads, "refused a thread")
    });
}

#[test]
fn few_descriptors_give_the_result_or_a_refusal_and_then_recover() {
    let name = "limits::few_descriptors_give_the_result_or_a_refusal_and_then_recover";
    with_each_room(name, &[0, 1, 2, 3, 4, 6, 8, 11], || {
        assert_survives(leave_descriptors, "Too many open files")
    });
}

#[test]
fn a_gibibyte_passes_through_a_tenth_as_much_memory() {
    let name = "limits::a_gibibyte_passes_through_a_tenth_as_much_memory";
    in_child(name, &[ONE_ARENA], || {
        let runtime = current_thread();
        let pool = schedulers::new_parallel("pool")
            .threads(2)
            .max_queued(usize::MAX);
        let pool = pool.build().unwrap();
        let _restore = leave_address_space(100 * MIB);

        // The source is far faster than the reader, and the largest sizes reserve nothing.
        let (_sink, unused) = sinks::unicast(usize::MAX);
        let blocks =
            Flux::blocking(|out| (0..1 << 16).try_for_each(|_| out.send(vec![1_u8; 16 << 10])))
                .publish_on(&pool)
                .flat_map_with(usize::MAX, Mono::just)
                .map_on(&pool, 8, |block| block)
                .single_use()
                .share()
                .or(unused)
                .index()
                .map(|(index, block)| {
                    if index % 4096 == 0 {
                        thread::sleep(workout::MOMENT * 30);
                    }
                    block.len() as u64
                });
        let total: Result<_, Error> = runtime.block_on(blocks.fold(0, |sum, bytes| sum + bytes));
        assert_eq!(total.unwrap(), 1024 * MIB);
    });
}

#[test]
fn everything_works_on_one_core() {
    let core = status("Cpus_allowed_list:").to_string();
    in_child(
        "limits::everything_works_on_one_core",
        &["taskset", "-c", &core],
        || {
            assert_eq!(thread::available_parallelism().unwrap().get(), 1);
            current_thread().block_on(assert_all_succeed());
            multi_thread().block_on(assert_all_succeed());
            block_on(assert_all_succeed());
        },
    );
}
