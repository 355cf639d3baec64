//! Where the fields of structs, enums and closures lie.

use std::rc::Rc;

use foldhash::HashMap;

use super::Vm;
use super::linker::Target;
use super::memory::{Shape, ShapeId, Word};
use super::trap::Outcome;
use crate::model::{DefId, DefKind, NONE, SOME};
use crate::types::{Head, Ty};

#[derive(Default)]
pub struct Layouts {
    by_type: HashMap<Ty, Rc<Layout>>,
    /// Shapes that many types share, by a tag and their numbers of copied and of all fields.
    anonymous: HashMap<(usize, u32, u32), ShapeId>,
    texts: HashMap<Box<str>, Word>,
    functions: HashMap<Target, Word>,
    /// How many objects are kept for the whole run.
    pub constants: usize,
}

/// A struct, an enum, or the box that a quantity goes in to become `dyn`.
pub struct Layout {
    pub variants: Vec<Record>,
    /// An `Option` whose `Some` is the shared value itself, with no object around it.
    pub transparent: bool,
}

pub struct Record {
    pub shape: ShapeId,
    /// In declared order.
    pub fields: Vec<Slot>,
    /// The one object that serves for every value of a variant without fields.
    pub constant: Option<Word>,
}

#[derive(Clone, Copy)]
pub struct Slot {
    pub index: u32,
    pub ty: Ty,
    pub shared: bool,
}

impl Layout {
    pub fn variant_of(&self, value: Word) -> usize {
        let shape = value.object().shape();
        match &self.variants[..] {
            [first, _] => usize::from(shape != first.shape),
            all => usize::from(shape.0 - all[0].shape.0),
        }
    }

    /// The variant of a value, and its fields in declared order.
    pub fn open(&self, value: Word) -> (usize, impl Iterator<Item = (Word, Ty)>) {
        let variant = self.variant_of(value);
        let read = move |slot: &Slot| {
            (
                if self.transparent {
                    value
                } else {
                    value.object().get(slot.index as usize)
                },
                slot.ty,
            )
        };
        (variant, self.variants[variant].fields.iter().map(read))
    }
}

impl Vm<'_> {
    pub(super) fn is_shared(&self, ty: Ty) -> bool {
        self.model.is_shared(self.types.head(ty))
    }

    pub(super) fn layout(&mut self, ty: Ty) -> Outcome<Rc<Layout>> {
        if let Some(layout) = self.layouts.by_type.get(&ty) {
            return Ok(Rc::clone(layout));
        }
        // Code that is never reached can have any type, so other types get a layout too.
        let id = if let Head::Def(id) = self.types.head(ty) {
            id
        } else {
            DefId::OPTION
        };
        let (def, free_to_share) = (self.model.def(id), !self.model.observes_enum_identity);
        let mut variants = Vec::new();
        for variant in 0..def.variants.len().max(1) {
            let types = if def.has_variants() {
                self.model.field_types(&mut self.types, ty, variant)
            } else {
                vec![ty]
            };
            let (fields, shape) = self.arrange(&types, ty);
            let shape = match (id, variant) {
                (DefId::OPTION, NONE) => ShapeId::NONE,
                // `?` hands an `Err` on as a value of another type, so these depend on their
                // payload alone.
                (DefId::OPTION | DefId::RESULT, _) => self.anonymous_shape(1 + variant, shape)?,
                _ => self.heap.add_shape(shape)?,
            };
            let is_constant = fields.is_empty() && def.kind == DefKind::Enum && free_to_share;
            self.layouts.constants += usize::from(is_constant);
            variants.push(Record {
                shape,
                fields,
                constant: is_constant.then(|| self.heap.allocate(shape, 0).into()),
            });
        }
        let wraps_object = |slot: &Slot| slot.shared && self.types.head(slot.ty) != Head::OPTION;
        let transparent =
            id == DefId::OPTION && free_to_share && variants[SOME].fields.iter().any(wraps_object);
        let layout = Rc::new(Layout {
            variants,
            transparent,
        });
        self.layouts.by_type.insert(ty, Rc::clone(&layout));
        Ok(layout)
    }

    /// The record of a closure or a captured variable.
    pub(super) fn anonymous_record(&mut self, types: &[Ty]) -> Outcome<Record> {
        let (fields, shape) = self.arrange(types, Ty::UNIT);
        Ok(Record {
            shape: self.anonymous_shape(0, shape)?,
            fields,
            constant: None,
        })
    }

    fn anonymous_shape(&mut self, tag: usize, shape: Shape) -> Outcome<ShapeId> {
        let key = (tag, shape.copied, shape.fields);
        if let Some(&id) = self.layouts.anonymous.get(&key) {
            return Ok(id);
        }
        self.heap
            .add_shape(shape)
            .inspect(|&id| _ = self.layouts.anonymous.insert(key, id))
    }

    /// Puts the copied fields first, so that freeing looks at one run of fields.
    fn arrange(&self, types: &[Ty], ty: Ty) -> (Vec<Slot>, Shape) {
        let copied = types.iter().filter(|&&ty| !self.is_shared(ty)).count() as u32;
        let mut next = [0, copied];
        let place = |&ty: &Ty| {
            let shared = self.is_shared(ty);
            next[usize::from(shared)] += 1;
            Slot {
                index: next[usize::from(shared)] - 1,
                ty,
                shared,
            }
        };
        (
            types.iter().map(place).collect(),
            Shape {
                copied,
                fields: types.len() as u32,
                ty,
            },
        )
    }

    /// Builds a variant, which takes over the references among `values`.
    pub(super) fn construct(&mut self, layout: &Layout, variant: usize, values: &[Word]) -> Word {
        let record = &layout.variants[variant];
        match (record.constant, values) {
            (Some(constant), _) => constant.retained(),
            (_, &[value]) if layout.transparent => value,
            _ => self
                .heap
                .record(
                    record.shape,
                    record
                        .fields
                        .iter()
                        .map(|slot| slot.index)
                        .zip(values.iter().copied()),
                )
                .into(),
        }
    }

    /// The one object that stands for a named function all through the run. Its code is filled
    /// in when it is loaded.
    pub(super) fn constant_function(&mut self, target: &Target, shape: ShapeId) -> Word {
        *self
            .layouts
            .functions
            .entry(target.clone())
            .or_insert_with(|| {
                self.layouts.constants += 1;
                self.heap
                    .record(shape, [(0, Word::UNIT)].into_iter())
                    .into()
            })
    }

    /// A string that lives as long as the run.
    pub(super) fn constant_text(&mut self, text: &str) -> Outcome<Word> {
        if let Some(&known) = self.layouts.texts.get(text) {
            return Ok(known);
        }
        self.layouts.constants += 1;
        self.heap
            .text(text)
            .inspect(|&made| _ = self.layouts.texts.insert(text.into(), made))
    }
}
