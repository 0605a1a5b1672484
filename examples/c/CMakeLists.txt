cmake_minimum_required(VERSION 3.20)
project(engine C)

if(SPIRV_TOOLS_GIT)
  # The library's C++ API is built from source too.
  enable_language(CXX)
  include(FetchContent)
  FetchContent_Declare(spirv-tools GIT_REPOSITORY "${SPIRV_TOOLS_GIT}" GIT_TAG HEAD)
  FetchContent_MakeAvailable(spirv-tools)
else()
  find_package(SPIRV-Tools-opt CONFIG REQUIRED)
endif()

add_executable(engine engine.c)
target_link_libraries(engine PRIVATE SPIRV-Tools-opt)
