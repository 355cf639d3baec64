//! `rigline vision`: what a script would see in a saved picture.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};
use rigline::display::{DEFAULT_THRESHOLD, Image, Reader, Rect, load_frame};
use rigline::report::Outcome;

use super::{Failure, interrupt, say};

#[derive(Args)]
pub struct Vision {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Print the text in a PNG
    Text {
        /// The screenshot
        screen: PathBuf,
    },
    /// Print `x y score` for the top left corner of a picture in another; exit 1 if it is absent
    Find {
        /// The screenshot
        screen: PathBuf,
        /// The picture to look for
        target: PathBuf,
        /// The least score that counts
        #[arg(long, default_value_t = DEFAULT_THRESHOLD)]
        threshold: f64,
    },
}

impl Vision {
    pub fn run(self) -> Result<u8, Failure> {
        match self.action {
            Action::Text { screen } => {
                let frame = load_frame(&screen).map_err(Failure::usage)?;
                let deadline = interrupt::on_signals().deadline(Duration::MAX);
                let reading = Reader::default().read(&frame, Rect::EVERYTHING, &deadline);
                say(reading.map_err(Failure::other)?.text());
            }
            Action::Find {
                screen,
                target,
                threshold,
            } => {
                let frame = load_frame(&screen).map_err(Failure::usage)?;
                let image = Image::load(&target).map_err(Failure::usage)?;
                let (width, height) = image.template.size();
                if width > frame.width() || height > frame.height() {
                    return Err(Failure::other("not found; it is larger than the screen"));
                }
                let found = image.template.find(&frame, Rect::EVERYTHING, threshold);
                let found = found.ok_or_else(|| {
                    Failure::other("not found; `--threshold=-1` shows the closest place")
                })?;
                let Rect { x, y, .. } = found.rect;
                say(format_args!("{x} {y} {:.4}", found.score));
            }
        }
        Ok(Outcome::Passed.exit_code())
    }
}
