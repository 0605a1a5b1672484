cmake_minimum_required(VERSION 3.20)
project(count_samples CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(SPIRV-Tools-opt CONFIG REQUIRED)

add_executable(count_samples count_samples.cpp)
target_link_libraries(count_samples PRIVATE SPIRV-Tools-opt)
