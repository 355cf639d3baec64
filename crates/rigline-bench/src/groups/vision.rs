//! Finding pictures and reading console text in saved screens.

use std::fs;

use anyhow::{Context, Result, ensure};
use rigline::display::{DEFAULT_THRESHOLD, Frame, Match, Rect, Template, load_frame};

use super::Group;
use crate::peer::Peer;
use crate::series::{Series, Unit, time};
use crate::table::Target::{AtMost, Ratio};
use crate::{Bench, Table, screens};

pub const GROUP: Group = Group {
    name: "vision",
    needs: &[
        screens::INSTALLER,
        "debian tesseract-ocr",
        "pypi opencv-python-headless==5.1.0.95",
    ],
    run: |bench, table| {
        for target in TARGETS {
            images(bench, table, target)?;
        }
        console_text(bench, table)
    },
};

/// The part of each page that screens are tiled from.
const TILE: Rect = Rect::new(0, 0, 800, 600);

/// Two rows of the first page's list, and a large part of it.
const TARGETS: [Rect; 2] = [Rect::new(20, 272, 160, 40), Rect::new(20, 272, 300, 200)];

/// OpenCV adds up in single precision.
const SCORE_TOLERANCE: f64 = 1e-3;

/// Times the search that waits and `rigline vision find` run, which is given the threshold. It
/// tells no score for an absent picture, so the slower search behind a miss's message is what is
/// compared with OpenCV's answer.
fn images(bench: &Bench, table: &mut Table, target: Rect) -> Result<()> {
    let pages = screens::installer_pages(bench)?;
    let pages = Result::<Vec<_>, _>::from_iter(pages.iter().map(|path| load_frame(path)))?;
    let pages = Vec::from_iter(pages.iter().map(|page| page.crop(TILE)));
    let (home, others) = pages.split_first().context("there is no page")?;
    let picture = home.crop(target).to_png();
    fs::write(bench.path("target.png"), &picture)?;
    let template = Template::from_png(&picture)?;
    let noisy = with_noise(home);
    let mut opencv = Peer::start(Ok(bench.python("opencv_search.py")));
    for (width, height) in [(800, 600), (1920, 1080), (3840, 2160)] {
        for (state, home) in [
            ("exact copy", Some(home)),
            ("with noise", Some(&noisy)),
            ("absent", None),
        ] {
            let screen = tiled(width, height, others, home)?;
            fs::write(bench.path("screen.png"), screen.to_png())?;
            let search = || template.find(&screen, screen.bounds(), DEFAULT_THRESHOLD);
            let best = template.best(&screen, screen.bounds()).context("no room")?;
            ensure!(
                search() == home.map(|_| best.clone()),
                "{state}, yet the best is {best:?}"
            );

            let [mut ours, mut ranking, mut theirs] = Series::several(Unit::Seconds);
            let answer = opencv.request("load screen.png target.png");
            for _ in 0..5 {
                ours.sample(|| time(|| anyhow::Ok(search())));
                ranking.sample(|| time(|| anyhow::Ok(template.best(&screen, screen.bounds()))));
                theirs.sample(|| opencv.ask("time"));
            }
            if let Ok(answer) = answer {
                ours.check(agree(&template, &screen, &best, &answer));
            }
            let size = format!("{}×{} in {width}×{height}", target.width, target.height);
            let row = table.row(
                format!("Image search to the threshold, {size}, {state}"),
                &ours,
            );
            row.against("OpenCV", &theirs).target(Ratio(4.0));
            if home.is_none() {
                let row = table.row(format!("Best score, {size}, {state}"), &ranking);
                row.against("OpenCV", &theirs).target(Ratio(4.0));
            }
        }
    }
    Ok(())
}

/// A search can stop at an exact copy, but not at one whose greys are off by up to seven.
fn with_noise(page: &Frame) -> Frame {
    let mut noisy = page.clone();
    for y in 0..noisy.height() {
        for (x, pixel) in noisy.row_mut(y).iter_mut().enumerate() {
            *pixel ^= 0x01_01_01 * ((x * y + x) % 8) as u32;
        }
    }
    noisy
}

/// A large screen made of pages. `home` takes the last place that is whole.
fn tiled(width: usize, height: usize, pages: &[Frame], home: Option<&Frame>) -> Result<Frame> {
    let mut screen = Frame::new(width, height)?;
    let (page_width, page_height) = (pages[0].width(), pages[0].height());
    let last_whole = (width / page_width - 1, height / page_height - 1);
    for y in 0..height {
        let row = y / page_height;
        for (column, part) in screen.row_mut(y).chunks_mut(page_width).enumerate() {
            let page = home.filter(|_| (column, row) == last_whole);
            let page = page.unwrap_or(&pages[(column + row) % pages.len()]);
            part.copy_from_slice(&page.row(y % page_height)[..part.len()]);
        }
    }
    Ok(screen)
}

/// Pages repeat, so OpenCV may name another place that has exactly the best score.
fn agree(template: &Template, screen: &Frame, best: &Match, answer: &str) -> Result<()> {
    let (x, y, score): (usize, usize, f64) = serde_json::from_str(answer)?;
    let (width, height) = template.size();
    let there = template.best(screen, Rect::new(x, y, width, height));
    let is_same_place = there.is_some_and(|there| there.score == best.score);
    let is_same = is_same_place && (score - best.score).abs() <= SCORE_TOLERANCE;
    ensure!(is_same, "OpenCV found {answer}, and rigline {best:?}");
    Ok(())
}

fn console_text(bench: &Bench, table: &mut Table) -> Result<()> {
    for screens::Console {
        name,
        picture,
        text,
    } in screens::consoles(bench)?
    {
        let readers: [&dyn Fn() -> Result<String>; 2] = [&|| screens::read(&picture), &|| {
            screens::tesseract(bench, &picture)
        }];
        let mut times = Series::several::<2>(Unit::Seconds);
        let mut mistakes = Series::several::<2>(Unit::Count);
        for _ in 0..7 {
            for (read, times) in readers.iter().zip(&mut times) {
                times.sample(|| time(read));
            }
        }
        for (read, mistakes) in readers.iter().zip(&mut mistakes) {
            mistakes.sample(|| Ok(strsim::levenshtein(&plain(&read()?), &plain(&text)) as f64));
        }
        let row = table.row(format!("Reading a {name} console"), &times[0]);
        row.against("Tesseract", &times[1]).target(Ratio(50.0));
        let total = plain(&text).len();
        let row = table.row(format!("Wrong characters of its {total}"), &mistakes[0]);
        row.against("Tesseract", &mistakes[1]).target(AtMost(0.0));
    }
    Ok(())
}

/// Tesseract does not keep the layout, so it is not held against it.
fn plain(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}
