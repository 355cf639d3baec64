//! Tokens to a tree. After a mistake it goes on at the next attribute or block.

use super::lexer::{Kind, Lexer, Token};
use super::{Attribute, Block};
use crate::problems::{Problems, exceeded, syntax};
use crate::{Place, limits};

pub(super) struct Parser<'a> {
    lexer: Lexer<'a>,
    /// This token and the two after it.
    pub ahead: [Token<'a>; 3],
    pub problems: &'a Problems,
    /// The names of the schemas that the file may import.
    schemas: &'a [&'a str],
    imported: bool,
    /// How many more `{` than `}` the file has. So many blocks end where their indentation does.
    unclosed: usize,
    /// A string left open may have swallowed a brace, so a missing one is not reported as well.
    has_open_text: bool,
}

/// Nesting went past the limit, which has been reported.
pub(super) struct TooDeep;

/// Reads a file that must import one of `schemas`. Gives nothing if it is past a limit.
pub(crate) fn parse(problems: &Problems, schemas: &[&str]) -> Option<Block> {
    let mut lexer = Lexer::new(problems.source.text());
    let mut counter = lexer.clone();
    let kinds = std::iter::repeat_with(|| counter.token().kind);
    let unclosed =
        kinds
            .take_while(|kind| *kind != Kind::End)
            .fold(0usize, |open, kind| match kind {
                Kind::Mark('{') => open + 1,
                Kind::Mark('}') => open.saturating_sub(1),
                _ => open,
            });
    let mut parser = Parser {
        ahead: std::array::from_fn(|_| lexer.token()),
        lexer,
        problems,
        schemas,
        imported: false,
        unclosed,
        has_open_text: false,
    };
    let mut file = Block::default();
    parser.items(&mut file, None, 0).ok()?;
    if !parser.imported {
        let import = format!("import <{}>", schemas[0]);
        let message = format!("missing schema import — add `{import}` at the top of the file");
        problems.add(Place { line: 1, column: 1 }, syntax(message));
    }
    Some(file)
}

impl<'a> Parser<'a> {
    // name = value   kind "label" { … }   @decorator
    /// `opener` is the first token of the block, or nothing at the top of the file.
    fn items(
        &mut self,
        block: &mut Block,
        opener: Option<Token<'_>>,
        depth: usize,
    ) -> Result<(), TooDeep> {
        self.check_depth(depth)?;
        let mut decorators = Vec::new();
        while !self.ends(opener) {
            match self.ahead.map(|token| token.kind) {
                [Kind::Word, Kind::Mark('='), _] => block.attributes.push(self.attribute(depth)?),
                [Kind::Word, ..] if opener.is_none() && self.ahead[0].text == "import" => {
                    self.import()
                }
                [Kind::Mark('@'), Kind::Word, _] => {
                    decorators.push(self.decorator(depth)?);
                    continue;
                }
                _ if self.at_block() => {
                    let mut child = self.block(depth)?;
                    child.decorators = std::mem::take(&mut decorators);
                    block.blocks.push(child);
                }
                [Kind::Word, ..] => {
                    let word = self.advance();
                    self.expected(&format!("'=' or '{{' after '{}'", word.text));
                    // It counts as given, so that it is not reported as missing too.
                    let (name, place, value) = (word.text.into(), word.place, None);
                    block.attributes.push(Attribute { name, place, value });
                    self.recover();
                }
                _ => {
                    self.expected("an attribute or a block");
                    self.skip();
                    self.recover();
                }
            }
            self.refuse_decorators(&mut decorators);
        }
        self.refuse_decorators(&mut decorators);
        Ok(())
    }

    /// Whether the block ends here. Takes its `}`, or reports that there is none.
    fn ends(&mut self, opener: Option<Token<'_>>) -> bool {
        let token = self.ahead[0];
        let Some(opener) = opener else {
            return token.kind == Kind::End;
        };
        let is_brace = token.kind == Kind::Mark('}');
        let is_outdented = token.place.column == token.indent
            && token.indent + u32::from(is_brace) <= opener.indent;
        if token.kind == Kind::End || (self.unclosed > 0 && is_outdented) {
            self.unclosed = self.unclosed.saturating_sub(1);
            if !self.has_open_text {
                let problem = syntax(format!("This '{}' block is never closed.", opener.text));
                self.problems
                    .add(opener.place, problem.hint("Add its '}'."));
            }
            return true;
        }
        self.eat('}')
    }

    // vm "db" { … }
    fn block(&mut self, depth: usize) -> Result<Block, TooDeep> {
        let opener = self.advance();
        let mut block = named(opener);
        if self.ahead[0].kind != Kind::Mark('{') {
            let label = self.advance();
            let text = if label.kind == Kind::Text {
                self.unescape(label)
            } else {
                let hint = format!("Write \"{}\".", label.text);
                self.problems.add(
                    label.place,
                    syntax("A block's name needs quotes.").hint(hint),
                );
                label.text.into()
            };
            block.label = Some((text, label.place));
        }
        self.advance();
        self.items(&mut block, Some(opener), depth + 1)?;
        Ok(block)
    }

    // import <vmlab.wcl>
    fn import(&mut self) {
        self.advance();
        self.imported = true;
        let (token, wanted) = (self.ahead[0], self.schemas[0]);
        if token.kind != Kind::Schema {
            self.expected(&format!("<{wanted}>"));
            return self.recover();
        }
        if !self
            .schemas
            .contains(&self.advance().text.trim_matches(['<', '>']))
        {
            let message = format!("This file can import only <{wanted}>, not {}.", token.text);
            self.problems.add(token.place, syntax(message));
        }
    }

    // @dev(default = true, workspace = "src")
    fn decorator(&mut self, depth: usize) -> Result<Block, TooDeep> {
        let place = self.advance().place;
        let mut decorator = Block {
            place,
            ..named(self.advance())
        };
        if self.eat('(') {
            while self.at_attribute() {
                decorator.attributes.push(self.attribute(depth)?);
                self.eat(',');
            }
            if !self.eat(')') {
                self.expected("'name = value' or ')'");
                self.recover();
            }
        }
        Ok(decorator)
    }

    // cpus = 2
    fn attribute(&mut self, depth: usize) -> Result<Attribute, TooDeep> {
        let name = self.advance();
        self.advance();
        let value = self.value(depth)?;
        if value.is_none() {
            self.recover();
        }
        Ok(Attribute {
            name: name.text.into(),
            place: name.place,
            value,
        })
    }

    fn refuse_decorators(&self, decorators: &mut Vec<Block>) {
        for decorator in decorators.drain(..) {
            self.problems.add(
                decorator.place,
                syntax("A decorator must stand before a block."),
            );
        }
    }

    pub fn check_depth(&self, depth: usize) -> Result<(), TooDeep> {
        if depth > limits::DEPTH {
            self.problems.add(
                self.ahead[0].place,
                exceeded(limits::DEPTH, "levels of nesting"),
            );
            return Err(TooDeep);
        }
        Ok(())
    }

    /// Strings are not repeated in the message, because one may be a password.
    pub fn expected(&mut self, wanted: &str) {
        let token = self.ahead[0];
        let found = |found: &str| syntax(format!("Expected {wanted}, but found {found}."));
        self.problems.add_with(token.place, || match token.kind {
            Kind::OpenText => {
                syntax("This string is never closed.").hint("Add a '\"' on this line.")
            }
            Kind::End => found("the end of the file"),
            Kind::Text => found("a string"),
            _ => found(&format!("'{}'", token.text.escape_debug())),
        });
    }

    /// Goes on to the next thing that starts an item or ends a block.
    fn recover(&mut self) {
        let stops = [Kind::End, Kind::Mark('}'), Kind::Mark('@')];
        while !(stops.contains(&self.ahead[0].kind) || self.at_attribute() || self.at_named_block())
        {
            self.skip();
        }
    }

    /// Passes one token, or all of a `{ … }` that belongs to nothing.
    fn skip(&mut self) {
        let mut open = 0usize;
        loop {
            match self.advance().kind {
                Kind::Mark('{') => open += 1,
                Kind::Mark('}') => open = open.saturating_sub(1),
                Kind::End => return,
                _ => {}
            }
            if open == 0 {
                return;
            }
        }
    }

    pub fn at_attribute(&self) -> bool {
        [self.ahead[0].kind, self.ahead[1].kind] == [Kind::Word, Kind::Mark('=')]
    }

    pub fn at_named_block(&self) -> bool {
        let kinds = self.ahead.map(|token| token.kind);
        matches!(
            kinds,
            [Kind::Word, Kind::Mark('{'), _] | [Kind::Word, Kind::Text, Kind::Mark('{')]
        )
    }

    /// Also sees a block whose name lacks its quotes.
    fn at_block(&self) -> bool {
        let [kind, label, brace] = self.ahead;
        self.at_named_block()
            || ([kind.kind, label.kind, brace.kind] == [Kind::Word, Kind::Word, Kind::Mark('{')]
                && kind.place.line == label.place.line)
    }

    pub fn eat(&mut self, mark: char) -> bool {
        let is_there = self.ahead[0].kind == Kind::Mark(mark);
        if is_there {
            self.advance();
        }
        is_there
    }

    pub fn advance(&mut self) -> Token<'a> {
        let [taken, second, third] = self.ahead;
        self.ahead = [second, third, self.lexer.token()];
        self.has_open_text |= taken.kind == Kind::OpenText;
        taken
    }
}

fn named(word: Token<'_>) -> Block {
    Block {
        kind: word.text.into(),
        place: word.place,
        ..Block::default()
    }
}
