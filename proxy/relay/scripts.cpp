#include "proxy/relay/scripts.hpp"

#include "common/base/text.hpp"

namespace picket::proxy {

std::shared_ptr<const Script> ScriptCache::find(std::string_view sha) const {
  const auto found = by_sha_.find(to_lower(sha));
  return found == by_sha_.end() ? nullptr : found->second;
}

void ScriptCache::add(const std::string& sha, std::string_view body) {
  if (by_sha_.contains(sha) || body.size() > kMaxBytes) return;
  while (by_age_.size() == kMaxScripts || bytes_ + body.size() > kMaxBytes) {
    bytes_ -= by_age_.front()->body.size();
    by_sha_.erase(by_age_.front()->sha);
    by_age_.pop_front();
  }
  by_age_.push_back(std::make_shared<Script>(Script{sha, std::string{body}, ++last_serial_}));
  by_sha_.emplace(sha, by_age_.back());
  bytes_ += body.size();
}

void ScriptCache::clear() {
  by_sha_.clear();
  by_age_.clear();
  bytes_ = 0;
}

}  // namespace picket::proxy
