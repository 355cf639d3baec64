//! Keeps a display's frames cheaply: a row that has not changed is shared, and nothing is encoded.

use std::sync::Arc;

use rigline_display::Frame;
use rigline_report::{Camera, Live};

use crate::step::Exhibit;

/// One display, and the last frame that was kept of it.
pub(crate) struct Film {
    machine: Arc<str>,
    camera: Live<dyn Camera>,
    last: Option<Arc<Still>>,
}

/// One frame.
pub(crate) struct Still {
    rows: Vec<Arc<[u32]>>,
    /// The pixels that it does not share with the frame before it.
    own_pixels: usize,
}

impl Film {
    pub fn new(machine: &str, camera: Live<dyn Camera>) -> Self {
        Self {
            machine: machine.into(),
            camera,
            last: None,
        }
    }

    /// Adds the display to `exhibits` if there is news of it, and says whether there can be more.
    pub fn collect(&mut self, exhibits: &mut Vec<Exhibit>) -> bool {
        if let Some(shot) = self.camera.0.shoot() {
            let earlier = self.last.as_ref().map_or(&[][..], |last| &last.rows);
            let still = Arc::new(Still::after(earlier, &shot.pixels.rows()));
            self.last = Some(Arc::clone(&still));
            exhibits.push(Exhibit::Screen(self.machine.clone(), still, shot.mark));
        }
        !self.camera.0.is_gone()
    }
}

impl Still {
    fn after(earlier: &[Arc<[u32]>], pixels: &[&[u32]]) -> Self {
        let (mut rows, mut own_pixels) = (Vec::with_capacity(pixels.len()), 0);
        for (y, &row) in pixels.iter().enumerate() {
            let mut neighbours = earlier.get(y).into_iter().chain(rows.last());
            let same = neighbours.find(|other| ***other == *row).cloned();
            rows.push(same.unwrap_or_else(|| {
                own_pixels += row.len();
                row.into()
            }));
        }
        Self { rows, own_pixels }
    }

    pub fn weight(&self) -> usize {
        self.own_pixels * size_of::<u32>() + size_of_val(&*self.rows)
    }

    /// Whether the two share all their rows.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.rows.len() == other.rows.len()
            && (self.rows.iter().zip(&other.rows)).all(|(own, other)| Arc::ptr_eq(own, other))
    }

    pub fn frame(&self) -> Option<Frame> {
        let mut frame = Frame::new(self.rows.first()?.len(), self.rows.len()).ok()?;
        for (y, row) in self.rows.iter().enumerate() {
            frame.row_mut(y).copy_from_slice(row);
        }
        Some(frame)
    }
}
