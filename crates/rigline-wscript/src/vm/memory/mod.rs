//! The objects of one run, and the heap that holds them.
//!
//! Values carry no tags. The types in this module are views of raw memory, and their methods are
//! safe to call only under the contract that the checker and the code generator keep:
//!
//! - a [`Word`] is viewed as the kind of object that its static type says it is;
//! - an object is used only while something holds a counted reference to it.
//!
//! Nothing outside `vm` can name them. Debug builds check the kind on every view, which also
//! catches most uses of a freed object.

mod allocate;
mod collect;
mod containers;
mod object;
mod table;

pub use self::allocate::Heap;
pub use self::object::{Header, List, Object, Shape, ShapeId, Text, Word};
pub use self::table::Table;
