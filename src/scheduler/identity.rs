//! Telling schedulers apart, also those that share a name.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, Weak};

use super::Stats;
use super::core::Core;
use crate::sync::Mutex;

static NUMBERS: Mutex<BTreeMap<Arc<str>, Numbers>> = Mutex::new(BTreeMap::new());

/// Says which scheduler is meant, without keeping it alive.
///
/// It displays as its id: `name`, or `name#1`, `name#2` and so on while other schedulers have that
/// name. The id of a disposed scheduler is used again.
///
/// ```
/// use tokio_flux::schedulers;
///
/// let first = schedulers::new_elastic("disk").build()?;
/// let second = schedulers::new_elastic("disk").build()?;
/// assert_eq!([first.identity().id(), second.identity().id()], ["disk", "disk#1"]);
/// assert_eq!(second.identity().name(), "disk");
/// assert_eq!(second.identity().stats().queued, 0);
/// # Ok::<_, tokio_flux::Error>(())
/// ```
#[derive(Clone)]
pub struct Identity {
    name: Arc<str>,
    id: Arc<str>,
    core: Weak<Core>,
}

impl Identity {
    /// The id is the scheduler's for as long as it keeps the claim.
    pub(super) fn claim(name: &str, core: Weak<Core>) -> (Self, Claim) {
        let name = Arc::<str>::from(name);
        let number = NUMBERS.lock().entry(Arc::clone(&name)).or_default().take();
        // Left bare, the name `a#1` would be the id of the second `a`.
        let suffix = name.rsplit_once('#').map(|(_, suffix)| suffix);
        let id = match suffix.map(str::parse::<usize>) {
            None | Some(Err(_)) if number == 0 => Arc::clone(&name),
            _ => format!("{name}#{number}").into(),
        };
        let claim = Claim(Arc::clone(&name), number);
        (Self { name, id, core }, claim)
    }

    /// The name that the scheduler was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name, numbered so that no other scheduler in use has the same id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Reads the scheduler's counts. They are all zero once it is gone.
    pub fn stats(&self) -> Stats {
        let core = self.core.upgrade();
        core.map_or_else(Stats::default, |core| core.stats())
    }
}

impl PartialEq for Identity {
    fn eq(&self, other: &Self) -> bool {
        self.core.ptr_eq(&other.core)
    }
}

impl Eq for Identity {}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.id)
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Identity").field(&self.id).finish()
    }
}

/// A name and its number. Dropping it frees the number.
pub(super) struct Claim(Arc<str>, usize);

impl Drop for Claim {
    fn drop(&mut self) {
        let mut names = NUMBERS.lock();
        if let Some(numbers) = names.get_mut(&self.0) {
            numbers.free.insert(self.1);
            if numbers.free.len() == numbers.issued {
                names.remove(&self.0);
            }
        }
    }
}

/// The numbers of one name. The lowest free one is used first, since an exporter keeps every label
/// that it has ever seen.
#[derive(Default)]
struct Numbers {
    issued: usize,
    free: BTreeSet<usize>,
}

impl Numbers {
    fn take(&mut self) -> usize {
        self.free.pop_first().unwrap_or_else(|| {
            self.issued += 1;
            self.issued - 1
        })
    }
}
