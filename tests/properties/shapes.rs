//! Runs of operators that change which items come, or their order, and so change the model.

use tokio_flux::types::RetrySignal;
use tokio_flux::{Flux, FluxOnce, HotFlux, Mono, Retry};

use crate::ledger::{Fault, Item};
use crate::maker::{Maker, Pipe};
use crate::model::{Loss, Model};

type Shape = fn(&mut Maker<'_>, Pipe) -> Pipe;

pub(crate) const RESHAPING: &[(&str, Shape)] = &[
    ("filter", |_, p| {
        p.then(
            |f| f.filter(|item| item.class(3) > 0).boxed(),
            |model| model.filter(|id| id % 3 > 0),
        )
    }),
    ("take", |m, p| {
        let n = m.size();
        p.then(
            |f| f.take(n).boxed(),
            |model| model.cut(|ids| &ids[..n.min(ids.len())]),
        )
    }),
    ("first", |_, p| {
        p.then(
            |f| f.first().flux_some().boxed(),
            |model| model.cut(|ids| &ids[..ids.len().min(1)]),
        )
    }),
    ("skip", |m, p| {
        let n = m.size();
        p.then(
            |f| f.skip(n).boxed(),
            |model| model.cut(|ids| &ids[n.min(ids.len())..]),
        )
    }),
    ("take_last", |m, p| {
        let n = m.size();
        p.then(
            |f| f.take_last(n).boxed(),
            |model| model.cut(|ids| &ids[ids.len().saturating_sub(n)..]),
        )
    }),
    ("skip_last", |m, p| {
        let n = m.size();
        p.then(
            |f| f.skip_last(n).boxed(),
            |model| model.cut(|ids| &ids[..ids.len().saturating_sub(n)]),
        )
    }),
    ("sort_by", |_, p| {
        p.then(
            |f| f.sort_by(|a, b| a.class(u64::MAX).cmp(&b.id)).boxed(),
            Model::sort,
        )
    }),
    ("retry, distinct", |_, p| {
        p.then(|f| distinct(f.retry(2).boxed()), rerun)
    }),
    ("retry with a delay, distinct", |m, p| {
        let policy = Retry::fixed_delay(2, m.moment())
            .on_retry_exhausted_throw(|signal| signal.failure().clone());
        p.then(|f| distinct(f.retry_when(policy).boxed()), rerun)
    }),
    ("retry with a companion, distinct", |m, p| {
        let pool = m.pool();
        let twice = move |failures: FluxOnce<RetrySignal>| {
            failures
                .publish_on(&pool)
                .try_map(|signal| match signal.total_retries() {
                    0 | 1 => Ok(()),
                    _ => Err(signal.failure().clone()),
                })
        };
        p.then(
            |f| distinct(f.retry_when(Retry::from_companion(twice)).boxed()),
            rerun,
        )
    }),
    ("repeat, distinct", |_, p| {
        p.then(|f| distinct(f.repeat(1).boxed()), rerun)
    }),
    ("flat_map a job", |m, p| {
        let pool = m.pool();
        let job = move |item: Item| Mono::blocking(move || item.try_pass()).subscribe_on(&pool);
        p.then(|f| f.flat_map_with(m.size(), job).boxed(), Model::scatter)
    }),
    ("window, merge_all", |m, p| {
        p.then(|f| f.window(m.size()).merge_all().boxed(), Model::scatter)
    }),
    ("group_by, flat_map a hop", |m, p| {
        let (keys, most, pool) = (m.one_of(&[1, 3, 20]), m.size(), m.pool());
        let hop = move |(_, group): (u64, FluxOnce<Item>)| group.publish_on(&pool).map(Item::pass);
        let cannot_fail = m.ledger.fault == Fault::None && !m.may_reject;
        p.then(
            |f| {
                f.group_by(move |item| item.class(keys))
                    .flat_map_with(most, hop)
                    .boxed()
            },
            // The key of a group that fails opens again, and a second inner may overtake the first.
            |model| {
                if most == 1 || cannot_fail {
                    model.split(keys)
                } else {
                    model.scatter()
                }
            },
        )
    }),
    ("publish_with two uses", |m, p| {
        let pool = m.pool();
        let halves = move |all: HotFlux<Item>| {
            let even = all.clone().filter(|item| item.class(2) == 0);
            even.merge_with(all.publish_on(pool).filter(|item| item.class(2) == 1))
        };
        p.then(|f| f.publish_with(halves).boxed(), |model| model.split(2))
    }),
    ("ref_count with two readers", |m, p| {
        let pool = m.pool();
        let halves = move |f: Flux<Item>| {
            let all = f.publish().ref_count(2);
            let even = all.clone().filter(|item| item.class(2) == 0);
            even.merge_with(all.subscribe_on(pool).filter(|item| item.class(2) == 1))
        };
        p.then(
            |f| f.transform_deferred(halves).boxed(),
            |model| model.split(2),
        )
    }),
    ("rails, sequential", |m, p| {
        let (rails, pool) = (m.one_of(&[1, 2, 5]), m.pool());
        p.then(
            |f| {
                f.parallel_with(rails)
                    .run_on(pool)
                    .try_map(Item::try_pass)
                    .sequential()
                    .boxed()
            },
            Model::scatter,
        )
    }),
    ("rails, groups", |m, p| {
        let (rails, pool) = (m.one_of(&[1, 2, 5]), m.pool());
        p.then(
            |f| {
                f.parallel_with(rails)
                    .run_on(pool)
                    .map(Item::pass)
                    .groups()
                    .flat_map(|(_, rail)| rail)
                    .boxed()
            },
            Model::scatter,
        )
    }),
    ("rails, ordered", |m, p| {
        let (rails, pool) = (m.one_of(&[1, 2, 5]), m.pool());
        let ordered = |f: Flux<Item>| {
            let rails = f
                .index()
                .parallel_with(rails)
                .run_on(pool)
                .map(|(index, item)| (index, item.pass()));
            rails
                .ordered(|a, b| a.0.cmp(&b.0))
                .map(|(_, item)| item)
                .boxed()
        };
        p.then(ordered, |model| model)
    }),
];

/// Each takes another random pipeline.
pub(crate) const NESTING: &[(&str, Shape)] = &[
    ("concat_with", |m, p| {
        beside(m, p, |a, b| a.concat_with(b).boxed(), Model::concat)
    }),
    ("start_with_flux", |m, p| {
        beside(
            m,
            p,
            |a, b| a.start_with_flux(b).boxed(),
            |a, b| b.concat(a),
        )
    }),
    ("then_many", |m, p| {
        beside(m, p, |a, b| a.then_many(b).boxed(), |_, b| b)
    }),
    ("merge_with", |m, p| {
        beside(m, p, |a, b| a.merge_with(b).boxed(), Model::merge)
    }),
    ("merge_sequential", |m, p| {
        beside(
            m,
            p,
            |a, b| Flux::merge_sequential([a, b]).boxed(),
            Model::concat,
        )
    }),
    ("merge_comparing", |m, p| {
        beside(
            m,
            p,
            |a, b| a.merge_comparing_with(b, |a, b| a.id.cmp(&b.id)).boxed(),
            Model::merge,
        )
    }),
    ("merge_delay_error", |m, p| {
        beside(
            m,
            p,
            |a, b| Flux::merge_delay_error([a, b]).boxed(),
            |a, b| a.merge(b).with_loss(Loss::BeforeError),
        )
    }),
    ("or", |m, p| {
        beside(
            m,
            p,
            |a, b| a.or(b).boxed(),
            |a, b| a.merge(b).with_loss(Loss::Any),
        )
    }),
    ("zip_with", |m, p| {
        beside(
            m,
            p,
            |a, b| a.zip_with(b).map(Item::first_of).boxed(),
            |a, _| a.with_loss(Loss::Any),
        )
    }),
    ("combine_latest", |m, p| {
        let latest = |a, b| distinct(Flux::combine_latest(a, b).map(Item::first_of).boxed());
        beside(m, p, latest, |a, _| a.with_loss(Loss::Any))
    }),
    ("flat_map", |m, p| {
        let (most, (inner, each)) = (m.size(), inners(m, &p));
        p.then(
            |f| f.flat_map_with(most, inner).boxed(),
            |model| model.scatter().flatten(&each),
        )
    }),
    ("flat_map_sequential", |m, p| {
        let (most, (inner, each)) = (m.size(), inners(m, &p));
        p.then(
            |f| f.flat_map_sequential_with(most, inner).boxed(),
            |model| model.flatten(&each),
        )
    }),
    ("flat_map_sequential_by_key", |m, p| {
        let (most, (inner, each)) = (m.size(), inners(m, &p));
        p.then(
            |f| {
                f.flat_map_sequential_by_key(most, |item| item.class(3), inner)
                    .boxed()
            },
            |model| model.flatten(&each),
        )
    }),
    ("concat_map", |m, p| {
        let (inner, each) = inners(m, &p);
        p.then(
            |f| f.concat_map(inner).boxed(),
            |model| model.flatten(&each),
        )
    }),
    ("flat_map_sequential_delay_error", |m, p| {
        let (most, (inner, each)) = (m.size(), inners(m, &p));
        p.then(
            |f| f.flat_map_sequential_delay_error(most, inner).boxed(),
            |model| model.flatten(&each).with_loss(Loss::BeforeError),
        )
    }),
    ("switch_map", |m, p| {
        let (inner, each) = inners(m, &p);
        p.then(
            |f| f.switch_map(inner).boxed(),
            |model| model.flatten(&each).with_loss(Loss::Any),
        )
    }),
    ("rails, flat_map", |m, p| {
        let (rails, pool, (inner, each)) = (m.one_of(&[1, 2, 5]), m.pool(), inners(m, &p));
        p.then(
            |f| {
                f.parallel_with(rails)
                    .run_on(pool)
                    .flat_map(inner)
                    .sequential()
                    .boxed()
            },
            |model| model.scatter().flatten(&each),
        )
    }),
];

fn beside(
    m: &mut Maker<'_>,
    pipe: Pipe,
    fluxes: fn(Flux<Item>, Flux<Item>) -> Flux<Item>,
    models: fn(Model, Model) -> Model,
) -> Pipe {
    let other = m.nested(1);
    pipe.then(
        |flux| fluxes(flux, other.flux),
        |model| models(model, other.model),
    )
}

/// A closure that makes an inner from each item of `outer`, and the model of any one of those.
fn inners(m: &mut Maker<'_>, outer: &Pipe) -> (impl Fn(Item) -> Flux<Item> + Clone + use<>, Model) {
    let Pipe { flux, model } = m.nested(outer.model.len());
    let inner = move |item: Item| {
        let outer = item.pass().into_id();
        flux.clone().map(move |item| item.under(outer)).boxed()
    };
    (inner, model)
}

fn distinct(flux: Flux<Item>) -> Flux<Item> {
    flux.distinct_by_key(|item| item.id).boxed()
}

/// A second run fills the gaps of the first, out of turn.
fn rerun(model: Model) -> Model {
    if model.loss == Loss::None {
        model
    } else {
        model.scatter()
    }
}
