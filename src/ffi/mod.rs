//! The C ABI: `spirv-tools/libspirv.h`, and the `spvHone` functions of `spirv-hone/hone.h`.
//!
//! Both headers are generated from this module, so its documentation comments are written for C programmers.
//! Every function shares one safety contract: a pointer is null, or it points to what its type says and stays
//! valid for the call. Null is checked everywhere. An enum from C is a `MaybeUninit`, as C may pass any integer.

#![allow(unsafe_code, clippy::missing_safety_doc)]
#![allow(non_camel_case_types, non_snake_case, clippy::enum_variant_names, reason = "the names are SPIRV-Tools'")]
#![allow(dead_code, reason = "C alone uses some of the enum values and type names")]

mod boundary;
mod context;
mod diagnostic;
mod environment;
mod float_state;
mod hone;
mod host;
mod operand_type;
mod optimizer;
mod parse;
mod pass_list;
mod text;
pub(crate) mod thread_end;
mod tool_options;
mod validator;
