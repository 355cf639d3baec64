//! Finds the secrets that a line spells out, before any report can quote it. It works on tokens,
//! so that a line that does not parse is masked too.

use std::ops::Range;

use rigline_report::{Journal, Source};

use crate::expr::Term;
use crate::lexer::{Line, Token, TokenKind};
use crate::variables::Variables;
use crate::{Name, Value};

/// The verbs whose `name = value` pairs go to a server or a tool.
const SENDING_VERBS: [&str; 3] = ["SET", "ACTION", "TOOL"];

/// A secret as a line spells it.
pub(super) struct Spelled<'a> {
    /// The environment variable that could stand in for it.
    pub variable: String,
    /// Where the words start that announce it.
    lead: usize,
    pub span: Range<usize>,
    tokens: &'a [Token<'a>],
}

pub(super) fn mask_line(line: &Line, source: &Source, variables: &Variables, journal: &Journal) {
    for hole in line.holes() {
        variables.mask_environment(hole);
    }
    let text = source.text();
    if let Some(secret) = assigned(line) {
        let name = Name::new(&secret.variable);
        variables.mask(&name, text[secret.span].trim().trim_matches(['"', '\'']));
        for token in secret.tokens {
            match &token.kind {
                TokenKind::Quoted(Term::Literal(value)) | TokenKind::Number(value) => {
                    variables.mask_value(&name, value);
                }
                // An error about a secret without quotes names one word of it.
                TokenKind::Word => variables.mask(&name, token.text),
                _ => {}
            }
        }
    }
    for secret in sent(line) {
        let spelling = text[secret.span.clone()].trim_start();
        journal.mask_after(
            &text[secret.lead..secret.span.end - spelling.len()],
            spelling,
        );
        for token in secret.tokens {
            match &token.kind {
                TokenKind::Quoted(Term::Literal(value)) => journal.mask_password(&value.to_text()),
                _ => journal.mask_password(token.text),
            }
        }
    }
}

// @token = "…"
pub(super) fn assigned<'a>(line: &'a Line) -> Option<Spelled<'a>> {
    let [target, rest @ ..] = line.tokens.as_slice() else {
        return None;
    };
    let name = Name::new(target.text.strip_prefix('@')?);
    let (start, tokens) = match rest {
        [equals, value @ ..] if equals.is("=") => (equals.end(), value),
        value => (target.end(), value),
    };
    (name.is_secret() && !matches!(tokens, [only] if spells_nothing(only))).then(|| Spelled {
        variable: name.to_string(),
        lead: target.offset,
        span: start..line.span.end,
        tokens,
    })
}

// SET Password = "…"
pub(super) fn sent<'a>(line: &'a Line) -> Vec<Spelled<'a>> {
    let [verb, rest @ ..] = line.tokens.as_slice() else {
        return Vec::new();
    };
    if !SENDING_VERBS.iter().any(|name| verb.is(name)) {
        return Vec::from_iter(password(line));
    }
    let secret = |tokens: &'a [Token<'a>]| {
        let [key, equals, value] = tokens else {
            return None;
        };
        let is_keyword = ["LOOKUP", "ID", "FILE"].iter().any(|word| value.is(word));
        let is_secret = matches!(key.kind, TokenKind::Word)
            && equals.is("=")
            && Name::is_secret_field(key.text);
        (is_secret && !is_keyword && !spells_nothing(value)).then(|| Spelled {
            variable: key.text.to_owned(),
            lead: key.offset,
            span: value.offset..value.end(),
            tokens: &tokens[2..],
        })
    };
    rest.windows(3).filter_map(secret).collect()
}

// SIGN-IN ada / "…" LANGUAGE nl
fn password<'a>(line: &'a Line) -> Option<Spelled<'a>> {
    // A misspelt verb must not show the password either.
    (line.tokens[0].text.get(..4)).filter(|start| start.eq_ignore_ascii_case("SIGN"))?;
    let slash = line.tokens.iter().position(|token| token.is("/"));
    let before = slash.or_else(|| user_before_more(&line.tokens))?;
    let (tokens, end) = match &line.tokens[before + 1..] {
        [tokens @ .., keyword, _] if keyword.is("LANGUAGE") => (tokens, tokens.last()?.end()),
        tokens => (tokens, line.span.end),
    };
    (!matches!(tokens, [only] if spells_nothing(only))).then(|| Spelled {
        variable: "VIDYANO_PASSWORD".into(),
        lead: line.tokens[before - 1].offset,
        span: line.tokens[before].end()..end,
        tokens,
    })
}

/// Where the user's name is, if a password seems to follow it without a `/`.
fn user_before_more(tokens: &[Token]) -> Option<usize> {
    let is_name = |token: &Token| !matches!(token.kind, TokenKind::Handle) && !token.is("=");
    let at = 1 + tokens[1..].iter().position(is_name)?;
    (!tokens[at].is("FROM") && !tokens.get(at + 1)?.is("LANGUAGE")).then_some(at)
}

fn spells_nothing(token: &Token) -> bool {
    match &token.kind {
        TokenKind::Quoted(Term::Hole(_)) | TokenKind::Handle => true,
        TokenKind::Quoted(Term::Template(parts)) => !parts
            .iter()
            .any(|part| matches!(part, Term::Literal(Value::Text(_)))),
        _ => ["true", "false", "null"].iter().any(|word| token.is(word)),
    }
}
