//! Each misuse is an error that says why, and changes nothing.

use std::sync::Mutex;

use super::*;

#[track_caller]
fn refuses<T: std::fmt::Debug>(outcome: spirv_hone::Result<T>, why: &str) {
    let error = outcome.unwrap_err();
    assert!(error.message().contains(why), "{error}");
}

#[test]
fn a_bad_call_changes_nothing() {
    let output = run_on(&shader(), |e| {
        let [main, given, entry, done, x, sum, one, float, pair] =
            named(e, ["main", "given", "entry", "done", "x", "sum", "one", "float", "Pair"]);
        let [store, branch, choice, merge, name] =
            [op::STORE, op::BRANCH, op::BRANCH_IF, op::LOOP_MERGE, op::NAME].map(|op| e.find(op).unwrap()[0]);
        let mut insert = |op, ty, operands: &[_]| e.insert_before(store, op, ty, operands);
        refuses(insert(op::F_ADD, Some(float), &[x.into()]), "ends before");
        refuses(insert(op::F_NEGATE, Some(float), &[x.into(), x.into()]), "takes 1 operand");
        refuses(insert(op::F_NEGATE, Some(float), &[1.into()]), "must be an id, not a literal");
        refuses(insert(op::F_NEGATE, None, &[x.into()]), "needs a result type");
        refuses(insert(op::F_NEGATE, Some(x), &[x.into()]), "is no type");
        refuses(insert(op::F_NEGATE, Some(float), &[store.into()]), "has no result");
        refuses(insert(op::F_NEGATE, Some(float), &[given.into()]), "outside its function");
        refuses(insert(op::PHI, Some(float), &[x.into()]), "pairs");
        refuses(insert(op::PHI, Some(float), &vec![x.into(); 70000]), "cannot hold");
        refuses(insert(op::RETURN, None, &[]), "cannot be inserted");
        refuses(insert(op::LABEL, None, &[]), "cannot be inserted");
        refuses(insert(60000, None, &[]), "no known opcode");
        refuses(e.insert_after(branch, op::F_NEGATE, Some(float), &[x.into()]), "ends its block");
        refuses(e.insert_before(entry, op::F_NEGATE, Some(float), &[x.into()]), "starts its block");
        refuses(e.insert_before(one, op::F_NEGATE, Some(float), &[x.into()]), "is in no block");
        refuses(e.insert_if(store, x), "is no boolean");
        refuses(e.blocks(x), "is no function");
        refuses(e.instructions(x), "is no block");
        refuses(e.get_type(op::LOAD, &[]), "makes no type");
        refuses(e.get_type(op::TYPE_INT, &[x.into(), 0.into()]), "outside its function");
        refuses(e.get_constant(pair, 0), "is no integer");
        refuses(e.get_import("NonSemantic.Shader.DebugInfo.100"), "no set");
        refuses(e.add_global(op::STORE, None, &[]), "cannot be added");
        refuses(e.add_global(op::CONSTANT, Some(float), &[0.into(), 0.into()]), "takes 1 operand");
        refuses(e.add_global(op::CAPABILITY, None, &[999_999.into()]), "no known Capability");
        refuses(e.set_operand(x, 1, x.into()), "has no operand 1");
        refuses(e.set_operand(branch, 0, done.into()), "must keep its targets");
        refuses(e.set_operand(name, 1, "a".into()), "methods for names");
        refuses(e.rewrite(choice, op::KILL, &[]), "cannot become");
        refuses(e.rewrite(sum, op::F_NEGATE, &[x.into()]), "cannot become");
        refuses(e.set_type(store, float), "takes no result type");
        refuses(e.replace_uses(x, main), "another type");
        refuses(e.replace_uses(one, given), "outside its function");
        refuses(e.remove(x), "OpLoad 'x' (%");
        refuses(e.remove(x), "is still used by OpFunctionCall");
        refuses(e.remove(main), "is still used by OpEntryPoint");
        refuses(e.remove(merge), "cannot be removed");
        refuses(e.remove(done), "cannot be changed");
        refuses(e.set_name(x, None, "a\0b"), "zero byte");
        refuses(e.set_name(pair, Some(2), "a"), "has no member 2");
        refuses(e.set_decoration(x, None, 30, &[]), "ends before");
        Ok(())
    });
    assert_eq!(output.unwrap(), shader());
}

#[test]
fn a_handle_lasts_for_one_pass_and_until_its_instruction_goes() {
    let (kept, mut optimizer) = (Mutex::new(None), Optimizer::new(ENV));
    optimizer.add_pass("keep", move |e| {
        let store = e.find(op::STORE)?[0];
        e.remove(store)?;
        refuses(e.remove(store), "has been removed");
        e.opcode(*kept.lock().unwrap().get_or_insert(e.functions()[0]))?;
        Ok(())
    });
    optimizer.run(&shader(), &Default::default()).unwrap();
    let error = optimizer.run(&shader(), &Default::default()).unwrap_err();
    assert_eq!(
        (error.kind(), error.message()),
        (ErrorKind::InvalidId, "keep: a handle is not from this run of this pass")
    );
}

#[test]
fn the_validator_finds_what_a_call_cannot() {
    let outcome = run_on(&shader(), |e| Ok(e.set_operand(e.find(op::STORE)?[0], 1, named(e, ["twice"])[0].into())?));
    refuses(outcome, "after mine: ");
}
