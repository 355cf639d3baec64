//! Fills holes, and tells the journal every secret that passes through.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use rigline_report::{Diagnostic, Journal};

use crate::expr::{BUILT_INS, BuiltIn, Filling, Hole, Term};
use crate::inputs::clock::Clock;
use crate::inputs::random::Draws;
use crate::{Failure, Fields, Inputs, Name, Now, Value, lexer, limits};

/// Keeps a run with very many variables and very many typos from taking quadratic time.
const MOST_CANDIDATES: usize = 1000;

pub(crate) struct Variables {
    /// What the active session fills holes from.
    pub(crate) session: Option<Rc<dyn Fields>>,
    values: HashMap<Name, Binding>,
    environment: HashMap<String, String>,
    journal: Journal,
    seed: Option<i32>,
    now: Option<Now>,
    draws: Draws,
    clock: Clock,
    /// Told of each input that is read, with the variables that the script has not yet set itself.
    listener: Option<(Listener, HashSet<Name>)>,
}

pub(crate) enum Binding {
    Value(Value),
    Row(Rc<dyn Fields>),
}

type Listener = Box<dyn Fn(&str)>;

impl Variables {
    pub(crate) fn new(inputs: Inputs, journal: Journal) -> Self {
        let mut variables = Self {
            session: None,
            values: HashMap::new(),
            environment: HashMap::new(),
            journal,
            seed: inputs.seed,
            now: inputs.now,
            draws: Draws::new(None),
            clock: Clock::starting_at(None),
            listener: None,
        };
        for (full_name, value) in &inputs.process_env {
            if let Some(name) = inputs
                .env_prefix
                .as_ref()
                .and_then(|p| without_prefix(full_name, p))
            {
                variables.mask(&Name::in_environment(full_name), value);
                variables.set(&Name::new(name), value.as_str().into());
            }
        }
        for (name, value) in inputs.vars {
            variables.set(&Name::new(&name), value.into());
        }
        for (name, value) in &inputs.env_file {
            variables.mask(&Name::new(name), value);
        }
        variables
            .environment
            .extend(inputs.process_env.into_iter().chain(inputs.env_file));
        variables
    }

    /// Starts the seeded sequences and the clock from their beginning.
    pub(crate) fn restart(&mut self) {
        self.draws = Draws::new(self.seed);
        self.clock = Clock::starting_at(self.now.clone());
    }

    pub(crate) fn set(&mut self, name: &Name, value: Value) {
        if let Some((_, given)) = &mut self.listener {
            given.remove(name);
        }
        self.mask_value(name, &value);
        self.replace(name, Some(Binding::Value(value)));
    }

    pub(crate) fn on_read(&mut self, listener: Listener) {
        self.listener = Some((listener, self.names().cloned().collect()));
    }

    /// What would give another script the same variables and environment.
    pub(crate) fn as_inputs(&self) -> Inputs {
        let variable = |(name, value): (&Name, &Value)| (name.to_string(), value.to_string());
        Inputs {
            vars: self.values().map(variable).collect(),
            process_env: self.environment.clone().into_iter().collect(),
            seed: self.seed,
            now: self.now.clone(),
            ..Inputs::default()
        }
    }

    /// Binds or unbinds a name without masking, and gives its earlier value.
    pub(crate) fn replace(&mut self, name: &Name, value: Option<Binding>) -> Option<Binding> {
        match value {
            Some(value) => self.values.insert(name.clone(), value),
            None => self.values.remove(name),
        }
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &Name> {
        self.values.keys()
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = (&Name, &Value)> {
        self.names()
            .filter_map(|name| Some((name, self.get(name)?)))
    }

    pub(crate) fn get(&self, name: &Name) -> Option<&Value> {
        match self.values.get(name)? {
            Binding::Value(value) => Some(value),
            Binding::Row(_) => None,
        }
    }

    /// Like [`Variables::get`], for a value that the script goes by.
    pub(crate) fn read(&self, name: &Name) -> Option<&Value> {
        if let Some((listener, given)) = &self.listener
            && given.contains(name)
        {
            listener(name.as_str());
        }
        self.get(name)
    }

    pub(crate) fn row(&self, name: &Name) -> Option<&Rc<dyn Fields>> {
        match self.values.get(name)? {
            Binding::Row(row) => Some(row),
            Binding::Value(_) => None,
        }
    }

    pub(crate) fn evaluate(&mut self, term: &Term) -> Result<Value, Failure> {
        match term {
            Term::Literal(value) => Ok(value.clone()),
            Term::Hole(hole) => self
                .fill(hole)
                .map_err(|problem| Failure::unavailable(problem.at(hole.location.clone()))),
            Term::Template(parts) => {
                let mut text = String::new();
                for part in parts.iter() {
                    text += &self.evaluate(part)?.to_text();
                    if text.len() > limits::STRING_BYTES {
                        return Err(
                            limits::exceeded(limits::STRING_BYTES, "bytes in a string").into()
                        );
                    }
                }
                Ok(text.into())
            }
        }
    }

    /// Masks what a hole would read from the environment. The parser calls this, so that the
    /// secret is known even to reports about earlier lines.
    pub(crate) fn mask_environment(&self, hole: &Hole) {
        if let Filling::Environment { name, fallback } = &hole.filling {
            for value in self
                .environment
                .get(name.as_str())
                .into_iter()
                .chain(fallback)
            {
                self.mask(name, value);
            }
        }
    }

    /// Null and booleans tell nothing, and masking them would garble reports.
    pub(crate) fn mask_value(&self, name: &Name, value: &Value) {
        if name.is_secret() && !matches!(value, Value::Null | Value::Bool(_)) {
            self.mask(name, &value.to_text());
        }
    }

    pub(crate) fn mask(&self, name: &Name, value: &str) {
        if name.is_secret() {
            // An env file keeps quotes, which a shell would take off.
            self.journal.mask(crate::expr::unquoted(value));
        }
    }

    fn fill(&mut self, hole: &Hole) -> Result<Value, Diagnostic> {
        if let Some((listener, _)) = &self.listener {
            match &hole.filling {
                Filling::Variable(_) | Filling::Cell(..) | Filling::OfSession(_) => {}
                Filling::Environment { name, .. } => listener(&format!("{}{name}", Inputs::ENV)),
                Filling::BuiltIn(BuiltIn::Today | BuiltIn::Now) => listener(Inputs::NOW),
                Filling::BuiltIn(BuiltIn::Uuid | BuiltIn::Random) => listener(Inputs::SEED),
            }
        }
        Ok(match &hole.filling {
            Filling::Variable(name) if self.row(name).is_some() => {
                let problem = Diagnostic::new("resolve-variable", format!("@{name} is a row."));
                return Err(problem.hint(format!("Name a cell: {{{{@{name}.Column}}}}.")));
            }
            Filling::Cell(name, column) => {
                let row = self
                    .row(name)
                    .ok_or_else(|| no_row("resolve-variable", name))?;
                row.field(column, &self.journal)?
            }
            Filling::OfSession(path) => {
                let session = self.session.as_ref().ok_or_else(|| {
                    let message = format!("The active session has no {path}.");
                    Diagnostic::new("state-no-session", message).hint("It needs an app's session.")
                });
                session?.field(path, &self.journal)?
            }
            Filling::Variable(name) => {
                let value = self.read(name).cloned();
                value.ok_or_else(|| undefined(name, self.names().take(MOST_CANDIDATES)))?
            }
            Filling::Environment { name, fallback } => {
                let set = self
                    .environment
                    .get(name.as_str())
                    .filter(|value| !value.is_empty());
                set.or(fallback.as_ref())
                    .ok_or_else(|| unset(name))?
                    .as_str()
                    .into()
            }
            Filling::BuiltIn(BuiltIn::Today) => self.clock.today().into(),
            Filling::BuiltIn(BuiltIn::Now) => self.clock.now().into(),
            Filling::BuiltIn(BuiltIn::Uuid) => self.draws.uuid().into(),
            Filling::BuiltIn(BuiltIn::Random) => self.draws.number().into(),
        })
    }
}

pub(crate) fn undefined<'a>(name: &Name, known: impl Iterator<Item = &'a Name>) -> Diagnostic {
    let message = format!("The variable '{name}' is not defined.");
    let hint = if lexer::is_identifier(name.as_str()) {
        format!("Set it with `@{name} = …`, or pass --var {name}=… and list it in @expects.")
    } else {
        lexer::LITERAL_BRACES.into()
    };
    let built_ins = BUILT_INS.into_iter().map(|(name, _)| name);
    let known = known.map(Name::as_str).chain(built_ins);
    Diagnostic::new("resolve-variable", message)
        .hint(hint)
        .suggesting(name.as_str(), known)
}

pub(crate) fn no_row(kind: &'static str, name: &Name) -> Diagnostic {
    Diagnostic::new(
        kind,
        format!("@{name} is neither a scope nor a loop's row."),
    )
    .hint(format!("To use a variable, write {{{{{name}}}}}."))
}

fn unset(name: &Name) -> Diagnostic {
    let message = format!("The environment variable {name} is unset or empty.");
    let hint = format!("Set it, pass --env-file, or write {{{{env:{name} ?? fallback}}}}.");
    Diagnostic::new("resolve-env", message).hint(hint)
}

fn without_prefix<'a>(name: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = name.split_at_checked(prefix.len())?;
    (start.to_lowercase() == prefix.to_lowercase() && !rest.is_empty()).then_some(rest)
}
