cmake_minimum_required(VERSION 3.20)
project(engine CXX)
set(CMAKE_CXX_STANDARD 17)

if(SPIRV_TOOLS_GIT)
  include(FetchContent)
  FetchContent_Declare(spirv-tools GIT_REPOSITORY "${SPIRV_TOOLS_GIT}" GIT_TAG HEAD)
  FetchContent_MakeAvailable(spirv-tools)
else()
  find_package(SPIRV-Tools-opt CONFIG REQUIRED)
  find_package(SPIRV-Tools-link CONFIG REQUIRED)
  find_package(SPIRV-Tools-tools CONFIG REQUIRED)
endif()

add_executable(engine engine.cpp)
target_link_libraries(engine PRIVATE SPIRV-Tools-opt SPIRV-Tools-link)

# The one thing here that SPIRV-Tools lacks: a build step for each shader.
if(COMMAND spirv_hone_optimize)
  file(GLOB shaders "${PROJECT_SOURCE_DIR}/../shaders/*.spv")
  spirv_hone_optimize(shaders SHADERS ${shaders} OUTPUT_DIRECTORY shaders FLAGS -Os --strip-debug)
endif()
