//! Waits while OCR is slow, broken or missing. A script stands in for Tesseract.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use rigline_display::{Display, DisplayError, Pattern, Reader};
use rigline_wait::Deadline;
use tempfile::TempDir;

use crate::peer::{Peer, ample};
use crate::{ALL, console, miss, no_time, screen};

/// Writes its process id to `run`, then prints the word that it reads from the pipe `word`.
const SCRIPT: &str = r#"#!/bin/sh
cd "$(dirname "$0")"
echo $$ > run
read word < word || exit 3
printf '5\t1\t1\t1\t1\t1\t16\t16\t80\t20\t95\t%s\n' "$word"
"#;

struct Ocr(TempDir);

impl Ocr {
    fn new() -> (Self, Peer, Display) {
        let folder = tempfile::tempdir().unwrap();
        // A child writes the script, since one that this process had open could not always be run.
        let set_up = r#"mkfifo run word && printf %s "$0" > tesseract && chmod +x tesseract"#;
        assert!(
            Command::new("sh")
                .args(["-c", set_up, SCRIPT])
                .current_dir(&folder)
                .status()
                .unwrap()
                .success()
        );
        let (peer, display) = Peer::showing(
            screen("Loading", 2),
            Reader::with_tesseract(folder.path().join("tesseract")),
        );
        (Self(folder), peer, display)
    }

    /// Blocks until the next run has started, and gives its process id.
    fn started(&self) -> String {
        fs::read_to_string(self.0.path().join("run"))
            .unwrap()
            .trim()
            .into()
    }

    fn answer(&self, word: &str) {
        fs::write(self.0.path().join("word"), word).unwrap();
    }
}

#[test]
fn after_a_stale_frame_the_newest_is_read() {
    let (ocr, peer, display) = Ocr::new();
    let wait = || display.wait_for_text(&Pattern::literal("Ready now"), ALL, &ample());
    let found = peer.during(wait, || {
        ocr.started();
        peer.show(screen("Half way", 2));
        peer.show(screen("Ready now", 2));
        // A screenshot can be answered by the update that was already on its way.
        let (newest, deadline) = (screen("Ready now", 2), ample());
        while display.screenshot(&deadline).unwrap() != newest {
            deadline.slice().unwrap();
        }
        ocr.answer("Loading\n");
        ocr.started();
        ocr.answer("Readynow\n");
    });
    assert_eq!(found.unwrap().text, "Readynow");
    // The script would block if it ran again, so this comes from memory.
    assert_eq!(display.read_text(ALL, &ample()).unwrap().text(), "Readynow");
}

#[test]
fn console_text_does_not_wait_for_ocr_which_is_then_ended() {
    let (ocr, peer, display) = Ocr::new();
    let mut pid = String::new();
    let wait = || display.wait_for_text(&Pattern::literal("login:"), ALL, &ample());
    let found = peer.during(wait, || {
        pid = ocr.started();
        peer.show(screen("login:", 1));
    });
    assert_eq!(found.unwrap().text, "login:");
    let deadline = ample();
    while Path::new("/proc").join(&pid).exists() {
        std::thread::sleep(deadline.slice().unwrap());
    }
}

#[test]
fn ocr_that_never_ends_proves_no_absence_and_keeps_the_deadline() {
    let (_ocr, _, display) = Ocr::new();
    let gone = display.wait_for_text_gone(
        &Pattern::literal("Loading"),
        ALL,
        &Deadline::after(Duration::from_millis(100)),
    );
    assert_eq!(
        miss(gone).seen.to_string(),
        "part of the screen is unread: OCR had not finished\nno text was read"
    );
}

#[test]
fn a_failed_or_missing_tesseract_is_named_at_once() {
    let (ocr, peer, display) = Ocr::new();
    let gone = |display: &Display| {
        display
            .wait_for_text_gone(&Pattern::literal("x"), ALL, &ample())
            .unwrap_err()
    };
    let error = peer.during(
        || gone(&display),
        || {
            ocr.started();
            ocr.answer("");
        },
    );
    assert!(
        error
            .to_string()
            .starts_with("Tesseract failed: exit status: 3"),
        "{error}"
    );

    let (peer, display) = console("text");
    assert!(
        display
            .find_text(&Pattern::literal("text"), ALL, &no_time())
            .unwrap()
            .is_some()
    );
    peer.show(screen("picture", 2));
    assert!(matches!(gone(&display), DisplayError::TesseractMissing(_)));
}
