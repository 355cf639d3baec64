//! Views of values and objects. An object is a [`Header`] followed by words:
//!
//! ```text
//! record  copied fields…, shared fields…    (a closure's first field is its code)
//! string  length and hash, bytes…           (zero-padded to a whole word)
//! list    length, capacity, address of the elements, a few inline elements…
//! map     a Table
//! weak    the target, or zero
//! handle  a Handle
//! ```

use std::ptr;

use super::Table;
use crate::host::AnyHandle;
use crate::types::Ty;

/// The content of a register or a field: a number, or the address of an object.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Word(pub u64);

impl Word {
    pub const UNIT: Word = Word(0);

    pub fn int(self) -> i64 {
        self.0 as i64
    }

    pub fn float(self) -> f64 {
        f64::from_bits(self.0)
    }

    pub fn bool(self) -> bool {
        self.0 != 0
    }

    pub fn char(self) -> char {
        char::from_u32(self.0 as u32).unwrap_or_default()
    }

    pub fn object(self) -> Object {
        let object = Object(ptr::with_exposed_provenance_mut(self.0 as usize));
        debug_assert!(object.shape() != ShapeId::FREE, "use of a freed object");
        object
    }

    pub fn text(self) -> Text {
        debug_assert_eq!(self.object().shape(), ShapeId::STRING);
        Text(self.object())
    }

    pub fn list(self) -> List {
        debug_assert!(
            [ShapeId::COPIED_LIST, ShapeId::SHARED_LIST].contains(&self.object().shape())
        );
        List(self.object())
    }

    /// The view must not be kept across anything that may change the map.
    pub fn table<'a>(self) -> &'a mut Table {
        debug_assert_eq!(self.object().shape(), ShapeId::MAP);
        // SAFETY: a map object holds a `Table` from its creation until it is freed.
        unsafe { &mut *self.object().slot(0).cast() }
    }

    pub fn handle<'a>(self) -> &'a AnyHandle {
        debug_assert_eq!(self.object().shape(), ShapeId::HANDLE);
        // SAFETY: a handle object holds an `AnyHandle` from its creation until it is freed.
        unsafe { &*self.object().slot(0).cast() }
    }

    /// Takes one more counted reference to the object.
    pub fn retained(self) -> Word {
        self.object().update(|header| header.count += 1);
        self
    }

    pub fn retained_if(self, shared: bool) -> Word {
        if shared { self.retained() } else { self }
    }
}

macro_rules! words_from {
    ($($source:ty => |$value:ident| $bits:expr;)+) => {
        $(impl From<$source> for Word {
            fn from($value: $source) -> Word {
                Word($bits)
            }
        })+
    };
}

words_from! {
    () => |_unit| 0;
    i64 => |n| n as u64;
    usize => |n| n as u64;
    f64 => |x| x.to_bits();
    bool => |flag| flag.into();
    char => |c| c.into();
    Object => |object| object.0.expose_provenance() as u64;
    Text => |text| Word::from(text.0).0;
    List => |list| Word::from(list.0).0;
}

#[derive(Debug, Clone, Copy)]
#[repr(C, align(8))]
pub struct Header {
    pub(super) count: u32,
    pub shape: ShapeId,
    /// The object's size in words, or zero if it has an allocation of its own.
    pub(super) class: u8,
    pub(super) flags: u8,
}

impl Header {
    pub(super) const HAS_WEAK: u8 = 1;
    pub(super) const MARKED: u8 = 2;
    pub(super) const ASCII: u8 = 4;
}

/// Says what kind of object this is, and which variant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ShapeId(pub u16);

impl ShapeId {
    pub(super) const FREE: ShapeId = ShapeId(0);
    pub(super) const BUFFER: ShapeId = ShapeId(1);
    pub(super) const STRING: ShapeId = ShapeId(2);
    pub(super) const COPIED_LIST: ShapeId = ShapeId(3);
    pub(super) const SHARED_LIST: ShapeId = ShapeId(4);
    pub(super) const MAP: ShapeId = ShapeId(5);
    pub(super) const WEAK: ShapeId = ShapeId(6);
    pub(super) const HANDLE: ShapeId = ShapeId(7);
    /// `None` of every type. It and all later shapes are records.
    pub const NONE: ShapeId = ShapeId(8);
}

/// The fields of one kind of record.
#[derive(Debug, Clone, Copy)]
pub struct Shape {
    pub copied: u32,
    pub fields: u32,
    /// The type that a `dyn` value of this shape really has.
    pub ty: Ty,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Object(pub(super) *mut Header);

impl Object {
    pub(super) fn update<T>(self, change: impl FnOnce(&mut Header) -> T) -> T {
        // SAFETY: the header is allocated, and no other reference to it outlives its own call.
        change(unsafe { &mut *self.0 })
    }

    pub fn shape(self) -> ShapeId {
        self.update(|header| header.shape)
    }

    pub fn is_unique(self) -> bool {
        self.update(|header| header.count == 1)
    }

    /// Gives up one counted reference, and tells whether it was the last.
    pub fn let_go(self) -> bool {
        self.update(|header| {
            header.count -= 1;
            header.count == 0
        })
    }

    pub(super) fn has(self, flag: u8) -> bool {
        self.update(|header| header.flags & flag != 0)
    }

    pub(super) fn slot(self, index: usize) -> *mut Word {
        self.0.cast::<Word>().wrapping_add(1 + index)
    }

    pub fn get(self, index: usize) -> Word {
        // SAFETY: field positions come from the layout of the object's own type.
        unsafe { self.slot(index).read() }
    }

    pub fn set(self, index: usize, value: Word) {
        // SAFETY: as in `get`.
        unsafe { self.slot(index).write(value) }
    }

    pub fn swap(self, index: usize, value: Word) -> Word {
        let old = self.get(index);
        self.set(index, value);
        old
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Text(pub(super) Object);

impl Text {
    pub fn len(self) -> usize {
        self.0.get(0).0 as u32 as usize
    }

    pub fn is_ascii(self) -> bool {
        self.0.has(Header::ASCII)
    }

    pub fn as_str<'a>(self) -> &'a str {
        // SAFETY: the bytes were copied from whole `str`s, and change only when nothing else sees
        // them.
        unsafe {
            str::from_utf8_unchecked(std::slice::from_raw_parts(
                self.0.slot(1).cast(),
                self.len(),
            ))
        }
    }

    pub fn char_count(self) -> usize {
        if self.is_ascii() {
            self.len()
        } else {
            self.as_str().chars().count()
        }
    }

    fn words(self) -> impl Iterator<Item = u64> {
        (1..self.len().div_ceil(8) + 1).map(move |index| self.0.get(index).0)
    }

    #[inline(always)]
    pub fn equals(self, other: Text) -> bool {
        self.0 == other.0
            || self.len() == other.len() && self.words().zip(other.words()).all(|(a, b)| a == b)
    }

    /// Orders by code point, which for UTF-8 is by byte.
    #[inline]
    pub fn compare(self, other: Text) -> std::cmp::Ordering {
        let difference = self.words().zip(other.words()).find(|(a, b)| a != b);
        difference.map_or_else(
            || self.len().cmp(&other.len()),
            |(a, b)| a.to_be().cmp(&b.to_be()),
        )
    }

    /// Worked out once and kept beside the length. It is never zero.
    #[inline(always)]
    pub(super) fn hash(self) -> u32 {
        let known = (self.0.get(0).0 >> 32) as u32;
        if known != 0 {
            return known;
        }
        let mixed = self.words().fold(self.len() as u64, |state, word| {
            super::table::mix(state ^ word)
        });
        let hash = mixed as u32 | 1 << 31;
        self.0
            .set(0, Word(u64::from(hash) << 32 | self.len() as u64));
        hash
    }
}

#[derive(Debug, Clone, Copy)]
pub struct List(pub(super) Object);

impl List {
    pub(super) const INLINE: usize = 3;

    pub fn len(self) -> usize {
        self.0.get(0).0 as usize
    }

    pub(super) fn capacity(self) -> usize {
        self.0.get(1).0 as usize
    }

    pub(super) fn elements(self) -> *mut Word {
        ptr::with_exposed_provenance_mut(self.0.get(2).0 as usize)
    }

    pub(super) fn set_storage(self, elements: *mut Word, capacity: usize) {
        self.0.set(1, capacity.into());
        self.0.set(2, elements.expose_provenance().into());
    }

    /// The object that holds the elements, unless they are inline.
    pub(super) fn buffer(self) -> Option<Object> {
        (self.elements() != self.0.slot(Self::INLINE))
            .then(|| Object(self.elements().wrapping_sub(1).cast()))
    }

    pub fn is_shared(self) -> bool {
        self.0.shape() == ShapeId::SHARED_LIST
    }

    /// The view must not be kept across anything that may change the list.
    pub fn items<'a>(self) -> &'a mut [Word] {
        // SAFETY: the first `len` elements are initialised.
        unsafe { std::slice::from_raw_parts_mut(self.elements(), self.len()) }
    }

    pub fn get(self, index: Word) -> Option<Word> {
        self.items().get(index.0 as usize).copied()
    }

    /// Adds an element if there is room for it without growing.
    pub fn push_within_capacity(self, value: Word) -> bool {
        let len = self.len();
        if len == self.capacity() {
            return false;
        }
        // SAFETY: `len` is below the capacity.
        unsafe { self.elements().add(len).write(value) };
        self.0.set(0, (len + 1).into());
        true
    }

    /// Removes the last element. Its reference passes to the caller.
    pub fn pop(self) -> Option<Word> {
        let last = *self.items().last()?;
        self.0.set(0, (self.len() - 1).into());
        Some(last)
    }
}
