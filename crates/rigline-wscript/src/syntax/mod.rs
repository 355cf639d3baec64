//! Text to syntax tree. Parsing always yields a tree, and reports what it had to skip.

pub mod ast;
mod lexer;
mod parser;
mod quoted;
mod token;

pub use self::parser::{Dialect, parse};
