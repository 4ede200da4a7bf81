use super::tap::{Event, observe};
use crate::metrics::pipeline::{Outcome, PipelineMeter};
use crate::scheduler::Site;
use crate::stage::{Count, Env, Erased, Labels, Publisher};

pub(crate) fn metrics<P: Publisher>(
    upstream: P,
    (count, labels, site): (Count, Labels, Site),
    env: Env<'_>,
) -> Erased<P::Item> {
    let name = labels.name.unwrap_or_else(|| site.to_string().into());
    let mut meter = PipelineMeter::new(
        &name,
        labels.tags.iter().map(|(key, value)| (&**key, &**value)),
    );
    let listener = move |event: Event<'_, P::Item>| match event {
        Event::Next(_) => meter.item(),
        Event::Complete => meter.end(Outcome::Complete),
        Event::Error(_) => meter.end(Outcome::Error),
        Event::Cancel => meter.end(Outcome::Cancel),
        Event::Subscribe | Event::Request => {}
    };
    observe(upstream, (count, listener), env)
}
