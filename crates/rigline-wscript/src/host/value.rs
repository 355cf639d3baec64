//! Values on their way between Rust and a script.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::model::{ERR, NONE, OK, SOME};

/// A copy of a script value. [`IntoScript`] and [`FromScript`] convert it.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    /// `()`. It also stands in for what cannot leave a script: functions, `dyn` and `weak`.
    Unit,
    /// A `bool`.
    Bool(bool),
    /// An `int`.
    Int(i64),
    /// A `float`.
    Float(f64),
    /// A `char`.
    Char(char),
    /// A `string`.
    String(String),
    /// A `List`.
    List(Vec<Value>),
    /// A `Map`, by ascending key.
    Map(Vec<(Value, Value)>),
    /// The position of a variant, and its fields in declared order. A struct, `None` and `Ok` are
    /// variant 0.
    Variant(usize, Vec<Value>),
    /// An opaque value of the host's.
    Handle(AnyHandle),
}

/// A Rust type that stands for a script type.
pub trait ScriptType {
    /// The type as a script writes it.
    fn type_name() -> String;
}

/// A Rust value that a script can be given.
pub trait IntoScript: ScriptType {
    /// Converts it.
    fn into_script(self) -> Value;
}

/// A Rust value that a script can supply. A handle `H` is taken as `Arc<H>`.
pub trait FromScript: ScriptType + Sized {
    /// Converts it, if it has this type.
    fn from_script(value: Value) -> Option<Self>;
}

/// A Rust type that scripts hold by reference and reach only through its methods.
pub trait Handle: Send + Sync + 'static {
    /// Its name in scripts.
    const NAME: &'static str;
}

/// A [`Handle`] of any type. Two are equal if they are the same value.
#[derive(Clone)]
pub struct AnyHandle {
    type_name: &'static str,
    value: Arc<dyn Any + Send + Sync>,
}

impl AnyHandle {
    /// The handle's [`Handle::NAME`].
    pub fn type_name(&self) -> &'static str {
        self.type_name
    }
}

impl PartialEq for AnyHandle {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.value, &other.value)
    }
}

impl fmt::Debug for AnyHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{}>", self.type_name)
    }
}

/// A struct whose fields scripts can read. [`record!`](crate::record) implements it.
pub trait Record: ScriptType {
    /// Its doc comment.
    const DOC: &'static str;

    /// The name, script type and doc comment of each field.
    fn fields() -> Vec<(&'static str, String, &'static str)>;
}

/// Declares a struct that is copied to and from scripts, with its doc comments.
///
/// A `derive` may follow the doc comments. Register it with [`Host::record`](crate::Host::record).
#[macro_export]
macro_rules! record {
    ($($(#[doc = $doc:literal])* $(#[derive $derives:tt])? $visibility:vis struct $name:ident {
        $($(#[doc = $field_doc:literal])* $field_visibility:vis $field:ident: $ty:ty),* $(,)?
    })+) => {$(
        $(#[doc = $doc])* $(#[derive $derives])?
        $visibility struct $name {
            $($(#[doc = $field_doc])* $field_visibility $field: $ty),*
        }

        impl $crate::ScriptType for $name {
            fn type_name() -> String {
                stringify!($name).into()
            }
        }

        impl $crate::Record for $name {
            const DOC: &'static str = concat!($($doc, "\n"),*);

            fn fields() -> Vec<(&'static str, String, &'static str)> {
                vec![$((
                    stringify!($field),
                    <$ty as $crate::ScriptType>::type_name(),
                    concat!($($field_doc, "\n"),*),
                )),*]
            }
        }

        impl $crate::IntoScript for $name {
            fn into_script(self) -> $crate::Value {
                $crate::Value::Variant(0, vec![$($crate::IntoScript::into_script(self.$field)),*])
            }
        }

        impl $crate::FromScript for $name {
            fn from_script(value: $crate::Value) -> Option<Self> {
                let $crate::Value::Variant(0, fields) = value else { return None };
                let mut fields = fields.into_iter();
                Some(Self { $($field: $crate::FromScript::from_script(fields.next()?)?),* })
            }
        }
    )+};
}

/// Implements the three conversion traits from a name, a way in, and the patterns of the way out.
macro_rules! conversions {
    ($(impl[$($param:ident $(: $bound:path)?),*] $ty:ty = $name:expr,
        |$this:pat_param| $into:expr, { $($pattern:pat => $from:expr),+ })+) => {$(
        impl<$($param: ScriptType),*> ScriptType for $ty {
            fn type_name() -> String {
                $name.into()
            }
        }

        impl<$($param: IntoScript),*> IntoScript for $ty {
            fn into_script(self) -> Value {
                let $this = self;
                $into
            }
        }

        impl<$($param: FromScript $(+ $bound)?),*> FromScript for $ty {
            fn from_script(value: Value) -> Option<Self> {
                match value {
                    $($pattern => $from,)+
                    _ => None,
                }
            }
        }
    )+};
}

conversions! {
    impl[] () = "unit", |()| Value::Unit, { Value::Unit => Some(()) }
    impl[] bool = "bool", |flag| Value::Bool(flag), { Value::Bool(flag) => Some(flag) }
    impl[] i64 = "int", |n| Value::Int(n), { Value::Int(n) => Some(n) }
    impl[] f64 = "float", |x| Value::Float(x), { Value::Float(x) => Some(x) }
    impl[] char = "char", |c| Value::Char(c), { Value::Char(c) => Some(c) }
    impl[] String = "string", |text| Value::String(text), { Value::String(text) => Some(text) }
    impl[T] Vec<T> = format!("List[{}]", T::type_name()),
        |items| Value::List(items.into_iter().map(T::into_script).collect()),
        { Value::List(items) => items.into_iter().map(T::from_script).collect() }
    impl[K: Ord, V] BTreeMap<K, V> = format!("Map[{}, {}]", K::type_name(), V::type_name()),
        |map| Value::Map(map.into_iter().map(|(k, v)| (k.into_script(), v.into_script())).collect()),
        {
            Value::Map(entries) =>
                entries.into_iter().map(|(k, v)| K::from_script(k).zip(V::from_script(v))).collect()
        }
    impl[T] Option<T> = format!("Option[{}]", T::type_name()),
        |option| option.map_or(Value::Variant(NONE, Vec::new()), |value| Value::wrap(SOME, value)),
        {
            Value::Variant(NONE, _) => Some(None),
            Value::Variant(SOME, fields) => Value::unwrap(fields).map(Some)
        }
    impl[T, E] Result<T, E> = format!("Result[{}, {}]", T::type_name(), E::type_name()),
        |result| result.map_or_else(|error| Value::wrap(ERR, error), |value| Value::wrap(OK, value)),
        {
            Value::Variant(OK, fields) => Value::unwrap(fields).map(Ok),
            Value::Variant(ERR, fields) => Value::unwrap(fields).map(Err)
        }
}

impl Value {
    /// A variant with one field.
    pub(crate) fn wrap(variant: usize, payload: impl IntoScript) -> Value {
        Value::Variant(variant, vec![payload.into_script()])
    }

    pub(crate) fn unwrap<T: FromScript>(mut fields: Vec<Value>) -> Option<T> {
        T::from_script(fields.pop()?)
    }
}

impl<H: Handle> ScriptType for H {
    fn type_name() -> String {
        H::NAME.into()
    }
}

impl<H: Handle> IntoScript for H {
    fn into_script(self) -> Value {
        Arc::new(self).into_script()
    }
}

impl<H: Handle> ScriptType for Arc<H> {
    fn type_name() -> String {
        H::NAME.into()
    }
}

impl<H: Handle> IntoScript for Arc<H> {
    fn into_script(self) -> Value {
        Value::Handle(AnyHandle {
            type_name: H::NAME,
            value: self,
        })
    }
}

impl<H: Handle> FromScript for Arc<H> {
    fn from_script(value: Value) -> Option<Self> {
        if let Value::Handle(handle) = value {
            handle.value.downcast().ok()
        } else {
            None
        }
    }
}
