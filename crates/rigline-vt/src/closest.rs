//! Finds the line that came nearest to an expected text.

/// Only this many characters of the text and of each line are compared.
const LONGEST: usize = 300;

/// The line with a part that takes the fewest edits to become `expected`, ignoring case. The last
/// of equals wins. A line that needs two thirds of `expected` changed is not close.
pub fn closest_line<'a>(expected: &str, lines: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let expected: Vec<char> = folded(expected).collect();
    let scored = lines
        .enumerate()
        .map(|(index, line)| (edits(&expected, line), !index, line));
    let (edits, _, line) = scored.min()?;
    (edits * 3 < expected.len() * 2).then_some(line)
}

fn folded(text: &str) -> impl Iterator<Item = char> {
    text.chars().take(LONGEST).flat_map(char::to_lowercase)
}

/// The edit distance from `expected` to the best part of `line`.
fn edits(expected: &[char], line: &str) -> usize {
    let mut column: Vec<usize> = (0..=expected.len()).collect();
    let mut best = expected.len();
    for found in folded(line) {
        let mut diagonal = 0;
        for (row, &wanted) in expected.iter().enumerate() {
            let replaced = diagonal + usize::from(wanted != found);
            diagonal = column[row + 1];
            column[row + 1] = replaced.min(diagonal + 1).min(column[row] + 1);
        }
        best = best.min(column[expected.len()]);
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_near_miss_inside_a_long_line_beats_a_short_stranger() {
        let lines = ["server", "12:00:01 INFO the Server stated on port 80", "$ "];
        assert_eq!(
            closest_line("server started", lines.into_iter()),
            Some(lines[1])
        );
        assert_eq!(closest_line("xyzzy", lines.into_iter()), None);
    }
}
