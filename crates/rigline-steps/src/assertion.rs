//! `subject operator value`, as `EXPECT` and `REQUIRES` take it.

use rigline_report::{Diagnostic, Journal};

use crate::compare::Patterns;
use crate::expr::Term;
use crate::lexer::TokenKind;
use crate::probe::Miss;
use crate::session::Sessions;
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
    pub(crate) target: Target,
    pub(crate) operator: Operator,
    pub(crate) expected: Option<Expr>,
}

pub(crate) enum Target {
    Hole(Expr),
    /// A probe for each session kind that has the subject; never empty.
    Session(Vec<Probe>),
}

impl Assertion {
    pub(crate) fn parse(args: &mut Args) -> Result<Self, Diagnostic> {
        let (label, target) = match args.tokens.first() {
            Some(token) if matches!(token.kind, TokenKind::Quoted(Term::Hole(_))) => {
                (token.text.to_owned(), Target::Hole(args.value("a hole")?))
            }
            _ => subject(args)?,
        };
        let operator = match &target {
            Target::Session(probes) if !probes[0].flags.is_empty() => flag(args, probes[0].flags)?,
            _ => operator(args)?,
        };
        let takes_value = !matches!(
            operator,
            Operator::IsNull | Operator::IsNotNull | Operator::Is(_) | Operator::IsNot(_)
        );
        let expected = takes_value
            .then(|| args.value("a value to compare with"))
            .transpose()?;
        Ok(Self {
            label,
            target,
            operator,
            expected,
        })
    }

    pub(crate) fn verify(
        &self,
        sessions: &mut Sessions,
        patterns: &Patterns,
        cx: &mut Context,
    ) -> Result<(), Failure> {
        let (check, seen);
        match &self.target {
            Target::Hole(hole) => {
                let actual = cx.value(hole)?;
                check = self.check(patterns, cx)?;
                seen = Seen::judging(&check, actual);
            }
            Target::Session(probes) => {
                let fits =
                    |probe: &&Probe| sessions.active().is_some_and(|s| s.kind().is(probe.kind));
                let probe = probes.iter().find(fits).unwrap_or(&probes[0]);
                let session = sessions.active_as(probe.kind, &self.label)?;
                check = self.check(patterns, cx)?;
                seen = (probe.look)(session, cx, &check)?;
            }
        }
        match seen.0 {
            None => Ok(()),
            Some(miss) => Err(Failure::unavailable(self.explain(
                miss,
                &check,
                cx.journal(),
            ))),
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

    fn explain(&self, miss: Miss, check: &Check, journal: &Journal) -> Diagnostic {
        let Miss {
            actual,
            mut diagnostic,
        } = miss;
        let expected = match self.operator {
            Operator::Is(_) => &Value::Bool(true),
            Operator::IsNot(_) => &Value::Bool(false),
            _ => check.expected(),
        };
        let (label, wanted, got) = (
            &self.label,
            expected.describe(journal),
            actual.describe(journal),
        );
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

// Terminal.Screen
fn subject(args: &mut Args) -> Result<(String, Target), Diagnostic> {
    let location = args.location();
    let first = args
        .word()
        .ok_or_else(|| args.unexpected("a subject or a {{hole}}"))?;
    let mut name = first.text.to_owned();
    while args.keyword(".") {
        let part = args
            .word()
            .ok_or_else(|| args.expected("a name after the dot"))?;
        name.extend([".", part.text]);
    }
    let (rows, arguments) = (args.language.subjects(), args.tokens);
    let mut probes = Vec::new();
    for row in rows {
        if row.name().eq_ignore_ascii_case(&name) {
            args.tokens = arguments;
            probes.push((row.parse)(args)?);
        }
    }
    if probes.is_empty() {
        let message = format!("There is no subject '{name}'.");
        return Err(Diagnostic::new("parse-unexpected-token", message)
            .hint(format!(
                "For a variable write {{{{{name}}}}}. `rigline help verbs` lists the subjects."
            ))
            .suggesting(&name, rows.iter().map(Subject::name))
            .at(location));
    }
    Ok((name, Target::Session(probes)))
}

// NOT CONTAINS
fn operator(args: &mut Args) -> Result<Operator, Diagnostic> {
    if let Some((_, operator)) = COMPARISONS.into_iter().find(|(word, _)| args.keyword(word)) {
        return Ok(operator);
    }
    if args.keyword("IS") {
        let negated = args.keyword("NOT");
        if !args.keyword("NULL") {
            return Err(args.unexpected("NULL"));
        }
        return Ok(if negated {
            Operator::IsNotNull
        } else {
            Operator::IsNull
        });
    }
    let not_an_operator = args.expected("an operator");
    let negated = args.keyword("NOT");
    if negated && args.keyword("CONTAINS") {
        return Ok(Operator::NotContains);
    }
    let problem = not_an_operator.hint(format!("The operators are {OPERATORS}."));
    Err(match args.word() {
        Some(word) if negated => {
            problem.suggesting(&format!("NOT {}", word.text), ["NOT CONTAINS"])
        }
        Some(word) => problem.suggesting(word.text, ["CONTAINS", "MATCHES"]),
        None => problem,
    })
}

// IS NOT VISIBLE
fn flag(args: &mut Args, flags: &[&'static str]) -> Result<Operator, Diagnostic> {
    if !args.keyword("IS") {
        return Err(args.expected(&format!("IS [NOT] {}", flags.join(" or "))));
    }
    let negated = args.keyword("NOT");
    match flags.iter().find(|flag| args.keyword(flag)) {
        Some(flag) if negated => Ok(Operator::IsNot(flag)),
        Some(flag) => Ok(Operator::Is(flag)),
        None => Err(args.unexpected(&flags.join(" or "))),
    }
}
