// Made-up vertices, buffers and textures for a set of shaders, and a draw with them.
//
// It is for lavapipe alone, where all memory can be mapped and an image is plain texels in any layout.

#pragma once

#include "device.hpp"

// One render target, as words.
struct Target {
  bool is_float;
  Words words;
};
// The depth comes first.
using Picture = std::vector<Target>;

class Scene {
 public:
  // What each word of a target holds before the draw. As a float it is a plausible depth.
  static constexpr uint32_t kBackground = 0x3F012345;

  Scene(const Device& gpu, const Shaders& shaders, uint32_t seed) : gpu_(gpu), device_(gpu.device), numbers_(seed) {
    vkGetDeviceQueue(device_, 0, 0, &queue_);
    const VkCommandPoolCreateInfo pool_info{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
    VkCommandBufferAllocateInfo wanted{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO};
    wanted.commandBufferCount = 1;
    MUST(vkCreateCommandPool(device_, &pool_info, nullptr, &wanted.commandPool));
    MUST(vkAllocateCommandBuffers(device_, &wanted, &commands_));
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    MUST(vkBeginCommandBuffer(commands_, &begin));
    BindDescriptors();
    PushConstants(shaders);
    BindVertices(shaders.front());
    AddTarget(VK_FORMAT_D32_SFLOAT, depth_);
    for (const auto& [location, type] : shaders.back().Locations(spv::Output)) {
      colours_.resize(location + 1, {VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO});
      AddTarget(FormatOf(shaders.back().Innermost(type)), colours_.back());
    }
    has_meshes_ = shaders.front().model != spv::Vertex;
  }

  // A scene is drawn once, as shaders may write to it.
  Picture Draw(VkPipeline pipeline) {
    VkRenderingInfo pass{VK_STRUCTURE_TYPE_RENDERING_INFO, nullptr, 0, {{}, {kSide, kSide}}, 1};
    pass.colorAttachmentCount = colours_.size(), pass.pColorAttachments = colours_.data();
    pass.pDepthAttachment = &depth_;
    vkCmdBeginRendering(commands_, &pass);
    vkCmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
    if (has_meshes_) {
      PFN_vkCmdDrawMeshTasksEXT(gpu_.Find("vkCmdDrawMeshTasksEXT"))(commands_, 1, 1, 1);
    } else {
      vkCmdDraw(commands_, kVertices, 1, 0, 0);
    }
    vkCmdEndRendering(commands_);
    MUST(vkEndCommandBuffer(commands_));
    const VkSubmitInfo work{VK_STRUCTURE_TYPE_SUBMIT_INFO, nullptr, 0, nullptr, nullptr, 1, &commands_};
    MUST(vkQueueSubmit(queue_, 1, &work, VK_NULL_HANDLE));
    MUST(vkQueueWaitIdle(queue_));
    Picture picture;
    for (const auto& [is_float, memory] : targets_) picture.push_back({is_float, Words(memory.begin, memory.end)});
    return picture;
  }

 private:
  static constexpr uint32_t kVertices = 12, kBufferBytes = 1 << 16;

  struct Memory {
    VkDeviceMemory handle;
    uint32_t *begin, *end;
  };

  const Device& gpu_;
  VkDevice device_;
  Numbers numbers_;
  VkQueue queue_;
  VkCommandBuffer commands_;
  VkRenderingAttachmentInfo depth_;
  std::vector<VkRenderingAttachmentInfo> colours_;
  std::vector<std::pair<bool, Memory>> targets_;
  bool has_meshes_;

  static uint32_t Bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, 4);
    return bits;
  }

  Memory Allocate(VkDeviceSize bytes) {
    const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, bytes, 0};
    VkDeviceMemory memory;
    void* mapped;
    MUST(vkAllocateMemory(device_, &info, nullptr, &memory));
    MUST(vkMapMemory(device_, memory, 0, bytes, 0, &mapped));
    return {memory, static_cast<uint32_t*>(memset(mapped, 0, bytes)), static_cast<uint32_t*>(mapped) + bytes / 4};
  }

  std::pair<VkBuffer, Memory> NewBuffer() {
    const VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, kBufferBytes,
                                  VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                      VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    const Memory memory = Allocate(kBufferBytes);
    VkBuffer buffer;
    MUST(vkCreateBuffer(device_, &info, nullptr, &buffer));
    MUST(vkBindBufferMemory(device_, buffer, memory.handle, 0));
    return {buffer, memory};
  }

  void Fill(const Shader& shader, uint32_t type, void* begin, const void* end) {
    shader.Fill(type, static_cast<char*>(begin), static_cast<const char*>(end), numbers_, [&](uint32_t pointee) {
      const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                           BufferOf(shader, pointee)};
      return vkGetBufferDeviceAddress(device_, &info);
    });
  }

  VkBuffer BufferOf(const Shader& shader, uint32_t type) {
    const auto [buffer, memory] = NewBuffer();
    Fill(shader, type, memory.begin, memory.end);
    return buffer;
  }

  std::pair<VkImageView, Memory> NewImage(VkFormat format, VkImageViewType shape, VkSampleCountFlagBits samples,
                                          VkImageCreateFlags flags = 0) {
    const bool is_depth = format == VK_FORMAT_D32_SFLOAT, is_solid = shape == VK_IMAGE_VIEW_TYPE_3D;
    const uint32_t layers = is_solid || shape == VK_IMAGE_VIEW_TYPE_2D ? 1 : 6;
    VkImageCreateInfo info{VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO, nullptr, flags, is_solid ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D,
                           format, {kSide, kSide, is_solid ? 4u : 1u}, 1, layers, samples};
    if (layers == 6) info.flags |= VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT;
    info.usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT;
    info.usage |= is_depth ? VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT
                           : VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_STORAGE_BIT;
    VkImageViewCreateInfo seen{VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, nullptr, 0, VK_NULL_HANDLE, shape, format};
    seen.subresourceRange = {is_depth ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, layers};
    MUST(vkCreateImage(device_, &info, nullptr, &seen.image));
    VkMemoryRequirements needed;
    vkGetImageMemoryRequirements(device_, seen.image, &needed);
    const Memory memory = Allocate(needed.size);
    if (flags & VK_IMAGE_CREATE_SPARSE_BINDING_BIT) {
      const VkSparseMemoryBind all{0, needed.size, memory.handle};
      const VkSparseImageOpaqueMemoryBindInfo image{seen.image, 1, &all};
      VkBindSparseInfo binding{VK_STRUCTURE_TYPE_BIND_SPARSE_INFO};
      binding.imageOpaqueBindCount = 1, binding.pImageOpaqueBinds = &image;
      MUST(vkQueueBindSparse(queue_, 1, &binding, VK_NULL_HANDLE));
    } else {
      MUST(vkBindImageMemory(device_, seen.image, memory.handle, 0));
    }
    VkImageView view;
    MUST(vkCreateImageView(device_, &seen, nullptr, &view));
    return {view, memory};
  }

  void AddTarget(VkFormat format, VkRenderingAttachmentInfo& attachment) {
    const auto [view, memory] = NewImage(format, VK_IMAGE_VIEW_TYPE_2D, VK_SAMPLE_COUNT_1_BIT);
    std::fill(memory.begin, memory.end, kBackground);
    attachment = {VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO, nullptr, view, VK_IMAGE_LAYOUT_GENERAL};
    targets_.push_back({format == VK_FORMAT_D32_SFLOAT || format == VK_FORMAT_R32G32B32A32_SFLOAT, memory});
  }

  // For an image type, or a sampler's.
  VkDescriptorImageInfo NewTexture(const Shader& shader, const Type& type) {
    VkDescriptorImageInfo texture{VK_NULL_HANDLE, VK_NULL_HANDLE, VK_IMAGE_LAYOUT_GENERAL};
    VkSamplerCreateInfo sampling{VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO, nullptr, 0, VK_FILTER_LINEAR, VK_FILTER_LINEAR};
    if (type.op == spv::Image) {
      const Type& texel = shader.TypeOf(type.operands[0]);
      const uint32_t dim = type.operands[1], is_depth = type.operands[2] == 1, is_arrayed = type.operands[3];
      const VkImageViewType shape = dim == 2   ? VK_IMAGE_VIEW_TYPE_3D
                                    : dim == 3 ? (is_arrayed ? VK_IMAGE_VIEW_TYPE_CUBE_ARRAY : VK_IMAGE_VIEW_TYPE_CUBE)
                                               : (is_arrayed ? VK_IMAGE_VIEW_TYPE_2D_ARRAY : VK_IMAGE_VIEW_TYPE_2D);
      const VkFormat format = is_depth ? VK_FORMAT_D32_SFLOAT : texel.op == spv::Int ? VK_FORMAT_R32_UINT : FormatOf(texel);
      const VkSampleCountFlagBits samples = type.operands[4] ? VK_SAMPLE_COUNT_4_BIT : VK_SAMPLE_COUNT_1_BIT;
      const VkImageCreateFlags sparse = VK_IMAGE_CREATE_SPARSE_BINDING_BIT | VK_IMAGE_CREATE_SPARSE_RESIDENCY_BIT;
      const auto [view, memory] =
          NewImage(format, shape, samples, shader.capabilities.count(spv::SparseResidency) ? sparse : 0);
      // No integer is a valid index, so a list that a shader follows from here ends.
      std::generate(memory.begin, memory.end, [&] { return texel.op == spv::Int ? ~0u : Bits(numbers_.Between(0.3f, 1)); });
      texture.imageView = view, sampling.compareEnable = is_depth, sampling.compareOp = VK_COMPARE_OP_LESS;
    }
    MUST(vkCreateSampler(device_, &sampling, nullptr, &texture.sampler));
    return texture;
  }

  void BindDescriptors() {
    std::vector<VkDescriptorPoolSize> sizes;
    for (const auto& [slot, descriptor] : gpu_.descriptors) sizes.push_back({descriptor.kind, descriptor.count});
    std::vector<VkDescriptorSet> sets(gpu_.set_layouts.size());
    const VkDescriptorPoolCreateInfo pool{VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0,
                                          uint32_t(sets.size()), uint32_t(sizes.size()), sizes.data()};
    VkDescriptorSetAllocateInfo wanted{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr, VK_NULL_HANDLE,
                                       uint32_t(sets.size()), gpu_.set_layouts.data()};
    MUST(vkCreateDescriptorPool(device_, &pool, nullptr, &wanted.descriptorPool));
    MUST(vkAllocateDescriptorSets(device_, &wanted, sets.data()));
    for (const auto& [slot, descriptor] : gpu_.descriptors) {
      const Type& type = descriptor.shader->TypeOf(descriptor.type);
      for (uint32_t element = 0; element < descriptor.count; ++element) {
        VkDescriptorImageInfo texture{};
        VkDescriptorBufferInfo buffer{VK_NULL_HANDLE, 0, kBufferBytes};
        // Every ray misses.
        const VkAccelerationStructureKHR none = VK_NULL_HANDLE;
        const VkWriteDescriptorSetAccelerationStructureKHR geometry{
            VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_ACCELERATION_STRUCTURE_KHR, nullptr, 1, &none};
        if (type.op == spv::Struct) buffer.buffer = BufferOf(*descriptor.shader, descriptor.type);
        if (type.op == spv::Image || type.op == spv::Sampler) texture = NewTexture(*descriptor.shader, type);
        const VkWriteDescriptorSet write{VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, &geometry, sets[slot.first],
                                         slot.second, element, 1, descriptor.kind, &texture, &buffer};
        vkUpdateDescriptorSets(device_, 1, &write, 0, nullptr);
      }
    }
    vkCmdBindDescriptorSets(commands_, VK_PIPELINE_BIND_POINT_GRAPHICS, gpu_.layout, 0, sets.size(), sets.data(), 0,
                            nullptr);
  }

  void PushConstants(const Shaders& shaders) {
    char bytes[256] = {};
    // The first stage has the last word, as it places the triangles.
    for (auto shader = shaders.rbegin(); shader != shaders.rend(); ++shader) {
      for (const Variable& variable : shader->variables) {
        if (variable.storage == spv::PushConstant) Fill(*shader, variable.type, bytes, std::end(bytes));
      }
    }
    vkCmdPushConstants(commands_, gpu_.layout, VK_SHADER_STAGE_ALL, 0, sizeof bytes, bytes);
  }

  void BindVertices(const Shader& shader) {
    for (const auto& [location, type] : shader.Locations(spv::Input)) {
      const auto [buffer, memory] = NewBuffer();
      for (uint32_t at = 0; at < 4 * kVertices; ++at) {
        const float value = at % 4 == 3 ? numbers_.Between(0.8f, 1.2f) : numbers_.Between(-1, 1);
        memory.begin[at] = shader.Innermost(type).op == spv::Float ? Bits(value) : numbers_.Small();
      }
      const VkDeviceSize start = 0;
      vkCmdBindVertexBuffers(commands_, location, 1, &buffer, &start);
    }
  }
};
