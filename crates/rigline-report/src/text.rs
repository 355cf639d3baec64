//! Makes untrusted text safe and short enough to show.

use std::borrow::Cow;

/// `text` with every character that could steer a terminal written as an escape, such as `\x1b`.
/// Line feeds and tabs stay.
pub fn inert(text: &str) -> Cow<'_, str> {
    if !text.contains(steers_terminal) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            _ if !steers_terminal(character) => shown.push(character),
            '\r' => shown += "\\r",
            '\0'..='\u{ff}' => shown += &format!("\\x{:02x}", u32::from(character)),
            _ => shown.extend(character.escape_unicode()),
        }
    }
    shown.into()
}

fn steers_terminal(character: char) -> bool {
    let reorders_text = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders_text || (character.is_control() && !matches!(character, '\n' | '\t'))
}

/// The first line of `text`, inert, with `…` in place of whatever does not fit.
pub(crate) fn one_line(text: &str, most: usize) -> Cow<'_, str> {
    let text = text.trim_end();
    let first = text.lines().next().unwrap_or_default();
    match shorten(first, most, Keep::Start) {
        Cow::Borrowed(_) if first.len() == text.len() => inert(text),
        Cow::Borrowed(_) => format!("{} …", inert(first)).into(),
        Cow::Owned(cut) => inert(&cut).into_owned().into(),
    }
}

/// The part of a long text that is kept.
#[derive(Clone, Copy)]
pub(crate) enum Keep {
    Start,
    End,
    Ends,
}

/// At most `most` characters of `text`, and `…` in place of the rest.
pub(crate) fn shorten(text: &str, most: usize, keep: Keep) -> Cow<'_, str> {
    if text.len() <= most || text.chars().nth(most).is_none() {
        return text.into();
    }
    let head = match keep {
        Keep::Start => most,
        Keep::End => 0,
        Keep::Ends => most / 2,
    };
    let head_bytes: usize = text.chars().take(head).map(char::len_utf8).sum();
    let tail = text.chars().rev().take(most - head);
    let tail_start = text.len() - tail.map(char::len_utf8).sum::<usize>();
    format!("{}…{}", &text[..head_bytes], &text[tail_start..]).into()
}
