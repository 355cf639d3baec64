//! Turns lines into steps and loops, follows includes, and gathers every problem on the way.

mod checks;
mod loops;
mod problems;
pub(crate) mod scrub;
mod secrets;
mod statement;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rigline_report::{Diagnostic, Location, Source};

use crate::args::Around;
use crate::context::State;
use crate::lexer::{Lexer, Line, TokenKind};
use crate::script::{Dialect, Form, Script, Statement, Step};
use crate::session::Sessions;
use crate::{Language, Loader, Verb, limits, loader};
use checks::Checks;
use loops::Loop;
use problems::Problems;

/// Why the script is being read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Run,
    Lint,
}

pub(crate) struct Parser<'a> {
    language: &'a Language,
    loader: &'a dyn Loader,
    state: &'a State,
    purpose: Purpose,
    script: Script,
    checks: Checks,
    problems: Problems,
    /// The loops that wait for their `END`, outermost first.
    loops: Vec<Loop>,
    /// The files being read, outermost first, by identity and by the name that they were given.
    including: Vec<(Option<PathBuf>, String)>,
    /// The `expected_next` of the latest verb.
    expected_next: Option<Rc<RefCell<Vec<String>>>>,
    bytes: usize,
    includes: usize,
    statements: usize,
}

/// The file whose lines are being read.
struct File<'a> {
    path: &'a Path,
    source: &'a Source,
    folder: Rc<Path>,
    /// How many of the open loops belong to the files that include this one.
    outer_loops: usize,
    in_cleanup: bool,
}

impl<'a> Parser<'a> {
    /// A parser for a script that will find `state` and `sessions` when it starts.
    pub(crate) fn new(
        path: &Path,
        loader: &'a dyn Loader,
        state: &'a State,
        sessions: &Sessions,
    ) -> Self {
        let (dialect, path) = (Dialect::of(path), path.display().to_string());
        let first_step = Step {
            label: String::new(),
            location: Location::new(&path, 1, 1),
            statements: Vec::new(),
        };
        Self {
            language: &state.language,
            loader,
            state,
            purpose: Purpose::Run,
            script: Script {
                path,
                dialect,
                steps: vec![first_step],
                patterns: Default::default(),
            },
            checks: Checks::new(dialect, &state.variables, sessions),
            problems: Problems::new(dialect),
            loops: Vec::new(),
            including: Vec::new(),
            expected_next: None,
            bytes: 0,
            includes: 0,
            statements: 0,
        }
    }

    pub(crate) fn parse(
        mut self,
        path: &Path,
        bytes: Vec<u8>,
        purpose: Purpose,
    ) -> Result<Script, Vec<Diagnostic>> {
        self.purpose = purpose;
        let start = self.script.steps[0].location.clone();
        if let Err(problem) = self.file(path, bytes, false) {
            self.problems.add(problem.or_at(&start));
        }
        if self.problems.is_empty()
            && self
                .script
                .steps
                .iter()
                .all(|step| step.statements.is_empty())
        {
            let problem = Diagnostic::new("parse-expected", "The script has no statements.");
            self.problems.add(
                problem
                    .hint("`rigline help verbs` lists what a script can do.")
                    .at(start),
            );
        }
        if self.script.dialect == Dialect::Rig
            || (purpose == Purpose::Lint && self.problems.is_empty())
        {
            self.checks.report_undeclared(&mut self.problems);
        }
        if self.problems.is_empty() {
            Ok(self.script)
        } else {
            Err(self.problems.into_list())
        }
    }

    /// Fails for a problem with the file as a whole.
    fn file(&mut self, path: &Path, bytes: Vec<u8>, in_cleanup: bool) -> Result<(), Diagnostic> {
        self.bytes += bytes.len();
        if self.bytes > limits::SCRIPT_BYTES {
            return Err(self
                .problems
                .last_straw(limits::SCRIPT_BYTES, "bytes in a script with its includes"));
        }
        let source = loader::decode(path, bytes)?;
        self.enter(self.loader.identify(path).ok(), source.path())?;
        let folder = path.parent().filter(|folder| *folder != Path::new(""));
        let mut file = File {
            path,
            source: &source,
            folder: folder.unwrap_or(Path::new(".")).into(),
            outer_loops: self.loops.len(),
            in_cleanup,
        };
        for line in Lexer::new(&source) {
            self.line(line, &mut file);
            if self.problems.is_closed() {
                break;
            }
        }
        for unclosed in self.loops.drain(file.outer_loops..).rev() {
            let problem = Diagnostic::new("parse-missing-block-end", "This loop has no END.");
            if !self.problems.is_closed() {
                self.problems.add(
                    problem
                        .hint("Close it in the same file.")
                        .at(unclosed.location),
                );
            }
        }
        self.including.pop();
        Ok(())
    }

    fn enter(&mut self, identity: Option<PathBuf>, name: &str) -> Result<(), Diagnostic> {
        let same = |(open, _): &(_, _)| identity.is_some() && *open == identity;
        if let Some(start) = self.including.iter().position(same) {
            let chain = self.including[start..]
                .iter()
                .map(|(_, name)| name.as_str());
            let chain: Vec<_> = chain.chain([name]).collect();
            let message = format!(
                "These files include each other in a cycle: {}.",
                chain.join(" -> ")
            );
            return Err(
                Diagnostic::new("parse-include-cycle", message).hint("Remove one of the INCLUDEs.")
            );
        }
        if self.including.len() > limits::INCLUDE_DEPTH {
            return Err(self
                .problems
                .last_straw(limits::INCLUDE_DEPTH, "includes inside each other"));
        }
        self.including.push((identity, name.to_owned()));
        Ok(())
    }

    fn line(&mut self, mut line: Line, file: &mut File) {
        secrets::mask_line(
            &line,
            file.source,
            &self.state.variables,
            &self.state.journal,
        );
        let is_garbled = !line.problems.is_empty();
        self.problems.start_line(std::mem::take(&mut line.problems));
        let Some(first) = line.tokens.first() else {
            return;
        };
        self.checks.note_holes(&line, self.problems.line());
        let placed = if matches!(first.kind, TokenKind::Header) {
            self.header(first.text["###".len()..].trim(), &first.location, file)
        } else {
            let around = Around {
                language: self.language,
                folder: &file.folder,
                rows: self.loops.iter().filter_map(Loop::row).collect(),
                openers: &self.checks.openers,
            };
            match statement::parse(&line, is_garbled, file, &around) {
                Ok((statement, declared, lints)) => {
                    self.checks.declare(declared);
                    for lint in lints.into_iter().filter(|_| self.purpose == Purpose::Lint) {
                        if let Err(problem) = lint(self.checks.active_opener()) {
                            self.problems.add(problem.or_at(&first.location));
                        }
                    }
                    self.place(statement, file)
                }
                Err(problem) => self.recover(&line, file).and(Err(problem)),
            }
        };
        if let Err(problem) = placed {
            self.problems.add(problem.or_at(&first.location));
        }
    }

    fn header(&mut self, label: &str, location: &Location, file: &File) -> Result<(), Diagnostic> {
        self.outside_loops("A step header", file)?;
        self.script.steps.push(Step {
            label: label.to_owned(),
            location: location.clone(),
            statements: Vec::new(),
        });
        self.count_statement()
    }

    fn place(&mut self, mut statement: Statement, file: &mut File) -> Result<(), Diagnostic> {
        self.count_statement()?;
        if let Err(problem) =
            self.checks
                .statement(&statement, &self.script.patterns, &self.state.journal)
        {
            self.problems.add(problem.or_at(&statement.location));
        }
        self.note_expected(&statement);
        match &statement.form {
            Form::Loop(_) => return self.open_loop(statement.location.clone(), Some(statement)),
            Form::End => return self.close_loop(file),
            Form::Include(name, location) => {
                return self.include(name, file).map_err(|problem| {
                    self.checks.give_up_on_names();
                    problem.or_at(location)
                });
            }
            Form::Requires(_) | Form::RequiresTool(_) => {
                self.outside_loops(statement.verb, file)?
            }
            Form::Cleanup => {
                self.outside_loops(statement.verb, file)?;
                (file.in_cleanup, statement.in_cleanup) = (true, true);
            }
            _ => {}
        }
        self.push(statement);
        Ok(())
    }

    fn note_expected(&mut self, statement: &Statement) {
        match (&statement.form, &self.expected_next) {
            (Form::Expect(assertion), Some(subjects)) => {
                subjects.borrow_mut().push(assertion.label.clone());
            }
            (Form::Include(..) | Form::End | Form::Timeout(_), _) => {}
            _ if statement.fixes_mode() => self.expected_next = statement.expected_next.clone(),
            _ => {}
        }
    }

    /// Keeps a line that did not parse from causing errors on other lines.
    fn recover(&mut self, line: &Line, file: &File) -> Result<(), Diagnostic> {
        let verb = statement::intended_verb(line, self.language);
        let (name, is_loop) = (
            verb.as_ref().map(Verb::name),
            verb.is_some_and(Verb::is_loop),
        );
        self.checks.assume_line(line, name);
        match name {
            // Vidyano's own tool calls the END of such a line a stray one.
            _ if is_loop && self.script.dialect == Dialect::Rig => {
                self.open_loop(line.tokens[0].location.clone(), None)?
            }
            Some("END") if self.loops.len() > file.outer_loops => self.close_loop(file)?,
            Some("INCLUDE") => self.checks.give_up_on_names(),
            _ => {}
        }
        Ok(())
    }

    fn include(&mut self, name: &str, file: &File) -> Result<(), Diagnostic> {
        self.includes += 1;
        if self.includes > limits::INCLUDES {
            return Err(self
                .problems
                .last_straw(limits::INCLUDES, "includes in a script"));
        }
        let path = file.path.with_file_name("").join(name);
        let bytes = self.loader.read(&path).map_err(|error| {
            let message = format!("Cannot read {}: {error}.", path.display());
            Diagnostic::new("resolve-file", message)
                .hint("The path starts at the folder of the including file.")
        })?;
        self.file(&path, bytes, file.in_cleanup)
    }

    fn count_statement(&mut self) -> Result<(), Diagnostic> {
        self.statements += 1;
        if self.statements > limits::STATEMENTS {
            return Err(self
                .problems
                .last_straw(limits::STATEMENTS, "statements in a script"));
        }
        Ok(())
    }
}
