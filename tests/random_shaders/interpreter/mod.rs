//! Runs the invocations of one subgroup in lockstep, apart and together as maximal reconvergence says.

mod floats;
mod images;
mod memory;
mod operations;

use floats::FloatRules;
use memory::{Layout, Pointer};

use crate::Result;
use crate::module::{Id, Inst, Module};

/// `None` is undefined, or a float that need not be exact. It must reach no branch and no address.
pub type Word = Option<u32>;

/// A bit for each invocation.
type Lanes = u32;

const MAX_BLOCKS_RUN: u32 = 100_000;

pub struct Inputs {
    /// For bindings 0 and 1, the two elements of binding 2, and binding 4.
    pub buffers: [Vec<u32>; 5],
    /// Whether the first buffer is at binding 1 too.
    pub overlap: bool,
    /// By `SpecId`.
    pub spec_constants: [u32; 3],
}

/// Of one word.
#[derive(PartialEq, Debug)]
pub struct VolatileAccess {
    pub is_store: bool,
    /// The buffer, the word in it, and the active invocations. Nothing outside sees these for other memory.
    pub place: Option<(usize, usize, Lanes)>,
}

pub struct Outcome {
    pub buffers: Vec<Vec<Word>>,
    /// For each invocation, in order.
    pub volatile: Vec<Vec<(VolatileAccess, Word)>>,
}

#[derive(Clone, Default)]
struct Value {
    /// The scalars of a composite, in order.
    words: Vec<Word>,
    pointer: Option<Pointer>,
}

impl FromIterator<Word> for Value {
    fn from_iter<T: IntoIterator<Item = Word>>(words: T) -> Value {
        Value { words: words.into_iter().collect(), pointer: None }
    }
}

struct Machine<'a> {
    module: &'a Module<'a>,
    inputs: &'a Inputs,
    floats: FloatRules,
    /// For each type.
    layouts: Vec<Layout>,
    /// For each invocation and id. No function is recursive, so one is enough.
    values: Vec<Vec<Value>>,
    /// The buffers, and then the other variables.
    memories: Vec<Vec<Word>>,
    /// A pointer's one word, which lets it be stored or be part of a composite, is its place here.
    pointers: Vec<Pointer>,
    volatile: Vec<Vec<(VolatileAccess, Word)>>,
    /// Where the open constructs reconverge, and who is waiting there.
    meetings: Vec<(Id, Lanes)>,
    /// The result id of each open call.
    calls: Vec<Id>,
    blocks_run: u32,
}

fn each(lanes: Lanes) -> impl Iterator<Item = usize> + Clone {
    (0..4).filter(move |lane| lanes >> lane & 1 != 0)
}

pub fn run(module: &Module, inputs: &Inputs) -> Result<Outcome> {
    let count = module.execution_mode("LocalSize").ok_or("no workgroup size")?.id(2);
    let (bound, lanes) = (module.positions.len(), (1 << count) - 1);
    let mut machine = Machine {
        module,
        inputs,
        floats: FloatRules::new(module),
        layouts: vec![Layout::default(); bound],
        values: vec![vec![Value::default(); bound]; count],
        memories: inputs.buffers.iter().map(|buffer| buffer.iter().copied().map(Some).collect()).collect(),
        volatile: (0..count).map(|_| Vec::new()).collect(),
        pointers: Vec::new(),
        meetings: Vec::new(),
        calls: Vec::new(),
        blocks_run: 0,
    };
    for inst in module.insts.iter().take_while(|inst| inst.op != "Function") {
        if inst.op.starts_with("Type") {
            machine.layouts[inst.result] = machine.lay_out(inst);
        } else if inst.ty != 0 {
            machine.execute(inst, lanes)?;
        }
    }
    let main = module.insts.iter().find(|inst| inst.op == "EntryPoint").ok_or("no entry point")?.id(1);
    machine.call(main, &[], lanes)?;
    machine.memories.truncate(inputs.buffers.len());
    Ok(Outcome { buffers: machine.memories, volatile: machine.volatile })
}

impl<'a> Machine<'a> {
    fn scalar(&self, lane: usize, id: Id) -> Word {
        self.values[lane][id].words[0]
    }

    fn call(&mut self, function: Id, arguments: &[u32], lanes: Lanes) -> Result<()> {
        let rest = &self.module.insts[self.module.positions[function]..];
        for (parameter, &argument) in rest.iter().filter(|inst| inst.op == "FunctionParameter").zip(arguments) {
            for lane in each(lanes) {
                let mut value = self.values[lane][argument as Id].clone();
                if let Some(pointer) = &mut value.pointer {
                    pointer.is_volatile |= self.module.decoration(parameter.result, "Volatile").is_some();
                }
                self.values[lane][parameter.result] = value;
            }
        }
        self.run_from(rest.iter().find(|inst| inst.op == "Label").unwrap().result, lanes)
    }

    /// Runs until each invocation has returned, or waits where an open construct reconverges.
    fn run_from(&mut self, mut label: Id, mut lanes: Lanes) -> Result<()> {
        while lanes != 0 {
            if let Some(meeting) = self.meetings.iter_mut().find(|meeting| meeting.0 == label) {
                meeting.1 |= lanes;
                break;
            }
            let Some(merge) = self.module.block(label).iter().rfind(|inst| inst.op.ends_with("Merge")) else {
                return self.run_block(label, lanes);
            };
            lanes = self.gather(merge.id(0), |this| match merge.op {
                "LoopMerge" => this.run_loop(label, merge.id(1), lanes),
                _ => this.run_block(label, lanes),
            })?;
            label = merge.id(0);
        }
        Ok(())
    }

    fn run_loop(&mut self, header: Id, continue_target: Id, mut lanes: Lanes) -> Result<()> {
        while lanes != 0 {
            lanes = self.gather(header, |this| {
                if continue_target == header {
                    return this.run_block(header, lanes);
                }
                let continuing = this.gather(continue_target, |this| this.run_block(header, lanes))?;
                this.run_from(continue_target, continuing)
            })?;
        }
        Ok(())
    }

    /// The invocations that `run` brings to `label`.
    fn gather(&mut self, label: Id, run: impl FnOnce(&mut Self) -> Result<()>) -> Result<Lanes> {
        self.meetings.push((label, 0));
        run(self)?;
        Ok(self.meetings.pop().unwrap().1)
    }

    fn run_block(&mut self, label: Id, lanes: Lanes) -> Result<()> {
        self.blocks_run += 1;
        if self.blocks_run > MAX_BLOCKS_RUN {
            return Err("the shader does not end".into());
        }
        for inst in self.module.block(label) {
            match inst.op {
                "Branch" => return self.take_edge(label, inst.id(0), lanes),
                "BranchConditional" | "Switch" => return self.diverge(label, inst, lanes),
                "Return" => break,
                "ReturnValue" => {
                    let call = *self.calls.last().unwrap();
                    each(lanes).for_each(|lane| self.values[lane][call] = self.values[lane][inst.id(0)].clone());
                }
                "Unreachable" => return Err("OpUnreachable is reached".into()),
                "FunctionCall" => {
                    self.calls.push(inst.result);
                    self.call(inst.id(0), &inst.words[1..], lanes)?;
                    self.calls.pop();
                }
                "Phi" | "SelectionMerge" | "LoopMerge" | "Line" | "NoLine" => {}
                _ => self.execute(inst, lanes)?,
            }
        }
        Ok(())
    }

    /// Invocations stay together if they have the same condition or selector.
    fn diverge(&mut self, from: Id, branch: &Inst, mut lanes: Lanes) -> Result<()> {
        while let Some(first) = each(lanes).next() {
            let selector = self.scalar(first, branch.id(0)).ok_or("an undefined value decides a branch")?;
            let alike = each(lanes).filter(|&lane| self.scalar(lane, branch.id(0)) == Some(selector));
            let together = alike.map(|lane| 1 << lane).sum();
            let target = match branch.op {
                "Switch" => {
                    branch.words[2..].chunks(2).find(|case| case[0] == selector).map_or(branch.words[1], |case| case[1])
                }
                _ => branch.words[if selector != 0 { 1 } else { 2 }],
            };
            self.take_edge(from, target as Id, together)?;
            lanes &= !together;
        }
        Ok(())
    }

    /// A block's phis all read before any of them writes.
    fn take_edge(&mut self, from: Id, to: Id, lanes: Lanes) -> Result<()> {
        let phis: Vec<&Inst> = self.module.block(to).iter().filter(|inst| inst.op == "Phi").collect();
        let incoming = |phi: &Inst| phi.words.chunks(2).find(|pair| pair[1] as Id == from).unwrap()[0] as Id;
        for lane in each(lanes) {
            let values: Vec<Value> = phis.iter().map(|phi| self.values[lane][incoming(phi)].clone()).collect();
            phis.iter().zip(values).for_each(|(phi, value)| self.set(lane, phi, value));
        }
        self.run_from(to, lanes)
    }

    fn execute(&mut self, inst: &Inst, lanes: Lanes) -> Result<()> {
        for lane in each(lanes) {
            let value = match self.access_memory(inst, lane, lanes)? {
                Some(value) => value,
                None => self.use_image(inst, lane, lanes).unwrap_or_else(|| self.evaluate(inst, lane, lanes)),
            };
            self.set(lane, inst, value);
        }
        Ok(())
    }

    fn set(&mut self, lane: usize, inst: &Inst, mut value: Value) {
        if self.layouts[inst.ty].is_float && self.module.decoration(inst.result, "RelaxedPrecision").is_some() {
            value.words.fill(None);
        }
        match (value.pointer, &value.words[..]) {
            (Some(pointer), []) => {
                value.words.push(Some(self.pointers.len() as u32));
                self.pointers.push(pointer);
            }
            (None, &[Some(word)]) if self.module.definition(inst.ty).op == "TypePointer" => {
                value.pointer = Some(self.pointers[word as usize]);
            }
            _ => {}
        }
        self.values[lane][inst.result] = value;
    }
}
