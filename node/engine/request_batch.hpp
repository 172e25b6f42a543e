#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "common/catalog/command.hpp"
#include "common/resp/request_parser.hpp"
#include "node/store/dataset.hpp"

namespace picket::node {

struct Request {
  /// Empty for a blank line.
  Args args;
  std::string_view bytes;
  /// Null if the words name no command, or are too few or too many for it.
  const catalog::Command* command = nullptr;
  KnownKeys keys;
  /// `rename-command` has taken its name away.
  bool is_hidden = false;

  [[nodiscard]] bool is_inline() const { return !bytes.starts_with('*'); }
};

/// The first half of the hot path. It parses a run of pipelined requests into views and fetches
/// their keys into the cache together. Once its vectors have grown, it allocates nothing.
class RequestBatch {
 public:
  /// More would push the first keys out of the cache before they are used.
  static constexpr size_t kMaxRequests = 32;
  /// Further keys of one request are hashed and fetched when it runs.
  static constexpr size_t kMaxKeysPerRequest = 32;

  /// Replaces the batch with the whole requests at the front of `input`. The Error is a protocol
  /// error; it comes only once the requests before it have been in a batch.
  Status read(std::string_view input, const resp::RequestLimits& limits, const Dataset* data);
  [[nodiscard]] std::span<const Request> requests() const { return requests_; }

  /// Call if the next read() does not start where this batch ends.
  void rewind() { parser_ = {}; }

 private:
  void add_keys(const catalog::Command& command, Args args);

  resp::RequestParser parser_;
  std::vector<std::string_view> words_;
  std::vector<Key> keys_;
  std::vector<Request> requests_;
};

}  // namespace picket::node
