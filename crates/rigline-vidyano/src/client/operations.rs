//! What a server asks a browser to do. It is recorded, and never carried out.

use crate::json::{Lenient, Object, text_of};

pub(crate) struct Operation {
    pub kind: String,
    /// The value that an assertion compares with.
    pub value: Option<String>,
}

impl Operation {
    pub fn of(json: &Object) -> Self {
        let kind = match json.string("type") {
            kind if kind == "ExecuteMethod" => {
                let name = json.string("name");
                let mut letters = name.chars();
                letters
                    .next()
                    .into_iter()
                    .flat_map(char::to_uppercase)
                    .chain(letters)
                    .collect()
            }
            kind => kind.into_owned(),
        };
        let argument = |at: usize| text_of(json.list("arguments").get(at)?);
        let value = match &*kind {
            "Refresh" => json.text("fullTypeName").or(json.text("queryId")),
            "Open" => (json.object("persistentObject"))
                .and_then(|it| it.text("fullTypeName").or(it.text("type"))),
            "ShowMessageBox" => argument(1).or(argument(0)),
            "Navigate" | "OpenUrl" | "CopyToClipboard" => argument(0),
            _ => argument(0).or(json.text("value")).or(json.text("name")),
        };
        let value = value.map(Into::into);
        Self { kind, value }
    }
}
