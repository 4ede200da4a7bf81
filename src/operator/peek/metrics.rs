use super::tap::{TapEvent, observe};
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
    let listener = move |event: TapEvent<'_, P::Item>| match event {
        TapEvent::Next(_) => meter.item(),
        TapEvent::Complete => meter.end(Outcome::Complete),
        TapEvent::Error(_) => meter.end(Outcome::Error),
        TapEvent::Cancel => meter.end(Outcome::Cancel),
        TapEvent::Subscribe | TapEvent::Request => {}
    };
    observe(upstream, (count, listener), env)
}
