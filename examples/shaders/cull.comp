// Culls instances against the frustum and a depth pyramid, picks a level of detail, and writes draw commands.
#version 450

layout(local_size_x = 64) in;
layout(constant_id = 0) const bool OCCLUSION = true;

struct Level { uint firstIndex; uint indexCount; float error; };
struct Mesh { vec4 bounds; uint levelCount; int vertexOffset; Level levels[6]; };
struct Instance { mat4 model; uint mesh; float scale; };
struct Draw { uint indexCount; uint instanceCount; uint firstIndex; int vertexOffset; uint firstInstance; };
struct Sphere { vec3 center; float radius; };

layout(binding = 0) uniform View {
  mat4 matrix;
  vec4 planes[6];
  vec2 focal;
  float near;
  float tolerance;
  uint instanceCount;
} view;
layout(binding = 1) readonly buffer Meshes { Mesh meshes[]; };
layout(binding = 2) readonly buffer Instances { Instance instances[]; };
layout(binding = 3) buffer Draws { uint drawCount; Draw draws[]; };
layout(binding = 4) uniform sampler2D depthPyramid;

shared uint groupCount;
shared uint groupStart;

Sphere inViewSpace(Instance instance, vec4 bounds) {
  return Sphere((view.matrix * instance.model * vec4(bounds.xyz, 1.0)).xyz, bounds.w * instance.scale);
}

bool inFrustum(Sphere s) {
  for (int i = 0; i < 6; ++i) {
    if (dot(view.planes[i], vec4(s.center, 1.0)) < -s.radius) return false;
  }
  return true;
}

bool project(Sphere s, out vec4 box) {
  if (s.center.z - s.radius < view.near) return false;
  vec4 edges = s.center.xyxy + vec4(-1, -1, 1, 1) * s.radius;
  vec4 front = edges / (s.center.z - s.radius), back = edges / (s.center.z + s.radius);
  box = vec4(min(front.xy, back.xy), max(front.zw, back.zw)) * view.focal.xyxy * 0.5 + 0.5;
  return true;
}

bool hidden(Sphere s) {
  vec4 box;
  if (!OCCLUSION || !project(s, box)) return false;
  vec2 size = (box.zw - box.xy) * vec2(textureSize(depthPyramid, 0));
  float mip = ceil(log2(max(size.x, size.y)));
  vec2 corners[4] = vec2[](box.xy, box.zy, box.xw, box.zw);
  float farthest = 1.0;
  for (int i = 0; i < 4; ++i) farthest = min(farthest, textureLod(depthPyramid, corners[i], mip).r);
  return view.near / (s.center.z - s.radius) < farthest;
}

Level pickLevel(Mesh mesh, Sphere s, float scale) {
  float allowed = max(length(s.center) - s.radius, 0.0) * view.tolerance / scale;
  uint level = 0u;
  while (level + 1u < mesh.levelCount && mesh.levels[level + 1u].error < allowed) ++level;
  return mesh.levels[level];
}

bool makeDraw(uint index, out Draw draw) {
  if (index >= view.instanceCount) return false;
  Instance instance = instances[index];
  Mesh mesh = meshes[instance.mesh];
  Sphere s = inViewSpace(instance, mesh.bounds);
  if (!inFrustum(s) || hidden(s)) return false;
  Level level = pickLevel(mesh, s, instance.scale);
  draw = Draw(level.indexCount, 1u, level.firstIndex, mesh.vertexOffset, index);
  return true;
}

void main() {
  if (gl_LocalInvocationIndex == 0u) groupCount = 0u;
  barrier();
  Draw draw;
  bool visible = makeDraw(gl_GlobalInvocationID.x, draw);
  uint slot = visible ? atomicAdd(groupCount, 1u) : 0u;
  barrier();
  if (gl_LocalInvocationIndex == 0u) groupStart = atomicAdd(drawCount, groupCount);
  barrier();
  if (visible) draws[groupStart + slot] = draw;
}
