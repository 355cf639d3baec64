//! Looks and waits for pictures.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use rigline_vision::{DEFAULT_THRESHOLD, Frame, Match, Rect, Search, Template};
use rigline_wait::Deadline;

use crate::{Display, DisplayError, Seen, check_on_screen, check_region};

/// More than the largest picture takes without compression.
const LARGEST_FILE: u64 = 300 << 20;

/// A reference picture, and its name for messages.
#[derive(Debug, Clone)]
#[allow(missing_docs)]
pub struct Image {
    pub name: String,
    pub template: Template,
}

/// Where to look for an image, and how alike is alike enough.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ImageOptions {
    /// The least score that counts; by default 0.9.
    pub threshold: f64,
    /// The image must lie wholly in it; by default everything.
    pub region: Rect,
}

/// Reads a saved screenshot.
pub fn load_frame(path: &Path) -> Result<Frame, DisplayError> {
    let bytes = read_file(path).map_err(|source| DisplayError::File {
        path: path.into(),
        source,
    })?;
    Frame::from_png(&bytes).map_err(|source| DisplayError::Picture {
        path: path.into(),
        source,
    })
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let mut bytes = Vec::with_capacity(file.metadata()?.len().min(LARGEST_FILE) as usize + 1);
    file.take(LARGEST_FILE).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Image {
    /// Reads a PNG file, and names the image by that path.
    pub fn load(path: &Path) -> Result<Self, DisplayError> {
        let template =
            read_file(path).and_then(|bytes| Template::from_png(&bytes).map_err(io::Error::other));
        let template = template.map_err(|source| DisplayError::Reference {
            path: path.into(),
            source,
        })?;
        Ok(Self {
            name: path.display().to_string(),
            template,
        })
    }
}

impl Display {
    /// Looks once for an image.
    pub fn find_image(
        &self,
        image: &Image,
        options: ImageOptions,
        deadline: &Deadline,
    ) -> Result<Option<Match>, DisplayError> {
        options.check(image)?;
        let frame = self.screenshot(deadline)?;
        check_on_screen(options.region, &frame)?;
        let found = (image.template).find(&frame, options.region, options.threshold);
        Ok(found.inspect(|found| self.sight(&frame, true, || Some(found.rect))))
    }

    /// Waits until an image is on the screen.
    pub fn wait_for_image(
        &self,
        image: &Image,
        options: ImageOptions,
        deadline: &Deadline,
    ) -> Result<Match, DisplayError> {
        Ok(self
            .wait_for_any_image(std::slice::from_ref(image), options, deadline)?
            .1)
    }

    /// Waits until one of the images is on the screen, and gives the first such with its index.
    pub fn wait_for_any_image(
        &self,
        images: &[Image],
        options: ImageOptions,
        deadline: &Deadline,
    ) -> Result<(usize, Match), DisplayError> {
        self.follow_images(images, options, "", deadline, |_, found| found)
    }

    /// Waits until an image is not on the screen.
    pub fn wait_for_image_gone(
        &self,
        image: &Image,
        options: ImageOptions,
        deadline: &Deadline,
    ) -> Result<(), DisplayError> {
        let is_in_view = |frame: &Frame| options.region.intersection(frame.bounds()).is_some();
        self.follow_images(
            std::slice::from_ref(image),
            options,
            " to go",
            deadline,
            |frame, found| (found.is_none() && is_in_view(frame)).then_some(()),
        )
    }

    /// Waits for an image, and clicks its middle with the left button. If the image is not there at
    /// first, the mouse moves aside, in case its arrow hides it.
    pub fn click_image(
        &self,
        image: &Image,
        options: ImageOptions,
        deadline: &Deadline,
    ) -> Result<Match, DisplayError> {
        let (_, found) = self.follow_images(
            std::slice::from_ref(image),
            options,
            "",
            deadline,
            |frame, found| match found {
                Some(found) => Some(Ok(found)),
                None => self.step_aside(frame, deadline).err().map(Err),
            },
        )??;
        self.click_match(found, deadline)
    }

    fn follow_images<T>(
        &self,
        images: &[Image],
        options: ImageOptions,
        goal: &str,
        deadline: &Deadline,
        judge: impl Fn(&Frame, Option<(usize, Match)>) -> Option<T>,
    ) -> Result<T, DisplayError> {
        if images.is_empty() {
            return Err(DisplayError::NoImages);
        }
        images.iter().try_for_each(|image| options.check(image))?;
        let mut searches: Vec<_> = images
            .iter()
            .map(|image| Search::new(&image.template, options.region, options.threshold))
            .collect();
        let mut screen = self.link.follow(deadline)?;
        check_on_screen(options.region, &screen.frame)?;
        loop {
            let found = searches
                .iter_mut()
                .enumerate()
                .find_map(|(index, search)| Some((index, search.find(&screen.frame)?)));
            let place = found.as_ref().map(|(_, found)| found.rect);
            if let Some(value) = judge(&screen.frame, found) {
                self.sight(&screen.frame, true, || place);
                return Ok(value);
            }
            if let Err(error) = screen.advance(deadline) {
                let names: Vec<String> = images.iter().map(|image| image.name.clone()).collect();
                let bests: Vec<_> = (images.iter())
                    .map(|image| image.template.best(&screen.frame, options.region))
                    .collect();
                self.sight(&screen.frame, false, || {
                    let by_score = |a: &&Match, b: &&Match| a.score.total_cmp(&b.score);
                    Some(bests.iter().flatten().max_by(by_score)?.rect)
                });
                let wanted = format!("{names:?}{goal}");
                return Err(error.or_miss(wanted, screen.frame.clone(), || {
                    Seen::Images(names.into_iter().zip(bests).collect())
                }));
            }
        }
    }
}

impl ImageOptions {
    fn check(self, image: &Image) -> Result<(), DisplayError> {
        check_region(self.region)?;
        let size = image.template.size();
        if !(-1.0..=1.0).contains(&self.threshold) {
            Err(DisplayError::Threshold(self.threshold))
        } else if self.region.width < size.0 || self.region.height < size.1 {
            Err(DisplayError::RegionTooSmall {
                region: self.region,
                name: image.name.clone(),
                size,
            })
        } else {
            Ok(())
        }
    }
}

impl Default for ImageOptions {
    fn default() -> Self {
        Self {
            threshold: DEFAULT_THRESHOLD,
            region: Rect::EVERYTHING,
        }
    }
}
