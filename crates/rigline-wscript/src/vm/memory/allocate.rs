//! Hands out and takes back memory. Small objects come from pages of one size each.
//!
//! The heap can list all its objects. That is what lets a fault skip all clean-up, since the
//! whole heap is dropped afterwards, and what lets cycles be found without knowing the stack.

use std::alloc::{self, Layout};
use std::ptr;

use foldhash::HashMap;

use super::{Header, Object, Shape, ShapeId, Word};
use crate::types::Ty;
use crate::vm::trap::{Outcome, Trap};

const LARGEST_CLASS: usize = 40;
const PAGE_WORDS: usize = 2048;
/// A large object is preceded by its position in `Heap::large` and its size.
const LARGE_PREFIX: usize = 2;

pub struct Heap {
    /// For each size in words, a chain of free slots linked through their first field.
    free: [*mut Header; 256],
    /// Bytes taken from the system, including the tables of maps.
    pub(super) bytes: usize,
    pub(super) next_collection: usize,
    pub(super) limit: usize,
    pub(super) shapes: Vec<Shape>,
    pages: Vec<(*mut Word, usize)>,
    large: Vec<Object>,
    /// The one weak object of each object that has any.
    pub(super) weak_objects: HashMap<Object, Object>,
    /// Objects whose count has reached zero. A list, not recursion, so that chains of any length
    /// are freed.
    pub(super) dying: Vec<Object>,
}

impl Heap {
    pub fn new(limit: usize) -> Self {
        let fieldless = Shape {
            copied: 0,
            fields: 0,
            ty: Ty::UNIT,
        };
        Heap {
            free: [ptr::null_mut(); 256],
            bytes: 0,
            next_collection: super::collect::FIRST_COLLECTION.min(limit / 2),
            limit,
            shapes: vec![fieldless; usize::from(ShapeId::NONE.0) + 1],
            pages: Vec::new(),
            large: Vec::new(),
            weak_objects: HashMap::default(),
            dying: Vec::new(),
        }
    }

    pub fn add_shape(&mut self, shape: Shape) -> Outcome<ShapeId> {
        let id = u16::try_from(self.shapes.len()).map_err(|_| Trap::TooManyTypes)?;
        self.shapes.push(shape);
        Ok(ShapeId(id))
    }

    pub fn shape(&self, id: ShapeId) -> Shape {
        self.shapes[usize::from(id.0)]
    }

    /// Faults unless this many more bytes stay within the limit.
    #[inline]
    pub fn admit(&self, bytes: usize) -> Outcome<()> {
        if self.bytes.saturating_add(bytes) > self.limit {
            Err(Trap::OutOfMemory(self.limit >> 20).into())
        } else {
            Ok(())
        }
    }

    /// An object with one reference and uninitialised fields. The limit is for the caller to check.
    #[inline]
    pub fn allocate(&mut self, shape: ShapeId, fields: usize) -> Object {
        self.allocate_quickly(shape, fields)
            .unwrap_or_else(|| self.allocate_slowly(shape, fields))
    }

    /// Like [`Self::allocate`], if a free slot is at hand.
    #[inline(always)]
    pub fn allocate_quickly(&mut self, shape: ShapeId, fields: usize) -> Option<Object> {
        let class = fields.max(1) + 1;
        let object = Object(*self.free.get(class)?);
        if object.0.is_null() {
            return None;
        }
        self.free[class] = ptr::with_exposed_provenance_mut(object.get(0).0 as usize);
        initialise(object, shape, class as u8);
        Some(object)
    }

    #[cold]
    fn allocate_slowly(&mut self, shape: ShapeId, fields: usize) -> Object {
        let class = fields.max(1) + 1;
        if class > LARGEST_CLASS {
            let block = self.obtain(ptr::null_mut(), 0, LARGE_PREFIX + class);
            let object = Object(block.wrapping_add(LARGE_PREFIX).cast());
            *prefix(object) = [self.large.len(), class];
            self.large.push(object);
            initialise(object, shape, 0);
            return object;
        }
        let page = self.obtain(ptr::null_mut(), 0, PAGE_WORDS);
        self.pages.push((page, class));
        for slot in slots(page, class).rev() {
            initialise(slot, ShapeId::FREE, class as u8);
            self.deallocate(slot);
        }
        self.allocate(shape, fields)
    }

    /// The number of fields that an object has room for.
    pub(super) fn room(object: Object) -> usize {
        match object.update(|header| header.class) {
            0 => prefix(object)[1] - 1,
            class => usize::from(class) - 1,
        }
    }

    /// Gives more room to an object that only the caller knows the address of.
    pub(super) fn enlarge(&mut self, object: Object, fields: usize) -> Object {
        let (header, room) = (object.update(|header| *header), Self::room(object));
        if header.class == 0 {
            let [position, words] = *prefix(object);
            let block = self.obtain(
                prefix(object).as_mut_ptr().cast(),
                LARGE_PREFIX + words,
                LARGE_PREFIX + 1 + fields,
            );
            self.large[position] = Object(block.wrapping_add(LARGE_PREFIX).cast());
            prefix(self.large[position])[1] = 1 + fields;
            return self.large[position];
        }
        let larger = self.allocate(header.shape, fields);
        larger.update(|new| new.flags = header.flags);
        // SAFETY: the objects are distinct, and both have at least `room` fields.
        unsafe { ptr::copy_nonoverlapping(object.slot(0), larger.slot(0), room) };
        self.deallocate(object);
        larger
    }

    /// Takes back an object's own memory, whatever it refers to.
    #[inline(always)]
    pub(super) fn deallocate(&mut self, object: Object) {
        let class = usize::from(object.update(|header| header.class));
        if class == 0 {
            return self.deallocate_large(object);
        }
        object.update(|header| header.shape = ShapeId::FREE);
        object.set(0, Object(self.free[class]).into());
        self.free[class] = object.0;
    }

    #[inline(never)]
    fn deallocate_large(&mut self, object: Object) {
        let [position, words] = *prefix(object);
        self.large.swap_remove(position);
        if let Some(&moved) = self.large.get(position) {
            prefix(moved)[0] = position;
        }
        self.bytes -= (LARGE_PREFIX + words) * 8;
        // SAFETY: the block starts at the prefix, and was obtained with this size.
        unsafe {
            alloc::dealloc(
                object.0.cast::<Word>().sub(LARGE_PREFIX).cast(),
                layout(LARGE_PREFIX + words),
            )
        }
    }

    /// A new block from the system, or `old` made larger.
    fn obtain(&mut self, old: *mut Word, old_words: usize, words: usize) -> *mut Word {
        self.bytes += (words - old_words) * 8;
        // SAFETY: the size is not zero, and `old` was obtained here with `old_words`.
        let block = unsafe {
            if old.is_null() {
                alloc::alloc(layout(words))
            } else {
                alloc::realloc(old.cast(), layout(old_words), words * 8)
            }
        };
        if block.is_null() {
            alloc::handle_alloc_error(layout(words));
        }
        block.cast()
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = Object> {
        let small = self
            .pages
            .iter()
            .flat_map(|&(page, class)| slots(page, class));
        small
            .filter(|slot| slot.shape() != ShapeId::FREE)
            .chain(self.large.iter().copied())
    }

    /// Drops the Rust value inside a map or a handle.
    pub(super) fn drop_contents(object: Object) {
        // SAFETY: the shape says what the object holds, and it is not used again.
        unsafe {
            match object.shape() {
                ShapeId::MAP => object.slot(0).cast::<super::Table>().drop_in_place(),
                ShapeId::HANDLE => object
                    .slot(0)
                    .cast::<crate::host::AnyHandle>()
                    .drop_in_place(),
                _ => {}
            }
        }
    }

    /// An object that holds a Rust value.
    pub(super) fn wrap<T>(&mut self, shape: ShapeId, contents: T) -> Word {
        const { assert!(align_of::<T>() <= 8) };
        let object = self.allocate(shape, size_of::<T>().div_ceil(8));
        // SAFETY: the object has room for a `T`, suitably aligned.
        unsafe { object.slot(0).cast::<T>().write(contents) };
        object.into()
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        let holds_rust_values = |class| {
            [
                size_of::<super::Table>(),
                size_of::<crate::host::AnyHandle>(),
            ]
            .contains(&((class - 1) * 8))
        };
        for &(page, class) in &self.pages {
            if holds_rust_values(class) {
                slots(page, class).for_each(Self::drop_contents);
            }
            // SAFETY: the page was obtained with this size, and the run is over.
            unsafe { alloc::dealloc(page.cast(), layout(PAGE_WORDS)) }
        }
        while let Some(&object) = self.large.last() {
            self.deallocate_large(object);
        }
    }
}

#[inline(always)]
fn initialise(object: Object, shape: ShapeId, class: u8) {
    // SAFETY: the slot is allocated and aligned, and nothing refers to it yet.
    unsafe {
        object.0.write(Header {
            count: 1,
            shape,
            class,
            flags: 0,
        })
    }
}

fn prefix<'a>(object: Object) -> &'a mut [usize; LARGE_PREFIX] {
    // SAFETY: only large objects come here, and each has a prefix in its own allocation.
    unsafe { &mut *object.0.cast::<Word>().sub(LARGE_PREFIX).cast() }
}

fn slots(page: *mut Word, class: usize) -> impl DoubleEndedIterator<Item = Object> {
    (0..PAGE_WORDS / class).map(move |index| Object(page.wrapping_add(index * class).cast()))
}

fn layout(words: usize) -> Layout {
    Layout::array::<Word>(words).expect("sizes are admitted against the memory limit first")
}
