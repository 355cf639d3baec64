//! Strings in their four forms, and holes.

use std::rc::Rc;

use rigline_report::{Diagnostic, Location};

use super::{LITERAL_BRACES, Lexer, is_blank};
use crate::Value;
use crate::expr::{Filling, Hole, Term};

impl Lexer<'_> {
    pub(super) fn string(&mut self, quote: char) -> Term {
        let fence = if quote == '"' { "\"\"\"" } else { "'''" };
        if self.rest.starts_with(fence) {
            self.fenced(fence, quote)
        } else if quote == '"' {
            self.escaped()
        } else {
            self.raw()
        }
    }

    // {{name}}
    pub(super) fn bare_hole(&mut self) -> Term {
        let hole = self.hole(self.rest.len(), |c| c == '\n');
        hole.unwrap_or_else(|| Term::Literal(Value::from("")))
    }

    // "a\tb {{name}}"
    fn escaped(&mut self) -> Term {
        let opening = self.here();
        let mut pieces = Pieces::default();
        self.take(1);
        loop {
            pieces.text += self.take_while(|c| !matches!(c, '"' | '\\' | '{' | '\n'));
            match self.peek() {
                None | Some('\n') => {
                    self.unterminated(opening, "\"");
                    break;
                }
                Some('"') => {
                    self.take(1);
                    break;
                }
                Some('\\') => pieces.text.extend(self.escape()),
                _ if self.rest.starts_with("{{") => {
                    pieces.push(self.hole(self.rest.len(), |c| matches!(c, '"' | '\n')));
                }
                _ => pieces.text += self.take(1),
            }
        }
        pieces.finish()
    }

    fn escape(&mut self) -> Option<char> {
        self.take(if self.rest.starts_with("\\\r\n") {
            2
        } else {
            1
        });
        let escaped = self.peek()?;
        self.take(escaped.len_utf8());
        Some(match escaped {
            'n' => '\n',
            't' => '\t',
            'r' => '\r',
            other => other,
        })
    }

    // 'a\b {{c}}'
    fn raw(&mut self) -> Term {
        let opening = self.here();
        self.take(1);
        let text = self.take_while(|c| !matches!(c, '\'' | '\n'));
        if self.peek() == Some('\'') {
            self.take(1);
        } else {
            self.unterminated(opening, "'");
        }
        Term::Literal(text.into())
    }

    // """
    //   echo "$HOME" {{name}} \
    //     | wc -c
    //   """
    fn fenced(&mut self, fence: &str, quote: char) -> Term {
        let opening = self.here();
        self.take(fence.len());
        let Some(closing) = self.rest.find(fence) else {
            self.take(self.rest.len());
            self.unterminated(opening, fence);
            return Term::Literal("".into());
        };
        // In a longer run of quotes, the last three close the string.
        let after = self.rest[closing..].trim_start_matches(quote);
        let body = &self.rest[..self.rest.len() - after.len() - fence.len()];
        let end = self.offset() + body.len();
        let (block, margin) = match body.trim_start_matches(is_blank).strip_prefix('\n') {
            Some(block) => {
                self.take(body.len() - block.len());
                (without_blank_last_line(block), common_margin(block))
            }
            None => (body, ""),
        };
        let mut pieces = Pieces::default();
        for line in block.split_inclusive('\n') {
            let next_line = self.offset() + line.len();
            let content = line.lines().next().unwrap_or_default();
            // Only a blank line can be without the margin.
            let kept = content.strip_prefix(margin).unwrap_or_default();
            self.take(content.len() - kept.len());
            if quote == '"' {
                self.fenced_line(kept.len(), &mut pieces);
            } else {
                pieces.text += self.take(kept.len());
            }
            if self.take(next_line - self.offset()).ends_with('\n') {
                pieces.text.push('\n');
            }
        }
        self.take(end - self.offset() + fence.len());
        pieces.finish()
    }

    fn fenced_line(&mut self, length: usize, pieces: &mut Pieces) {
        let end = self.offset() + length;
        while let Some(braces) = self.rest[..end - self.offset()].find("{{") {
            let before = self.take(braces);
            if let Some(before) = before.strip_suffix('\\') {
                pieces.text += before;
                pieces.text += self.take(2);
            } else {
                pieces.text += before;
                pieces.push(self.hole(end - self.offset(), |_| false));
            }
        }
        pieces.text += self.take(end - self.offset());
    }

    /// Reads a hole that must close within `reach` bytes and before a character that `stops` it.
    fn hole(&mut self, reach: usize, stops: impl Fn(char) -> bool) -> Option<Term> {
        let location = self.here();
        self.take(2);
        let ahead = &self.rest[..reach - 2];
        let mut characters = ahead.char_indices();
        let stop = characters.find(|&(at, c)| stops(c) || ahead[at..].starts_with("}}"));
        let content = self.take(stop.map_or(ahead.len(), |(at, _)| at)).trim();
        let problem = if matches!(stop, Some((_, '}'))) {
            self.take(2);
            if !content.is_empty() {
                let filling = Filling::parse(content);
                return Some(Term::Hole(Rc::new(Hole { filling, location })));
            }
            Diagnostic::new("parse-invalid-value", "This hole names nothing.")
        } else {
            Diagnostic::new("parse-unexpected-token", "This hole has no closing }}.")
        };
        self.report(problem.hint(LITERAL_BRACES).at(location));
        None
    }

    fn unterminated(&mut self, opening: Location, closing: &str) {
        let message = format!("This string has no closing {closing}.");
        let mut problem = Diagnostic::new("parse-unterminated-string", message);
        if closing.len() == 1 {
            problem =
                problem.hint("Close it on this line, or use \"\"\"…\"\"\" for several lines.");
        }
        self.report(problem.at(opening));
    }
}

/// The blanks before a closing fence on its own line are layout.
fn without_blank_last_line(block: &str) -> &str {
    let trimmed = block.trim_end_matches(is_blank);
    if trimmed.is_empty() || trimmed.ends_with('\n') {
        trimmed
    } else {
        block
    }
}

/// The indentation that all lines with text share.
fn common_margin(block: &str) -> &str {
    let margins = block
        .lines()
        .filter_map(|line| Some(&line[..line.find(|c| !is_blank(c))?]));
    let shared = margins.reduce(|shared, margin| {
        let same = shared
            .bytes()
            .zip(margin.bytes())
            .take_while(|(a, b)| a == b);
        &shared[..same.count()]
    });
    shared.unwrap_or_default()
}

/// A string that is being read: its finished parts, and the text since the last hole.
#[derive(Default)]
struct Pieces {
    parts: Vec<Term>,
    text: String,
}

impl Pieces {
    fn push(&mut self, hole: Option<Term>) {
        self.end_text();
        self.parts.extend(hole);
    }

    fn finish(mut self) -> Term {
        if self.parts.is_empty() {
            return Term::Literal(self.text.into());
        }
        self.end_text();
        Term::Template(self.parts.into())
    }

    fn end_text(&mut self) {
        if !self.text.is_empty() {
            let text = std::mem::take(&mut self.text);
            self.parts.push(Term::Literal(text.into()));
        }
    }
}
