#include "node/audit/examine.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/base/text.hpp"

namespace picket::node::audit {
namespace {

class Examination {
 public:
  Examination(const Dataset& data, const Probe& probe) : data_(data), probe_(probe) {}

  Findings run() {
    for (const NamedKey& key : probe_.keys) check_key(key);
    std::ranges::sort(named_);
    const uint64_t count = count_keys();
    if (probe_.rest == Probe::None) {
      if (count > named_.size()) name_extra_keys();
    } else if (count != probe_.key_count) {
      add(fmt::format("{}: the replica's count of keys is {}, not {}", slots(), count,
                      probe_.key_count));
    } else if (findings_.count == 0 && probe_.rest == Probe::Summed && sum_rest() != probe_.sum) {
      add(fmt::format("{}: some key differs", slots()));
    }
    return std::move(findings_);
  }

 private:
  static uint64_t digest_like(const NamedKey& key, const Entry& entry) {
    if (key.part.empty()) return digest_of(entry, kProbeBudget).sum();
    const Part& part = key.part.front();
    Digest digest{key.name, std::min(part.budget, kProbeBudget)};
    digest_outline(entry, digest);
    if (!part.members.empty()) {
      digest_members(entry, part.members, digest);
    } else if (part.budget > 0) {
      digest_elements(entry, part.from, digest);
    }
    return digest.sum();
  }

  void check_key(const NamedKey& key) {
    const Entry* entry = data_.find(Key::of(key.name));
    if (entry == nullptr) return add_key(key.name, "is missing from the replica");
    named_.push_back(entry);
    if (digest_like(key, *entry) != key.digest) add_key(key.name, "differs");
  }

  void for_each_slot(FunctionRef<void(const Table<Entry>&)> visit) const {
    for (size_t slot = data_.next_occupied(probe_.first_slot); slot < probe_.end_slot;
         slot = data_.next_occupied(slot + 1)) {
      visit(data_.slot(slot));
    }
  }

  [[nodiscard]] uint64_t count_keys() const {
    uint64_t count = 0;
    for_each_slot([&](const Table<Entry>& slot) { count += slot.size(); });
    return count;
  }

  /// `visit` returns its work, so that this can give up on data that is far more than the probe's.
  void for_each_unnamed(FunctionRef<uint64_t(const Entry&)> visit) const {
    uint64_t work = 0;
    for_each_slot([&](const Table<Entry>& slot) {
      TableCursor cursor = 0;
      do {
        if (work > 4 * kProbeBudget) return;
        cursor = slot.scan(cursor, [&](const Entry* entry) {
          if (!std::ranges::binary_search(named_, entry)) work += visit(*entry);
        });
      } while (cursor != 0);
    });
  }

  void name_extra_keys() {
    for_each_unnamed([&](const Entry& entry) {
      add_key(entry.key(), "is only on the replica");
      return 1;
    });
  }

  [[nodiscard]] uint64_t sum_rest() const {
    uint64_t sum = 0;
    for_each_unnamed([&](const Entry& entry) {
      const Digest digest = digest_of(entry, kProbeBudget);
      sum += digest.sum();
      return digest.work();
    });
    return sum;
  }

  [[nodiscard]] std::string slots() const {
    const bool one = probe_.end_slot == probe_.first_slot + 1;
    return one ? fmt::format("database {}, slot {}", probe_.db, probe_.first_slot)
               : fmt::format("database {}, slots {}-{}", probe_.db, probe_.first_slot,
                             probe_.end_slot - 1);
  }

  void add_key(std::string_view key, std::string_view problem) {
    constexpr size_t kShownBytes = 200;
    if (findings_.lines.size() == Findings::kMostLines) return add({});
    add(fmt::format("database {}, key {}{} {}", probe_.db, quote(key.substr(0, kShownBytes)),
                    key.size() > kShownBytes ? "..." : "", problem));
  }

  void add(std::string line) {
    if (++findings_.count <= Findings::kMostLines) findings_.lines.push_back(std::move(line));
  }

  const Dataset& data_;
  const Probe& probe_;
  std::vector<const Entry*> named_;
  Findings findings_;
};

}  // namespace

Findings examine(const Copy& copy, const Probe& probe) {
  Findings findings = Examination{copy.data(probe.db), probe}.run();
  if (probe.libraries.empty()) return findings;
  const auto add = [&findings](std::string line) {
    ++findings.count;
    findings.lines.push_back(std::move(line));
  };
  if (probe.libraries.front() != copy.digest_libraries()) add("the function libraries differ");
  for (int db = static_cast<int>(probe.db) + 1; db < copy.keyspace.databases_in_use(); ++db) {
    if (copy.data(db).size() == 0) continue;
    add(fmt::format("database {} has keys only on the replica", db));
    break;
  }
  return findings;
}

}  // namespace picket::node::audit
