cmake_minimum_required(VERSION 3.25)
project(picket VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

option(PICKET_TESTS "Build the unit tests and the simulator" ON)
option(PICKET_WERROR "Treat compiler warnings as errors" OFF)
set(PICKET_SANITIZE "" CACHE STRING "The value of -fsanitize=, such as address,undefined")

include(cmake/Dependencies.cmake)
include(cmake/Modules.cmake)

add_subdirectory(proto)
add_subdirectory(common)
add_subdirectory(node)
add_subdirectory(sentinel)
add_subdirectory(proxy)
add_subdirectory(cli)

include(cmake/Packaging.cmake)

if(PICKET_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
