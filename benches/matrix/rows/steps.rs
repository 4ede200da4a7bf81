//! Sources, and the operators that react at once to each value.

use std::collections::HashSet;
use std::future::ready;
use std::hint::black_box;
use std::iter;

use futures::{StreamExt, TryStreamExt, stream};
use tokio_flux::Flux;

use super::{FUTURES, is_even, is_valid, items, ours, theirs, validate};
use crate::item::Item;
use crate::row::{Size, Table};

pub(super) fn add<T: Item>(table: &mut Table<'_, T>) {
    table
        .flux("from_stream", |n| {
            Flux::from_stream(stream::iter(items::<T>(n)))
        })
        .stream(FUTURES, theirs::<T>)
        .limit(items::<T>);
    table
        .flux("map", |n| ours(n).map(T::touch))
        .stream(FUTURES, |n| theirs(n).map_ok(T::touch))
        .limit(|n| items(n).map(T::touch));
    table
        .flux("try_map", |n| ours(n).try_map(validate::<T>))
        .stream(FUTURES, |n| theirs::<T>(n).map(|value| validate(value?)))
        .limit(|n| items::<T>(n).take_while(is_valid));
    table
        .flux("map_async", |n| {
            ours(n).map_async(|value: T| async { value.touch() })
        })
        .stream(FUTURES, |n| {
            theirs(n).and_then(|value: T| async { Ok(value.touch()) })
        })
        .limit(|n| items(n).map(T::touch));
    table
        .flux("scan", |n| {
            ours(n).scan(0, |sum, value: T| sum + value.key())
        })
        .stream(FUTURES, |n| {
            stream::iter([Ok(0)]).chain(theirs::<T>(n).map_ok(running_sum()))
        })
        .limit(|n| items::<T>(n).map(running_sum()));
    table
        .flux("filter", |n| ours::<T>(n).filter(is_even))
        .stream(FUTURES, |n| {
            theirs::<T>(n).try_filter(|value| ready(is_even(value)))
        })
        .limit(|n| items::<T>(n).filter(is_even));
    table
        .flux("skip, take", |n| ours::<T>(n + 2).skip(1).take(n as usize))
        .stream(FUTURES, |n| theirs::<T>(n + 2).skip(1).take(n as usize))
        .limit(|n| items::<T>(n + 2).skip(1).take(n as usize));
    table
        .flux("take_while", |n| ours::<T>(n).take_while(is_valid))
        .stream(FUTURES, |n| {
            theirs::<T>(n).try_take_while(|value| ready(Ok(is_valid(value))))
        })
        .limit(|n| items::<T>(n).take_while(is_valid));
    table
        .flux("distinct", |n| ours::<T>(n).distinct())
        .stream(FUTURES, |n| {
            let mut is_new = is_new::<T>();
            theirs(n).try_filter(move |value| ready(is_new(value)))
        })
        .limit(|n| items::<T>(n).filter(is_new()))
        .size(Size::Usual);
    table
        .flux("do_on_next", |n| ours::<T>(n).do_on_next(look))
        .stream(FUTURES, |n| theirs::<T>(n).inspect_ok(look))
        .limit(|n| items::<T>(n).inspect(look));
    table
        .flux("collect_list", |n| ours::<T>(n).collect_list().flux())
        .stream(FUTURES, |n| {
            stream::once(theirs::<T>(n).try_collect::<Vec<_>>())
        })
        .limit(|n| iter::once(Vec::from_iter(items::<T>(n))));
    table
        .flux("map, filter, map", |n| {
            ours(n).map(T::touch).filter(is_even).map(T::touch)
        })
        .stream(FUTURES, |n| {
            let kept = theirs(n)
                .map_ok(T::touch)
                .try_filter(|value| ready(is_even(value)));
            kept.map_ok(T::touch)
        })
        .limit(|n| items(n).map(T::touch).filter(is_even).map(T::touch));
}

fn running_sum<T: Item>() -> impl FnMut(T) -> u64 {
    let mut sum = 0;
    move |value| {
        sum += value.key();
        sum
    }
}

fn is_new<T: Item>() -> impl FnMut(&T) -> bool {
    let mut seen = HashSet::new();
    move |value| seen.insert(value.clone())
}

fn look<T: Item>(value: &T) {
    black_box(value.key());
}
