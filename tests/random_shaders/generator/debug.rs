//! Names, lines, scopes and descriptions of variables.

use super::Generator;

#[derive(Clone, Copy, PartialEq)]
pub enum DebugInfo {
    /// `OpLine`.
    Lines,
    /// `NonSemantic.Shader.DebugInfo.100`.
    NonSemantic,
}

const DESCRIPTIONS: &str = "%source = OpExtInst %void %debug DebugSource %file
%unit = OpExtInst %void %debug DebugCompilationUnit %c1 %c4 %source %c2
%bits = OpConstant %Int 32
%described_int = OpExtInst %void %debug DebugTypeBasic %word %bits %c6 %c0
%described_signature = OpExtInst %void %debug DebugTypeFunction %c3 %void
%expression = OpExtInst %void %debug DebugExpression";

impl Generator<'_> {
    fn describes(&self) -> bool {
        self.features.debug == Some(DebugInfo::NonSemantic)
    }

    pub fn declare_debug_info(&mut self) {
        if self.features.debug.is_some() {
            self.names += "%file = OpString \"random.comp\"\n%word = OpString \"word\"\n";
        }
        if self.describes() {
            self.global(DESCRIPTIONS.into());
        }
        for id in self.roots.iter().map(|root| root.id.clone()).collect::<Vec<String>>() {
            self.name(&id);
            if self.one_in(2) {
                self.describe(format!("GlobalVariable %word %described_int %source %c1 %c1 %unit %word {id} %c8"));
            }
        }
    }

    /// No two names are alike.
    pub fn name(&mut self, id: &str) {
        if self.features.debug.is_some() {
            self.names += &format!("OpName {id} \"{}\"\n", &id[1..]);
        }
    }

    fn describe(&mut self, text: String) -> Option<String> {
        let id = self.describes().then(|| self.fresh_id())?;
        self.global(format!("{id} = OpExtInst %void %debug Debug{text}"));
        Some(id)
    }

    fn note(&mut self, text: String) {
        let id = self.fresh_id();
        self.function.code += &format!("{id} = OpExtInst %void %debug Debug{text}\n");
    }

    pub fn describe_function(&mut self, id: &str) {
        self.name(id);
        let operands = "%word %described_signature %source %c1 %c1 %unit %word %c3 %c1";
        let Some(function) = self.describe(format!("Function {operands}")) else { return };
        let block = self.describe(format!("LexicalBlock %source %c2 %c1 {function}"));
        self.note(format!("Scope {function}"));
        self.note(format!("FunctionDefinition {function} {id}"));
        self.function.scopes = [function].into_iter().chain(block).collect();
    }

    /// `how` is `Declare` for a pointer and `Value` for a value.
    pub fn describe_local(&mut self, how: &str, id: &str) {
        let Some(scope) = self.function.scopes.first() else { return };
        let variable = self.describe(format!("LocalVariable %word %described_int %source %c1 %c1 {scope} %c4"));
        self.note(format!("{how} {} {id} %expression", variable.unwrap()));
    }

    /// Sometimes gives the next instruction a new line or scope.
    pub fn locate(&mut self, next: &str) {
        let Some(info) = self.features.debug else { return };
        let follows_merge = self.function.code.lines().next_back().is_some_and(|last| last.contains("Merge "));
        if follows_merge || next.contains("OpLabel") || next.contains("OpPhi") || !self.one_in(4) {
            return;
        }
        let line = self.random.u32(1..10);
        match (info, self.random.u32(..8)) {
            (DebugInfo::Lines, 0) => self.function.code += "OpNoLine\n",
            (DebugInfo::Lines, _) => self.function.code += &format!("OpLine %file {line} 0\n"),
            (_, 0) => self.note("NoLine".into()),
            (_, 1..4) => {
                let scope = self.pick(&self.function.scopes.clone());
                self.note(format!("Scope {scope}"));
            }
            _ => self.note(format!("Line %source %c{line} %c{line} %c0 %c0")),
        }
    }
}
