//! `match`, `if let` and let-else.
//!
//! A pattern is tested with borrowed registers only. Its variables take their references once it
//! has matched, so a test that fails has nothing to undo.

use super::*;
use crate::ir::{Arm, Pattern};
use crate::limits::deeper;
use crate::model::{DefKind, NONE, SOME};
use crate::syntax::ast::Compare;
use crate::vm::ops::numbers::{Mode, branch_handler};

/// Fewer arms than this are tested one after the other.
const SWITCH_ARMS: usize = 3;
const SWITCH_RANGE: u64 = 256;

/// A value that a pattern looks at.
#[derive(Clone, Copy)]
struct Subject {
    reg: Reg,
    ty: Ty,
    /// Whether it was reached through enums only, whose payloads are never replaced.
    frozen: bool,
}

/// How much of a pattern is known to match.
#[derive(Clone, Copy, PartialEq)]
enum Known {
    Nothing,
    Outermost,
    Everything,
}

type Bindings = Vec<(LocalId, Subject)>;

impl Builder<'_, '_> {
    pub(super) fn matching(&mut self, value: Id, arms: &[Arm], dest: Dest) -> Outcome<()> {
        let (mark, done) = (self.mark(), self.code.label());
        if let Some((present, payload, absent)) =
            optional_arms(arms).filter(|_| self.is_optional_call(value))
        {
            let none = self.code.label();
            self.bind_payload(value, payload, none)?;
            self.expr(present, dest)?;
            self.finish_scope(mark, dest);
            self.skip_to(done, present, dest);
            self.code.bind(none);
            self.expr(absent, dest)?;
            self.code.bind(done);
            return Ok(());
        }
        // The subject must outlast the guards, and the bodies that may borrow from it.
        let later = arms.iter().fold(Effects::NONE, |later, arm| {
            let body = if binds(&arm.pattern) {
                self.effects(arm.body)
            } else {
                Effects::NONE
            };
            later | body | arm.guard.map_or(Effects::NONE, |guard| self.effects(guard))
        });
        let subject = Subject {
            reg: self.operand(value, later)?,
            ty: self.ty(value),
            frozen: true,
        };
        let starts: Vec<Label> = (0..=arms.len()).map(|_| self.code.label()).collect();
        let switched = self.switch(subject, arms, &starts)?;
        for (index, arm) in arms.iter().enumerate() {
            let (scope, next, is_last) = (self.mark(), starts[index + 1], index + 1 == arms.len());
            self.code.bind(starts[index]);
            // The match is exhaustive, so what gets as far as the last arm fits it.
            let known = match (is_last, switched) {
                (true, _) => Known::Everything,
                (_, true) => Known::Outermost,
                _ => Known::Nothing,
            };
            let later = self.effects(arm.body)
                | arm.guard.map_or(Effects::NONE, |guard| self.effects(guard));
            self.bind_pattern(&arm.pattern, subject, known, next, later)?;
            if let Some(guard) = arm.guard {
                let refused = self.code.unwinding(scope.level, next);
                self.branch(guard, false, refused)?;
            }
            self.expr(arm.body, dest)?;
            self.finish_scope(scope, dest);
            if !is_last {
                self.skip_to(done, arm.body, dest);
            }
        }
        self.code.bind(starts[arms.len()]);
        self.code.bind(done);
        self.finish_scope(mark, dest);
        Ok(())
    }

    pub(super) fn let_else(
        &mut self,
        pattern: &Pattern,
        value: Id,
        otherwise: Id,
        later: Effects,
    ) -> Outcome<()> {
        let failed = self.out_of_line(|b| b.expr(otherwise, Dest::Discard))?;
        if let Some(payload) = some_binding(pattern).filter(|_| self.is_optional_call(value)) {
            return self.bind_payload(value, payload, failed);
        }
        let (level, ty) = (self.code.level(), self.ty(value));
        if let Some(reg) = self.stable_variable(value, later) {
            return self.bind_pattern(
                pattern,
                Subject {
                    reg,
                    ty,
                    frozen: true,
                },
                Known::Nothing,
                failed,
                later,
            );
        }
        // The variables take their own references, so that the subject is not kept for the rest of
        // the block.
        let subject = Subject {
            reg: self.operand(value, Effects::NONE)?,
            ty,
            frozen: false,
        };
        let (failed, mut bindings) = (self.code.unwinding(level, failed), Vec::new());
        self.test_pattern(pattern, subject, Known::Nothing, failed, &mut bindings)?;
        let first = self.registers(bindings.len());
        (first..)
            .zip(&bindings)
            .for_each(|(reg, (_, part))| self.copy(reg, part.reg, part.ty));
        self.close(Mark {
            reg: self.next_reg,
            level,
        });
        (first..)
            .zip(bindings)
            .try_for_each(|(reg, (local, _))| self.own_local(local, reg))
    }

    fn bind_payload(&mut self, call: Id, payload: Option<LocalId>, absent: Label) -> Outcome<()> {
        let (reg, ty) = (self.register(), self.ty(call));
        self.optional_call(call, reg, absent)?;
        match payload {
            Some(local) => self.own_local(local, reg)?,
            None if self.vm.is_shared(self.vm.types.args(ty)[0]) => {
                self.code.emit(instr!(data::release, b: reg))
            }
            None => {}
        }
        Ok(())
    }

    fn bind_pattern(
        &mut self,
        pattern: &Pattern,
        subject: Subject,
        known: Known,
        failed: Label,
        later: Effects,
    ) -> Outcome<()> {
        let mut bindings = Vec::new();
        self.test_pattern(pattern, subject, known, failed, &mut bindings)?;
        bindings.into_iter().try_for_each(|(local, part)| {
            self.adopt(
                local,
                part.reg,
                part.frozen || !later.releases || !self.vm.is_shared(part.ty),
            )
        })
    }

    fn test_pattern(
        &mut self,
        pattern: &Pattern,
        subject: Subject,
        known: Known,
        failed: Label,
        bindings: &mut Bindings,
    ) -> Outcome<()> {
        match pattern {
            Pattern::Bind(local) => bindings.push((*local, subject)),
            Pattern::Scalar(bits) if known == Known::Nothing => {
                let float = self.vm.model.backing(self.vm.types.head(subject.ty)) == Head::Float;
                let differs =
                    branch_handler(Compare::Eq, float, false, Mode::Register, Mode::Constant);
                self.code
                    .jump(instr!(differs, b: subject.reg, imm: *bits), failed);
            }
            Pattern::Text(text) if known == Known::Nothing => {
                let differs = self.text_test(subject.reg, text, false)?;
                self.code.jump(differs, failed);
            }
            Pattern::Variant(variant, fields) => {
                let layout = self.vm.layout(subject.ty)?;
                if known == Known::Nothing && layout.variants.len() > 1 {
                    self.unless_variant(&layout, subject.reg, *variant, failed);
                }
                let frozen = subject.frozen && self.vm.def_of(subject.ty).kind == DefKind::Enum;
                let known = if known == Known::Everything {
                    known
                } else {
                    Known::Nothing
                };
                for (field, slot) in fields
                    .iter()
                    .zip(&layout.variants[*variant].fields)
                    .filter(|(field, _)| !matches!(field, Pattern::Any))
                {
                    let reg = if layout.transparent {
                        subject.reg
                    } else {
                        self.register()
                    };
                    if !layout.transparent {
                        let (b, a) = (subject.reg, slot.index);
                        self.code
                            .emit(instr!(data::get_field::<false>, out: reg, b, a));
                    }
                    deeper(|| {
                        self.test_pattern(
                            field,
                            Subject {
                                reg,
                                ty: slot.ty,
                                frozen,
                            },
                            known,
                            failed,
                            bindings,
                        )
                    })?;
                }
            }
            Pattern::Or(alternatives) if known == Known::Nothing || binds(pattern) => {
                self.test_alternatives(alternatives, subject, failed, bindings)?
            }
            _ => {}
        }
        Ok(())
    }

    /// Each alternative moves its variables to the same registers.
    fn test_alternatives(
        &mut self,
        alternatives: &[Pattern],
        subject: Subject,
        failed: Label,
        bindings: &mut Bindings,
    ) -> Outcome<()> {
        let (matched, first) = (self.code.label(), bindings.len());
        for (index, alternative) in alternatives.iter().enumerate() {
            let (next, mut own) = (
                if index + 1 == alternatives.len() {
                    failed
                } else {
                    self.code.label()
                },
                Vec::new(),
            );
            deeper(|| self.test_pattern(alternative, subject, Known::Nothing, next, &mut own))?;
            if index == 0 {
                bindings.extend(own.iter().map(|&(local, part)| {
                    (
                        local,
                        Subject {
                            reg: self.register(),
                            frozen: false,
                            ..part
                        },
                    )
                }));
            }
            for (local, part) in own {
                bindings[first..]
                    .iter()
                    .filter(|shared| shared.0 == local)
                    .for_each(|shared| self.code.copy(shared.1.reg, part.reg));
            }
            if next != failed {
                self.code.jump(ALWAYS, matched);
                self.code.bind(next);
            }
        }
        self.code.bind(matched);
        Ok(())
    }

    /// Jumps straight to the arm, if the variant or number alone decides it. Tells whether it does.
    fn switch(&mut self, subject: Subject, arms: &[Arm], starts: &[Label]) -> Outcome<bool> {
        let head = self.vm.model.backing(self.vm.types.head(subject.ty));
        let by_shape = matches!(head, Head::Def(_));
        if arms.len() < SWITCH_ARMS
            || !(by_shape && head != Head::OPTION && head != Head::RESULT
                || matches!(head, Head::Int | Head::Char))
        {
            return Ok(false);
        }
        let mut targets = std::collections::BTreeMap::new();
        let others = starts[arms.len() - 1];
        for (arm, &start) in arms.iter().zip(starts) {
            let choices = if let Pattern::Or(choices) = &arm.pattern {
                &choices[..]
            } else {
                std::slice::from_ref(&arm.pattern)
            };
            for choice in choices {
                let key = match choice {
                    _ if arm.guard.is_some() => return Ok(false),
                    Pattern::Scalar(bits) => *bits as i64,
                    Pattern::Variant(variant, fields) if fields.iter().all(Pattern::is_wild) => {
                        *variant as i64
                    }
                    _ if arm.pattern.is_wild() && start == others => continue,
                    _ => return Ok(false),
                };
                targets.entry(key).or_insert(start);
            }
        }
        let (Some(&low), Some(&high)) = (targets.keys().next(), targets.keys().next_back()) else {
            return Ok(false);
        };
        if high.abs_diff(low) >= SWITCH_RANGE {
            return Ok(false);
        }
        let origin = if by_shape {
            self.vm.layout(subject.ty)?.variants[0].shape.0.into()
        } else {
            0
        };
        let (a, imm) = ((high - low + 1) as u32, (origin + low) as u64);
        self.code
            .emit(instr!(either!(flow::switch, by_shape), b: subject.reg, a, imm));
        (low..=high)
            .map(|key| targets.get(&key).copied().unwrap_or(others))
            .chain([others])
            .for_each(|target| self.code.jump(ALWAYS, target));
        Ok(true)
    }
}

/// The two arms of a plain match on an `Option`: the body for `Some`, its variable, and the other
/// body.
fn optional_arms(arms: &[Arm]) -> Option<(Id, Option<LocalId>, Id)> {
    let [
        first @ Arm { guard: None, .. },
        second @ Arm { guard: None, .. },
    ] = arms
    else {
        return None;
    };
    match (&first.pattern, &second.pattern) {
        (Pattern::Variant(NONE, _), some) => Some((second.body, some_binding(some)?, first.body)),
        (some, Pattern::Any | Pattern::Variant(NONE, _)) => {
            Some((first.body, some_binding(some)?, second.body))
        }
        _ => None,
    }
}

/// The variable of `Some(x)`, or none for `Some(_)`.
fn some_binding(pattern: &Pattern) -> Option<Option<LocalId>> {
    let Pattern::Variant(SOME, fields) = pattern else {
        return None;
    };
    match fields[..] {
        [Pattern::Bind(local)] => Some(Some(local)),
        [Pattern::Any] => Some(None),
        _ => None,
    }
}

fn binds(pattern: &Pattern) -> bool {
    match pattern {
        Pattern::Bind(_) => true,
        Pattern::Variant(_, parts) | Pattern::Or(parts) => parts.iter().any(binds),
        _ => false,
    }
}
