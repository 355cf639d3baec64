//! Reads what servers send leniently: a field that is absent, or of another type, is false, empty
//! or null.

use std::borrow::Cow;

use rigline_report::Json;

pub(crate) type Object = serde_json::Map<String, Json>;

/// A JSON object from its fields.
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        crate::json::Object::from_iter([$(($key.to_owned(), rigline_report::Json::from($value))),*])
    };
}
pub(crate) use object;

pub(crate) trait Lenient {
    fn text(&self, key: &str) -> Option<Cow<'_, str>>;
    fn flag(&self, key: &str) -> bool;
    fn count(&self, key: &str) -> Option<usize>;
    fn list(&self, key: &str) -> &[Json];
    fn object(&self, key: &str) -> Option<&Object>;
    fn take_object(&mut self, key: &str) -> Option<Object>;
    fn take_objects(&mut self, key: &str) -> Vec<Object>;

    /// A copy of a field.
    fn copy(&self, key: &str) -> Json;

    /// Sets a field. Null does not add one.
    fn put(&mut self, key: &str, value: impl Into<Json>);

    /// Those of `keys` that are present.
    fn pick(&self, keys: &[&str]) -> Object;

    /// A text, which is empty if it is absent.
    fn string(&self, key: &str) -> Cow<'_, str> {
        self.text(key).unwrap_or_default()
    }

    /// A text that is not blank.
    fn filled(&self, key: &str) -> Option<Cow<'_, str>> {
        self.text(key).filter(|text| !text.trim().is_empty())
    }

    fn objects(&self, key: &str) -> impl Iterator<Item = &Object> {
        self.list(key).iter().filter_map(Json::as_object)
    }

    fn texts(&self, key: &str) -> impl Iterator<Item = Cow<'_, str>> {
        self.list(key).iter().filter_map(text_of)
    }

    /// Whether a field that is a comma-separated set has `member`.
    fn has(&self, key: &str, member: &str) -> bool {
        self.string(key).split(',').any(|it| it.trim() == member)
    }

    /// An entry of a field that is a map, whatever the case of `name`.
    fn entry_of(&self, key: &str, name: &str) -> Option<&Json> {
        let map = self.object(key)?;
        let like = || map.iter().find(|(own, _)| same(own, name));
        map.get(name).or_else(|| Some(like()?.1))
    }
}

impl Lenient for Object {
    fn text(&self, key: &str) -> Option<Cow<'_, str>> {
        text_of(self.get(key)?)
    }

    fn flag(&self, key: &str) -> bool {
        self.get(key) == Some(&Json::Bool(true))
    }

    fn count(&self, key: &str) -> Option<usize> {
        self.get(key)?.as_u64()?.try_into().ok()
    }

    fn list(&self, key: &str) -> &[Json] {
        self.get(key).and_then(Json::as_array).map_or(&[], |it| it)
    }

    fn object(&self, key: &str) -> Option<&Object> {
        self.get(key)?.as_object()
    }

    fn take_object(&mut self, key: &str) -> Option<Object> {
        into_object(self.remove(key)?)
    }

    fn take_objects(&mut self, key: &str) -> Vec<Object> {
        match self.remove(key) {
            Some(Json::Array(items)) => items.into_iter().filter_map(into_object).collect(),
            _ => Vec::new(),
        }
    }

    fn copy(&self, key: &str) -> Json {
        self.get(key).cloned().unwrap_or_default()
    }

    fn put(&mut self, key: &str, value: impl Into<Json>) {
        match (self.get_mut(key), value.into()) {
            (Some(field), value) => *field = value,
            (None, Json::Null) => {}
            (None, value) => drop(self.insert(key.into(), value)),
        }
    }

    fn pick(&self, keys: &[&str]) -> Object {
        let present = |&key: &&str| Some((key.to_owned(), self.get(key)?.clone()));
        keys.iter().filter_map(present).collect()
    }
}

pub(crate) fn text_of(value: &Json) -> Option<Cow<'_, str>> {
    Some(match value {
        Json::Null => return None,
        Json::String(text) => text.into(),
        Json::Bool(true) => "True".into(),
        Json::Bool(false) => "False".into(),
        other => other.to_string().into(),
    })
}

fn into_object(value: Json) -> Option<Object> {
    match value {
        Json::Object(object) => Some(object),
        _ => None,
    }
}

/// Whether two names are the same but for their case.
pub(crate) fn same(one: &str, other: &str) -> bool {
    one.eq_ignore_ascii_case(other)
        || (!one.is_ascii() && one.to_lowercase() == other.to_lowercase())
}
