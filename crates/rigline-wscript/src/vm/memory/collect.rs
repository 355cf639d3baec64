//! Frees objects: at once when their count reaches zero, and now and then if they form a cycle.

use super::{Header, Heap, Object, ShapeId, Word};

/// The size of the heap at which cycles are first looked for.
pub(super) const FIRST_COLLECTION: usize = 8 << 20;

impl Heap {
    #[inline(always)]
    pub fn release(&mut self, value: Word) {
        if value.object().let_go() {
            self.destroy(value.object());
        }
    }

    #[inline(always)]
    pub fn release_if(&mut self, shared: bool, value: Word) {
        if shared {
            self.release(value);
        }
    }

    /// Frees an object that has lost its last reference, and all that only it kept alive.
    #[inline(never)]
    pub fn destroy(&mut self, mut object: Object) {
        if object.shape() == ShapeId::STRING {
            return self.deallocate(object);
        }
        loop {
            let mut next = None;
            let Heap { shapes, dying, .. } = self;
            each_reference(shapes, object, |child| {
                if child.let_go() {
                    dying.extend(next.replace(child));
                }
            });
            self.discard(object);
            match next.or_else(|| self.dying.pop()) {
                Some(next) => object = next,
                None => return,
            }
        }
    }

    /// Frees an object whose references have been dealt with.
    #[inline(always)]
    fn discard(&mut self, object: Object) {
        if object.has(Header::HAS_WEAK)
            || (ShapeId::COPIED_LIST..ShapeId::NONE).contains(&object.shape())
        {
            self.detach(object);
        }
        self.deallocate(object);
    }

    #[inline(never)]
    fn detach(&mut self, object: Object) {
        if object.has(Header::HAS_WEAK)
            && let Some(weak) = self.weak_objects.remove(&object)
        {
            weak.set(0, Word(0));
        }
        match object.shape() {
            ShapeId::COPIED_LIST | ShapeId::SHARED_LIST => super::List(object)
                .buffer()
                .into_iter()
                .for_each(|buffer| self.deallocate(buffer)),
            ShapeId::MAP => self.bytes -= Word::from(object).table().bytes(),
            ShapeId::WEAK if object.get(0) != Word(0) => {
                _ = self.weak_objects.remove(&object.get(0).object())
            }
            _ => {}
        }
        Self::drop_contents(object);
    }

    pub fn downgrade(&mut self, target: Object) -> Word {
        if let Some(&weak) = self.weak_objects.get(&target) {
            return Word::from(weak).retained();
        }
        let weak = self.wrap(ShapeId::WEAK, Word::from(target));
        target.update(|header| header.flags |= Header::HAS_WEAK);
        self.weak_objects.insert(target, weak.object());
        weak
    }

    pub fn upgrade(weak: Object) -> Option<Word> {
        Some(weak.get(0))
            .filter(|target| target.0 != 0)
            .map(Word::retained)
    }

    /// The counted references that remain once cycles are freed. Debug builds look for leaks with
    /// it.
    pub fn references_left(&mut self) -> usize {
        self.collect_cycles();
        let counted = self
            .objects()
            .filter(|object| object.shape() != ShapeId::BUFFER);
        counted
            .map(|object| object.update(|header| header.count as usize))
            .sum()
    }

    pub fn wants_collection(&self) -> bool {
        self.bytes > self.next_collection
    }

    /// Frees the objects that only cycles keep alive.
    ///
    /// With the references between objects taken off the counts, what still has a count is held
    /// by a register or by Rust code. Whatever cannot be reached from there is garbage.
    pub fn collect_cycles(&mut self) {
        let shapes = &self.shapes;
        let containers = || {
            self.objects()
                .filter(|object| object.shape() > ShapeId::STRING)
        };
        containers().for_each(|object| each_reference(shapes, object, |child| _ = child.let_go()));
        let mark = |object: Object| {
            let is_new = !object.has(Header::MARKED);
            object.update(|header| header.flags |= Header::MARKED);
            is_new
        };
        let mut pending: Vec<Object> = containers()
            .filter(|&object| object.update(|header| header.count > 0) && mark(object))
            .collect();
        while let Some(object) = pending.pop() {
            each_reference(shapes, object, |child| {
                Word::from(child).retained();
                pending.extend((child.shape() != ShapeId::STRING && mark(child)).then_some(child));
            });
        }
        let is_garbage = |object: &Object| {
            object.update(|header| {
                header.flags &= !Header::MARKED;
                header.count == 0
            })
        };
        let garbage: Vec<Object> = self.objects().filter(is_garbage).collect();
        // Slots that were freed are used again before the heap grows, so a fruitful pass needs
        // little slack.
        let growth = if garbage.is_empty() { 4 } else { 2 };
        let reusable: usize = garbage
            .iter()
            .filter(|object| object.update(|header| header.class != 0))
            .map(|&object| (Self::room(object) + 1) * 8)
            .sum();
        garbage.into_iter().for_each(|object| self.discard(object));
        let wanted = (self.bytes.saturating_sub(reusable) * growth)
            .max(FIRST_COLLECTION)
            .max(self.bytes);
        self.next_collection = wanted.min(
            self.bytes
                .midpoint(self.limit)
                .max(self.bytes + self.limit / 64),
        );
    }
}

/// Visits the objects that an object holds counted references to.
#[inline(always)]
fn each_reference(shapes: &[super::Shape], object: Object, mut visit: impl FnMut(Object)) {
    match object.shape() {
        ShapeId(record) if record >= ShapeId::NONE.0 => {
            let shape = shapes[usize::from(record)];
            (shape.copied..shape.fields)
                .for_each(|index| visit(object.get(index as usize).object()));
        }
        ShapeId::SHARED_LIST => super::List(object)
            .items()
            .iter()
            .for_each(|item| visit(item.object())),
        ShapeId::MAP => Word::from(object).table().each_reference(visit),
        _ => {}
    }
}
