//! The inners of an operator that reads them in its own stage, such as `switch_map`.
//!
//! If that stage is placed, an inner that has to wait moves to a task at home, so that its guards
//! need no thread. Its error then goes around the stage, as one of upstream does in a [`hop`].
//!
//! [`hop`]: crate::stage::hop

use std::mem;
use std::sync::{Arc, Weak};
use std::task::{Context, Waker};

use crate::Error;
use crate::scheduler::{Pacer, Waits};
use crate::stage::hop::{Fed, Head};
use crate::stage::{Closed, Env, OwnedEnv, Source, Stage, polled};
use crate::sync::Mutex;

pub(super) struct InStage {
    pub(super) env: OwnedEnv,
    /// `None` unless the stage is placed.
    heads: Option<Arc<Heads>>,
    /// Whether an inner's error is the operator's at once.
    fails_fast: bool,
}

impl InStage {
    pub(super) fn new<S>(stage: &mut Stage<S>, fails_fast: bool, env: Env<'_>) -> Self {
        let target = stage.place.target(env);
        let heads = target.map(|_| {
            Arc::new(Heads {
                upstream: stage.head.take(),
                links: Mutex::default(),
            })
        });
        if let Some(heads) = &heads {
            stage.head = Some(Arc::<Heads>::clone(heads));
        }
        Self {
            env: env.keep_for_inners().hosted_by(target),
            heads,
            fails_fast,
        }
    }

    pub(super) fn start<S: Source>(&self, source: S) -> Closed<S::Item> {
        let mut inner = self.env.start(source);
        let Some(heads) = &self.heads else {
            return inner;
        };
        let heads = self.fails_fast.then(|| Arc::clone(heads));
        let mut home = Some(self.env.home.clone());
        Closed::new(polled(move |cx: &mut Context<'_>| {
            Pacer::forget_yield();
            let waits = Waits::from_now();
            let next = inner.poll(cx);
            let is_waiting = next.is_pending() && !waits.only_gave_way();
            let Some(home) = home.take_if(|_| is_waiting) else {
                return next;
            };
            if !inner.is_remote() {
                inner = inner.take().keep_moving(S::COUNT, &home);
            }
            if let (Some(heads), Closed::Remote(receiver)) = (&heads, &inner) {
                heads.follow(receiver.as_head(), cx.waker());
            }
            inner.poll(cx)
        }))
    }
}

/// The head of a stage that is fed by upstream, and by its latest inner.
struct Heads {
    upstream: Option<Arc<dyn Head>>,
    links: Mutex<Links>,
}

#[derive(Default)]
struct Links {
    stage: Option<Weak<dyn Fed>>,
    inner: Option<Arc<dyn Head>>,
}

impl Heads {
    fn follow(&self, inner: Option<Arc<dyn Head>>, waker: &Waker) {
        let mut links = self.links.lock();
        let (_earlier, stage) = (
            mem::replace(&mut links.inner, inner.clone()),
            links.stage.clone(),
        );
        drop(links);
        if let Some((inner, stage)) = inner.zip(stage) {
            inner.attach(stage, waker.clone());
        }
    }

    fn inner(&self) -> Option<Arc<dyn Head>> {
        self.links.lock().inner.clone()
    }
}

impl Head for Heads {
    fn cancel(self: Arc<Self>) {
        let heads = self.upstream.clone().into_iter().chain(self.inner());
        heads.for_each(Head::cancel);
    }

    fn finished(&self) {
        self.upstream.iter().for_each(|head| head.finished());
    }

    fn attach(&self, stage: Weak<dyn Fed>, waker: Waker) {
        self.links.lock().stage = Some(Weak::clone(&stage));
        match &self.upstream {
            Some(upstream) => upstream.attach(stage, waker),
            None => waker.wake(),
        }
    }

    fn take_overtaking_error(&self) -> Option<Error> {
        let of_inner = self.inner().and_then(|inner| inner.take_overtaking_error());
        of_inner.or_else(|| self.upstream.as_ref()?.take_overtaking_error())
    }
}
