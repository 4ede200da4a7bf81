use std::any::Any;
use std::sync::Arc;

use crate::sync::Mutex;
use crate::{Context, Error};

/// Takes the place of the hooks for the work that has it in its context.
#[derive(Debug, Default)]
pub(crate) struct Recorder {
    pub(crate) errors: Mutex<Vec<Error>>,
    pub(crate) values: Mutex<Vec<Box<dyn Any + Send>>>,
}

impl Recorder {
    pub(super) fn current() -> Option<Arc<Self>> {
        Context::current().get().cloned()
    }
}
