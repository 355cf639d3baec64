//! Reading screens that are drawn here, and finding text in what was read.

use std::io::Write;

use proptest::collection::vec;
use proptest::prelude::*;
use rigline_vision::{Font, FontError, Fonts, Frame, Pattern, Reading, Rect};

const WHITE: u32 = 0xff_ffff;

fn fill(frame: &mut Frame, rect: Rect, colour: u32) {
    rect.rows()
        .for_each(|y| frame.row_mut(y)[rect.columns()].fill(colour));
}

/// Draws in Unifont, leaving `gap` pixels after each glyph.
fn draw(frame: &mut Frame, (mut left, top): (usize, usize), text: &str, ink: u32, gap: usize) {
    for glyph in text
        .chars()
        .map(|character| unifont::get_glyph(character).unwrap())
    {
        for (x, y) in (0..256)
            .map(|index| (index % 16, index / 16))
            .filter(|&(x, y)| glyph.get_pixel(x, y))
        {
            frame.row_mut(top + y)[left + x] = ink;
        }
        left += glyph.get_width() + gap;
    }
}

fn console(lines: &[&str]) -> Frame {
    let mut frame = Frame::new(240, 80).unwrap();
    lines
        .iter()
        .enumerate()
        .for_each(|(row, line)| draw(&mut frame, (0, row * 16), line, WHITE, 0));
    frame
}

fn read(frame: &Frame) -> Reading {
    Fonts::default().read(frame, Rect::EVERYTHING).reading()
}

/// Unifont's ASCII upside down, as the rows of a font that nothing else knows.
fn strange_rows(code: u8) -> [u8; 16] {
    match unifont::get_glyph(code.into()) {
        Some(unifont::Glyph::Halfwidth(rows)) if code.is_ascii_graphic() => {
            std::array::from_fn(|y| rows[15 - y])
        }
        _ if code == 1 => [0, 0, 0x7e, 0x81, 0xa5, 0x81, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0],
        _ => [if code == 0xdb { 0xff } else { 0 }; 16],
    }
}

fn strange_screen(text: &str) -> Frame {
    let (upright, mut frame) = (console(&[text]), console(&[]));
    (0..16).for_each(|y| frame.row_mut(y + 20).copy_from_slice(upright.row(15 - y)));
    frame
}

fn strange_font_files() -> [Vec<u8>; 4] {
    let table: Vec<u8> = (0..=255).flat_map(strange_rows).collect();
    let psf2_header = [0x864a_b572, 0, 32, 1, 128, 16, 16, 8].map(u32::to_le_bytes);
    let names: Vec<u8> = (0..128).flat_map(|code| [code, 0xff]).collect();
    let mut pf2 = [
        b"FILE\0\0\0\x04PFF2ASCE\0\0\0\x02\0\x0eDESC\0\0\0\x02\0\x02CHIX".as_slice(),
        &(128_u32 * 9).to_be_bytes(),
    ]
    .concat();
    let data = pf2.len() as u32 + 128 * 9;
    pf2.extend((0..128_u32).flat_map(|code| {
        [
            &code.to_be_bytes()[..],
            &[0],
            &(data + code * 26).to_be_bytes(),
        ]
        .concat()
    }));
    pf2.extend((0..128).flat_map(|code| {
        [
            [8_i16, 16, 0, -2, 8].map(i16::to_be_bytes).as_flattened(),
            &strange_rows(code),
        ]
        .concat()
    }));
    [
        [&[0x36, 0x04, 0, 16], &table[..]].concat(),
        [psf2_header.as_flattened(), &table[..128 * 16], &names].concat(),
        [&[0x55; 100], &table[..], &[0xaa; 100]].concat(),
        pf2,
    ]
}

/// A reading of a screen with one unknown line, for which OCR gave these words.
fn recognised(words: &[&str]) -> Reading {
    let glyphs = Fonts::default().read(&strange_screen("gherkin"), Rect::EVERYTHING);
    let row = |(index, word)| {
        format!(
            "5\t1\t1\t1\t1\t1\t{}\t16\t100\t20\t90.5\t{word}\n",
            16 + index * 120
        )
    };
    glyphs.reading_with(
        &glyphs.page().unwrap(),
        &words.iter().enumerate().map(row).collect::<String>(),
    )
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn text_is_read_exactly_anywhere_and_in_any_colours(
        lines in vec(("[!-~][ -~]{0,16}[!-~]", 0..WHITE, 0..WHITE), 1..4),
        (left, top, gap) in (0..8_usize, 0..16_usize, 0..2_usize),
    ) {
        let mut frame = console(&[]);
        let mut expected = vec!["Menu"];
        draw(&mut frame, (left, top), "Menu", WHITE, gap);
        for (row, (text, ink, paper)) in lines.iter().enumerate() {
            let top = top + 16 * (row + 1);
            fill(&mut frame, Rect::new(left, top, 20 * (8 + gap), 16), *paper);
            draw(&mut frame, (left, top), text, *ink, gap);
            expected.push(text);
        }
        let reading = read(&frame);
        prop_assert_eq!(reading.text(), expected.join("\n"));
        prop_assert_eq!(reading.find(&Pattern::literal("enu")).unwrap().rect, Rect::new(left + 8 + gap, top, 3 * (8 + gap), 16));
    }

    #[test]
    fn a_damaged_font_is_refused_or_usable(file in 0..4_usize, damage in vec((0..60_usize, any::<u8>()), 1..4), kept in 0..6000_usize) {
        let mut bytes = strange_font_files()[file].clone();
        damage.into_iter().for_each(|(place, byte)| bytes[place] = byte);
        bytes.truncate(kept);
        let mut fonts = Fonts::default();
        Font::parse(&bytes).into_iter().flatten().for_each(|font| fonts.add(font));
        prop_assert_eq!(fonts.read(&console(&["login:"]), Rect::EVERYTHING).reading(), read(&console(&["login:"])));
    }
}

#[test]
fn a_font_is_taken_from_each_kind_of_file() {
    let frame = strange_screen("Quartz 42 jugs");
    assert!(!read(&frame).is_legible());
    for file in strange_font_files() {
        let mut fonts = Fonts::default();
        Font::parse(&file)
            .unwrap()
            .into_iter()
            .for_each(|font| fonts.add(font));
        let glyphs = fonts.read(&frame, Rect::EVERYTHING);
        assert_eq!(
            (glyphs.reading().text(), glyphs.is_complete()),
            ("Quartz 42 jugs", true)
        );
    }
    assert_eq!(Font::parse(b"not a font").err(), Some(FontError));
}

#[test]
fn a_font_is_taken_from_packed_uefi_firmware() {
    let record = |code| [&[code, 0, 0, 0, 0][..], &strange_rows(code), &[0]].concat();
    let volume = [
        vec![7; 999],
        (b' '..=b'~').flat_map(record).collect(),
        vec![0; 99],
    ]
    .concat();
    let mut firmware = [
        &[0; 40][..],
        b"_FVH",
        b"\x98\x58\x4e\xee\x14\x39\x59\x42\x9d\x6e\xdc\x7b\xd7\x94\x03\xcf",
        &[0; 4],
    ]
    .concat();
    let options = lzma_rust2::LzmaOptions::with_preset(0);
    let mut packer = lzma_rust2::LzmaWriter::new_use_header(&mut firmware, &options, None).unwrap();
    packer.write_all(&volume).unwrap();
    packer.finish().unwrap();

    let mut fonts = Fonts::default();
    fonts.add(Font::parse(&firmware).unwrap().remove(0));
    let reading = fonts
        .read(&strange_screen("Shell> ver"), Rect::EVERYTHING)
        .reading();
    assert_eq!(
        reading.find(&Pattern::literal("ver")).unwrap().rect,
        Rect::new(56, 18, 24, 19)
    );
}

#[test]
fn borders_empty_rows_and_other_scripts_are_kept() {
    let lines = ["┌──┐", "", "  Chinese - 中文", "Russian - Русский", "..."];
    assert_eq!(read(&console(&lines)).text(), lines.join("\n"));
}

#[test]
fn a_cursor_is_not_a_character() {
    for column in [2, 6] {
        let mut frame = console(&["grub> "]);
        fill(&mut frame, Rect::new(column * 8, 14, 8, 2), WHITE);
        assert_eq!(
            (read(&frame).text(), read(&frame).is_legible()),
            ("grub>", true)
        );
    }
}

#[test]
fn text_is_read_on_a_picture() {
    let mut frame = console(&[]);
    for y in 0..frame.height() {
        frame
            .row_mut(y)
            .iter_mut()
            .enumerate()
            .for_each(|(x, pixel)| *pixel = (x * 7 + y * 513) as u32);
    }
    draw(&mut frame, (3, 21), "Advanced options ...", WHITE, 0);
    assert_eq!(read(&frame).text(), "Advanced options ...");
}

#[test]
fn a_region_holds_the_characters_whose_middle_it_holds() {
    let glyphs = Fonts::default().read(&console(&["first", "second"]), Rect::new(0, 18, 21, 99));
    assert_eq!(glyphs.reading().text(), "sec");
}

#[test]
fn console_text_is_matched_strictly_but_across_a_wrap() {
    let reading = read(&console(&["Install   now, or else wait fo", "rever"]));
    let finds = |pattern: Pattern| reading.find(&pattern).map(|found| found.text);
    assert_eq!(
        finds(Pattern::literal("Install now")).unwrap(),
        "Install   now"
    );
    assert_eq!(finds(Pattern::literal("forever")).unwrap(), "fo\nrever");
    assert_eq!(
        finds(Pattern::literal_ignoring_case("ELSE")).unwrap(),
        "else"
    );
    for absent in ["Installnow", "Ins tall", "lnstall", "ELSE"] {
        assert!(reading.lacks(&Pattern::literal(absent)), "{absent}");
    }
    assert_eq!(finds(Pattern::regex("Ins tall").unwrap()), None);
    assert_eq!(
        reading.closest(&Pattern::literal("or else wail")).unwrap(),
        "or else wait"
    );
    assert!(
        Pattern::regex("(")
            .unwrap_err()
            .to_string()
            .starts_with("bad pattern: ")
    );
}

#[test]
fn a_title_that_ocr_read_without_its_spaces_matches() {
    let reading = recognised(&["Selectalanguage", "lnstall"]);
    for pattern in [
        Pattern::literal("Select a language"),
        Pattern::regex(r"Select +a\s[a-z ]anguage").unwrap(),
    ] {
        assert_eq!(reading.find(&pattern).unwrap().text, "Selectalanguage");
    }
    let ink = reading.find(&Pattern::literal("Select")).unwrap().rect;
    assert_eq!(
        reading.find(&Pattern::literal("Install")).unwrap().rect,
        Rect::new(ink.x + 60, ink.y, 50, 10)
    );
}

#[test]
fn nothing_is_absent_from_what_cannot_be_read() {
    let error = Pattern::literal("ERROR");
    assert!(read(&console(&[])).lacks(&error));
    assert!(!read(&strange_screen("ERROR")).lacks(&error));
    assert!(!recognised(&[]).lacks(&error));

    let mut smudged = console(&["disk ERROR"]);
    fill(&mut smudged, Rect::new(58, 1, 3, 9), WHITE);
    let reading = Fonts::default()
        .read(&smudged, Rect::EVERYTHING)
        .reading_without_ocr();
    assert_eq!(reading.text(), "disk ER\u{fffd}OR");
    assert!(!reading.lacks(&error) && reading.lacks(&Pattern::literal("PANIC")));
}

#[test]
fn a_page_is_the_same_for_dark_light_highlighted_and_focused_text() {
    let page = |ink: u32, paper: u32, around: u32| {
        let (shapes, mut frame) = (strange_screen("gherkin"), console(&[]));
        fill(&mut frame, shapes.bounds(), around);
        for y in 18..38 {
            let colours = shapes
                .row(y)
                .iter()
                .map(|&pixel| if pixel == WHITE { ink } else { paper });
            frame
                .row_mut(y)
                .copy_from_slice(&colours.collect::<Vec<_>>());
        }
        if paper != around {
            frame.row_mut(40)[9..99]
                .iter_mut()
                .step_by(2)
                .for_each(|dot| *dot = 0);
        }
        Fonts::default()
            .read(&frame, Rect::EVERYTHING)
            .page()
            .unwrap()
            .to_pgm()
    };
    let plain = page(0, WHITE, WHITE);
    assert!(plain.contains(&0) && plain.ends_with(&[255]));
    assert!(plain == page(WHITE, 0, 0) && plain == page(WHITE, 0x33_66cc, 0xee_eeee));
}
