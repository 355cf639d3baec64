//! What happens in a lab, and the handlers that hear of it.

/// Something that happened in a lab.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Event {
    /// Such as `vm.crashed`.
    pub name: String,
    /// The machine that it is about, or nothing.
    pub vm: String,
    /// The payload, as JSON.
    pub data: String,
}
