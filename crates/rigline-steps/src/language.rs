//! The tables of verbs and subjects, which both the parser and the help read.

use rigline_report::Diagnostic;

use crate::core_verbs::{DIRECTIVES, VERBS};
use crate::{Action, Args, Probe, Session};

/// A syntax that is longer than this has its summary on the next line.
const HELP_COLUMN: usize = 40;

/// The verbs and subjects that scripts can use.
#[derive(Debug, Clone)]
pub struct Language {
    verbs: Vec<Verb>,
    subjects: Vec<Subject>,
    vocabularies: Vec<Vocabulary>,
}

/// The subjects of a session kind to which any name may mean something.
#[derive(Debug, Clone)]
pub(crate) struct Vocabulary {
    opened_by: &'static [&'static str],
    /// The syntax and summary of each form.
    forms: Vec<(&'static str, &'static str)>,
    pub(crate) parse: fn(&mut Args) -> Result<Probe, Diagnostic>,
}

impl Vocabulary {
    /// Until the script opens such a session, an unknown subject is more likely a typo.
    pub(crate) fn is_in_play(&self, args: &Args) -> bool {
        let mut openers = self.opened_by.iter();
        openers.any(|verb| args.around.openers.contains(verb))
    }
}

/// A row in a table of verbs.
#[derive(Debug, Clone, Copy)]
pub struct Verb {
    /// The form of the statement. Its first word is the verb's name: `UPLOAD a TO b`.
    pub syntax: &'static str,
    /// One line for the help.
    pub summary: &'static str,
    /// The `statementType` in reports: `UploadStmt`.
    pub statement_type: &'static str,
    /// Reads what follows the name.
    pub parse: fn(&mut Args) -> Result<Action, Diagnostic>,
}

/// A row in a table of the things that `EXPECT` and `REQUIRES` look at.
#[derive(Debug, Clone, Copy)]
pub struct Subject {
    /// The form of the subject. Its first word is the name, dots included: `Screen.Image file`.
    pub syntax: &'static str,
    /// One line for the help.
    pub summary: &'static str,
    /// Reads what stands between the name and the operator, which is usually nothing.
    pub parse: fn(&mut Args) -> Result<Probe, Diagnostic>,
}

impl Language {
    /// The statements that need no session.
    pub fn core() -> Self {
        Self {
            verbs: VERBS.to_vec(),
            subjects: Vec::new(),
            vocabularies: Vec::new(),
        }
    }

    /// Adds a session kind's tables. Kinds may share a subject's name if its arguments are the same.
    ///
    /// # Panics
    ///
    /// If a verb's name is taken.
    pub fn with(mut self, verbs: &[Verb], subjects: &[Subject]) -> Self {
        for verb in verbs {
            assert!(
                self.verb(verb.name()).is_none(),
                "{} is in two rows",
                verb.name()
            );
            self.verbs.push(*verb);
        }
        self.subjects.extend(subjects);
        self
    }

    /// Adds a session kind that reads whole assertions itself, since any name may be one of its
    /// subjects. `forms` has the syntax and summary of each, for the help.
    pub fn with_vocabulary<S: Session>(
        mut self,
        forms: impl IntoIterator<Item = (&'static str, &'static str)>,
        parse: fn(&mut Args) -> Result<Probe, Diagnostic>,
    ) -> Self {
        self.vocabularies.push(Vocabulary {
            opened_by: S::OPENED_BY,
            forms: forms.into_iter().collect(),
            parse,
        });
        self
    }

    /// The syntax and summary of every subject, those of vocabularies too.
    pub fn subject_forms(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let rows = self.subjects.iter().map(|row| (row.syntax, row.summary));
        rows.chain((self.vocabularies.iter()).flat_map(|it| it.forms.iter().copied()))
    }

    pub(crate) fn vocabularies(&self) -> &[Vocabulary] {
        &self.vocabularies
    }

    /// Every verb, in the order added.
    pub fn verbs(&self) -> &[Verb] {
        &self.verbs
    }

    /// Every subject, in the order added.
    pub fn subjects(&self) -> &[Subject] {
        &self.subjects
    }

    /// The text of `rigline help verbs`.
    pub fn help(&self) -> String {
        let verbs = self.verbs.iter().map(|row| (row.syntax, row.summary));
        let subjects = self.subject_forms();
        let hole = ("{{name}}", "The value of a hole.");
        [
            help_section("Verbs", verbs),
            help_section("Other lines", DIRECTIVES.into_iter()),
            help_section("Subjects", [hole].into_iter().chain(subjects)),
            format!("Operators:\n  {}\n", crate::assertion::OPERATORS),
        ]
        .join("\n")
    }

    pub(crate) fn verb(&self, name: &str) -> Option<&Verb> {
        self.verbs
            .iter()
            .find(|verb| verb.name().eq_ignore_ascii_case(name))
    }
}

impl Verb {
    pub(crate) fn is_loop(self) -> bool {
        self.syntax.ends_with("… END")
    }

    /// The first word of the syntax.
    pub fn name(&self) -> &'static str {
        first_word(self.syntax)
    }
}

impl Subject {
    /// The first word of the syntax.
    pub fn name(&self) -> &'static str {
        first_word(self.syntax)
    }
}

fn first_word(syntax: &str) -> &str {
    syntax.split_once(' ').map_or(syntax, |(name, _)| name)
}

fn help_section<'a>(title: &str, rows: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let mut section = format!("{title}:\n");
    for (mut syntax, summary) in rows {
        if syntax.chars().count() > HELP_COLUMN {
            section += &format!("  {}\n", std::mem::take(&mut syntax));
        }
        section += &format!("  {syntax:HELP_COLUMN$}  {summary}\n");
    }
    section
}
