//! The engine as the module `rigline._native`. The package in `python/` gives it its public shape.
//!
//! Every call that can block goes through `wait::wait`, which releases the GIL and answers Ctrl-C.

mod description;
mod failure;
mod guest;
mod lab;
mod life;
mod owned;
mod pattern;
mod ports;
mod reporter;
mod screen;
mod scripts;
mod stream;
mod terminal;
mod tools;
mod vm;
mod wait;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        guest::Guest,
        lab::{LabFork, Member, Segment},
        reporter::Recording,
        screen::{Match, Screen},
        scripts::{Suite, find_tests, is_script},
        stream::Stream,
        terminal::Terminal,
        tools::ToolCall,
        vm::{Snapshot, Vm},
        wait::Switch,
    };

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
