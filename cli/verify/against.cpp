#include "cli/verify/against.hpp"

#include "cli/verify/findings.hpp"
#include "common/base/plural.hpp"
#include "node/persist/dump.hpp"

namespace picket::cli {
namespace {

class StoreComparison {
 public:
  StoreComparison(RemoteStore& ours, RemoteStore& theirs, Findings& findings)
      : ours_(ours), theirs_(theirs), findings_(findings) {}

  Status compare_database(int db) {
    db_ = db;
    TRY(ours_.select(db));
    TRY(theirs_.select(db));
    TRY(theirs_.scan([this](auto keys) { return compare(keys); }));
    return ours_.scan([this](auto keys) { return compare_unless_theirs(keys); });
  }

  Status compare_libraries() {
    const auto ours = TRY(ours_.libraries());
    const auto theirs = TRY(theirs_.libraries());
    // A Redis Cluster may have a library on some primaries only. Picket needs it on all.
    std::set<std::string> wanted;
    for (const auto& sources : theirs) wanted.insert(sources.begin(), sources.end());
    const auto report_lacking = [&](const auto& sources, const auto& in, std::string_view side) {
      for (const std::string& source : sources) {
        if (in.contains(source)) continue;
        findings_.add_library(source, fmt::format("{} lacks it, or has other code", side));
      }
    };
    for (const auto& sources : ours) {
      report_lacking(wanted, sources, "Picket");
      report_lacking(sources, wanted, theirs_.name());
    }
    return {};
  }

 private:
  Status compare(std::span<const std::string> keys) {
    for (const std::string& key : keys) {
      ours_.ask_for_value(key);
      theirs_.ask_for_value(key);
    }
    for (const std::string& key : keys) {
      const RemoteStore::Dumped ours = TRY(ours_.read_value(key));
      const RemoteStore::Dumped theirs = TRY(theirs_.read_value(key));
      const Result<node::Difference> difference = difference_of(key, ours, theirs);
      if (difference) {
        findings_.add(db_, key, *difference);
      } else {
        findings_.add_key_problem(db_, key, difference.message());
      }
    }
    return {};
  }

  Result<node::Difference> difference_of(std::string_view key, const RemoteStore::Dumped& ours,
                                         const RemoteStore::Dumped& theirs) const {
    if (ours.payload == theirs.payload && ours.deadline == theirs.deadline) {
      return node::Difference::None;
    }
    const node::EntryPtr first = TRY(decode_dumped(key, ours));
    const node::EntryPtr second = TRY(decode_dumped(key, theirs));
    return node::compare_keys(first.get(), second.get(),
                              Findings::tolerance(theirs_.has_exact_deadlines()));
  }

  /// The keys that both sides have were compared already.
  Status compare_unless_theirs(std::span<const std::string> keys) {
    for (const std::string& key : keys) theirs_.ask_if_present(key);
    std::vector<std::string> only_ours;
    for (const std::string& key : keys) {
      if (!TRY(theirs_.read_presence(key))) only_ours.push_back(key);
    }
    looked_up_ += keys.size();
    if (progress_.due()) {
      ProgressLine::print(fmt::format("looking for extra keys: {}", counted(looked_up_, "key")));
    }
    return compare(only_ours);
  }

  RemoteStore& ours_;
  RemoteStore& theirs_;
  Findings& findings_;
  int db_ = 0;
  uint64_t looked_up_ = 0;
  ProgressLine progress_;
};

}  // namespace

Result<node::EntryPtr> decode_dumped(std::string_view key, const RemoteStore::Dumped& dumped) {
  if (dumped.payload.empty()) return node::EntryPtr{};
  return node::restore_value(dumped.payload, key, dumped.deadline, {});
}

Status verify_against(const Endpoint& ours, const Endpoint& theirs) {
  RemoteStore picket = TRY(RemoteStore::open(ours));
  RemoteStore other = TRY(RemoteStore::open(theirs));
  for (RemoteStore* side : {&picket, &other}) {
    if (!side->layout().half_moved.empty()) return side->check_layout();
  }
  Findings findings{"Picket", other.name()};
  StoreComparison comparison{picket, other, findings};
  std::set<int> databases = TRY(picket.databases());
  databases.merge(TRY(other.databases()));
  for (const int db : databases) TRY(comparison.compare_database(db));
  TRY(comparison.compare_libraries());
  TRY(picket.check_layout());
  TRY(other.check_layout());
  TRY(findings.verdict());
  ProgressLine::print(fmt::format("equal: Picket and {} have the same {}", other.name(),
                                  counted(findings.keys(), "key")));
  return {};
}

}  // namespace picket::cli
