//! What a host offers to scripts.
//!
//! Registrations are written out as an interface file, which the checker reads like any other. So
//! what a host documents and what scripts are checked against cannot differ.

mod call;
mod reference;
mod value;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use foldhash::HashMap;

pub use self::call::{Abort, Call, HostFunction, HostMethod, Returns};
pub use self::value::{AnyHandle, FromScript, Handle, IntoScript, Record, ScriptType, Value};

pub(crate) type Implementation =
    Arc<dyn Fn(&mut Call<'_, '_>, Vec<Value>) -> Result<Value, Abort> + Send + Sync>;

/// The functions, types and constants that scripts can use, beyond the standard modules.
///
/// A slip in the registrations, such as a type that is used but not registered, is reported as an
/// error in the file `<host>` by every compilation. A script may declare a type of the same name
/// as a host's, and then sees its own.
#[derive(Clone, Default)]
pub struct Host {
    types: String,
    /// The members of each `impl` and `mod`, by its heading.
    blocks: BTreeMap<String, String>,
    pub(crate) implementations: HashMap<String, Implementation>,
}

impl Host {
    /// A host that offers only the standard modules.
    pub fn new() -> Self {
        Self::default()
    }

    /// Registers a function as `module::name`.
    ///
    /// `run` takes a `&mut` [`Call`] and then one [`FromScript`] value for each of `params`, up to
    /// six, all with their types written out. It returns something that [`Returns`].
    ///
    /// # Panics
    ///
    /// If `path` names no module.
    pub fn function<Args, const N: usize>(
        &mut self,
        path: &str,
        params: [&str; N],
        doc: &str,
        run: impl HostFunction<Args, N>,
    ) -> &mut Self {
        let (block, name) = module_of(path);
        let (types, result) = run.types();
        self.declare(
            block,
            doc,
            &signature(name, None, params.iter().zip(types), &result),
        );
        self.implementations.insert(
            path.to_owned(),
            Arc::new(move |call, args| run.call(call, args)),
        );
        self
    }

    /// Registers a method. It is like a function, but `run` takes `&H` after the [`Call`].
    pub fn method<H: Handle, Args, const N: usize>(
        &mut self,
        name: &str,
        params: [&str; N],
        doc: &str,
        run: impl HostMethod<H, Args, N>,
    ) -> &mut Self {
        let (types, result) = run.types();
        self.declare(
            format!("impl {}", H::NAME),
            doc,
            &signature(name, Some("self"), params.iter().zip(types), &result),
        );
        self.implementations.insert(
            format!("{}::{name}", H::NAME),
            Arc::new(move |call, args| run.call(call, args)),
        );
        self
    }

    /// Registers an int, float, bool, char or string as `module::NAME`.
    ///
    /// # Panics
    ///
    /// If `path` names no module.
    pub fn constant<T: IntoScript>(&mut self, path: &str, doc: &str, value: T) -> &mut Self {
        let (block, name) = module_of(path);
        self.declare(
            block,
            doc,
            &format!(
                "const {name}: {} = {}",
                T::type_name(),
                literal(&value.into_script())
            ),
        );
        self
    }

    /// Registers an opaque type.
    pub fn handle<H: Handle>(&mut self, doc: &str) -> &mut Self {
        self.types += &format!("{}#[opaque]\nstruct {} {{}}\n\n", comment("", doc), H::NAME);
        self
    }

    /// Registers a struct that [`record!`](crate::record) declared.
    pub fn record<R: Record>(&mut self) -> &mut Self {
        let fields: String = R::fields()
            .iter()
            .map(|(name, ty, doc)| format!("{}    {name}: {ty},\n", comment("    ", doc)))
            .collect();
        self.types += &format!(
            "{}struct {} {{\n{fields}}}\n\n",
            comment("", R::DOC),
            R::type_name()
        );
        self
    }

    /// Gives a registered type a second name.
    pub fn alias(&mut self, name: &str, target: &str) -> &mut Self {
        self.types += &format!("/// Another name for `{target}`.\ntype {name} = {target}\n\n");
        self
    }

    /// The text of a `.wscripti` file that declares the standard modules and all registrations.
    pub fn interface(&self) -> String {
        format!("{}{}", crate::stdlib::interface(), self.declarations())
            .trim_end()
            .to_owned()
            + "\n"
    }

    /// A Markdown reference of the registrations, with a second-level heading for each module and
    /// type.
    pub fn reference(&self) -> String {
        reference::markdown(&self.declarations())
    }

    /// A Markdown reference of the standard modules, in the same form.
    pub fn standard_reference() -> String {
        reference::markdown(&crate::stdlib::interface())
    }

    pub(crate) fn declarations(&self) -> String {
        self.blocks
            .iter()
            .fold(self.types.clone(), |text, (heading, members)| {
                text + heading + " {\n" + members + "}\n\n"
            })
    }

    fn declare(&mut self, block: String, doc: &str, declaration: &str) {
        self.blocks.entry(block).or_default().extend([
            &comment("    ", doc),
            "    ",
            declaration,
            "\n",
        ]);
    }
}

fn module_of(path: &str) -> (String, &str) {
    let (module, name) = path
        .split_once("::")
        .unwrap_or_else(|| panic!("`{path}` must have the form `module::name`"));
    (format!("mod {module}"), name)
}

/// A function's header, from the name and type of each parameter.
pub(crate) fn signature(
    name: &str,
    receiver: Option<&str>,
    params: impl Iterator<Item = (impl Display, impl Display)>,
    result: &str,
) -> String {
    let params = params.map(|(name, ty)| format!("{name}: {ty}"));
    let params: Vec<String> = receiver
        .map(String::from)
        .into_iter()
        .chain(params)
        .collect();
    format!(
        "fn {name}({}){}",
        params.join(", "),
        if result == "unit" {
            String::new()
        } else {
            format!(" -> {result}")
        }
    )
}

fn comment(indent: &str, doc: &str) -> String {
    doc.trim()
        .lines()
        .map(|line| format!("{indent}/// {}", line.trim()).trim_end().to_owned() + "\n")
        .collect()
}

fn literal(value: &Value) -> String {
    match value {
        Value::Int(i64::MIN) => format!("{} - 1", i64::MIN + 1),
        Value::Int(n) => n.to_string(),
        Value::Float(x) if x.is_finite() => format!("{x:?}"),
        Value::Float(x) => format!("{:?} / 0.0", if x.is_nan() { 0.0 } else { x.signum() }),
        Value::Bool(flag) => flag.to_string(),
        Value::Char(c) => format!("{c:?}"),
        Value::String(text) => {
            let escape = |c: char| {
                if "{}".contains(c) {
                    c.escape_unicode().to_string()
                } else {
                    c.escape_debug().to_string()
                }
            };
            format!("\"{}\"", text.chars().map(escape).collect::<String>())
        }
        _ => "()".into(),
    }
}
