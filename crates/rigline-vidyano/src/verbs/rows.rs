//! The verbs that search, pick and visit a query's rows.

use std::any::Any;
use std::rc::Rc;

use rigline_report::{Diagnostic, Journal};
use rigline_steps::{Action, Args, Context, Expr, Failure, Fields, Name, Value};

use super::{
    act, act_expecting, detail, handle, integer, misplaced, optional_string, optional_value,
    service_string,
};
use crate::App;
use crate::app::{Frame, server_error};
use crate::json::Object;
use crate::model::{List, Row, shared};

/// Which rows a statement means.
pub(super) enum Rows {
    At(Expr),
    Where(String, Expr),
    Loaded,
}

/// What a `FOR-EACH` variable holds.
struct Visited(List, Rc<Row>);

impl Fields for Visited {
    fn field(&self, column: &str, journal: &Journal) -> Result<Value, Diagnostic> {
        Ok(self.1.cell_named(column, journal)?.into())
    }
}

impl Rows {
    // WHERE City = "Ghent"
    pub fn parse(args: &mut Args) -> Result<Self, Diagnostic> {
        if !args.keyword("WHERE") {
            return Ok(Self::At(args.value("a row's index, or WHERE")?));
        }
        let column = args.dotted("a column's name")?;
        args.expect_keyword("=")?;
        Ok(Self::Where(column, args.value("a value")?))
    }

    pub fn find(
        &self,
        app: &mut App,
        list: &List,
        cx: &mut Context,
    ) -> Result<Vec<Rc<Row>>, Failure> {
        match self {
            Self::Loaded => Ok(app.client.all_rows(list).map_err(server_error)?),
            Self::At(index) => {
                let index = cx.value(index)?;
                Ok(vec![row_at(app, list, &index)?])
            }
            Self::Where(name, wanted) => {
                let wanted = service_string(cx, wanted)?;
                let column = || -> Result<Object, _> { list.query.borrow().column(name).cloned() };
                // Some servers name the columns only with the first rows.
                if !list.query.borrow().columns.is_empty() {
                    column()?;
                }
                let mut rows = app.client.all_rows(list).map_err(server_error)?;
                let column = column()?;
                rows.retain(|row| row.cell(&column) == wanted);
                Ok(rows)
            }
        }
    }
}

fn row_at(app: &mut App, list: &List, index: &Value) -> Result<Rc<Row>, Diagnostic> {
    let index = integer(index).ok_or_else(|| {
        Diagnostic::new(
            "parse-invalid-value",
            format!("'{index}' is not a row's index."),
        )
    })?;
    let row = usize::try_from(index).map_or(Ok(None), |index| app.client.row_at(list, index));
    row.map_err(server_error)?.ok_or_else(|| {
        let total = list.query.borrow().total;
        Diagnostic::new(
            "assert-failed",
            format!("There is no row {index} among {total}."),
        )
        .hint("The first row is 0.")
    })
}

// OPEN-ROW Detail Lines 0 AS @line
pub(super) fn open_row(args: &mut Args) -> Result<Action, Diagnostic> {
    let variable = (!args.is_at(1, ".")).then(|| args.handle()).flatten();
    let source = match variable {
        Some(variable) => Ok(variable),
        None => Err((detail(args)?, Rows::parse(args)?)),
    };
    let handle = handle(args)?;
    act_expecting(args, &["server-error"], move |app, cx| {
        let Visited(list, row) = match &source {
            Ok(variable) => visited(variable, cx)?,
            Err((detail, rows)) => {
                let list = app.list(detail.as_deref())?;
                let row = only(rows.find(app, &list, cx)?, &list)?;
                Visited(list, row)
            }
        };
        let record = app.client.open_row(&list, &row).map_err(server_error)?;
        app.push(Frame::Record(shared(record)), &handle);
        Ok(())
    })
}

fn visited(variable: &Name, cx: &Context) -> Result<Visited, Diagnostic> {
    let row = cx
        .row(variable)
        .and_then(|row| Rc::<dyn Any>::downcast::<Visited>(row).ok());
    let row = row.ok_or_else(|| {
        Diagnostic::new("resolve-handle", format!("@{variable} is no row here."))
            .hint(format!("It is one inside FOR-EACH ROW AS @{variable}."))
    })?;
    Ok(Visited(row.0.clone(), Rc::clone(&row.1)))
}

fn only(rows: Vec<Rc<Row>>, list: &List) -> Result<Rc<Row>, Diagnostic> {
    let query = list.query.borrow();
    let (found, loaded, total) = (rows.len(), query.rows.len(), query.total);
    let [row] = rows.try_into().map_err(|_| {
        let message = format!("Exactly one row must match, but {found} do, of {loaded} loaded and {total} in all.");
        Diagnostic::new("assert-failed", message)
            .hint("WHERE compares exact text, and a date as \"31-12-2030 00:00:00\". SEARCH narrows the rows.")
    })?;
    Ok(row)
}

// SEARCH Detail Lines "bolt"
pub(super) fn search(args: &mut Args) -> Result<Action, Diagnostic> {
    let detail = detail(args)?;
    let text = match detail {
        Some(_) => optional_value(args, "a text")?,
        None => Some(args.value("a text")?),
    };
    Ok(act(move |app, cx| {
        let text = optional_string(cx, &text)?.unwrap_or_default();
        let searched = app.client.search(&app.list(detail.as_deref())?, &text);
        let is_notification = |subject: &str| {
            (subject.split('.').next())
                .is_some_and(|word| word.eq_ignore_ascii_case("Notification"))
        };
        match searched {
            Err(refusal) if !cx.is_expected_next(is_notification) => Err(server_error(refusal)
                .hint("If the search should be refused, follow it with EXPECT Notification.")
                .into()),
            _ => Ok(()),
        }
    }))
}

// SELECT-ROWS ALL EXCEPT WHERE City = "Ghent"
pub(super) fn select_rows(args: &mut Args) -> Result<Action, Diagnostic> {
    let detail = detail(args)?;
    let all = args.keyword("ALL");
    let has_rows = if all {
        args.keyword("EXCEPT")
    } else {
        !args.keyword("NONE")
    };
    if all && args.is_at(0, "Detail") {
        return Err(misplaced("Detail comes before ALL."));
    }
    let rows = has_rows.then(|| Rows::parse(args)).transpose()?;
    Ok(act(move |app, cx| {
        let list = app.list(detail.as_deref())?;
        let selected = match &rows {
            Some(rows) => rows.find(app, &list, cx)?,
            // The first page tells how many rows there are.
            None if all => app
                .client
                .row_at(&list, 0)
                .map(|_| Vec::new())
                .map_err(server_error)?,
            None => Vec::new(),
        };
        let mut query = list.query.borrow_mut();
        (query.selected, query.all_selected) = (selected, all);
        Ok(())
    }))
}

// FOR-EACH ROW WHERE Stock = 0 AS @part
pub(super) fn for_each(args: &mut Args) -> Result<Action, Diagnostic> {
    args.expect_keyword("ROW")?;
    let detail = detail(args)?;
    let rows = if args.is_at(0, "WHERE") {
        Rows::parse(args)?
    } else {
        Rows::Loaded
    };
    Ok(Action::each_row(
        args.variable_after("AS")?,
        move |app: &mut App, cx| {
            let list = app.list(detail.as_deref())?;
            let rows = app.perform(cx, |app, cx| rows.find(app, &list, cx))?;
            let (loaded, total) = (list.query.borrow().rows.len(), list.query.borrow().total);
            // As in Vidyano's runner, a gap before the last page gives no warning.
            if list.query.borrow().extent() < total {
                let message = format!(
                    "Only {loaded} of {total} rows are loaded, and the rest are not visited."
                );
                cx.warn(
                    Diagnostic::new("state-foreach-truncated", message)
                        .hint("SEARCH first, for fewer rows."),
                );
            }
            Ok(rows
                .into_iter()
                .map(|row| Rc::new(Visited(list.clone(), row)) as _)
                .collect())
        },
    ))
}
