//! Expected output, with wildcards for what varies.

use regex::Regex;

/// `[..]` stands for any part of a line, and a line that is just `...` for any number of lines.
#[track_caller]
pub fn assert_matches(actual: &str, expected: &str) {
    assert!(
        matches(actual, expected),
        "\n--- expected\n{expected}\n--- actual\n{actual}"
    );
}

fn matches(actual: &str, expected: &str) -> bool {
    let lines = expected.lines().map(|line| match line.trim() {
        "..." => r"(?:.*\n)*".to_owned(),
        _ => regex::escape(line).replace(r"\[\.\.\]", ".*") + r"\n",
    });
    let pattern = Regex::new(&format!("^{}$", lines.collect::<String>())).unwrap();
    let whole_lines: String = actual.lines().flat_map(|line| [line, "\n"]).collect();
    pattern.is_match(&whole_lines)
}

#[test]
fn wildcards_cover_only_what_they_stand_for() {
    assert!(matches("a\ntook 3 ms\nb\nc\nd", "a\ntook [..] ms\n...\nd"));
    assert!(matches("a\nd\n", "a\n...\nd\n"));
    assert!(!matches("a\nb\n", "a[..]"));
    assert!(!matches("a\nb\n", "b"));
    assert!(!matches("abc", "a.c"));
    assert!(!matches("a", ""));
}
