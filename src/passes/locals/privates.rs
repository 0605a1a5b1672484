//! Makes `Private` variables local to the functions that use them.

use super::runs::Runs;
use crate::analysis::memory::{Role, Use, UseVisitor, walk_uses};
use crate::grammar::Op;
use crate::ir::view::{ChainOrCopy, Extended, Store, Variable};
use crate::ir::{Builder, Decoration, Func, Id, Inst, Ir, Marks, Section, ShaderDebugInfo, StorageClass, Value};
use crate::support::tables::SideMap;

/// Which users a variable may have, and still move.
#[derive(Clone, Copy, PartialEq)]
pub enum Sharing {
    /// A single function.
    OneFunction,
    /// Also several entry points, which each get a local of their own.
    PerEntryPoint,
}

struct Global {
    inst: Inst,
    /// Whether it is used in a way that a local could not be.
    escapes: bool,
    /// Its `DebugGlobalVariable`s.
    descriptions: Vec<Inst>,
}

/// A use of a variable or of a pointer into it.
#[derive(Clone, Copy)]
struct GlobalUse {
    global: usize,
    func: Func,
    inst: Inst,
}

#[derive(Default)]
struct Survey {
    /// From a pointer to its place in `globals`.
    owners: SideMap<Id, usize>,
    globals: Vec<Global>,
    /// By variable, then by function, then in the order of the code.
    uses: Vec<GlobalUse>,
    /// The debug instructions in functions that name a variable or a pointer into it.
    mentions: Vec<(Func, Inst)>,
}

/// The part of a survey that covers one function.
struct InFunction<'a> {
    survey: &'a mut Survey,
    func: Func,
}

impl UseVisitor for InFunction<'_> {
    #[inline(always)]
    fn owner(&self, _: &Ir, id: Id) -> Option<usize> {
        self.survey.owners.get(id)
    }

    #[inline]
    fn visit(&mut self, _: &Ir, Use { inst, owner, role, .. }: Use) {
        let (survey, func) = (&mut *self.survey, self.func);
        match role {
            Role::Derives(derived) => survey.owners.insert(derived.result, owner),
            Role::Loads | Role::Stores(_) | Role::Copies | Role::FindsTexel | Role::PassesToGlsl => {}
            Role::Declares | Role::Describes => return survey.mentions.push((func, inst)),
            Role::Escapes => return survey.globals[owner].escapes = true,
        }
        survey.uses.push(GlobalUse { global: owner, func, inst });
    }
}

impl Survey {
    #[inline(never)]
    fn take(ir: &mut Ir) -> Option<Survey> {
        let mut survey = Survey::default();
        survey.find_globals(ir);
        if survey.globals.is_empty() {
            return None;
        }
        for func in ir.bodies() {
            let cfg = ir.cfg(func);
            walk_uses(ir, &cfg, &mut InFunction { survey: &mut survey, func });
        }
        survey.uses.sort_by_key(|entry| entry.global);
        Some(survey)
    }

    /// Lists the `Private` variables, and notes their uses outside functions.
    fn find_globals(&mut self, ir: &Ir) {
        let Survey { owners, globals, .. } = self;
        for inst in ir.section(Section::Globals) {
            if !globals.is_empty()
                && matches!(ir[inst].op, Op::Variable | Op::ExtInst | Op::SpecConstantOp | Op::UntypedVariableKHR)
            {
                for owner in ir.ids(inst).filter_map(|id| owners.get(id)) {
                    match ir.debug_op(inst) {
                        Some(ShaderDebugInfo::DebugGlobalVariable) => globals[owner].descriptions.push(inst),
                        _ => globals[owner].escapes = true,
                    }
                }
            }
            if let Some(Variable { result, class: StorageClass::Private, .. }) = Variable::at(ir, inst) {
                let escapes = ir.pointee_of(result).is_none()
                    || ir.marks(result).intersects(Marks::VOLATILE | Marks::BUILT_IN)
                    || ir.has_decoration(result, Decoration::LinkageAttributes);
                owners.insert(result, globals.len());
                globals.push(Global { inst, escapes, descriptions: Vec::new() });
            }
        }
    }

    /// The uses of each variable that does not escape.
    fn confined(&self) -> impl Iterator<Item = (&Global, &[GlobalUse])> {
        let groups = self.uses.chunk_by(|a, b| a.global == b.global);
        groups.map(|uses| (&self.globals[uses[0].global], uses)).filter(|(global, _)| !global.escapes)
    }
}

/// Moves each `Private` variable into the code that uses it, unless its value must last from call to call.
/// Gives the changed functions.
pub fn localize(ir: &mut Ir, sharing: Sharing) -> Vec<Func> {
    let mut changed: Vec<Func> = Vec::new();
    let Some(survey) = ir.may_have_variable(StorageClass::Private).then(|| Survey::take(ir)).flatten() else {
        return changed;
    };
    let runs = Runs::of_functions(ir);
    // By variable, the function that took it.
    let mut moved: SideMap<Id, Func> = SideMap::default();
    let mut declarations: Vec<(Func, Value, Inst)> = Vec::new();
    for (global, uses) in survey.confined() {
        let by_function = || uses.chunk_by(|a, b| a.func == b.func);
        let (variable, first) = (ir[global.inst].id(), uses[0]);
        let is_possible = if first.func == uses[uses.len() - 1].func {
            runs[first.func] != Runs::Often || is_reset(ir, variable, first)
        } else {
            sharing == Sharing::PerEntryPoint && by_function().all(|uses| runs[uses[0].func] == Runs::Alone)
        };
        if !is_possible {
            continue;
        }
        moved.insert(variable, first.func);
        // The first function comes last, and takes the variable itself.
        for own in by_function().rev() {
            let (func, mut local) = (own[0].func, global.inst);
            if func != first.func {
                let id = ir.fresh_id();
                local = ir.duplicate(global.inst, Some(id));
                own.iter().for_each(|entry| ir.map_ids(entry.inst, |used| if used == variable { id } else { used }));
            }
            ir.move_after(local, ir.def(ir.entry_block(func)));
            ir.set(local, Variable::class, StorageClass::Function);
            retype(ir, local);
            for entry in own {
                if ChainOrCopy::at(ir, entry.inst).is_some() {
                    retype(ir, entry.inst);
                }
            }
            declarations.extend(global.descriptions.iter().map(|&description| (func, ir[local].value(), description)));
            changed.push(func);
        }
    }
    for entry in ir.entry_points().collect::<Vec<_>>() {
        let interface: Vec<Value> = ir.interface(entry).filter(|&variable| moved.get(variable).is_none()).collect();
        ir.set_interface(entry, &interface);
    }
    for &(func, mention) in &survey.mentions {
        if ir.ids(mention).any(|id| moved.get(id).is_some_and(|home| home != func)) {
            ir.remove(mention);
        }
    }
    declare(ir, &mut declarations);
    changed.sort_unstable();
    changed.dedup();
    changed
}

fn retype(ir: &mut Ir, pointer: Inst) {
    if let Some(pointee) = ir.pointee(ir[pointer].value_type()) {
        let ty = ir.pointer_type(StorageClass::Function, pointee);
        ir.set_type(pointer, ty);
    }
}

/// Whether each call starts by overwriting the variable.
fn is_reset(ir: &Ir, variable: Id, first: GlobalUse) -> bool {
    Store::at(ir, first.inst).is_some_and(|store| store.pointer == variable)
        && ir.block_of(first.inst) == Some(ir.entry_block(first.func))
}

/// Declares each variable in its function, as the source variable that its description stands for.
fn declare(ir: &mut Ir, declarations: &mut [(Func, Value, Inst)]) {
    declarations.sort_unstable();
    for group in declarations.chunk_by(|a, b| a.0 == b.0) {
        let Some(Extended { import, .. }) = Extended::at(ir, group[0].2) else { continue };
        let start = ir.body_start(ir.entry_block(group[0].0));
        let expression = ir.shared_debug(import, ShaderDebugInfo::DebugExpression, None);
        for &(_, variable, description) in group {
            let Some(Extended { import, result: source, .. }) = Extended::at(ir, description) else { continue };
            if ir.debug_op(description) == Some(ShaderDebugInfo::DebugGlobalVariable) {
                describe_as_local(ir, import, description);
            }
            let (void, operands) =
                (ir.type_of(source), (import, ShaderDebugInfo::DebugDeclare, source, variable, expression));
            Builder::before(start).value(ir, Op::ExtInst, void, operands);
        }
    }
}

/// Turns a `DebugGlobalVariable` into a `DebugLocalVariable`. In one of the two sets, some operands are literals.
fn describe_as_local(ir: &mut Ir, import: Id, description: Inst) {
    ir.resolve_operands(description);
    if let [_import, _number, name, ty, source, line, column, parent, _linkage_name, _variable, flags, ..] =
        *ir.words(description)
    {
        let operands = [name, ty, source, line, column, parent, flags];
        ir.rewrite(description, Op::ExtInst, (import, ShaderDebugInfo::DebugLocalVariable, operands));
    }
}
