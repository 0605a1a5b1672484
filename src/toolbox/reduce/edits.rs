//! The edits that cuts are made of.

use rustc_hash::FxHashMap;

use crate::analysis::calls::CallGraph;
use crate::analysis::uses::Uses;
use crate::edit::control::{add_undefined_edges, body, branch_to};
use crate::grammar::Op;
use crate::ir::view::{Load, Store};
use crate::ir::{Builder, Cfg, Func, Inst, Ir, Label, Operand, Section, StorageClass, Type, Value};
use crate::passes::Keep;
use crate::passes::calls::inline::{Bounds, Inliner, Uncalled};
use crate::passes::dead::functions::remove_dead_functions;
use crate::passes::dead::globals::DeadGlobals;
use crate::passes::dead::named::remove_dead_globals;
use crate::{Limits, Result};

/// Removes the functions and globals that nothing uses.
pub fn sweep(ir: &mut Ir) -> Result<()> {
    remove_dead_functions(ir);
    ir.settle()?;
    let keep = Keep { bindings: false, spec_constants: false, interface: false, outputs: false };
    remove_dead_globals(ir, &mut DeadGlobals::default(), keep, None)?;
    ir.settle()
}

pub fn remove_entry_point(ir: &mut Ir, piece: Inst) {
    let Some(func) = ir.entry_points().find(|entry| entry.inst == piece).map(|entry| entry.func) else { return };
    ir.remove(piece);
    if ir.entry_points().all(|entry| entry.func != func) {
        let is_own = |&mode: &Inst| ir.ids(mode).next() == Some(ir.function_id(func));
        ir.section(Section::ExecutionModes)
            .filter(is_own)
            .collect::<Vec<Inst>>()
            .into_iter()
            .for_each(|mode| ir.remove(mode));
    }
}

/// Zero, unlike an undefined value, gives a test on a driver the same picture each time.
pub fn has_zero(ir: &Ir, ty: Type) -> bool {
    let is_data = |ty: Type| {
        matches!(
            ir.op_of(ty),
            Op::TypeBool
                | Op::TypeInt
                | Op::TypeFloat
                | Op::TypeVector
                | Op::TypeMatrix
                | Op::TypeArray
                | Op::TypeStruct
                | Op::TypeCooperativeMatrixKHR
                | Op::TypeCooperativeMatrixNV
        )
    };
    !ir.contains_type(ty, |ty| !is_data(ty)) && !ir.is_storage_only(ty)
}

pub fn remove_code(ir: &mut Ir, uses: &Uses, piece: Inst) {
    let mut work = vec![piece];
    while let Some(inst) = work.pop() {
        match ir[inst].ty() {
            _ if ir[inst].op == Op::Nop || ir[inst].op.is_terminator() || ir.block_of(inst).is_none() => {}
            Some(ty) if uses.of(ir[inst].value()).len() > 0 && has_zero(ir, ty) => {
                let zero = ir.null(ty);
                ir.replace(ir[inst].value(), zero);
            }
            _ => {
                work.extend(ir[inst].result().into_iter().flat_map(|id| uses.of(id)));
                ir.remove(inst);
            }
        }
    }
}

pub fn skip_construct(ir: &mut Ir, header: Label) {
    let Some(merge) = ir.merge_inst(header).and_then(|merge| ir.operand::<Label>(merge, 0)) else { return };
    let targets: Vec<Label> = ir.successors(header).collect();
    for &target in targets.iter().filter(|&&target| target != merge) {
        let mut phis = ir.phi_cursor(target);
        while let Some(phi) = phis.next(ir) {
            ir.retain_incoming(phi, |from| from != header);
        }
    }
    if !targets.contains(&merge) {
        add_undefined_edges(ir, merge, &[header]);
    }
    branch_to(ir, header, merge);
}

pub fn make_return(ir: &mut Ir, last: Inst) {
    let Some(returned) = ir.function_of(last).map(|func| ir[ir.function_def(func)].value_type()) else { return };
    if ir.op_of(returned) == Op::TypeVoid {
        ir.rewrite(last, Op::Return, ());
    } else if has_zero(ir, returned) {
        let zero = ir.null(returned);
        ir.rewrite(last, Op::ReturnValue, zero);
    }
}

/// Moves the code of the construct's blocks to its header.
pub fn hoist_code(ir: &mut Ir, cfg: &Cfg, header: Label) {
    let Some(blocks) = cfg.block(header).map(|block| cfg.construct_blocks(block)) else { return };
    for &block in cfg.labels_of(blocks).iter().skip(1) {
        for inst in body(ir, block).collect::<Vec<Inst>>() {
            match if ir[inst].op == Op::Phi { ir.incoming(inst).next() } else { None } {
                Some((first, _)) => ir.replace(ir[inst].value(), first),
                None => ir.move_before(inst, ir.body_end(header)),
            }
        }
    }
}

pub fn remove_last_members(ir: &mut Ir, decoration: Inst) {
    let (Some(id), Some(first @ 1..)) = (ir.attached_to(decoration), ir.attached_member(decoration)) else { return };
    let def = ir.def(id);
    ir.renumber_members(as_type(ir, def), |member| (member < first).then_some(member));
    ir.truncate_operands(def, first as usize);
}

/// Its first part, or else the first type of its kind.
pub fn simpler_type(ir: &Ir, ty: Type) -> Option<Type> {
    let first = || ir.section(Section::Globals).find(|&inst| ir[inst].op == ir.op_of(ty)).map(|inst| as_type(ir, inst));
    ir.part_type(ty, 0).or_else(first).filter(|&simpler| simpler != ty)
}

pub fn as_type(ir: &Ir, inst: Inst) -> Type {
    Type::from_word(ir[inst].id().word())
}

/// A value of the function that the instruction's result is made from, and that has its type.
pub fn source_of(ir: &Ir, uses: &Uses, inst: Inst) -> Option<Value> {
    let stored = Load::at(ir, inst).and_then(|Load { pointer, .. }| {
        let earlier = uses.of(pointer).take_while(|&user| user != inst);
        earlier.filter_map(|user| Store::at(ir, user)).last().map(|store| store.value)
    });
    let operands = ir.ids(inst).filter_map(|id| ir.as_value(id)).filter(|&value| !ir.is_global(value));
    let is_value = |&value: &Value| ir.op_of(value) != Op::Function;
    stored.into_iter().chain(operands).filter(is_value).find(|&value| Some(ir.type_of(value)) == ir[inst].ty())
}

pub fn detach(ir: &mut Ir, uses: &Uses, piece: Inst) {
    let (old, ty) = (ir[piece].value(), ir[piece].value_type());
    let users: Vec<(Inst, Func)> = uses.of(old).filter_map(|user| Some((user, ir.function_of(user)?))).collect();
    if users.is_empty() {
        return;
    }
    for (user, func) in users {
        let new = match ir.pointee(ty) {
            Some(pointee) => Builder::at_start(ir.entry_block(func)).variable(ir, StorageClass::Function, pointee),
            None => ir.undef(ty),
        };
        ir.map_ids(user, |id| if id == old { new.into() } else { id });
    }
    if ir.block_of(piece).is_some() {
        ir.remove(piece);
    }
}

/// The first value of each type, in each function and outside them.
pub fn first_values(ir: &Ir) -> FxHashMap<(Option<Func>, Type), Value> {
    let mut firsts = FxHashMap::default();
    for inst in ir.section(Section::Globals).chain(ir.all_code()) {
        if let Some(ty) = ir[inst].ty() {
            firsts.entry((ir.function_of(inst), ty)).or_insert(ir[inst].value());
        }
    }
    firsts
}

pub fn inline(ir: &mut Ir, functions: &[Func], uncalled: Uncalled) {
    let (graph, mut inliner) = (CallGraph::new(ir), Inliner::default());
    let live = graph.live();
    let bounds = Bounds::new(ir, &Limits::default());
    inliner.start(ir, &graph, &live, uncalled, bounds);
    for &func in live.iter().filter(|func| functions.contains(func)) {
        if ir.has_function(func) && ir.has_body(func) {
            inliner.fill(ir, func, |_, _| true);
        }
    }
}
