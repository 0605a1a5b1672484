//! Layouts, pointers and accesses. Addresses count words.

use super::images::first_handle;
use super::{Lanes, Machine, Value, VolatileAccess, Word, each};
use crate::Result;
use crate::module::{Id, Inst};

#[derive(Clone, Copy)]
pub struct Part {
    pub ty: Id,
    offset: usize,
    is_volatile: bool,
}

#[derive(Clone, Default)]
pub struct Layout {
    pub parts: Vec<Part>,
    /// Every scalar within the type.
    pub scalars: Vec<Part>,
    /// A float or a vector of them.
    pub is_float: bool,
}

#[derive(Clone, Copy)]
pub struct Pointer {
    memory: usize,
    offset: usize,
    pointee: Id,
    pub is_volatile: bool,
}

impl Machine<'_> {
    /// A type with no explicit layout is packed.
    pub fn lay_out(&self, ty: &Inst) -> Layout {
        let module = self.module;
        let types = match ty.op {
            "TypeVector" => vec![ty.id(0); ty.id(1)],
            "TypeArray" => vec![ty.id(0); self.scalar(0, ty.id(1)).unwrap() as usize],
            "TypeStruct" => ty.ids().collect(),
            _ => {
                let scalars = vec![Part { ty: ty.result, offset: 0, is_volatile: false }];
                return Layout { parts: Vec::new(), scalars, is_float: ty.op == "TypeFloat" };
            }
        };
        let mut layout =
            Layout { is_float: ty.op == "TypeVector" && self.layouts[ty.id(0)].is_float, ..Layout::default() };
        for (at, part) in (0..).zip(types) {
            let stride = module.decoration(ty.result, "ArrayStride");
            let bytes = module.member_decoration(ty.result, Some(at), "Offset").or(stride.map(|stride| at * stride));
            let offset = bytes.map_or(layout.scalars.len(), |bytes| bytes as usize / 4);
            let is_volatile = module.member_decoration(ty.result, Some(at), "Volatile").is_some();
            layout.parts.push(Part { ty: part, offset, is_volatile });
            layout.scalars.extend(self.layouts[part].scalars.iter().map(|scalar| Part {
                ty: scalar.ty,
                offset: offset + scalar.offset,
                is_volatile: is_volatile || scalar.is_volatile,
            }));
        }
        layout
    }

    /// `None` if the instruction has nothing to do with memory.
    pub fn access_memory(&mut self, inst: &Inst, lane: usize, lanes: Lanes) -> Result<Option<Value>> {
        let has_volatile = |mask: Option<&&str>| mask.is_some_and(|mask| mask.contains("Volatile"));
        let operand = |at: usize| self.values[lane][inst.id(at)].words.clone();
        let (mut loaded, mut pointer) = (Vec::new(), None);
        match inst.op {
            "Variable" => pointer = Some(self.variable(inst, lane)),
            "AccessChain" | "InBoundsAccessChain" => pointer = self.chain(inst, lane),
            "Load" | "AtomicLoad" => {
                let mut source = self.pointer(inst.id(0), lane, lanes)?;
                source.is_volatile |= has_volatile(inst.text.get(1));
                loaded = self.load(source, lane, lanes);
            }
            "Store" | "AtomicStore" => {
                let mut target = self.pointer(inst.id(0), lane, lanes)?;
                target.is_volatile |= has_volatile(inst.text.get(2));
                self.store(target, operand(if inst.op == "Store" { 1 } else { 3 }), lane, lanes);
            }
            "CopyMemory" => {
                let (mut target, mut source) =
                    (self.pointer(inst.id(0), lane, lanes)?, self.pointer(inst.id(1), lane, lanes)?);
                target.is_volatile |= has_volatile(inst.text.get(2));
                source.is_volatile |= has_volatile(inst.text.last());
                let words = self.load(source, lane, lanes);
                self.store(target, words, lane, lanes);
            }
            "AtomicIAdd" | "AtomicUMax" | "AtomicExchange" => {
                let (place, operand) = (self.pointer(inst.id(0), lane, lanes)?, operand(3)[0]);
                loaded = self.load(place, lane, lanes);
                let new = match inst.op {
                    "AtomicIAdd" => loaded[0].zip(operand).map(|(a, b)| a.wrapping_add(b)),
                    "AtomicUMax" => loaded[0].zip(operand).map(|(a, b)| a.max(b)),
                    _ => operand,
                };
                self.store(place, vec![new], lane, lanes);
                // What an invocation finds in a counter that all share depends on their order.
                if place.is_volatile {
                    self.volatile[lane].iter_mut().rev().take(2).for_each(|access| access.1 = None);
                }
            }
            _ => return Ok(None),
        }
        Ok(Some(Value { words: loaded, pointer }))
    }

    fn variable(&mut self, inst: &Inst, lane: usize) -> Pointer {
        let pointee = self.module.definition(inst.ty).id(1);
        let memory = match (self.module.decoration(inst.result, "Binding"), inst.text[0]) {
            (Some(binding), "UniformConstant") => {
                self.memories
                    .push((first_handle(binding)..).take(self.layouts[pointee].scalars.len()).map(Some).collect());
                self.memories.len() - 1
            }
            (Some(1), _) if self.inputs.overlap => 0,
            (Some(binding), _) => binding as usize,
            (_, "Workgroup") if lane > 0 => return self.values[0][inst.result].pointer.unwrap(),
            (_, storage) => {
                let scalars = &self.layouts[pointee].scalars;
                let mut words = vec![None; scalars.iter().map(|scalar| scalar.offset + 1).max().unwrap_or(0)];
                if storage == "Input" {
                    words[0] = Some(lane as u32);
                } else if let Some(&initializer) = inst.words.get(1) {
                    let initial = &self.values[lane][initializer as Id].words;
                    scalars.iter().zip(initial).for_each(|(scalar, &word)| words[scalar.offset] = word);
                }
                self.memories.push(words);
                self.memories.len() - 1
            }
        };
        Pointer { memory, offset: 0, pointee, is_volatile: self.module.decoration(inst.result, "Volatile").is_some() }
    }

    /// `None` if an index is undefined or out of bounds, which does no harm until the pointer is used.
    fn chain(&self, inst: &Inst, lane: usize) -> Option<Pointer> {
        let mut pointer = self.values[lane][inst.id(0)].pointer?;
        for id in inst.ids().skip(1) {
            let index = self.scalar(lane, id)? as usize;
            let part = self.layouts[pointer.pointee].parts.get(index)?;
            if self.module.decoration(part.ty, "Block").is_some() {
                pointer.memory += index;
            } else {
                pointer.offset += part.offset;
            }
            pointer.pointee = part.ty;
            pointer.is_volatile |= part.is_volatile;
        }
        Some(pointer)
    }

    /// The pointer that an access goes through.
    fn pointer(&self, id: Id, lane: usize, lanes: Lanes) -> Result<Pointer> {
        let pointer = self.values[lane][id].pointer.ok_or("an access has an undefined or out-of-bounds index")?;
        let is_elsewhere =
            |other: usize| self.values[other][id].pointer.is_some_and(|other| other.memory != pointer.memory);
        let is_buffer = pointer.memory < self.inputs.buffers.len();
        if is_buffer && each(lanes).any(is_elsewhere) && self.module.decoration(id, "NonUniform").is_none() {
            return Err(format!("a descriptor index is not uniform: %{id} lacks NonUniform").into());
        }
        Ok(pointer)
    }

    fn load(&mut self, from: Pointer, lane: usize, lanes: Lanes) -> Vec<Word> {
        self.note_volatile(from, None, lane, lanes);
        let scalars = &self.layouts[from.pointee].scalars;
        scalars.iter().map(|scalar| self.memories[from.memory][from.offset + scalar.offset]).collect()
    }

    fn store(&mut self, to: Pointer, words: Vec<Word>, lane: usize, lanes: Lanes) {
        self.note_volatile(to, Some(&words), lane, lanes);
        for (scalar, word) in self.layouts[to.pointee].scalars.iter().zip(words) {
            self.memories[to.memory][to.offset + scalar.offset] = word;
        }
    }

    fn note_volatile(&mut self, pointer: Pointer, stored: Option<&[Word]>, lane: usize, lanes: Lanes) {
        for (at, scalar) in self.layouts[pointer.pointee].scalars.iter().enumerate() {
            if pointer.is_volatile || scalar.is_volatile {
                let is_buffer = pointer.memory < self.inputs.buffers.len();
                let place = is_buffer.then_some((pointer.memory, pointer.offset + scalar.offset, lanes));
                let access = VolatileAccess { is_store: stored.is_some(), place };
                self.volatile[lane].push((access, stored.and_then(|words| words[at])));
            }
        }
    }
}
