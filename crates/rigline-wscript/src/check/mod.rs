//! The type checker: syntax trees in, a [`Model`] with typed bodies out.

mod bounds;
mod calls;
mod constants;
mod data;
mod declarations;
mod exhaustive;
mod expressions;
mod flow;
mod formats;
mod function;
mod impls;
mod infer;
mod names;
mod operators;
mod patterns;

use foldhash::{HashMap, HashSet};

use self::function::FunctionState;
use crate::diagnostic::{Problem, Report, Reports};
use crate::load::Script;
use crate::model::{Bound, DefId, FnId, Generic, Model, Origin, TraitId};
use crate::source::Span;
use crate::syntax::ast::{self, Item};
use crate::types::{Ty, Types};

/// The hint for an `Option` or a `Result` that is used as if it were its payload.
const UNWRAP_FIRST: &str = "take the value out first, with `?`, `.expect(\"…\")` or `match`";

/// A checked program.
#[derive(Debug)]
pub struct Checked {
    pub model: Model,
    pub types: Types,
    /// The top-level functions of the entry file.
    pub entry_functions: Vec<FnId>,
}

/// Checks scripts against interfaces, each of which sees the ones before it.
pub fn check<'a>(
    interfaces: &[(Origin, Vec<Item<'a>>)],
    scripts: &[Script<'a>],
    reports: &mut Reports,
) -> Checked {
    let mut checker = Checker {
        reports: std::mem::take(reports),
        ..Checker::default()
    };
    let mark = checker.reports.mark();
    checker.declare_option_and_result();
    for (origin, items) in interfaces {
        checker.declare(*origin, &[(None, items)]);
    }
    let files: Vec<_> = (scripts.iter().enumerate())
        .map(|(index, script)| {
            (
                script.module_name.filter(|_| index > 0),
                &script.file.items[..],
            )
        })
        .collect();
    checker.declare(Origin::Script, &files);
    checker.resolve_imports(scripts);
    for pending in std::mem::take(&mut checker.bodies) {
        checker.function_body(pending);
    }
    checker.reports.sort_since(mark);
    *reports = checker.reports;
    let mut entry_functions: Vec<FnId> = checker.files[0].functions.values().copied().collect();
    entry_functions.sort_by_key(|id| id.0);
    Checked {
        model: checker.model,
        types: checker.types,
        entry_functions,
    }
}

#[derive(Default)]
struct Checker<'a> {
    model: Model,
    types: Types,
    reports: Reports,
    type_names: HashMap<&'a str, TypeName>,
    /// Modules that interfaces declare.
    modules: HashMap<&'a str, Members<'a>>,
    /// The prelude, and the methods of each built-in type.
    builtins: HashMap<&'a str, Members<'a>>,
    files: Vec<FileScope<'a>>,
    /// Methods and associated functions, by the type that has them.
    methods: HashMap<DefId, HashMap<&'a str, Vec<Method<'a>>>>,
    /// The position of each variant, and of each variant's fields.
    variant_index: HashMap<(DefId, &'a str), usize>,
    field_index: HashMap<(DefId, usize, &'a str), usize>,
    unit_families: HashMap<&'a str, Vec<DefId>>,
    /// Types without parameters that are known to meet a bound.
    proven: HashSet<(Ty, Bound)>,
    bodies: Vec<PendingBody<'a>>,
    /// What names mean where the checker now is.
    scope: Scope,
    function: FunctionState<'a>,
}

#[derive(Default, Clone)]
struct Scope {
    origin: Origin,
    file: usize,
    self_type: Option<DefId>,
    /// In a trait, `Self` is the type parameter 0, which each `impl` fills in.
    in_trait: bool,
    generics: Vec<Generic>,
}

struct PendingBody<'a> {
    id: FnId,
    syntax: ast::Function<'a>,
    scope: Scope,
}

#[derive(Clone, Copy)]
enum TypeName {
    Def(DefId),
    Trait(TraitId),
}

type Members<'a> = HashMap<&'a str, Member<'a>>;

#[derive(Clone, Copy, PartialEq)]
enum Member<'a> {
    Function(FnId),
    Scalar(Ty, u64),
    Text(&'a str),
}

#[derive(Default)]
struct FileScope<'a> {
    functions: HashMap<&'a str, FnId>,
    imported: Members<'a>,
    modules: HashMap<&'a str, Module<'a>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Module<'a> {
    Declared(&'a str),
    File(usize),
}

#[derive(Clone, Copy)]
struct Method<'a> {
    id: FnId,
    /// The trait that it implements, unless it is inherent.
    of: Option<&'a str>,
}

impl Checker<'_> {
    fn report(&mut self, span: Span, problem: Problem<'_>) -> &mut Report {
        self.reports.add(span, problem)
    }

    /// Reports a name that is not among `known`, with the nearest of them as a hint.
    fn report_unknown(
        &mut self,
        name: ast::Name<'_>,
        problem: Problem<'_>,
        known: impl FnOnce(&Self) -> Vec<String>,
    ) -> &mut Report {
        let known = if self.reports.is_full() {
            Vec::new()
        } else {
            known(self)
        };
        self.report(name.span, problem)
            .suggest(name.text, known.iter().map(String::as_str))
    }

    fn report_duplicate(&mut self, what: &str, name: ast::Name<'_>, first: Span) {
        self.report(name.span, Problem::Duplicate(what, name.text))
            .also(first, "the first one");
    }

    /// Reports each name that repeats an earlier one.
    fn require_distinct<'n>(&mut self, what: &str, names: impl IntoIterator<Item = ast::Name<'n>>) {
        let mut seen = HashMap::default();
        for name in names {
            if let Some(first) = seen.insert(name.text, name.span) {
                self.report_duplicate(what, name, first);
            }
        }
    }
}

fn owned<'n>(names: impl IntoIterator<Item = &'n &'n str>) -> Vec<String> {
    names.into_iter().map(|name| name.to_string()).collect()
}

/// A number with its noun, as in "no arguments" and "1 argument".
fn count(n: usize, noun: &str) -> String {
    match n {
        0 => format!("no {noun}s"),
        1 => format!("1 {noun}"),
        _ => format!("{n} {noun}s"),
    }
}
