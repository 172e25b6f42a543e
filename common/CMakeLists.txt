picket_module(base USES fmt::fmt spdlog::spdlog)
picket_module(resp USES common_base)
picket_module(catalog USES common_resp Boost::headers)
picket_module(access USES common_catalog OpenSSL::Crypto)
picket_module(settings USES common_resp yaml-cpp)
picket_module(runtime USES common_base Boost::headers Threads::Threads)
picket_module(topology USES common_catalog)
picket_module(control USES common_topology common_runtime)
target_link_libraries(common_control PRIVATE proto OpenSSL::Crypto)

# A sanitizer brings its own malloc.
if(NOT PICKET_SANITIZE)
  target_link_libraries(common_base PUBLIC ${PICKET_ALLOCATOR})
endif()
