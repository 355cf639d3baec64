//! The actions that a record or a query offers.

use std::rc::Rc;

use super::rule::Rule;
use super::{Application, Row};
use crate::json::{Lenient, Object};

/// What the application says of an action, wherever it is offered.
#[derive(Debug, Clone, Default)]
pub(crate) struct Definition {
    pub name: String,
    pub display_name: String,
    pub is_pinned: bool,
    pub reloads_query: bool,
    pub rule: Rule,
    offset: i64,
    options: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Command {
    pub definition: Rc<Definition>,
    pub is_visible: bool,
    /// Each option's label, and the action that it runs.
    pub options: Vec<(String, Rc<Definition>)>,
}

/// In the order of a toolbar, the pinned ones last.
pub(crate) struct Commands(pub Vec<Command>);

impl Definition {
    pub fn of(row: &Row) -> Self {
        let text = |column| row.raw(column).unwrap_or_default();
        let flag = |column| text(column).eq_ignore_ascii_case("true");
        let rule = if text("Name") == "BulkEdit" {
            "=1".into()
        } else {
            text("SelectionRule")
        };
        Self {
            name: text("Name").into(),
            display_name: text("DisplayName").into(),
            is_pinned: flag("IsPinned"),
            reloads_query: flag("RefreshQueryOnCompleted"),
            rule: Rule::parse(&rule),
            offset: text("Offset").parse().unwrap_or(0),
            options: split(&text("Options")),
        }
    }
}

impl Command {
    fn new(definition: &Rc<Definition>, options: &[String]) -> Self {
        let option = |label: &String| (label.clone(), Rc::clone(definition));
        Self {
            definition: Rc::clone(definition),
            is_visible: !matches!(&*definition.name, "viConfigurePO" | "viConfigureQuery"),
            options: options.iter().map(option).collect(),
        }
    }

    pub fn name(&self) -> &str {
        &self.definition.name
    }
}

impl Commands {
    pub fn of_record(json: &Object, application: &Application) -> Self {
        match json.flag("isHidden") {
            true => Self(Vec::new()),
            false => Self::listed(json, application, json.flag("isNew")),
        }
    }

    pub fn of_query(json: &Object, application: &Application, parent_is_new: bool) -> Self {
        let Self(mut commands) = Self::listed(json, application, parent_is_new);
        let kinds = json
            .object("persistentObject")
            .and_then(|it| it.filled("newOptions"));
        if let Some((new, kinds)) = commands.iter_mut().find(|it| it.name() == "New").zip(kinds) {
            *new = Command::new(&new.definition, &split(&kinds));
        }
        let unpinned =
            |name| (commands.iter()).position(|it| it.name() == name && !it.definition.is_pinned);
        if let (Some(new), Some(add)) = (unpinned("New"), unpinned("AddReference")) {
            let both = new_or_existing(&commands[new], &commands[add], application);
            (commands[new].is_visible, commands[add].is_visible) = (false, false);
            commands.insert(0, both);
        }
        Self(commands)
    }

    pub fn find(&self, name: &str) -> Option<&Command> {
        self.0.iter().find(|command| command.name() == name)
    }

    fn listed(json: &Object, application: &Application, is_new: bool) -> Self {
        let defined = |name: &str| application.definitions.get(name);
        let names = json.texts("actions");
        let mut definitions = Vec::from_iter(names.filter_map(|name| {
            defined(if is_new && name == "Edit" {
                "Save"
            } else {
                &name
            })
        }));
        definitions.sort_by_key(|it| it.offset);
        if let Some(edit) = definitions.iter().position(|it| it.name == "Edit") {
            definitions.splice(
                edit + 1..edit + 1,
                ["EndEdit", "CancelEdit"].into_iter().filter_map(defined),
            );
        }
        definitions.sort_by_key(|it| it.is_pinned);
        Self(
            definitions
                .into_iter()
                .map(|it| Command::new(it, &it.options))
                .collect(),
        )
    }
}

/// The one button that stands for `New` and `AddReference`.
fn new_or_existing(new: &Command, add: &Command, application: &Application) -> Command {
    let title = &new.definition.display_name;
    let kind =
        |(kind, definition): &(String, _)| (format!("{title} {kind}"), Rc::clone(definition));
    let mut options = Vec::from_iter(new.options.iter().map(kind));
    if options.is_empty() {
        options.push((title.clone(), Rc::clone(&new.definition)));
    }
    options.push((
        application.message("Existing").into(),
        Rc::clone(&add.definition),
    ));
    Command {
        options,
        ..add.clone()
    }
}

fn split(options: &str) -> Vec<String> {
    let options = options.split(';').map(str::trim);
    options
        .filter(|it| !it.is_empty())
        .map(Into::into)
        .collect()
}
