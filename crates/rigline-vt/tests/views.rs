//! The three views, fed by hand.

use proptest::prelude::*;
use rigline_pty::{Certainty, Modes, Size};
use rigline_vt::{RETAINED, View, Vt};

const SMALL: Size = Size { cols: 10, rows: 3 };

fn fed(size: Size, output: &str) -> Vt {
    let mut vt = Vt::new(size);
    vt.output(output.as_bytes());
    vt
}

fn text(vt: &mut Vt) -> String {
    vt.stream(View::Text).unread().into()
}

/// Everything that can be seen of a terminal.
fn views(vt: &mut Vt) -> impl PartialEq + std::fmt::Debug + use<> {
    let raw = vt.stream(View::Raw).unread().to_owned();
    (
        raw,
        text(vt),
        vt.screen(),
        vt.take_answers(),
        vt.encode(&"up".parse().unwrap()),
    )
}

#[test]
fn the_text_view_keeps_words_and_lines_apart() {
    for (output, expected) in [
        (
            "a\x1b[1;31mb\x1b[0m\x1b]0;title\x07c\x1bP1$r\x1b\\d\x07\r\n",
            "abcd\n",
        ),
        ("10%\r20%\r\r\ndone", "10%\n20%\ndone"),
        ("\x1b[2;1Hone\x1b[3Ctwo\x1b[5;1Hthree", "one   two\nthree"),
        ("\x1b]never ended\nnext", "\nnext"),
        (
            "a line that is wider than the screen",
            "a line that is wider than the screen",
        ),
    ] {
        assert_eq!(text(&mut fed(SMALL, output)), expected);
    }
}

#[test]
fn a_wrapped_line_is_whole_again_on_the_screen() {
    let screen = fed(SMALL, "123456789 abc日本語です\r\n").screen();
    assert_eq!(screen.text(), "abc日本語\nです");
    assert_eq!(screen.unwrapped(), "abc日本語です");
    assert_eq!(
        fed(SMALL, "123456789 abc").screen().unwrapped(),
        "123456789 abc"
    );
}

#[test]
fn queries_are_answered() {
    for (query, answer) in [
        ("ab\r\nc\x1b[6n", "\x1b[2;2R"),
        ("\x1b[c", "\x1b[?6c"),
        ("\x1b[18t", "\x1b[8;3;10t"),
        ("\x1b[14t", "\x1b[4;72;120t"),
        ("\x1b]11;?\x07", "\x1b]11;rgb:0000/0000/0000\x07"),
        ("\x1b]4;196;?\x1b\\", "\x1b]4;196;rgb:ffff/0000/0000\x1b\\"),
        ("\x1b[?2026h\x1b[5n", "\x1b[0n"),
    ] {
        assert_eq!(
            fed(SMALL, query).take_answers(),
            answer.as_bytes(),
            "{query:?}"
        );
    }
}

#[test]
fn the_picture_has_the_screens_colours_and_shapes() {
    let file = fed(SMALL, "\x1b[?25l\x1b[31m█\x1b[44m \x1b[0m─").png();
    let mut reader = png::Decoder::new(std::io::Cursor::new(file))
        .read_info()
        .unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut pixels).unwrap();
    assert_eq!((frame.width, frame.height), (120, 72));
    let pixel = |x: usize, y: usize| &pixels[(y * 120 + x) * 3..][..3];
    assert_eq!(
        [pixel(6, 12), pixel(18, 12), pixel(30, 2)],
        [[205, 0, 0], [59, 110, 234], [0; 3]]
    );
    assert!((0..24).any(|y| (24..36).all(|x| pixel(x, y) == [229; 3])));
}

#[test]
fn endless_output_is_bounded_and_the_loss_is_known() {
    let mut vt = Vt::new(SMALL);
    let block = "x".repeat(1 << 20);
    for _ in 0..3 * RETAINED / block.len() {
        vt.output(block.as_bytes());
        vt.trim();
    }
    for view in [View::Raw, View::Text] {
        let stream = vt.stream(view);
        assert!((RETAINED..2 * RETAINED).contains(&stream.unread().len()));
        assert_eq!(
            stream.dropped() as usize + stream.unread().len(),
            3 * RETAINED
        );
        stream.take_all();
        assert_eq!(stream.dropped(), 0);
    }
}

#[test]
fn combining_marks_do_not_pile_up_for_ever() {
    let mut vt = fed(SMALL, &format!("e{}", "\u{301}".repeat(1 << 20)));
    assert!(vt.screen().text().len() < 100);
}

#[test]
fn echo_that_never_comes_eats_nothing_later() {
    let mut vt = Vt::new(SMALL);
    vt.typed(b"lost\r", Some(Modes::COOKED));
    vt.output(b"lo");
    vt.waiting(Certainty::Known);
    vt.output(b"st\r\n");
    assert_eq!(text(&mut vt), "lost\n");
}

#[test]
fn a_signal_may_wipe_out_earlier_echo() {
    let mut vt = Vt::new(SMALL);
    vt.typed(b"abc\x03", Some(Modes::COOKED));
    vt.output(b"^Cabc");
    assert_eq!(text(&mut vt), "abc");
}

#[test]
fn on_a_serial_line_echo_is_removed_only_if_it_comes() {
    for (prompt, line, output, expected) in [
        ("# ", "ls\r", "ls\r\nls\r\n", "# \nls\n"),
        (
            "# ",
            "ls\r",
            "[ 1.5] eth0 up\r\nls\r\nbin\r\n",
            "# \n[ 1.5] eth0 up\nbin\n",
        ),
        ("Password: ", "root\r", "\r\nroot\r\n", "Password: \nroot\n"),
    ] {
        let mut vt = fed(SMALL, prompt);
        vt.typed(line.as_bytes(), None);
        vt.output(output.as_bytes());
        assert_eq!(text(&mut vt), expected);
    }
}

#[test]
fn an_editor_that_redraws_in_colour_after_every_key_leaves_no_trace() {
    let mut vt = fed(Size::default(), "\x1b[?2004h>>> ");
    let line = "print(6 * 7)";
    vt.typed(
        format!("{line}\r").as_bytes(),
        Some(Modes {
            canonical: false,
            echo: false,
            ..Modes::COOKED
        }),
    );
    for end in 1..=line.len() {
        vt.output(
            format!(
                "\r\x1b[K\x1b[35m>>> \x1b[36m{}\x1b[90mhint\x1b[4D",
                &line[..end]
            )
            .as_bytes(),
        );
    }
    vt.output(b"\r\n\x1b[?2004l42\r\n");
    assert_eq!(text(&mut vt), ">>> \n42\n");
}

#[test]
fn a_prompt_with_room_for_a_menu_below_it_is_still_a_prompt() {
    let mut vt = fed(
        Size::default(),
        "\x1b[?2004hIn [1]: \r\n\r\n \x08\x1b[2A\x1b[8C",
    );
    vt.stream(View::Text).take_all();
    vt.typed(
        b"6*7\r",
        Some(Modes {
            canonical: false,
            echo: false,
            ..Modes::COOKED
        }),
    );
    vt.output(b"\x1b[8D\x1b[JIn [1]: 6*7\x1b[11D\r\r\n\x1b[J\x1b[?2004lOut[1]: 42\r\n");
    assert_eq!(text(&mut vt), "\nOut[1]: 42\n");
}

#[rustfmt::skip]
const PLAIN: &[&str] = &[
    "a", "ab", "$ ", " ", "€", "日", "é", "\r\n", "\r\n", "\r\n", "\r", "\n", "\t", "\x08", "^C",
    "\x1b[31m", "\x1b[44m", "\x1b[0m", "\x1b[K", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
];
#[rustfmt::skip]
const FANCY: &[&str] = &[
    "\x1b[6n", "\x1b[2;2H", "\x1b[A", "\x1b[2C", "\x1b[?1h", "\x1b[?1049h", "\x1b[?1049l", "\x1b[1;2r",
    "\x1b[?6h", "\x1b[?7l", "\x1b[4h", "\x1bH", "\x1b[3g", "\x1b)0", "\x0e", "\x0f", "\x1b7", "\x1b8",
    "\x1b]0;t\x07", "\x1b]4;1;#123456\x07", "\x1b[?2004h", "\x1b[?2004l", "\x1b", "\x1b[", "\x1b]",
];

fn output_of(parts: Vec<&'static str>, most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(parts), 0..most).prop_map(|parts| parts.concat())
}

fn any_output() -> impl Strategy<Value = String> {
    output_of([PLAIN, FANCY].concat(), 30)
}

fn any_modes() -> impl Strategy<Value = Option<Modes>> {
    let modes = |(canonical, echo)| Modes {
        canonical,
        echo,
        ..Modes::COOKED
    };
    prop::option::of(any::<(bool, bool)>().prop_map(modes))
}

proptest! {
    #[test]
    fn no_view_depends_on_where_reads_were_cut(
        turns in prop::collection::vec(("(a|b|€|\r|\t|\x7f|\x03){0,5}", any_modes(), any_output()), 1..4),
        size in 1..8usize,
    ) {
        let [whole, cut] = [usize::MAX, size].map(|size| {
            let mut vt = Vt::new(SMALL);
            for (keys, modes, output) in &turns {
                vt.typed(keys.as_bytes(), *modes);
                output.as_bytes().chunks(size).for_each(|piece| vt.output(piece));
                vt.waiting(Certainty::Known);
            }
            views(&mut vt)
        });
        prop_assert_eq!(whole, cut);
    }

    #[test]
    fn only_the_kernels_echo_is_removed(line in "[ab€]{0,4}", before in "[ab€\n]{0,6}\n", after in "[ab€\n]{0,6}") {
        let mut vt = Vt::new(SMALL);
        vt.typed(format!("x{line}\r").as_bytes(), Some(Modes::COOKED));
        vt.output(format!("{before}x{line}\r\nx{line}\r\n{after}").as_bytes());
        prop_assert_eq!(text(&mut vt), format!("{before}x{line}\n{after}"));
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(100))]

    #[test]
    fn a_restored_terminal_goes_on_as_the_original(before in any_output(), after in any_output()) {
        let mut original = fed(SMALL, &before);
        original.take_answers();
        let mut saved_from = fed(SMALL, &before);
        saved_from.take_answers();
        let mut restored = Vt::from(&saved_from.save());
        let [expected, others @ ..] = [&mut original, &mut saved_from, &mut restored].map(|vt| {
            vt.output(after.as_bytes());
            (views(vt), vt.png())
        });
        prop_assert!(others.iter().all(|other| *other == expected), "{:?}\n{:?}", expected.0, others[1].0);
    }

    #[test]
    fn skipping_what_scrolls_off_changes_nothing(flood in output_of(PLAIN.into(), 150), tail in 0..300usize) {
        let flood = flood + "\r\n" + &"0123456".repeat(50)[..tail];
        let mut watched = Vt::new(SMALL);
        for byte in flood.bytes() {
            watched.output(&[byte]);
            watched.resize(SMALL);
        }
        let mut skipped = fed(SMALL, &flood);
        prop_assert_eq!(watched.screen(), skipped.screen());
        prop_assert!(watched.png() == skipped.png());
    }
}
