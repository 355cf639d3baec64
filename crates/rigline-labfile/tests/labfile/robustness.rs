use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use rigline_labfile::Kind;

use crate::{EVERYTHING, check, file, in_lab, lab, problems};

const PIECES: [&str; 24] = [
    "{",
    "}",
    "[",
    "]",
    "(",
    ")",
    "=",
    ",",
    ":",
    "@",
    "\"",
    "\\",
    "\n",
    "#",
    "<",
    "-",
    "é😀",
    "vm",
    "nic",
    "import",
    "\"db\"",
    "9999999999TiB",
    "true",
    " ",
];

fn last_problem(text: impl AsRef<[u8]>) -> String {
    check(text).problems.pop().unwrap().message
}

#[test]
fn the_form_of_the_text_makes_no_difference() {
    let windows = format!("\u{feff}{}", EVERYTHING.trim_end().replace('\n', "\r\n"));
    assert_eq!(file(&windows), file(EVERYTHING));
    assert_eq!(file(&EVERYTHING.replace("  ", "\t\t")), file(EVERYTHING));
    let broken = EVERYTHING.replace("768MiB", "\"open");
    assert_eq!(
        problems(&check(broken.replace('\n', "\r\n"))),
        problems(&check(&broken))
    );
}

#[test]
fn a_file_past_a_limit_is_refused() {
    let segments = String::from_iter((0..257).map(|n| format!("segment \"s{n}\" {{}}")));
    for (text, limit) in [
        (" ".repeat((8 << 20) + 1), "8388608 bytes in a file"),
        ("a {".repeat(10_000), "32 levels of nesting"),
        (
            format!("a = {}", "[".repeat(10_000)),
            "32 levels of nesting",
        ),
        (in_lab(&"a = 1 ".repeat(1000)), "200 problems in one file"),
        (in_lab(&segments), "256 segments in a lab"),
    ] {
        assert_eq!(
            last_problem(text),
            format!("This is past the limit of {limit}.")
        );
    }
    assert_eq!(
        last_problem(b"lab \xff"),
        "The file is not valid UTF-8 from here on."
    );
}

#[test]
fn a_long_chain_of_dependencies_needs_no_deep_stack() {
    let link = |n| {
        format!(
            "vm \"m{n}\" {{ template = \"default\" depends_on = [\"m{}\"] }}",
            n + 1
        )
    };
    let lab = lab(&(String::from_iter((0..3000).map(link)) + "vm \"m3000\" { net = \"nat\" }"));
    assert_eq!(lab.start_order(&["m0"]).unwrap().len(), 3001);
}

proptest! {
    #[test]
    fn damage_gives_a_model_or_problems_with_places(
        edits in vec((any::<Index>(), 0..12usize, select(&PIECES[..])), 1..5),
    ) {
        let mut text = EVERYTHING.to_owned();
        for (place, length, piece) in edits {
            let start = text.floor_char_boundary(place.index(text.len()));
            text.replace_range(start..text.floor_char_boundary(start + length), piece);
        }
        let report = check(&text);
        prop_assert_eq!(report.file.is_some(), report.problems.is_empty());
        for problem in report.problems {
            let line = problem.location.unwrap().line as usize;
            prop_assert!((1..=text.split('\n').count()).contains(&line));
        }
    }

    #[test]
    fn any_pieces_are_read_to_the_end(pieces in vec(select(&PIECES[..]), 0..60)) {
        prop_assert!(!check(pieces.concat()).problems.is_empty());
    }

    #[test]
    fn any_string_can_be_written(text: String, gap in "[ \t\r\n]{1,3}|(#|//)[^\n]*\n") {
        let escaped = text.replace('\\', "\\\\").replace('"', "\\\"");
        let tokens = ["vm", "\"a\"", "{", "append", "=", &format!("\"{escaped}\""), "}"];
        let Kind::Vm(vm) = lab(&tokens.join(&gap)).machines.remove(0).kind else {
            panic!("not a VM");
        };
        prop_assert_eq!(vm.boot.append, Some(text));
    }
}
