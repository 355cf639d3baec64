//! Shows the journal what a machine's commands, terminals and display show.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rigline_display::{Display, Frame, Rect};
use rigline_report::{Camera, Evidence, Live, Mark, Pixels, Shot};
use rigline_terminal::Terminal;

use super::Machine;
use crate::{ErrorKind, Output};

impl Machine {
    pub(super) fn show_console_and_display(&self) {
        if let Ok(console) = self.console() {
            self.show_terminal(&console, true);
        }
        if let Ok(display) = self.display() {
            self.engine.journal().evidence(|| {
                display.take_sighting();
                let camera = DisplayCamera {
                    display: Arc::downgrade(&display),
                    last: Mutex::default(),
                };
                Evidence::Display {
                    machine: self.name().into(),
                    camera: Live(Arc::new(camera)),
                }
            });
        }
    }

    pub(super) fn show_terminal(&self, terminal: &Terminal, is_console: bool) {
        self.engine.journal().evidence(|| Evidence::Terminal {
            machine: self.name().into(),
            is_console,
            tape: terminal.record(),
        });
    }

    pub(super) fn show_output(&self, result: &Result<Output, ErrorKind>) {
        let (exit, printed) = match result {
            Ok(output) => (Some(&output.ending.exit), &output.printed),
            Err(ErrorKind::Killed { partial, .. }) => (None, partial),
            Err(_) => return,
        };
        let journal = self.engine.journal();
        journal.evidence(|| Evidence::Command {
            ending: exit.map_or_else(|| "was stopped".into(), ToString::to_string),
            stdout: journal.excerpt(&printed.stdout),
            stderr: journal.excerpt(&printed.stderr),
        });
    }
}

/// Never asks QEMU for a frame, so it costs a machine whose display is not used nothing.
struct DisplayCamera {
    display: Weak<Display>,
    last: Mutex<Option<Frame>>,
}

impl Camera for DisplayCamera {
    fn shoot(&self) -> Option<Shot> {
        let (display, mut last) = (self.display.upgrade()?, self.last.lock());
        let (frame, mark) = match display.take_sighting() {
            Some(sighting) => {
                let Rect {
                    x,
                    y,
                    width,
                    height,
                } = sighting.rect;
                let mark = Mark {
                    rect: [x, y, width, height],
                    is_match: sighting.is_match,
                };
                (sighting.frame, Some(mark))
            }
            None => {
                // Pixels that are shared are never drawn on, so the same address is the same picture.
                let is_old = |frame: &Frame| {
                    (last.as_ref()).is_some_and(|last| std::ptr::eq(last.row(0), frame.row(0)))
                };
                (display.last_frame().filter(|frame| !is_old(frame))?, None)
            }
        };
        let pixels = Box::new(FramePixels(last.insert(frame).clone()));
        Some(Shot { pixels, mark })
    }

    fn is_gone(&self) -> bool {
        self.display.strong_count() == 0
    }
}

struct FramePixels(Frame);

impl Pixels for FramePixels {
    fn rows(&self) -> Vec<&[u32]> {
        (0..self.0.height()).map(|y| self.0.row(y)).collect()
    }
}
