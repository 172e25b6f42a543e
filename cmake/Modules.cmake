# Compiler options, and the function that turns a source folder into a target.

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(PICKET_VERSION="${PROJECT_VERSION}" FMT_SHARED)
# gRPC asks for -pthread, and the precompiled header fits only files with the same options.
add_compile_options(-pthread -Wall -Wextra -Wno-missing-field-initializers
                    $<$<BOOL:${PICKET_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # g++ 12 reports overlapping copies inside std::string's own operators.
  add_compile_options(-Wno-restrict)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_UNITY_BUILD)
  # It takes the sources that a unit includes for headers.
  add_compile_options(-Wno-subobject-linkage)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # It reports taking the address of an array that is about to be filled.
  add_compile_options(-Wno-uninitialized)
endif()
if(PICKET_SANITIZE)
  add_compile_options(-fsanitize=${PICKET_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${PICKET_SANITIZE})
endif()
if(PICKET_SANITIZE STREQUAL thread)
  # The static runtime has an operator new that ours could not replace.
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-runtime-dir
                  OUTPUT_VARIABLE runtime_folder OUTPUT_STRIP_TRAILING_WHITESPACE)
  add_link_options(-shared-libsan LINKER:-rpath,${runtime_folder})
endif()

file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
add_library(precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
target_precompile_headers(precompiled PRIVATE
  <algorithm> <array> <charconv> <chrono> <deque> <functional> <map> <memory> <optional> <set>
  <span> <string> <string_view> <unordered_map> <unordered_set> <variant> <vector>
  <fmt/format.h>)

# picket_module(FOLDER [USES target...]) makes the sources below FOLDER one library, named after
# its path: node/store is node_store.
function(picket_module folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" USES)
  cmake_path(ABSOLUTE_PATH folder NORMALIZE)
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${folder})
  string(REPLACE "/" "_" name ${name})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${arg_USES})
  target_precompile_headers(${name} REUSE_FROM precompiled)
  # With CMAKE_UNITY_BUILD, each folder is one unit, as it is for clang-tidy.
  set_target_properties(${name} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH parent)
    cmake_path(GET parent FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
