picket_module(serve USES common_settings)
picket_module(admin USES common_topology common_runtime common_settings Boost::json)
picket_module(local USES cli_admin)
picket_module(drill USES cli_local)

add_executable(picket main.cpp)
target_link_libraries(picket PRIVATE cli_serve cli_drill cli_local)
set_target_properties(picket PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Parsing a command line takes no time, and optimising CLI11 takes a minute.
target_compile_options(picket PRIVATE -O0)

# Links each part as soon as it exists.
foreach(role node sentinel proxy)
  file(GLOB entry CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${role}/server/run.hpp)
  if(entry AND TARGET ${role}_server)
    target_link_libraries(cli_serve PUBLIC ${role}_server)
    set_property(SOURCE serve/serve.cpp APPEND PROPERTY COMPILE_DEFINITIONS HAS_${role})
  endif()
endforeach()
if(TARGET common_control)
  target_link_libraries(cli_admin PUBLIC common_control)
else()
  target_link_options(picket PRIVATE -Wl,--unresolved-symbols=ignore-all)
endif()
