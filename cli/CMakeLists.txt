picket_module(serve USES common_settings node_server proxy_server sentinel_server)
picket_module(admin USES common_control common_settings Boost::json)
picket_module(help USES common_base)
picket_module(local USES cli_admin)
picket_module(drill USES cli_local)
picket_module(data USES node_server)
picket_module(reshard USES cli_admin node_server)

add_executable(picket main.cpp)
target_link_libraries(picket PRIVATE cli_serve cli_data cli_drill cli_help cli_local cli_reshard)
set_target_properties(picket PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Parsing a command line takes no time, and optimising CLI11 takes a minute.
target_compile_options(picket PRIVATE -O0)
