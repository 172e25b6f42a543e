#pragma once

#include <string>
#include <string_view>

#include "common/base/function_ref.hpp"
#include "node/persist/rdb/value_reader.hpp"

namespace picket::node::rdb {

/// Whether `bytes` start as an RDB file does, of whatever version.
bool has_magic(std::string_view bytes);
Result<int> version_of(std::string_view file);

/// Checks a whole file against its last eight bytes, and returns its checksum. It is apart from
/// FileReader so that another thread can do it meanwhile.
Result<uint64_t> verify_checksum(std::string_view file);
/// The same for a file of `size` bytes that is read in parts, each of the length asked for.
using ReadPart = FunctionRef<Result<std::string_view>(uint64_t position, size_t length)>;
Result<uint64_t> verify_checksum(uint64_t size, ReadPart read);

/// One thing that a file holds. The views last until the next one is read.
struct Item {
  enum class Kind : uint8_t {
    Key,          ///< `db` and `entry`.
    Aux,          ///< `name` and `text`.
    Library,      ///< Its source, in `text`.
    ModuleState,  ///< Of the module `name`. It has no meaning here, and was passed over.
    End,
  };

  Kind kind = Kind::End;
  int db = 0;
  EntryPtr entry;
  std::string_view name;
  std::string_view text;
};

/// Reads an RDB file one item at a time. An Error names the offset, and the key if there is one.
class FileReader {
 public:
  /// `version` is version_of(file). Other bytes may follow the file.
  FileReader(std::string_view file, int version, const ContainerLimits& limits);
  FileReader(const FileReader&) = delete;

  Result<Item> next();
  /// After Kind::End, the file's length.
  [[nodiscard]] size_t position() const { return in_.position(); }

 private:
  Result<Item> read_item();
  Status read_prefix(Tag tag);
  Result<EntryPtr> read_key(Tag tag);

  Input in_;
  int version_;
  ValueReader values_;
  int db_ = 0;
  UnixMillis deadline_ = kNever;
  std::string active_times_;
  std::string name_;
  std::string text_;
};

}  // namespace picket::node::rdb
