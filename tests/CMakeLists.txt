find_package(Catch2 REQUIRED)

add_library(test_main STATIC support/main.cpp)
target_link_libraries(test_main PUBLIC Catch2::Catch2)
# Optimising Catch2's macros takes far longer than running them.
target_compile_options(test_main PUBLIC -O0)

add_library(test_precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(test_precompiled PRIVATE test_main)
get_target_property(headers precompiled PRECOMPILE_HEADERS)
target_precompile_headers(test_precompiled PRIVATE ${headers} <tests/support/catch.hpp>)

# picket_test(FOLDER target...) makes the sources below FOLDER one Catch2 program, named after the
# folder: unit/store is store_test.
function(picket_test folder)
  cmake_path(GET folder FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE test_main ${ARGN})
  target_precompile_headers(${name}_test REUSE_FROM test_precompiled)
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

picket_test(unit/base common_base)
picket_test(unit/resp common_resp)
picket_test(unit/runtime common_runtime)
picket_test(unit/containers node_store)
picket_test(unit/types node_store)
picket_test(unit/store node_store)
picket_test(unit/engine node_commands)
picket_test(unit/scripting node_scripting)
picket_test(unit/core node_core)
picket_test(unit/settings common_settings)
picket_test(unit/drill cli_drill)
picket_test(unit/control common_control)
picket_test(unit/sentinel sentinel_core)
picket_test(unit/persist node_persist)
picket_test(unit/proxy proxy_relay node_links)
picket_test(unit/access common_access)
picket_test(unit/configuration common_configuration)
picket_test(unit/frontend common_frontend)
picket_test(unit/local cli_admin)
picket_test(unit/moves cli_reshard)
picket_test(unit/replication node_replication)
picket_test(unit/audit node_audit node_persist)
target_sources(audit_test PRIVATE unit/persist/values.cpp)

# The simulator is optimised like the product, since it runs for many seeds.
picket_module(sim USES node_archive node_core node_mirror proxy_relay sentinel_core)
picket_test(unit/sim tests_sim)

add_executable(shards_bench EXCLUDE_FROM_ALL bench/shards.cpp)
target_link_libraries(shards_bench PRIVATE tests_sim common_control proto)

add_executable(audit_bench EXCLUDE_FROM_ALL bench/audit_steps/main.cpp)
target_link_libraries(audit_bench PRIVATE node_audit)

add_executable(defrag_bench EXCLUDE_FROM_ALL bench/defrag_slices/main.cpp)
target_link_libraries(defrag_bench PRIVATE node_commands)

add_executable(ceiling_bench EXCLUDE_FROM_ALL bench/ceiling/main.cpp)

add_subdirectory(fuzz)
