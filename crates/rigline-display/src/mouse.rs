//! Moves, clicks and drags.

use std::str::FromStr;
use std::time::Duration;

use rigline_vision::{Frame, Match};
use rigline_wait::Deadline;

use crate::{Display, DisplayError, rfb};

/// A guest that polls its mouse misses a shorter click.
const CLICK_HOLD: Duration = Duration::from_millis(60);

const DRAG_STEPS: usize = 8;

/// Between the steps of a drag, and between arriving at a target and pressing it.
const STEP_TIME: Duration = Duration::from_millis(30);

/// A mouse button. It parses from `left`, `middle` or `right`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Button {
    Left = 1,
    Middle = 2,
    Right = 4,
}

impl Display {
    /// Moves the mouse to a pixel.
    pub fn mouse_move(&self, x: i64, y: i64, deadline: &Deadline) -> Result<(), DisplayError> {
        let to = point(x, y, &self.screenshot(deadline)?)?;
        self.gesture(|_| vec![(to, 0, Duration::ZERO)], deadline)
    }

    /// Clicks where the mouse was last moved to, at first the top left corner.
    pub fn mouse_click(&self, button: Button, deadline: &Deadline) -> Result<(), DisplayError> {
        self.gesture(|at| click(at, button), deadline)
    }

    /// Moves the mouse to a pixel and clicks there.
    pub fn click_at(
        &self,
        x: i64,
        y: i64,
        button: Button,
        deadline: &Deadline,
    ) -> Result<(), DisplayError> {
        let at = point(x, y, &self.screenshot(deadline)?)?;
        self.gesture(|_| click(at, button), deadline)
    }

    /// Drags from one pixel to another with the left button.
    pub fn mouse_drag(
        &self,
        from: (i64, i64),
        to: (i64, i64),
        deadline: &Deadline,
    ) -> Result<(), DisplayError> {
        let frame = self.screenshot(deadline)?;
        let (from, to) = (point(from.0, from.1, &frame)?, point(to.0, to.1, &frame)?);
        let held = (0..=DRAG_STEPS).map(|step| {
            let between =
                |from: usize, to: usize| (from * (DRAG_STEPS - step) + to * step) / DRAG_STEPS;
            (
                (between(from.0, to.0), between(from.1, to.1)),
                Button::Left as u8,
                STEP_TIME,
            )
        });
        let steps = [(from, 0, STEP_TIME)]
            .into_iter()
            .chain(held)
            .chain([(to, 0, Duration::ZERO)]);
        self.gesture(|_| steps.collect(), deadline)
    }

    pub(crate) fn click_match(
        &self,
        found: Match,
        deadline: &Deadline,
    ) -> Result<Match, DisplayError> {
        self.gesture(|_| click(found.rect.centre(), Button::Left), deadline)?;
        Ok(found)
    }

    /// Moves the mouse to the right edge if it is where a click or a move left it, since its arrow
    /// may hide the next target. A mouse that was never moved stays, as does one that is there.
    pub(crate) fn step_aside(
        &self,
        frame: &Frame,
        deadline: &Deadline,
    ) -> Result<(), DisplayError> {
        let edge = frame.width() - 1;
        self.gesture(
            |(x, y)| {
                Vec::from_iter((x != edge && (x, y) != (0, 0)).then_some((
                    (edge, y),
                    0,
                    Duration::ZERO,
                )))
            },
            deadline,
        )
    }

    /// Plays the steps that `plan` makes from the mouse's place. A gesture is short, and is never
    /// cut off with a button down.
    fn gesture(
        &self,
        plan: impl FnOnce((usize, usize)) -> Vec<Step>,
        deadline: &Deadline,
    ) -> Result<(), DisplayError> {
        let mut pointer = self.pointer.lock();
        for (at, buttons, rest) in plan(*pointer) {
            self.link.send(&rfb::pointer(at, buttons), deadline)?;
            *pointer = at;
            std::thread::sleep(rest);
        }
        Ok(())
    }
}

/// A place, the buttons that are down, and the rest that follows.
type Step = ((usize, usize), u8, Duration);

fn click(at: (usize, usize), button: Button) -> Vec<Step> {
    vec![
        (at, 0, STEP_TIME),
        (at, button as u8, CLICK_HOLD),
        (at, 0, Duration::ZERO),
    ]
}

fn point(x: i64, y: i64, frame: &Frame) -> Result<(usize, usize), DisplayError> {
    let screen = frame.bounds();
    let point = usize::try_from(x).ok().zip(usize::try_from(y).ok());
    point
        .filter(|&point| screen.contains(point))
        .ok_or(DisplayError::PointOffScreen { x, y, screen })
}

impl FromStr for Button {
    type Err = DisplayError;

    fn from_str(name: &str) -> Result<Self, DisplayError> {
        match name.to_ascii_lowercase().as_str() {
            "left" => Ok(Self::Left),
            "middle" => Ok(Self::Middle),
            "right" => Ok(Self::Right),
            _ => Err(DisplayError::UnknownButton(name.into())),
        }
    }
}
