//! Makes code legal in which a resource is chosen as the shader runs. `docs/legalization.md` has the method.

mod erase;
mod flow;
mod gradients;
mod interpolants;
mod kept_calls;
mod needed_loops;
mod report;
mod resources;
mod steady;
mod uses;
mod ways;

pub use interpolants::fix_interpolants;
pub use kept_calls::functions_to_keep;
pub use needed_loops::needed_loops;
pub use report::report_leftovers;

use self::resources::Resources;
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::view::Variable;
use crate::ir::{Func, Ir, Section, StorageClass};
use crate::passes::Run;
use crate::passes::control::branches::Branches;
use crate::passes::dead::code::{DeadCode, Reach};
use crate::passes::locals::privates;
use crate::passes::resources::texel_pointers;

/// The most values that one run may trace, copy and make, beyond four for each of the module's instructions.
const BUDGET: usize = 1_000_000;
/// A load through a chosen pointer may give a resource, which is then a choice for the next round.
const MAX_ROUNDS: usize = 4;

struct Budget(usize);

impl Budget {
    fn new(ir: &Ir) -> Budget {
        Budget(BUDGET + 4 * ir.inst_limit())
    }

    /// Once it fails, nothing is left for anything else.
    fn spend(&mut self, amount: usize) -> Option<()> {
        let left = self.0.checked_sub(amount);
        self.0 = left.unwrap_or(0);
        left.map(drop)
    }

    fn is_spent(&self) -> bool {
        self.0 == 0
    }
}

/// The functions that keep a resource in a local, a phi or a select, or use an undefined one.
fn functions_with_choices(ir: &Ir, resources: Resources) -> Vec<Func> {
    let is_undefined = |id| ir.op_of(id) == Op::Undef && resources.is_in(ir, ir[ir.def(id)].value_type());
    let has_undefined =
        ir.may_have([Op::Undef]) && ir.all_insts().any(|inst| ir[inst].op == Op::Undef && is_undefined(ir[inst].id()));
    let has_choice = |&func: &Func| {
        ir.code(func).any(|inst| {
            resources.is_choice(ir, inst) || has_undefined && ir.ids(inst).any(is_undefined) && !ir.is_debug(inst)
        })
    };
    ir.functions().filter(has_choice).collect()
}

/// Makes each use of a chosen resource once for each resource that it may be, and takes resources out of the locals.
pub fn resolve_choices(ir: &mut Ir) {
    let Some(resources) = Resources::of(ir) else { return };
    let mut budget = Budget::new(ir);
    let (mut branches, mut dead_code) = (Branches::default(), DeadCode::default());
    for func in functions_with_choices(ir, resources) {
        branches.prune(ir, func);
        for _ in 0..MAX_ROUNDS {
            let edits = ir.edits();
            uses::resolve(ir, func, resources, &mut budget);
            dead_code.run(ir, func, Reach { lanes: false, statements: true });
            if edits == ir.edits() || !ir.code(func).any(|inst| resources.is_choice(ir, inst)) {
                break;
            }
        }
        erase::erase(ir, func, resources, &mut budget);
    }
}

/// `--interpolate-fixup`. glslang legalizes with a list of named passes, and this is the last that is there for
/// legality, so it resolves the choices that the others have left.
pub fn interpolate_fixup(ir: &mut Ir, _: &mut Run) -> Result<()> {
    fix_interpolants(ir);
    let Some(resources) = Resources::of(ir) else { return Ok(()) };
    let is_static =
        |variable: Variable| variable.class == StorageClass::Private && resources.is_choice(ir, variable.inst);
    if ir.section(Section::Globals).filter_map(|inst| Variable::at(ir, inst)).any(is_static) {
        privates::localize(ir, privates::Sharing::PerEntryPoint);
    }
    if !functions_with_choices(ir, resources).is_empty() {
        let has_texel_pointers = texel_pointers::take_images(ir);
        resolve_choices(ir);
        if has_texel_pointers {
            texel_pointers::take_addresses(ir);
        }
    }
    Ok(())
}
