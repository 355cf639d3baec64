//! Finds, without running a script, what would go wrong when it runs.

use std::collections::{HashMap, HashSet};

use rigline_report::{Diagnostic, Journal, Location};

use super::problems::Problems;
use crate::assertion::Assertion;
use crate::compare::Patterns;
use crate::expr::Filling;
use crate::lexer::{self, Line, TokenKind};
use crate::script::{Dialect, Form, Rounds, Statement};
use crate::session::{Kind, Sessions, unknown_session};
use crate::variables::{Variables, undefined};
use crate::{Check, Name, core_verbs};

pub(super) struct Checks {
    dialect: Dialect,
    variables: HashSet<Name>,
    /// Holes whose variable had not been declared yet, each with its line among the problems.
    open_uses: Vec<(Name, Location, usize)>,
    sessions: HashSet<Name>,
    /// The verbs so far that open a session, or may have been meant to.
    pub(super) openers: HashSet<&'static str>,
    /// The verb that opened each named session, and under `None` the active one.
    opened_by: HashMap<Option<Name>, &'static str>,
    mode_is_fixed: bool,
    /// False once a part of the script could not be read.
    knows_all_names: bool,
}

impl Checks {
    pub(super) fn new(dialect: Dialect, variables: &Variables, sessions: &Sessions) -> Self {
        Self {
            dialect,
            variables: variables.names().cloned().collect(),
            open_uses: Vec::new(),
            sessions: sessions.names().cloned().collect(),
            openers: sessions.openers().collect(),
            opened_by: HashMap::new(),
            mode_is_fixed: false,
            knows_all_names: true,
        }
    }

    pub(super) fn statement(
        &mut self,
        statement: &Statement,
        patterns: &Patterns,
        journal: &Journal,
    ) -> Result<(), Diagnostic> {
        if self.dialect == Dialect::Visc {
            return Ok(());
        }
        self.mode_is_fixed |= statement.fixes_mode();
        match &statement.form {
            Form::Mode(_) if self.mode_is_fixed => return Err(core_verbs::late_mode()),
            Form::Open(name, ..) | Form::Resume(name, ..) => {
                self.openers.insert(statement.verb);
                self.sessions.extend(name.clone());
                (self.opened_by).extend([name.clone(), None].map(|key| (key, statement.verb)));
            }
            Form::Use(name) | Form::Close(Some(name), ..)
                if self.knows_all_names && !self.sessions.contains(name) =>
            {
                return Err(unknown_session(name, self.sessions.iter()));
            }
            Form::Use(name) => match self.opened_by.get(&Some(name.clone())) {
                Some(&verb) => drop(self.opened_by.insert(None, verb)),
                None => drop(self.opened_by.remove(&None)),
            },
            Form::Close(Some(_), ..) => self.opened_by.clear(),
            form if let Some(kind) = form.acts_on() => self.need(&[kind], statement.verb)?,
            Form::Expect(assertion) | Form::Requires(assertion) => {
                self.assertion(assertion, patterns)?
            }
            Form::Loop(block) if let Rounds::Count(count) = &block.rounds => {
                if let Some(literal) = count.literal() {
                    core_verbs::rounds(literal, journal)
                        .map_err(|problem| problem.or_at(count.location()))?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn active_opener(&self) -> Option<&'static str> {
        self.opened_by.get(&None).copied()
    }

    pub(super) fn declare(&mut self, variables: Vec<Name>) {
        self.variables.extend(variables);
    }

    pub(super) fn note_holes(&mut self, line: &Line, rank: usize) {
        for hole in line.holes() {
            let name = match &hole.filling {
                Filling::Variable(name) if lexer::is_identifier(name.as_str()) => name,
                // `lint` checks only the plain names of a `.visc` file.
                Filling::Variable(name) | Filling::Cell(name, _)
                    if self.dialect == Dialect::Rig =>
                {
                    name
                }
                _ => continue,
            };
            if !self.variables.contains(name) {
                self.open_uses
                    .push((name.clone(), hole.location.clone(), rank));
            }
        }
    }

    /// Takes a line that did not parse to bind every name in it.
    pub(super) fn assume_line(&mut self, line: &Line, verb: Option<&'static str>) {
        self.openers.extend(verb);
        self.opened_by.clear();
        let lists_names = line.tokens[0].is("@expects");
        for token in &line.tokens {
            if lists_names || matches!(token.kind, TokenKind::Handle) {
                let name = Name::new(token.text.trim_start_matches('@'));
                self.sessions.insert(name.clone());
                self.variables.insert(name);
            }
        }
    }

    pub(super) fn give_up_on_names(&mut self) {
        self.knows_all_names = false;
        self.opened_by.clear();
    }

    /// Call it at the end: a variable may be declared below its use.
    pub(super) fn report_undeclared(&self, problems: &mut Problems) {
        for (name, location, rank) in &self.open_uses {
            if problems.is_closed() || !self.knows_all_names {
                break;
            }
            if !self.variables.contains(name) {
                let problem = undefined(name, self.variables.iter());
                problems.add_for(*rank, problem.at(location.clone()));
            }
        }
    }

    fn assertion(&mut self, assertion: &Assertion, patterns: &Patterns) -> Result<(), Diagnostic> {
        let reading = &assertion.readings[0];
        if let Some(expected) = &reading.expected
            && let Some(literal) = expected.literal()
        {
            Check::reusing(reading.operator, literal.clone(), patterns)
                .map_err(|problem| problem.or_at(expected.location()))?;
        }
        match &assertion.kinds()[..] {
            [] => Ok(()),
            kinds => self.need(kinds, &assertion.label),
        }
    }

    /// Refuses `user` if no earlier line opens a session of any of `kinds`.
    fn need(&mut self, kinds: &[Kind], user: &str) -> Result<(), Diagnostic> {
        let mut openers = kinds.iter().flat_map(|kind| kind.opened_by);
        if !self.knows_all_names || openers.any(|verb| self.openers.contains(verb)) {
            return Ok(());
        }
        // One missing line is one problem.
        self.openers.extend(kinds[0].opened_by);
        Err(kinds[0].missing(user))
    }
}
