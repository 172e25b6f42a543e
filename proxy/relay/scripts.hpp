#pragma once

#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

namespace picket::proxy {

struct Script {
  std::string sha;
  std::string body;
  /// Tells it from the same script learnt before a SCRIPT FLUSH.
  uint64_t serial = 0;
};

/// The scripts that clients have sent through this proxy. A client that ran a script with EVAL
/// expects EVALSHA to work for any key, so links load these into shards that may lack them. When it
/// is full, the oldest go. One thread's.
class ScriptCache {
 public:
  static constexpr size_t kMaxScripts = 2048;
  static constexpr size_t kMaxBytes = 16 << 20;

  /// Null if it is not here.
  [[nodiscard]] std::shared_ptr<const Script> find(std::string_view sha) const;
  void add(const std::string& sha, std::string_view body);
  void clear();

 private:
  std::unordered_map<std::string, std::shared_ptr<const Script>> by_sha_;
  std::deque<std::shared_ptr<const Script>> by_age_;
  size_t bytes_ = 0;
  uint64_t last_serial_ = 0;
};

}  // namespace picket::proxy
