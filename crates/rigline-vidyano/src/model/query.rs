//! A list of rows, which may be loaded a page at a time.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use rigline_report::{Diagnostic, Journal, Json};

use super::{Application, Command, Commands, Notification, Record, Shared, record};
use crate::json::{Lenient, Object, same};
use crate::types::Scalar;

const SENT: [&str; 11] = [
    "id",
    "name",
    "label",
    "pageSize",
    "skip",
    "top",
    "sortOptions",
    "textSearch",
    "metadata",
    "tag",
    "navigationHints",
];
const SENT_OF_COLUMN: [&str; 7] = [
    "id",
    "name",
    "label",
    "includes",
    "excludes",
    "type",
    "displayAttribute",
];

pub(crate) struct Query {
    pub json: Object,
    pub columns: Rc<[Object]>,
    pub commands: Commands,
    pub notification: Option<Notification>,
    pub has_searched: bool,
    /// Whether it has yet to load by itself.
    pub awaits_auto_load: bool,
    pub total: usize,
    pub rows: BTreeMap<usize, Rc<Row>>,
    /// With `all_selected`, these are the exceptions.
    pub selected: Vec<Rc<Row>>,
    pub all_selected: bool,
    fetched_pages: HashSet<usize>,
}

/// A query with the record that it belongs to. The record owns its queries, so they cannot own it.
#[derive(Clone)]
pub(crate) struct List {
    pub query: Shared<Query>,
    pub parent: Option<Shared<Record>>,
}

pub(crate) struct Row {
    pub json: Object,
    columns: Rc<[Object]>,
}

impl Query {
    pub fn new(mut json: Object, application: &Application, parent_is_new: bool) -> Self {
        let result = json.take_object("result");
        let mut query = Self {
            columns: json.take_objects("columns").into(),
            commands: Commands::of_query(&json, application, parent_is_new),
            notification: Notification::of(&json),
            has_searched: false,
            awaits_auto_load: json.flag("autoQuery"),
            total: 0,
            rows: BTreeMap::new(),
            selected: Vec::new(),
            all_selected: false,
            fetched_pages: HashSet::new(),
            json,
        };
        if let Some(result) = result {
            query.apply(result);
        }
        query
    }

    pub fn name(&self) -> String {
        self.json.string("name").into()
    }

    /// `None` until the server has said; zero if there are no pages.
    pub fn page_size(&self) -> Option<usize> {
        self.json.count("pageSize")
    }

    /// One more than the highest index that is loaded.
    pub fn extent(&self) -> usize {
        self.rows.last_key_value().map_or(0, |(last, _)| last + 1)
    }

    pub fn has_page(&self, page: usize) -> bool {
        self.fetched_pages.contains(&page)
    }

    /// Sets the rows that the next request asks for.
    pub fn aim(&mut self, skip: usize, top: Option<usize>) {
        self.json.put("skip", skip);
        self.json.put("top", top);
    }

    /// Forgets the rows and the selection, and aims at the first page.
    pub fn clear(&mut self) {
        self.aim(0, self.page_size());
        self.rows.clear();
        self.fetched_pages.clear();
        (self.selected, self.all_selected) = (Vec::new(), false);
        self.awaits_auto_load = false;
    }

    pub fn apply(&mut self, mut result: Object) {
        let columns = result.take_objects("columns");
        if !columns.is_empty() {
            self.columns = columns.into();
        }
        let page_size = result.count("pageSize").unwrap_or(0);
        let skip = result
            .count("skip")
            .or(self.json.count("skip"))
            .unwrap_or(0);
        let items = result.take_objects("items");
        self.total = result.count("totalItems").unwrap_or(0);
        self.json.put("pageSize", page_size);
        (self.has_searched, self.awaits_auto_load) = (true, false);
        if page_size > 0 && !items.is_empty() {
            let pages = (skip / page_size..usize::MAX).take((items.len() / page_size).max(1));
            self.fetched_pages.extend(pages);
        }
        for (index, json) in (skip..usize::MAX).zip(items) {
            let columns = Rc::clone(&self.columns);
            self.rows.insert(index, Rc::new(Row { json, columns }));
        }
    }

    pub fn error(&self) -> Option<String> {
        Notification::failure(&self.notification)
    }

    pub fn column(&self, name: &str) -> Result<&Object, Diagnostic> {
        column(&self.columns, name)
    }

    /// Whether an action is shown, and whether it can be executed.
    pub fn offers(&self, command: &Command) -> (bool, bool) {
        let count = match self.all_selected {
            true => self.total.saturating_sub(self.selected.len()),
            false => self.selected.len(),
        };
        (command.is_visible, command.definition.rule.holds(count))
    }

    /// The query as a request carries it.
    pub fn sent(&self) -> Json {
        let mut fields = self.json.pick(&SENT);
        let columns = self.columns.iter().map(|it| it.pick(&SENT_OF_COLUMN));
        fields.put(
            "persistentObject",
            self.json.object("persistentObject").map(record::sent),
        );
        fields.put("columns", Vec::from_iter(columns));
        fields.put("allSelected", self.all_selected.then_some(true));
        fields.into()
    }

    pub fn sent_selection(&self) -> Json {
        self.selected.iter().map(|row| row.sent()).collect()
    }

    /// The id of its rows' type.
    pub fn row_type(&self) -> Json {
        let row_type = self.json.object("persistentObject");
        row_type.map(|it| it.copy("id")).unwrap_or_default()
    }
}

impl Row {
    /// A cell, read as its column's type and printed back.
    pub fn cell(&self, column: &Object) -> Option<String> {
        let raw = self.raw(&column.string("name"))?;
        Scalar::read(&column.string("type"), Some(&raw))
            .service()
            .map(Into::into)
    }

    /// A cell for a script, which a report may then quote.
    pub fn cell_named(&self, name: &str, journal: &Journal) -> Result<Option<String>, Diagnostic> {
        let column = column(&self.columns, name)?;
        let cell = self.cell(column);
        if super::is_secret(column) {
            journal.mask(cell.as_deref().unwrap_or_default());
        }
        Ok(cell)
    }

    /// A cell as the server wrote it.
    pub fn raw(&self, name: &str) -> Option<std::borrow::Cow<'_, str>> {
        let mut cells = self.json.objects("values");
        cells
            .find(|cell| same(&cell.string("key"), name))?
            .text("value")
    }

    pub fn sent(&self) -> Json {
        self.json.pick(&["id", "values"]).into()
    }
}

fn column<'a>(columns: &'a [Object], name: &str) -> Result<&'a Object, Diagnostic> {
    let found = columns.iter().find(|it| same(&it.string("name"), name));
    found.ok_or_else(|| {
        Diagnostic::new(
            "resolve-attribute",
            format!("The query has no column '{name}'."),
        )
        .suggesting(name, columns.iter().map(|it| it.string("name")))
    })
}
