// A character's vertices: morph targets, then four bones each. Its outputs are the inputs of lit.frag.
#version 450
#extension GL_EXT_control_flow_attributes : require

layout(set = 2, binding = 0) uniform Object {
  mat4 model;
  mat4 viewProjection;
  vec4 morphWeights;
  uint vertexCount;
} object;
layout(set = 2, binding = 1) readonly buffer Bones { mat3x4 bones[]; };
layout(set = 2, binding = 2) readonly buffer Morphs { vec4 morphOffsets[]; };

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 tangentFrame;
layout(location = 2) in vec2 texcoord;
layout(location = 3) in uvec4 boneIndices;
layout(location = 4) in vec4 boneWeights;

layout(location = 0) out vec3 worldPosition;
layout(location = 1) out vec3 worldNormal;
layout(location = 2) out vec4 worldTangent;
layout(location = 3) out vec2 uv;

struct Vertex {
  vec3 position;
  vec3 normal;
  vec3 tangent;
};

vec3 rotate(vec4 q, vec3 v) { return v + 2.0 * cross(q.xyz, cross(q.xyz, v) + q.w * v); }

Vertex unpack() { return Vertex(position, rotate(tangentFrame, vec3(0, 0, 1)), rotate(tangentFrame, vec3(1, 0, 0))); }

void morph(inout Vertex v) {
  [[unroll]] for (uint target = 0u; target < 4u; ++target) {
    float weight = object.morphWeights[target];
    if (weight == 0.0) continue;
    uint at = 2u * (target * object.vertexCount + uint(gl_VertexIndex));
    v.position += weight * morphOffsets[at].xyz;
    v.normal += weight * morphOffsets[at + 1u].xyz;
  }
}

mat4x3 pose() {
  mat3x4 sum = mat3x4(0.0);
  [[unroll]] for (int i = 0; i < 4; ++i) sum += bones[boneIndices[i]] * boneWeights[i];
  return transpose(sum);
}

Vertex transform(mat4x3 m, Vertex v) {
  return Vertex(m * vec4(v.position, 1.0), mat3(m) * v.normal, mat3(m) * v.tangent);
}

void main() {
  Vertex v = unpack();
  morph(v);
  v = transform(mat4x3(object.model), transform(pose(), v));
  worldPosition = v.position;
  worldNormal = normalize(v.normal);
  worldTangent = vec4(normalize(v.tangent), tangentFrame.w < 0.0 ? -1.0 : 1.0);
  uv = texcoord;
  gl_Position = object.viewProjection * vec4(v.position, 1.0);
}
