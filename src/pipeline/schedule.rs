//! From flags to a list of passes.

use super::table::PASSES;
use super::{Body, PassInfo};
use crate::error::{Error, ErrorKind, Result};
use crate::ir::Ir;
use crate::passes::finish::finish;
use crate::passes::loops::named as loops;
use crate::passes::{Action, Run};

/// A pass in an optimizer's list.
#[derive(Clone)]
pub(crate) struct Step {
    /// Its place in the table.
    row: u8,
    /// For a pass that takes an argument.
    bound: Option<Action>,
    pub preserve_interface: bool,
}

impl Step {
    pub fn name(&self) -> &'static str {
        PASSES[usize::from(self.row)].flag
    }

    /// Runs the pass, and what follows every pass.
    pub fn run(&self, ir: &mut Ir, run: &mut Run) -> Result<()> {
        let edits = ir.edits();
        run.engines.start(ir);
        let info = &PASSES[usize::from(self.row)];
        match (info.body, &self.bound) {
            (Body::Plain(pass), _) => pass(ir, run)?,
            (_, bound) => bound.as_ref().map_or(Ok(()), |pass| pass(ir, run))?,
        }
        if ir.edits() == edits || info.keeps_code { ir.settle() } else { finish(ir, &mut run.engines.phi_order) }
    }
}

impl std::fmt::Debug for Step {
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
#[derive(Clone, Debug)]
pub(crate) struct Schedule {
    pub steps: Vec<Step>,
    pub peeling_threshold: u32,
}

impl Default for Schedule {
    fn default() -> Schedule {
        Schedule { steps: Vec::new(), peeling_threshold: loops::DEFAULT_PEELING_THRESHOLD }
    }
}

impl Schedule {
    pub fn add_flag(&mut self, flag: &str, preserve_interface: bool) -> Result<()> {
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
        let bound = match (pass.body, Some(text).filter(|text| !text.is_empty())) {
            (Body::Plain(_), None) => None,
            (Body::Plain(_), Some(_)) => return Err(invalid(format_args!("--{name} takes no argument, not '{text}'"))),
            (Body::WithArgument(_, parse), argument) => Some(parse(argument).map_err(bad_argument)?),
            (Body::PeelingThreshold, argument) => {
                self.peeling_threshold = loops::positive(argument).map_err(bad_argument)?;
                return Ok(());
            }
        };
        self.steps.push(Step { row, bound, preserve_interface });
        Ok(())
    }
}
