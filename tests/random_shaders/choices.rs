//! Shaders that choose textures, samplers and buffers as they run, as an HLSL front end writes them.
//!
//! Every texel and every word that is read goes into one hash for each invocation, so a wrong resource shows.

use std::fmt::Write;

use fastrand::Rng;

const DECLARATIONS: &str = r#"
OpCapability Shader
OpCapability ShaderNonUniform
OpCapability SampledImageArrayNonUniformIndexing
OpCapability StorageBufferArrayNonUniformIndexing
OpCapability ComputeDerivativeGroupLinearNV
OpExtension "SPV_NV_compute_shader_derivatives"
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %id %buffer0 %buffer1 %buffers %results %image0 %image1 %image2 %images %sampler0 %sampler1
OpExecutionMode %main LocalSize 4 1 1
OpExecutionMode %main DerivativeGroupLinearNV
OpDecorate %id BuiltIn LocalInvocationIndex
OpDecorate %words ArrayStride 4
OpDecorate %block Block
OpMemberDecorate %block 0 Offset 0
OpDecorate %uniform0 SpecId 0
OpDecorate %uniform1 SpecId 1
DECORATIONS
%void = OpTypeVoid
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%float = OpTypeFloat 32
%v2float = OpTypeVector %float 2
%v4uint = OpTypeVector %uint 4
%n0 = OpConstant %uint 0
%n1 = OpConstant %uint 1
%n2 = OpConstant %uint 2
%n3 = OpConstant %uint 3
%n4 = OpConstant %uint 4
%n31 = OpConstant %uint 31
%bits_of_one = OpConstant %uint 0x3f800000
%level = OpConstant %float 0
%uniform0 = OpSpecConstant %uint 0
%uniform1 = OpSpecConstant %uint 0
%image = OpTypeImage %uint 2D 0 0 0 1 Unknown
%sampler = OpTypeSampler
%combined = OpTypeSampledImage %image
%words = OpTypeArray %uint %n4
%block = OpTypeStruct %words
%blocks = OpTypeArray %block %n2
%buffer = OpTypePointer StorageBuffer %block
%to_blocks = OpTypePointer StorageBuffer %blocks
%to_word = OpTypePointer StorageBuffer %uint
%image_list = OpTypeArray %image %n3
%material = OpTypeStruct %image %uint %sampler %buffer
%materials = OpTypeArray %material %n2
%bound_image = OpTypePointer UniformConstant %image
%bound_image_list = OpTypePointer UniformConstant %image_list
%bound_sampler = OpTypePointer UniformConstant %sampler
%local_uint = OpTypePointer Function %uint
%local_image = OpTypePointer Function %image
%local_sampler = OpTypePointer Function %sampler
%local_buffer = OpTypePointer Function %buffer
%local_image_list = OpTypePointer Function %image_list
%local_material = OpTypePointer Function %material
%local_materials = OpTypePointer Function %materials
%to_input = OpTypePointer Input %uint
%id = OpVariable %to_input Input
%buffer0 = OpVariable %buffer StorageBuffer
%buffer1 = OpVariable %buffer StorageBuffer
%buffers = OpVariable %to_blocks StorageBuffer
%results = OpVariable %buffer StorageBuffer
%image0 = OpVariable %bound_image UniformConstant
%image1 = OpVariable %bound_image UniformConstant
%image2 = OpVariable %bound_image UniformConstant
%images = OpVariable %bound_image_list UniformConstant
%sampler0 = OpVariable %bound_sampler UniformConstant
%sampler1 = OpVariable %bound_sampler UniformConstant
%pick_type = OpTypeFunction %image %bool %image %image
%main_type = OpTypeFunction %void
%pick = OpFunction %image None %pick_type
%wants_first = OpFunctionParameter %bool
%first = OpFunctionParameter %image
%second = OpFunctionParameter %image
%pick_start = OpLabel
OpSelectionMerge %pick_second None
OpBranchConditional %wants_first %pick_first %pick_second
%pick_first = OpLabel
OpReturnValue %first
%pick_second = OpLabel
OpReturnValue %second
OpFunctionEnd
%main = OpFunction %void None %main_type
%start = OpLabel
%hash = OpVariable %local_uint Function %n0
%counter0 = OpVariable %local_uint Function %n0
%counter1 = OpVariable %local_uint Function %n0
%counter2 = OpVariable %local_uint Function %n0
%my_image0 = OpVariable %local_image Function
%my_image1 = OpVariable %local_image Function
%my_sampler = OpVariable %local_sampler Function
%my_buffer = OpVariable %local_buffer Function
%my_images = OpVariable %local_image_list Function
%my_materials = OpVariable %local_materials Function
%lane = OpLoad %uint %id
%u_bits = OpIAdd %uint %lane %bits_of_one
%u = OpBitcast %float %u_bits
%uv = OpCompositeConstruct %v2float %u %u
"#;

const BINDINGS: [(&str, u32); 10] = [
    ("buffer0", 0),
    ("buffer1", 1),
    ("buffers", 2),
    ("results", 4),
    ("image0", 5),
    ("image1", 6),
    ("image2", 7),
    ("images", 8),
    ("sampler0", 9),
    ("sampler1", 10),
];
const KINDS: [&str; 3] = ["image", "sampler", "buffer"];
const MAX_DEPTH: usize = 3;

struct Writer<'a> {
    random: &'a mut Rng,
    code: String,
    decorations: String,
    next_id: u32,
    /// Whether any number may differ between invocations.
    varies: bool,
    /// Whether a branch around this place may have split the quad.
    is_split: bool,
    depth: usize,
}

pub fn shader(random: &mut Rng) -> String {
    let varies = random.u32(..4) > 0;
    let mut writer = Writer {
        random,
        code: String::new(),
        decorations: String::new(),
        next_id: 0,
        varies,
        is_split: false,
        depth: 0,
    };
    for (name, binding) in BINDINGS {
        writeln!(writer.decorations, "OpDecorate %{name} DescriptorSet 0\nOpDecorate %{name} Binding {binding}")
            .unwrap();
    }
    writer.fill_locals();
    (0..6).for_each(|_| writer.statement());
    writer.sample();
    writer.update_buffer();
    let (hash, place) = (writer.value("Load %uint %hash"), writer.value("AccessChain %to_word %results %n0 %lane"));
    writer.line(&format!("OpStore {place} {hash}\nOpReturn\nOpFunctionEnd"));
    DECLARATIONS.replace("DECORATIONS", &writer.decorations) + &writer.code
}

impl Writer<'_> {
    fn line(&mut self, line: &str) {
        writeln!(self.code, "{line}").unwrap();
    }

    fn fresh(&mut self) -> String {
        self.next_id += 1;
        format!("%v{}", self.next_id)
    }

    fn value(&mut self, inst: &str) -> String {
        let id = self.fresh();
        self.line(&format!("{id} = Op{inst}"));
        id
    }

    fn non_uniform(&mut self, inst: &str) -> String {
        let id = self.value(inst);
        writeln!(self.decorations, "OpDecorate {id} NonUniform").unwrap();
        id
    }

    /// A number below `limit`, and whether invocations may disagree on it.
    fn number(&mut self, limit: u32) -> (String, bool) {
        let (base, varies) = match self.random.u32(..if self.varies { 6 } else { 4 }) {
            0 => return (format!("%n{}", self.random.u32(..limit)), false),
            1 | 2 => (format!("%uniform{}", self.random.u32(..2)), false),
            3 => (self.value(&format!("Load %uint %counter{}", self.depth.saturating_sub(1))), self.varies),
            _ => ("%lane".into(), true),
        };
        let shift = self.random.u32(..3);
        let sum = self.value(&format!("IAdd %uint {base} %n{shift}"));
        (self.value(&format!("UMod %uint {sum} %n{limit}")), varies)
    }

    fn condition(&mut self) -> (String, bool) {
        let (number, varies) = self.number(2);
        (self.value(&format!("IEqual %bool {number} %n0")), varies)
    }

    /// A resource that is not chosen, unless by an index into descriptors.
    fn bound(&mut self, kind: &str) -> String {
        let which = self.random.u32(..4);
        match (kind, which) {
            ("image", 3) => {
                let index = self.number(3).0;
                let pointer = self.non_uniform(&format!("AccessChain %bound_image %images {index}"));
                self.non_uniform(&format!("Load %image {pointer}"))
            }
            ("buffer", 3) => {
                let index = self.number(2).0;
                self.non_uniform(&format!("AccessChain %buffer %buffers {index}"))
            }
            ("image", _) => self.value(&format!("Load %image %image{which}")),
            ("buffer", _) => format!("%buffer{}", which % 2),
            _ => self.value(&format!("Load %sampler %sampler{}", which % 2)),
        }
    }

    /// A pointer to a local that holds this kind.
    fn place(&mut self, kind: &str) -> String {
        let (index, member) = (self.number(2).0, [("image", 0), ("uint", 1), ("sampler", 2), ("buffer", 3)]);
        let member = member.into_iter().find(|member| member.0 == kind).unwrap().1;
        match (kind, self.random.u32(..4)) {
            ("uint", _) | (_, 0) => self.value(&format!("AccessChain %local_{kind} %my_materials {index} %n{member}")),
            ("image", 1) => {
                let index = self.number(3).0;
                self.value(&format!("AccessChain %local_image %my_images {index}"))
            }
            ("image", which) => format!("%my_image{}", which % 2),
            _ => format!("%my_{kind}"),
        }
    }

    fn resource(&mut self, kind: &str) -> String {
        match self.random.u32(..8) {
            0 | 1 => self.bound(kind),
            2 if kind != "sampler" => {
                let (condition, first, second) = (self.condition().0, self.resource(kind), self.bound(kind));
                let how = if kind == "image" { "FunctionCall %image %pick" } else { "Select %buffer" };
                self.value(&format!("{how} {condition} {first} {second}"))
            }
            _ => {
                let place = self.place(kind);
                self.value(&format!("Load %{kind} {place}"))
            }
        }
    }

    fn fill_locals(&mut self) {
        for (local, kind) in [("image0", "image"), ("image1", "image"), ("sampler", "sampler"), ("buffer", "buffer")] {
            let resource = self.bound(kind);
            self.line(&format!("OpStore %my_{local} {resource}"));
        }
        let images = match self.random.bool() {
            true => "Load %image_list %images".into(),
            false => format!("CompositeConstruct %image_list {}", [(); 3].map(|()| self.bound("image")).join(" ")),
        };
        let images = self.value(&images);
        let [first, second] = [1, 2].map(|number| {
            let [image, sampler, buffer] = KINDS.map(|kind| self.bound(kind));
            self.value(&format!("CompositeConstruct %material {image} %n{number} {sampler} {buffer}"))
        });
        let materials = self.value(&format!("CompositeConstruct %materials {first} {second}"));
        self.line(&format!("OpStore %my_images {images}\nOpStore %my_materials {materials}"));
    }

    fn record(&mut self, word: &str) {
        let old = self.value("Load %uint %hash");
        let scaled = self.value(&format!("IMul %uint {old} %n31"));
        let new = self.value(&format!("IAdd %uint {scaled} {word}"));
        self.line(&format!("OpStore %hash {new}"));
    }

    fn sample(&mut self) {
        let (image, sampler) = (self.resource("image"), self.resource("sampler"));
        let both = self.value(&format!("SampledImage %combined {image} {sampler}"));
        let texel = self.value(&match self.is_split {
            true => format!("ImageSampleExplicitLod %v4uint {both} %uv Lod %level"),
            false => format!("ImageSampleImplicitLod %v4uint {both} %uv"),
        });
        let word = self.value(&format!("CompositeExtract %uint {texel} 0"));
        self.record(&word);
    }

    /// Each invocation has a word of its own in each buffer.
    fn update_buffer(&mut self) {
        let buffer = self.resource("buffer");
        let word = self.non_uniform(&format!("AccessChain %to_word {buffer} %n0 %lane"));
        let old = self.value(&format!("AtomicIAdd %uint {word} %n1 %n0 %n31"));
        if self.random.bool() {
            let hash = self.value("Load %uint %hash");
            self.line(&format!("OpStore {word} {hash}"));
        }
        self.record(&old);
    }

    fn statement(&mut self) {
        match self.random.u32(..if self.depth < MAX_DEPTH { 12 } else { 9 }) {
            0..=3 => {
                let kind = self.random.choice(["image", "image", "sampler", "buffer"]).unwrap();
                let (resource, place) = (self.resource(kind), self.place(kind));
                self.line(&format!("OpStore {place} {resource}"));
            }
            4 | 5 => self.sample(),
            6 => self.update_buffer(),
            7 => {
                let place = self.place("uint");
                let word = self.value(&format!("Load %uint {place}"));
                self.record(&word);
            }
            8 => {
                let [from, to] = [(); 2].map(|()| {
                    let index = self.number(2).0;
                    self.value(&format!("AccessChain %local_material %my_materials {index}"))
                });
                let material = self.value(&format!("Load %material {from}"));
                self.line(&format!("OpStore {to} {material}"));
            }
            9 => {
                let ((condition, varies), [then, merge]) = (self.condition(), [(); 2].map(|()| self.fresh()));
                self.line(&format!("OpSelectionMerge {merge} None\nOpBranchConditional {condition} {then} {merge}"));
                self.arms(&[then], &merge, varies);
            }
            10 => {
                let ((selector, varies), [a, b, c, merge]) = (self.number(3), [(); 4].map(|()| self.fresh()));
                self.line(&format!("OpSelectionMerge {merge} None\nOpSwitch {selector} {a} 0 {b} 1 {c}"));
                self.arms(&[a, b, c], &merge, varies);
            }
            _ => self.repeat(),
        }
    }

    fn repeat(&mut self) {
        let ((trips, varies), [header, body, latch, merge]) = (self.number(4), [(); 4].map(|()| self.fresh()));
        let (counter, hint) = (format!("%counter{}", self.depth), self.random.choice(["None", "DontUnroll"]).unwrap());
        self.line(&format!("OpStore {counter} %n0\nOpBranch {header}\n{header} = OpLabel"));
        let count = self.value(&format!("Load %uint {counter}"));
        let goes_on = self.value(&format!("ULessThanEqual %bool {count} {trips}"));
        self.line(&format!("OpLoopMerge {merge} {latch} {hint}\nOpBranchConditional {goes_on} {body} {merge}"));
        self.arms(&[body], &latch, varies);
        let next = self.value(&format!("IAdd %uint {count} %n1"));
        self.line(&format!("OpStore {counter} {next}\nOpBranch {header}\n{merge} = OpLabel"));
    }

    /// Fills each block, and starts the one that they all lead to.
    fn arms(&mut self, blocks: &[String], end: &str, varies: bool) {
        let was_split = self.is_split;
        (self.is_split, self.depth) = (was_split || varies, self.depth + 1);
        for block in blocks {
            self.line(&format!("{block} = OpLabel"));
            (0..self.random.u32(1..4)).for_each(|_| self.statement());
            self.line(&format!("OpBranch {end}"));
        }
        (self.is_split, self.depth) = (was_split, self.depth - 1);
        self.line(&format!("{end} = OpLabel"));
    }
}
