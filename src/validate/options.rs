//! What a client can relax or limit.

/// The specification's universal limits. A device may allow more.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Members of one struct.
    pub struct_members: u32,
    /// Structs inside structs.
    pub struct_depth: u32,
    /// Variables of one function.
    pub local_variables: u32,
    /// Variables outside functions.
    pub global_variables: u32,
    /// Cases of one `OpSwitch`.
    pub switch_branches: u32,
    /// Parameters of one function.
    pub function_args: u32,
    /// Constructs inside constructs.
    pub control_flow_nesting_depth: u32,
    /// Indexes of one access chain.
    pub access_chain_indexes: u32,
    /// The header's id bound.
    pub id_bound: u32,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            struct_members: 16383,
            struct_depth: 255,
            local_variables: 524_287,
            global_variables: 65535,
            switch_branches: 16383,
            function_args: 255,
            control_flow_nesting_depth: 1023,
            access_chain_indexes: 255,
            id_bound: 0x3F_FFFF,
        }
    }
}

/// A device's size and alignment in bytes for one kind of descriptor in a heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DescriptorLayout {
    /// Bytes that one descriptor takes.
    pub size: u32,
    /// Bytes that its offset is a multiple of.
    pub alignment: u32,
}

/// Rules to relax, to match a device's features or a front end's raw output. The default relaxes none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ValidatorOptions {
    /// The universal limits.
    pub limits: Limits,
    /// A store may put a struct into a different struct type of the same layout.
    pub relax_struct_store: bool,
    /// Logical pointers may be kept in variables and returned.
    pub relax_logical_pointer: bool,
    /// Allows what legalization removes from an HLSL front end's output.
    pub before_hlsl_legalization: bool,
    /// `VK_KHR_relaxed_block_layout`.
    pub relax_block_layout: bool,
    /// `VK_KHR_uniform_buffer_standard_layout`.
    pub uniform_buffer_standard_layout: bool,
    /// `VK_EXT_scalar_block_layout`.
    pub scalar_block_layout: bool,
    /// Scalar layout for blocks in `Workgroup` memory.
    pub workgroup_scalar_block_layout: bool,
    /// Checks no offset or stride in a block.
    pub skip_block_layout: bool,
    /// Allows `LocalSizeId` where the environment does not.
    pub allow_local_size_id: bool,
    /// Allows the `Offset` image operand on instructions other than gathers.
    pub allow_offset_texture_operand: bool,
    /// Allows bit-field instructions on widths other than 32 under Vulkan.
    pub allow_vulkan_32_bit_bitwise: bool,
    /// Messages show ids as numbers, not friendly names.
    pub raw_ids: bool,
    /// The layout of buffer descriptors, if known.
    pub buffer_descriptor: Option<DescriptorLayout>,
    /// The layout of image descriptors, if known.
    pub image_descriptor: Option<DescriptorLayout>,
    /// The layout of sampler descriptors, if known.
    pub sampler_descriptor: Option<DescriptorLayout>,
    /// The layout of tensor descriptors, if known.
    pub tensor_descriptor: Option<DescriptorLayout>,
}
