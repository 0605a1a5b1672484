//! Vulkan's rules on offsets and strides: "Offset and Stride Assignment" in its specification.

use rustc_hash::FxHashSet;

use crate::validate::DescriptorLayout;
use crate::validate::prelude::*;

/// The three alignments that the specification defines.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Rules {
    Scalar,
    Base,
    Extended,
}

/// How a struct's member lays out the matrix, or the array of matrices, that it is.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct MatrixLayout {
    /// 0 if there is none.
    stride: u32,
    is_row_major: bool,
    has_order: bool,
}

/// A type's size, and its alignment under each of [`Rules`].
#[derive(Clone, Copy, Default)]
struct Extent {
    /// Up to its last byte. 0 where it is only known later.
    size: u64,
    alignments: [u32; 3],
    /// The matrix that it is, or is made of through arrays alone. Only a member can complete such a type's extent:
    /// until then `size` reaches to the start of the last matrix.
    matrix: Id,
}

impl Extent {
    fn uniform(size: u32, alignment: u32) -> Extent {
        Extent { size: size.into(), alignments: [alignment; 3], matrix: 0 }
    }

    fn vector(component_width: u32, count: u32) -> Extent {
        let scalar = component_width.div_ceil(8);
        let base = scalar * count.clamp(1, 4).next_power_of_two();
        Extent { size: u64::from(scalar) * u64::from(count), alignments: [scalar, base, base], matrix: 0 }
    }

    /// As an array or a struct, whose extended alignment is a multiple of 16.
    fn rounded(mut self) -> Extent {
        let extended = &mut self.alignments[Rules::Extended as usize];
        *extended = extended.checked_next_multiple_of(16).unwrap_or(*extended);
        self
    }

    fn alignment(&self, rules: Rules) -> u64 {
        self.alignments[rules as usize].max(1).into()
    }
}

#[derive(Clone, Copy)]
struct Member {
    index: u32,
    ty: Id,
    has_offset: bool,
    /// Unknown if a specialization constant gives it.
    offset: Option<u64>,
    matrix: MatrixLayout,
}

/// A type at a place. Only the place within 16 bytes matters, for vectors that straddle.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Placed {
    ty: Id,
    rules: Rules,
    phase: u8,
    matrix: MatrixLayout,
}

impl Placed {
    fn part(self, ty: Id, offset: u64, matrix: MatrixLayout) -> Placed {
        let phase = if self.rules == Rules::Scalar { 0 } else { (self.phase + (offset % 16) as u8) % 16 };
        Placed { ty, phase, matrix, ..self }
    }
}

/// Where a type is used, for messages.
#[derive(Clone, Copy)]
struct Context<'v> {
    user: &'v Inst,
    storage: u32,
    rules: Rules,
}

impl std::fmt::Display for Context<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (rules, relief) = match (self.rules, self.storage) {
            (Rules::Scalar, _) => ("scalar", ""),
            (Rules::Extended, _) => {
                ("std140", "; --uniform-buffer-standard-layout and --scalar-block-layout ask for less")
            }
            (Rules::Base, StorageClass::Workgroup) => ("std430", "; --workgroup-scalar-block-layout asks for less"),
            (Rules::Base, _) => ("std430", "; --scalar-block-layout asks for less"),
        };
        match self.user.result {
            0 => write!(f, "(an {}", self.user.op)?,
            id => write!(f, "(%{id}")?,
        }
        write!(f, " uses it in {} memory, under the {rules} rules{relief})", Kind::StorageClass.name_of(self.storage))
    }
}

pub struct Layouts<'v> {
    v: &'v Validator<'v>,
    extents: TypeTable<'v, Extent>,

    checked: FxHashSet<Placed>,
    work: Vec<Placed>,
    members: Vec<Member>,
}

impl<'v> Layouts<'v> {
    pub fn new(v: &'v Validator<'v>) -> Self {
        Layouts {
            v,
            extents: TypeTable::new(v, |ty, table| extent(v, ty, table)),

            checked: FxHashSet::default(),
            work: Vec::new(),
            members: Vec::new(),
        }
    }

    /// Checks `ty` and everything in it, as `user` finds it in memory of this storage class.
    pub fn check(&mut self, ty: &Type, storage: u32, user: &Inst) -> Result<()> {
        let (v, options) = (self.v, self.v.options);
        let rules = match storage {
            StorageClass::Workgroup if options.workgroup_scalar_block_layout => Rules::Scalar,
            StorageClass::Workgroup => Rules::Base,
            _ if options.scalar_block_layout => Rules::Scalar,
            StorageClass::Uniform
                if !options.uniform_buffer_standard_layout && !v.has_decoration(ty.id, Decoration::BufferBlock) =>
            {
                Rules::Extended
            }
            _ => Rules::Base,
        };
        let context = Context { user, storage, rules };
        let mut outcome = Ok(());
        self.work.push(Placed { ty: ty.id, rules, phase: 0, matrix: MatrixLayout::default() });
        while let Some(placed) = self.work.pop() {
            let (ty, before) = (v.ty(placed.ty), self.work.len());
            let own = match ty.op {
                Op::TypeMatrix => self.matrix(ty, placed, context),
                Op::TypeStruct if self.checked.insert(placed) => self.structure(ty, placed, context),
                Op::TypeArray | Op::TypeRuntimeArray if self.checked.insert(placed) => self.array(ty, placed, context),
                _ => Ok(()),
            };
            self.work[before..].reverse();
            // A fault inside an earlier member is the likely cause of this one, so those are still looked at.
            if own.is_err() {
                self.work.drain(..before);
                outcome = own;
            }
        }
        outcome
    }

    fn structure(&mut self, ty: &Type, placed: Placed, context: Context) -> Result<()> {
        let (v, id, rules) = (self.v, ty.id, placed.rules);
        let inst = v.def(id);
        self.members.clear();
        self.members.extend(members(v, id));
        for &Member { index, ty, has_offset, matrix, .. } in &self.members {
            require!(v, inst, has_offset, InvalidId, "member {index} of %{id} needs an Offset {context}");
            if self.extents.get(ty).matrix != 0 {
                require!(
                    v,
                    inst,
                    matrix.has_order && matrix.stride != 0,
                    InvalidId,
                    "member {index} of %{id} holds a matrix, so it needs a MatrixStride above 0, and RowMajor or ColMajor {context}"
                );
            }
        }
        self.members.sort_by_key(|member| member.offset);
        let mut free = 0;
        for (at, &Member { index, ty, offset, matrix, .. }) in self.members.iter().enumerate() {
            // What a specialization constant places is checked once it has its value.
            let Some(offset) = offset else { continue };

            let (ty, extent) = (v.ty(ty), as_member(v, ty, self.extents.get(ty), matrix));
            let may_straddle = ty.is_vector() && is_relaxed(v) && rules != Rules::Scalar;
            let alignment = extent.alignment(rules);
            require!(
                v,
                inst,
                offset % alignment == 0,
                InvalidId[descriptor(v, ty).1],
                "member {index} of %{id} is at offset {offset}, but must be at a multiple of {alignment} {context}"
            );
            require!(
                v,
                inst,
                ty.op != Op::TypeRuntimeArray || at + 1 == self.members.len(),
                InvalidId["OpTypeRuntimeArray-04680"],
                "member {index} of %{id} is a runtime array, so no member can lie after it {context}"
            );
            let phase = (u64::from(placed.phase) + offset % 16) % 16;
            require!(
                v,
                inst,
                !may_straddle || phase == 0 || phase + extent.size <= 16,
                InvalidId,
                "member {index} of %{id} is a vector of {} bytes that starts {phase} bytes into a 16-byte unit, \
                 and so straddles the next {context}",
                extent.size
            );
            require!(
                v,
                inst,
                offset >= free,
                InvalidId,
                "member {index} of %{id} is at offset {offset}, but the member before it takes the bytes up to {free} {context}"
            );
            self.work.push(placed.part(ty.id, offset, matrix));
            free = offset.saturating_add(extent.size);
            if rules != Rules::Scalar && (ty.is_struct() || ty.is_array()) {
                free = free.checked_next_multiple_of(alignment).unwrap_or(free);
            }
        }
        Ok(())
    }

    fn array(&mut self, ty: &Type, placed: Placed, context: Context) -> Result<()> {
        let (v, id) = (self.v, ty.id);
        let inst = v.def(id);
        let stated = v.array_stride(id);
        require!(
            v,
            inst,
            stated.is_some() || v.is_block(ty.element),
            InvalidId,
            "%{id} needs an ArrayStride {context}"
        );
        let Some(stride) = stated.and_then(|stated| bytes(v, stated)) else {
            self.work.push(placed.part(ty.element, 0, placed.matrix));
            return Ok(());
        };
        let element = complete(v, self.extents.get(ty.element), placed.matrix);
        let alignment = element.rounded().alignment(placed.rules);
        require!(
            v,
            inst,
            stride != 0 && stride % alignment == 0,
            InvalidId,
            "%{id} has a stride of {stride}, but needs a positive multiple of {alignment} {context}"
        );
        require!(
            v,
            inst,
            stride >= element.size,
            InvalidId,
            "%{id} has a stride of {stride}, but each element takes {} bytes {context}",
            element.size
        );
        let distinct =
            if stride % 16 == 0 || placed.rules == Rules::Scalar { 1 } else { u64::from(ty.count).clamp(1, 16) };
        self.work.extend((0..distinct).map(|n| placed.part(ty.element, n * (stride % 16), placed.matrix)));
        Ok(())
    }

    fn matrix(&self, ty: &Type, placed: Placed, context: Context) -> Result<()> {
        let (v, id, stride) = (self.v, ty.id, u64::from(placed.matrix.stride));
        // A pointer can lead past the member that gives the stride.
        if stride == 0 {
            return Ok(());
        }
        let line = matrix_line(v, ty, placed.matrix);
        let alignment = line.rounded().alignment(placed.rules);
        require!(
            v,
            v.def(id),
            stride % alignment == 0,
            InvalidId,
            "%{id} is given a MatrixStride of {stride}, but needs a multiple of {alignment} {context}"
        );
        require!(
            v,
            v.def(id),
            stride >= line.size,
            InvalidId,
            "%{id} is given a MatrixStride of {stride}, but each of its vectors takes {} bytes {context}",
            line.size
        );
        Ok(())
    }
}

/// A struct's members, in their order.
fn members<'v>(v: &'v Validator, id: Id) -> impl Iterator<Item = Member> + 'v {
    // Not a `Peekable`: optimized, it tests the payload of an empty slot, which Valgrind reports in a client's runs.
    let all = v.decorations(id);
    let mut rest = &all[all.partition_point(|d| d.member.is_none())..];
    (0..).zip(v.members(id)).map(move |(index, &ty)| {
        let mut member = Member { index, ty, has_offset: false, offset: None, matrix: MatrixLayout::default() };
        while let [d, later @ ..] = rest
            && d.member == Some(index)
        {
            rest = later;
            match d.kind {
                Decoration::Offset | Decoration::OffsetIdEXT => {
                    (member.has_offset, member.offset) = (true, bytes(v, d))
                }
                Decoration::MatrixStride => member.matrix.stride = d.value(),
                Decoration::RowMajor => (member.matrix.has_order, member.matrix.is_row_major) = (true, true),
                Decoration::ColMajor => member.matrix.has_order = true,
                _ => {}
            }
        }
        member
    })
}

/// The offset or the stride that a decoration gives, unless it is only known later.
fn bytes(v: &Validator, decoration: &Decorated) -> Option<u64> {
    let value = decoration.value();
    match decoration.kind {
        Decoration::Offset | Decoration::ArrayStride => Some(value.into()),
        _ if v.op_of(value) == Op::ConstantSizeOfEXT => {
            descriptor(v, v.ty(v.def_args(value)[0])).0.map(|layout| layout.size.into())
        }
        _ => v.const_u64(value),
    }
}

/// A descriptor's layout where it is known, and the VUID of its alignment.
fn descriptor(v: &Validator, ty: &Type) -> (Option<DescriptorLayout>, &'static str) {
    let options = v.options;
    let bindless = || {
        let mode = v
            .has(Capability::BindlessTextureNV)
            .then(|| v.global_insts().iter().find(|inst| inst.op == Op::SamplerImageAddressingModeNV));
        mode.flatten().map(|mode| v.arg(mode, 0) / 8).map(|size| DescriptorLayout { size, alignment: size })
    };
    match ty.op {
        Op::TypeSampler => (bindless().or(options.sampler_descriptor), "RuntimeSpirv-samplerDescriptorAlignment-11476"),
        Op::TypeImage | Op::TypeSampledImage => {
            (bindless().or(options.image_descriptor), "RuntimeSpirv-imageDescriptorAlignment-11477")
        }
        Op::TypeBufferEXT => (options.buffer_descriptor, "RuntimeSpirv-bufferDescriptorAlignment-11478"),
        Op::TypeAccelerationStructureKHR => (options.buffer_descriptor, "RuntimeSpirv-bufferDescriptorAlignment-11479"),
        Op::TypeTensorARM => (options.tensor_descriptor, "RuntimeSpirv-tensorDescriptorAlignment-11480"),
        _ => (None, ""),
    }
}

fn extent(v: &Validator, ty: &Type, table: &TypeTable<Extent>) -> Extent {
    // A pointer may be declared after the struct that holds it.
    let of = |id| if v.ty(id).is_pointer() { Extent::uniform(8, 8) } else { table.get(id) };
    match ty.op {
        Op::TypeInt | Op::TypeFloat | Op::TypeVector | Op::TypeVectorIdEXT => Extent::vector(ty.width, ty.count),
        Op::TypePointer | Op::TypeUntypedPointerKHR => of(ty.id),
        Op::TypeMatrix => Extent { matrix: ty.id, ..Extent::default() },
        Op::TypeArray | Op::TypeRuntimeArray => {
            let element = of(ty.element).rounded();
            let stride = v.array_stride(ty.id).and_then(|stated| bytes(v, stated)).unwrap_or(0);
            let size = ty
                .count
                .checked_sub(1)
                .map_or(0, |last| stride.saturating_mul(last.into()).saturating_add(element.size));
            Extent { size, ..element }
        }
        Op::TypeStruct => members(v, ty.id).fold(Extent::default(), |whole, member| {
            let part = as_member(v, member.ty, of(member.ty), member.matrix).rounded();
            Extent {
                size: whole.size.max(member.offset.unwrap_or(0).saturating_add(part.size)),
                alignments: std::array::from_fn(|n| whole.alignments[n].max(part.alignments[n])),
                matrix: 0,
            }
        }),
        _ => descriptor(v, ty).0.map_or(Extent::default(), |layout| Extent::uniform(layout.size, layout.alignment)),
    }
}

/// The row or the column that is contiguous.
fn matrix_line(v: &Validator, matrix: &Type, layout: MatrixLayout) -> Extent {
    Extent::vector(matrix.width, if layout.is_row_major { matrix.count } else { v.ty(matrix.element).count })
}

/// Whether a member that is a vector may sit at any multiple of its scalar, as long as it does not straddle.
fn is_relaxed(v: &Validator) -> bool {
    v.options.relax_block_layout || v.env.api_version() >= (1, 1)
}

fn as_member(v: &Validator, ty: Id, extent: Extent, layout: MatrixLayout) -> Extent {
    if v.ty(ty).is_vector() && is_relaxed(v) {
        return Extent { alignments: [extent.alignments[Rules::Scalar as usize]; 3], ..extent };
    }
    complete(v, extent, layout)
}

/// Adds what a member says about the matrices in its type.
fn complete(v: &Validator, extent: Extent, layout: MatrixLayout) -> Extent {
    if extent.matrix == 0 || layout.stride == 0 {
        return extent;
    }
    let (matrix, stride) = (v.ty(extent.matrix), u64::from(layout.stride));
    let line = matrix_line(v, matrix, layout);
    let size = match layout.is_row_major {
        true => line.size.saturating_add(stride * u64::from(v.ty(matrix.element).count.saturating_sub(1))),
        false => stride * u64::from(matrix.count),
    };
    Extent { size: extent.size.saturating_add(size), ..line.rounded() }
}
