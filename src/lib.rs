//! A SPIR-V optimizer, validator, assembler, disassembler and linker.

#![warn(missing_docs)]

mod analysis;
mod binary;
mod edit;
mod env;
mod error;
mod ffi;
mod grammar;
mod ir;
mod link;
mod number;
mod optimizer;
mod passes;
mod pipeline;
mod report;
#[cfg(feature = "rspirv")]
pub mod rspirv;
mod specializer;
mod support;
mod text;
mod validate;

pub use env::TargetEnv;
pub use error::{Error, ErrorKind, Position, Result};
pub use link::{LinkOptions, link};
pub use optimizer::{Event, Optimizer, OptimizerOptions, Snapshot};
pub use pipeline::{PassInfo, passes};
pub use report::Report;
pub use specializer::{MapEntry, Specializer};
pub use text::{AssembleOptions, DisassembleOptions, assemble, disassemble, disassemble_bytes};
pub use validate::{DescriptorLayout, Limits, ValidatorOptions, validate, validate_all};
