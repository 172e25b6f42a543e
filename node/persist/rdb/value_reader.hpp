#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "node/persist/rdb/input.hpp"
#include "node/persist/rdb/packed.hpp"
#include "node/store/entry.hpp"
#include "node/store/types/limits.hpp"

namespace picket::node {
class Hash;
}

namespace picket::node::rdb {

/// Builds values from every form that Redis 2.x to 8.8 and Valkey 9.1 write. Each is rebuilt
/// element by element, so no byte of the input is ever trusted as a structure. Any thread.
class ValueReader {
 public:
  ValueReader(Input& in, int version, const ContainerLimits& limits)
      : in_(in), version_(version), limits_(limits) {}

  /// Null for a container with no elements, which old versions of Redis could write.
  Result<EntryPtr> read(Tag tag, std::string_view key, UnixMillis deadline,
                        std::string_view active_times = {});

  /// Passes over a module's own state, and returns the module's name.
  Result<std::string> skip_module_state();

 private:
  using Value = std::unique_ptr<Object>;

  Result<Value> read_object(Tag tag, std::string_view active_times);
  Result<Value> read_list(Tag tag);
  Result<Value> read_set(Tag tag);
  Result<Value> read_sorted_set(Tag tag);
  Result<Value> read_packed_sorted_set(Packing packing);
  Result<Value> read_hash(Tag tag);
  Result<Value> read_packed_hash(Packing packing, size_t stride);
  Result<Value> read_module();
  Result<double> read_text_score();
  Result<uint64_t> read_module_number();
  Status expect(ModuleField field);
  Status add_field(Hash& hash, std::string_view name, std::string_view value, UnixMillis deadline);
  /// The elements of the next string, whose number must be a multiple of `stride`.
  Result<Args> unpack(Packing packing, size_t stride = 1);

  Input& in_;
  int version_;
  ContainerLimits limits_;
  std::string first_;
  std::string second_;
  Unpacked unpacked_;
};

}  // namespace picket::node::rdb
