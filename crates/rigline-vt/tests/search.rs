//! A search gives the answer for the whole text, however the text arrives.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use proptest::prelude::*;
use rigline_pty::Size;
use rigline_vt::{Pattern, Progress, Search, View, Vt};

fn regex(source: &str) -> Pattern {
    Pattern::regex(source).unwrap()
}

/// The progress after each piece up to the first match, and the conclusion.
fn search<'a>(
    pattern: &Pattern,
    pieces: impl IntoIterator<Item = &'a [u8]>,
) -> (Progress, Option<u64>) {
    let mut vt = Vt::new(Size { cols: 10, rows: 3 });
    let mut search = Search::new(pattern, vt.stream(View::Raw));
    for piece in pieces {
        vt.output(piece);
        if let Progress::Found(end) = search.advance(vt.stream(View::Raw)) {
            return (Progress::Found(end), Some(end));
        }
    }
    (
        search.advance(vt.stream(View::Raw)),
        search.conclude(vt.stream(View::Raw)),
    )
}

#[test]
fn a_match_is_final_as_soon_as_nothing_can_change_it() {
    use Progress::*;
    for (source, text, progress) in [
        ("ab", "ab", Found(2)),
        (r"\d+\n", "12\n", Found(3)),
        (r"[$#] ", "$ ", Found(2)),
        (r"\bab\b", "ab.", Found(2)),
        (r"\d+", "12", Undecided),
        (r"\d$", "12", Undecided),
        (r"ab\b", "ab", Undecided),
        (r"a.*b", "ab, and", Undecided),
        (r"\d$", "12.", Missing),
    ] {
        assert_eq!(
            search(&regex(source), [text.as_bytes()]).0,
            progress,
            "{source} on {text}"
        );
    }
}

#[test]
fn case_is_ignored_beyond_ascii_and_signs_stay_literal() {
    let finds = |needle, text| Pattern::ignoring_case(needle).unwrap().find(text);
    assert_eq!(finds("ÉtÉ.", "un été."), Some(9));
    assert_eq!(finds("É.", "éa"), None);
    assert_eq!(finds("ok (1)", "OK (1)"), Some(6));
}

#[test]
fn a_bad_pattern_is_refused() {
    assert!(
        Pattern::regex("a(")
            .unwrap_err()
            .to_string()
            .starts_with("bad pattern: ")
    );
}

#[test]
fn a_predicate_is_shown_a_bounded_multiple_of_the_text() {
    let shown = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&shown);
    let pattern = Pattern::predicate("the end", move |text| {
        counter.fetch_add(text.len(), Ordering::Relaxed);
        text.ends_with("end").then_some(text.len())
    });
    let pieces = std::iter::repeat_n(&[b'x'; 1000][..], 1000).chain([&b"end"[..]]);
    assert_eq!(
        search(&pattern, pieces),
        (Progress::Undecided, Some(1_000_003))
    );
    assert!(shown.load(Ordering::Relaxed) < 10_000_000);
}

proptest! {
    #[test]
    fn a_regex_ends_where_it_does_in_the_whole_text(
        source in r"(\(\?m\))?((a|b|é|\.|\[ab\]|\\n|\(a\|ab\)|\(ab\|a\))(\*|\+|\?|\+\?)?|\$|\^|\\b|\|){1,4}",
        text in "[abé \n]{0,10}",
        size in 1..5usize,
    ) {
        let whole = regex_automata::meta::Regex::new(&source).unwrap().find(&text);
        let (_, end) = search(&regex(&source), text.as_bytes().chunks(size));
        let whole = whole.map(|found| found.end() as u64);
        // Beside text that is not ASCII, `\b` is matched without the automaton, which would know
        // that a longer match is still possible.
        if source.contains(r"\b") && !text.is_ascii() {
            prop_assert_eq!(end.is_some(), whole.is_some());
        } else {
            prop_assert_eq!(end, whole);
        }
    }

    #[test]
    fn a_literal_ends_where_it_does_in_the_whole_text(needle in "[ab€]{1,3}", text in "[abAB€]{0,12}", size in 1..5usize) {
        let end_in = |text: &str| text.find(&needle).map(|at| (at + needle.len()) as u64);
        let pieces = || text.as_bytes().chunks(size);
        prop_assert_eq!(search(&Pattern::literal(&needle), pieces()).1, end_in(&text));
        let caseless = Pattern::ignoring_case(&needle).unwrap();
        prop_assert_eq!(search(&caseless, pieces()).1, end_in(&text.to_lowercase()));
    }
}
