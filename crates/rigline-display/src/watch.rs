//! Lets a person watch a machine, through a picture file that follows its screen.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rigline_vision::Frame;
use rigline_wait::{Cancel, Deadline};

use crate::{Display, DisplayError};

/// The picture is rewritten no more often than this.
const REST: Duration = Duration::from_millis(100);

/// Keeps a PNG file up to date until it is dropped. The file stays, with the last frame.
#[must_use = "dropping a watch ends it"]
pub struct Watch {
    cancel: Cancel,
    thread: Option<JoinHandle<()>>,
}

impl Display {
    /// Writes the screen to a PNG file, and replaces the file whenever the screen changes, also
    /// after [`Display::reconnect`]. Only its owner may read the file, and it is never half written.
    pub fn watch(&self, path: &Path, deadline: &Deadline) -> Result<Watch, DisplayError> {
        replace(&self.screenshot(deadline)?, path)?;
        let (link, path, cancel) = (Arc::clone(&self.link), path.to_owned(), Cancel::default());
        let forever = cancel.deadline(Duration::MAX);
        let follow = move |forever: &Deadline| -> Result<(), DisplayError> {
            let mut screen = link.follow(forever)?;
            loop {
                replace(&screen.frame, &path)?;
                forever.cancel().sleep(REST)?;
                screen.advance(forever)?;
            }
        };
        // A machine that has ended may be restored, and a full disk may be cleared.
        let thread = thread::spawn(move || {
            while follow(&forever).is_err() && forever.cancel().sleep(REST).is_ok() {}
        });
        Ok(Watch {
            cancel,
            thread: Some(thread),
        })
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.cancel.cancel();
        self.thread.take().map(JoinHandle::join);
    }
}

pub(crate) fn save(frame: &Frame, path: &Path) -> Result<(), DisplayError> {
    in_folder_of(path, |_| fs::write(path, frame.to_png()))
}

fn replace(frame: &Frame, path: &Path) -> Result<(), DisplayError> {
    in_folder_of(path, |folder| {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&frame.to_png())?;
        file.persist(path)?;
        Ok(())
    })
}

fn in_folder_of(
    path: &Path,
    write: impl FnOnce(&Path) -> io::Result<()>,
) -> Result<(), DisplayError> {
    let folder = path.parent().unwrap_or(path);
    let written = fs::create_dir_all(folder).and_then(|()| write(folder));
    written.map_err(|source| DisplayError::File {
        path: path.into(),
        source,
    })
}
