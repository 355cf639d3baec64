//! The problems of a script, bounded in number and put in order.

use rigline_report::Diagnostic;

use crate::limits;
use crate::script::Dialect;

pub(super) struct Problems {
    dialect: Dialect,
    /// Each with the number that it is sorted by.
    found: Vec<(usize, Diagnostic)>,
    /// Counts the lines of all files, in the order read.
    line: usize,
    hit_a_limit: bool,
}

impl Problems {
    pub(super) fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            found: Vec::new(),
            line: 1,
            hit_a_limit: false,
        }
    }

    pub(super) fn start_line(&mut self, from_lexer: Vec<Diagnostic>) {
        self.line += 1;
        let rank = match self.dialect {
            Dialect::Rig => self.line,
            // Vidyano's own tool lists the lexer's problems first.
            Dialect::Visc => 0,
        };
        for problem in from_lexer {
            self.add_for(rank, problem);
        }
    }

    pub(super) fn line(&self) -> usize {
        self.line
    }

    pub(super) fn add(&mut self, problem: Diagnostic) {
        self.add_for(self.line, problem);
    }

    pub(super) fn add_for(&mut self, line: usize, problem: Diagnostic) {
        if self.found.len() < limits::PROBLEMS {
            self.found.push((line, problem));
        } else if self.found.len() == limits::PROBLEMS {
            let mut last = self.last_straw(limits::PROBLEMS, "problems in a script");
            last.location = problem.location;
            self.found
                .push((usize::MAX, last.hint("Fix those above to see the rest.")));
        }
    }

    /// Ends the reading of the script, and gives the problem that says why.
    pub(super) fn last_straw(&mut self, limit: usize, of: &str) -> Diagnostic {
        self.hit_a_limit = true;
        limits::exceeded(limit, of)
    }

    pub(super) fn is_closed(&self) -> bool {
        self.hit_a_limit
    }

    pub(super) fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    pub(super) fn into_list(mut self) -> Vec<Diagnostic> {
        self.found.sort_by_key(|(line, _)| *line);
        self.found.into_iter().map(|(_, problem)| problem).collect()
    }
}
