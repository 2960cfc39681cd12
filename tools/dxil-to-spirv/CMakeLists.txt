# Builds `dxil-to-spirv`, through which the tests run DXIL on Vulkan.
#
#   cmake -S tools/dxil-to-spirv -B BUILD && cmake --build BUILD      # gives BUILD/dxil-to-spirv
#
# The translator's own build takes minutes. This one leaves out its Shader Model 5 half and compiles the
# rest unoptimised, with one precompiled header.
cmake_minimum_required(VERSION 3.19)
project(dxil-to-spirv CXX)
set(CMAKE_CXX_STANDARD 17)

execute_process(
    COMMAND cargo metadata --locked --format-version 1 --filter-platform host-tuple
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    OUTPUT_VARIABLE packages
    COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "\"manifest_path\":\"([^\"]*dxil-spirv-sys-[^\"]*)/Cargo.toml\"" found "${packages}")
if(NOT found)
    message(FATAL_ERROR "cargo did not download dxil-spirv-sys")
endif()
set(translator ${CMAKE_MATCH_1}/dxil-spirv)

set(folders . bc debug util opcodes opcodes/dxil third_party/bc-decoder third_party/glslang-spirv)
list(TRANSFORM folders PREPEND ${translator}/)
list(TRANSFORM folders APPEND /*.cpp OUTPUT_VARIABLE patterns)
file(GLOB sources ${patterns})
list(FILTER sources EXCLUDE REGEX "/(dxil_spirv|dxil_extract|dxbc_spirv_sandbox|module_dxbc_ir)\\.cpp$")

add_executable(dxil-to-spirv main.cpp ${sources})
target_compile_definitions(dxil-to-spirv PRIVATE HAVE_LLVMBC AMD_EXTENSIONS)
target_compile_options(dxil-to-spirv PRIVATE -O0 -w -fno-exceptions -fno-rtti)
target_include_directories(dxil-to-spirv PRIVATE ${folders} ${translator}/third_party/spirv-headers/include/spirv/unified1)
target_precompile_headers(dxil-to-spirv PRIVATE
    <algorithm> <functional> <map> <memory> <set> <sstream> <string> <unordered_map> <unordered_set> <vector>)

# The operation files share most of their template instances, so they compile far faster as one unit.
set(operations ${sources})
list(FILTER operations INCLUDE REGEX "/opcodes/")
list(FILTER operations EXCLUDE REGEX ray_tracing) # Repeats a default argument of its own header.
set_source_files_properties(${operations} PROPERTIES UNITY_GROUP operations)
set_target_properties(dxil-to-spirv PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
