//! The inputs as one editable list of instructions, in a module's order and with ids that do not clash.

use std::ops::{Index, IndexMut};

use crate::binary::{Id, Inst, Module, decode_string, encode_string, string_len};
pub use crate::grammar::Part;
use crate::grammar::{Kind, MAGIC, Op};
use crate::{Error, ErrorKind, Result};

/// The registered number for linked modules. Drivers key workarounds on it.
const GENERATOR: u32 = 17 << 16;

#[derive(Clone, Debug)]
pub struct Line {
    pub op: Op,
    pub ty: Id,
    pub result: Id,
    pub args: Vec<u32>,
    /// Which of `args` are ids.
    is_id: Vec<bool>,
    /// Which input it came from.
    pub input: usize,
}

impl Line {
    pub fn new(op: Op, ty: Id, result: Id) -> Line {
        Line { op, ty, result, args: Vec::new(), is_id: Vec::new(), input: 0 }
    }

    pub fn with_ids(mut self, ids: &[Id]) -> Line {
        self.args.extend(ids);
        self.is_id.resize(self.args.len(), true);
        self
    }

    pub fn with_words(mut self, words: &[u32]) -> Line {
        self.args.extend(words);
        self.is_id.resize(self.args.len(), false);
        self
    }

    pub fn with_string(mut self, text: &str) -> Line {
        encode_string(text.as_bytes(), &mut self.args);
        self.with_words(&[])
    }

    /// The operands, each with whether it is an id.
    pub fn operands(&self) -> impl Iterator<Item = (u32, bool)> {
        self.args.iter().copied().zip(self.is_id.iter().copied())
    }

    /// The type and the ids among the operands.
    pub fn uses(&self) -> impl Iterator<Item = Id> {
        let ids = self.operands().filter_map(|(word, is_id)| is_id.then_some(word));
        Some(self.ty).filter(|&ty| ty != 0).into_iter().chain(ids)
    }

    fn map_uses(&mut self, mut map: impl FnMut(Id) -> Id) {
        if self.ty != 0 {
            self.ty = map(self.ty);
        }
        self.args.iter_mut().zip(&self.is_id).filter(|(_, is_id)| **is_id).for_each(|(id, _)| *id = map(*id));
    }

    /// Keeps the first `len` operands, and makes `ids` the rest.
    pub fn set_tail(&mut self, len: usize, ids: &[Id]) {
        self.args.truncate(len);
        self.is_id.truncate(len);
        self.args.extend(ids);
        self.is_id.resize(self.args.len(), true);
    }

    /// An entry point's execution model, function and name, and where its interface starts.
    pub fn entry_point(&self) -> (u32, Id, String, usize) {
        let first = usize::from(self.op == Op::ConditionalEntryPointINTEL);
        let name = &self.args[first + 2..];
        (self.args[first], self.args[first + 1], decode_string(name), first + 2 + string_len(name).unwrap_or(0))
    }

    pub fn is_variable(&self) -> bool {
        self.op.is_variable()
    }

    pub fn is_pointer_type(&self) -> bool {
        matches!(self.op, Op::TypePointer | Op::TypeUntypedPointerKHR)
    }

    fn is_location(&self) -> bool {
        matches!(self.op, Op::Line | Op::NoLine)
    }

    /// Takes removed ids out of a name or a decoration, and says whether it still describes any.
    fn keep_targets(&mut self, removed: &[bool]) -> bool {
        let step = match self.op {
            Op::DecorationGroup => return true,
            op if let Some(width) = op.group_target_words() => width,
            _ => return self.args.first().is_none_or(|&target| !self.is_id[0] || !removed[target as usize]),
        };
        let kept: Vec<u32> =
            self.args[1..].chunks(step).filter(|target| !removed[target[0] as usize]).flatten().copied().collect();
        self.args.splice(1.., kept);
        self.is_id.truncate(self.args.len());
        self.args.len() > 1
    }
}

pub struct Program {
    pub version: u32,
    parts: [Vec<Line>; Part::Graphs as usize + 1],
    /// By id: what its uses become at the next [`Program::settle`].
    aliases: Vec<Id>,
    /// By id: whether its definition, names and decorations go at the next [`Program::settle`].
    removed: Vec<bool>,
}

impl Index<Part> for Program {
    type Output = Vec<Line>;

    fn index(&self, part: Part) -> &Vec<Line> {
        &self.parts[part as usize]
    }
}

impl IndexMut<Part> for Program {
    fn index_mut(&mut self, part: Part) -> &mut Vec<Line> {
        &mut self.parts[part as usize]
    }
}

pub fn invalid<T>(message: String) -> Result<T> {
    Err(Error::new(ErrorKind::InvalidBinary, message))
}

impl Program {
    pub fn new() -> Program {
        Program { version: 0, parts: Default::default(), aliases: vec![0], removed: vec![false] }
    }

    /// Every id is under this.
    pub fn bound(&self) -> usize {
        self.aliases.len()
    }

    pub fn fresh_id(&mut self) -> Id {
        let id = self.bound() as Id;
        self.aliases.push(id);
        self.removed.push(false);
        id
    }

    pub fn add(&mut self, module: &Module, input: usize) -> Result<()> {
        let mut ids = module.id_map::<Id>();
        let (mut part, mut function) = (Part::Globals, Vec::new());
        for inst in &module.insts {
            let mut line = copy(module, inst, input);
            renumber(&mut line, |id| {
                if ids.get(id) == 0 {
                    ids.set(id, self.fresh_id());
                }
                ids.get(id)
            });
            match (inst.op, Part::of(inst.op)) {
                (_, Some(fixed)) => self[fixed].push(line),
                (Op::Function, _) if function.is_empty() => {
                    let lines = &mut self[part];
                    let located =
                        lines.iter().rev().take_while(|line| line.is_location() && line.input == input).count();
                    function = lines.split_off(lines.len() - located);
                    function.push(line);
                    part = Part::Definitions;
                }
                (Op::Function, _) => break,
                (Op::FunctionEnd, _) if !function.is_empty() => {
                    function.push(line);
                    let has_body = function.iter().any(|line| line.op == Op::Label);
                    self[if has_body { Part::Definitions } else { Part::Declarations }].append(&mut function);
                }
                _ if !function.is_empty() => function.push(line),
                (op, _) => {
                    part = if matches!(op, Op::GraphEntryPointARM | Op::GraphARM) { Part::Graphs } else { part };
                    self[part].push(line);
                }
            }
        }
        if function.is_empty() { Ok(()) } else { invalid("a function has no OpFunctionEnd".into()) }
    }

    pub fn lines(&self) -> impl Iterator<Item = &Line> {
        self.parts.iter().flatten()
    }

    /// Each id's definition.
    pub fn definitions(&self) -> Vec<Option<&Line>> {
        let mut definitions = vec![None; self.bound()];
        self.lines().filter(|line| line.result != 0).for_each(|line| definitions[line.result as usize] = Some(line));
        definitions
    }

    /// `new` is never itself replaced before the next [`Program::settle`].
    pub fn replace(&mut self, old: Id, new: Id) {
        if old != new {
            (self.aliases[old as usize], self.removed[old as usize]) = (new, true);
        }
    }

    /// Carries out the replacements. A replaced function takes its body with it.
    pub fn settle(&mut self) {
        for part in [Part::Declarations, Part::Definitions] {
            let (mut kept, mut dropping) = (Vec::<Line>::new(), false);
            for line in std::mem::take(&mut self[part]) {
                if line.op == Op::Function && self.removed[line.result as usize] {
                    while kept.pop_if(|line| line.is_location()).is_some() {}
                    dropping = true;
                }
                if dropping {
                    self.removed[line.result as usize] = line.result != 0;
                    dropping = line.op != Op::FunctionEnd;
                } else {
                    kept.push(line);
                }
            }
            self[part] = kept;
        }
        for (part, lines) in self.parts.iter_mut().enumerate() {
            let describes = part == Part::Names as usize || part == Part::Annotations as usize;
            lines.retain_mut(|line| {
                let is_kept = !self.removed[line.result as usize] && (!describes || line.keep_targets(&self.removed));
                line.map_uses(|id| self.aliases[id as usize]);
                is_kept
            });
        }
    }

    /// Numbers the ids in the order in which they first appear.
    pub fn into_words(self) -> Result<Vec<u32>> {
        let mut words = vec![MAGIC, self.version, GENERATOR, 0, 0];
        let (mut numbers, mut bound) = (vec![0; self.bound()], 1);
        for mut line in self.parts.into_iter().flatten() {
            renumber(&mut line, |id| {
                if numbers[id as usize] == 0 {
                    (numbers[id as usize], bound) = (bound, bound + 1);
                }
                numbers[id as usize]
            });
            let head = [line.ty, line.result].into_iter().filter(|&id| id != 0);
            let Ok(len) = u16::try_from(1 + head.clone().count() + line.args.len()) else {
                return invalid(format!("linking makes an {} longer than 65535 words", line.op));
            };
            words.push(u32::from(len) << 16 | line.op.code());
            words.extend(head.chain(line.args));
        }
        words[3] = bound;
        Ok(words)
    }
}

fn copy(module: &Module, inst: &Inst, input: usize) -> Line {
    let is_id = module.arg_kinds(inst).iter().copied().map(Kind::is_id).collect();
    Line { args: module.args(inst).into(), is_id, input, ..Line::new(inst.op, inst.ty, inst.result) }
}

/// Maps the type, the result and then the operands, which is their order in a binary.
fn renumber(line: &mut Line, mut map: impl FnMut(Id) -> Id) {
    let [ty, result] = [line.ty, line.result].map(|id| if id == 0 { 0 } else { map(id) });
    line.ty = 0;
    line.map_uses(map);
    (line.ty, line.result) = (ty, result);
}
