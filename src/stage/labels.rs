use std::sync::Arc;

/// What `name` and `tag` have said about a pipeline, for the diagnostics that follow them.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    pub(crate) name: Option<Arc<str>>,
    pub(crate) tags: Vec<(Arc<str>, Arc<str>)>,
}

impl Labels {
    pub(crate) fn named(mut self, name: &str) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Sets a tag, in place of any other with its key.
    pub(crate) fn tagged(mut self, key: &str, value: &str) -> Self {
        self.tags.retain(|(other, _)| **other != *key);
        self.tags.push((key.into(), value.into()));
        self
    }
}
