//! Instructions with their operands by name.
//!
//! ```text
//! if let Some(Store { pointer, value, .. }) = Store::at(ir, inst) { … }   // by instruction
//! let base = Chain::of(ir, pointer)?.base;                                // by the id that it defines
//! ir.set(inst, Store::value, zero);                                       // the same names say what to change
//! ```
//!
//! A view is a copy: it does not borrow the module, and does not see later edits. A list that ends the operands is a
//! method, which reads the module again.

use super::{
    AddressingModel, Capability, Dim, ExecutionMode, Field, FunctionControl, Id, ImageFormat, Inst, Ir, Label,
    LoopControl, MemoryModel, SelectionControl, ShaderDebugInfo, StorageClass, Type, Value,
};
use crate::grammar::Op;

/// `Name(opcodes) [if test] [-> result: Sort] { operands } [[optional operands]] [list from place: Item]`
macro_rules! views {
    ($(
        $(#[$doc:meta])*
        $view:ident($ops:pat $(, $test:expr)?) $(-> $result:ident: $sort:ident)?
        { $($at:literal $name:ident: $ty:ty),* }
        $([$($optional_at:literal $optional:ident: $optional_ty:ty),*])?
        $(..$list_at:literal $list:ident: $item:ty)?;
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        #[allow(dead_code, reason = "a view names every operand, whether or not a pass reads it")]
        pub struct $view {
            pub inst: Inst,
            $(pub $result: $sort,)?
            $(pub $name: $ty,)*
            $($(pub $optional: Option<$optional_ty>,)*)?
        }

        #[allow(dead_code, reason = "as for the fields")]
        impl $view {
            $(pub const $name: Field<$ty> = Field::at($at);)*
            $($(pub const $optional: Field<$optional_ty> = Field::at($optional_at);)*)?

            /// `None` if the instruction is another.
            #[inline(always)]
            pub fn at(ir: &Ir, inst: Inst) -> Option<$view> {
                if !matches!(ir[inst].op, $ops) $(|| !($test)(ir, inst))? {
                    return None;
                }
                let _words = ir.words(inst);
                Some($view {
                    inst,
                    $($result: $sort(ir[inst].result),)?
                    $($name: ir.decode(*_words.get($at)?),)*
                    $($($optional: _words.get($optional_at).map(|&word| ir.decode(word)),)*)?
                })
            }

            /// `None` if another instruction defines the id.
            #[inline(always)]
            pub fn of(ir: &Ir, id: impl Into<Id>) -> Option<$view> {
                $view::at(ir, ir.def(id))
            }

            $(
                #[inline]
                pub fn $list(self, ir: &Ir) -> impl DoubleEndedIterator<Item = $item> + ExactSizeIterator + Clone {
                    ir.words_from(self.inst, $list_at).iter().map(|&word| ir.decode(word))
                }
            )?
        }
    )*};
}

fn is_debug(number: ShaderDebugInfo) -> impl Fn(&Ir, Inst) -> bool {
    move |ir, inst| ir.debug_op(inst) == Some(number)
}

views! {
    // Memory.
    Variable(Op::Variable) -> result: Value { 0 class: StorageClass } [1 initializer: Value];
    UntypedVariable(Op::UntypedVariableKHR) -> result: Value { 0 class: StorageClass }
        [1 data_type: Type, 2 initializer: Value];
    /// Typed or untyped.
    AnyVariable(Op::Variable | Op::UntypedVariableKHR) -> result: Value { 0 class: StorageClass };
    Load(Op::Load) -> result: Value { 0 pointer: Value };
    Store(Op::Store) { 0 pointer: Value, 1 value: Value };
    /// A load or a store.
    Access(Op::Load | Op::Store) { 0 pointer: Value };
    CopyMemory(Op::CopyMemory | Op::CopyMemorySized) { 0 target: Value, 1 source: Value };
    /// A plain or an in-bounds access chain, which mean the same.
    Chain(Op::AccessChain | Op::InBoundsAccessChain) -> result: Value { 0 base: Value } ..1 indexes: Value;
    /// A pointer into what `base` points to: a [`Chain`], or an `OpCopyObject`, which has no index.
    ChainOrCopy(Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject) -> result: Value { 0 base: Value }
        ..1 indexes: Value;
    /// A chain whose first index steps over whole pointees.
    PtrChain(Op::PtrAccessChain | Op::InBoundsPtrAccessChain) -> result: Value { 0 base: Value, 1 element: Value }
        ..2 indexes: Value;
    UntypedChain(Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR) -> result: Value
        { 0 base_type: Type, 1 base: Value } ..2 indexes: Value;
    UntypedPtrChain(Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR) -> result: Value
        { 0 base_type: Type, 1 base: Value, 2 element: Value } ..3 indexes: Value;

    // Values.
    CopyObject(Op::CopyObject) -> result: Value { 0 source: Value };
    CopyLogical(Op::CopyLogical) -> result: Value { 0 source: Value };
    Construct(Op::CompositeConstruct) -> result: Value {} ..0 parts: Value;
    Extract(Op::CompositeExtract) -> result: Value { 0 composite: Value } ..1 path: u32;
    Insert(Op::CompositeInsert) -> result: Value { 0 part: Value, 1 composite: Value } ..2 path: u32;
    Shuffle(Op::VectorShuffle) -> result: Value { 0 first: Value, 1 second: Value } ..2 lanes: u32;
    Select(Op::Select) -> result: Value { 0 condition: Value, 1 on_true: Value, 2 on_false: Value };
    /// Any instruction that has a type, and one id as its only operand.
    Unary(_, |ir: &Ir, inst| ir[inst].ty != 0 && matches!(ir.kinds(inst), [kind] if kind.is_id())) -> result: Value
        { 0 operand: Value };
    /// Any instruction but a phi that has a type, and two ids as its only operands.
    Binary(_, |ir: &Ir, inst| {
        ir[inst].ty != 0 && ir[inst].op != Op::Phi && matches!(ir.kinds(inst), [a, b] if a.is_id() && b.is_id())
    }) -> result: Value { 0 left: Value, 1 right: Value };
    /// The operands are ids in `GLSL.std.450` and the non-semantic sets. Other sets have literals too.
    Extended(Op::ExtInst | Op::ExtInstWithForwardRefsKHR) -> result: Value { 0 import: Id, 1 number: u32 }
        ..2 operands: Value;
    SampledImage(Op::SampledImage) -> result: Value { 0 image: Value, 1 sampler: Value };
    TexelPointer(Op::ImageTexelPointer) -> result: Value { 0 image: Value, 1 coordinate: Value, 2 sample: Value };

    // Functions and control flow.
    Function(Op::Function) -> result: Id { 0 control: FunctionControl, 1 signature: Type };
    Call(Op::FunctionCall) -> result: Value { 0 function: Id } ..1 arguments: Value;
    ReturnValue(Op::ReturnValue) { 0 value: Value };
    Branch(Op::Branch) { 0 target: Label };
    BranchIf(Op::BranchConditional) { 0 condition: Value, 1 on_true: Label, 2 on_false: Label };
    Switch(Op::Switch) { 0 selector: Value, 1 default: Label };
    /// A conditional branch or a switch.
    Choice(Op::BranchConditional | Op::Switch) { 0 selector: Value };
    SelectionMerge(Op::SelectionMerge) { 0 merge: Label, 1 control: SelectionControl };
    LoopMerge(Op::LoopMerge) { 0 merge: Label, 1 continue_target: Label, 2 control: LoopControl };
    /// Either merge instruction.
    Merge(Op::SelectionMerge | Op::LoopMerge) { 0 merge: Label };

    // Types.
    /// An integer or a float, of any encoding.
    NumberType(Op::TypeInt | Op::TypeFloat) -> result: Type { 0 width: u32 };
    VectorType(Op::TypeVector) -> result: Type { 0 component: Type, 1 count: u32 };
    MatrixType(Op::TypeMatrix) -> result: Type { 0 column: Type, 1 count: u32 };
    /// A runtime array has no length.
    ArrayType(Op::TypeArray | Op::TypeRuntimeArray) -> result: Type { 0 element: Type } [1 length: Value];
    StructType(Op::TypeStruct) -> result: Type {} ..0 members: Type;
    /// An untyped pointer has no pointee.
    PointerType(Op::TypePointer | Op::TypeUntypedPointerKHR) -> result: Type { 0 class: StorageClass } [1 pointee: Type];
    ForwardPointer(Op::TypeForwardPointer) { 0 pointer: Type, 1 class: StorageClass };
    FunctionType(Op::TypeFunction) -> result: Type { 0 returned: Type } ..1 parameters: Type;
    ImageType(Op::TypeImage) -> result: Type
        { 0 texel: Type, 1 dim: Dim, 2 depth: u32, 3 arrayed: u32, 4 multisampled: u32, 5 sampled: u32, 6 format: ImageFormat };
    SampledImageType(Op::TypeSampledImage) -> result: Type { 0 image: Type };

    // The preamble.
    DeclareCapability(Op::Capability) { 0 capability: Capability };
    Models(Op::MemoryModel) { 0 addressing: AddressingModel, 1 memory: MemoryModel };
    Mode(Op::ExecutionMode | Op::ExecutionModeId) { 0 function: Id, 1 mode: ExecutionMode };
    Line(Op::Line) { 0 file: Id, 1 line: u32, 2 column: u32 };

    // Debug information, of either set. A number is a word for `Ir::debug_number_at`.
    /// A `DebugValue` or a `DebugDeclare`: what a source variable, or the part of it at `indexes`, now is or lives in.
    DebugValue(Op::ExtInst | Op::ExtInstWithForwardRefsKHR, |ir: &Ir, inst| {
        matches!(ir.debug_op(inst), Some(ShaderDebugInfo::DebugValue | ShaderDebugInfo::DebugDeclare))
    }) { 0 import: Id, 2 variable: Id, 3 value: Value, 4 expression: Id } ..5 indexes: Value;
    DebugScope(Op::ExtInst, is_debug(ShaderDebugInfo::DebugScope)) { 0 import: Id, 2 scope: Id } [3 inlined_at: Id];
    DebugInlinedAt(Op::ExtInst | Op::ExtInstWithForwardRefsKHR, is_debug(ShaderDebugInfo::DebugInlinedAt)) -> result: Id
        { 0 import: Id, 2 line: u32, 3 scope: Id } [4 outer: Id];
}
