//! Blocks, bindings, branches, loops and early exits.

use super::Checker;
use super::exhaustive::{Coverage, Purpose};
use super::expressions::Want;
use super::function::Deferred;
use crate::diagnostic::Problem;
use crate::ir::{self, Id, Kind, Pattern};
use crate::source::Span;
use crate::syntax::ast::{
    self, Binary, Condition, Expr, ExprKind, Name, Path, PatternKind, Payload, Stmt,
};
use crate::types::{Head, Ty};

/// Brings the branches of an `if` or `match` to one type.
struct Branches {
    want: Want,
    /// The type of the branches so far, which is `NEVER` until one of them can finish.
    ty: Ty,
}

impl<'a> Checker<'a> {
    pub(super) fn block(
        &mut self,
        statements: &[Stmt<'a>],
        tail: Option<&Expr<'a>>,
        span: Span,
        want: Want,
    ) -> Id {
        let statements: Vec<Id> = (statements.iter())
            .map(|statement| match statement {
                Stmt::Let(binding) => self.binding(binding),
                Stmt::Expr(expr) => self.dropped(expr),
            })
            .collect();
        let mark = self.reports.mark();
        let tail = tail.map(|tail| self.expr(tail, want));
        let ty = match tail {
            Some(tail) => self.ty(tail),
            None if statements.iter().any(|&id| self.ty(id) == Ty::NEVER) => Ty::NEVER,
            None => match want {
                Want::Exactly(wanted) if !self.unify(wanted, Ty::UNIT) => {
                    let shown = self.show(wanted);
                    self.report(span.first(), Problem::MissingValue(&shown));
                    Ty::ERROR
                }
                _ => Ty::UNIT,
            },
        };
        // The body of the function itself can say where the expected type comes from.
        if let (Ty::ERROR, Some(declared), [.., report]) =
            (ty, self.function.result_span, self.reports.since(mark))
            && report.code == "type-mismatch"
            && declared.end + 1 >= span.start
        {
            report.also(declared, "the return type");
        }
        self.push(Kind::Block(statements, tail), ty, span)
    }

    /// Checks an expression whose value nothing takes.
    fn dropped(&mut self, expr: &Expr<'a>) -> Id {
        let id = self.infer(expr);
        let mut source = id;
        while let Kind::Block(_, Some(tail)) = self.function.body[source].kind {
            source = tail;
        }
        self.function.deferred.push(Deferred::Dropped(source));
        id
    }

    /// Checks a body that may end in any type, and gives it the type unit.
    fn statement_body(&mut self, body: &Expr<'a>) -> Id {
        let id = self.dropped(body);
        self.push(Kind::Block(vec![id], None), Ty::UNIT, body.span)
    }

    /// The type of an expression as a value. One that never finishes can be any value.
    pub(super) fn value_type(&mut self, id: Id) -> Ty {
        if self.ty(id) == Ty::NEVER {
            self.fresh()
        } else {
            self.ty(id)
        }
    }

    fn binding(&mut self, binding: &ast::Let<'a>) -> Id {
        let span = binding.pattern.span;
        let written = binding.ty.map(|ty| self.written_type(ty));
        let value = self.expr(&binding.value, written.map_or(Want::Any, Want::Exactly));
        let ty = written.unwrap_or_else(|| self.value_type(value));
        let outcome = if self.ty(value) == Ty::NEVER {
            Ty::NEVER
        } else {
            Ty::UNIT
        };
        let kind = match (binding.pattern.kind, binding.otherwise) {
            (PatternKind::Wildcard, None) => Kind::Block(vec![value], None),
            (
                PatternKind::Named {
                    path: &Path { owner: None, name },
                    payload: Payload::Bare,
                    ..
                },
                None,
            ) => {
                let open = self.types.has_vars(ty)
                    && outcome != Ty::NEVER
                    && !self.is_endless_closure(value);
                self.function
                    .deferred
                    .extend(open.then_some(Deferred::Known(name, ty)));
                Kind::Let(self.bind_local(name.text, ty), value)
            }
            (_, None) => {
                self.report(span, Problem::LetNeedsElse);
                Kind::LetElse(self.whole_pattern(&binding.pattern, ty), value, value)
            }
            (_, Some(block)) => {
                let otherwise = self.infer(block);
                if ![Ty::NEVER, Ty::ERROR].contains(&self.ty(otherwise)) {
                    self.report(block.span.first(), Problem::ElseFallsThrough);
                }
                Kind::LetElse(self.lone_pattern(&binding.pattern, ty), value, otherwise)
            }
        };
        self.push(kind, outcome, span)
    }

    /// Such a closure leaves its result open, and no annotation should be asked for that.
    fn is_endless_closure(&self, id: Id) -> bool {
        let kind = &self.function.body[id].kind;
        matches!(kind, Kind::Closure(closure) if self.ty(closure.body) == Ty::NEVER)
    }

    /// The pattern of an `if let`, `while let` or let-else, which ought to be able to fail.
    fn lone_pattern(&mut self, syntax: &ast::Pattern<'a>, ty: Ty) -> Pattern {
        let errors = self.reports.error_count();
        let pattern = self.whole_pattern(syntax, ty);
        let (rows, well_typed) = (
            vec![(pattern.clone(), false, syntax.span)],
            self.reports.error_count() == errors,
        );
        self.function.deferred.push(Deferred::Coverage(Coverage {
            purpose: Purpose::Test,
            ty,
            rows,
            well_typed,
        }));
        pattern
    }

    fn branch(&mut self, branches: &mut Branches, body: &Expr<'a>) -> Id {
        let id = self.expr(body, branches.want);
        if [Ty::NEVER, Ty::ERROR].contains(&branches.ty) && self.ty(id) != Ty::NEVER {
            branches.ty = self.ty(id);
            if branches.ty != Ty::ERROR {
                branches.want = Want::Exactly(branches.ty);
            }
        }
        id
    }

    fn start_branches(&mut self, want: Want) -> Branches {
        let as_dyn = want
            .ty()
            .filter(|&ty| matches!(self.head(ty), Head::Dyn(_)));
        Branches {
            want: as_dyn.map_or(want, Want::Exactly),
            ty: Ty::NEVER,
        }
    }

    pub(super) fn branches(
        &mut self,
        condition: &Condition<'a>,
        then: &Expr<'a>,
        otherwise: Option<&Expr<'a>>,
        span: Span,
        want: Want,
    ) -> Id {
        let mut branches = self.start_branches(want);
        let (test, pattern, first) = self.conditional(condition, |c| match otherwise {
            Some(_) => c.branch(&mut branches, then),
            None if condition.pattern.is_some() => c.statement_body(then),
            None => c.expr(then, want.softened()),
        });
        let second = otherwise.map(|otherwise| self.branch(&mut branches, otherwise));
        if second.is_none() {
            let found = self.ty(first);
            branches.ty = Ty::UNIT;
            if found != Ty::NEVER && !self.unify(found, Ty::UNIT) {
                let shown = self.show(found);
                return self.refuse(
                    Span {
                        end: span.start + 2,
                        ..span
                    },
                    Problem::MissingElse(&shown),
                );
            }
        }
        let kind = match pattern {
            None => Kind::If(test, first, second),
            Some(pattern) => two_way(
                test,
                pattern,
                first,
                second.unwrap_or_else(|| self.unit(span)),
            ),
        };
        self.push(kind, branches.ty, span)
    }

    /// Checks the head of an `if` or `while`, then its body with the head's bindings in scope.
    fn conditional(
        &mut self,
        condition: &Condition<'a>,
        body: impl FnOnce(&mut Self) -> Id,
    ) -> (Id, Option<Pattern>, Id) {
        let test = self.expr(
            &condition.value,
            if condition.pattern.is_some() {
                Want::Any
            } else {
                Want::Exactly(Ty::BOOL)
            },
        );
        let ty = self.value_type(test);
        self.scoped(|c| {
            (
                test,
                condition
                    .pattern
                    .map(|pattern| c.lone_pattern(&pattern, ty)),
                body(c),
            )
        })
    }

    pub(super) fn match_arms(
        &mut self,
        subject: &Expr<'a>,
        arms: &[ast::Arm<'a>],
        span: Span,
        want: Want,
    ) -> Id {
        let subject = self.infer(subject);
        let (ty, mut branches) = (self.value_type(subject), self.start_branches(want));
        let keyword = Span {
            end: span.start + 5,
            ..span
        };
        let mut coverage = Coverage {
            purpose: Purpose::Match(keyword),
            ty,
            rows: Vec::new(),
            well_typed: true,
        };
        let mut check_arm = |c: &mut Self, arm: &ast::Arm<'a>| {
            let errors = c.reports.error_count();
            let pattern = c.whole_pattern(&arm.pattern, ty);
            coverage.well_typed &= c.reports.error_count() == errors;
            coverage
                .rows
                .push((pattern.clone(), arm.guard.is_some(), arm.pattern.span));
            ir::Arm {
                pattern,
                guard: arm.guard.map(|guard| c.expect(guard, Ty::BOOL)),
                body: c.branch(&mut branches, &arm.body),
            }
        };
        let arms = arms
            .iter()
            .map(|arm| self.scoped(|c| check_arm(c, arm)))
            .collect();
        self.function.deferred.push(Deferred::Coverage(coverage));
        self.push(Kind::Match(subject, arms), branches.ty, span)
    }

    /// Checks a loop's body, and tells whether it has a `break`.
    fn loop_body(&mut self, body: &Expr<'a>) -> (Id, bool) {
        self.frame().loops.push(false);
        (self.dropped(body), self.frame().loops.pop() == Some(true))
    }

    pub(super) fn repeat(
        &mut self,
        condition: Option<&Condition<'a>>,
        body: &Expr<'a>,
        span: Span,
    ) -> Id {
        let Some(condition) = condition else {
            let (body, breaks) = self.loop_body(body);
            return self.push(
                Kind::While(None, body),
                if breaks { Ty::UNIT } else { Ty::NEVER },
                span,
            );
        };
        // A `break` in the condition leaves this loop too.
        self.frame().loops.push(false);
        let (test, pattern, body) = self.conditional(condition, |c| c.statement_body(body));
        self.frame().loops.pop();
        let kind = match pattern {
            None => Kind::While(Some(test), body),
            Some(pattern) => {
                let stop = self.push(Kind::Break, Ty::NEVER, span);
                Kind::While(
                    None,
                    self.push(two_way(test, pattern, body, stop), Ty::UNIT, span),
                )
            }
        };
        self.push(kind, Ty::UNIT, span)
    }

    pub(super) fn for_loop(
        &mut self,
        name: Name<'a>,
        source: &Expr<'a>,
        body: &Expr<'a>,
        span: Span,
    ) -> Id {
        let each =
            |c: &mut Self, ty| c.scoped(|c| (c.bind_local(name.text, ty), c.loop_body(body).0));
        if let ExprKind::Binary(Binary::Range { inclusive }, _, from, to) = source.kind {
            let (from, to) = (self.expect(from, Ty::INT), self.expect(to, Ty::INT));
            let (variable, body) = each(self, Ty::INT);
            return self.push(
                Kind::ForRange {
                    variable,
                    from,
                    to,
                    inclusive,
                    body,
                },
                Ty::UNIT,
                span,
            );
        }
        let items = self.infer(source);
        let ty = self.ty(items);
        let element = match self.known(ty, source.span, "this value") {
            Head::List | Head::Map => self.arg(ty, 0),
            Head::String => Ty::CHAR,
            Head::Error => Ty::ERROR,
            _ => {
                let shown = self.show(ty);
                self.report(source.span, Problem::NotIterable(&shown));
                Ty::ERROR
            }
        };
        let (variable, body) = each(self, element);
        self.push(Kind::ForEach(variable, items, body), Ty::UNIT, span)
    }

    pub(super) fn jump(&mut self, kind: Kind, span: Span) -> Id {
        let is_break = matches!(kind, Kind::Break);
        match self.frame().loops.last_mut() {
            Some(breaks) => *breaks |= is_break,
            None => {
                _ = self.report(
                    span,
                    Problem::OutsideLoop(if is_break { "break" } else { "continue" }),
                )
            }
        }
        self.push(kind, Ty::NEVER, span)
    }

    pub(super) fn leave(&mut self, value: Option<&Expr<'a>>, span: Span) -> Id {
        let result = self.frame().result;
        let value = self.expect(
            value.unwrap_or(&Expr {
                kind: ExprKind::Literal(ast::Literal::Unit),
                span,
            }),
            result,
        );
        self.push(Kind::Return(value), Ty::NEVER, span)
    }

    pub(super) fn propagate(&mut self, operand: &Expr<'a>, span: Span) -> Id {
        let (value, result) = (self.infer(operand), self.frame().result);
        let (ty, at) = (
            self.ty(value),
            Span {
                start: span.end - 1,
                ..span
            },
        );
        let head = self.known(ty, operand.span, "this value");
        let passed = match head {
            Head::OPTION => None,
            Head::RESULT => Some(self.arg(ty, 1)),
            Head::Error => return self.invalid(at),
            _ => {
                let shown = self.show(ty);
                return self.refuse(at, Problem::BadTry(&shown));
            }
        };
        let returned = self.known(result, at, "this closure's result");
        let fits = returned == head
            && passed.is_none_or(|error| {
                let declared = self.arg(result, 1);
                self.unify(declared, error)
            });
        if !fits && returned != Head::Error {
            let passed = passed.map_or("`None`".into(), |error| {
                format!("an `Err` of `{}`", self.show(error))
            });
            let returns = self.show(result);
            self.report(at, Problem::TryReturn(&passed, &returns));
        }
        let payload = self.arg(ty, 0);
        self.push(Kind::Try(value), payload, at)
    }
}

fn two_way(subject: Id, pattern: Pattern, matched: Id, otherwise: Id) -> Kind {
    let arm = |pattern, body| ir::Arm {
        pattern,
        guard: None,
        body,
    };
    Kind::Match(
        subject,
        vec![arm(pattern, matched), arm(Pattern::Any, otherwise)],
    )
}
