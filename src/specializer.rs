//! Specialization at pipeline-creation time: the work that no value can change is done once.

use std::sync::Arc;

use crate::binary::Module;
use crate::grammar::Op;
use crate::ir::{Inst, Ir, Nops};
use crate::passes::dead::globals::Keep;
use crate::passes::values::spec_constants;
use crate::pipeline::engines::Engines;
use crate::pipeline::fused::{Goal, Pipeline, sweep_module};
use crate::validate::read_valid;
use crate::{Error, ErrorKind, OptimizerOptions, Result, TargetEnv};

/// A pipeline's layout and its neighbouring stages must fit every result.
const KEEP: Keep = Keep { bindings: true, spec_constants: true, interface: true, outputs: true };

/// Where one constant's value lies among the bytes, as in `VkSpecializationMapEntry`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MapEntry {
    /// The constant's `SpecId`.
    pub constant_id: u32,
    /// Where its value starts.
    pub offset: u32,
    /// The size of its type in bytes; 4 for a boolean. For `OpSpecConstantDataKHR`, that of the specialized array.
    pub size: usize,
}

/// A module that is ready to be specialized. It never changes, so threads can share it.
#[derive(Clone, Debug)]
pub struct Specializer {
    ir: Arc<Ir>,
    /// By `SpecId`. Several constants may share one.
    constants: Vec<(u32, Inst)>,
    max_id_bound: u32,
}

fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidValue, message)
}

impl Specializer {
    /// Optimizes a module as far as its specialization constants allow. Bindings and the interface are kept, whatever
    /// `options` say.
    pub fn new(words: &[u32], env: TargetEnv, options: &OptimizerOptions) -> Result<Specializer> {
        let module = if options.validate { read_valid(words, env, &options.validator)? } else { Module::read(words)? };
        let mut ir = Ir::load(module, options.validate)?;
        let mut engines = Engines::borrow();
        engines.start(&ir);
        Pipeline::new(&ir, &mut engines, Goal::Speed).optimize(&mut ir);
        // Loading it again leaves out the removed instructions, which each call would copy.
        let mut ir = Ir::load(Module::read(&finish(ir, engines, options.max_id_bound)?)?, options.validate)?;
        ir.drop_redundant_markers();
        for func in ir.bodies() {
            ir.cfg(func);
        }
        let mut constants = spec_constants::specializable(&ir);
        constants.sort_unstable();
        Ok(Specializer { ir: ir.into(), constants, max_id_bound: options.max_id_bound })
    }

    /// The module with these values frozen and folded in, and the code that they turn off removed.
    ///
    /// As in Vulkan, a constant with no entry keeps its default, and an entry with no constant is ignored. Values are
    /// in the machine's byte order.
    pub fn specialize(&self, entries: &[MapEntry], data: &[u8]) -> Result<Vec<u32>> {
        let mut ids: Vec<u32> = entries.iter().map(|entry| entry.constant_id).collect();
        ids.sort_unstable();
        if let Some(pair) = ids.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(invalid(format!("specialization constant {} has two entries", pair[0])));
        }
        let mut ir = self.ir.copy();
        for entry in entries {
            self.constants_of(entry.constant_id).try_for_each(|constant| set(&mut ir, constant, entry, data))?;
        }
        spec_constants::freeze(&mut ir);
        let mut engines = Engines::borrow();
        engines.start(&ir);
        let mut pipeline = Pipeline::new(&ir, &mut engines, Goal::Latency);
        pipeline.prepare_constants(&mut ir);
        check_lengths(&ir)?;
        self.check_data(&ir, entries)?;
        pipeline.fold_branches(&mut ir);
        pipeline.simplify_all(&mut ir);
        finish(ir, engines, self.max_id_bound)
    }

    /// The bytes of a value that is written as in assembly, or as `true` or `false`, for the constant with this id.
    /// The elements of an `OpSpecConstantDataKHR` have commas between them.
    pub fn encode(&self, constant_id: u32, text: &str) -> Result<Vec<u8>> {
        let Some(constant) = self.constants_of(constant_id).next() else {
            return Err(invalid(format!("the module has no specialization constant {constant_id}")));
        };
        let bytes = spec_constants::parse_value(&self.ir, constant, text)
            .map_err(|why| invalid(format!("specialization constant {constant_id}: {why}")))?;
        Ok(swap_if_big_endian(bytes, spec_constants::element_size(&self.ir, constant)))
    }

    /// Data must fill its array, whose length may have been specialized too.
    fn check_data(&self, ir: &Ir, entries: &[MapEntry]) -> Result<()> {
        for &(id, constant) in self.constants.iter().filter(|(_, inst)| self.ir[*inst].op == Op::SpecConstantDataKHR) {
            let Some(expected) = spec_constants::data_size(ir, constant) else { continue };
            let given = entries.iter().find(|entry| entry.constant_id == id).map(|entry| entry.size);
            let default = 4 * self.ir.arg_count(constant);
            if given.map_or(expected.next_multiple_of(4) != default, |size| size != expected) {
                return Err(wrong_size(id, expected, given.unwrap_or(default)));
            }
        }
        Ok(())
    }

    fn constants_of(&self, id: u32) -> impl Iterator<Item = Inst> {
        let from = &self.constants[self.constants.partition_point(|constant| constant.0 < id)..];
        from.iter().take_while(move |constant| constant.0 == id).map(|constant| constant.1)
    }
}

fn finish(mut ir: Box<Ir>, mut engines: Box<Engines>, max_id_bound: u32) -> Result<Vec<u32>> {
    sweep_module(&mut ir, &mut engines, KEEP)?;
    crate::passes::finish::finish(&mut ir, &mut engines.phi_order)?;
    engines.give_back(&ir);
    let (words, bound) = (ir.write(Nops::Skip), ir.header.bound);
    ir.give_back();
    crate::optimizer::check_bound(bound, words[3], max_id_bound).map(|()| words)
}

fn wrong_size(constant_id: u32, expected: usize, size: usize) -> Error {
    invalid(format!("specialization constant {constant_id} takes {expected} bytes, not {size}"))
}

/// Between the machine's byte order and the low byte first, for elements of this size.
fn swap_if_big_endian(mut bytes: Vec<u8>, element_size: usize) -> Vec<u8> {
    if cfg!(target_endian = "big") {
        bytes.chunks_mut(element_size).for_each(<[u8]>::reverse);
    }
    bytes
}

fn set(ir: &mut Ir, constant: Inst, entry: &MapEntry, data: &[u8]) -> Result<()> {
    let (MapEntry { constant_id, offset, size }, element_size) = (*entry, spec_constants::element_size(ir, constant));
    if size != element_size && ir[constant].op != Op::SpecConstantDataKHR {
        return Err(wrong_size(constant_id, element_size, size));
    }
    let Some(bytes) = data.get(offset as usize..).and_then(|rest| rest.get(..size)) else {
        let len = data.len();
        return Err(invalid(format!(
            "specialization constant {constant_id} at offset {offset} passes the {len} bytes of data"
        )));
    };
    let words = spec_constants::pack(&swap_if_big_endian(bytes.to_vec(), element_size));
    let is_set = spec_constants::set_default(ir, constant, &words);
    is_set
        .then_some(())
        .ok_or_else(|| invalid(format!("specialization constant {constant_id} cannot hold {size} bytes")))
}

fn check_lengths(ir: &Ir) -> Result<()> {
    for array in ir.section(crate::ir::Section::Globals).filter(|&inst| ir[inst].op == Op::TypeArray) {
        let length = ir.arg(array, 1);
        if let Some((bits, scalar)) = ir.const_bits(length).zip(ir.scalar(ir.type_of(length)))
            && (bits == 0 || scalar.kind == crate::ir::ScalarKind::Signed && scalar.sign_extend(bits) < 0)
        {
            let (name, value) = (ir.describe(length), scalar.sign_extend(bits));
            return Err(invalid(format!("these values make {name}, the length of an array, {value}")));
        }
    }
    Ok(())
}
