set(schemas topology requests consensus control)
list(TRANSFORM schemas REPLACE ".+" "${CMAKE_CURRENT_SOURCE_DIR}/\\0.proto" OUTPUT_VARIABLE inputs)
list(TRANSFORM schemas APPEND .pb.cc OUTPUT_VARIABLE sources)
list(TRANSFORM schemas APPEND .pb.h OUTPUT_VARIABLE headers)
list(APPEND sources control.grpc.pb.cc)
list(APPEND headers control.grpc.pb.h)

add_custom_command(
  OUTPUT ${sources} ${headers}
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out ${PROJECT_BINARY_DIR} ${inputs}
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --grpc_out ${PROJECT_BINARY_DIR}
          --plugin protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>
          ${CMAKE_CURRENT_SOURCE_DIR}/control.proto
  DEPENDS ${inputs})

add_library(proto STATIC ${sources})
target_include_directories(proto SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
target_link_libraries(proto PUBLIC protobuf::libprotobuf gRPC::grpc++)
target_compile_options(proto PRIVATE -w)
# Generated files use the same names for their statics.
set_target_properties(proto PROPERTIES UNITY_BUILD OFF)
