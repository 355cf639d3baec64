//! The parser's rules for what stands right of a `=`.

use super::lexer::{ESCAPES, Kind, Token};
use super::parser::{Parser, TooDeep};
use super::{Literal, Value};
use crate::problems::syntax;

type Unit = (&'static str, fn(i128) -> Literal, i128);

const UNITS: [Unit; 9] = [
    ("", Literal::Integer, 1),
    ("KiB", Literal::Bytes, 1 << 10),
    ("MiB", Literal::Bytes, 1 << 20),
    ("GiB", Literal::Bytes, 1 << 30),
    ("TiB", Literal::Bytes, 1 << 40),
    ("ms", Literal::Milliseconds, 1),
    ("s", Literal::Milliseconds, 1000),
    ("m", Literal::Milliseconds, 60_000),
    ("h", Literal::Milliseconds, 3_600_000),
];

impl Parser<'_> {
    // "text"   768MiB   true   :idle   ["a", "b"]
    pub fn value(&mut self, depth: usize) -> Result<Option<Value>, TooDeep> {
        let [token, next, _] = self.ahead;
        let literal = match (token.kind, token.text) {
            (Kind::Text, _) => {
                self.advance();
                Some(Literal::Text(self.unescape(token)))
            }
            (Kind::Number, _) => self.number(),
            (Kind::Word, "true" | "false") => Some(Literal::Boolean(self.advance().text == "true")),
            (Kind::Mark(':'), _) if next.kind == Kind::Word => {
                self.advance();
                Some(Literal::Symbol(self.advance().text.into()))
            }
            (Kind::Mark('['), _) => self.list(depth + 1)?,
            (Kind::Word, _) if !self.at_attribute() && !self.at_named_block() => {
                let problem =
                    syntax("Text needs double quotes.").hint("Lab files have no variables.");
                self.problems.add(self.advance().place, problem);
                None
            }
            _ => {
                self.expected("a value");
                None
            }
        };
        let place = token.place;
        Ok(literal.map(|literal| Value { place, literal }))
    }

    fn list(&mut self, depth: usize) -> Result<Option<Literal>, TooDeep> {
        self.check_depth(depth)?;
        self.advance();
        let mut values = Vec::new();
        while !self.eat(']') {
            let Some(value) = self.value(depth)? else {
                return Ok(None);
            };
            values.push(value);
            if !self.eat(',') && self.ahead[0].kind != Kind::Mark(']') {
                self.expected("',' or ']'");
                return Ok(None);
            }
        }
        Ok(Some(Literal::List(values)))
    }

    fn number(&mut self) -> Option<Literal> {
        let token = self.advance();
        let unit_start = token.text.find(char::is_alphabetic);
        let (digits, mut unit) = token.text.split_at(unit_start.unwrap_or(token.text.len()));
        let find = |unit: &str| UNITS.iter().find(|(name, ..)| *name == unit);
        let is_unit_apart = self.ahead[0].kind == Kind::Word && find(self.ahead[0].text).is_some();
        if unit.is_empty() && is_unit_apart && !self.at_attribute() {
            unit = self.advance().text;
        }
        let problem = match (digits.replace('_', "").parse::<i64>(), find(unit)) {
            (Ok(number), Some((_, literal, scale))) => {
                return Some(literal(i128::from(number) * scale));
            }
            (Err(_), _) => syntax(format!(
                "'{digits}' is not a whole number of at most 64 bits."
            )),
            (_, None) => syntax(format!("There is no unit '{unit}'."))
                .hint("Sizes are in KiB, MiB, GiB or TiB; times are in ms, s, m or h."),
        };
        self.problems.add(token.place, problem);
        None
    }

    pub fn unescape(&self, token: Token<'_>) -> String {
        let mut characters = token.text[1..token.text.len() - 1].chars();
        let (mut text, mut is_sound) = (String::new(), true);
        while let Some(character) = characters.next() {
            let letter = (character == '\\').then(|| characters.next()).flatten();
            let escape = ESCAPES.iter().find(|(known, _)| Some(*known) == letter);
            is_sound &= letter.is_none() || escape.is_some();
            text.push(escape.map_or(character, |(_, meaning)| *meaning));
            text.extend(letter.filter(|_| escape.is_none()));
        }
        if !is_sound {
            let problem = syntax("This string has an unknown escape.");
            let hint = r#"The escapes are \\, \", \n, \t and \r."#;
            self.problems.add(token.place, problem.hint(hint));
        }
        text
    }
}
