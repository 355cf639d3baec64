//! `rigline.Screen`.

use std::path::{Path, PathBuf};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rigline::Deadline;
use rigline::display::{self, Display, DisplayError, Image, ImageOptions, Pattern, Rect};

use crate::guest::{Handle, USUAL_LIMIT};
use crate::owned::Owned;
use crate::pattern::Wanted;
use crate::wait::limit;

/// Left, top, width and height.
type Region = Option<[i64; 4]>;

type Seen<T> = Result<T, DisplayError>;

/// A machine's display, keyboard and mouse.
///
/// A pattern is a text to find as it is, or a compiled regular expression. A region is
/// `(x, y, width, height)`. A wait raises `OperationTimeoutError`, which says what was seen.
#[pyclass(frozen, module = "rigline")]
pub struct Screen(Owned<Handle>);

/// Where a text or a picture is on the screen, in pixels.
#[pyclass(frozen, get_all, module = "rigline")]
pub struct Match {
    x: usize,
    y: usize,
    width: usize,
    height: usize,
    /// Up to 1 for a picture, and 1 for a text.
    score: f64,
    /// The matched text, which is empty for a picture.
    text: String,
}

#[pymethods]
impl Screen {
    /// Reads the text on the screen.
    #[pyo3(signature = (region = None))]
    fn text(&self, py: Python<'_>, region: Region) -> PyResult<String> {
        let within = rect(region)?;
        self.act(py, ("text", ""), move |it, deadline| {
            Ok(it.read_text(within, deadline)?.text().to_owned())
        })
    }

    /// Looks once for a text.
    #[pyo3(signature = (pattern, *, region = None))]
    fn find_text(
        &self,
        py: Python<'_>,
        pattern: Wanted,
        region: Region,
    ) -> PyResult<Option<Match>> {
        let found = self.on_text(py, "find_text", &pattern, region, None, Display::find_text)?;
        Ok(found.map(Match::from))
    }

    /// Waits until a text is on the screen.
    #[pyo3(signature = (pattern, timeout = 30.0, *, region = None))]
    fn wait_for_text(
        &self,
        py: Python<'_>,
        pattern: Wanted,
        timeout: Option<f64>,
        region: Region,
    ) -> PyResult<Match> {
        (self.on_text(
            py,
            "wait_for_text",
            &pattern,
            region,
            timeout,
            Display::wait_for_text,
        ))
        .map(Match::from)
    }

    /// Waits until a text is not on the screen.
    #[pyo3(signature = (pattern, timeout = 30.0, *, region = None))]
    fn wait_for_text_gone(
        &self,
        py: Python<'_>,
        pattern: Wanted,
        timeout: Option<f64>,
        region: Region,
    ) -> PyResult<()> {
        self.on_text(
            py,
            "wait_for_text_gone",
            &pattern,
            region,
            timeout,
            Display::wait_for_text_gone,
        )
    }

    /// Waits for a text, and clicks its middle.
    #[pyo3(signature = (pattern, timeout = 30.0, *, region = None))]
    fn click_text(
        &self,
        py: Python<'_>,
        pattern: Wanted,
        timeout: Option<f64>,
        region: Region,
    ) -> PyResult<Match> {
        (self.on_text(
            py,
            "click_text",
            &pattern,
            region,
            timeout,
            Display::click_text,
        ))
        .map(Match::from)
    }

    /// Looks once for the picture in a PNG file, whose transparent pixels are ignored.
    #[pyo3(signature = (path, *, threshold = 0.9, region = None))]
    fn find_image(
        &self,
        py: Python<'_>,
        path: PathBuf,
        threshold: f64,
        region: Region,
    ) -> PyResult<Option<Match>> {
        let found = self.on_image(
            py,
            "find_image",
            &path,
            (threshold, region),
            None,
            Display::find_image,
        )?;
        Ok(found.map(Match::from))
    }

    /// Waits until a picture is on the screen.
    #[pyo3(signature = (path, timeout = 30.0, *, threshold = 0.9, region = None))]
    fn wait_for_image(
        &self,
        py: Python<'_>,
        path: PathBuf,
        timeout: Option<f64>,
        threshold: f64,
        region: Region,
    ) -> PyResult<Match> {
        (self.on_image(
            py,
            "wait_for_image",
            &path,
            (threshold, region),
            timeout,
            Display::wait_for_image,
        ))
        .map(Match::from)
    }

    /// Waits until a picture is not on the screen.
    #[pyo3(signature = (path, timeout = 30.0, *, threshold = 0.9, region = None))]
    fn wait_for_image_gone(
        &self,
        py: Python<'_>,
        path: PathBuf,
        timeout: Option<f64>,
        threshold: f64,
        region: Region,
    ) -> PyResult<()> {
        self.on_image(
            py,
            "wait_for_image_gone",
            &path,
            (threshold, region),
            timeout,
            Display::wait_for_image_gone,
        )
    }

    /// Waits for a picture, and clicks its middle.
    #[pyo3(signature = (path, timeout = 30.0, *, threshold = 0.9, region = None))]
    fn click_image(
        &self,
        py: Python<'_>,
        path: PathBuf,
        timeout: Option<f64>,
        threshold: f64,
        region: Region,
    ) -> PyResult<Match> {
        (self.on_image(
            py,
            "click_image",
            &path,
            (threshold, region),
            timeout,
            Display::click_image,
        ))
        .map(Match::from)
    }

    /// Types printable ASCII, newlines and tabs on a US layout, as fast as the guest takes them.
    #[pyo3(name = "type")]
    fn type_text(&self, py: Python<'_>, text: String) -> PyResult<()> {
        self.act(py, ("type", text.clone()), move |it, deadline| {
            it.type_text(&text, deadline)
        })
    }

    /// Presses keys together, such as `enter` or `ctrl-alt-del`.
    fn press(&self, py: Python<'_>, chord: String) -> PyResult<()> {
        self.act(py, ("press", chord.clone()), move |it, deadline| {
            it.press(&chord, deadline)
        })
    }

    /// Moves the mouse to a pixel.
    #[pyo3(name = "move")]
    fn move_mouse(&self, py: Python<'_>, x: i64, y: i64) -> PyResult<()> {
        self.act(py, ("move", format!("{x},{y}")), move |it, deadline| {
            it.mouse_move(x, y, deadline)
        })
    }

    /// Clicks `left`, `middle` or `right` on a pixel.
    #[pyo3(signature = (x, y, button = "left"))]
    fn click(&self, py: Python<'_>, x: i64, y: i64, button: &str) -> PyResult<()> {
        let button = button.to_owned();
        self.act(py, ("click", format!("{x},{y}")), move |it, deadline| {
            it.click_at(x, y, button.parse()?, deadline)
        })
    }

    /// Drags from one `(x, y)` to another with the left button.
    fn drag(&self, py: Python<'_>, start: (i64, i64), end: (i64, i64)) -> PyResult<()> {
        self.act(
            py,
            ("drag", format!("{start:?} to {end:?}")),
            move |it, deadline| it.mouse_drag(start, end, deadline),
        )
    }

    /// Saves the screen as a PNG file.
    fn screenshot(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        self.act(
            py,
            ("screenshot", path.display().to_string()),
            move |it, deadline| it.save_screenshot(&path, deadline),
        )
    }

    fn __repr__(&self) -> PyResult<String> {
        Ok(format!("<Screen of {}>", self.0.get()?.reporter.subject()))
    }
}

impl Screen {
    pub fn new(handle: Handle) -> Self {
        Self(Owned::new(handle))
    }

    fn on_text<T: Send + 'static>(
        &self,
        py: Python<'_>,
        action: &'static str,
        wanted: &Wanted,
        region: Region,
        timeout: Option<f64>,
        look: fn(&Display, &Pattern, Rect, &Deadline) -> Seen<T>,
    ) -> PyResult<T> {
        let pattern = wanted.compile(Pattern::literal, Pattern::regex)?;
        let (within, time) = (rect(region)?, limit(timeout)?);
        self.act(py, (action, pattern.to_string()), move |it, deadline| {
            look(it, &pattern, within, &deadline.cancel().deadline(time))
        })
    }

    fn on_image<T: Send + 'static>(
        &self,
        py: Python<'_>,
        action: &'static str,
        path: &Path,
        (threshold, region): (f64, Region),
        timeout: Option<f64>,
        look: fn(&Display, &Image, ImageOptions, &Deadline) -> Seen<T>,
    ) -> PyResult<T> {
        let (file, region, time) = (path.to_owned(), rect(region)?, limit(timeout)?);
        self.act(py, (action, path.display()), move |it, deadline| {
            let (image, options) = (Image::load(&file)?, ImageOptions { threshold, region });
            look(it, &image, options, &deadline.cancel().deadline(time))
        })
    }

    fn act<T: Send + 'static>(
        &self,
        py: Python<'_>,
        what: (&'static str, impl ToString),
        work: impl FnOnce(&Display, &Deadline) -> Seen<T> + Send + 'static,
    ) -> PyResult<T> {
        let handle = self.0.get()?.clone();
        self.0.get()?.reporter.record(py, what, move |cancel| {
            let deadline = cancel.deadline(USUAL_LIMIT);
            Ok(work(&*handle.machine(&deadline)?.display()?, &deadline)?)
        })
    }
}

#[pymethods]
impl Match {
    /// Its middle, as `(x, y)`.
    #[getter]
    fn center(&self) -> (usize, usize) {
        (self.x + self.width / 2, self.y + self.height / 2)
    }

    fn __repr__(&self) -> String {
        let Self {
            x,
            y,
            width,
            height,
            score,
            text,
        } = self;
        format!("<Match {text:?} at {x},{y}, {width}x{height}, score {score:.3}>")
    }
}

impl From<display::Match> for Match {
    fn from(display::Match { rect, score, text }: display::Match) -> Self {
        let Rect {
            x,
            y,
            width,
            height,
        } = rect;
        Self {
            x,
            y,
            width,
            height,
            score,
            text,
        }
    }
}

fn rect(region: Region) -> PyResult<Rect> {
    let numbers = region.as_ref().map_or(&[][..], |numbers| numbers);
    Rect::from_list(numbers).map_err(|error| PyValueError::new_err(error.to_string()))
}
