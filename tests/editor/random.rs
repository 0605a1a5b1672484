//! Random calls never panic, and what comes out is valid or refused. `SEEDS` says how many to try.

use fastrand::Rng;
use spirv_hone::editor::Operand;

use super::*;

/// One call, which is most often nearly right: it takes its opcode, type and operands from an instruction that exists.
fn call(e: &mut Editor, rng: &mut Rng, known: &mut Vec<Instruction>) -> spirv_hone::Result<()> {
    let [a, b, c, model] = [(); 4].map(|()| known[rng.usize(..known.len())]);
    let model = if rng.bool() { a } else { model };
    let (mut opcode, ty, mut operands) = (e.opcode(model)?, e.type_of(model)?, e.operands(model)?);
    let any: Operand = if rng.bool() { b.into() } else { rng.u32(..8).into() };
    match rng.u32(..8) {
        0 => opcode = rng.u32(..260),
        1 => (opcode, operands) = (rng.u32(op::KILL..=op::RETURN + 2), Vec::new()),
        2 | 3 if !operands.is_empty() => *rng.choice(&mut operands).unwrap() = any.clone(),
        4 => operands.push(any.clone()),
        _ => {}
    }
    let member = (rng.u32(..4) == 0).then(|| rng.u32(..3));
    match rng.u32(..14) {
        0 => known.push(e.insert_before(c, opcode, ty, &operands)?),
        1 => known.push(e.insert_after(a, opcode, ty, &operands)?),
        2 => known.push(e.add_global(opcode, ty, &operands)?),
        3 => known.push(e.get_type(opcode, &operands)?),
        4 => known.push(e.get_constant(ty.unwrap_or(a), rng.u64(..))?),
        5 => {
            let boolean = e.get_type(op::TYPE_BOOL, &[])?;
            let condition = e.get_constant(boolean, 1)?;
            known.push(e.insert_if(a, condition)?);
        }
        6 => e.rewrite(a, opcode, &operands)?,
        7 => e.set_operand(a, rng.usize(..3), any)?,
        8 => e.set_type(c, ty.unwrap_or(b))?,
        9 => {
            let alike = known.iter().filter(|&&other| e.type_of(other) == Ok(ty));
            e.replace_uses(model, rng.choice(alike.copied().collect::<Vec<_>>()).unwrap_or(b))?;
        }
        10 => e.remove(a)?,
        11 => e.users(a)?.into_iter().chain([a]).try_for_each(|inst| e.remove(inst))?,
        12 => e.set_decoration(a, member, rng.u32(..48), &[any][..rng.usize(..2)])?,
        _ => e.remove_decoration(a, member, rng.u32(30..36))?,
    }
    Ok(())
}

#[test]
fn random_calls_end_in_a_valid_module_or_an_error() {
    let seeds = std::env::var("SEEDS").map_or(600, |seeds| seeds.parse().unwrap());
    let (small, described, mut changed) = (shader(), read("tests/debug/cull.comp.spv"), 0);
    for seed in 0..seeds {
        let mut optimizer = Optimizer::new(ENV);
        optimizer.add_pass("random", move |e| {
            let (mut rng, mut known) =
                (Rng::with_seed(seed), Vec::from_iter((0..3000).filter_map(|id| e.definition(id))));
            for opcode in
                [op::ENTRY_POINT, op::EXECUTION_MODE, op::STORE].into_iter().chain(op::LOOP_MERGE..=op::RETURN)
            {
                known.extend(e.find(opcode)?);
            }
            (0..1 << rng.u32(1..7)).for_each(|_| _ = call(e, &mut rng, &mut known));
            Ok(())
        });
        let (words, mut options) = (if seed % 16 < 2 { &described } else { &small }, OptimizerOptions::default());
        options.validate = seed % 2 == 0;
        match optimizer.run(words, &options) {
            Err(error) => assert!(error.message().starts_with("after random: "), "seed {seed}: {error}"),
            Ok(output) => {
                changed += u64::from(output != *words);
                let optimized = optimizer.add_flag("-O").unwrap().run(words, &options);
                if options.validate {
                    let verdict = optimized.and_then(|words| spirv_hone::validate(&words, ENV, &options.validator));
                    assert_eq!(verdict, Ok(()), "seed {seed}");
                }
            }
        }
    }
    assert!(changed > seeds / 10, "only {changed} modules changed");
}
