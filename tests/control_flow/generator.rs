//! Writes a random compute shader that is valid, ends, and reads nothing undefined.

use fastrand::Rng;

const PREAMBLE: &str = r#"OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %array ArrayStride 4
OpDecorate %block Block
OpMemberDecorate %block 0 Offset 0
OpDecorate %buffer DescriptorSet 0
OpDecorate %buffer Binding 0
%void = OpTypeVoid
%bool = OpTypeBool
%int = OpTypeInt 32 0
%true = OpConstantTrue %bool
%false = OpConstantFalse %bool
%c0 = OpConstant %int 0
%c1 = OpConstant %int 1
%c2 = OpConstant %int 2
%c3 = OpConstant %int 3
%array = OpTypeArray %int %c3
%block = OpTypeStruct %array
%to_block = OpTypePointer StorageBuffer %block
%to_element = OpTypePointer StorageBuffer %int
%to_local = OpTypePointer Function %int
%main_type = OpTypeFunction %void
%helper_type = OpTypeFunction %int %int
%buffer = OpVariable %to_block StorageBuffer
"#;

type Label = u32;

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

/// Writes one function. Values cross blocks in variables, so dominance needs no care.
struct Generator<'a> {
    random: &'a mut Rng,
    name: &'a str,
    callee: Option<&'a str>,
    code: String,
    ids: u32,
    /// How many more branching statements to write.
    fuel: u32,
    block: Label,
    edges: Vec<(Label, Label)>,
    reachable: Vec<Label>,
    /// The first holds data, and each of the others counts a loop.
    variables: Vec<String>,
}

pub fn shader(random: &mut Rng) -> String {
    let callee = (random.u32(..4) == 0).then_some("helper");
    let helper = callee.map(|name| Generator::function(random, name, None)).unwrap_or_default();
    [PREAMBLE, &helper, &Generator::function(random, "main", callee)].concat()
}

impl Generator<'_> {
    fn function(random: &mut Rng, name: &str, callee: Option<&str>) -> String {
        let (fuel, variables) = (random.u32(4..10), vec![format!("%{name}_data")]);
        let (code, edges, reachable) = (String::new(), Vec::new(), vec![0]);
        let mut this = Generator { random, name, callee, code, ids: 0, fuel, block: 0, edges, reachable, variables };
        let mut text = format!("%{name} = OpFunction ");
        if name == "main" {
            text += "%void None %main_type\n";
        } else {
            text += "%int None %helper_type\n%parameter = OpFunctionParameter %int\n";
            this.line(format!("OpStore %{name}_data %parameter"));
        }
        while this.fuel > 0 && this.is_reachable() {
            this.statement(Exits { may_return: true, ..Exits::default() });
            this.work();
        }
        this.leave();
        text += &format!("%{name}0 = OpLabel\n");
        text.extend(this.variables.iter().map(|id| format!("{id} = OpVariable %to_local Function %c1\n")));
        text.extend((0..3).map(|at| format!("%{name}_element{at} = OpAccessChain %to_element %buffer %c0 %c{at}\n")));
        text + &this.code + "OpFunctionEnd\n"
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        self.random.choice(items).unwrap().clone()
    }

    fn fresh(&mut self) -> u32 {
        self.ids += 1;
        self.ids
    }

    fn id(&self, number: u32) -> String {
        format!("%{}{number}", self.name)
    }

    fn line(&mut self, text: String) {
        self.code.extend([&text, "\n"]);
    }

    fn define(&mut self, text: String) -> String {
        let number = self.fresh();
        self.line(format!("{} = {text}", self.id(number)));
        self.id(number)
    }

    fn constant(&mut self) -> String {
        format!("%c{}", self.random.u32(..4))
    }

    fn value(&mut self) -> String {
        let pointer = match self.random.u32(..6) {
            0 => return self.constant(),
            index @ 1..3 => format!("%{}_element{index}", self.name),
            _ => self.pick(&self.variables.clone()),
        };
        self.define(format!("OpLoad %int {pointer}"))
    }

    fn condition(&mut self) -> String {
        if self.one_in(8) {
            return self.pick(&["%true", "%false"]).into();
        }
        let (op, a, b) = (self.pick(&["ULessThan", "INotEqual", "UGreaterThanEqual"]), self.value(), self.constant());
        self.define(format!("Op{op} %bool {a} {b}"))
    }

    /// Mixes a value into element 0 of the buffer, so that the order and number of records show.
    fn record(&mut self, value: String) {
        let pointer = format!("%{}_element0", self.name);
        let old = self.define(format!("OpLoad %int {pointer}"));
        let scaled = self.define(format!("OpIMul %int {old} %c3"));
        let new = self.define(format!("OpIAdd %int {scaled} {value}"));
        self.line(format!("OpStore {pointer} {new}"));
    }

    /// Often nothing, since empty blocks have rules of their own.
    fn work(&mut self) {
        if self.one_in(3) || !self.is_reachable() && !self.one_in(8) {
            return;
        }
        let value = self.value();
        let result = match (self.random.u32(..4), self.callee) {
            (0 | 1, _) => return self.record(value),
            (2, Some(callee)) => self.define(format!("OpFunctionCall %int %{callee} {value}")),
            _ => self.define(format!("OpIAdd %int {value} %c1")),
        };
        let target = if self.one_in(4) { format!("%{}_element1", self.name) } else { self.variables[0].clone() };
        self.line(format!("OpStore {target} {result}"));
    }

    fn is_reachable(&self) -> bool {
        self.reachable.contains(&self.block)
    }

    /// Notes an edge from the current block, and gives the id of its target.
    fn edge(&mut self, to: Label) -> String {
        if !self.edges.contains(&(self.block, to)) {
            self.edges.push((self.block, to));
        }
        self.reachable.extend(self.is_reachable().then_some(to));
        self.id(to)
    }

    fn start(&mut self, label: Label) {
        self.block = label;
        self.line(format!("{} = OpLabel", self.id(label)));
    }

    /// Starts a block whose edges are all known. Its phi has entries for unreachable blocks too.
    fn join(&mut self, label: Label) {
        self.start(label);
        let sources: Vec<Label> = self.edges.iter().filter(|edge| edge.1 == label).map(|edge| edge.0).collect();
        if sources.len() > 1 && !self.one_in(3) {
            let pairs: String = sources.iter().map(|&from| format!(" {} {}", self.constant(), self.id(from))).collect();
            let phi = self.define(format!("OpPhi %int{pairs}"));
            self.line(format!("OpStore {} {phi}", self.variables[0]));
        }
    }

    fn branch(&mut self, to: Label) {
        let target = self.edge(to);
        self.line(format!("OpBranch {target}"));
    }

    fn branch_if(&mut self, condition: &str, targets: [Label; 2]) {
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
        let data = self.define(format!("OpLoad %int {}", self.variables[0]));
        if self.name == "main" {
            self.record(data);
            self.line("OpReturn".into());
        } else {
            self.line(format!("OpReturnValue {data}"));
        }
    }

    fn exit(&mut self, exits: Exits) -> Option<Label> {
        let all = [exits.loop_merge, exits.continue_target, exits.switch_merge, exits.next_case, exits.if_merge];
        let innermost = exits.if_merge.or(exits.next_case).filter(|_| self.one_in(2));
        innermost.or_else(|| self.random.choice(all.into_iter().flatten().collect::<Vec<Label>>()))
    }

    fn statements(&mut self, exits: Exits) {
        for _ in 0..self.pick(&[0, 1, 1, 2]) {
            if self.fuel > 0 && (self.is_reachable() || self.one_in(8)) {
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
        self.fuel -= 1;
        let next = self.fresh();
        match (self.random.u32(..9), self.exit(exits)) {
            (0..3, Some(exit)) => self.fork(None, [exit, next]),
            (0 | 1 | 3 | 4, _) => self.selection(exits, next),
            (2 | 5, _) => self.switch(exits, next),
            _ => self.repetition(exits, next),
        }
        self.join(next);
    }

    fn selection(&mut self, outer: Exits, merge: Label) {
        let exits = Exits { if_merge: Some(merge), next_case: None, ..outer };
        let [first, second, exit] = [self.fresh(), self.fresh(), self.exit(exits).unwrap()];
        let other = self.pick(&[first, second, merge, exit]);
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
        let selector = if self.one_in(3) { self.constant() } else { self.value() };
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
        let [header, body, latch, counter] = [(); 4].map(|()| self.fresh());
        let counter = self.id(counter);
        self.variables.push(counter.clone());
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

    fn step(&mut self, counter: &str) {
        let count = self.define(format!("OpLoad %int {counter}"));
        let next = self.define(format!("OpIAdd %int {count} %c1"));
        self.line(format!("OpStore {counter} {next}"));
    }

    fn test(&mut self, counter: &str, declaration: Option<String>, stay: Label, merge: Label) {
        let (count, mut limit) = (self.define(format!("OpLoad %int {counter}")), self.constant());
        if self.one_in(3) {
            let value = self.value();
            limit = self.define(format!("OpBitwiseAnd %int {value} %c3"));
        }
        let (op, targets) = self.pick(&[("ULessThan", [stay, merge]), ("UGreaterThanEqual", [merge, stay])]);
        let condition = self.define(format!("Op{op} %bool {count} {limit}"));
        declaration.into_iter().for_each(|declaration| self.line(declaration));
        self.branch_if(&condition, targets);
    }
}
