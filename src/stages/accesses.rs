//! The loads and stores of each varying, and the leaves that they touch.

use rustc_hash::FxHashMap;

use super::varyings::{Freedom, Varying};
use crate::analysis::memory::{Role, Use, UseVisitor, walk_uses};
use crate::grammar::Kind;
use crate::ir::view::ChainOrCopy;
use crate::ir::{Id, Inst, Ir, Value};

/// The most vertices of a patch. A longer array that is copied whole stays whole.
const MAX_COPIED_VERTICES: u32 = 32;

#[derive(Default)]
pub struct Accesses {
    pub loads: Vec<Access>,
    /// In the order of the code.
    pub stores: Vec<Access>,
    /// What makes pointers into the variable.
    pub chains: Vec<Inst>,
    /// Whether anything but a store uses it.
    pub is_read: bool,
}

pub struct Access {
    pub inst: Inst,
    /// In the order of their paths. They are known only under [`Freedom::Lanes`].
    pub pieces: Vec<Piece>,
}

/// One leaf of one vertex, or one lane of that, within the value that is loaded or stored.
pub struct Piece {
    pub path: Vec<u32>,
    pub vertex: Option<Vertex>,
    pub leaf: usize,
    pub lane: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Vertex {
    Index(Value),
    Number(u32),
}

#[derive(Clone, Default)]
struct Pointer {
    owner: usize,
    vertex: Option<Value>,
    path: Vec<u32>,
}

struct Survey<'a> {
    varyings: &'a mut [Varying],
    pointers: FxHashMap<Id, Pointer>,
}

/// Fills in the accesses, and takes away the freedom that they rule out.
pub fn find(ir: &mut Ir, varyings: &mut [Varying]) {
    let whole =
        |(owner, varying): (usize, &Varying)| (varying.variable.into(), Pointer { owner, ..Pointer::default() });
    let mut survey = Survey { pointers: varyings.iter().enumerate().map(whole).collect(), varyings };
    for func in ir.bodies() {
        let cfg = ir.cfg(func);
        walk_uses(ir, &cfg, &mut survey);
    }
}

impl UseVisitor for Survey<'_> {
    fn owner(&self, _: &Ir, id: Id) -> Option<usize> {
        self.pointers.get(&id).map(|pointer| pointer.owner)
    }

    fn visit(&mut self, ir: &Ir, Use { inst, pointer, owner, role, .. }: Use) {
        let (varying, mut pointer) = (&mut self.varyings[owner], self.pointers[&pointer.into()].clone());
        let is_traced = match role {
            Role::Declares | Role::Describes => return,
            Role::Derives(chain) => {
                let is_traced = pointer.follow(ir, chain, varying).is_some();
                self.pointers.insert(chain.result.into(), pointer);
                varying.accesses.chains.push(inst);
                is_traced
            }
            Role::Loads | Role::Stores(_) => {
                let pieces = pointer.pieces(ir, varying);
                let Accesses { loads, stores, .. } = &mut varying.accesses;
                let (list, is_traced) = (if matches!(role, Role::Loads) { loads } else { stores }, pieces.is_some());
                list.push(Access { inst, pieces: pieces.unwrap_or_default() });
                is_traced
            }
            _ => false,
        };
        varying.accesses.is_read |= !matches!(role, Role::Derives(_) | Role::Stores(_));
        let mut operands = ir.words(inst).iter().zip(ir.kinds(inst));
        if matches!(role, Role::Escapes) || operands.any(|(&word, &kind)| kind == Kind::MemoryAccess && word != 0) {
            varying.freedom = Freedom::Stays;
        } else if !is_traced {
            varying.freedom = varying.freedom.min(Freedom::Whole);
        }
    }
}

impl Pointer {
    /// `None` if an index, other than the vertex's, is not constant.
    fn follow(&mut self, ir: &Ir, chain: ChainOrCopy, varying: &Varying) -> Option<()> {
        for index in chain.indexes(ir) {
            match (varying.vertices, self.vertex) {
                (Some(_), None) => self.vertex = Some(index),
                _ => self.path.push(ir.const_u32(index)?),
            }
        }
        Some(())
    }

    fn pieces(&self, ir: &Ir, varying: &Varying) -> Option<Vec<Piece>> {
        if varying.freedom < Freedom::Lanes {
            return None;
        }
        // Each vertex, with its path in the value.
        let vertices: Vec<(Option<Vertex>, Option<u32>)> = match (varying.vertices, self.vertex) {
            (Some(array), None) => {
                let count = ir.part_count(array.result).filter(|&count| count <= MAX_COPIED_VERTICES)?;
                (0..count).map(|number| (Some(Vertex::Number(number)), Some(number))).collect()
            }
            (_, index) => vec![(index.map(Vertex::Index), None)],
        };
        let mut pieces = Vec::new();
        for (vertex, first) in vertices {
            for (leaf, known) in varying.leaves.iter().enumerate() {
                if let Some(rest) = known.path.strip_prefix(&self.path[..]) {
                    pieces.push(Piece { path: [first.as_slice(), rest].concat(), vertex, leaf, lane: None });
                } else if let Some(&[lane]) = self.path.strip_prefix(&known.path[..])
                    && lane < known.lanes
                {
                    pieces.push(Piece { path: Vec::new(), vertex, leaf, lane: Some(lane) });
                }
            }
        }
        (!pieces.is_empty()).then_some(pieces)
    }
}
