//! From flags to a list of passes.

use std::borrow::Cow;
use std::sync::Arc;

use super::driver::{Goal, Pipeline};
use super::engines::Engines;
use super::flags::{Body, EngineAction, PASSES, PassInfo, Settings};
use crate::editor::CustomPass;
use crate::error::{Error, ErrorKind, Result};
use crate::ir::Ir;
use crate::passes::Run;
use crate::passes::finish::finish;

/// A pass in an optimizer's list.
#[derive(Clone)]
pub struct Pass {
    job: Job,
    pub preserve_interface: bool,
}

#[derive(Clone)]
enum Job {
    /// Its row of the table, and its action if it takes an argument.
    Listed(&'static PassInfo, Option<EngineAction>),
    Custom(Arc<CustomPass>),
}

impl Pass {
    pub fn name(&self) -> &str {
        match &self.job {
            Job::Listed(info, _) => info.flag,
            Job::Custom(custom) => &custom.name,
        }
    }

    /// The same, but for a pass from C, whose name lasts only as long as it does.
    pub fn static_name(&self) -> &'static str {
        match &self.job {
            Job::Listed(info, _) => info.flag,
            Job::Custom(custom) if let Cow::Borrowed(name) = custom.name => name,
            Job::Custom(_) => "custom",
        }
    }
}

impl std::fmt::Debug for Pass {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

const NO_ROW: u8 = u8::MAX;

/// The rows of the table by the hash of their flag, with open addressing. Clients register anew for each shader.
static ROWS: [u8; 256] = {
    assert!(PASSES.len() < NO_ROW as usize);
    let (mut rows, mut row) = ([NO_ROW; 256], 0);
    while row < PASSES.len() {
        let mut at = hash(PASSES[row].flag);
        while rows[at as usize] != NO_ROW {
            at = at.wrapping_add(1);
        }
        rows[at as usize] = row as u8;
        row += 1;
    }
    rows
};

const fn hash(name: &str) -> u8 {
    let bytes @ [first, .., last] = name.as_bytes() else { return 0 };
    (bytes.len() * 37 + *first as usize * 11 + bytes[bytes.len() / 2] as usize * 5 + *last as usize) as u8
}

fn find_row(name: &str) -> Option<u8> {
    let places = std::iter::successors(Some(hash(name)), |at| Some(at.wrapping_add(1)));
    let mut rows = places.map(|at| ROWS[usize::from(at)]).take_while(|&row| row != NO_ROW);
    rows.find(|&row| PASSES[usize::from(row)].flag == name)
}

#[cold]
fn invalid(message: std::fmt::Arguments) -> Error {
    Error::new(ErrorKind::InvalidValue, message.to_string())
}

/// The passes that flags have named, in order, with their settings.
#[derive(Clone, Debug, Default)]
pub struct Schedule {
    pub passes: Vec<Pass>,
    pub settings: Settings,
    /// For the passes that are added from now on.
    pub preserve_interface: bool,
}

impl Schedule {
    /// Runs one of its passes, and what follows every pass. `steps_taken` counts the steps of the recipes so far.
    pub fn run(
        &self,
        pass: &Pass,
        ir: &mut Ir,
        run: &mut Run,
        engines: &mut Engines,
        steps_taken: &mut u32,
    ) -> Result<()> {
        let edits = ir.edits();
        engines.start(ir);
        let (info, bound) = match &pass.job {
            Job::Listed(info, bound) => (info, bound),
            Job::Custom(custom) => return custom.run(ir, run, &mut engines.phi_order),
        };
        match (info.body, bound) {
            (Body::OnMetadata(job), _) => return job(ir, run).and_then(|()| ir.settle()),
            (Body::Plain(job), _) => job(ir, run)?,
            (Body::OnEngines(job), _) => job(ir, run, engines)?,
            (Body::Recipe(recipe), _) => {
                let mut pipeline = Pipeline::new(recipe, engines, run, &self.settings.limits);
                pipeline.steps_taken = *steps_taken;
                pipeline.run_recipe(ir)?;
                *steps_taken = pipeline.steps_taken;
            }
            (_, bound) => bound.as_ref().map_or(Ok(()), |job| job(ir, run, engines))?,
        }
        if ir.edits() == edits { ir.settle() } else { finish(ir, &mut engines.phi_order) }
    }

    /// Whether `--skip-step` or `--max-steps` has no recipe to act on.
    pub fn has_idle_limits(&self) -> bool {
        let is_limited = |pass: &Pass| matches!(pass.job, Job::Listed(PassInfo { body: Body::Recipe(recipe), .. }, _) if recipe.goal != Goal::Legality);
        self.settings.limits.are_set() && !self.passes.iter().any(is_limited)
    }

    pub fn add_custom(&mut self, pass: CustomPass) {
        self.passes.push(Pass { job: Job::Custom(Arc::new(pass)), preserve_interface: self.preserve_interface });
    }

    pub fn add_flag(&mut self, flag: &str) -> Result<()> {
        let body = match flag {
            "-O" | "-Os" => &flag[1..],
            _ => flag.strip_prefix("--").filter(|body| !body.starts_with('O')).unwrap_or_default(),
        };
        let with_argument = || body.split_once('=').and_then(|(name, text)| Some((find_row(name)?, text)));
        let Some((row, text)) = find_row(body).map(|row| (row, "")).or_else(with_argument) else {
            return Err(invalid(format_args!("unknown flag '{flag}': a pass is -O, -Os or --name[=argument]")));
        };
        let pass @ PassInfo { flag: name, .. } = &PASSES[usize::from(row)];
        let bad_argument = |why| invalid(format_args!("bad argument '{text}' for --{name}{}: {why}", pass.argument()));
        let bound: Option<EngineAction> = match (pass.body, Some(text).filter(|text| !text.is_empty())) {
            (Body::Setting(set), argument) => return set(&mut self.settings, argument).map_err(bad_argument),
            (Body::OnEnginesWithArgument(parse), argument) => Some(parse(argument).map_err(bad_argument)?),
            (Body::WithArgument(parse), argument) => {
                let action = parse(argument).map_err(bad_argument)?;
                Some(Arc::new(move |ir, run, _| action(ir, run)))
            }
            (_, None) => None,
            (_, Some(_)) => return Err(invalid(format_args!("--{name} takes no argument, not '{text}'"))),
        };
        self.passes.push(Pass { job: Job::Listed(pass, bound), preserve_interface: self.preserve_interface });
        Ok(())
    }
}
