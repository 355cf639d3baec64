//! Declarations, and the types written in them.

use super::{Dialect, Parsed, Parser};
use crate::diagnostic::Problem;
use crate::source::Span;
use crate::syntax::ast::*;
use crate::syntax::token::{Kind, Segment, Sign};

impl<'a> Parser<'a, '_> {
    pub(super) fn file(&mut self) -> File<'a> {
        let mut file = File::default();
        loop {
            while self.eat(Sign::Semicolon) {}
            if self.at_end() {
                return file;
            }
            let (start, failures) = (self.at, self.failures);
            match self.item() {
                Ok(item) => file.items.push(item),
                Err(_) => {
                    file.lost_items = true;
                    self.recover(start, |p, open| open <= 0 && p.at_item());
                }
            }
            // After an unbalanced brace, the rest of a body looks like misplaced items.
            if self.failures > failures && !self.at_item() && !self.at_end() {
                file.lost_items = true;
                self.recover(self.at, |p, _| p.at_item());
            }
        }
    }

    fn item(&mut self) -> Parsed<Item<'a>> {
        let span = self.peek().span;
        match self.peek().sign() {
            Some(Sign::Use) => self
                .only_in(Dialect::Script, span, "`use`")
                .and_then(|()| self.import()),
            Some(Sign::Fn) => {
                self.only_in(Dialect::Script, span, "a function outside `mod` and `impl`")?;
                let function = self.function()?;
                Ok(Item::Function(self.alloc(function)))
            }
            Some(Sign::Struct | Sign::Enum | Sign::OpenAttribute) => self.data_type(),
            Some(Sign::Trait) => self.trait_declaration(),
            Some(Sign::Impl) => self.implementation(),
            Some(Sign::Mod) => self.module(),
            Some(Sign::Const) => self
                .only_in(Dialect::Interface, span, "`const`")
                .and_then(|()| self.expected("`mod`")),
            Some(Sign::Let) => self.expected_with(
                "a declaration",
                Some("there are no globals; move this into a function"),
            ),
            _ if self.sees_word("units") => self.unit_family(),
            _ if self.sees_word("type") => {
                self.only_in(Dialect::Interface, span, "a type alias")?;
                self.advance();
                let name = self.name("the name of the alias")?;
                self.expect(Sign::Assign)?;
                Ok(Item::Alias(name, self.name("a type")?))
            }
            _ if self.sees_word("pub") => {
                self.expected_with("a declaration", Some("everything is public; remove `pub`"))
            }
            _ => self.expected_with(
                "a declaration",
                Some("a file holds `use`, `fn`, `struct`, `enum`, `trait`, `impl` and `units`"),
            ),
        }
    }

    fn only_in(&mut self, dialect: Dialect, span: Span, what: &str) -> Parsed<()> {
        match dialect {
            _ if dialect == self.dialect => Ok(()),
            Dialect::Script => self.fail(span, Problem::ScriptOnly(what), None),
            Dialect::Interface => self.fail(span, Problem::InterfaceOnly(what), None),
        }
    }

    // use fs; use math::imax; use "./lib/net.ws" as net
    fn import(&mut self) -> Parsed<Item<'a>> {
        self.advance();
        let Kind::String(&[Segment::Text(text)]) = self.peek().kind else {
            return Ok(Item::Use(self.path("a module name or a path in quotes")?));
        };
        let path = Name {
            text,
            span: self.advance().span,
        };
        if !self.sees_word("as") {
            return Ok(Item::UseFile(path, None));
        }
        self.advance();
        Ok(Item::UseFile(path, Some(self.name("a module name")?)))
    }

    pub(super) fn path(&mut self, what: &str) -> Parsed<Path<'a>> {
        let first = self.name(what)?;
        if !self.eat_inline(Sign::PathSep) {
            return Ok(Path {
                owner: None,
                name: first,
            });
        }
        Ok(Path {
            owner: Some(first),
            name: self.name("a name after `::`")?,
        })
    }

    // fn top[T: Ord](xs: List[T]) -> Option[T] { xs.max() }
    fn function(&mut self) -> Parsed<Function<'a>> {
        let mut function = self.signature()?;
        if self.sees(Sign::OpenBrace) {
            self.only_in(Dialect::Script, self.peek().span, "a function body")?;
        } else if self.dialect == Dialect::Interface {
            return Ok(function);
        } else if self.at_end()
            || self.at_item()
            || self.sees(Sign::CloseBrace)
            || self.sees(Sign::Semicolon)
        {
            return self.fail(
                function.header,
                Problem::InterfaceOnly("a function without a body"),
                None,
            );
        } else {
            return self.expected("`->` or `{`");
        }
        let failures = self.failures;
        let body = self.block()?;
        function.body = (self.failures == failures).then(|| self.alloc(body));
        Ok(function)
    }

    fn signature(&mut self) -> Parsed<Function<'a>> {
        let start = self.peek().span;
        self.expect(Sign::Fn)?;
        let name = self.name("a function name")?;
        let mut generics = &[][..];
        if self.eat(Sign::OpenSquare) {
            generics = self.list(Sign::CloseSquare, |p| {
                let name = p.name("a type parameter")?;
                Ok((
                    name,
                    p.eat(Sign::Colon).then(|| p.name("a bound")).transpose()?,
                ))
            })?;
        }
        self.expect(Sign::OpenParen)?;
        let params = self.list(Sign::CloseParen, |p| {
            if p.sees(Sign::SelfValue) {
                return Ok(Param {
                    name: Name {
                        text: "self",
                        span: p.advance().span,
                    },
                    ty: None,
                });
            }
            let param = p.param()?;
            if param.ty.is_none() {
                p.expected("`:` and the parameter's type")
            } else {
                Ok(param)
            }
        })?;
        let result = self.type_after(Sign::Arrow)?;
        Ok(Function {
            name,
            generics,
            params,
            result,
            header: self.since(start),
            body: None,
        })
    }

    pub(super) fn param(&mut self) -> Parsed<Param<'a>> {
        Ok(Param {
            name: self.binder("a parameter name")?,
            ty: self.type_after(Sign::Colon)?,
        })
    }

    /// A name for a new variable, or `_`.
    pub(super) fn binder(&mut self, what: &str) -> Parsed<Name<'a>> {
        if self.sees(Sign::Underscore) {
            Ok(Name {
                text: "_",
                span: self.advance().span,
            })
        } else {
            self.name(what)
        }
    }

    // #[derive(Eq)] enum Media { Empty, Iso(string), Drive { boot: bool } }
    fn data_type(&mut self) -> Parsed<Item<'a>> {
        let (mut derives, mut opaque) = (Vec::new(), false);
        while self.eat(Sign::OpenAttribute) {
            let attribute = self.name("`derive`")?;
            match attribute.text {
                "derive" => {
                    self.expect(Sign::OpenParen)?;
                    derives.extend(self.list(Sign::CloseParen, |p| p.name("a trait name"))?);
                }
                "opaque" => {
                    opaque = self
                        .only_in(Dialect::Interface, attribute.span, "`#[opaque]`")
                        .map(|()| true)?
                }
                other => return self.fail(attribute.span, Problem::BadAttribute(other), None),
            }
            self.expect(Sign::CloseSquare)?;
            if !matches!(
                self.peek().sign(),
                Some(Sign::Struct | Sign::Enum | Sign::OpenAttribute)
            ) {
                return self.fail(attribute.span, Problem::BadAttribute(attribute.text), None);
            }
        }
        let is_enum = self.advance().sign() == Some(Sign::Enum);
        let name = self.name("a type name")?;
        if self.sees(Sign::OpenSquare) {
            return self.fail(self.peek().span, Problem::MisplacedGenerics, None);
        }
        self.expect(Sign::OpenBrace)?;
        let shape = if is_enum {
            TypeShape::Enum(self.list(Sign::CloseBrace, Self::variant)?)
        } else {
            let fields = self.list(Sign::CloseBrace, Self::field)?;
            if opaque {
                TypeShape::Opaque
            } else {
                TypeShape::Struct(fields)
            }
        };
        let derives = self.arena.alloc_slice_copy(&derives);
        Ok(Item::Type(self.alloc(TypeDecl {
            name,
            derives,
            shape,
        })))
    }

    fn variant(&mut self) -> Parsed<Labelled<'a, Payload<'a, Type<'a>>>> {
        let name = self.name("a variant name")?;
        let payload = if self.eat(Sign::OpenParen) {
            Payload::Tuple(self.list(Sign::CloseParen, Self::ty)?)
        } else if self.eat(Sign::OpenBrace) {
            Payload::Fields(self.list(Sign::CloseBrace, Self::field)?)
        } else {
            Payload::Bare
        };
        Ok((name, payload))
    }

    fn field(&mut self) -> Parsed<Labelled<'a, Type<'a>>> {
        let name = self.name("a field name")?;
        self.expect(Sign::Colon)?;
        Ok((name, self.ty()?))
    }

    // units Span: int { ms = 1, s = 1000 * ms }
    fn unit_family(&mut self) -> Parsed<Item<'a>> {
        self.advance();
        let (name, backing) = self.field()?;
        self.expect(Sign::OpenBrace)?;
        let units = self.separated(Sign::CloseBrace, true, |p| {
            let unit = p.name("a unit name")?;
            p.expect(Sign::Assign)?;
            Ok((unit, p.expr()?))
        })?;
        let shape = TypeShape::Units(self.alloc(backing), units);
        Ok(Item::Type(self.alloc(TypeDecl {
            name,
            derives: &[],
            shape,
        })))
    }

    // trait Sized { fn size(self) -> int }
    fn trait_declaration(&mut self) -> Parsed<Item<'a>> {
        self.advance();
        let name = self.name("a trait name")?;
        let methods = self.members(|p| {
            let method = p.signature()?;
            if p.sees(Sign::OpenBrace) || p.sees(Sign::Semicolon) {
                return p.expected_with(
                    "`fn` or `}`",
                    Some("a trait lists signatures only, with no body and no `;`"),
                );
            }
            Ok(method)
        })?;
        Ok(Item::Trait(name, methods))
    }

    // impl Sized for Disk { fn size(self) -> int { self.gb } }
    fn implementation(&mut self) -> Parsed<Item<'a>> {
        self.advance();
        let first = self.name("a type or trait name")?;
        let (of, target) = if self.eat(Sign::For) {
            (Some(first), self.name("a type name")?)
        } else {
            (None, first)
        };
        Ok(Item::Impl {
            of,
            target,
            functions: self.members(Self::function)?,
        })
    }

    // mod console { const MAX_COLS: int = 500; fn open(name: string) -> Console }
    fn module(&mut self) -> Parsed<Item<'a>> {
        self.only_in(Dialect::Interface, self.peek().span, "`mod`")?;
        self.advance();
        let name = self.name("a module name")?;
        let items = self.members(|p| {
            if !p.eat(Sign::Const) {
                let function = p.function()?;
                return Ok(Item::Function(p.alloc(function)));
            }
            let (name, ty) = p.field()?;
            p.expect(Sign::Assign)?;
            let value = p.expr()?;
            Ok(Item::Const(name, p.alloc(ty), p.alloc(value)))
        })?;
        Ok(Item::Module(name, items))
    }

    fn members<T: Copy>(&mut self, member: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<&'a [T]> {
        self.expect(Sign::OpenBrace)?;
        let mut members = Vec::new();
        loop {
            while self.eat(Sign::Semicolon) {}
            if self.eat(Sign::CloseBrace) {
                return Ok(self.arena.alloc_slice_copy(&members));
            }
            members.push(member(self)?);
        }
    }

    pub(super) fn type_after(&mut self, sign: Sign) -> Parsed<Option<&'a Type<'a>>> {
        self.eat(sign)
            .then(|| self.ty().map(|ty| self.alloc(ty)))
            .transpose()
    }

    // Map[string, fn(int) -> dyn Probe]
    fn ty(&mut self) -> Parsed<Type<'a>> {
        let start = self.peek().span;
        let kind = self.nested(|p| {
            if p.eat(Sign::Dyn) {
                return Ok(TypeKind::Dyn(p.name("a trait name")?));
            }
            if p.eat(Sign::Fn) {
                p.expect(Sign::OpenParen)?;
                return Ok(TypeKind::Function(
                    p.list(Sign::CloseParen, Self::ty)?,
                    p.type_after(Sign::Arrow)?,
                ));
            }
            if p.eat(Sign::OpenParen) {
                p.expect(Sign::CloseParen)?;
                return Ok(TypeKind::Named(
                    Name {
                        text: "unit",
                        span: start,
                    },
                    &[],
                ));
            }
            let name = p.name("a type")?;
            if p.sees(Sign::Less) {
                return p.expected_with(
                    "`[`",
                    Some("type arguments go in square brackets, as in `List[int]`"),
                );
            }
            let args = if p.eat_inline(Sign::OpenSquare) {
                p.list(Sign::CloseSquare, Self::ty)?
            } else {
                &[]
            };
            Ok(TypeKind::Named(name, args))
        })?;
        Ok(Type {
            kind,
            span: self.since(start),
        })
    }
}
