//! Functions, their variables and their calls.

use super::Generator;
use super::control::Label;
use super::memory::{Root, Shape};
use super::types::{Storage, Type};

#[derive(Clone, Copy, PartialEq)]
enum Parameter {
    Value(Type),
    Local(Type),
    /// The whole of `%out`.
    Buffer,
}

#[derive(Clone)]
pub struct Signature {
    id: String,
    result: Type,
    parameters: Vec<Parameter>,
}

impl Signature {
    pub fn takes_buffer(&self) -> bool {
        self.parameters.contains(&Parameter::Buffer)
    }
}

/// The function that is being written. Most values cross blocks in variables, so dominance needs little care.
#[derive(Default)]
pub struct Function {
    pub code: String,
    variables: String,
    pub result: Option<Type>,
    callees: Vec<Signature>,
    /// How many more branching statements to write.
    pub fuel: u32,
    /// How deep the current expression is.
    pub depth: u32,
    /// The entry block is 0.
    pub block: Label,
    pub edges: Vec<(Label, Label)>,
    pub reachable: Vec<Label>,
    /// The memory that the function may use. The first is the buffer that takes the results.
    pub roots: Vec<Root>,
    /// An integer variable that is recorded on return.
    pub data: String,
    /// The index of the invocation.
    pub lane: String,
    /// Those of the entry block, and then those of the current block.
    pub values: Vec<(Type, String)>,
    pub entry_values: usize,
    /// Those of the current block, each with its root and what it points at.
    pub pointers: Vec<(String, Type, String)>,
    /// 0 or 1, and the same for all the invocations that are active here.
    pub uniform_index: Option<String>,
    pub scopes: Vec<String>,
}

impl Generator<'_> {
    pub fn main(&mut self) -> String {
        let fuel = self.random.u32(1..8);
        self.begin("%main", fuel);
        if self.features.globals {
            let row = self.instruction("%WorkgroupRow", "AccessChain", format!("%shared {}", self.function.lane));
            self.line(format!("OpStore {row} %SomeRow"));
        }
        for _ in 0..self.random.usize(..=2 * self.helpers.len()) {
            self.call();
        }
        self.finish("%main = OpFunction %void None %main_type\n".into())
    }

    pub fn helper(&mut self) -> String {
        let (id, result, pointee) = (self.fresh_id(), self.data_type(), self.data_type());
        let mut parameters = vec![Parameter::Value(self.data_type())];
        parameters.extend(vec![Parameter::Local(pointee); self.pick(&[0, 0, 1, 2])]);
        let may_alias = parameters.len() == 3;
        parameters.extend((self.features.qualifiers && self.one_in(2)).then_some(Parameter::Buffer));
        let fuel = self.random.u32(..4);
        self.begin(&id, fuel);
        self.function.result = Some(result);
        let (mut types, mut declarations) = (result.name(), String::new());
        for &parameter in &parameters {
            let id = self.fresh_id();
            let ty = self.take_parameter(&id, parameter);
            if may_alias && matches!(parameter, Parameter::Local(_)) {
                self.decorate(&id, "Aliased");
            }
            types += &format!(" {ty}");
            declarations += &format!("{id} = OpFunctionParameter {ty}\n");
        }
        let function_type = format!("%takes{}", types.replace(' ', "").replace('%', "_"));
        if !self.globals.contains(&format!("{function_type} =")) {
            self.global(format!("{function_type} = OpTypeFunction {types}"));
        }
        let control = self.pick(&["None", "None", "None", "None", "Inline", "DontInline"]);
        let text =
            self.finish(format!("{id} = OpFunction {} {control} {function_type}\n{declarations}", result.name()));
        self.helpers.push(Signature { id, result, parameters });
        text
    }

    /// Gives the parameter's type.
    fn take_parameter(&mut self, id: &str, parameter: Parameter) -> String {
        self.name(id);
        match parameter {
            Parameter::Value(ty) => {
                self.function.values.push((ty, id.into()));
                ty.name()
            }
            Parameter::Local(ty) => {
                self.describe_local("Declare", id);
                self.function.roots.push(Root::new(id, Storage::Function, ty, Shape::Whole));
                ty.pointer_in(Storage::Function)
            }
            // The parameter is then the only way to any buffer, so it may be `Restrict`.
            Parameter::Buffer => {
                let qualifier = self.pick(&["Volatile", "Volatile", "Coherent", "Restrict", "Aliased"]);
                self.decorate(id, qualifier);
                self.function.roots.retain(|root| root.storage != Storage::StorageBuffer);
                self.function.roots.insert(0, Root::new(id, Storage::StorageBuffer, Type::Row, Shape::Block));
                self.function.callees.retain(Signature::takes_buffer);
                "%to_RowBlock".into()
            }
        }
    }

    fn begin(&mut self, id: &str, fuel: u32) {
        let (roots, callees) = (self.roots.clone(), self.helpers.clone());
        self.function =
            Function { fuel, roots, callees, reachable: vec![0], lane: "%c0".into(), ..Function::default() };
        self.describe_function(id);
        if self.features.subgroups {
            self.function.lane = self.define(Type::Int, "Load", "%invocation".into());
        }
        self.function.data = self.local(Type::Int);
        for _ in 0..self.random.u32(..4) {
            let ty = self.data_type();
            self.local(ty);
        }
    }

    fn finish(&mut self, heading: String) -> String {
        self.body();
        let entry = self.fresh_id();
        let Function { variables, code, .. } = &self.function;
        let code = code.replace("%n0 ", &format!("{entry} ")).replace("%n0\n", &format!("{entry}\n"));
        format!("{heading}{entry} = OpLabel\n{variables}{code}OpFunctionEnd\n")
    }

    fn local(&mut self, ty: Type) -> String {
        let (id, mut initializer) = (self.fresh_id(), self.plain_constant(ty));
        self.name(&id);
        self.describe_local("Declare", &id);
        if self.function.block == 0 && self.one_in(2) {
            self.line(format!("OpStore {id} {}", std::mem::take(&mut initializer)));
        }
        self.function.variables +=
            &format!("{id} = OpVariable {} Function {initializer}\n", ty.pointer_in(Storage::Function));
        self.function.roots.push(Root::new(&id, Storage::Function, ty, Shape::Whole));
        id
    }

    /// A variable with no value, which no other statement uses.
    pub fn temporary(&mut self, ty: Type) -> Root {
        let id = self.fresh_id();
        self.name(&id);
        self.describe_local("Declare", &id);
        self.function.variables += &format!("{id} = OpVariable {} Function\n", ty.pointer_in(Storage::Function));
        Root::new(&id, Storage::Function, ty, Shape::Whole)
    }

    /// A variable that only its loop writes.
    pub fn counter(&mut self) -> String {
        let id = self.local(Type::Int);
        self.function.roots.last_mut().unwrap().is_writable = false;
        id
    }

    pub fn call(&mut self) {
        let Some(callee) = self.random.choice(&self.function.callees).cloned() else { return self.assign_local() };
        let mut operands = callee.id;
        for parameter in callee.parameters {
            let argument = match parameter {
                Parameter::Value(ty) => self.value(ty),
                Parameter::Buffer => self.function.roots[0].id.clone(),
                Parameter::Local(ty) => {
                    let fits = |root: &&Root| root.storage == Storage::Function && root.ty == ty && root.is_writable;
                    let locals: Vec<String> =
                        self.function.roots.iter().filter(fits).map(|root| root.id.clone()).collect();
                    self.random.choice(locals).unwrap_or_else(|| self.local(ty))
                }
            };
            operands += &format!(" {argument}");
        }
        let result = self.define(callee.result, "FunctionCall", operands);
        if !self.one_in(4) {
            self.observe(callee.result, result);
        }
    }
}
