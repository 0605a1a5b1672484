//! Writes a random compute shader that is valid, ends, has no race, and lets nothing undefined decide.
//!
//! Floats never flow into integers or branches, since only some of them are exact.

mod control;
mod debug;
mod declarations;
mod floats;
mod functions;
mod memory;
mod types;
mod values;

use std::collections::BTreeMap;

use debug::DebugInfo;
pub use declarations::random_buffer;
use fastrand::Rng;
use floats::FloatMode;
use functions::{Function, Signature};
use memory::Root;
use types::Type;

/// What one shader may use. Each has only some, so that shaders stay small and rare paths are reached.
#[derive(Clone, Copy)]
struct Features {
    aggregates: bool,
    /// Private and workgroup memory.
    globals: bool,
    /// A second binding, a second view of the first, a uniform block, and an array of descriptors.
    bindings: bool,
    /// The first two bindings are the same buffer.
    overlap: bool,
    qualifiers: bool,
    atomics: bool,
    floats: Option<FloatMode>,
    /// Four invocations under maximal reconvergence, rather than one.
    subgroups: bool,
    spec_constants: bool,
    /// Many values, conditions and selectors are specialization constants.
    uber: bool,
    groups: bool,
    debug: Option<DebugInfo>,
}

struct Generator<'a> {
    random: &'a mut Rng,
    features: Features,
    ids: u32,
    /// For each decoration, its targets: an id, or a struct and a member.
    decorations: BTreeMap<String, Vec<String>>,
    names: String,
    globals: String,
    roots: Vec<Root>,
    helpers: Vec<Signature>,
    function: Function,
}

pub struct Shader {
    pub text: String,
    /// Whether to bind one buffer at bindings 0 and 1.
    pub overlap: bool,
}

/// Whether a shader passes a buffer to a function without the capability, as HLSL front ends do.
pub fn needs_legalizing(text: &str) -> bool {
    text.contains("OpFunctionParameter %to_RowBlock") && !text.contains("VariablePointersStorageBuffer")
}

pub fn shader(random: &mut Rng) -> Shader {
    generate(random, |features| features)
}

pub fn uber_shader(random: &mut Rng) -> Shader {
    generate(random, |features| Features { spec_constants: true, uber: true, ..features })
}

fn generate(random: &mut Rng, adjust: fn(Features) -> Features) -> Shader {
    let mut one_in = |count: u32| random.u32(..count) == 0;
    let features = adjust(Features {
        aggregates: one_in(2),
        globals: one_in(3),
        bindings: one_in(2),
        overlap: one_in(3),
        qualifiers: one_in(3),
        atomics: one_in(4),
        subgroups: one_in(3),
        spec_constants: one_in(3),
        uber: false,
        groups: one_in(4),
        floats: (random.u32(..3) == 0).then(|| FloatMode::random(random)),
        debug: random.choice([None, None, Some(DebugInfo::Lines), Some(DebugInfo::NonSemantic)]).unwrap(),
    });
    let mut this = Generator {
        random,
        features,
        ids: 0,
        decorations: BTreeMap::new(),
        names: String::new(),
        globals: String::new(),
        roots: Vec::new(),
        helpers: Vec::new(),
        function: Function::default(),
    };
    this.declare();
    let mut code: String = (0..this.pick(&[0, 0, 0, 1, 1, 2])).map(|_| this.helper()).collect();
    code += &this.main();
    let text = [this.preamble(), this.annotations(), this.globals, code].concat();
    Shader { text, overlap: features.overlap }
}

impl Generator<'_> {
    fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        self.random.choice(items).unwrap().clone()
    }

    fn fresh(&mut self) -> u32 {
        self.ids += 1;
        self.ids
    }

    fn id(&self, number: u32) -> String {
        format!("%n{number}")
    }

    fn fresh_id(&mut self) -> String {
        let number = self.fresh();
        self.id(number)
    }

    fn global(&mut self, text: String) {
        self.globals.extend([&text, "\n"]);
    }

    fn line(&mut self, text: String) {
        self.locate(&text);
        self.function.code.extend([&text, "\n"]);
    }

    fn instruction(&mut self, ty: &str, op: &str, operands: String) -> String {
        let id = self.fresh_id();
        self.line(format!("{id} = Op{op} {ty} {operands}"));
        id
    }

    /// Writes an instruction whose result later code may use again.
    fn define(&mut self, ty: Type, op: &str, operands: String) -> String {
        let id = self.instruction(&ty.name(), op, operands);
        self.function.values.push((ty, id.clone()));
        if self.one_in(6) {
            self.name(&id);
        }
        id
    }

    fn decorate(&mut self, target: &str, decoration: &str) {
        let targets = self.decorations.entry(decoration.into()).or_default();
        if !targets.iter().any(|known| known == target) {
            targets.push(target.into());
        }
    }
}
