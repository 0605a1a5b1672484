//! What each method does.

use super::*;

const LOCATION: u32 = 30;

#[test]
fn reading_changes_nothing() {
    let output = run_on(&shader(), |e| {
        let [main, helper, given, entry, x, call, sum, next, chosen, one, float] =
            named(e, ["main", "helper", "given", "entry", "x", "call", "sum", "next", "chosen", "one", "float"]);
        assert_eq!((e.functions(), e.parameters(helper)?), (vec![main, helper], vec![given]));
        assert_eq!(e.blocks(main)?, named(e, ["entry", "loop", "done", "then", "join"]));
        assert_eq!(e.instructions(entry)?, [x, call, e.find(op::BRANCH)?[0]]);
        assert_eq!((e.block_of(x)?, e.function_of(x)?, e.function_of(one)?), (Some(entry), Some(main), None));
        assert_eq!((e.opcode(x)?, e.type_of(x)?, e.type_of(entry)?), (op::LOAD, Some(float), None));
        assert_eq!((e.definition(e.id(x)?.unwrap()), e.definition(0), e.definition(!0)), (Some(x), None, None));
        assert_eq!((e.users(x)?, e.users(entry)?), (vec![call, sum, next, chosen], vec![sum]));
        assert_eq!((e.constant_bits(one)?, e.constant_bits(x)?), (Some(1f32.to_bits().into()), None));
        assert_eq!(e.operands(e.find(op::ENTRY_POINT)?[0])?[..3], [4.into(), main.into(), "main".into()]);
        assert_eq!(e.get_type(op::TYPE_FLOAT, &[32.into()])?, float);
        assert_eq!(e.add_global(op::TYPE_FLOAT, None, &[32.into()])?, float);
        assert_eq!(e.add_global(op::CAPABILITY, None, &[1.into()])?, e.find(op::CAPABILITY)?[0]);
        assert_eq!(e.get_constant(float, 1f32.to_bits().into())?, one);
        Ok(())
    });
    assert_eq!(output.unwrap(), shader());
}

#[test]
fn names_and_decorations_replace_those_before() {
    let text = edit(|e| {
        let [input, out, pair] = named(e, ["in", "out", "Pair"]);
        assert_eq!(e.decoration(out, None, LOCATION)?, Some(vec![1.into()]));
        e.set_decoration(out, None, LOCATION, &[5.into()])?;
        e.set_decoration(input, None, 5635, &["TEXCOORD".into()])?;
        e.set_decoration(input, None, 14, &[])?;
        e.remove_decoration(input, None, 14)?;
        e.set_decoration(pair, Some(1), 0, &[])?;
        assert_eq!((e.decoration(pair, Some(1), 0)?, e.decoration(pair, Some(0), 0)?), (Some(vec![]), None));
        e.set_name(pair, Some(1), "second")?;
        e.set_name(out, None, "colour")?;
        assert_eq!((e.name(pair, Some(1))?, e.name(pair, Some(0))?), (Some("second".into()), None));
        Ok(())
    });
    assert_lines(&text, &["OpMemberName %Pair 1 \"second\"", "OpName %colour"]);
    let set = ["%colour Location 5", "OpDecorateString %in UserSemantic \"TEXCOORD\"", "%Pair 1 RelaxedPrecision"];
    assert_lines(&text, &set);
    assert_eq!((text.matches("Location 1").count(), text.matches("Flat").count()), (1, 0));
}

#[test]
fn a_value_can_be_replaced_by_one_made_from_it() {
    let text = edit(|e| {
        let [x, float] = named(e, ["x", "float"]);
        assert_eq!(e.users(x)?.len(), 4);
        let negated = e.insert_after(x, op::F_NEGATE, Some(float), &[x.into()])?;
        let glsl = e.get_import("GLSL.std.450")?;
        let max =
            e.insert_after(negated, op::EXT_INST, Some(float), &[glsl.into(), 40.into(), x.into(), negated.into()])?;
        e.set_name(max, None, "max")?;
        e.replace_uses(x, max)?;
        assert_eq!((e.users(x)?, e.users(max)?.len()), (vec![negated, max], 4));
        Ok(())
    });
    assert_lines(&text, &[" 1 0", "%x = OpLoad", "OpFNegate %float %x", "FMax %x", " 2 0", "%helper %max"]);
    assert_lines(&text, &["OpPhi %float %max %entry", "OpFAdd %float %sum %max"]);
}

#[test]
fn a_value_can_be_replaced_by_a_choice_between_it_and_another() {
    let text = edit(|e| {
        let [chosen, more, one, float] = named(e, ["chosen", "more", "one", "float"]);
        let (store, before) = (e.find(op::STORE)?[0], e.block_of(chosen)?.unwrap());
        let end = e.insert_if(store, more)?;
        let other = e.insert_before(end, op::F_ADD, Some(float), &[chosen.into(), one.into()])?;
        let incoming = [chosen, before, other, e.block_of(end)?.unwrap()].map(Into::into);
        let phi = e.insert_before(store, op::PHI, Some(float), &incoming)?;
        e.replace_uses(chosen, phi)?;
        assert!([[other, phi], [phi, other]].iter().any(|both| e.users(chosen).unwrap() == both));
        assert_eq!(e.operand_at(store, 1)?, phi.into());
        Ok(())
    });
    assert_lines(
        &text,
        &["OpFAdd %float %chosen %one", "OpBranch", "OpLabel", "OpPhi %float %chosen %join", "OpStore"],
    );
}

#[test]
fn new_instructions_find_their_places() {
    let text = edit(|e| {
        let [sum, join, then, done, x, one, float] = named(e, ["sum", "join", "then", "done", "x", "one", "float"]);
        e.insert_before(sum, op::F_NEGATE, Some(float), &[x.into()])?;
        e.insert_before(e.find(op::BRANCH_IF)?[0], op::F_MUL, Some(float), &[x.into(), x.into()])?;
        let end = e.find(op::RETURN)?[0];
        e.insert_before(end, op::PHI, Some(float), &[one.into(), then.into(), x.into(), done.into()])?;
        let local = e.get_type(op::TYPE_POINTER, &[7.into(), float.into()])?;
        e.insert_before(end, op::VARIABLE, Some(local), &[7.into()])?;
        let private = e.get_type(op::TYPE_POINTER, &[6.into(), float.into()])?;
        let global = e.add_global(op::VARIABLE, Some(private), &[6.into()])?;
        e.set_name(global, None, "global")?;
        e.insert_after(join, op::STORE, None, &[global.into(), x.into()])?;
        e.add_global(op::EXECUTION_MODE, None, &[e.functions()[0].into(), 9.into()])?;
        Ok(())
    });
    assert_lines(&text, &["%sum = OpPhi", "OpFNegate", "%next =", "%more =", "OpFMul", "OpLoopMerge"]);
    assert_lines(&text, &["%join = OpLabel", "OpPhi %float %one", "%chosen =", "OpStore %global"]);
    assert_lines(&text, &["%entry = OpLabel", "OpVariable"]);
    assert_lines(&text, &["%in %out %spare %global", "OriginUpperLeft", "EarlyFragmentTests"]);
}

#[test]
fn an_if_can_go_before_any_instruction() {
    for (words, stride) in [(shader(), 1), (read("tests/debug/lit.frag.spv"), 150)] {
        let output = run_on(&words, move |e| {
            let boolean = e.get_type(op::TYPE_BOOL, &[])?;
            let condition = e.get_constant(boolean, 1)?;
            let blocks = e.functions().into_iter().flat_map(|function| e.blocks(function).unwrap());
            let code = blocks.flat_map(|block| e.instructions(block).unwrap().into_iter().step_by(stride));
            code.collect::<Vec<_>>().into_iter().try_for_each(|anchor| e.insert_if(anchor, condition).map(drop))?;
            Ok(())
        });
        assert!(text(&output.unwrap()).matches("OpBranchConditional %true").count() > 15);
    }
}

#[test]
fn an_if_can_discard() {
    let text = edit(|e| {
        let [more, next, then] = named(e, ["more", "next", "then"]);
        let end = e.insert_if(e.find(op::STORE)?[0], more)?;
        e.rewrite(end, op::KILL, &[])?;
        e.rewrite(e.instructions(then)?[1], op::KILL, &[])?;
        Ok(e.rewrite(next, op::F_MUL, &e.operands(next)?)?)
    });
    assert_lines(
        &text,
        &["OpPhi %float %x %done", "OpSelectionMerge", "%more", "OpLabel", "OpKill", "OpLabel", "OpStore"],
    );
    assert_lines(&text, &["%next = OpFMul %float %sum %x"]);
}

#[test]
fn what_is_unused_can_go() {
    let text =
        edit(|e| Ok(named(e, ["call", "helper", "spare", "Pair"]).into_iter().try_for_each(|it| e.remove(it))?));
    assert!(!["helper", "given", "spare", "Pair"].iter().any(|name| text.contains(name)), "{text}");
}

#[test]
fn a_variable_can_change_its_class() {
    let text = edit(|e| {
        let [out, float] = named(e, ["out", "float"]);
        let private = e.get_type(op::TYPE_POINTER, &[6.into(), float.into()])?;
        e.set_type(out, private)?;
        e.set_operand(out, 0, 6.into())?;
        assert_eq!(e.users(private)?, [out]);
        Ok(e.remove_decoration(out, None, LOCATION)?)
    });
    assert_lines(&text, &["OpTypePointer Private", "%out = OpVariable %_ptr_Private_float Private"]);
}

#[test]
fn debug_information_is_hidden_and_follows() {
    let words = read("tests/debug/lit.frag.spv");
    let pass = |e: &mut Editor| {
        for call in e.find(op::EXT_INST)? {
            assert_eq!(e.operands(call)?[0], e.get_import("GLSL.std.450")?.into());
            let copy = e.insert_before(call, op::EXT_INST, e.type_of(call)?, &e.operands(call)?)?;
            e.replace_uses(call, copy)?;
            e.remove(call)?;
        }
        Ok(())
    };
    let renumbered = |words: &[u32]| Optimizer::new(ENV).add_flag("--compact-ids")?.run(words, &Default::default());
    let output = run_on(&words, pass).unwrap();
    assert!(output != words && text(&renumbered(&output).unwrap()) == text(&renumbered(&words).unwrap()));
}
