//! Tests of the step language, through its public interface and a toy session kind.

mod cases;
mod comparisons;
mod encodings;
mod harness;
mod inputs;
mod limits;
mod properties;
mod toy;
