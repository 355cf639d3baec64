//! Rewrites statements so that they can be kept or shared.

use std::ops::Range;

use rigline_report::{Journal, Source};

use super::secrets::{Spelled, assigned, sent};
use crate::expr::{Term, unquoted};
use crate::lexer::{Lexer, Token, TokenKind};

/// The statements with `{{env:NAME}}` in place of each password and of each secret that `journal`
/// knows, and those names. Different secrets get different names.
pub fn without_secrets(statements: &str, journal: &Journal) -> (String, Vec<String>) {
    let source = Source::new("", statements);
    let mut names = Names::default();
    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    for line in Lexer::new(&source) {
        let spelled = Vec::from_iter(assigned(&line).into_iter().chain(sent(&line)));
        for Spelled { variable, span, .. } in &spelled {
            let spelling = statements[span.clone()].trim_start();
            edits.push((
                span.end - spelling.len()..span.end,
                names.hole(variable, unquoted(spelling)),
            ));
        }
        let is_left = |token: &&Token| !spelled.iter().any(|it| it.span.contains(&token.offset));
        for token in line.tokens.iter().skip(1).filter(is_left) {
            edits.extend(
                names
                    .cover(token, journal)
                    .map(|text| (token.offset..token.end(), text)),
            );
        }
    }
    edits.sort_by_key(|(span, _)| span.start);
    let (mut text, mut copied) = (String::new(), 0);
    for (span, replacement) in edits {
        text.extend([
            statements.get(copied..span.start).unwrap_or_default(),
            &replacement,
        ]);
        copied = span.end;
    }
    let names = names.0.into_iter().map(|(name, _)| name);
    (text + &statements[copied..], names.collect())
}

/// Each environment variable so far, with the secret that it stands for.
#[derive(Default)]
struct Names(Vec<(String, String)>);

impl Names {
    fn hole(&mut self, wish: &str, secret: &str) -> String {
        let wish = wish.to_uppercase().replace('-', "_");
        let known = self.0.iter().position(|(_, own)| own == secret);
        let at = known.unwrap_or_else(|| {
            let name = match self
                .0
                .iter()
                .filter(|(name, _)| name.starts_with(&wish))
                .count()
            {
                0 => wish,
                others => format!("{wish}_{}", others + 1),
            };
            self.0.push((name, secret.into()));
            self.0.len() - 1
        });
        format!("{{{{env:{}}}}}", self.0[at].0)
    }

    /// A value with holes for the secrets in it, if it has any.
    fn cover(&mut self, token: &Token, journal: &Journal) -> Option<String> {
        let quoted = match &token.kind {
            TokenKind::Quoted(Term::Literal(text)) if token.text.starts_with('\'') => {
                let escaped = text.to_text().replace('\\', r"\\").replace('"', "\\\"");
                format!("\"{}\"", escaped.replace("{{", r"\{{").replace('\n', r"\n"))
            }
            TokenKind::Quoted(Term::Literal(_) | Term::Template(_)) => token.text.to_owned(),
            TokenKind::Word | TokenKind::Number(_) if journal.redact(token.text) == "***" => {
                return Some(self.hole("SECRET", token.text));
            }
            _ => return None,
        };
        let (mut text, mut copied) = (String::new(), 0);
        for secret in journal.secrets_in(&quoted) {
            text.extend([
                &quoted[copied..secret.start],
                &self.hole("SECRET", &quoted[secret.clone()]),
            ]);
            copied = secret.end;
        }
        (copied > 0).then(|| text + &quoted[copied..])
    }
}
