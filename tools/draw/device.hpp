// A Vulkan device that builds pipelines for one set of shaders and its optimized forms. Nothing is freed, as each set
// gets a process of its own.

#pragma once

#include <vulkan/vulkan.h>

#include <cstdio>
#include <cstdlib>

#include "shader.hpp"

// The side of every image, in texels.
constexpr uint32_t kSide = 32;

#define MUST(call) ((call) == VK_SUCCESS ? (void)0 : (fprintf(stderr, "failed: %s\n", #call), _Exit(1)))

// RGBA with 32 bits of a scalar type in each.
inline VkFormat FormatOf(const Type& scalar) {
  if (scalar.op == spv::Float) return VK_FORMAT_R32G32B32A32_SFLOAT;
  return scalar.operands[1] ? VK_FORMAT_R32G32B32A32_SINT : VK_FORMAT_R32G32B32A32_UINT;
}

enum class Linking { Whole, Separate };

struct Descriptor {
  const Shader* shader;
  uint32_t type, count;
  VkDescriptorType kind;
};

class Device {
 public:
  VkPhysicalDevice physical;
  VkDevice device;
  // By set and binding. These come from the shaders as they were given, so the optimized ones must still fit.
  std::map<std::pair<uint32_t, uint32_t>, Descriptor> descriptors;
  std::vector<VkDescriptorSetLayout> set_layouts;
  VkPipelineLayout layout;

  enum class Purpose { Drawing, Statistics };

  Device(VkInstance instance, const Shaders& shaders, Purpose purpose) : shaders_(shaders), purpose_(purpose) {
    Open(instance);
    for (const Shader& shader : shaders) {
      for (const Variable& variable : shader.variables) Describe(shader, variable);
    }
    std::vector<std::vector<VkDescriptorSetLayoutBinding>> sets(1);
    for (const auto& [slot, descriptor] : descriptors) {
      if (sets.size() <= slot.first) sets.resize(slot.first + 1);
      sets[slot.first].push_back({slot.second, descriptor.kind, descriptor.count, VK_SHADER_STAGE_ALL});
    }
    for (const auto& set : sets) {
      const VkDescriptorSetLayoutCreateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0,
                                                 uint32_t(set.size()), set.data()};
      MUST(vkCreateDescriptorSetLayout(device, &info, nullptr, &set_layouts.emplace_back()));
    }
    const VkPushConstantRange pushed{VK_SHADER_STAGE_ALL, 0, 256};
    const VkPipelineLayoutCreateInfo info{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0,
                                          uint32_t(sets.size()), set_layouts.data(), 1, &pushed};
    MUST(vkCreatePipelineLayout(device, &info, nullptr, &layout));
  }

  // A library, if `parts` names any.
  VkPipeline Build(const Shaders& shaders, VkGraphicsPipelineLibraryFlagsEXT parts = 0) const {
    std::vector<VkPipelineShaderStageCreateInfo> stages;
    VkPipelineInputAssemblyStateCreateInfo assembly{VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO};
    VkPipelineTessellationStateCreateInfo patches{VK_STRUCTURE_TYPE_PIPELINE_TESSELLATION_STATE_CREATE_INFO};
    assembly.topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST;
    for (const Shader& shader : shaders) {
      const VkShaderModuleCreateInfo code{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                          4 * shader.words.size(), shader.words.data()};
      auto& stage = stages.emplace_back(
          VkPipelineShaderStageCreateInfo{VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO});
      stage.stage = VkShaderStageFlagBits(shader.model >= spv::Task ? 0x40 << (shader.model - spv::Task)
                                                                    : 1 << shader.model);
      stage.pName = shader.entry.c_str();
      MUST(vkCreateShaderModule(device, &code, nullptr, &stage.module));
      if (shader.modes.count(spv::InputPoints)) assembly.topology = VK_PRIMITIVE_TOPOLOGY_POINT_LIST;
      if (shader.modes.count(spv::InputLines)) assembly.topology = VK_PRIMITIVE_TOPOLOGY_LINE_LIST;
      if (shader.model == spv::Control) patches.patchControlPoints = shader.modes.at(spv::OutputVertices);
    }
    if (patches.patchControlPoints) assembly.topology = VK_PRIMITIVE_TOPOLOGY_PATCH_LIST;

    std::vector<VkVertexInputBindingDescription> buffers;
    std::vector<VkVertexInputAttributeDescription> attributes;
    for (const auto& [location, type] : shaders_.front().Locations(spv::Input)) {
      buffers.push_back({location, 16});
      attributes.push_back({location, location, FormatOf(shaders_.front().Innermost(type))});
    }
    std::vector<VkFormat> formats;
    std::vector<VkPipelineColorBlendAttachmentState> writes;
    const Shader& last = shaders_.back();
    for (const auto& [location, type] : last.Locations(spv::Output)) {
      formats.resize(location), writes.resize(location + 1);
      formats.push_back(FormatOf(last.Innermost(type)));
      writes.back().colorWriteMask = (1 << std::max(last.Length(last.TypeOf(type)), 1u)) - 1;
    }

    const VkPipelineVertexInputStateCreateInfo vertices{
        VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO, nullptr, 0, uint32_t(buffers.size()),
        buffers.data(), uint32_t(attributes.size()), attributes.data()};
    const std::vector<VkViewport> views(2, {0, 0, kSide, kSide, 0, 1});
    const std::vector<VkRect2D> scissors(2, {{}, {kSide, kSide}});
    const VkPipelineViewportStateCreateInfo viewports{VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, nullptr, 0,
                                                      2, views.data(), 2, scissors.data()};
    VkPipelineRasterizationStateCreateInfo raster{VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO};
    raster.depthClampEnable = true, raster.lineWidth = 1;
    const VkPipelineMultisampleStateCreateInfo samples{VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
                                                       nullptr, 0, VK_SAMPLE_COUNT_1_BIT};
    const VkPipelineDepthStencilStateCreateInfo depth{VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO,
                                                      nullptr, 0, true, true, VK_COMPARE_OP_ALWAYS};
    VkPipelineColorBlendStateCreateInfo blend{VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO};
    blend.attachmentCount = writes.size(), blend.pAttachments = writes.data();
    VkPipelineRenderingCreateInfo rendering{VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO, nullptr, 0,
                                                  uint32_t(formats.size()), formats.data(), VK_FORMAT_D32_SFLOAT};

    VkGraphicsPipelineCreateInfo info{VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO, &rendering};
    if (purpose_ == Purpose::Statistics) info.flags = VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR;
    const VkGraphicsPipelineLibraryCreateInfoEXT library{VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT,
                                                         &rendering, parts};
    if (parts) info.flags |= VK_PIPELINE_CREATE_LIBRARY_BIT_KHR, info.pNext = &library;
    info.stageCount = stages.size(), info.pStages = stages.data(), info.layout = layout;
    info.pVertexInputState = &vertices, info.pInputAssemblyState = &assembly, info.pTessellationState = &patches;
    info.pViewportState = &viewports, info.pRasterizationState = &raster, info.pMultisampleState = &samples;
    info.pDepthStencilState = &depth, info.pColorBlendState = &blend;
    VkPipeline pipeline;
    MUST(vkCreateGraphicsPipelines(device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline));
    return pipeline;
  }

  // The machine instructions of all the stages.
  uint64_t CountInstructions(const Shaders& shaders, Linking linking) const {
    if (linking == Linking::Whole) return CountInstructions(Build(shaders));
    const VkGraphicsPipelineLibraryFlagsEXT front = VK_GRAPHICS_PIPELINE_LIBRARY_VERTEX_INPUT_INTERFACE_BIT_EXT |
                                                    VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT;
    const VkGraphicsPipelineLibraryFlagsEXT back = VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT |
                                                   VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_OUTPUT_INTERFACE_BIT_EXT;
    return CountInstructions(Build(Shaders(shaders.begin(), shaders.end() - 1), front)) +
           CountInstructions(Build({shaders.back()}, back));
  }

  uint64_t CountInstructions(VkPipeline pipeline) const {
    const auto list = PFN_vkGetPipelineExecutablePropertiesKHR(Find("vkGetPipelineExecutablePropertiesKHR"));
    const auto measure = PFN_vkGetPipelineExecutableStatisticsKHR(Find("vkGetPipelineExecutableStatisticsKHR"));
    const VkPipelineInfoKHR asked{VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR, nullptr, pipeline};
    uint32_t programs = 0;
    uint64_t total = 0;
    MUST(list(device, &asked, &programs, nullptr));
    for (uint32_t at = 0, count = 0; at < programs; ++at) {
      const VkPipelineExecutableInfoKHR program{VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, nullptr, pipeline, at};
      MUST(measure(device, &program, &count, nullptr));
      std::vector figures(count, VkPipelineExecutableStatisticKHR{VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR});
      MUST(measure(device, &program, &count, figures.data()));
      for (const auto& figure : figures) total += strcmp(figure.name, "Instructions") == 0 ? figure.value.u64 : 0;
    }
    if (total == 0) fputs("the driver counts no instructions\n", stderr), _Exit(1);
    return total;
  }

  PFN_vkVoidFunction Find(const char* name) const { return vkGetDeviceProcAddr(device, name); }

 private:
  const Shaders& shaders_;
  Purpose purpose_;

  // With every extension, and each feature that it has of those that shaders need.
  void Open(VkInstance instance) {
    uint32_t count = 1;
    MUST(vkEnumeratePhysicalDevices(instance, &count, &physical));
    MUST(vkEnumerateDeviceExtensionProperties(physical, nullptr, &count, nullptr));
    std::vector<VkExtensionProperties> offered(count);
    MUST(vkEnumerateDeviceExtensionProperties(physical, nullptr, &count, offered.data()));
    std::vector<const char*> extensions;
    for (const auto& extension : offered) extensions.push_back(extension.extensionName);

    // Room for any struct of features.
    struct Features {
      VkStructureType type;
      void* next;
      VkBool32 has[96];
    };
    std::vector<Features> chain = {{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2},
                                   {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES},
                                   {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES},
                                   {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES},
                                   {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MESH_SHADER_FEATURES_EXT},
                                   {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_GRAPHICS_PIPELINE_LIBRARY_FEATURES_EXT}};
    chain.push_back({purpose_ == Purpose::Drawing
                         ? VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT
                         : VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR});
    for (size_t at = 1; at < chain.size(); ++at) chain[at - 1].next = &chain[at];
    vkGetPhysicalDeviceFeatures2(physical, reinterpret_cast<VkPhysicalDeviceFeatures2*>(chain.data()));
    // The first of both is robust access, which an application does not ship with.
    chain[0].has[0] = chain[3].has[0] = purpose_ == Purpose::Drawing;

    const float priority = 1;
    const VkDeviceQueueCreateInfo queue{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
    VkDeviceCreateInfo info{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, chain.data(), 0, 1, &queue};
    info.enabledExtensionCount = count, info.ppEnabledExtensionNames = extensions.data();
    MUST(vkCreateDevice(physical, &info, nullptr, &device));
  }

  void Describe(const Shader& shader, const Variable& variable) {
    const auto binding = shader.Decoration(variable.id, spv::Binding);
    if (!binding) return;
    const uint32_t length = shader.Length(shader.TypeOf(variable.type));
    const uint32_t id = length ? shader.TypeOf(variable.type).operands[0] : variable.type;
    const Type& type = shader.TypeOf(id);
    const bool is_uniform = variable.storage == spv::Uniform && !shader.Decoration(id, spv::BufferBlock);
    Descriptor found{&shader, id, std::max(length, 1u),
                     is_uniform ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER};
    if (type.op == spv::Sampler) found.kind = VK_DESCRIPTOR_TYPE_SAMPLER;
    if (type.op == spv::AccelerationStructure) found.kind = VK_DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR;
    if (type.op == spv::SampledImage) found.kind = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, found.type = type.operands[0];
    if (type.op == spv::Image) {
      found.kind = type.operands[1] == 6   ? VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT
                   : type.operands[5] == 2 ? VK_DESCRIPTOR_TYPE_STORAGE_IMAGE
                                           : VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE;
    }
    const uint32_t set = shader.Decoration(variable.id, spv::DescriptorSet).value_or(0);
    Descriptor& known = descriptors.try_emplace({set, *binding}, found).first->second;
    // HLSL gives a texture and its sampler one binding.
    const bool is_combined = known.kind != found.kind &&
                             (known.kind == VK_DESCRIPTOR_TYPE_SAMPLER || found.kind == VK_DESCRIPTOR_TYPE_SAMPLER);
    if (known.kind == VK_DESCRIPTOR_TYPE_SAMPLER) known = found;
    if (is_combined) known.kind = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
  }
};
