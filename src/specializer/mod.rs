//! Specialization at pipeline-creation time: the work that no value can change is done once.
//!
//! A call takes the quick way of [`template`] if it can, and otherwise runs a recipe on a copy of the module.

mod template;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::binary::Module;
use crate::grammar::Op;
use crate::ir::view::ArrayType;
use crate::ir::{Input, Inst, Ir, Nops, ScalarKind, Section};
use crate::optimizer::{check_bound, load};
use crate::passes::values::spec_constants;
use crate::passes::{Detail, Run, finish};
use crate::pipeline::{Engines, FREEZE, PERFORMANCE, Pipeline, Recipe, SPECIALIZE, StepLimits};
use crate::support::spare::Spare;
use crate::{Error, ErrorKind, OptimizerOptions, Result, TargetEnv};
use template::Template;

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

/// A module that is ready to be specialized. Specializing does not change it, so threads can share it.
#[derive(Clone, Debug)]
pub struct Specializer {
    /// Reading a module fills its caches, so the recipe works on a copy, and holds the lock only to make that.
    ir: Arc<Mutex<Box<Ir>>>,
    /// By `SpecId`. Several constants may share one.
    constants: Vec<(u32, Inst)>,
    /// Those that are an `OpSpecConstantDataKHR`, with the bytes of their defaults.
    data: Vec<(u32, Inst, usize)>,
    shortcut: Arc<Shortcut>,
    target: Target,
}

/// What a call can do without the recipe.
#[derive(Debug)]
enum Shortcut {
    /// The module has no specialization constant, so this is every result.
    Ready(Vec<u32>),
    Template(Box<Template>),
    None,
}

/// What the recipes run for, where bindings and the interface must stay.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    /// The job, for messages.
    name: &'static str,
    env: TargetEnv,
    options: OptimizerOptions,
    validates_results: bool,
}

impl Target {
    pub fn new(name: &'static str, env: TargetEnv, options: &OptimizerOptions) -> Target {
        // A pipeline's layout and its neighbouring stages must fit every result.
        let kept = OptimizerOptions { preserve_bindings: true, preserve_spec_constants: true, ..options.clone() };
        Target { name, env, options: OptimizerOptions { validate_after_each: false, ..kept }, validates_results: false }
    }

    pub fn run(&self, recipe: &'static Recipe, ir: &mut Ir, engines: &mut Engines) -> Result<()> {
        let run = &mut Run {
            env: self.env,
            options: &self.options,
            preserve_interface: true,
            peeling_threshold: None,
            name: self.name,
            input: None,
            observer: &mut |_| {},
            detail: Detail::Findings,
        };
        Pipeline::new(recipe, engines, run, &StepLimits::default()).run_recipe(ir)
    }

    pub fn validate(&self, words: &[u32]) -> Result<()> {
        crate::validate(words, self.env, &self.options.validator).map_err(|error| error.after(self.name))
    }

    pub fn write(&self, mut ir: Box<Ir>, mut engines: Box<Engines>) -> Result<Vec<u32>> {
        finish::finish(&mut ir, &mut engines.phi_order)?;
        engines.give_back(&ir);
        let (words, bound) = (ir.write(Nops::Skip), ir.bound());
        ir.give_back();
        check_bound(bound, words[3], self.options.max_id_bound)?;
        self.checked(words)
    }

    fn checked(&self, words: Vec<u32>) -> Result<Vec<u32>> {
        if self.validates_results {
            self.validate(&words)?;
        }
        Ok(words)
    }
}

fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidValue, message)
}

impl Specializer {
    /// Optimizes a module as far as its specialization constants allow. Bindings and the interface are kept, whatever
    /// `options` say.
    pub fn new(words: &[u32], env: TargetEnv, options: &OptimizerOptions) -> Result<Specializer> {
        let target = Target::new("specialization", env, options);
        let (mut ir, mut engines) = (load(words, env, options)?, Engines::borrow());
        target.run(&PERFORMANCE, &mut ir, &mut engines)?;
        // Loading it again leaves out the removed instructions, which each call would copy.
        let input = if options.validate { Input::Validated } else { Input::Unchecked };
        let words = target.write(ir, engines)?;
        let mut ir = Ir::load(Module::read(&words)?, input)?;
        for func in ir.bodies() {
            ir.cfg(func);
        }
        let mut constants = spec_constants::specializable(&ir);
        constants.sort_unstable();
        let data = constants.iter().filter(|(_, inst)| ir[*inst].op == Op::SpecConstantDataKHR);
        let data = data.map(|&(id, inst)| (id, inst, 4 * ir.word_count(inst))).collect();
        let shortcut = Arc::new(match ir.section(Section::Globals).any(|inst| ir[inst].op.is_spec_constant()) {
            true => Template::new(&ir, input).map(Box::new).map_or(Shortcut::None, Shortcut::Template),
            false => Shortcut::Ready(words),
        });
        Ok(Specializer { ir: Arc::new(Mutex::new(ir)), constants, data, shortcut, target })
    }

    /// Whether each result is validated, by the rules that the module was prepared with. That
    /// catches values that make it invalid. Off by default.
    pub fn validate_results(&mut self, validate: bool) -> &mut Specializer {
        self.target.validates_results = validate;
        self
    }

    fn module(&self) -> MutexGuard<'_, Box<Ir>> {
        self.ir.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The module with these values frozen and folded in, and the code that they turn off removed.
    ///
    /// As in Vulkan, a constant with no entry keeps its default, and an entry with no constant is ignored. Values are
    /// in the machine's byte order.
    pub fn specialize(&self, entries: &[MapEntry], data: &[u8]) -> Result<Vec<u32>> {
        match self.quickly(entries, data)? {
            Some(words) => self.target.checked(words),
            None => self.by_recipe(entries, data),
        }
    }

    fn quickly(&self, entries: &[MapEntry], data: &[u8]) -> Result<Option<Vec<u32>>> {
        check_entries(entries)?;
        Ok(match &*self.shortcut {
            Shortcut::Ready(ready) => {
                let mut words = Vec::take();
                ready.clone_into(&mut words);
                Some(words)
            }
            Shortcut::Template(template) => {
                template.specialize(entries, data).filter(|words| words[3] <= self.target.options.max_id_bound)
            }
            Shortcut::None => None,
        })
    }

    fn by_recipe(&self, entries: &[MapEntry], data: &[u8]) -> Result<Vec<u32>> {
        let mut engines = Engines::borrow();
        let mut ir = self.frozen(entries, data, &mut engines)?;
        self.target.run(&SPECIALIZE, &mut ir, &mut engines)?;
        self.target.write(ir, engines)
    }

    pub(crate) fn target(&self) -> &Target {
        &self.target
    }

    /// A copy of the module in which the constants have these values, and no code has changed yet.
    pub(crate) fn frozen(&self, entries: &[MapEntry], data: &[u8], engines: &mut Engines) -> Result<Box<Ir>> {
        check_entries(entries)?;
        let mut ir = self.module().copy();
        for entry in entries {
            self.constants_of(entry.constant_id).try_for_each(|constant| set(&mut ir, constant, entry, data))?;
        }
        spec_constants::freeze(&mut ir);
        self.target.run(&FREEZE, &mut ir, engines)?;
        check_lengths(&ir)?;
        self.check_data(&ir, entries)?;
        Ok(ir)
    }

    /// The bytes of a value that is written as in assembly, or as `true` or `false`, for the constant with this id.
    /// The elements of an `OpSpecConstantDataKHR` have commas between them.
    pub fn encode(&self, constant_id: u32, text: &str) -> Result<Vec<u8>> {
        let Some(constant) = self.constants_of(constant_id).next() else {
            return Err(invalid(format!("the module has no specialization constant {constant_id}")));
        };
        let ir = self.module();
        let bytes = spec_constants::parse_value(&ir, constant, text)
            .map_err(|why| invalid(format!("specialization constant {constant_id}: {why}")))?;
        Ok(swap_if_big_endian(bytes, spec_constants::element_size(&ir, constant)))
    }

    /// Data must fill its array, whose length may have been specialized too.
    fn check_data(&self, ir: &Ir, entries: &[MapEntry]) -> Result<()> {
        for &(id, constant, default) in &self.data {
            let Some(expected) = spec_constants::data_size(ir, constant) else { continue };
            let given = entries.iter().find(|entry| entry.constant_id == id).map(|entry| entry.size);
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

fn check_entries(entries: &[MapEntry]) -> Result<()> {
    if entries.is_sorted_by(|first, second| first.constant_id < second.constant_id) {
        return Ok(());
    }
    let mut ids: Vec<u32> = entries.iter().map(|entry| entry.constant_id).collect();
    ids.sort_unstable();
    match ids.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => Err(invalid(format!("specialization constant {} has two entries", pair[0]))),
        None => Ok(()),
    }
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
    for length in ir.section(Section::Globals).filter_map(|inst| ArrayType::at(ir, inst)?.length) {
        if let Some((bits, scalar)) = ir.const_bits(length).zip(ir.scalar(ir.type_of(length)))
            && (bits == 0 || scalar.kind == ScalarKind::Signed && scalar.sign_extend(bits) < 0)
        {
            let (name, value) = (ir.describe(length), scalar.sign_extend(bits));
            return Err(invalid(format!("these values make {name}, the length of an array, {value}")));
        }
    }
    Ok(())
}
