//! Says which resource could not be legalized.

use super::resources::{Resources, class_at_root};
use crate::analysis::memory;
use crate::binary::decode_string;
use crate::error::Result;
use crate::grammar::Op;
use crate::ir::view::{Line, Store};
use crate::ir::{Capability, Id, Inst, Ir, Nops, StorageClass, Value};
use crate::passes::Run;
use crate::passes::finish::{PhiOrder, finish};

/// The most resources that a message lists for one choice, and the most values that it looks at for them.
const MAX_NAMES: usize = 4;
const MAX_VALUES: usize = 256;

/// Fails if a resource is left in a variable, a phi or a select, and the module is invalid. A library gets a warning, as
/// it can be legalized again once it is linked.
pub fn report_leftovers(ir: &mut Ir, run: &mut Run) -> Result<()> {
    let Some(resources) = Resources::of(ir) else { return Ok(()) };
    let is_copy = |store: Store| {
        let ty = ir.type_of(store.value);
        // Only Vulkan forbids a variable to hold a handle.
        let is_barred = |part| resources.is(ir, part) && (run.env.is_vulkan() || !ir.is_handle(part));
        resources.is_in(ir, ty)
            && ir.contains_type(ty, is_barred)
            && matches!(class_at_root(ir, store.pointer), Some(StorageClass::Function | StorageClass::Private))
    };
    let is_left = |&inst: &Inst| match ir[inst].op {
        Op::Phi | Op::Select => resources.is_choice(ir, inst),
        _ => Store::at(ir, inst).is_some_and(is_copy),
    };
    let Some(left) = ir.all_code().find(is_left) else { return Ok(()) };
    let what = match Store::at(ir, left) {
        Some(store) => format!("the variable {} holds", ir.describe(memory::root(ir, store.pointer))),
        None => format!("the choice between {} gives", alternatives(ir, ir[left].value())),
    };
    let is_user = |&inst: &Inst| ir[left].result().is_some_and(|result| ir.ids(inst).any(|id| id == result));
    let mut places = [left].into_iter().chain(ir.all_code().filter(is_user));
    let place = places.find_map(|inst| source_line(ir, inst)).map(|line| format!("{line}: ")).unwrap_or_default();
    let function = ir.function_of(left).map(|func| ir.describe(ir.function_id(func))).unwrap_or_default();
    let message =
        format!("{place}in {function}, {what} a texture, sampler or buffer that cannot be traced to its declaration");

    let mut output = ir.copy();
    finish(&mut output, &mut PhiOrder::default())?;
    let mut rules = run.options.validator.clone();
    rules.before_hlsl_legalization = false;
    match crate::validate::validate_leniently(&output.write(Nops::Skip), run.env, &rules) {
        Ok(()) => {}
        Err(_) if ir.has_capability(Capability::Linkage) => run.warn(message),
        Err(_) => return Err(run.error(message)),
    }
    Ok(())
}

/// What a phi or a select chooses between.
fn alternatives(ir: &Ir, choice: Value) -> String {
    let (mut values, mut names, mut done) = (vec![choice], Vec::new(), 0);
    while let Some(&value) = values.get(done).filter(|_| done < MAX_VALUES && names.len() < MAX_NAMES) {
        done += 1;
        if matches!(ir.op_of(value), Op::Phi | Op::Select) {
            for input in ir.values(ir.def(value)).filter(|&input| ir.type_of(input) == ir.type_of(choice)) {
                values.extend((values.len() < MAX_VALUES && !values.contains(&input)).then_some(input));
            }
        } else {
            let name = ir.describe(memory::origin(ir, value));
            names.extend((!names.contains(&name)).then_some(name));
        }
    }
    names.join(" and ")
}

/// `file:line`, from either kind of debug information.
fn source_line(ir: &Ir, inst: Inst) -> Option<String> {
    let location = ir.location(inst);
    let (file, line): (Id, u32) = match location.line.and_then(|marker| Line::at(ir, marker)) {
        Some(Line { file, line, .. }) => (file, line),
        None => {
            // A `DebugLine` starts with its `DebugSource` and its line, and the source with its file.
            let marker = location.debug_line?;
            (ir.operand(ir.def(ir.operand::<Id>(marker, 2)?), 2)?, ir.debug_number_at(marker, 3)?)
        }
    };
    Some(format!("{}:{line}", decode_string(ir.words(ir.def(file))).escape_debug()))
}
