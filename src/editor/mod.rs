//! Passes of your own, which [`Optimizer::add_pass`](crate::Optimizer::add_pass) runs among ours.
//!
//! Opcodes and enumerants are the specification's numbers, as the `spirv` crate has them.
//!
//! ```
//! use spirv_hone::{Optimizer, TargetEnv};
//! # let bytes = include_bytes!("../../examples/shaders/lit.frag.spv");
//! # let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
//! const OP_F_MUL: u32 = 133;
//! const NO_CONTRACTION: u32 = 42;
//!
//! let mut optimizer = Optimizer::new(TargetEnv::Vulkan1_3);
//! optimizer.add_pass("exact-products", |editor| {
//!     for product in editor.find(OP_F_MUL)? {
//!         editor.set_decoration(product, None, NO_CONTRACTION, &[])?;
//!     }
//!     Ok(())
//! });
//! let output = optimizer.add_flag("-O")?.run(&words, &Default::default())?;
//! # assert!(spirv_hone::disassemble(&output, &Default::default())?.contains("NoContraction"));
//! # Ok::<(), spirv_hone::Error>(())
//! ```

// Each method checks all that the IR's own edits assume before it changes anything. Types and dominance are left to the
// validator, which `pass.rs` runs before any of our passes sees the result.

mod attached;
mod change;
mod make;
mod operands;
mod pass;
mod read;
mod replace;
mod roles;
mod users;

use std::cell::RefCell;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::grammar::Op;
use crate::ir::{Func, Handle, Id, Inst, Ir, Label, Type};
use crate::support::tables::Packed;
use crate::{Error, ErrorKind, Result};

pub use operands::Operand;
pub(crate) use pass::CustomPass;
pub use pass::PassError;

/// The module, for one run of one pass. A method that fails has changed nothing.
///
/// Lines, scopes and debug instructions are in no list that it gives, and follow edits by themselves.
pub struct Editor<'a> {
    ir: &'a mut Ir,
    /// Tells its handles from those of other editors. It is never 0.
    serial: u32,
    users: RefCell<Option<users::Users>>,
}

/// A handle to an instruction, which also stands for its result: a value, a type, a block or a function.
///
/// It is good with the editor that gave it, until the instruction is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instruction {
    serial: u32,
    index: u32,
}

impl Instruction {
    /// Never 0.
    pub(crate) fn to_bits(self) -> u64 {
        u64::from(self.serial) << 32 | u64::from(self.index)
    }

    /// Any bits will do, as every use of a handle is checked.
    pub(crate) fn from_bits(bits: u64) -> Instruction {
        Instruction { serial: (bits >> 32) as u32, index: bits as u32 }
    }
}

impl std::fmt::Debug for Editor<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Editor").finish_non_exhaustive()
    }
}

#[cold]
fn misuse<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::new(ErrorKind::InvalidValue, message))
}

fn known_op(opcode: u32) -> Result<Op> {
    Op::from_code(opcode).map_or_else(|| misuse(format!("{opcode} is no known opcode")), Ok)
}

impl<'a> Editor<'a> {
    fn new(ir: &'a mut Ir) -> Editor<'a> {
        static EDITORS: AtomicU32 = AtomicU32::new(0);
        Editor { ir, serial: EDITORS.fetch_add(1, Ordering::Relaxed) % u32::MAX + 1, users: RefCell::new(None) }
    }

    fn handle(&self, inst: Inst) -> Instruction {
        Instruction { serial: self.serial, index: inst.pack() }
    }

    fn handle_of(&self, id: impl Into<Id>) -> Instruction {
        self.handle(self.ir.def(id))
    }

    /// The instruction behind a handle, which is in the module.
    fn inst(&self, handle: Instruction) -> Result<Inst> {
        let why = if handle.serial == 0 {
            "is null"
        } else if handle.serial != self.serial || !(1..self.ir.inst_limit()).contains(&(handle.index as usize)) {
            "is not from this run of this pass"
        } else {
            let inst = Inst::unpack(handle.index);
            if self.ir.is_placed(inst) && self.ir[inst].op != Op::Nop {
                return Ok(inst);
            }
            "is of an instruction that has been removed"
        };
        Err(Error::new(ErrorKind::InvalidId, format!("a handle {why}")))
    }

    fn result(&self, handle: Instruction) -> Result<Id> {
        let inst = self.inst(handle)?;
        self.ir[inst].result().map_or_else(|| self.refuse(inst, "has no result"), Ok)
    }

    fn ty(&self, handle: Instruction) -> Result<Type> {
        let inst = self.inst(handle)?;
        if self.ir[inst].op.is_type() { Ok(Type::from_id(self.ir[inst].id())) } else { self.refuse(inst, "is no type") }
    }

    fn func(&self, handle: Instruction) -> Result<Func> {
        let inst = self.inst(handle)?;
        let func = self.ir[inst].result().and_then(|id| self.ir.function(id));
        func.map_or_else(|| self.refuse(inst, "is no function"), Ok)
    }

    fn label(&self, handle: Instruction) -> Result<Label> {
        let inst = self.inst(handle)?;
        let label = self.ir.block_of(inst).filter(|_| self.ir[inst].op == Op::Label);
        label.map_or_else(|| self.refuse(inst, "is no block"), Ok)
    }

    /// For a message: `OpStore`, or `OpLoad 'colour' (%7)`.
    fn describe(&self, inst: Inst) -> String {
        let op = self.ir[inst].op;
        self.ir[inst].result().map_or_else(|| op.to_string(), |id| format!("{op} {}", self.ir.describe(id)))
    }

    #[cold]
    fn refuse<T>(&self, inst: Inst, why: &str) -> Result<T> {
        misuse(format!("{} {why}", self.describe(inst)))
    }
}
