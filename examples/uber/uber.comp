#version 450
// A deferred uber-shader: 96 material layers, each with five features that specialization turns on or off.
// `glslang -V --target-env vulkan1.1` makes 540 KB of it.

layout(local_size_x_id = 1000) in;
layout(constant_id = 1001) const int LIGHTS = 4;
layout(constant_id = 1002) const float EXPOSURE = 1.5;

struct Layer { vec4 tint, detail, shape; };
struct Light { vec4 position, color; };
struct Surface { vec3 albedo, normal, emission; float roughness, metal; };

layout(set = 0, binding = 0) uniform Scene { Layer layers[96]; Light lights[8]; vec4 eye; };
layout(set = 0, binding = 1) readonly buffer Points { vec4 points[]; };
layout(set = 0, binding = 2) writeonly buffer Colors { vec4 colors[]; };

float hash(vec2 p) {
  vec3 q = fract(p.xyx * 0.1031);
  q += dot(q, q.yzx + 3.33);
  return fract((q.x + q.y) * q.z);
}

float noise(vec2 p) {
  vec2 cell = floor(p), f = fract(p);
  f = f * f * (3.0 - 2.0 * f);
  return mix(mix(hash(cell), hash(cell + vec2(1, 0)), f.x), mix(hash(cell + vec2(0, 1)), hash(cell + 1.0), f.x), f.y);
}

vec3 shade(Surface s, vec3 view, vec3 to_light, vec3 color) {
  float facing = dot(s.normal, to_light);
  if (facing <= 0.0) return vec3(0);
  vec3 half_way = normalize(view + to_light);
  float a = max(s.roughness * s.roughness, 0.01), d = max(dot(s.normal, half_way), 0.0);
  d = d * d * (a * a - 1.0) + 1.0;
  vec3 fresnel = mix(mix(vec3(0.04), s.albedo, s.metal), vec3(1), pow(clamp(1.0 - dot(half_way, view), 0.01, 1.0), 5.0));
  return (s.albedo * (1.0 - s.metal) + fresnel * a * a / max(d * d, 0.001)) * color * facing;
}

#define FEATURES(n)                                           \
  layout(constant_id = 5 * n) const bool ON##n = true;        \
  layout(constant_id = 5 * n + 1) const bool NOISE##n = true; \
  layout(constant_id = 5 * n + 2) const bool BUMP##n = true;  \
  layout(constant_id = 5 * n + 3) const bool GLOW##n = true;  \
  layout(constant_id = 5 * n + 4) const bool WET##n = true;

#define LAYER(n)                                                                                \
  if (ON##n) {                                                                                  \
    Layer layer = layers[n];                                                                    \
    vec2 uv = point.xy * layer.detail.xy + layer.detail.zw;                                     \
    float weight = clamp((point.z - layer.shape.x) * layer.shape.y, 0.0, 1.0) * layer.tint.a;   \
    vec3 albedo = layer.tint.rgb;                                                               \
    if (NOISE##n) {                                                                             \
      float sum = 0.0, scale = 0.5;                                                             \
      for (int octave = 0; octave < 3; ++octave) {                                              \
        sum += scale * noise(uv / scale);                                                       \
        scale *= 0.5;                                                                           \
      }                                                                                         \
      albedo *= 0.75 + 0.5 * sum;                                                               \
      weight *= smoothstep(0.2, 0.8, sum + layer.shape.z);                                      \
    }                                                                                           \
    if (BUMP##n) {                                                                              \
      vec2 wave = fract(uv) * 2.0 - 1.0, slope = wave * (1.0 - abs(wave)) * layer.shape.w;      \
      vec3 tangent = normalize(cross(s.normal, vec3(0.1, 1, 0.2)) + 0.01);                      \
      vec3 bent = s.normal + tangent * slope.x + cross(s.normal, tangent) * slope.y;            \
      s.normal = normalize(mix(s.normal, bent, weight) + 0.001);                                \
    }                                                                                           \
    if (GLOW##n) {                                                                              \
      float rim = 1.0 - max(dot(s.normal, view), 0.0), pulse = abs(fract(eye.w + uv.x) - 0.5);  \
      s.emission += albedo * rim * rim * (0.5 + pulse) * weight;                                \
      if (rim > 0.9) s.emission += layer.detail.rgb * (rim - 0.9) * weight;                     \
    }                                                                                           \
    if (WET##n) {                                                                               \
      float puddle = clamp(s.normal.y * 4.0 - 3.0 + layer.shape.z, 0.0, 1.0) * weight;          \
      albedo = mix(albedo, albedo * albedo, puddle);                                            \
      s.roughness = mix(s.roughness, 0.05, puddle);                                             \
      s.normal = normalize(mix(s.normal, vec3(0, 1, 0), puddle * puddle) + 0.001);              \
    }                                                                                           \
    s.albedo = mix(s.albedo, albedo, weight);                                                   \
    s.roughness = mix(s.roughness, fract(layer.shape.w), weight);                               \
    s.metal = mix(s.metal, step(0.5, layer.shape.z), weight);                                   \
  }

#define ALL(X) \
  X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) \
  X(16) X(17) X(18) X(19) X(20) X(21) X(22) X(23) X(24) X(25) X(26) X(27) X(28) X(29) X(30) X(31) \
  X(32) X(33) X(34) X(35) X(36) X(37) X(38) X(39) X(40) X(41) X(42) X(43) X(44) X(45) X(46) X(47) \
  X(48) X(49) X(50) X(51) X(52) X(53) X(54) X(55) X(56) X(57) X(58) X(59) X(60) X(61) X(62) X(63) \
  X(64) X(65) X(66) X(67) X(68) X(69) X(70) X(71) X(72) X(73) X(74) X(75) X(76) X(77) X(78) X(79) \
  X(80) X(81) X(82) X(83) X(84) X(85) X(86) X(87) X(88) X(89) X(90) X(91) X(92) X(93) X(94) X(95)

ALL(FEATURES)

void main() {
  vec3 point = points[gl_GlobalInvocationID.x].xyz, view = normalize(eye.xyz - point + 0.001);
  Surface s = Surface(vec3(0.5), vec3(0, 0, 1), vec3(0), 0.5, 0.0);
  ALL(LAYER)
  vec3 lit[LIGHTS], color = s.emission;
  for (int i = 0; i < LIGHTS; ++i) {
    lit[i] = shade(s, view, normalize(lights[i].position.xyz - point + 0.001), lights[i].color.rgb);
  }
  for (int i = 0; i < LIGHTS; ++i) color += lit[i];
  color *= EXPOSURE;
  colors[gl_GlobalInvocationID.x] = vec4(color / (1.0 + abs(color)), 1);
}
