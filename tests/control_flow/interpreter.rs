//! Runs the disassembly of a shader whose only data are scalars and one buffer of integers.

use crate::Result;

pub type Buffer = [u32; 3];

/// An integer, a Boolean or an address. `None` is undefined, which must reach no branch and no result.
type Value = Option<u32>;

const MAX_BLOCKS_RUN: u32 = 100_000;

struct Inst<'a> {
    op: &'a str,
    result: usize,
    /// The ids and numbers, from the result type on. Enumerants are left out.
    args: Vec<usize>,
}

pub struct Program<'a> {
    insts: Vec<Inst<'a>>,
    /// For each id, where it is defined.
    positions: Vec<usize>,
}

/// No function is recursive, so each id needs one value only.
struct State {
    values: Vec<Value>,
    /// The buffer, and then a cell for each other variable.
    memory: Vec<Value>,
    blocks_run: u32,
}

impl<'a> Program<'a> {
    pub fn parse(text: &'a str) -> Program<'a> {
        let number = |word: &str| word.strip_prefix('%').unwrap_or(word).parse().ok();
        let inst = |line: &'a str| {
            let mut words = line.split_ascii_whitespace();
            let result = if line.starts_with('%') { words.next().and_then(number)? } else { 0 };
            let op = words.find_map(|word| word.strip_prefix("Op"))?;
            Some(Inst { op, result, args: words.filter_map(number).collect() })
        };
        let insts: Vec<Inst> = text.lines().filter_map(inst).collect();
        let mut positions = vec![0; insts.iter().map(|inst| inst.result + 1).max().unwrap()];
        insts.iter().enumerate().for_each(|(at, inst)| positions[inst.result] = at);
        Program { insts, positions }
    }

    pub fn run(&self, mut buffer: Buffer) -> Result<Buffer> {
        let mut state =
            State { values: vec![None; self.positions.len()], memory: buffer.map(Some).into(), blocks_run: 0 };
        for inst in self.insts.iter().take_while(|inst| inst.op != "Function") {
            state.values[inst.result] = match inst.op {
                "Constant" => Some(inst.args[1] as u32),
                "ConstantTrue" => Some(1),
                // The buffer is the only global variable, at address 0.
                "ConstantFalse" | "ConstantNull" | "Variable" => Some(0),
                _ => None,
            };
        }
        let main = self.insts.iter().find(|inst| inst.op == "EntryPoint").ok_or("no entry point")?.args[0];
        self.call(&mut state, main, &[])?;
        for (element, value) in buffer.iter_mut().zip(state.memory) {
            *element = value.ok_or("an undefined value is left in the buffer")?;
        }
        Ok(buffer)
    }

    fn call(&self, state: &mut State, function: usize, arguments: &[usize]) -> Result<Value> {
        let mut at = self.positions[function] + 1;
        for &argument in arguments {
            state.values[self.insts[at].result] = state.values[argument];
            at += 1;
        }
        let mut block = self.insts[at].result;
        loop {
            at += 1;
            let Inst { op, result, args } = &self.insts[at];
            let value = |index: usize| state.values[args[index]];
            let defined = |index| value(index).map(|value| value as usize).ok_or("an undefined value decides");
            let target = match *op {
                "Return" => return Ok(None),
                "ReturnValue" => return Ok(value(0)),
                "Branch" => args[0],
                "BranchConditional" => args[if defined(0)? != 0 { 1 } else { 2 }],
                "Switch" => {
                    let selector = defined(0)?;
                    args[2..].chunks(2).find(|case| case[0] == selector).map_or(args[1], |case| case[1])
                }
                "Store" => {
                    let address = defined(0)?;
                    state.memory[address] = value(1);
                    continue;
                }
                _ => {
                    state.values[*result] = match *op {
                        "Phi" | "SelectionMerge" | "LoopMerge" => continue,
                        "Undef" => None,
                        "CopyObject" => value(1),
                        "Load" => state.memory[defined(1)?],
                        "AccessChain" => (1..args.len()).map(value).sum(),
                        "Select" => value(1).and_then(|condition| value(if condition != 0 { 2 } else { 3 })),
                        "FunctionCall" => self.call(state, args[1], &args[2..])?,
                        "Variable" => {
                            state.memory.push(args.get(1).and_then(|&initializer| state.values[initializer]));
                            Some(state.memory.len() as u32 - 1)
                        }
                        "Unreachable" => return Err("OpUnreachable is reached".into()),
                        _ => value(1).zip(value(args.len() - 1)).map(|(a, b)| compute(op, a, b)),
                    };
                    continue;
                }
            };
            self.take_edge(state, block, target)?;
            (block, at) = (target, self.positions[target]);
        }
    }

    /// A block's phis all read before any of them writes.
    fn take_edge(&self, state: &mut State, from: usize, to: usize) -> Result<()> {
        let phis = self.insts[self.positions[to] + 1..].iter().take_while(|inst| inst.op == "Phi");
        let incoming = |phi: &Inst| phi.args[1..].chunks(2).find(|pair| pair[1] == from).unwrap()[0];
        let moves: Vec<(usize, Value)> = phis.map(|phi| (phi.result, state.values[incoming(phi)])).collect();
        moves.into_iter().for_each(|(id, value)| state.values[id] = value);
        state.blocks_run += 1;
        if state.blocks_run > MAX_BLOCKS_RUN { Err("the shader does not end".into()) } else { Ok(()) }
    }
}

/// An operation with one operand ignores `b`.
fn compute(op: &str, a: u32, b: u32) -> u32 {
    match op {
        "IAdd" => a.wrapping_add(b),
        "ISub" => a.wrapping_sub(b),
        "IMul" => a.wrapping_mul(b),
        "SNegate" => a.wrapping_neg(),
        "BitwiseAnd" | "LogicalAnd" => a & b,
        "LogicalOr" => a | b,
        "BitwiseXor" => a ^ b,
        "LogicalNot" => a ^ 1,
        "IEqual" | "LogicalEqual" => u32::from(a == b),
        "INotEqual" | "LogicalNotEqual" => u32::from(a != b),
        "ULessThan" => u32::from(a < b),
        "ULessThanEqual" => u32::from(a <= b),
        "UGreaterThan" => u32::from(a > b),
        "UGreaterThanEqual" => u32::from(a >= b),
        _ => panic!("the interpreter has no Op{op}"),
    }
}
