//! The methods of `Machine` that use its keyboard, mouse and screen.

use std::fmt::Display as Text;

use rigline_display::{
    self as display, Button, Display, DisplayError, Image, ImageOptions, Pattern, Rect,
};
use rigline_report::Diagnostic;
use rigline_wscript::{Call, Host};

use super::context::{Answer, milliseconds, plain, reworded};
use super::machine::Guest;
use super::records::Match;
use crate::steps::explain_miss;

const ALL: Rect = Rect::EVERYTHING;

pub(super) fn register(host: &mut Host) {
    keyboard(host);
    mouse(host);
    pictures(host);
    texts(host);
}

fn keyboard(host: &mut Host) {
    host.method(
        "send_keys",
        ["chord"],
        "Presses keys together, as in `enter` or `ctrl-alt-del`.",
        |call: &mut Call, guest: &Guest, chord: String| {
            guest.on_screen(call, "send-keys", &chord, |display| {
                display.press(&chord, &guest.cx.soon())
            })
        },
    );
    host.method(
        "type_text",
        ["text"],
        "Types printable ASCII, `\\n` and `\\t` on a US layout, as fast as the guest takes them.",
        |call: &mut Call, guest: &Guest, text: String| {
            guest.on_screen(call, "type", &text, |display| {
                display.type_text(&text, &guest.cx.soon())
            })
        },
    );
    host.method(
        "type_text_paced",
        ["text", "delay_ms"],
        "Like `type_text`, with at least this delay between characters.",
        |call: &mut Call, guest: &Guest, text: String, delay: i64| {
            guest.on_screen(call, "type", &text, |display| {
                display.type_text_paced(&text, milliseconds(delay), &guest.cx.soon())
            })
        },
    );
}

fn mouse(host: &mut Host) {
    host.method(
        "mouse_move",
        ["x", "y"],
        "Moves the mouse to a pixel.",
        |call: &mut Call, guest: &Guest, x: i64, y: i64| {
            let moved = guest.on_screen(call, "mouse-move", format_args!("{x},{y}"), |display| {
                display.mouse_move(x, y, &guest.cx.soon())
            });
            moved.inspect(|()| *guest.pointer.lock() = (x, y))
        },
    );
    host.method(
        "mouse_click",
        ["button"],
        "Clicks `left`, `middle` or `right` where this handle last put the mouse, at first 0,0.",
        |call: &mut Call, guest: &Guest, button: String| {
            let (x, y) = *guest.pointer.lock();
            guest.on_screen(call, "mouse-click", &button, |display| {
                display.click_at(x, y, button.parse::<Button>()?, &guest.cx.soon())
            })
        },
    );
    host.method(
        "mouse_drag",
        ["x1", "y1", "x2", "y2"],
        "Drags from one pixel to another with the left button.",
        |call: &mut Call, guest: &Guest, x1: i64, y1: i64, x2: i64, y2: i64| {
            let dragged = guest.on_screen(
                call,
                "mouse-drag",
                format_args!("{x1},{y1} to {x2},{y2}"),
                |display| display.mouse_drag((x1, y1), (x2, y2), &guest.cx.soon()),
            );
            dragged.inspect(|()| *guest.pointer.lock() = (x2, y2))
        },
    );
}

fn pictures(host: &mut Host) {
    host.method(
        "screenshot",
        ["path"],
        "Writes the screen to a PNG file, making its folders, and gives the file's path. For `\"\"`
        that is `.vmlab/screenshots/NAME-TIME.png` in the lab's folder.",
        |call: &mut Call, guest: &Guest, path: String| {
            let file = if path.is_empty() {
                guest.lab.screenshot_path(guest.name())
            } else {
                guest.cx.folder().join(path)
            };
            let file = std::path::absolute(&file).unwrap_or(file);
            // A crash handler gets what the machine last showed.
            let is_off = guest.member.state() == crate::State::Stopped;
            if is_off && guest.member.screenshot(&file, &guest.cx.soon()).is_ok() {
                return Ok(file.display().to_string());
            }
            guest.on_screen(call, "screenshot", file.display(), |display| {
                display.save_screenshot(&file, &guest.cx.soon())?;
                Ok(file.display().to_string())
            })
        },
    );
    host.method(
        "find_image",
        ["path"],
        "Looks once for a PNG file's picture, with a threshold of 0.9.",
        |call: &mut Call, guest: &Guest, path: String| {
            guest.on_screen(call, "find-image", &path, |display| {
                let found = display.find_image(
                    &guest.image(&path)?,
                    ImageOptions::default(),
                    &guest.cx.soon(),
                )?;
                Ok(found.map(Match::from))
            })
        },
    );
    host.method(
        "wait_for_image",
        ["path", "timeout_secs"],
        "Waits until a picture is on the screen, with a threshold of 0.9.",
        |call: &mut Call, guest: &Guest, path: String, seconds: i64| {
            guest.wait_for_images(call, &[path], seconds, ImageOptions::default())
        },
    );
    host.method(
        "wait_for_image_opts",
        ["path", "timeout_secs", "threshold", "region"],
        "The same, with a least score and a region: `[x, y, w, h]`, or `[]` for the whole screen.",
        |call: &mut Call,
         guest: &Guest,
         path: String,
         seconds: i64,
         threshold: f64,
         region: Vec<i64>| {
            let region = Rect::from_list(&region).map_err(|error| error.to_string())?;
            guest.wait_for_images(call, &[path], seconds, ImageOptions { threshold, region })
        },
    );
    host.method(
        "wait_for_any",
        ["paths", "timeout_secs"],
        "Waits for one of several pictures. If more are there, the first in the list counts.",
        |call: &mut Call, guest: &Guest, paths: Vec<String>, seconds: i64| {
            guest.wait_for_images(call, &paths, seconds, ImageOptions::default())
        },
    );
}

fn texts(host: &mut Host) {
    host.method(
        "ocr",
        [],
        "Reads the text on the screen.",
        |call: &mut Call, guest: &Guest| guest.read(call, &[]),
    );
    host.method(
        "ocr_region",
        ["region"],
        "Reads the text in `[x, y, w, h]`, or for `[]` on the whole screen.",
        |call: &mut Call, guest: &Guest, region: Vec<i64>| guest.read(call, &region),
    );
    host.method(
        "wait_for_text",
        ["pattern", "timeout_secs"],
        "Waits until a regular expression matches the screen's text. As in vmlab, the match's
        positions are 0; `find_text` gives them.",
        |call: &mut Call, guest: &Guest, pattern: String, seconds: i64| {
            guest.with_pattern(call, "wait-for-text", &pattern, |display, pattern| {
                let found = display.wait_for_text(pattern, ALL, &guest.cx.within(seconds))?;
                Ok(Match::from(display::Match {
                    rect: Rect::new(0, 0, 0, 0),
                    ..found
                }))
            })
        },
    );
    host.method(
        "find_text",
        ["pattern"],
        "Looks once for a regular expression, and says where it matches. Not in vmlab.",
        |call: &mut Call, guest: &Guest, pattern: String| {
            guest.with_pattern(call, "find-text", &pattern, |display, pattern| {
                Ok(display
                    .find_text(pattern, ALL, &guest.cx.soon())?
                    .map(Match::from))
            })
        },
    );
    host.method(
        "click_text",
        ["pattern", "timeout_secs"],
        "Waits for a regular expression, clicks the middle of its match, and says where that is.
        Not in vmlab.",
        |call: &mut Call, guest: &Guest, pattern: String, seconds: i64| {
            let clicked = guest.with_pattern(call, "click-text", &pattern, |display, pattern| {
                display
                    .click_text(pattern, ALL, &guest.cx.within(seconds))
                    .map(Match::from)
            });
            clicked.inspect(|found| *guest.pointer.lock() = (found.cx, found.cy))
        },
    );
}

impl Guest {
    fn read(&self, call: &Call, region: &[i64]) -> Answer<String> {
        let within = Rect::from_list(region).map_err(|error| error.to_string())?;
        self.on_screen(call, "ocr", format_args!("{region:?}"), |display| {
            Ok(display
                .read_text(within, &self.cx.soon())?
                .text()
                .to_owned())
        })
    }

    fn wait_for_images(
        &self,
        call: &Call,
        paths: &[String],
        seconds: i64,
        options: ImageOptions,
    ) -> Answer<Match> {
        self.on_screen(call, "wait-for-image", paths.join(", "), |display| {
            let images = paths
                .iter()
                .map(|path| self.image(path))
                .collect::<Result<Vec<_>, _>>()?;
            let (_, found) =
                display.wait_for_any_image(&images, options, &self.cx.within(seconds))?;
            Ok(found.into())
        })
    }

    /// Errors name it as the script does.
    fn image(&self, path: &str) -> Result<Image, DisplayError> {
        Ok(Image {
            name: path.to_owned(),
            ..Image::load(&self.cx.input(path))?
        })
    }

    fn with_pattern<T>(
        &self,
        call: &Call,
        action: &'static str,
        source: &str,
        work: impl FnOnce(&Display, &Pattern) -> Result<T, DisplayError>,
    ) -> Answer<T> {
        let pattern = Pattern::regex(source).map_err(|error| error.to_string())?;
        self.on_screen(call, action, format_args!("/{source}/"), |display| {
            work(display, &pattern)
        })
    }

    fn on_screen<T>(
        &self,
        call: &Call,
        action: &'static str,
        detail: impl Text,
        work: impl FnOnce(&Display) -> Result<T, DisplayError>,
    ) -> Answer<T> {
        self.cx.record(call, (self.name(), action, detail), || {
            let display = self.machine()?.display().map_err(|error| {
                let evidence = error.diagnostic().hint("Boot it with display=on.");
                reworded(
                    evidence,
                    format!("machine `{}` has no display", self.name()),
                )
            })?;
            work(&display).map_err(|error| self.screen_failed(call, error))
        })
    }

    fn screen_failed(&self, call: &Call, error: DisplayError) -> Diagnostic {
        let name = self.name();
        match error {
            DisplayError::Miss(miss) => {
                let (seconds, wanted) = (miss.limit.as_secs(), &miss.wanted);
                let evidence = explain_miss(&miss, &self.cx.places.locate(&call.place()));
                reworded(
                    evidence,
                    format!("timed out after {seconds}s waiting for {wanted} on {name}"),
                )
            }
            DisplayError::Ended(reason) => {
                plain(format_args!("{name}: not running")).attach("cause", reason)
            }
            other => plain(other),
        }
    }
}
