//! Finds the secrets that a line spells out, before any report can quote it. It works on tokens,
//! so that a line that does not parse is masked too.

use rigline_report::Source;

use crate::expr::Term;
use crate::lexer::{Line, Token, TokenKind};
use crate::variables::Variables;
use crate::{Name, Value};

pub(super) fn mask_line(line: &Line, source: &Source, variables: &Variables) {
    for hole in line.holes() {
        variables.mask_environment(hole);
    }
    let [target, rest @ ..] = line.tokens.as_slice() else {
        return;
    };
    if !matches!(target.kind, TokenKind::Handle) {
        return;
    }
    let name = Name::new(&target.text[1..]);
    let (start, value) = match rest {
        [equals, value @ ..] if equals.is("=") => (equals.end(), value),
        value => (target.end(), value),
    };
    if !name.is_secret() || matches!(value, [only] if spells_nothing(only)) {
        return;
    }
    let spelling = source.text()[start..line.span.end].trim();
    variables.mask(&name, spelling.trim_matches(['"', '\'']));
    for token in value {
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

fn spells_nothing(token: &Token) -> bool {
    match &token.kind {
        TokenKind::Quoted(Term::Hole(_)) => true,
        TokenKind::Quoted(Term::Template(parts)) => !parts
            .iter()
            .any(|part| matches!(part, Term::Literal(Value::Text(_)))),
        _ => ["true", "false", "null"].iter().any(|word| token.is(word)),
    }
}
