//! Remembers where the latest search ended, for a trace to draw.

use rigline_vision::{Frame, Rect};

use crate::Display;

/// What a search found.
#[derive(Debug, Clone)]
pub struct Sighting {
    /// The frame that it ended on.
    pub frame: Frame,
    /// The match, or what came nearest.
    pub rect: Rect,
    /// Whether the search was content with it.
    pub is_match: bool,
}

#[derive(Default)]
pub(crate) struct Sightings {
    are_wanted: bool,
    latest: Option<Sighting>,
}

impl Display {
    /// The latest sighting since the last call. None are kept before the first call.
    pub fn take_sighting(&self) -> Option<Sighting> {
        let mut sightings = self.sightings.lock();
        sightings.are_wanted = true;
        sightings.latest.take()
    }

    pub(crate) fn sight(&self, frame: &Frame, is_match: bool, find: impl FnOnce() -> Option<Rect>) {
        let is_wanted = self.sightings.lock().are_wanted;
        if let Some(rect) = is_wanted.then(find).flatten() {
            self.sightings.lock().latest = Some(Sighting {
                frame: frame.clone(),
                rect,
                is_match,
            });
        }
    }
}
