#include "cli/data/live/final_check.hpp"

#include "cli/data/snapshot_file.hpp"
#include "cli/verify/against.hpp"
#include "common/base/plural.hpp"

namespace picket::cli {

FinalCheck::FinalCheck(RemoteStore& source, RemoteStore& copy, ImportTarget& target,
                       Options options)
    : source_(source), copy_(copy), target_(target), options_(std::move(options)) {}

Status FinalCheck::compare_snapshot(const std::string& path,
                                    FunctionRef<bool(int db, Slot)> serves) {
  constexpr size_t kMostBytes = 4 << 20;
  const auto take = [&](int db, node::EntryPtr entry, uint64_t /*read_bytes*/) -> Status {
    TRY(options_.keep_alive());
    if (!target_.selection().takes(entry->key()) || !serves(db, slot_of(entry->key()))) return {};
    if (db != db_ || batch_.size() == RemoteStore::kBatch || batch_bytes_ >= kMostBytes) {
      TRY(compare_batch());
    }
    db_ = db;
    batch_bytes_ += entry->memory_usage();
    batch_.push_back(std::move(entry));
    return {};
  };
  const node::SnapshotHeader header = TRY(read_snapshot_file(path, take)).header;
  libraries_.insert(header.libraries.begin(), header.libraries.end());
  return compare_batch();
}

Status FinalCheck::compare_batch() {
  if (batch_.empty()) return {};
  TRY(copy_.select(TRY(target_.claim(db_))));
  for (const node::EntryPtr& entry : batch_) copy_.ask_for_value(entry->key());
  for (const node::EntryPtr& entry : batch_) {
    const std::string_view key = entry->key();
    TRY(judge(key, entry.get(), TRY(decode_dumped(key, TRY(copy_.read_value(key)))).get()));
  }
  batch_.clear();
  batch_bytes_ = 0;
  return {};
}

Status FinalCheck::find_extra_keys() {
  for (db_ = 0; db_ < kDatabaseCount; ++db_) {
    if (!target_.has_claimed(db_)) continue;
    TRY(source_.select(db_));
    TRY(copy_.select(TRY(target_.claim(db_))));
    TRY(copy_.scan([this](auto keys) { return drop_extras(keys); }));
  }
  return {};
}

Status FinalCheck::drop_extras(std::span<const std::string> keys) {
  TRY(options_.keep_alive());
  for (const std::string& key : keys) source_.ask_if_present(key);
  for (const std::string& key : keys) {
    if (TRY(source_.read_presence(key))) continue;
    copy_.ask_for_value(key);
    TRY(judge(key, nullptr, TRY(decode_dumped(key, TRY(copy_.read_value(key)))).get()));
  }
  return {};
}

Status FinalCheck::judge(std::string_view key, const node::Entry* original,
                         const node::Entry* copied) {
  using node::Difference;
  Difference difference = node::compare_keys(original, copied, Findings::tolerance(true));
  // Before version 7, Redis replicates deadlines as relative ones.
  const bool expected = options_.unsure[slot_of(key)] || difference == Difference::Bookkeeping ||
                        (difference == Difference::Deadline && !source_.has_exact_deadlines());
  if (difference != Difference::None && expected) {
    if (copied != nullptr) TRY(target_.erase(db_, key));
    if (original != nullptr) TRY(target_.copy(db_, *original));
    ++mended_;
    difference = Difference::None;
  }
  findings_.add(db_, key, difference);
  return {};
}

Status FinalCheck::conclude() {
  TRY(target_.settle());
  if (!libraries_.empty()) {
    for (const std::set<std::string>& present : TRY(copy_.libraries())) {
      for (const std::string& code : libraries_) {
        if (!present.contains(code)) findings_.add_library(code, "the target has other code");
      }
    }
  }
  TRY(findings_.verdict());
  ProgressLine::print(fmt::format("compared {}, and copied {} of them again",
                                  counted(findings_.keys(), "key"), mended_));
  return {};
}

}  // namespace picket::cli
