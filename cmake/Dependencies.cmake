find_package(Threads REQUIRED)
find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS context json)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(liblzf REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(Protobuf REQUIRED)
find_package(gRPC REQUIRED CONFIG)

find_package(PkgConfig REQUIRED)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
# The C++ build raises errors as exceptions, where the C build's longjmp would skip destructors.
pkg_check_modules(lua REQUIRED IMPORTED_TARGET lua5.1-c++)
# Their pkg-config files ask for the C build.
find_library(LUA_BIT_LIBRARY lua5.1-bitop REQUIRED)
find_library(LUA_CJSON_LIBRARY lua5.1-cjson REQUIRED)
find_library(MSGPUCK_LIBRARY msgpuck REQUIRED)
find_library(ISAL_LIBRARY isal REQUIRED)
