// Never compiles: the error names the Rust target that matches the compiler and its flags. Platform.cmake reads it.

#if defined(__x86_64__) || defined(_M_X64)
#define ARCH "x86_64"
#elif defined(__i386__) || defined(_M_IX86)
#define ARCH "i686"
#elif defined(__AARCH64EL__) || defined(_M_ARM64)
#define ARCH "aarch64"
#elif defined(__ARMEL__) && __ARM_ARCH >= 7
#define ARCH "armv7"
#elif defined(__wasm32__)
#define ARCH "wasm32"
#endif

#if defined(__APPLE__)
// Intel has no devices, so Rust's names for its simulators have no suffix.
#if defined(__APPLE_EMBEDDED_SIMULATOR__) && defined(__aarch64__)
#define SIMULATOR "-sim"
#else
#define SIMULATOR ""
#endif
#if defined(__ENVIRONMENT_MAC_OS_X_VERSION_MIN_REQUIRED__)
#define SYSTEM "apple-darwin"
#elif __is_target_environment(macabi)
#define SYSTEM "apple-ios-macabi"
#elif defined(__ENVIRONMENT_IPHONE_OS_VERSION_MIN_REQUIRED__)
#define SYSTEM "apple-ios" SIMULATOR
#endif

#elif defined(__MINGW32__)
#include <cstddef>
#if defined(_LIBCPP_VERSION)
#define SYSTEM "pc-windows-gnullvm"
#else
#define SYSTEM "pc-windows-gnu"
#endif

#elif defined(_MSC_VER)
#define SYSTEM "pc-windows-msvc"

#elif defined(__EMSCRIPTEN__)
#define SYSTEM "unknown-emscripten"

#elif defined(__ANDROID__) && defined(__arm__)
#define SYSTEM "linux-androideabi"
#elif defined(__ANDROID__)
#define SYSTEM "linux-android"

#elif defined(__linux__)
#include <features.h>
#if defined(__ARM_PCS_VFP) && defined(__arm__)
#define ABI "eabihf"
#elif defined(__arm__)
#define ABI "eabi"
#else
#define ABI ""
#endif
// musl has no macro of its own.
#if defined(__GLIBC__)
#define SYSTEM "unknown-linux-gnu" ABI
#else
#define SYSTEM "unknown-linux-musl" ABI
#endif
#endif

static_assert(false, "rust-target=" ARCH "-" SYSTEM);
