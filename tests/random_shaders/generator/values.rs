//! Expressions.

use super::Generator;
use super::floats::random_float;
use super::types::{DATA_TYPES, Type};

const MAX_DEPTH: u32 = 3;

impl Generator<'_> {
    pub fn data_type(&mut self) -> Type {
        match self.random.u32(..4) {
            0 | 1 if self.features.aggregates => self.pick(&DATA_TYPES),
            0..3 if self.features.floats.is_some() && !self.one_in(4) => Type::Float,
            _ => Type::Int,
        }
    }

    /// Not a specialization constant.
    pub fn plain_constant(&mut self, ty: Type) -> String {
        match ty {
            Type::Int => format!("%c{}", self.random.u32(..4)),
            Type::Float => format!("%f{}", random_float(self.random)),
            _ => format!("%{}{ty:?}", self.pick(&["Some", "Some", "Null"])),
        }
    }

    /// An integer below 4.
    pub fn constant(&mut self) -> String {
        if self.features.spec_constants && self.one_in(3) {
            return format!("%s{}", self.random.u32(..3));
        }
        self.plain_constant(Type::Int)
    }

    /// An integer below `limit`, which is 2 or 4.
    pub fn below(&mut self, limit: usize) -> String {
        let value = self.value(Type::Int);
        self.define(Type::Int, "BitwiseAnd", format!("{value} %c{}", limit - 1))
    }

    pub fn first_of(&mut self, value: &str) -> String {
        self.define(Type::Int, "GroupNonUniformBroadcastFirst", format!("%c3 {value}"))
    }

    pub fn condition(&mut self) -> String {
        match self.random.u32(..16) {
            0 | 1 => return self.pick(&["%true", "%false"]).into(),
            2..5 if self.features.spec_constants => return self.pick(&["%is_on", "%is_less"]).into(),
            6..9 if self.features.uber => return self.pick(&["%is_on", "%is_less"]).into(),
            5 if self.features.subgroups => return self.define(Type::Bool, "GroupNonUniformElect", "%c3".into()),
            _ => {}
        }
        let a = if self.one_in(3) { self.below(4) } else { self.value(Type::Int) };
        let (op, b) = (self.pick(&["ULessThan", "INotEqual", "UGreaterThanEqual"]), self.constant());
        let condition = self.define(Type::Bool, op, format!("{a} {b}"));
        if !self.features.subgroups || !self.one_in(8) {
            return condition;
        }
        let vote = self.pick(&["GroupNonUniformAny", "GroupNonUniformAll"]);
        self.define(Type::Bool, vote, format!("%c3 {condition}"))
    }

    pub fn value(&mut self, ty: Type) -> String {
        if self.features.uber && ty == Type::Int && self.one_in(5) {
            return format!("%s{}", self.random.u32(..3));
        } else if self.features.uber && self.one_in(8) {
            let (condition, a, b) =
                (self.pick(&["%is_on", "%is_less"]), self.plain_constant(ty), self.plain_constant(ty));
            return self.define(ty, "Select", format!("{condition} {a} {b}"));
        }
        let known: Vec<&String> =
            self.function.values.iter().filter(|value| value.0 == ty).map(|value| &value.1).collect();
        let recent = known[known.len().saturating_sub(4)..].to_vec();
        match (self.random.u32(..8), self.random.choice(recent).cloned()) {
            (0, _) if ty == Type::Int => return self.constant(),
            (0, _) => return self.plain_constant(ty),
            (1 | 2, Some(value)) => return value,
            _ => {}
        }
        self.function.depth += 1;
        let is_leaf = self.function.depth > MAX_DEPTH
            || self.random.u32(..8) < if ty == Type::Float && self.function.depth == 1 { 1 } else { 5 };
        let id = match self.function.depth {
            8.. => self.plain_constant(ty),
            _ if is_leaf => self.load(ty),
            _ => self.operation(ty),
        };
        self.function.depth -= 1;
        if self.function.values.last().is_some_and(|last| last.1 == id) {
            self.maybe_relax(ty, &id);
        }
        id
    }

    fn operation(&mut self, ty: Type) -> String {
        let outer = self.data_type();
        match (self.random.u32(..10), ty) {
            (0, _) => {
                let (condition, a, b) = (self.condition(), self.value(ty), self.value(ty));
                self.define(ty, "Select", format!("{condition} {a} {b}"))
            }
            (1..4, _) if outer != ty && outer.contains(ty) => {
                let value = self.value(outer);
                self.extract(outer, value, ty)
            }
            (4..8, Type::Int) if self.features.subgroups => self.subgroup_operation(),
            (4, Type::Float) if self.features.floats.is_some() => self.float_choice(),
            (_, Type::Int) | (4 | 5, Type::IntVector) => self.integer_operation(ty),
            (_, Type::Float) | (4 | 5, Type::FloatVector) if self.features.floats.is_some() => self.float_operation(ty),
            (_, Type::Float) => self.load(ty),
            (6, _) if ty.is_vector() => {
                let (a, b, count) = (self.value(ty), self.value(ty), ty.parts().len());
                let lanes: String = (0..count).map(|_| format!(" {}", self.random.usize(..2 * count))).collect();
                self.define(ty, "VectorShuffle", format!("{a} {b}{lanes}"))
            }
            (6 | 7, _) => {
                let parts: Vec<String> = ty.parts().iter().map(|&part| self.value(part)).collect();
                self.define(ty, "CompositeConstruct", parts.join(" "))
            }
            _ => self.insert(ty),
        }
    }

    fn integer_operation(&mut self, ty: Type) -> String {
        let a = self.value(ty);
        if ty == Type::Int && self.one_in(4) {
            let (op, b) =
                (self.pick(&["UDiv", "UMod", "ShiftLeftLogical", "ShiftRightLogical"]), self.random.u32(1..5));
            return self.define(ty, op, format!("{a} %c{b}"));
        }
        let (op, b) = (self.pick(&["IAdd", "IAdd", "ISub", "IMul", "BitwiseXor", "BitwiseOr"]), self.value(ty));
        self.define(ty, op, format!("{a} {b}"))
    }

    fn subgroup_operation(&mut self) -> String {
        if self.one_in(3) {
            let condition = self.condition();
            let ballot = self.define(Type::IntVector, "GroupNonUniformBallot", format!("%c3 {condition}"));
            return self.define(Type::Int, "CompositeExtract", format!("{ballot} 0"));
        }
        let value = self.value(Type::Int);
        match self.pick(&[None, Some("Reduce"), Some("ExclusiveScan")]) {
            Some(how) => self.define(Type::Int, "GroupNonUniformIAdd", format!("%c3 {how} {value}")),
            None => self.first_of(&value),
        }
    }

    /// The index of a part of `outer` that is or holds a `ty`.
    pub fn part_with(&mut self, outer: Type, ty: Type) -> usize {
        let places: Vec<usize> = (0..outer.parts().len()).filter(|&at| outer.parts()[at].contains(ty)).collect();
        self.pick(&places)
    }

    /// Literal indexes that lead from `outer` to a `ty`.
    fn path(&mut self, mut outer: Type, ty: Type) -> String {
        let mut path = String::new();
        while outer != ty {
            let at = self.part_with(outer, ty);
            path += &format!(" {at}");
            outer = outer.parts()[at];
        }
        path
    }

    pub fn extract(&mut self, outer: Type, value: String, ty: Type) -> String {
        if outer == ty {
            return value;
        }
        if outer.is_vector() && self.one_in(4) {
            let index = self.below(outer.parts().len());
            return self.define(ty, "VectorExtractDynamic", format!("{value} {index}"));
        }
        let path = self.path(outer, ty);
        self.define(ty, "CompositeExtract", value + &path)
    }

    fn insert(&mut self, outer: Type) -> String {
        let types: Vec<Type> = DATA_TYPES.into_iter().filter(|&ty| ty != outer && outer.contains(ty)).collect();
        let ty = self.pick(&types);
        let (whole, part) = (self.value(outer), self.value(ty));
        if outer.is_vector() && self.one_in(4) {
            let index = self.below(outer.parts().len());
            return self.define(outer, "VectorInsertDynamic", format!("{whole} {part} {index}"));
        }
        let path = self.path(outer, ty);
        self.define(outer, "CompositeInsert", format!("{part} {whole}{path}"))
    }
}
