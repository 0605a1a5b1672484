// The end of a frame: temporal anti-aliasing, bloom, tone mapping and dithering.
#version 450
#extension GL_EXT_control_flow_attributes : require

layout(constant_id = 0) const int TONE_CURVE = 1;

layout(push_constant) uniform Settings {
  vec2 texel;
  float exposure;
  float bloomStrength;
  float vignette;
  uint frame;
} settings;
layout(binding = 0) uniform sampler2D scene;
layout(binding = 1) uniform sampler2D history;
layout(binding = 2) uniform sampler2D motion;
layout(binding = 3) uniform sampler2D bloom;

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 display;
layout(location = 1) out vec4 nextHistory;

struct Spread { vec3 mean; vec3 deviation; };

vec3 toYCoCg(vec3 c) { return mat3(0.25, 0.5, -0.25, 0.5, 0.0, 0.5, 0.25, -0.5, -0.25) * c; }
vec3 toRgb(vec3 c) { return vec3(c.x + c.y - c.z, c.x + c.z, c.x - c.y - c.z); }
vec3 near(sampler2D image, vec2 offset) { return textureLod(image, uv + offset * settings.texel, 0.0).rgb; }

Spread neighbourhood() {
  vec3 sum = vec3(0.0), squares = vec3(0.0);
  [[unroll]] for (int i = 0; i < 9; ++i) {
    vec3 c = toYCoCg(near(scene, vec2(i % 3 - 1, i / 3 - 1)));
    sum += c;
    squares += c * c;
  }
  vec3 mean = sum / 9.0;
  return Spread(mean, sqrt(abs(squares / 9.0 - mean * mean)));
}

vec3 pullInside(vec3 c, Spread spread) {
  vec3 reach = abs(c - spread.mean) / max(spread.deviation * 1.25, 1e-4);
  float most = max(reach.x, max(reach.y, reach.z));
  return most > 1.0 ? spread.mean + (c - spread.mean) / most : c;
}

vec3 accumulate() {
  vec3 current = near(scene, vec2(0.0));
  vec2 before = uv - near(motion, vec2(0.0)).xy;
  if (any(notEqual(before, clamp(before, 0.0, 1.0)))) return current;
  return mix(toRgb(pullInside(toYCoCg(textureLod(history, before, 0.0).rgb), neighbourhood())), current, 0.1);
}

vec3 glow() {
  const float weights[3] = float[](0.25, 0.5, 0.25);
  vec3 sum = vec3(0.0);
  [[unroll]] for (int y = 0; y < 3; ++y) {
    [[unroll]] for (int x = 0; x < 3; ++x) sum += weights[x] * weights[y] * near(bloom, 2.0 * vec2(x - 1, y - 1));
  }
  return sum;
}

vec3 toneMap(vec3 c) {
  switch (TONE_CURVE) {
    case 0: return c / (1.0 + c);
    case 1: return 1.0 - exp(-c);
    default: return min(c, 1.0);
  }
}

float toSrgb(float x) { return x <= 0.0031308 ? 12.92 * x : 1.055 * pow(x, 1.0 / 2.4) - 0.055; }

float noise(uvec3 p) {
  uint h = p.x * 0x9E3779B1u ^ p.y * 0x85EBCA77u ^ p.z * 0xC2B2AE3Du;
  h = (h ^ h >> 15) * 0x2C1B3C6Du;
  return float(h >> 8) / float(1 << 24);
}

void main() {
  vec3 c = accumulate();
  nextHistory = vec4(c, 1.0);
  c = mix(c, glow(), settings.bloomStrength) * settings.exposure;
  c = toneMap(c * (1.0 - settings.vignette * dot(uv - 0.5, uv - 0.5)));
  float dither = (noise(uvec3(gl_FragCoord.xy, settings.frame)) - 0.5) / 255.0;
  display = vec4(vec3(toSrgb(c.r), toSrgb(c.g), toSrgb(c.b)) + dither, 1.0);
}
