#pragma once

#include <cstdint>
#include <string_view>

#include "common/resp/writer.hpp"
#include "node/store/table.hpp"

namespace picket::node {

/// About how much of a large value one part of its copy holds.
inline constexpr size_t kPartBytes = 16 << 10;

/// A command such as SADD, whose elements are added one by one. Without any it leaves no trace.
class GrowingCommand {
 public:
  GrowingCommand(resp::Writer out, std::string_view name, std::string_view key)
      : out_(out), start_(out.mark()) {
    add(name);
    add(key);
  }
  GrowingCommand(const GrowingCommand&) = delete;
  ~GrowingCommand() { words_ > 2 ? out_.array_at(start_, words_) : out_.buffer().truncate(start_); }

  void add(std::string_view word) {
    out_.bulk(word);
    ++words_;
  }
  [[nodiscard]] bool is_full() const { return out_.mark() - start_ >= kPartBytes; }

  /// Scans `container` from `cursor` until the command is full. Returns whether the scan is over.
  bool fill(const auto& container, uint64_t& cursor, const auto& visit) {
    do {
      cursor = container.scan(static_cast<TableCursor>(cursor), visit);
    } while (cursor != 0 && !is_full());
    return cursor == 0;
  }

 private:
  resp::Writer out_;
  size_t start_;
  size_t words_ = 0;
};

}  // namespace picket::node
