//! Makes `Private` variables local to the functions that use them.

use crate::analysis::calls::CallGraph;
use crate::analysis::calls::is_one_entry_point;
use crate::grammar::{Decoration, Op, ShaderDebugInfo, StorageClass};
use crate::ir::{Func, Id, Inst, Ir, Marks, Section, SideTable};
use crate::support::graph::NONE;

struct Global {
    inst: Inst,
    /// Whether it is used in a way that a local could not be.
    escapes: bool,
    /// Its `DebugGlobalVariable`s.
    descriptions: Vec<Inst>,
}

/// A use of a variable or of a pointer into it.
#[derive(Clone, Copy)]
struct Use {
    global: u32,
    func: Func,
    inst: Inst,
}

struct Survey {
    globals: Vec<Global>,
    /// By variable, then by function, then in the order of the code.
    uses: Vec<Use>,
    /// The debug instructions in functions that name a variable or a pointer into it.
    mentions: Vec<(Func, Inst)>,
}

impl Survey {
    #[inline(never)]
    fn take(ir: &mut Ir) -> Option<Survey> {
        let mut owners: SideTable<u32> = SideTable::default();
        let mut globals: Vec<Global> = Vec::new();
        for inst in ir.section(Section::Globals) {
            let id = ir[inst].result;
            if !globals.is_empty()
                && matches!(ir[inst].op, Op::Variable | Op::ExtInst | Op::SpecConstantOp | Op::UntypedVariableKHR)
            {
                for index in ir.arg_ids(inst).filter_map(|id| owners.get(id).checked_sub(1)) {
                    match ir.debug_op(inst) {
                        Some(ShaderDebugInfo::DebugGlobalVariable) => globals[index as usize].descriptions.push(inst),
                        _ => globals[index as usize].escapes = true,
                    }
                }
            }
            if ir[inst].op == Op::Variable && ir.arg(inst, 0) == StorageClass::Private {
                let pointee = ir.pointee(ir[inst].ty);
                let escapes = pointee == 0
                    || ir.marks(id).any(Marks::VOLATILE | Marks::BUILT_IN)
                    || ir.has_decoration(id, Decoration::LinkageAttributes);
                globals.push(Global { inst, escapes, descriptions: Vec::new() });
                owners.set(id, globals.len() as u32);
            }
        }
        if globals.is_empty() {
            return None;
        }
        let (mut uses, mut mentions): (Vec<Use>, Vec<(Func, Inst)>) = Default::default();
        let mut phis: Vec<Inst> = Vec::new();
        for func in ir.bodies() {
            let cfg = ir.cfg(func);
            for inst in cfg.blocks.iter().flat_map(|&block| ir.insts(block)) {
                let op = ir[inst].op;
                phis.extend((op == Op::Phi && ir.storage_class(ir[inst].ty).is_some()).then_some(inst));
                for (at, id) in ir.arg_ids(inst).enumerate() {
                    let Some(index) = owners.get(id).checked_sub(1) else { continue };
                    let global = &mut globals[index as usize];
                    match (op, at) {
                        (Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject, 0) => {
                            owners.set(ir[inst].result, index + 1)
                        }
                        (Op::Load | Op::Store | Op::ImageTexelPointer, 0) | (Op::CopyMemory, 0 | 1) => {}
                        (Op::ExtInst, _) if ir.glsl(inst).is_some() => {}
                        (Op::ExtInst, _) if ir.is_debug(inst) => {
                            mentions.push((func, inst));
                            continue;
                        }
                        _ => global.escapes = true,
                    }
                    uses.push(Use { global: index, func, inst });
                }
            }
        }
        for index in phis.iter().flat_map(|&phi| ir.arg_ids(phi)).filter_map(|id| owners.get(id).checked_sub(1)) {
            globals[index as usize].escapes = true;
        }
        uses.sort_by_key(|entry| entry.global);
        Some(Survey { globals, uses, mentions })
    }

    /// The uses of each variable that does not escape.
    fn confined(&self) -> impl Iterator<Item = (&Global, &[Use])> {
        let groups = self.uses.chunk_by(|a, b| a.global == b.global);
        groups.map(|uses| (&self.globals[uses[0].global as usize], uses)).filter(|(global, _)| !global.escapes)
    }
}

/// Moves each `Private` variable into the one function that uses it, unless its value must last from call to call.
/// With `per_entry_point`, a variable that only entry points use becomes a local of each. Gives the changed functions.
pub fn localize(ir: &mut Ir, per_entry_point: bool) -> Vec<Func> {
    let mut changed: Vec<Func> = Vec::new();
    let Some(survey) = ir.may_have_variable(StorageClass::Private).then(|| Survey::take(ir)).flatten() else {
        return changed;
    };
    let runs = Runs::of_functions(ir);
    // By variable, the function that took it.
    let mut moved: SideTable<Option<Func>> = SideTable::default();
    let mut declarations: Vec<(Func, Id, Inst)> = Vec::new();
    for (global, uses) in survey.confined() {
        let by_function = || uses.chunk_by(|a, b| a.func == b.func);
        let variable = ir[global.inst].result;
        let is_possible = if uses[0].func == uses[uses.len() - 1].func {
            runs[uses[0].func.index()] != Runs::Often || is_reset(ir, variable, uses[0])
        } else {
            per_entry_point && by_function().all(|uses| runs[uses[0].func.index()] == Runs::Alone)
        };
        if !is_possible {
            continue;
        }
        moved.set(variable, Some(uses[0].func));
        // The first function comes last, and takes the variable itself.
        for own in by_function().rev() {
            let (func, mut local) = (own[0].func, global.inst);
            if func != uses[0].func {
                let id = ir.fresh_id();
                local = ir.duplicate(global.inst, id);
                own.iter().for_each(|entry| ir.map_ids(entry.inst, |used| if used == variable { id } else { used }));
            }
            ir.move_after(local, ir.def(ir.entry_block(func)));
            ir.set_arg(local, 0, StorageClass::Function);
            retype(ir, local);
            for entry in own {
                if matches!(ir[entry.inst].op, Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject) {
                    retype(ir, entry.inst);
                }
            }
            declarations.extend(global.descriptions.iter().map(|&description| (func, ir[local].result, description)));
            changed.push(func);
        }
    }
    for entry in ir.entry_points().collect::<Vec<_>>() {
        let interface: Vec<Id> = ir.interface(entry).iter().copied().filter(|&id| moved.get(id).is_none()).collect();
        ir.set_interface(entry, &interface);
    }
    for &(func, mention) in &survey.mentions {
        if ir.arg_ids(mention).any(|id| moved.get(id).is_some_and(|home| home != func)) {
            ir.remove(mention);
        }
    }
    declare(ir, &mut declarations);
    changed.sort_unstable();
    changed.dedup();
    changed
}

fn retype(ir: &mut Ir, inst: Inst) {
    let ty = ir.pointer_type(StorageClass::Function, ir.pointee(ir[inst].ty));
    ir.set_type(inst, ty);
}

/// Whether each call starts by overwriting the variable.
fn is_reset(ir: &Ir, variable: Id, first: Use) -> bool {
    ir[first.inst].op == Op::Store
        && ir.arg(first.inst, 0) == variable
        && ir.block_of(first.inst) == ir.entry_block(first.func)
}

/// Turns each `DebugGlobalVariable` into a `DebugLocalVariable`, and declares it in its function.
fn declare(ir: &mut Ir, declarations: &mut [(Func, Id, Inst)]) {
    declarations.sort_unstable();
    for group in declarations.chunk_by(|a, b| a.0 == b.0) {
        let (start, import) = (ir.body_start(ir.entry_block(group[0].0)), ir.arg(group[0].2, 0));
        let expression = ir.shared_debug(import, ShaderDebugInfo::DebugExpression, &[]);
        for &(_, variable, description) in group {
            if ir.debug_op(description) == Some(ShaderDebugInfo::DebugGlobalVariable) {
                // Name, type, source, line, column and parent carry over. The flags follow a linkage name and the variable.
                let mut args: Vec<u32> = (0..8).chain([10]).map(|at| ir.arg(description, at)).collect();
                args[1] = ShaderDebugInfo::DebugLocalVariable;
                ir.rewrite(description, Op::ExtInst, &args);
            }
            let args =
                [ir.arg(description, 0), ShaderDebugInfo::DebugDeclare, ir[description].result, variable, expression];
            ir.insert_before(start, Op::ExtInst, ir[description].ty, &args);
        }
    }
}

/// How often a function runs in one invocation.
#[derive(Clone, Copy, PartialEq)]
enum Runs {
    /// Once, and nothing calls it.
    Alone,
    /// At most once.
    Once,
    Often,
}

impl Runs {
    fn of_functions(ir: &mut Ir) -> Vec<Runs> {
        let mut runs = vec![Runs::Alone; ir.function_limit()];
        if is_one_entry_point(ir) && !ir.all_code().any(|inst| ir[inst].op == Op::FunctionCall) {
            return runs;
        }
        let graph = CallGraph::new(ir);
        graph.roots.iter().for_each(|root| runs[root.index()] = Runs::Often);
        ir.entry_points().for_each(|entry| runs[entry.func.index()] = Runs::Alone);
        for func in graph.reached(ir.functions()).into_iter().rev().filter(|&func| graph.callees(func).next().is_some())
        {
            let cfg = ir.cfg(func);
            let has_merges = cfg.places.iter().any(|place| place.merge != NONE);
            for block in 0..cfg.len() {
                let may_repeat = cfg.loop_of(block) != NONE || block > 0 && !has_merges;
                for call in ir.insts(cfg.label(block)).filter(|&inst| ir[inst].op == Op::FunctionCall) {
                    if let Some(callee) = ir.function(ir.arg(call, 0)) {
                        let is_first = runs[callee.index()] == Runs::Alone && callee != func;
                        let is_once = is_first && !may_repeat && runs[func.index()] != Runs::Often;
                        runs[callee.index()] = if is_once { Runs::Once } else { Runs::Often };
                    }
                }
            }
        }
        runs
    }
}
