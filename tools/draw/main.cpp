// Tests whole-pipeline optimization on a driver. docs/pipelines.md says how to build and run it.
//
//   draw pictures FOLDER   on lavapipe, draws each pipeline before and after, and compares the pictures
//   draw whole FOLDER      on RADV, counts machine instructions where the driver sees all the stages
//   draw separate FOLDER   the same, where it compiles the fragment shader apart, as a pipeline library
//
// A pipeline is a NAME.frag.spv with its NAME.vert.spv, or its NAME.mesh.spv and any NAME.task.spv. A vertex shader is
// also tried with the tessellation and geometry shaders in its folder, and must fit in at least one way.

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <fstream>

#include "scene.hpp"
#include "spirv-hone/pipeline.hpp"

namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

constexpr spv_target_env kEnv = SPV_ENV_UNIVERSAL_1_6;
// Interpolating a constant rounds, and so does what `-O` does to floats. This is half a step of an 8-bit colour.
constexpr float kTolerance = 1.f / 512;
// A scene whose picture has fewer colours is made again from another seed, up to so many times.
constexpr uint32_t kLeastColours = 8, kSeeds = 8;

// `kAlone` is `-O` on each stage.
enum Form { kGiven, kAlone, kTogether, kPacked, kForms };
const char* const kFormNames[] = {"as given", "-O on each stage", "pipeline", "pipeline, packed"};

// What a pipeline's own process finds.
struct Outcome {
  bool has_run_as_given;
  uint32_t colours;
  float difference[kForms];
  uint64_t instructions[kForms];
};

struct Totals {
  uint64_t varyings, locations, components, unread, bytes, instructions, identical, alike;
  float difference;
};

Words Read(const fs::path& path) {
  Words words(fs::file_size(path) / 4);
  std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(words.data()), 4 * words.size());
  return words;
}

fs::path Sibling(const fs::path& path, const char* stage) {
  return path.parent_path() / (path.stem().stem().string() + "." + stage + ".spv");
}

std::vector<Paths> Candidates(const fs::path& fragment, const std::set<fs::path>& files) {
  const fs::path vertex = Sibling(fragment, "vert"), mesh = Sibling(fragment, "mesh"), task = Sibling(fragment, "task");
  if (files.count(mesh)) return {files.count(task) ? Paths{task, mesh, fragment} : Paths{mesh, fragment}};
  if (!files.count(vertex)) return {};
  std::vector<Paths> found = {{vertex, fragment}};
  for (const fs::path& other : files) {
    if (other.parent_path() != fragment.parent_path()) continue;
    if (other == Sibling(other, "geom")) found.push_back({vertex, other, fragment});
    if (other == Sibling(other, "tesc")) found.push_back({vertex, other, Sibling(other, "tese"), fragment});
  }
  return found;
}

// Empty if the stages are refused.
std::vector<Shaders> Forms(const Paths& paths, std::string& error) {
  static const spv_optimizer_options options = [] {
    const spv_validator_options rules = spvValidatorOptionsCreate();
    const spv_optimizer_options made = spvOptimizerOptionsCreate();
    spvValidatorOptionsSetScalarBlockLayout(rules, true);
    spvOptimizerOptionsSetValidatorOptions(made, rules);
    return made;
  }();
  std::vector<Words> modules[kForms];
  for (const fs::path& path : paths) modules[kGiven].push_back(Read(path));
  spvtools::hone::Pipeline pipeline(kEnv);
  for (const Words& words : modules[kGiven]) pipeline.AddStage(words);
  if (!pipeline.SetOptions(options).Optimize(&modules[kTogether], &error)) return {};
  if (!pipeline.SetPackVaryings(true).Optimize(&modules[kPacked], &error)) return {};

  spv_optimizer_t* optimizer = spvOptimizerCreate(kEnv);
  spvOptimizerRegisterPerformancePasses(optimizer);
  for (const Words& words : modules[kGiven]) {
    spv_binary alone;
    if (spvOptimizerRun(optimizer, words.data(), words.size(), &alone, options) != SPV_SUCCESS) abort();
    modules[kAlone].emplace_back(alone->code, alone->code + alone->wordCount);
    spvBinaryDestroy(alone);
  }
  spvOptimizerDestroy(optimizer);
  std::vector<Shaders> forms;
  for (const auto& form : modules) forms.emplace_back(form.begin(), form.end());
  return forms;
}

// Counts what a vertex shader passes straight to a fragment shader.
void CountVaryings(const Shader& vertex, const Shader& fragment, Totals& totals) {
  std::map<uint32_t, uint32_t> read;
  for (const Variable& input : fragment.variables) {
    if (input.storage == spv::Input && fragment.read.count(input.id)) read.merge(fragment.Locations(input));
  }
  for (const Variable& output : vertex.variables) {
    if (output.storage != spv::Output) continue;
    const auto located = vertex.Locations(output);
    const auto is_read = [&](const auto& place) { return read.count(place.first); };
    totals.varyings += !located.empty();
    totals.unread += !located.empty() && std::none_of(located.begin(), located.end(), is_read);
    for (const auto& place : located) totals.components += std::max(vertex.Length(vertex.TypeOf(place.second)), 1u);
  }
  totals.locations += vertex.Locations(spv::Output).size();
  for (const Shader* shader : {&vertex, &fragment}) totals.bytes += 4 * shader->words.size();
}

// The largest of any word, relative to the word's size if that is over 1. Any difference in bits makes it positive.
float Difference(const Picture& before, const Picture& after) {
  float largest = 0;
  for (size_t target = 0; target < before.size(); ++target) {
    for (size_t at = 0; at < before[target].words.size(); ++at) {
      if (before[target].words[at] == after[target].words[at]) continue;
      float a, b;
      memcpy(&a, &before[target].words[at], 4), memcpy(&b, &after[target].words[at], 4);
      const float gap = std::isnan(a) && std::isnan(b) ? 0 : std::abs(a - b) / std::max(1.f, std::abs(a));
      largest = std::max({largest, 1e-30f, before[target].is_float && !std::isnan(gap) ? gap : INFINITY});
    }
  }
  return largest;
}

void ComparePictures(VkInstance instance, const std::vector<Shaders>& forms, Outcome& outcome) {
  const Device gpu(instance, forms[kGiven], Device::Purpose::Drawing);
  const VkPipeline given = gpu.Build(forms[kGiven]);
  Picture best;
  uint32_t best_seed = 0;
  for (uint32_t seed = 1; seed <= kSeeds && outcome.colours < kLeastColours; ++seed) {
    const Picture picture = Scene(gpu, forms[kGiven], seed).Draw(given);
    std::set<Words> colours;
    for (const Target& target : picture) {
      for (auto at = target.words.begin(); at != target.words.end(); at += 4) {
        if (&target != &picture[0] || picture.size() == 1) colours.emplace(at, at + 4);
      }
    }
    if (colours.size() > outcome.colours) outcome.colours = colours.size(), best = picture, best_seed = seed;
  }
  outcome.has_run_as_given = true;
  for (const Form form : {kTogether, kPacked}) {
    const bool is_drawn = form == kPacked && forms[kPacked] == forms[kTogether];
    outcome.difference[form] = is_drawn ? outcome.difference[kTogether]
                                        : Difference(best, Scene(gpu, forms[kGiven], best_seed).Draw(gpu.Build(forms[form])));
  }
}

void CountInstructions(VkInstance instance, const std::vector<Shaders>& forms, Linking linking, Outcome& outcome) {
  const Device gpu(instance, forms[kGiven], Device::Purpose::Statistics);
  for (int form = 0; form < kForms; ++form) {
    const bool is_counted = form > 0 && forms[form] == forms[form - 1];
    outcome.instructions[form] = is_counted ? outcome.instructions[form - 1] : gpu.CountInstructions(forms[form], linking);
    outcome.has_run_as_given = true;
  }
}

// In a process of its own, as a driver may crash or hang. Says whether it finished.
template <typename Job>
bool Apart(Job job, Outcome& outcome) {
  static auto* const shared =
      static_cast<Outcome*>(mmap(nullptr, sizeof(Outcome), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  *shared = {};
  const pid_t child = fork();
  if (child == 0) alarm(60), job(*shared), _Exit(0);
  int status = 1;
  waitpid(child, &status, 0);
  outcome = *shared;
  return status == 0;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc == 3 ? argv[1] : "";
  const bool draws = mode == "pictures";
  const Linking linking = mode == "separate" ? Linking::Separate : Linking::Whole;
  if (!draws && mode != "whole" && mode != "separate") return fputs("usage: draw pictures|whole|separate FOLDER\n", stderr), 2;
  std::set<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator(argv[2])) files.insert(entry.path());
  VkApplicationInfo application{VK_STRUCTURE_TYPE_APPLICATION_INFO};
  application.apiVersion = VK_API_VERSION_1_3;
  const VkInstanceCreateInfo info{VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, nullptr, 0, &application};
  VkInstance instance;
  MUST(vkCreateInstance(&info, nullptr, &instance));

  Totals totals[kForms] = {};
  int pairs = 0, finished = 0, skipped = 0, blank = 0, plain = 0, failures = 0;
  const auto report = [](const Paths& paths, const std::string& text) {
    for (const fs::path& path : paths) printf("%s ", path.c_str());
    puts(text.c_str()), fflush(stdout);
  };
  const auto fail = [&](const Paths& paths, const std::string& why) { report(paths, "FAILED: " + why), ++failures; };
  for (const fs::path& fragment : files) {
    if (fragment != Sibling(fragment, "frag")) continue;
    const std::vector<Paths> candidates = Candidates(fragment, files);
    std::string error;
    bool fits = candidates.empty();
    for (const Paths& paths : candidates) {
      const std::vector<Shaders> forms = Forms(paths, error);
      if (forms.empty()) continue;
      fits = true;
      if (paths.size() == 2 && forms[kGiven][0].model == spv::Vertex) {
        ++pairs;
        for (int form = 0; form < kForms; ++form) CountVaryings(forms[form][0], forms[form][1], totals[form]);
      }
      Outcome outcome;
      const auto job = [&](Outcome& found) {
        draws ? ComparePictures(instance, forms, found) : CountInstructions(instance, forms, linking, found);
      };
      if (!Apart(job, outcome)) {
        if (outcome.has_run_as_given) fail(paths, "the driver did not finish");
        if (!outcome.has_run_as_given) report(paths, "skipped: the driver cannot run it as given"), ++skipped;
        continue;
      }
      ++finished, blank += outcome.colours == 1, plain += outcome.colours > 1 && outcome.colours < kLeastColours;
      for (int form = 0; form < kForms; ++form) {
        const float difference = outcome.difference[form];
        totals[form].instructions += outcome.instructions[form];
        totals[form].identical += difference == 0, totals[form].alike += difference <= kTolerance;
        totals[form].difference = std::max(totals[form].difference, difference);
        if (difference > kTolerance) fail(paths, kFormNames[form] + (" differs by " + std::to_string(difference)));
      }
    }
    const bool is_invalid = error.rfind("stages[", 0) == 0;
    if (!fits && is_invalid) report({fragment}, "skipped: " + error), ++skipped;
    if (!fits && !is_invalid) fail({fragment}, error);
  }

  printf("%d pipelines ran, and %d were skipped. Varyings and bytes are those of %d vertex and fragment pairs.\n",
         finished, skipped, pairs);
  if (draws) printf("%d pictures have one colour, and %d more have under %u.\n", blank, plain, kLeastColours);
  for (int form = 0; form < kForms; ++form) {
    const Totals& sum = totals[form];
    printf("%-17s %lu varyings, %lu unread, %lu locations, %lu components, %lu bytes", kFormNames[form], sum.varyings,
           sum.unread, sum.locations, sum.components, sum.bytes);
    if (!draws) printf(", %lu instructions", sum.instructions);
    if (draws && form >= kTogether) {
      printf("; %lu pictures alike, %lu identical, largest difference %.2g", sum.alike, sum.identical, sum.difference);
    }
    puts("");
  }
  return failures != 0 || finished == 0 || totals[kTogether].unread + totals[kPacked].unread != 0;
}
