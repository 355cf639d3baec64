//! The part of WCL that lab files use: imports, blocks, attributes and literal values.

mod lexer;
mod parser;
mod values;

pub(crate) use parser::parse;

use crate::Place;

/// A block, a decorator with its arguments, or a whole file.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Block {
    pub kind: String,
    pub place: Place,
    pub label: Option<(String, Place)>,
    pub decorators: Vec<Block>,
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Attribute {
    pub name: String,
    pub place: Place,
    /// `None` if it was malformed, which has been reported.
    pub value: Option<Value>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Value {
    pub place: Place,
    pub literal: Literal,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Literal {
    Text(String),
    Symbol(String),
    Integer(i128),
    Bytes(i128),
    Milliseconds(i128),
    Boolean(bool),
    List(Vec<Value>),
}

/// Writes a string so that the lexer reads it back.
pub(crate) fn quote(text: &str) -> String {
    let escaped = (lexer::ESCAPES.iter()).fold(text.to_owned(), |text, (letter, meaning)| {
        text.replace(*meaning, &format!("\\{letter}"))
    });
    format!("\"{escaped}\"")
}
