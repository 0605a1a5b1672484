//! Structured control flow, in forms that glslang never emits too.

use super::Generator;
use super::types::Type;

pub type Label = u32;

/// The ways out of a construct that need no merge instruction.
#[derive(Clone, Copy, Default)]
struct Exits {
    loop_merge: Option<Label>,
    continue_target: Option<Label>,
    switch_merge: Option<Label>,
    next_case: Option<Label>,
    if_merge: Option<Label>,
    /// Not within a continue construct.
    may_return: bool,
}

/// Where a loop compares its counter.
#[derive(Clone, Copy, PartialEq)]
enum TestIn {
    Header,
    Body,
    Latch,
}

impl Generator<'_> {
    /// Everything after the first instructions of the entry block.
    pub fn body(&mut self) {
        self.work();
        while self.function.fuel > 0 && self.is_reachable() {
            self.statement(Exits { may_return: true, ..Exits::default() });
            self.work();
        }
        self.leave();
    }

    pub fn is_reachable(&self) -> bool {
        self.function.reachable.contains(&self.function.block)
    }

    /// Notes an edge from the current block, and gives the id of its target.
    fn edge(&mut self, to: Label) -> String {
        if !self.function.edges.contains(&(self.function.block, to)) {
            self.function.edges.push((self.function.block, to));
        }
        let reached = self.is_reachable().then_some(to);
        self.function.reachable.extend(reached);
        self.id(to)
    }

    fn start(&mut self, label: Label) {
        if self.function.block != 0 {
            self.function.values.truncate(self.function.entry_values);
        }
        self.function.entry_values = self.function.values.len();
        self.function.pointers.clear();
        self.function.block = label;
        self.line(format!("{} = OpLabel", self.id(label)));
    }

    /// Starts a block whose edges are all known. Its phi has entries for unreachable blocks too.
    fn join(&mut self, label: Label) {
        self.start(label);
        let sources: Vec<Label> =
            self.function.edges.iter().filter(|edge| edge.1 == label).map(|edge| edge.0).collect();
        if sources.len() > 1 && !self.one_in(3) {
            let pairs: String = sources.iter().map(|&from| format!(" {} {}", self.constant(), self.id(from))).collect();
            let phi = self.define(Type::Int, "Phi", pairs);
            self.line(format!("OpStore {} {phi}", self.function.data));
        }
    }

    fn branch(&mut self, to: Label) {
        let target = self.edge(to);
        self.line(format!("OpBranch {target}"));
    }

    fn branch_if(&mut self, condition: &str, targets: [Label; 2]) {
        // Maximal reconvergence forbids two equal targets.
        if self.features.subgroups && targets[0] == targets[1] {
            return self.branch(targets[0]);
        }
        let [yes, no] = targets.map(|to| self.edge(to));
        self.line(format!("OpBranchConditional {condition} {yes} {no}"));
    }

    /// Branches to either target, which may be the same. `merge` is the merge instruction, if any.
    fn fork(&mut self, merge: Option<String>, mut targets: [Label; 2]) {
        let condition = self.condition();
        merge.into_iter().for_each(|merge| self.line(merge));
        self.random.shuffle(&mut targets);
        self.branch_if(&condition, targets);
    }

    fn leave(&mut self) {
        if !self.is_reachable() {
            return self.line("OpUnreachable".into());
        }
        let data = self.define(Type::Int, "Load", self.function.data.clone());
        self.record(&data);
        match self.function.result {
            Some(ty) => {
                let value = self.value(ty);
                self.line(format!("OpReturnValue {value}"));
            }
            None => self.line("OpReturn".into()),
        }
    }

    fn exit(&mut self, exits: Exits) -> Option<Label> {
        let all = [exits.loop_merge, exits.continue_target, exits.switch_merge, exits.next_case, exits.if_merge];
        let innermost = exits.if_merge.or(exits.next_case).filter(|_| self.one_in(2));
        innermost.or_else(|| self.random.choice(all.into_iter().flatten().collect::<Vec<Label>>()))
    }

    fn statements(&mut self, exits: Exits) {
        for _ in 0..self.pick(&[0, 1, 1, 2]) {
            if self.function.fuel > 0 && (self.is_reachable() || self.one_in(8)) {
                self.statement(exits);
            }
        }
        self.work();
    }

    /// Fills the current block and those after it, and goes on to `end` or takes another way out.
    fn region(&mut self, exits: Exits, end: Label) {
        self.statements(exits);
        match (self.random.u32(..6), self.exit(exits)) {
            (0 | 1, _) if exits.may_return && (self.is_reachable() || self.one_in(2)) => self.leave(),
            (2, Some(exit)) => self.branch(exit),
            (3, Some(exit)) => self.fork(None, [exit, end]),
            _ => self.branch(end),
        }
    }

    fn statement(&mut self, exits: Exits) {
        self.function.fuel -= 1;
        let next = self.fresh();
        if self.features.subgroups && self.one_in(3) {
            return self.waterfall(next);
        }
        let copy = self.one_in(6).then(|| self.take_copy());
        match (self.random.u32(..9), self.exit(exits)) {
            (0..3, Some(exit)) => self.fork(None, [exit, next]),
            (0 | 1 | 3 | 4, _) => self.selection(exits, next),
            (2 | 5, _) => self.switch(exits, next),
            _ => self.repetition(exits, next),
        }
        self.join(next);
        copy.into_iter().for_each(|copy| self.read_copy(&copy));
    }

    fn selection(&mut self, outer: Exits, merge: Label) {
        let exits = Exits { if_merge: Some(merge), next_case: None, ..outer };
        let [first, second, exit] = [self.fresh(), self.fresh(), self.exit(exits).unwrap()];
        let other = self.pick(&[if self.features.subgroups { second } else { first }, second, merge, exit]);
        let hint = self.pick(&["None", "None", "None", "Flatten", "DontFlatten"]);
        self.fork(Some(format!("OpSelectionMerge {} {hint}", self.id(merge))), [first, other]);
        for arm in [first].into_iter().chain((other == second).then_some(second)) {
            self.start(arm);
            self.region(exits, merge);
        }
    }

    fn switch(&mut self, outer: Exits, merge: Label) {
        let cases: Vec<Label> = (0..self.random.u32(1..4)).map(|_| self.fresh()).collect();
        let default = if self.one_in(2) { merge } else { self.pick(&cases) };
        // A case is listed just before the one that it falls into.
        let mut listed: Vec<Label> = cases.iter().copied().filter(|&case| case != default).collect();
        listed.extend(listed.last().copied().filter(|_| self.one_in(4)).map(|last| self.pick(&[last, merge])));
        let mut selector = if self.one_in(3) { self.constant() } else { self.below(4) };
        // It is up to the device whether invocations with different selectors run a case together.
        if self.features.subgroups {
            selector = self.first_of(&selector);
        }
        let pairs: String = listed.iter().enumerate().map(|(at, &case)| format!(" {at} {}", self.edge(case))).collect();
        let default = self.edge(default);
        self.line(format!("OpSelectionMerge {} None\nOpSwitch {selector} {default}{pairs}", self.id(merge)));
        for (at, &case) in cases.iter().enumerate() {
            let next_case = cases.get(at + 1).copied().filter(|_| !self.one_in(4));
            let end = self.pick(&[next_case.unwrap_or(merge), merge]);
            self.join(case);
            self.region(Exits { switch_merge: Some(merge), next_case, if_merge: None, ..outer }, end);
        }
    }

    /// Every way round passes the counter's step and its test, so the loop ends.
    fn repetition(&mut self, outer: Exits, merge: Label) {
        let [header, body, latch] = [(); 3].map(|()| self.fresh());
        let counter = self.counter();
        self.line(format!("OpStore {counter} %c0"));
        self.branch(header);
        self.start(header);
        self.work();
        let target = self.pick(&[header, latch]);
        let hint = self.pick(&["None", "Unroll"]);
        let declaration = format!("OpLoopMerge {} {} {hint}", self.id(merge), self.id(target));
        if target == header {
            self.step(&counter);
            return self.test(&counter, Some(declaration), header, merge);
        }
        let test = self.pick(&[TestIn::Header, TestIn::Body, TestIn::Latch]);
        if test == TestIn::Header {
            self.test(&counter, Some(declaration), body, merge);
        } else if test == TestIn::Latch && self.one_in(2) {
            let other = self.pick(&[body, latch, merge]);
            self.fork(Some(declaration), [body, other]);
        } else {
            self.line(declaration);
            self.branch(body);
        }
        self.start(body);
        if test == TestIn::Body {
            let rest = self.fresh();
            self.test(&counter, None, rest, merge);
            self.start(rest);
        }
        let (loop_merge, continue_target, may_return) = (Some(merge), Some(latch), outer.may_return);
        self.region(Exits { loop_merge, continue_target, may_return, ..Exits::default() }, latch);
        self.join(latch);
        if self.one_in(4) {
            self.statements(Exits::default());
        }
        self.step(&counter);
        match (test, self.random.u32(..8)) {
            (TestIn::Latch, _) => self.test(&counter, None, header, merge),
            (_, 0) => self.fork(None, [header, merge]),
            (_, 1) => self.fork(None, [header, header]),
            _ => self.branch(header),
        }
    }

    /// A loop that serves some of the invocations each time round, and ends when all have had their turn.
    fn waterfall(&mut self, merge: Label) {
        let [header, body, turn, rest, latch] = [(); 5].map(|()| self.fresh());
        let key = self.below(2);
        self.branch(header);
        self.start(header);
        self.line(format!("OpLoopMerge {} {} None", self.id(merge), self.id(latch)));
        self.branch(body);
        self.start(body);
        let (index, is_turn) = if self.one_in(3) {
            (key, self.define(Type::Bool, "GroupNonUniformElect", "%c3".into()))
        } else {
            let first = self.first_of(&key);
            (self.pick(&[&first, &first, &key]).clone(), self.define(Type::Bool, "IEqual", format!("{first} {key}")))
        };
        self.line(format!("OpSelectionMerge {} None", self.id(rest)));
        self.branch_if(&is_turn, [turn, rest]);
        self.start(turn);
        self.function.uniform_index = Some(index);
        let copy = self.take_copy();
        self.work();
        self.function.uniform_index = None;
        let breaks_at_once = !self.one_in(4);
        self.branch(if breaks_at_once { merge } else { rest });
        self.start(rest);
        self.branch_if(&is_turn, [if breaks_at_once { latch } else { merge }, latch]);
        self.start(latch);
        self.branch(header);
        self.join(merge);
        self.read_copy(&copy);
    }

    fn step(&mut self, counter: &str) {
        let count = self.define(Type::Int, "Load", counter.into());
        let next = self.define(Type::Int, "IAdd", format!("{count} %c1"));
        self.line(format!("OpStore {counter} {next}"));
    }

    fn test(&mut self, counter: &str, declaration: Option<String>, stay: Label, merge: Label) {
        let (count, mut limit) = (self.define(Type::Int, "Load", counter.into()), self.constant());
        if self.one_in(3) {
            limit = self.below(4);
        }
        let (op, targets) = self.pick(&[("ULessThan", [stay, merge]), ("UGreaterThanEqual", [merge, stay])]);
        let condition = self.define(Type::Bool, op, format!("{count} {limit}"));
        declaration.into_iter().for_each(|declaration| self.line(declaration));
        self.branch_if(&condition, targets);
    }
}
