// Forward shading: a metallic-roughness material under a shadowed sun, point and spot lights, and a sky.
#version 450

layout(constant_id = 0) const bool NORMAL_MAP = true;
layout(constant_id = 1) const bool ALPHA_TEST = false;

const float PI = 3.14159265;
const int CASCADES = 4;

struct Light {
  vec3 position;
  float range;
  vec3 color;
  float cosInner;
  vec3 direction;
  float cosOuter;
};

layout(set = 0, binding = 0) uniform Frame {
  mat4 cascadeMatrix[CASCADES];
  vec4 cascadeEnd;
  vec3 eye;
  float fogDensity;
  vec3 sunDirection;
  uint lightCount;
  vec3 sunColor;
  float skyMips;
} frame;
layout(set = 0, binding = 1) readonly buffer Lights { Light lights[]; };
layout(set = 0, binding = 2) uniform sampler2DArrayShadow shadowMap;
layout(set = 0, binding = 3) uniform samplerCube sky;
layout(set = 1, binding = 0) uniform sampler2D albedoMap;
layout(set = 1, binding = 1) uniform sampler2D normalMap;
layout(set = 1, binding = 2) uniform sampler2D occlusionRoughnessMetalMap;

layout(location = 0) in vec3 worldPosition;
layout(location = 1) in vec3 worldNormal;
layout(location = 2) in vec4 worldTangent;
layout(location = 3) in vec2 uv;
layout(location = 0) out vec4 color;

struct Surface {
  vec3 normal;
  vec3 view;
  vec3 diffuse;
  vec3 reflectance;
  float roughness;
  float occlusion;
  float alpha;
};

float saturate(float x) { return clamp(x, 0.0, 1.0); }
float square(float x) { return x * x; }

vec3 shadingNormal() {
  vec3 n = normalize(worldNormal);
  if (!NORMAL_MAP) return n;
  vec3 t = normalize(worldTangent.xyz - n * dot(n, worldTangent.xyz));
  vec2 bump = texture(normalMap, uv).xy * 2.0 - 1.0;
  return mat3(t, cross(n, t) * worldTangent.w, n) * vec3(bump, sqrt(saturate(1.0 - dot(bump, bump))));
}

Surface readSurface() {
  vec4 albedo = texture(albedoMap, uv);
  vec3 channels = texture(occlusionRoughnessMetalMap, uv).rgb;
  Surface s;
  s.normal = shadingNormal();
  s.view = normalize(frame.eye - worldPosition);
  s.diffuse = albedo.rgb * (1.0 - channels.b);
  s.reflectance = mix(vec3(0.04), albedo.rgb, channels.b);
  s.roughness = max(square(channels.g), 0.002);
  s.occlusion = channels.r;
  s.alpha = albedo.a;
  return s;
}

float distribution(float nh, float roughness) {
  float a2 = square(roughness);
  return a2 / (PI * square(square(nh) * (a2 - 1.0) + 1.0));
}

float visibility(float nl, float nv, float roughness) {
  return 0.5 / max(mix(2.0 * nl * nv, nl + nv, roughness), 1e-4);
}

vec3 fresnel(vec3 reflectance, float cosine) { return reflectance + (1.0 - reflectance) * pow(1.0 - cosine, 5.0); }

vec3 reflected(Surface s, vec3 toLight) {
  float nl = dot(s.normal, toLight);
  if (nl <= 0.0) return vec3(0.0);
  vec3 h = normalize(toLight + s.view);
  float lobe = distribution(saturate(dot(s.normal, h)), s.roughness);
  lobe *= visibility(nl, saturate(dot(s.normal, s.view)), s.roughness);
  return (s.diffuse / PI + lobe * fresnel(s.reflectance, saturate(dot(h, s.view)))) * nl;
}

vec3 localLight(Surface s, Light light) {
  vec3 offset = light.position - worldPosition;
  float distance2 = dot(offset, offset);
  if (distance2 > square(light.range)) return vec3(0.0);
  vec3 toLight = offset * inversesqrt(distance2);
  float falloff = square(saturate(1.0 - square(distance2 / square(light.range)))) / max(distance2, 0.01);
  if (light.cosOuter > -1.0) falloff *= smoothstep(light.cosOuter, light.cosInner, dot(-toLight, light.direction));
  return reflected(s, toLight) * light.color * falloff;
}

int cascadeAt(float depth) {
  for (int i = 0; i < CASCADES; ++i) {
    if (depth < frame.cascadeEnd[i]) return i;
  }
  return -1;
}

float sunShadow() {
  int cascade = cascadeAt(distance(frame.eye, worldPosition));
  if (cascade < 0) return 1.0;
  vec4 p = frame.cascadeMatrix[cascade] * vec4(worldPosition, 1.0);
  vec2 texel = 1.0 / vec2(textureSize(shadowMap, 0).xy);
  float lit = 0.0;
  for (int y = -1; y <= 1; ++y) {
    for (int x = -1; x <= 1; ++x) {
      lit += textureGrad(shadowMap, vec4(p.xy + vec2(x, y) * texel, cascade, p.z), vec2(0.0), vec2(0.0));
    }
  }
  return lit / 9.0;
}

vec3 skyLight(Surface s) {
  vec3 mirror = textureLod(sky, reflect(-s.view, s.normal), sqrt(s.roughness) * frame.skyMips).rgb;
  vec3 ambient = textureLod(sky, s.normal, frame.skyMips).rgb;
  return (ambient * s.diffuse + mirror * fresnel(s.reflectance, saturate(dot(s.normal, s.view)))) * s.occlusion;
}

void main() {
  Surface s = readSurface();
  if (ALPHA_TEST && s.alpha < 0.5) discard;
  vec3 radiance = skyLight(s) + reflected(s, -frame.sunDirection) * frame.sunColor * sunShadow();
  for (uint i = 0u; i < frame.lightCount; ++i) radiance += localLight(s, lights[i]);
  float clear = exp(-frame.fogDensity * distance(frame.eye, worldPosition));
  color = vec4(mix(textureLod(sky, -s.view, frame.skyMips).rgb, radiance, clear), s.alpha);
}
