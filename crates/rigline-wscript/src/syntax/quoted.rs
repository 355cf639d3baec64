//! Lexes string and character literals: escapes, braces and holes.

use super::lexer::Lexer;
use super::token::{Kind, Segment, Sign, Token};
use crate::diagnostic::Problem;
use crate::limits::{self, deeper};
use crate::template::Spec;

impl<'a> Lexer<'a, '_> {
    pub(super) fn string(&mut self) -> Kind<'a> {
        let start = self.at;
        self.at += 1;
        let (mut segments, mut text) = (Vec::new(), String::new());
        loop {
            text += self.take_while(|byte| !b"\"\\{}\n".contains(&byte));
            match (self.peek(0), self.peek(1)) {
                (Some(b'"'), _) => break,
                (Some(b'\\'), _) => text.extend(self.escape()),
                (Some(b'{'), Some(b'{')) | (Some(b'}'), Some(b'}')) => {
                    self.at += 1;
                    text.extend(self.take_char());
                }
                (Some(b'{'), Some(b'}' | b':')) | (Some(b'}'), _) => text.extend(self.take_char()),
                (Some(b'{'), _) => {
                    segments.push(Segment::Text(self.arena.alloc_str(&text)));
                    text.clear();
                    match self.hole() {
                        Some(hole) => segments.push(hole),
                        None => return Kind::Invalid,
                    }
                }
                _ => {
                    self.report(start, Problem::Unclosed("string", "\""))
                        .hint("a string stays on one line; write `\\n` for a line break");
                    return Kind::Invalid;
                }
            }
        }
        self.at += 1;
        segments.push(Segment::Text(self.arena.alloc_str(&text)));
        Kind::String(self.arena.alloc_slice_copy(&segments))
    }

    /// Reads a hole. If it is not one, says so once and skips the rest of the outermost string.
    fn hole(&mut self) -> Option<Segment<'a>> {
        let (start, mark, whole_text) = (self.at, self.reports.mark(), self.text);
        self.at += 1;
        let brace = self.span_from(start);
        self.open_holes += 1;
        let inside = if self.open_holes > limits::SYNTAX_DEPTH {
            None
        } else {
            deeper(|| self.hole_tokens())
        };
        self.open_holes -= 1;
        if let Some((tokens, spec)) = inside {
            return Some(Segment::Hole(
                self.arena.alloc_slice_copy(&tokens),
                spec,
                brace,
            ));
        }
        self.reports.discard_since(mark);
        if self.open_holes == 0 {
            self.reports.add(brace, Problem::BadHole);
            self.at = start
                + whole_text[start..]
                    .find('\n')
                    .unwrap_or(whole_text.len() - start);
            if let Some(quote) = whole_text[start..self.at].rfind('"') {
                self.at = start + quote + 1;
            }
        }
        None
    }

    fn hole_tokens(&mut self) -> Option<(Vec<Token<'a>>, Option<Spec>)> {
        let (mut tokens, mut depth, mut in_parameters) = (Vec::new(), 0, false);
        loop {
            let token = self.token();
            let spec = match token.kind {
                _ if token.starts_line => return None,
                Kind::End | Kind::Invalid => return None,
                Kind::Sign(Sign::CloseBrace) if depth == 0 => None,
                Kind::Sign(Sign::Colon) if depth == 0 && !in_parameters => {
                    let spec = Spec::parse(self.take_while(|byte| !b"}\n".contains(&byte)))?;
                    self.take_char().filter(|&c| c == '}')?;
                    Some(spec)
                }
                _ => {
                    in_parameters ^= depth == 0 && token.sign() == Some(Sign::Bar);
                    depth += token.sign().map_or(0, Sign::nesting);
                    tokens.push(token);
                    continue;
                }
            };
            tokens.push(Token {
                kind: Kind::End,
                ..token
            });
            return Some((tokens, spec));
        }
    }

    pub(super) fn char(&mut self) -> Kind<'a> {
        let start = self.at;
        self.at += 1;
        let errors = self.reports.error_count();
        let value = match self.peek(0) {
            Some(b'\\') => self.escape(),
            Some(b'\'' | b'\n') => None,
            _ => self.take_char(),
        };
        let surplus = self.take_while(|byte| !b"'\n".contains(&byte));
        let closed = self.peek(0) == Some(b'\'');
        self.at += usize::from(closed);
        match value {
            Some(c) if closed && surplus.is_empty() => return Kind::Char(c),
            _ if self.reports.error_count() > errors => {}
            _ => _ = self.report(start, Problem::BadChar),
        }
        Kind::Invalid
    }

    fn escape(&mut self) -> Option<char> {
        let start = self.at;
        self.at += 1;
        let letter = if let Some(b'\n' | b'\r') = self.peek(0) {
            None
        } else {
            self.take_char()
        };
        let value = match letter {
            Some('n') => Some('\n'),
            Some('t') => Some('\t'),
            Some('r') => Some('\r'),
            Some('0') => Some('\0'),
            Some('\\' | '"' | '\'') => letter,
            Some('u') if self.peek(0) == Some(b'{') => {
                self.at += 1;
                let digits = self.take_while(|byte| byte.is_ascii_hexdigit());
                let closed = self.peek(0) == Some(b'}');
                self.at += usize::from(closed);
                u32::from_str_radix(digits, 16)
                    .ok()
                    .filter(|_| closed)
                    .and_then(char::from_u32)
            }
            _ => None,
        };
        if value.is_none() {
            let text = &self.text[start..self.at];
            self.report(start, Problem::BadEscape(text));
        }
        value
    }
}
