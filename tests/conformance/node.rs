//! The fields of a node, and the functions and errors that they stand for.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use serde_json::Value;
use tokio_flux::{Error, ErrorKind};

const KINDS: [(ErrorKind, &str, i64); 5] = [
    (ErrorKind::Timeout, "timeout", 101),
    (ErrorKind::RetryExhausted, "retry_exhausted", 102),
    (ErrorKind::NoElement, "no_element", 103),
    (ErrorKind::TooManyElements, "too_many_elements", 104),
    (ErrorKind::IndexOutOfBounds, "index_out_of_bounds", 105),
];

#[derive(Debug)]
pub(crate) struct User(pub(crate) i64);

impl fmt::Display for User {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "user:{}", self.0)
    }
}

impl std::error::Error for User {}

pub(crate) fn kind_name(error: &Error) -> String {
    let known = KINDS.iter().find(|(kind, ..)| *kind == error.kind());
    known.map_or_else(|| error.to_string(), |(_, name, _)| name.to_string())
}

pub(crate) fn code(error: &Error) -> i64 {
    let known = KINDS.iter().find(|(kind, ..)| *kind == error.kind());
    known.map_or_else(
        || error.downcast_ref::<User>().expect("a known error").0,
        |&(.., code)| code,
    )
}

pub(crate) fn hash(values: impl IntoIterator<Item = i64>) -> i64 {
    values
        .into_iter()
        .fold(7, |hash, value| (hash * 31 + value + 1) % 10007)
}

pub(crate) fn pair(a: i64, b: i64) -> i64 {
    hash([a, b])
}

/// A closure that gives the choice at each position, going round.
pub(crate) fn pick<S: Clone>(choices: Vec<S>) -> impl Fn(i64) -> S + Clone {
    move |x| choices[x as usize % choices.len()].clone()
}

/// A closure that gives the next of `attempts` at each call of it or a clone, and then the last.
pub(crate) fn in_turn<S: Clone>(attempts: Vec<S>) -> impl Fn() -> S + Clone {
    let calls = Arc::new(AtomicUsize::new(0));
    move || attempts[calls.fetch_add(1, SeqCst).min(attempts.len() - 1)].clone()
}

pub(crate) fn is_time_free(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(is_time_free),
        Value::Object(fields) => {
            let is_clock = |key: &str| ["ms", "min_ms", "events"].contains(&key);
            fields
                .iter()
                .all(|(key, value)| !is_clock(key) && is_time_free(value))
        }
        _ => true,
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Node<'a>(pub(crate) &'a Value);

impl<'a> Node<'a> {
    pub(crate) fn op(self) -> &'a str {
        self.0["op"].as_str().expect("an op")
    }

    pub(crate) fn maybe(self, field: &str) -> Option<i64> {
        self.0[field].as_i64()
    }

    pub(crate) fn int(self, field: &str) -> i64 {
        self.maybe(field)
            .unwrap_or_else(|| panic!("no number {field} in {}", self.0))
    }

    pub(crate) fn size(self, field: &str) -> usize {
        self.int(field) as usize
    }

    pub(crate) fn time(self, field: &str) -> Duration {
        Duration::from_millis(self.int(field) as u64)
    }

    pub(crate) fn list(self, field: &str) -> &'a [Value] {
        self.0[field]
            .as_array()
            .unwrap_or_else(|| panic!("no list {field} in {}", self.0))
    }

    pub(crate) fn values(self) -> Vec<i64> {
        self.list("values")
            .iter()
            .filter_map(Value::as_i64)
            .collect()
    }

    pub(crate) fn function(self) -> impl Fn(i64) -> Result<i64, User> + Clone + use<> {
        let (name, a, b) = self.call("f");
        move |x| match &*name {
            "add" => Ok(x + a),
            "mul_mod" => Ok(x * a % b),
            "fail_if" if x == a => Err(User(b)),
            "fail_if" => Ok(x),
            other => panic!("unknown function {other}"),
        }
    }

    pub(crate) fn predicate(self) -> impl Fn(&i64) -> bool + Clone + use<> {
        let (name, a, b) = self.call("p");
        move |&x| match &*name {
            "mod_eq" => x % a == b,
            "mod_ne" => x % a != b,
            "lt" => x < a,
            "ge" => x >= a,
            other => panic!("unknown predicate {other}"),
        }
    }

    pub(crate) fn key(self) -> impl Fn(&i64) -> i64 + Clone + use<> {
        let modulo = self.maybe("modulo");
        move |&x| modulo.map_or(x, |modulo| x % modulo)
    }

    /// Accepts the errors that the node handles.
    pub(crate) fn only(self) -> impl Fn(&Error) -> bool + Clone + use<> {
        let only = self.0["only"].as_str().map(str::to_owned);
        move |error| only.as_ref().is_none_or(|only| *only == kind_name(error))
    }

    fn call(self, field: &str) -> (String, i64, i64) {
        let call = &self.0[field];
        let argument = |index: usize| call[index].as_i64().unwrap_or_default();
        (
            call[0].as_str().expect("a name").to_owned(),
            argument(1),
            argument(2),
        )
    }
}
