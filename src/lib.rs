//! A SPIR-V optimizer, validator, assembler, disassembler and linker. A module is a slice of words.
//!
//! # Optimizing
//!
//! An [`Optimizer`] takes the flags of `spirv-opt`, and can run any number of times, on any thread.
//!
//! ```
//! use spirv_hone::{Optimizer, OptimizerOptions, TargetEnv};
//! # let bytes = include_bytes!("../examples/shaders/lit.frag.spv");
//! # let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
//!
//! let mut optimizer = Optimizer::new(TargetEnv::Vulkan1_3);
//! optimizer.add_flag("-O")?.add_flag("--strip-debug")?;
//! let optimized = optimizer.run(&words, &OptimizerOptions::default())?;
//! assert!(optimized.len() < words.len());
//!
//! // To work round a driver's bug, leave out one of the recipe's `steps()`.
//! let with_branches = optimizer.add_flag("--skip-step=flatten")?.run(&words, &OptimizerOptions::default())?;
//! # assert!(with_branches.len() < words.len());
//! # Ok::<(), spirv_hone::Error>(())
//! ```
//!
//! # Assembling, validating and disassembling
//!
//! ```
//! use spirv_hone::{TargetEnv, assemble, disassemble, validate};
//!
//! let text = r#"
//!     OpCapability Shader
//!     OpMemoryModel Logical GLSL450
//!     OpEntryPoint Fragment %main "main"
//!     OpExecutionMode %main OriginLowerLeft
//!     %void = OpTypeVoid
//!     %signature = OpTypeFunction %void
//!     %main = OpFunction %void None %signature
//!     %entry = OpLabel
//!     OpReturn
//!     OpFunctionEnd"#;
//! let words = assemble(text, TargetEnv::Vulkan1_3, &Default::default())?;
//! assert!(disassemble(&words, &Default::default())?.contains("OriginLowerLeft"));
//!
//! let error = validate(&words, TargetEnv::Vulkan1_3, &Default::default()).unwrap_err();
//! assert_eq!(error.vuid(), Some("VUID-StandaloneSpirv-OriginLowerLeft-04653"));
//! assert_eq!(error.instruction(), Some("OpExecutionMode %1 OriginLowerLeft"));
//! # Ok::<(), spirv_hone::Error>(())
//! ```
//!
//! # Specializing
//!
//! A [`Specializer`] prepares an uber-shader once, and then makes a module for each pipeline.
//!
//! ```
//! use spirv_hone::{MapEntry, OptimizerOptions, Specializer, TargetEnv, disassemble};
//! # let words = spirv_hone::assemble(r#"OpCapability Shader OpMemoryModel Logical GLSL450
//! #     OpEntryPoint GLCompute %main "main" OpExecutionModeId %main LocalSizeId %size %size %size
//! #     OpDecorate %size SpecId 7 %void = OpTypeVoid %uint = OpTypeInt 32 0 %size = OpSpecConstant %uint 1
//! #     %fn = OpTypeFunction %void %main = OpFunction %void None %fn %entry = OpLabel OpReturn OpFunctionEnd"#,
//! #     TargetEnv::Vulkan1_3, &Default::default())?;
//!
//! let specializer = Specializer::new(&words, TargetEnv::Vulkan1_3, &OptimizerOptions::default())?;
//! let module = specializer.specialize(&[MapEntry { constant_id: 7, offset: 0, size: 4 }], &8u32.to_ne_bytes())?;
//! assert!(!disassemble(&module, &Default::default())?.contains("OpSpecConstant"));
//! # Ok::<(), spirv_hone::Error>(())
//! ```
//!
//! [`optimize_pipeline`] optimizes the stages of one pipeline together.
//! The [`editor`] is for passes of your own. [`link()`] joins modules, and [`validate_all`] gives every error of a
//! module in one run.

#![warn(missing_docs)]

mod analysis;
mod binary;
mod edit;
pub mod editor;
mod env;
mod error;
mod event;
mod ffi;
mod grammar;
mod ir;
mod link;
mod number;
mod optimizer;
mod options;
mod passes;
mod pipeline;
mod report;
#[cfg(feature = "rspirv")]
pub mod rspirv;
mod specializer;
mod stages;
mod support;
mod text;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod toolbox;
mod validate;

pub use env::TargetEnv;
pub use error::{Error, ErrorKind, Position, Result};
pub use event::{Event, Snapshot};
pub use link::{LinkOptions, link};
pub use optimizer::Optimizer;
pub use options::OptimizerOptions;
pub use pipeline::{PassInfo, StepInfo, passes, steps};
pub use report::Report;
pub use specializer::{MapEntry, Specializer};
pub use stages::{PipelineOptions, PipelineStage, optimize_pipeline};
pub use text::{AssembleOptions, DisassembleOptions, assemble, disassemble, disassemble_bytes};
pub use validate::{DescriptorLayout, Limits, ValidatorOptions, validate, validate_all};
