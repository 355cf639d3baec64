//! Image search against a search that tries every place.

use proptest::collection::vec;
use proptest::prelude::*;
use rigline_vision::{Frame, PictureError, Rect, Search, Template};

/// A grey picture. `None` is transparent.
type Greys = Vec<Vec<Option<u8>>>;

fn png(greys: &Greys) -> Vec<u8> {
    let samples = greys
        .iter()
        .flatten()
        .flat_map(|grey| grey.map_or([77, 0], |grey| [grey, 255]));
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, greys[0].len() as u32, greys.len() as u32);
    encoder.set_color(png::ColorType::GrayscaleAlpha);
    encoder
        .write_header()
        .unwrap()
        .write_image_data(&samples.collect::<Vec<_>>())
        .unwrap();
    bytes
}

fn score(screen: &Frame, template: &Greys, x: usize, y: usize) -> f64 {
    let rows = template
        .iter()
        .zip(y..)
        .flat_map(|(row, y)| row.iter().zip(&screen.row(y)[x..]));
    let pairs: Vec<(f64, f64)> = rows
        .filter_map(|(wanted, seen)| Some((f64::from((*wanted)?), f64::from(seen & 0xff))))
        .collect();
    let mean = |of: &dyn Fn(f64, f64) -> f64| {
        pairs
            .iter()
            .map(|&(wanted, seen)| of(wanted, seen))
            .sum::<f64>()
            / pairs.len() as f64
    };
    let (mean_wanted, mean_seen) = (mean(&|wanted, _| wanted), mean(&|_, seen| seen));
    match (
        mean(&|wanted, _| (wanted - mean_wanted).powi(2)),
        mean(&|_, seen| (seen - mean_seen).powi(2)),
    ) {
        (0.0, _) => 1.0 - mean(&|wanted, seen| (wanted - seen).abs()) / 255.0,
        (_, 0.0) => 0.0,
        (one, other) => {
            mean(&|wanted, seen| (wanted - mean_wanted) * (seen - mean_seen)) / (one * other).sqrt()
        }
    }
}

fn exhaustive(screen: &Frame, template: &Greys) -> (usize, usize, f64) {
    let mut best = (0, 0, -2.0);
    for y in 0..=screen.height() - template.len() {
        for x in 0..=screen.width() - template[0].len() {
            let score = score(screen, template, x, y);
            if score > best.2 + 1e-9 {
                best = (x, y, score);
            }
        }
    }
    best
}

/// A box of noise: its place, its darkest grey, its number of greys and a seed.
type Patch = (Rect, u8, u32, u32);

fn patches(count: std::ops::Range<usize>) -> impl Strategy<Value = Vec<Patch>> {
    let rect = (0..70_usize, 0..40_usize, 1..40_usize, 1..30_usize)
        .prop_map(|(x, y, width, height)| Rect::new(x, y, width, height));
    vec(
        (
            rect,
            any::<u8>(),
            prop::sample::select(&[1, 2, 3, 256][..]),
            any::<u32>(),
        ),
        count,
    )
}

fn paint(frame: &mut Frame, patches: &[Patch]) {
    for &(rect, darkest, greys, mut seed) in patches {
        let Some(rect) = rect.intersection(frame.bounds()) else {
            continue;
        };
        for y in rect.rows() {
            for pixel in &mut frame.row_mut(y)[rect.columns()] {
                seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                *pixel = (u32::from(darkest) + (seed >> 16) % greys) % 256 * 0x01_01_01;
            }
        }
    }
}

fn screen(patches: &[Patch]) -> Frame {
    let mut frame = Frame::new(71, 43).unwrap();
    paint(&mut frame, patches);
    frame
}

fn sizes() -> impl Strategy<Value = (usize, usize)> {
    prop_oneof![
        (1..4_usize, 1..4_usize),
        (1..40_usize, 1..2_usize),
        (1..2_usize, 1..24_usize),
        (4..19_usize, 4..9_usize),
        (7..50_usize, 7..36_usize),
        (66..72_usize, 40..44_usize)
    ]
}

fn thresholds() -> impl Strategy<Value = f64> {
    prop_oneof![Just(-1.0), Just(0.9), Just(1.0), 0.3..1.0]
}

/// A part of `source` that starts in its last patch, or as near as fits.
fn cut(source: &[Patch], (width, height): (usize, usize), holes: u64) -> Greys {
    let (frame, (near, ..)) = (screen(source), source[source.len() - 1]);
    let (left, top) = (
        near.x.min(frame.width() - width),
        near.y.min(frame.height() - height),
    );
    let grey = |x, y| {
        (x + y == 0 || holes >> ((x + 9 * y) % 64) & 1 == 0)
            .then_some(frame.row(top + y)[left + x] as u8)
    };
    (0..height)
        .map(|y| (0..width).map(|x| grey(x, y)).collect())
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(96))]

    #[test]
    fn the_best_place_is_that_of_an_exhaustive_search(
        shown in patches(1..6),
        other in prop::option::of(patches(1..4)),
        size in sizes(),
        holes in prop_oneof![Just(0), any::<u64>()],
    ) {
        let (frame, greys) = (screen(&shown), cut(other.as_ref().unwrap_or(&shown), size, holes));
        let found = Template::from_png(&png(&greys)).unwrap().best(&frame, Rect::EVERYTHING).unwrap();
        let (x, y, score) = exhaustive(&frame, &greys);
        prop_assert_eq!(found.rect, Rect::new(x, y, size.0, size.1));
        prop_assert!((found.score - score).abs() < 1e-9, "{} is not {score}", found.score);
    }

    /// A threshold just below the best score leaves the ceilings no room to be too low.
    #[test]
    fn a_threshold_hides_no_place_that_reaches_it(
        shown in patches(2..9),
        damage in patches(0..3),
        size in (7..68_usize, 7..40_usize),
        threshold in thresholds(),
    ) {
        let (mut frame, greys) = (screen(&shown), cut(&shown, size, 0));
        for (rect, darkest, greys, seed) in damage {
            let scratch = Rect { height: rect.height.min(2), ..rect };
            paint(&mut frame, &[(scratch, darkest, greys, seed)]);
        }
        let template = Template::from_png(&png(&greys)).unwrap();
        let (x, y, score) = exhaustive(&frame, &greys);
        for threshold in [score - 1e-7, score + 1e-7, threshold - 1e-7] {
            let found = template.find(&frame, Rect::EVERYTHING, threshold);
            let wanted = (score >= threshold).then_some(Rect::new(x, y, size.0, size.1));
            prop_assert_eq!(found.as_ref().map(|found| found.rect), wanted);
            prop_assert!(found.is_none_or(|found| (found.score - score).abs() < 1e-9));
        }
    }

    #[test]
    fn a_search_through_frames_equals_a_fresh_one(shown in patches(1..4), changes in patches(1..4), size in sizes(), margin in 0..3_usize, threshold in thresholds()) {
        let template = Template::from_png(&png(&cut(&changes, size, 0))).unwrap();
        let (mut frame, region) = (screen(&shown), Rect::new(margin, margin, 100, 100));
        let mut search = Search::new(&template, region, threshold);
        for change in changes {
            search.find(&frame);
            paint(&mut frame, &[change]);
            prop_assert_eq!(search.find(&frame), template.find(&frame, region, threshold));
        }
    }

    #[test]
    fn a_png_keeps_every_pixel_and_a_cut_one_is_refused(colours in vec(0..1_u32 << 24, 1..30), kept in 0..50_usize) {
        let mut frame = Frame::new(colours.len(), 2).unwrap();
        frame.row_mut(1).copy_from_slice(&colours);
        prop_assert_eq!(&Frame::from_png(&frame.to_png()).unwrap(), &frame);
        prop_assert!(Frame::from_png(&frame.to_png()[..kept]).unwrap_err().to_string().starts_with("not a valid PNG: "));
    }
}

#[test]
fn one_faint_pixel_is_found_beside_loud_noise() {
    let mut frame = Frame::new(300, 150).unwrap();
    paint(
        &mut frame,
        &[
            (Rect::EVERYTHING, 0, 256, 1),
            (Rect::new(150, 60, 120, 70), 254, 1, 0),
        ],
    );
    frame.row_mut(100)[200] = 0xff_ffff;
    let wanted = Rect::new(170, 80, 80, 40);
    let found = Template::from(&frame.crop(wanted))
        .best(&frame, Rect::EVERYTHING)
        .unwrap();
    assert_eq!((found.rect, found.score), (wanted, 1.0));
}

#[test]
fn a_paler_twin_that_comes_first_wins_over_a_copy() {
    let mut frame = Frame::new(200, 90).unwrap();
    let (twin, copy) = (Rect::new(101, 6, 30, 20), Rect::new(10, 50, 30, 20));
    paint(&mut frame, &[(twin, 200, 3, 7), (copy, 20, 3, 7)]);
    let found = Template::from(&frame.crop(copy)).find(&frame, Rect::EVERYTHING, 0.9);
    assert_eq!(found.map(|found| found.rect), Some(twin));
}

#[test]
fn a_picture_is_found_below_a_crowd_of_near_misses() {
    let mut frame = Frame::new(120, 120).unwrap();
    for y in 0..120 {
        let stripe = Rect::new(0, y, 120, 1);
        paint(&mut frame, &[(stripe, y as u8 % 2 * 100, 60, y as u32)]);
    }
    let wanted = Rect::new(70, 97, 24, 20);
    let template = Template::from(&frame.crop(wanted));
    frame.row_mut(100)[80] = 0x50_5050;
    let found = template.find(&frame, Rect::EVERYTHING, 0.9);
    assert_eq!(found.map(|found| found.rect), Some(wanted));
}

#[test]
fn a_png_whose_last_checksum_is_wrong_is_refused() {
    const CLOSING_CHUNK: usize = 12;
    let mut bytes = screen(&[]).to_png();
    *bytes.iter_mut().nth_back(CLOSING_CHUNK).unwrap() ^= 1;
    assert!(Frame::from_png(&bytes).is_err());
}

#[test]
fn what_cannot_be_looked_for_is_named() {
    assert!(matches!(
        Template::from_png(&png(&vec![vec![None]])),
        Err(PictureError::Transparent)
    ));
    assert!(matches!(
        Template::from_png(&png(&vec![vec![Some(1); 9000]])),
        Err(PictureError::Size {
            width: 9000,
            height: 1
        })
    ));
    let frame = screen(&[]);
    assert_eq!(
        Template::from(&frame).best(&frame, Rect::new(1, 0, 500, 500)),
        None
    );
}
