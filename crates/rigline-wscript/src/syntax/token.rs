//! The words and signs of the language.

use super::ast::{Arith, Number};
use crate::source::Span;
use crate::template::Spec;

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind<'a>,
    pub span: Span,
    /// Whether a line break stands between this token and the one before.
    pub starts_line: bool,
}

#[derive(Debug, Clone, Copy)]
pub enum Kind<'a> {
    Name(&'a str),
    Sign(Sign),
    /// A number, and its unit suffix or `""`.
    Number(Number, &'a str),
    Char(char),
    String(&'a [Segment<'a>]),
    /// Something that the lexer has already reported.
    Invalid,
    End,
}

/// A stretch of a string literal.
#[derive(Debug, Clone, Copy)]
pub enum Segment<'a> {
    Text(&'a str),
    /// The tokens end in [`Kind::End`]; the span is that of the opening brace.
    Hole(&'a [Token<'a>], Option<Spec>, Span),
}

macro_rules! signs {
    (words { $($word:ident $word_text:literal)+ } marks { $($mark:ident $mark_text:literal)+ }) => {
        /// A keyword or a punctuation mark.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Sign { $($word,)+ $($mark,)+ }

        impl Sign {
            pub fn keyword(text: &str) -> Option<Sign> {
                match text { $($word_text => Some(Sign::$word),)+ _ => None }
            }

            /// The longest mark that `text` starts with.
            pub fn mark(text: &str) -> Option<Sign> {
                $(if text.starts_with($mark_text) { return Some(Sign::$mark); })+
                None
            }

            pub fn text(self) -> &'static str {
                match self { $(Sign::$word => $word_text,)+ $(Sign::$mark => $mark_text,)+ }
            }
        }
    };
}

signs! {
    words {
        Let "let" Fn "fn" Struct "struct" Enum "enum" Trait "trait" Impl "impl" For "for" In "in"
        While "while" Loop "loop" If "if" Else "else" Match "match" Return "return" Break "break"
        Continue "continue" Use "use" True "true" False "false" Dyn "dyn" SelfValue "self"
        Mod "mod" Const "const" Underscore "_"
    }
    marks {
        OpenParen "(" CloseParen ")" Comma "," OpenBrace "{" CloseBrace "}" OpenSquare "["
        CloseSquare "]" PathSep "::" Colon ":" Through "..=" Until ".." Dot "." Arrow "->"
        FatArrow "=>" Equal "==" Assign "=" NotEqual "!=" Not "!" LessEqual "<=" Less "<"
        GreaterEqual ">=" Greater ">" PlusAssign "+=" Plus "+" MinusAssign "-=" Minus "-"
        StarAssign "*=" Star "*" SlashAssign "/=" Slash "/" PercentAssign "%=" Percent "%"
        And "&&" Or "||" Bar "|" Question "?" Semicolon ";" OpenMap "#{" OpenAttribute "#["
    }
}

impl Sign {
    /// How this sign changes the number of open brackets.
    pub fn nesting(self) -> isize {
        use Sign::*;
        match self {
            OpenParen | OpenBrace | OpenSquare | OpenMap | OpenAttribute => 1,
            CloseParen | CloseBrace | CloseSquare => -1,
            _ => 0,
        }
    }

    /// The operation behind `+=` and its kin.
    pub fn compound(self) -> Option<Arith> {
        match self {
            Sign::PlusAssign => Some(Arith::Add),
            Sign::MinusAssign => Some(Arith::Sub),
            Sign::StarAssign => Some(Arith::Mul),
            Sign::SlashAssign => Some(Arith::Div),
            Sign::PercentAssign => Some(Arith::Rem),
            _ => None,
        }
    }
}

impl Token<'_> {
    pub fn sign(&self) -> Option<Sign> {
        match self.kind {
            Kind::Sign(sign) => Some(sign),
            _ => None,
        }
    }

    pub fn describe(&self) -> String {
        match self.kind {
            Kind::Name(name) => format!("`{name}`"),
            Kind::Sign(sign) => format!("`{}`", sign.text()),
            Kind::Number(..) => "a number".into(),
            Kind::Char(_) => "a character".into(),
            Kind::String(_) => "a string".into(),
            Kind::Invalid | Kind::End => "the end of the file".into(),
        }
    }
}
