//! All that comes before the functions.

use fastrand::Rng;

use super::Generator;
use super::debug::DebugInfo;
use super::floats::{FLOATS, random_float};
use super::memory::{Root, Shape};
use super::types::{DATA_TYPES, Storage, Type};

const SCALARS: &str = "%void = OpTypeVoid
%Bool = OpTypeBool
%Int = OpTypeInt 32 0
%Float = OpTypeFloat 32
%IntVector = OpTypeVector %Int 4
%FloatVector = OpTypeVector %Float 2
%true = OpConstantTrue %Bool
%false = OpConstantFalse %Bool
%undefined = OpUndef %Int
%main_type = OpTypeFunction %void";

const SPEC_CONSTANTS: &str = "%s0 = OpSpecConstant %Int 1
%s1 = OpSpecConstant %Int 2
%s2 = OpSpecConstantOp %Int BitwiseXor %s0 %s1
%is_on = OpSpecConstantTrue %Bool
%is_less = OpSpecConstantOp %Bool ULessThan %s0 %s1";

const SETTINGS: &str = "%Settings = OpTypeStruct %Int %IntVector %Int
%UniformSettings = OpTypePointer Uniform %Settings
%UniformIntVector = OpTypePointer Uniform %IntVector
%UniformInt = OpTypePointer Uniform %Int
%settings = OpVariable %UniformSettings Uniform";

/// The members of every storage buffer. All but the counter are arrays with an element for each invocation.
pub mod member {
    pub const HASHES: u32 = 0;
    /// Never read.
    pub const SCRATCH: u32 = 1;
    pub const COUNTER: u32 = 2;
    pub const FLOATS: u32 = 3;
    pub const ROWS: u32 = 4;
}

const MEMBER_OFFSETS: [u32; 5] = [0, 16, 32, 48, 112];
const ROW_STRIDE: u32 = 64;

/// Small integers, and floats where a row has them.
pub fn random_buffer(random: &mut Rng) -> Vec<u32> {
    let rows = MEMBER_OFFSETS[member::ROWS as usize];
    let word = |offset: u32| match offset.checked_sub(rows).map(|offset| offset % ROW_STRIDE) {
        Some(16 | 20 | 44 | 52) => FLOATS[random_float(random)].1.to_bits(),
        _ => random.u32(..4),
    };
    (0..rows + 4 * ROW_STRIDE).step_by(4).map(word).collect()
}

impl Generator<'_> {
    pub fn declare(&mut self) {
        self.global(SCALARS.into());
        (0..10).for_each(|value| self.global(format!("%c{value} = OpConstant %Int {value}")));
        for (at, (text, _)) in FLOATS.iter().enumerate() {
            self.global(format!("%f{at} = OpConstant %Float {text}"));
        }
        if self.features.spec_constants {
            self.global(SPEC_CONSTANTS.into());
            for (number, id) in ["%s0", "%s1", "%is_on"].into_iter().enumerate() {
                self.decorate(id, &format!("SpecId {number}"));
            }
        }
        DATA_TYPES.into_iter().for_each(|ty| self.declare_type(ty));
        self.declare_buffers();
        if self.features.globals {
            self.global("%Rows = OpTypeArray %Row %c4\n%WorkgroupRows = OpTypePointer Workgroup %Rows".into());
            self.global("%shared = OpVariable %WorkgroupRows Workgroup".into());
            self.roots.push(Root::new("%shared", Storage::Workgroup, Type::Row, Shape::PerInvocation));
            let (ty, initializer) = (self.data_type(), self.pick(&["Null", "Some"]));
            self.global(format!(
                "%private = OpVariable {} Private %{initializer}{ty:?}",
                ty.pointer_in(Storage::Private)
            ));
            self.roots.push(Root::new("%private", Storage::Private, ty, Shape::Whole));
        }
        if self.features.subgroups {
            self.global("%InputInt = OpTypePointer Input %Int\n%invocation = OpVariable %InputInt Input".into());
        }
        self.declare_debug_info();
    }

    /// With its form for buffers, its pointers, and two constants.
    fn declare_type(&mut self, ty: Type) {
        let parts = ty.parts();
        for storage in [Storage::Function, Storage::StorageBuffer].into_iter().filter(|_| ty.is_aggregate()) {
            let names: Vec<String> = parts.iter().map(|part| part.name_in(storage)).collect();
            let id = ty.name_in(storage);
            self.global(match ty.is_struct() {
                true => format!("{id} = OpTypeStruct {}", names.join(" ")),
                false => format!("{id} = OpTypeArray {} %c{}", names[0], names.len()),
            });
        }
        let laid = ty.name_in(Storage::StorageBuffer);
        self.lay_out(&laid, ty.offsets());
        if ty.is_aggregate() && !ty.is_struct() {
            self.decorate(&laid, if ty == Type::Ints { "ArrayStride 4" } else { "ArrayStride 8" });
        }
        for storage in [Storage::Function, Storage::Private, Storage::Workgroup, Storage::StorageBuffer] {
            if self.features.globals || matches!(storage, Storage::Function | Storage::StorageBuffer) {
                self.global(format!("{} = OpTypePointer {storage:?} {}", ty.pointer_in(storage), ty.name_in(storage)));
            }
        }
        let constant = match ty {
            Type::Int => "OpConstant %Int 1".into(),
            Type::Float => "OpConstant %Float 0.3".into(),
            _ => {
                let parts: Vec<String> = parts.iter().map(|&part| self.plain_constant(part)).collect();
                format!("OpConstantComposite {} {}", ty.name(), parts.join(" "))
            }
        };
        self.global(format!("%Some{ty:?} = {constant}\n%Null{ty:?} = OpConstantNull {}", ty.name()));
    }

    fn lay_out(&mut self, id: &str, offsets: &[u32]) {
        for (at, offset) in offsets.iter().enumerate() {
            self.decorate(&format!("{id} {at}"), &format!("Offset {offset}"));
            if self.features.qualifiers && self.one_in(16) {
                let qualifier = self.pick(&["Volatile", "Coherent"]);
                self.decorate(&format!("{id} {at}"), qualifier);
            }
        }
    }

    fn declare_buffers(&mut self) {
        self.global("%Floats = OpTypeArray %Float %c4\n%Results = OpTypeArray %Floats %c4".into());
        self.decorate("%Floats", "ArrayStride 4");
        self.decorate("%Results", "ArrayStride 16");
        self.declare_block(Type::Row);
        self.declare_buffer("%out", Type::Row, 0);
        if !self.features.bindings {
            return;
        }
        self.declare_buffer("%other", Type::Row, 1);
        self.declare_settings();
        let has_view = self.one_in(2);
        if has_view {
            self.declare_block(Type::Flat);
            self.declare_buffer("%view", Type::Flat, 0);
        }
        self.global("%Tables = OpTypeArray %RowBlock %c2\n%to_Tables = OpTypePointer StorageBuffer %Tables".into());
        self.declare_buffer("%tables", Type::Row, 2);
        let overlap = self.features.overlap;
        for (id, is_aliased) in [("%out", has_view || overlap), ("%view", has_view), ("%other", overlap)] {
            if is_aliased {
                self.decorate(id, "Aliased");
            }
        }
        if self.features.qualifiers && !overlap && self.one_in(2) {
            self.decorate("%other", "Restrict");
        }
    }

    fn declare_settings(&mut self) {
        self.global(SETTINGS.into());
        for (at, offset) in Type::Settings.offsets().iter().enumerate() {
            self.decorate(&format!("%Settings {at}"), &format!("Offset {offset}"));
        }
        for (id, decoration) in [("%Settings", "Block"), ("%settings", "DescriptorSet 0"), ("%settings", "Binding 4")] {
            self.decorate(id, decoration);
        }
        let mut root = Root::new("%settings", Storage::Uniform, Type::Settings, Shape::Whole);
        root.is_writable = false;
        self.roots.push(root);
    }

    fn declare_block(&mut self, row: Type) {
        let block = format!("{row:?}Block");
        self.global(format!("%{block}Rows = OpTypeArray %Laid{row:?} %c4"));
        self.global(format!("%{block} = OpTypeStruct %LaidInts %LaidInts %Int %Results %{block}Rows"));
        self.global(format!("%to_{block} = OpTypePointer StorageBuffer %{block}"));
        self.decorate(&format!("%{block}Rows"), &format!("ArrayStride {ROW_STRIDE}"));
        self.decorate(&format!("%{block}"), "Block");
        self.lay_out(&format!("%{block}"), &MEMBER_OFFSETS);
    }

    fn declare_buffer(&mut self, id: &str, row: Type, binding: u32) {
        let (pointee, shape) =
            if id == "%tables" { ("Tables".into(), Shape::Blocks) } else { (format!("{row:?}Block"), Shape::Block) };
        self.global(format!("{id} = OpVariable %to_{pointee} StorageBuffer"));
        self.decorate(id, "DescriptorSet 0");
        self.decorate(id, &format!("Binding {binding}"));
        let mut root = Root::new(id, Storage::StorageBuffer, row, shape);
        if id != "%out" && self.one_in(2) {
            self.decorate(id, "NonWritable");
            root.is_writable = false;
        }
        if self.features.qualifiers && self.one_in(5) {
            let qualifier = self.pick(&["Volatile", "Coherent"]);
            self.decorate(id, qualifier);
        }
        self.roots.push(root);
    }

    pub fn preamble(&mut self) -> String {
        let features = self.features;
        let mut capabilities = vec!["Shader"];
        let mut extensions = Vec::new();
        let mut modes = format!("OpExecutionMode %main LocalSize {} 1 1\n", if features.subgroups { 4 } else { 1 });
        let mut interface: Vec<&str> = self.roots.iter().map(|root| root.id.as_str()).collect();
        let mut imports = String::from("%glsl = OpExtInstImport \"GLSL.std.450\"\n");
        if features.bindings {
            capabilities.extend(["StorageBufferArrayDynamicIndexing", "StorageBufferArrayNonUniformIndexing"]);
        }
        if self.helpers.iter().any(|helper| helper.takes_buffer()) && self.random.bool() {
            capabilities.push("VariablePointersStorageBuffer");
        }
        if features.subgroups {
            capabilities.extend(["GroupNonUniformBallot", "GroupNonUniformArithmetic", "GroupNonUniformVote"]);
            extensions.push("SPV_KHR_maximal_reconvergence");
            modes += "OpExecutionMode %main MaximallyReconvergesKHR\n";
            interface.push("%invocation");
        }
        if let Some(floats) = features.floats {
            modes += &floats.declare(&mut capabilities, &mut extensions, &mut self.globals);
        }
        if features.debug == Some(DebugInfo::NonSemantic) {
            extensions.push("SPV_KHR_non_semantic_info");
            imports += "%debug = OpExtInstImport \"NonSemantic.Shader.DebugInfo.100\"\n";
        }
        let mut text: String = capabilities.iter().map(|name| format!("OpCapability {name}\n")).collect();
        text.extend(extensions.iter().map(|name| format!("OpExtension \"{name}\"\n")));
        let entry_point = format!("OpEntryPoint GLCompute %main \"main\" {}\n", interface.join(" "));
        text + &imports + "OpMemoryModel Logical GLSL450\n" + &entry_point + &modes + &self.names
    }

    pub fn annotations(&mut self) -> String {
        let mut text = String::new();
        if self.features.subgroups {
            text += "OpDecorate %invocation BuiltIn LocalInvocationIndex\n";
        }
        for (decoration, targets) in std::mem::take(&mut self.decorations) {
            let (members, ids): (Vec<String>, Vec<String>) = targets.into_iter().partition(|id| id.contains(' '));
            for (kind, mut targets) in [("MemberDecorate", members), ("Decorate", ids)] {
                if self.features.groups && !targets.is_empty() && !decoration.starts_with("SpecId") && self.one_in(2) {
                    let group = self.fresh_id();
                    text += &format!("OpDecorate {group} {decoration}\n{group} = OpDecorationGroup\n");
                    text += &format!("OpGroup{kind} {group} {}\n", targets.join(" "));
                    // A target may have a decoration both by itself and through a group.
                    targets.truncate(self.one_in(8).into());
                }
                text.extend(targets.iter().map(|target| format!("Op{kind} {target} {decoration}\n")));
            }
        }
        text
    }
}
