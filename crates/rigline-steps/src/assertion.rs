//! `subject operator value`, as `EXPECT` and `REQUIRES` take it.

use rigline_report::{Diagnostic, Journal};

use crate::compare::Patterns;
use crate::expr::Term;
use crate::lexer::TokenKind;
use crate::probe::Miss;
use crate::session::{Kind, Sessions};
use crate::{Args, Check, Context, Expr, Failure, Operator, Probe, Seen, Subject, Value};

pub(crate) const OPERATORS: &str =
    "=, !=, <, <=, >, >=, CONTAINS, NOT CONTAINS, MATCHES, IS NULL, IS NOT NULL";

const COMPARISONS: [(&str, Operator); 8] = [
    ("=", Operator::Equal),
    ("!=", Operator::NotEqual),
    ("<", Operator::Less),
    ("<=", Operator::LessOrEqual),
    (">", Operator::Greater),
    (">=", Operator::GreaterOrEqual),
    ("CONTAINS", Operator::Contains),
    ("MATCHES", Operator::Matches),
];

pub(crate) struct Assertion {
    /// What messages call the subject.
    pub(crate) label: String,
    /// What the line means to each session kind that has the subject; never empty.
    pub(crate) readings: Vec<Reading>,
}

pub(crate) struct Reading {
    target: Target,
    pub(crate) operator: Operator,
    pub(crate) expected: Option<Expr>,
}

enum Target {
    Hole(Expr),
    Session(Probe),
}

impl Assertion {
    pub(crate) fn parse(args: &mut Args) -> Result<Self, Diagnostic> {
        let start = args.tokens;
        if let Some(token) = start.first()
            && matches!(token.kind, TokenKind::Quoted(Term::Hole(_)))
        {
            let hole = Target::Hole(args.value("a hole")?);
            let readings = vec![Reading::parse(hole, args)?];
            let label = token.text.to_owned();
            return Ok(Self { label, readings });
        }
        let name = match start.first().map(|token| &token.kind) {
            Some(TokenKind::Word) => args.dotted("a subject"),
            _ => Err(args.unexpected("a subject or a {{hole}}")),
        };
        let (after_name, language) = (args.tokens, args.around.language);
        let is_named = |row: &&Subject| {
            name.as_ref()
                .is_ok_and(|it| it.eq_ignore_ascii_case(row.name()))
        };
        let rows = language.subjects().iter().filter(is_named);
        let open = (language.vocabularies().iter()).filter(|it| it.is_in_play(args));
        let parsers = (rows.map(|row| (row.parse, after_name)))
            .chain(open.map(|vocabulary| (vocabulary.parse, start)));
        let (mut readings, mut problem) = (Vec::new(), None);
        let mut label = name.clone().unwrap_or_default();
        for (parse, tokens) in Vec::from_iter(parsers) {
            args.tokens = tokens;
            let reading = parse(args).and_then(|mut probe| {
                if let Some(own) = probe.label.take().filter(|_| readings.is_empty()) {
                    label = own;
                }
                Reading::parse(Target::Session(probe), args)
            });
            match reading {
                Ok(reading) => readings.push((reading, args.tokens)),
                Err(found) => problem = problem.or(Some(found)),
            }
        }
        let Some(rest) = (readings.iter().map(|it| it.1)).min_by_key(|rest| rest.len()) else {
            args.tokens = start;
            return Err(
                problem.unwrap_or_else(|| name.map_or_else(|it| it, |it| no_subject(&it, args)))
            );
        };
        // A kind that understands less of the line than another has misread it.
        readings.retain(|it| it.1.len() == rest.len());
        args.tokens = rest;
        let readings = readings.into_iter().map(|it| it.0).collect();
        Ok(Self { label, readings })
    }

    /// The kinds of session that know the subject.
    pub(crate) fn kinds(&self) -> Vec<Kind> {
        self.readings.iter().filter_map(Reading::kind).collect()
    }

    pub(crate) fn verify(
        &self,
        sessions: &mut Sessions,
        patterns: &Patterns,
        cx: &mut Context,
    ) -> Result<(), Failure> {
        let active = sessions.active().map(|session| session.kind());
        let fits = |it: &&Reading| {
            it.kind()
                .zip(active)
                .is_some_and(|(own, active)| own.is(active))
        };
        let reading = self.readings.iter().find(fits).unwrap_or(&self.readings[0]);
        let (check, seen);
        match &reading.target {
            Target::Hole(hole) => {
                let actual = cx.value(hole)?;
                check = reading.check(patterns, cx)?;
                seen = Seen::judging(&check, actual);
            }
            Target::Session(probe) => {
                let session = sessions.active_as(probe.kind, &self.label)?;
                cx.state.variables.session = session.as_navigation().map(|it| it.fields());
                check = reading.check(patterns, cx)?;
                seen = (probe.look)(session, cx, &check)?;
            }
        }
        let explained = seen
            .0
            .map(|miss| reading.explain(&self.label, miss, &check, cx.journal()));
        explained.map_or(Ok(()), |problem| Err(Failure::unavailable(problem)))
    }
}

impl Reading {
    fn parse(target: Target, args: &mut Args) -> Result<Self, Diagnostic> {
        let (operator, expected) = match &target {
            Target::Session(probe) if let Some(own) = &probe.comparison => own.clone(),
            Target::Session(probe) if !probe.flags.is_empty() => (args.flag(probe.flags)?, None),
            _ => {
                let operator = args.operator()?;
                (operator, args.operand(operator)?)
            }
        };
        Ok(Self {
            target,
            operator,
            expected,
        })
    }

    fn kind(&self) -> Option<Kind> {
        match &self.target {
            Target::Hole(_) => None,
            Target::Session(probe) => Some(probe.kind),
        }
    }

    fn check(&self, patterns: &Patterns, cx: &mut Context) -> Result<Check, Failure> {
        let (expected, location) = match &self.expected {
            Some(expr) => (cx.value(expr)?, expr.location()),
            None => (Value::Null, cx.location()),
        };
        Check::reusing(self.operator, expected, patterns)
            .map_err(|problem| Failure::unavailable(problem.or_at(location)))
    }

    fn explain(&self, label: &str, miss: Miss, check: &Check, journal: &Journal) -> Diagnostic {
        let Miss {
            actual,
            mut diagnostic,
        } = miss;
        let expected = match self.operator {
            Operator::Is(_) => &Value::Bool(true),
            Operator::IsNot(_) => &Value::Bool(false),
            _ => check.expected(),
        };
        let (wanted, got) = (expected.describe(journal), actual.describe(journal));
        let claim = match self.operator {
            Operator::Equal | Operator::IsNull => format!("to be {wanted}"),
            Operator::NotEqual | Operator::IsNotNull => format!("not to be {wanted}"),
            Operator::Less => format!("to be less than {wanted}"),
            Operator::LessOrEqual => format!("to be at most {wanted}"),
            Operator::Greater => format!("to be more than {wanted}"),
            Operator::GreaterOrEqual => format!("to be at least {wanted}"),
            Operator::Contains => format!("to contain {wanted}"),
            Operator::NotContains => format!("not to contain {wanted}"),
            Operator::Matches => format!("to match {wanted}"),
            Operator::Is(flag) => format!("to be {flag}"),
            Operator::IsNot(flag) => format!("not to be {flag}"),
        };
        let sentence = format!("Expected {label} {claim} but got {got}.");
        diagnostic.message.insert_str(0, &sentence);
        diagnostic.hint = diagnostic
            .hint
            .or_else(|| check.advice(&actual).map(Into::into));
        diagnostic.comparing(expected, &actual)
    }
}

fn no_subject(name: &str, args: &Args) -> Diagnostic {
    let message = format!("There is no subject '{name}'.");
    Diagnostic::new("parse-unexpected-token", message)
        .hint(format!(
            "For a variable write {{{{{name}}}}}. `rigline help verbs` lists the subjects."
        ))
        .suggesting(
            name,
            args.around.language.subjects().iter().map(Subject::name),
        )
        .at(args.location())
}

impl Args<'_> {
    /// Reads an operator such as `>=`, `NOT CONTAINS` or `IS NULL`.
    pub fn operator(&mut self) -> Result<Operator, Diagnostic> {
        if let Some((_, operator)) = COMPARISONS.into_iter().find(|(word, _)| self.keyword(word)) {
            return Ok(operator);
        }
        if self.keyword("IS") {
            let negated = self.keyword("NOT");
            if !self.keyword("NULL") {
                return Err(self.unexpected("NULL"));
            }
            return Ok(if negated {
                Operator::IsNotNull
            } else {
                Operator::IsNull
            });
        }
        let not_an_operator = self.expected("an operator");
        let negated = self.keyword("NOT");
        if negated && self.keyword("CONTAINS") {
            return Ok(Operator::NotContains);
        }
        let problem = not_an_operator.hint(format!("The operators are {OPERATORS}."));
        Err(match self.word() {
            Some(word) if negated => {
                problem.suggesting(&format!("NOT {}", word.text), ["NOT CONTAINS"])
            }
            Some(word) => problem.suggesting(word.text, ["CONTAINS", "MATCHES"]),
            None => problem,
        })
    }

    /// Reads the value to compare with, if the operator takes one.
    pub fn operand(&mut self, operator: Operator) -> Result<Option<Expr>, Diagnostic> {
        use Operator::{Is, IsNot, IsNotNull, IsNull};
        let takes_value = !matches!(operator, IsNull | IsNotNull | Is(_) | IsNot(_));
        takes_value
            .then(|| self.value("a value to compare with"))
            .transpose()
    }

    /// Reads `IS [NOT] flag`.
    pub fn flag(&mut self, flags: &[&'static str]) -> Result<Operator, Diagnostic> {
        if !self.keyword("IS") {
            return Err(self.expected(&format!("IS [NOT] {}", flags.join(" or "))));
        }
        let negated = self.keyword("NOT");
        match flags.iter().find(|flag| self.keyword(flag)) {
            Some(flag) if negated => Ok(Operator::IsNot(flag)),
            Some(flag) => Ok(Operator::Is(flag)),
            None => Err(self.unexpected(&flags.join(" or "))),
        }
    }
}
