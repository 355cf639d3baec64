//! What `EXPECT` and `REQUIRES` can look at in an app. A name that is none of these subjects is an
//! attribute of the current record.

mod queries;
mod records;
mod screens;

use rigline_report::Diagnostic;
use rigline_steps::{Args, Check, Context, Expr, Failure, Operator, Probe, Seen, Value};

use crate::App;

/// The syntax, whose first word picks the row; a summary; and what reads the rest of the subject.
type Row = (
    &'static str,
    &'static str,
    fn(&mut Args) -> Result<Subject, Diagnostic>,
);

const ROWS: &[Row] = &[
    ("IsInEdit", "Whether the current record is in edit.", |_| {
        Ok(records::flag(|it| it.is_in_edit()))
    }),
    ("IsDirty", "Whether it has unsaved changes.", |_| {
        Ok(records::flag(|it| it.is_dirty))
    }),
    (
        "PO.property",
        "Its Type, FullTypeName, ObjectId, Breadcrumb, Label, IsNew, Tag, Metadata.key…",
        records::property,
    ),
    (
        "Attribute [@scope.]name (IS [NOT] flag | LABEL | TYPE | TAG | TYPEHINT key)",
        "An attribute's metadata; the flags are VISIBLE, READONLY, REQUIRED and AVAILABLE.",
        records::attribute,
    ),
    (
        "Action name (IS [NOT] AVAILABLE | IS [NOT] VISIBLE | DISPLAY-NAME)",
        "An action of the current record or query.",
        |args| queries::action(args, None),
    ),
    ("TotalItems", "How many rows the current query has.", |_| {
        Ok(queries::total(None))
    }),
    (
        "Selection.Count, Selection.AllSelected",
        "Its selection.",
        |args| queries::selection(args, None),
    ),
    (
        "Query.property, Query LABEL",
        "Its Name, Id, TextSearch, HasSearched, Columns[c].Label, PersistentObject.Type…",
        |args| queries::property(args, None),
    ),
    (
        "Detail name (IS [NOT] AVAILABLE | IS [NOT] VISIBLE | subject)",
        "A detail query, or its TotalItems, Selection, Query or Action.",
        queries::detail,
    ),
    (
        "Notification, Notification.Type",
        "The message on the current record, or else on the current query.",
        screens::notification,
    ),
    (
        "NavStack.Depth, NavStack.Top.Kind, .Name, .IsDialog",
        "The open screens.",
        screens::stack,
    ),
    (
        "RetryDialog.Title, .Message, .Options",
        "The server's open question.",
        screens::dialog,
    ),
    (
        "ClientOperation type [operator value]",
        "What the server has asked the browser to do since the last verb.",
        screens::operation,
    ),
];

const OTHER_FORMS: [(&str, &str); 3] = [
    (
        "attribute [LANGUAGE code]",
        "An app's attribute, with its type; or one translation.",
    ),
    (
        "attribute (= | !=) ID key",
        "The key that a reference holds.",
    ),
    (
        "@session[.name], @initial[.name]",
        "These records, or an attribute or property of theirs.",
    ),
];

type Look = Box<dyn Fn(&App, &mut Context, &Check) -> Result<Seen, Diagnostic>>;

/// A subject whose comparison is yet to be read.
struct Subject {
    look: Look,
    /// What `IS [NOT]` can ask of it.
    flags: &'static [&'static str],
    /// Whether it needs no comparison.
    stands_alone: bool,
    /// Whether its value comes after `ID`.
    takes_id: bool,
}

impl Subject {
    fn looking(
        look: impl Fn(&App, &mut Context, &Check) -> Result<Seen, Diagnostic> + 'static,
    ) -> Self {
        Self {
            look: Box::new(look),
            flags: &[],
            stands_alone: false,
            takes_id: false,
        }
    }

    fn reading<T: Into<Value>>(read: impl Fn(&App) -> Result<T, Diagnostic> + 'static) -> Self {
        Self::looking(move |app, _, check| Ok(Seen::judging(check, read(app)?.into())))
    }

    /// Compared without a flag, it has the value of the first.
    fn flagged(
        flags: &'static [&'static str],
        read: impl Fn(&App, &str) -> Result<bool, Diagnostic> + 'static,
    ) -> Self {
        let subject = Self::looking(move |app, _, check| {
            let flag = match check.operator() {
                Operator::Is(flag) | Operator::IsNot(flag) => flag,
                _ => flags[0],
            };
            Ok(Seen::judging(check, read(app, flag)?.into()))
        });
        Self { flags, ..subject }
    }

    fn comparison(&self, args: &mut Args) -> Result<(Operator, Option<Expr>), Diagnostic> {
        if self.stands_alone && args.is_empty() {
            return Ok((Operator::IsNotNull, None));
        }
        if !self.flags.is_empty()
            && args.is_at(0, "IS")
            && !args.is_at(1, "NULL")
            && !args.is_at(2, "NULL")
        {
            return Ok((args.flag(self.flags)?, None));
        }
        let operator = args.operator()?;
        if self.takes_id {
            args.keyword("ID");
        } else if args.is_at(0, "ID") {
            let problem = args.unexpected("a value");
            return Err(problem
                .hint("ID goes only after a reference and = or !=. For the word, write \"ID\"."));
        }
        Ok((operator, args.operand(operator)?))
    }
}

pub(crate) fn forms() -> impl Iterator<Item = (&'static str, &'static str)> {
    (OTHER_FORMS.into_iter()).chain(ROWS.iter().map(|&(syntax, summary, _)| (syntax, summary)))
}

/// Reads a whole assertion.
pub(crate) fn parse(args: &mut Args) -> Result<Probe, Diagnostic> {
    let (subject, label) = args.spelled(|args| {
        let start = args.location();
        let first_word =
            |syntax: &'static str| syntax.split([' ', '.', ',']).next().unwrap_or(syntax);
        let row = ROWS
            .iter()
            .find(|(syntax, ..)| args.keyword(first_word(syntax)));
        row.map_or(records::value as fn(&mut Args) -> _, |row| row.2)(args)
            .map_err(|problem| problem.or_at(&start))
    })?;
    let (operator, expected) = subject.comparison(args)?;
    // Nothing here asks the server, so no error means that something broke.
    let look = move |app: &mut App, cx: &mut Context, check: &Check| {
        (subject.look)(app, cx, check).map_err(Failure::unavailable)
    };
    Ok(Probe::live(look).comparing(label, operator, expected))
}

/// Reads a dot and one of `names`.
fn member(args: &mut Args, names: &[&'static str]) -> Result<&'static str, Diagnostic> {
    args.expect_keyword(".")?;
    let found = names.iter().find(|name| args.keyword(name));
    found
        .copied()
        .ok_or_else(|| args.unexpected(&names.join(" or ")))
}

/// Reads `.name`, and any more of them, which may be quoted.
fn path(args: &mut Args) -> Result<Vec<String>, Diagnostic> {
    args.expect_keyword(".")?;
    let mut path = vec![args.identifier("a property")?.to_owned()];
    if args.keyword("[") {
        path.push(args.label("a column's name")?);
        args.expect_keyword("]")?;
    }
    while args.keyword(".") {
        path.push(args.label("a name after the dot")?);
    }
    Ok(path)
}

fn no_property(owner: &str, path: &[String], known: &[&str]) -> Diagnostic {
    let name = path.join(".");
    Diagnostic::new(
        "parse-unexpected-token",
        format!("{owner} has no property '{name}'."),
    )
    .hint(format!("It has {}.", known.join(", ")))
}
