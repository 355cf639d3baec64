//! A display at a stand-in for QEMU.

mod input;
mod ocr;
mod peer;
mod waits;

use std::time::Duration;

use rigline_display::{Display, DisplayError, Frame, Miss, Reader, Rect};
use rigline_wait::Deadline;

use peer::Peer;

const ALL: Rect = Rect::EVERYTHING;

/// One line of white Unifont on black, each pixel `scale` wide and high. Only scale 1 is console
/// text.
fn screen(text: &str, scale: usize) -> Frame {
    let mut frame = Frame::new(160 * scale, 32 * scale).unwrap();
    let glyphs: Vec<_> = text
        .chars()
        .map(|character| unifont::get_glyph(character).unwrap())
        .collect();
    for y in 0..16 * scale {
        for x in (0..8 * scale * glyphs.len())
            .filter(|x| glyphs[x / scale / 8].get_pixel(x / scale % 8, y / scale))
        {
            frame.row_mut(y)[x] = 0xff_ffff;
        }
    }
    frame
}

/// A console on a machine that has no Tesseract.
fn console(text: &str) -> (Peer, Display) {
    Peer::showing(
        screen(text, 1),
        Reader::with_tesseract("/nonexistent/tesseract"),
    )
}

fn no_time() -> Deadline {
    Deadline::after(Duration::ZERO)
}

fn miss<T: std::fmt::Debug>(result: Result<T, DisplayError>) -> Box<Miss> {
    match result {
        Err(DisplayError::Miss(miss)) => miss,
        other => panic!("expected a miss, got {other:?}"),
    }
}
