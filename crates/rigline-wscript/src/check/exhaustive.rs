//! Finds the values that a `match` misses, and the arms that no value reaches.
//!
//! The values are split by the constructor of one part at a time. Each piece keeps only the arms
//! that fit it, and ends when its first arm has nothing left to test or no arm is left.

use std::collections::BTreeMap;

use super::Checker;
use crate::diagnostic::Problem;
use crate::ir::Pattern;
use crate::limits::{MATCH_STEPS, deeper};
use crate::model::{Form, Model};
use crate::source::Span;
use crate::types::{Head, Ty, Types};

pub(super) struct Coverage {
    pub purpose: Purpose,
    pub ty: Ty,
    /// Each pattern, whether it has a guard, and its place.
    pub rows: Vec<(Pattern, bool, Span)>,
    pub well_typed: bool,
}

pub(super) enum Purpose {
    Match(Span),
    Test,
}

impl Checker<'_> {
    pub(super) fn check_coverage(
        &mut self,
        Coverage {
            purpose, ty, rows, ..
        }: Coverage,
    ) {
        let ty = self.resolve(ty, Some(Ty::UNIT));
        let steps = MATCH_STEPS + 16 * rows.len();
        let mut search = Search {
            model: &self.model,
            types: &mut self.types,
            reached: vec![false; rows.len()],
            steps,
            doubtful: false,
        };
        let start = rows
            .iter()
            .enumerate()
            .map(|(arm, (pattern, guarded, _))| Row {
                arm,
                guarded: *guarded,
                parts: vec![pattern],
            });
        let missing = search.explore(start.collect(), &[ty]);
        let Search {
            reached,
            steps,
            doubtful,
            ..
        } = search;
        match (purpose, missing) {
            _ if doubtful => {}
            (Purpose::Match(_), _)
                if steps == 0
                    && rows
                        .iter()
                        .any(|(pattern, guarded, _)| pattern.is_wild() && !guarded) => {}
            (Purpose::Match(at), _) if steps == 0 => _ = self.report(at, Problem::MatchTooLarge),
            (Purpose::Match(at), Some(value)) => {
                _ = self.report(at, Problem::NonExhaustive(&value[0]))
            }
            (Purpose::Match(_), None) => {
                for ((_, _, span), _) in rows.iter().zip(reached).filter(|(_, reached)| !reached) {
                    self.report(*span, Problem::UnreachableArm);
                }
            }
            (Purpose::Test, None) if steps > 0 => _ = self.report(rows[0].2, Problem::Irrefutable),
            (Purpose::Test, _) => {}
        }
    }
}

/// What is left to test of one arm. The next part is the last.
#[derive(Clone)]
struct Row<'p> {
    arm: usize,
    guarded: bool,
    parts: Vec<&'p Pattern>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Constructor<'p> {
    Variant(usize),
    Scalar(u64),
    Text(&'p str),
}

struct Search<'m> {
    model: &'m Model,
    types: &'m mut Types,
    reached: Vec<bool>,
    steps: usize,
    /// Whether a type had been refused, so that no verdict should be given.
    doubtful: bool,
}

impl Search<'_> {
    /// Gives a value for each part that together no row takes.
    fn explore<'p>(&mut self, mut rows: Vec<Row<'p>>, types: &[Ty]) -> Option<Vec<String>> {
        self.steps = self
            .steps
            .saturating_sub((rows.len() + 1) * (types.len() + 1));
        let settled = rows
            .iter()
            .take_while(|row| row.parts.iter().all(|part| part.is_wild()))
            .count();
        for row in rows.drain(..settled) {
            self.reached[row.arm] = true;
            if !row.guarded {
                return None;
            }
        }
        let Some((&ty, rest)) = types.split_last() else {
            return Some(Vec::new());
        };
        self.doubtful |= ty == Ty::ERROR;
        if self.doubtful || self.steps == 0 {
            return None;
        }
        let (mut groups, mut wild) = (BTreeMap::<Constructor<'p>, Vec<_>>::new(), Vec::new());
        for (order, (part, row)) in without_alternatives(rows).into_iter().enumerate() {
            let (constructor, fields) = match part {
                Pattern::Variant(index, fields) => (Constructor::Variant(*index), &fields[..]),
                Pattern::Scalar(bits) => (Constructor::Scalar(*bits), &[][..]),
                Pattern::Text(text) => (Constructor::Text(text), &[][..]),
                _ => {
                    wild.push((order, &[][..], row));
                    continue;
                }
            };
            groups
                .entry(constructor)
                .or_default()
                .push((order, fields, row));
        }
        let absent = self.absent(ty, &groups);
        let mut missing = None;
        if let Some(value) = absent {
            let rows = wild.iter().map(|(_, _, row)| row.clone()).collect();
            missing =
                deeper(|| self.explore(rows, rest)).map(|values| [values, vec![value]].concat());
        }
        for (constructor, mut group) in groups {
            let fields = if let Constructor::Variant(index) = constructor {
                self.model.field_types(self.types, ty, index)
            } else {
                Vec::new()
            };
            group.extend(wild.iter().cloned());
            group.sort_by_key(|entry| entry.0);
            let rows = group.into_iter().map(|(_, given, mut row)| {
                row.parts.extend(
                    (0..fields.len())
                        .rev()
                        .map(|at| given.get(at).unwrap_or(&Pattern::Any)),
                );
                row
            });
            let types: Vec<Ty> = rest.iter().chain(fields.iter().rev()).copied().collect();
            if let Some(mut values) = deeper(|| self.explore(rows.collect(), &types)) {
                let parts = values.drain(rest.len()..).rev().collect();
                values.push(self.show(ty, constructor, parts));
                missing.get_or_insert(values);
            }
            if self.steps == 0 {
                break;
            }
        }
        missing
    }

    /// A value of the type whose constructor no row names.
    fn absent<T>(&self, ty: Ty, named: &BTreeMap<Constructor<'_>, T>) -> Option<String> {
        let head = self.types.head(ty);
        let unnamed = |constructor: &Constructor<'_>| !named.contains_key(constructor);
        let constructor = match head {
            Head::Bool => (0..2).map(Constructor::Scalar).find(unnamed),
            Head::Int => (0..).map(Constructor::Scalar).find(unnamed),
            Head::Def(id) if self.model.def(id).has_variants() => {
                (0..self.model.def(id).variants.len())
                    .map(Constructor::Variant)
                    .find(unnamed)
            }
            _ => return Some("_".into()),
        }?;
        Some(if named.is_empty() {
            "_".into()
        } else {
            self.show(ty, constructor, Vec::new())
        })
    }

    fn show(&self, ty: Ty, constructor: Constructor<'_>, parts: Vec<String>) -> String {
        match (self.types.head(ty), constructor) {
            (Head::Def(id), Constructor::Variant(index)) => {
                let (label, variant) = (
                    self.model.def(id).label(index),
                    &self.model.def(id).variants[index],
                );
                let parts = parts.into_iter().chain(std::iter::repeat("_".to_owned()));
                let fields = variant.fields.iter().zip(parts);
                match variant.form {
                    Form::Bare => label,
                    Form::Tuple => format!(
                        "{label}({})",
                        fields.map(|(_, part)| part).collect::<Vec<_>>().join(", ")
                    ),
                    Form::Fields => format!(
                        "{label} {{ {} }}",
                        fields
                            .map(|(field, part)| format!("{}: {part}", field.name))
                            .collect::<Vec<_>>()
                            .join(", ")
                    ),
                }
            }
            (Head::Bool, Constructor::Scalar(bits)) => (bits != 0).to_string(),
            (Head::Int, Constructor::Scalar(bits)) => (bits as i64).to_string(),
            (Head::Char, Constructor::Scalar(bits)) => {
                format!("{:?}", char::from_u32(bits as u32).unwrap_or_default())
            }
            (_, Constructor::Text(text)) => format!("{text:?}"),
            _ => "_".into(),
        }
    }
}

/// Takes the next part off each row. A row with alternatives there becomes one row for each.
fn without_alternatives(rows: Vec<Row<'_>>) -> Vec<(&Pattern, Row<'_>)> {
    let mut split = Vec::new();
    for mut row in rows {
        let mut pending = Vec::from_iter(row.parts.pop());
        while let Some(part) = pending.pop() {
            match part {
                Pattern::Or(alternatives) => pending.extend(alternatives.iter().rev()),
                _ => split.push((part, row.clone())),
            }
        }
    }
    split
}
