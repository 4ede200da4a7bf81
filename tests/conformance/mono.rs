//! Building a Mono from its nodes. `None` stands for Reactor's empty Mono.

use serde_json::Value;
use tokio_flux::{ErrorKind, Mono};

use crate::node::{Node, User, code, in_turn, pair, pick};
use crate::rig::Rig;

type Maybe = Mono<Option<i64>>;

pub(crate) fn build(pipeline: &Value, rig: &Rig) -> Maybe {
    let mut nodes = pipeline.as_array().expect("a pipeline").iter().map(Node);
    let source = source(nodes.next().expect("a source"), rig);
    nodes.fold(rig.after_mono(source), |upstream, node| {
        rig.after_mono(operator(upstream, node, rig))
    })
}

fn build_all(pipelines: &[Value], rig: &Rig) -> Vec<Maybe> {
    pipelines
        .iter()
        .map(|pipeline| build(pipeline, rig))
        .collect()
}

fn source(node: Node<'_>, rig: &Rig) -> Maybe {
    match node.op() {
        "mono_just" => Mono::just(Some(node.int("value"))).boxed(),
        "mono_empty" => Mono::empty().boxed(),
        "mono_error" => Mono::error(User(node.int("code"))).boxed(),
        "mono_delay" => Mono::delay(node.time("ms")).then_return(Some(0)).boxed(),
        "mono_defer" => Mono::defer(in_turn(build_all(node.list("attempts"), rig))).boxed(),
        other => panic!("unknown source {other}"),
    }
}

fn operator(up: Maybe, node: Node<'_>, rig: &Rig) -> Maybe {
    let other = || build(&node.0["other"], rig);
    let inners = || pick(build_all(node.list("inners"), rig));
    match node.op() {
        "mono_map" => {
            let f = node.function();
            up.try_map(move |x| x.map(f).transpose()).boxed()
        }
        "mono_filter" => {
            let accepts = node.predicate();
            up.filter(move |x| x.as_ref().is_some_and(accepts))
                .map(Option::flatten)
                .boxed()
        }
        "mono_default_if_empty" => up.default_if_empty(node.int("value")).map(Some).boxed(),
        "mono_switch_if_empty" => up.map_some(Some).switch_if_empty(other()).boxed(),
        "mono_timeout" => up.timeout(node.time("ms")).boxed(),
        "mono_timeout_fallback" => up.timeout_or(node.time("ms"), other()).boxed(),
        "mono_retry" => up.retry(node.int("n") as u64).boxed(),
        "mono_on_error_resume" => {
            let other = other();
            up.on_error_resume_if(node.only(), |error| {
                other.map_some(move |y| pair(code(&error), y))
            })
            .boxed()
        }
        "mono_flat_map" => {
            let pick = inners();
            up.flat_map_some(move |x| pick(x).map_some(move |y| pair(x, y)))
                .map(Option::flatten)
                .boxed()
        }
        "mono_zip_when" => {
            let pick = inners();
            let both = up.zip_when(move |x| x.map_or_else(|| Mono::empty().boxed(), pick));
            both.map(|(x, y)| Some(pair(x?, y?))).boxed()
        }
        // No Mono of a case fails with `NoElement` by itself, so that can carry the first `None`.
        "mono_zip_with" => {
            let both = up
                .single()
                .zip_with(other().single())
                .map(|(x, y)| pair(x, y));
            both.on_error_complete_if(|error| error.kind() == ErrorKind::NoElement)
                .boxed()
        }
        "mono_or" => up.or(other()).boxed(),
        "mono_delay_element" => {
            let delay = node.time("ms");
            up.flat_map_some(move |x| Mono::just(x).delay_element(delay))
                .boxed()
        }
        "mono_then_return" => up.then_return(Some(node.int("value"))).boxed(),
        other => panic!("unknown operator {other}"),
    }
}
