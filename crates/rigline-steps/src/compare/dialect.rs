//! Scripts write patterns as .NET reads them. This respells what Rust's engines read otherwise.

/// `source` in Rust's spelling, with `$` as it is.
pub(super) fn respelled(source: &str) -> String {
    respell(source, |_| "$")
}

/// The same, but `$` also matches before a final line feed, as it does in .NET and Perl.
pub(super) fn with_lenient_ends(source: &str) -> String {
    // Where nothing can follow, taking the line feed spares the search a look-ahead.
    respell(source, |rest| match rest.chars().next() {
        None | Some('|' | ')') => r"(?:$|\n\z)",
        Some(_) => r"(?:$|(?=\n\z))",
    })
}

fn respell(mut rest: &str, end_before: fn(&str) -> &'static str) -> String {
    let mut written = String::with_capacity(rest.len());
    while let Some(piece) = take_piece(&mut rest) {
        match piece {
            "$" => written += end_before(rest),
            "[" => written += &class(&mut rest),
            r"\Z" => written += r"(?=\n?\z)",
            r"\<" | r"\>" => written += &piece[1..],
            _ => written += piece,
        }
    }
    written
}

/// The class whose `[` has been taken. Classes nest only to subtract, as in `[a-z-[aeiou]]`.
fn class(rest: &mut &str) -> String {
    let (mut written, mut outer) = (String::new(), 0);
    let mut own = members(rest);
    while take(rest, "-[") {
        written.extend(["[[", &own, "]--"]);
        own = members(rest);
        outer += 1;
    }
    written.extend(["[", &own]);
    written.extend((0..=outer).map_while(|_| take(rest, "]").then_some(']')));
    written
}

/// What stands in a class before its end, or before a class to subtract.
fn members(rest: &mut &str) -> String {
    let is_at_end = |rest: &str| rest.starts_with(']') || rest.starts_with("-[");
    let mut written = String::from(if take(rest, "^") { "^" } else { "" });
    while let Some(member) = take_posix_class(rest).or_else(|| take_piece(rest)) {
        written += plain(member);
        let is_set = member.starts_with("[:")
            || matches!(member.as_bytes(), [b'\\', letter, ..] if b"dDsSwWpP".contains(letter));
        if !is_set && !is_at_end(rest) && !rest.starts_with("-]") && take(rest, "-") {
            written.extend(["-", plain(take_piece(rest).unwrap_or_default())]);
        }
        if is_at_end(rest) {
            break;
        }
    }
    written
}

/// Keeps a member of a class from being an operator on sets.
fn plain(member: &str) -> &str {
    match member {
        "[" => r"\[",
        "]" => r"\]",
        "-" => r"\-",
        "&" => r"\&",
        "~" => r"\~",
        r"\<" | r"\>" => &member[1..],
        _ => member,
    }
}

fn take(rest: &mut &str, start: &str) -> bool {
    rest.strip_prefix(start).map(|it| *rest = it).is_some()
}

/// One character, or one escape.
fn take_piece<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let is_braced = [r"\p{", r"\P{", r"\x{"]
        .iter()
        .any(|it| rest.starts_with(it));
    let length = match is_braced {
        true => rest.find('}').map_or(rest.len(), |at| at + 1),
        false => (rest.chars().take(1 + usize::from(rest.starts_with('\\'))))
            .map(char::len_utf8)
            .sum(),
    };
    let piece;
    (piece, *rest) = rest.split_at(length);
    (length > 0).then_some(piece)
}

/// `[:alpha:]`, which .NET lacks, is kept for those who know it from `grep`.
fn take_posix_class<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let name = rest.strip_prefix("[:")?;
    let after = name.trim_start_matches(|it: char| it.is_ascii_lowercase() || it == '^');
    let piece;
    (piece, *rest) = rest.split_at(rest.len() - after.strip_prefix(":]")?.len());
    Some(piece)
}
