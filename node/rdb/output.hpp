#pragma once

#include <cstdint>
#include <string_view>

#include "common/base/buffer.hpp"
#include "node/rdb/bytes.hpp"
#include "node/rdb/format.hpp"

namespace picket::node::rdb {

/// Appends RDB's basic forms to a buffer.
class Output {
 public:
  Output(Buffer& out, bool compress) : out_(out), compress_(compress) {}

  [[nodiscard]] size_t size() const { return out_.size(); }

  void raw(std::string_view bytes) { out_.append(bytes); }
  template <class Number>
  void fixed(Number number) {
    append_number(out_, number);
  }
  void tag(Tag tag) { fixed(tag); }
  void length(uint64_t length);
  void string(std::string_view bytes);
  void aux(std::string_view name, std::string_view value);

 private:
  bool try_compressed(std::string_view bytes);

  Buffer& out_;
  bool compress_;
};

}  // namespace picket::node::rdb
