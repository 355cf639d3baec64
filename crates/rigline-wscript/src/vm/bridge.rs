//! Carries values and calls between a script and its host. Values are copied; handles are shared.

use super::Vm;
use super::builtins::{Args, Native};
use super::memory::Word;
use super::trap::{Outcome, Trap};
use crate::host::{Abort, Call, Value};
use crate::limits::{self, DATA_DEPTH, deeper};
use crate::model::{Def, DefKind, ERR, FnId};
use crate::run::Returned;
use crate::types::{Head, Ty};

pub const CALL_HOST: Native = Native::Plain(|vm, args| limits::roomy(|| vm.call_host(args)));

impl<'r> Vm<'r> {
    pub(super) fn call_from_host(&mut self, id: FnId, args: Vec<Value>) -> Outcome<Returned> {
        let function = self.model.function(id);
        let args: Vec<Word> = args
            .into_iter()
            .zip(&function.params)
            .map(|(arg, param)| self.import(arg, param.ty))
            .collect::<Outcome<_>>()?;
        let result = self.call_function(id, &args)?;
        let returned = self.returned(result, function.result)?;
        if cfg!(debug_assertions) {
            let types = function
                .params
                .iter()
                .map(|param| param.ty)
                .chain([function.result]);
            for (value, ty) in args.into_iter().chain([result]).zip(types) {
                self.heap.release_if(self.is_shared(ty), value);
            }
            assert_eq!(
                self.heap.references_left(),
                self.layouts.constants,
                "the run has leaked"
            );
        }
        Ok(returned)
    }

    fn returned(&mut self, result: Word, ty: Ty) -> Outcome<Returned> {
        if self.types.head(ty) == Head::RESULT
            && let (ERR, mut fields) = self.layout(ty)?.open(result)
        {
            let mut text = String::new();
            fields.try_for_each(|error| self.render(error, false, 0, &mut text))?;
            return Ok(Returned::Err(text));
        }
        self.export((result, ty), 0, &mut 0).map(Returned::Value)
    }

    fn call_host(&mut self, args: Args<'_>) -> Outcome<Word> {
        let function = self
            .model
            .function(args.site.function.expect("a host call names its function"));
        let implementation = self
            .program
            .implementation(function)
            .ok_or_else(|| Trap::Unbound(function.name.clone()))?;
        let mut bytes = 0;
        let values = (0..args.site.args.len())
            .map(|index| self.export(args.typed(index), 0, &mut bytes))
            .collect::<Outcome<Vec<_>>>()?;
        self.flush()?;
        let span = self
            .linker
            .locate(self.at.ip)
            .next()
            .map_or(function.span, |spot| spot.span);
        match implementation(
            &mut Call {
                run: &mut self.run,
                span,
            },
            values,
        ) {
            Ok(value) => self
                .poll()
                .and_then(|()| self.import(value, function.result)),
            Err(Abort::Fault(message)) => Err(Trap::Host(message).into()),
            Err(Abort::Exit(code)) => Err(Trap::Exit(code).into()),
            Err(Abort::Interrupted) => Err(Trap::Interrupted.into()),
        }
    }

    pub(super) fn def_of(&self, ty: Ty) -> &'r Def {
        let Head::Def(id) = self.types.head(ty) else {
            unreachable!("the caller has seen a named type")
        };
        self.model.def(id)
    }

    /// `bytes` counts the copy, which can be far larger than a value that shares its parts.
    fn export(
        &mut self,
        (value, ty): (Word, Ty),
        depth: usize,
        bytes: &mut usize,
    ) -> Outcome<Value> {
        *bytes += size_of::<Value>()
            + if ty == Ty::STRING {
                value.text().len()
            } else {
                0
            };
        self.heap.admit(*bytes)?;
        self.poll()?;
        // A level of a document is two levels here: the `Value`, and the list or map in it.
        if depth > 2 * DATA_DEPTH {
            return Err(Trap::DataTooDeep.into());
        }
        let mut part = |vm: &mut Self, part| deeper(|| vm.export(part, depth + 1, bytes));
        let parts = self.types.args(ty).to_vec();
        Ok(match self.model.backing(self.types.head(ty)) {
            Head::Bool => Value::Bool(value.bool()),
            Head::Int => Value::Int(value.int()),
            Head::Float => Value::Float(value.float()),
            Head::Char => Value::Char(value.char()),
            Head::String => Value::String(value.text().as_str().into()),
            Head::List => Value::List(
                value
                    .list()
                    .items()
                    .iter()
                    .map(|&item| part(self, (item, parts[0])))
                    .collect::<Outcome<_>>()?,
            ),
            Head::Map => {
                let entries = value.table().ordered().to_vec().into_iter();
                Value::Map(
                    entries
                        .map(|entry| {
                            Ok((
                                part(self, (entry.key, parts[0]))?,
                                part(self, (entry.value, parts[1]))?,
                            ))
                        })
                        .collect::<Outcome<_>>()?,
                )
            }
            Head::Def(id) if self.model.def(id).kind == DefKind::Opaque => {
                Value::Handle(value.handle().clone())
            }
            Head::Def(_) => {
                let layout = self.layout(ty)?;
                let (variant, fields) = layout.open(value);
                Value::Variant(
                    variant,
                    fields
                        .map(|field| part(self, field))
                        .collect::<Outcome<_>>()?,
                )
            }
            _ => Value::Unit,
        })
    }

    /// Checks the value against the type on the way, so that a host's slip is a fault and no worse.
    fn import(&mut self, value: Value, ty: Ty) -> Outcome<Word> {
        let part = |vm: &mut Self, value, ty| deeper(|| vm.import(value, ty));
        let parts = self.types.args(ty).to_vec();
        Ok(match (value, self.model.backing(self.types.head(ty))) {
            (Value::Unit, Head::Unit) => Word::UNIT,
            (Value::Bool(flag), Head::Bool) => flag.into(),
            (Value::Int(n), Head::Int) => n.into(),
            (Value::Float(x), Head::Float) => x.into(),
            (Value::Char(c), Head::Char) => c.into(),
            (Value::String(text), Head::String) => self.heap.text(&text)?,
            (Value::List(items), Head::List) => {
                let list = self.heap.list(self.is_shared(parts[0]), items.len())?;
                items.into_iter().try_for_each(|item| {
                    part(self, item, parts[0]).and_then(|item| self.heap.push(list, item))
                })?;
                list.into()
            }
            (Value::Map(entries), Head::Map) if self.types.head(parts[0]).is_key() => {
                let map = self
                    .heap
                    .map(parts[0] == Ty::STRING, self.is_shared(parts[1]));
                for (key, value) in entries {
                    let (key, value) = (part(self, key, parts[0])?, part(self, value, parts[1])?);
                    self.heap.put(map.table(), key, value)?;
                    self.heap.release_if(parts[0] == Ty::STRING, key);
                }
                map
            }
            (Value::Handle(handle), Head::Def(id))
                if self.model.def(id).kind == DefKind::Opaque
                    && self.model.def(id).name == handle.type_name() =>
            {
                self.heap.handle(handle)
            }
            (Value::Variant(variant, fields), Head::Def(id))
                if self
                    .model
                    .def(id)
                    .variants
                    .get(variant)
                    .is_some_and(|declared| declared.fields.len() == fields.len()) =>
            {
                let layout = self.layout(ty)?;
                let slots = fields.into_iter().zip(&layout.variants[variant].fields);
                let values = slots
                    .map(|(field, slot)| part(self, field, slot.ty))
                    .collect::<Outcome<Vec<_>>>()?;
                self.construct(&layout, variant, &values)
            }
            _ => return Err(Trap::HostValue(self.model.show(&self.types, ty, &[])).into()),
        })
    }
}
