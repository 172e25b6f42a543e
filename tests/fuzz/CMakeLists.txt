# With the fuzz preset each target is a libFuzzer program. In any other build it is a test, which
# replays the inputs in kept/.

add_custom_target(fuzzers)

add_library(fuzz_rig STATIC rig.cpp ../unit/persist/values.cpp)
target_link_libraries(fuzz_rig PUBLIC node_commands)
target_precompile_headers(fuzz_rig REUSE_FROM precompiled)

function(picket_fuzzer name)
  add_executable(fuzz_${name} targets/${name}.cpp entry.cpp)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  target_compile_definitions(fuzz_${name} PRIVATE PICKET_FUZZ_TARGET=${name})
  target_precompile_headers(fuzz_${name} REUSE_FROM precompiled)
  add_dependencies(fuzzers fuzz_${name})
  if(PICKET_SANITIZE MATCHES fuzzer)
    target_compile_definitions(fuzz_${name} PRIVATE PICKET_LIBFUZZER)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    file(GLOB inputs CONFIGURE_DEPENDS kept/${name}/*)
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${inputs})
  endif()
endfunction()

picket_fuzzer(requests common_resp)
picket_fuzzer(replies common_resp)
picket_fuzzer(rdb fuzz_rig)
picket_fuzzer(stream fuzz_rig node_replication)
picket_fuzzer(config common_settings common_access)
picket_fuzzer(hyperloglog node_store)
picket_fuzzer(commands fuzz_rig)
picket_fuzzer(json_path fuzz_rig)
picket_fuzzer(lua fuzz_rig node_scripting)
picket_fuzzer(archive fuzz_rig tests_sim)
