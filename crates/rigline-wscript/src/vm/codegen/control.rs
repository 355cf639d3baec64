//! Blocks, variables, branches, loops and returns.

use super::*;
use crate::syntax::ast::Compare;
use crate::vm::builtins;
use crate::vm::ops::numbers::{self, Mode};

impl Builder<'_, '_> {
    pub(super) fn block(&mut self, statements: &[Id], tail: Option<Id>, dest: Dest) -> Outcome<()> {
        let mark = self.mark();
        let after = self.effects_after(
            statements,
            tail.map_or(Effects::NONE, |tail| self.effects(tail)),
        );
        for (&statement, later) in statements.iter().zip(after) {
            if self.f.body[statement].ty == Ty::NEVER {
                // Nothing after it runs, and a variable that it binds never gets a value.
                let last = if let Kind::Let(_, value) | Kind::LetElse(_, value, _) =
                    *self.kind(statement)
                {
                    value
                } else {
                    statement
                };
                self.expr(last, Dest::Discard)?;
                self.forget(mark);
                return Ok(());
            }
            match self.kind(statement) {
                &Kind::Let(local, value) => self.binding(local, value, later)?,
                Kind::LetElse(pattern, value, otherwise) => {
                    self.let_else(pattern, *value, *otherwise, later)?
                }
                _ => self.expr(statement, Dest::Discard)?,
            }
        }
        match tail {
            Some(tail) => self.expr(tail, dest)?,
            None => self.unit(dest)?,
        }
        self.finish_scope(mark, dest);
        Ok(())
    }

    /// Ends a scope that has delivered its value. A return has released everything already.
    pub(super) fn finish_scope(&mut self, mark: Mark, dest: Dest) {
        if dest == Dest::Return {
            self.forget(mark)
        } else {
            self.close(mark)
        }
    }

    /// `later` is all that happens during the variable's life.
    fn binding(&mut self, local: LocalId, value: Id, later: Effects) -> Outcome<()> {
        let fixed = !self.f.body.locals[local.0].assigned;
        if let Some(reg) = self.stable_variable(value, later).filter(|_| fixed) {
            return self.adopt(local, reg, true);
        }
        let reg = self.register();
        if fixed && self.is_held(value) && self.borrow_into(value, reg, later)? {
            self.next_reg = if self.code.owns_any_from(reg) {
                self.next_reg
            } else {
                reg + 1
            };
            return self.adopt(local, reg, true);
        }
        self.expr(value, Dest::Reg(reg))?;
        self.own_local(local, reg)
    }

    /// Whether a value is reached from a variable, so that borrowing it keeps no temporary alive.
    pub(super) fn is_held(&self, mut id: Id) -> bool {
        while let &(Kind::Field(base, _) | Kind::Index(base, _)) = self.kind(id) {
            id = base;
        }
        matches!(self.kind(id), Kind::Local(_) | Kind::Text(_))
    }

    pub(super) fn branches(
        &mut self,
        test: Id,
        then: Id,
        otherwise: Option<Id>,
        dest: Dest,
    ) -> Outcome<()> {
        let (second, done) = (self.code.label(), self.code.label());
        self.branch(test, false, second)?;
        self.expr(then, dest)?;
        if otherwise.is_some() || dest != Dest::Discard {
            self.skip_to(done, then, dest);
        }
        self.code.bind(second);
        match otherwise {
            Some(otherwise) => self.expr(otherwise, dest)?,
            None => self.unit(dest)?,
        }
        self.code.bind(done);
        Ok(())
    }

    /// Ends a branch with a jump past the others, unless it has left already.
    pub(super) fn skip_to(&mut self, done: Label, branch: Id, dest: Dest) {
        if dest != Dest::Return && self.f.body[branch].ty != Ty::NEVER {
            self.code.jump(ALWAYS, done);
        }
    }

    /// Generates a loop with its test at the bottom, so that a round takes one jump.
    /// `start` binds the round's variable, and `step` jumps back to the label it is given.
    fn looping(
        &mut self,
        body: Id,
        enter_at_step: bool,
        done: Label,
        start: impl FnOnce(&mut Self) -> Outcome<()>,
        step: impl FnOnce(&mut Self, Label) -> Outcome<()>,
    ) -> Outcome<()> {
        let (top, again) = (self.code.label(), self.code.label());
        if enter_at_step {
            self.code.jump(ALWAYS, again);
        }
        self.f.loops.push(Loop {
            again,
            done,
            level: self.code.level(),
        });
        self.code.bind(top);
        self.scope(|b| start(b).and_then(|()| b.expr(body, Dest::Discard)))?;
        self.code.bind(again);
        step(self, top)?;
        self.f.loops.pop();
        self.code.bind(done);
        Ok(())
    }

    pub(super) fn repeat(&mut self, test: Option<Id>, body: Id) -> Outcome<()> {
        let done = self.code.label();
        self.looping(
            body,
            test.is_some(),
            done,
            |_| Ok(()),
            |b, top| match test {
                Some(test) => b.branch(test, true, top),
                None => {
                    b.at(body).jump(ALWAYS, top);
                    Ok(())
                }
            },
        )
    }

    pub(super) fn for_range(
        &mut self,
        variable: LocalId,
        [from, to]: [Id; 2],
        inclusive: bool,
        body: Id,
    ) -> Outcome<()> {
        let (counter, done) = (self.register(), self.code.label());
        self.expr(from, Dest::Reg(counter))?;
        let end = self.operand(to, self.effects(body))?;
        let empty = numbers::branch_handler(
            if inclusive { Compare::Gt } else { Compare::Ge },
            false,
            true,
            Mode::Register,
            Mode::Register,
        );
        self.code.jump(instr!(empty, b: counter, c: end), done);
        self.looping(
            body,
            false,
            done,
            |b| b.adopt(variable, counter, true),
            |b, top| {
                b.at(body).jump(
                    instr!(either!(flow::next_in_range, inclusive), b: counter, c: end),
                    top,
                );
                Ok(())
            },
        )
    }

    pub(super) fn for_each(&mut self, variable: LocalId, source: Id, body: Id) -> Outcome<()> {
        let (head, effects, declared) = (
            self.head(source),
            self.effects(body),
            &self.f.body.locals[variable.0],
        );
        let mut items = self.operand(source, effects)?;
        if let (Head::Map, Some(keys)) = (head, builtins::find("Map::keys")) {
            let (map, ty) = (
                std::mem::replace(&mut items, self.register()),
                self.ty(source),
            );
            self.at(source);
            self.call_site(Site::new(keys, vec![(map, ty)]), items, None);
            self.code.own(items);
        }
        let (position, item, done) = (self.register(), self.register(), self.code.label());
        // Nothing else can reach the snapshot of a map's keys.
        let owned = declared.assigned || effects.releases && head != Head::Map;
        let element = self.concrete(declared.ty);
        let step = if head == Head::String {
            flow::next_in_text
        } else {
            either!(flow::next_in_list, owned && self.vm.is_shared(element))
        };
        self.code.emit(instr!(data::load::<false>, out: position));
        let start = |b: &mut Self| {
            if owned {
                b.own_local(variable, item)
            } else {
                b.adopt(variable, item, true)
            }
        };
        self.looping(body, true, done, start, |b, top| {
            b.at(body)
                .jump(instr!(step, a: item, b: items, c: position), top);
            Ok(())
        })
    }

    pub(super) fn leave_round(&mut self, id: Id) {
        let Loop { again, done, level } = *self.f.loops.last().expect("the checker saw a loop");
        let target = if let Kind::Break = self.kind(id) {
            done
        } else {
            again
        };
        self.at(id).exit(level, target);
    }

    pub(super) fn leave(&mut self, value: Id) -> Outcome<()> {
        self.expr(value, self.f.result)?;
        if let Some(exit) = self.f.exit {
            self.code.exit(self.f.level, exit);
        }
        Ok(())
    }

    /// Returns an object that the register only borrows, or that its scope is about to release.
    pub(super) fn leave_with(&mut self, borrowed: Reg) {
        let out = if let Dest::Reg(out) = self.f.result {
            out
        } else {
            Frame::CLOSURE
        };
        self.code.emit(instr!(data::copy::<true>, out, b: borrowed));
        match self.f.exit {
            Some(exit) => self.code.exit(self.f.level, exit),
            None => self.code.ret(out, false),
        }
    }
}
