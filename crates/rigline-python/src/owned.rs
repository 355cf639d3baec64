//! Keeps a child of `os.fork` away from its parent's machines.

use std::mem::ManuallyDrop;
use std::process;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

/// A value that only the process that made it can use or drop. A child has none of the threads
/// behind it, and dropping it there would kill the parent's QEMU.
pub struct Owned<T> {
    value: ManuallyDrop<T>,
    process: u32,
}

impl<T> Owned<T> {
    pub fn new(value: T) -> Self {
        let (value, process) = (ManuallyDrop::new(value), process::id());
        Self { value, process }
    }

    pub fn get(&self) -> PyResult<&T> {
        let advice = "this machine belongs to the parent process; make a new one after a fork";
        (self.process == process::id())
            .then_some(&*self.value)
            .ok_or_else(|| PyRuntimeError::new_err(advice))
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        if self.process == process::id() {
            // SAFETY: nothing uses the value after this.
            unsafe { ManuallyDrop::drop(&mut self.value) }
        }
    }
}
