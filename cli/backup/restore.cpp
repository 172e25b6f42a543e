// picket restore

#include <fmt/format.h>

#include "cli/backup/archives.hpp"
#include "cli/backup/commands.hpp"
#include "cli/backup/times.hpp"
#include "cli/data/import_target.hpp"
#include "cli/remote/progress.hpp"
#include "common/base/hash.hpp"
#include "common/base/numbers.hpp"
#include "common/base/plural.hpp"
#include "node/server/posix_disk.hpp"

namespace picket::cli {
namespace {

constexpr std::string_view kRestoreKey = "picket:restore";

/// What a restore keeps at its target until it is done, so that another can go on with it.
struct Unfinished {
  /// Stands for the series and the patterns.
  uint64_t job = 0;
  node::feed::Time time = 0;
  /// How many of the keys that come from the bases are dealt with.
  uint64_t passed = 0;

  [[nodiscard]] std::string text() const { return fmt::format("1 {} {} {}", job, time, passed); }

  static Result<std::optional<Unfinished>> at(const Endpoint& endpoint) {
    const auto server = TRY(RemoteServer::open(endpoint));
    const auto words = split_words(TRY(server->call({"GET", kRestoreKey})).text);
    if (!words || words->size() != 4 || words->front() != "1") return std::nullopt;
    const auto number = [&words](size_t index) { return to_unsigned((*words)[index]).value_or(0); };
    return std::optional{Unfinished{number(1), number(2), number(3)}};
  }
};

/// Writes keys, and plain strings of one slot with one command.
class KeyWriter {
 public:
  explicit KeyWriter(ImportTarget& target) : target_(target) {}

  Status add(int db, const node::Entry& entry) {
    constexpr size_t kMostBytes = 64 << 10;
    if (entry.type() != node::Type::String || entry.has_deadline() ||
        entry.string().size() > kMostBytes) {
      return target_.copy(db, entry);
    }
    const std::pair place{db, slot_of(entry.key())};
    if (place != place_ || bytes_.size() > kMostBytes) TRY(flush());
    place_ = place;
    for (const std::string_view word : {entry.key(), entry.string()}) {
      bytes_ += word;
      sizes_.push_back(word.size());
    }
    ++strings_;
    return {};
  }

  Status flush() {
    if (sizes_.empty()) return {};
    std::vector<std::string_view> words{"MSET"};
    std::string_view rest = bytes_;
    for (const size_t size : sizes_) {
      words.push_back(rest.substr(0, size));
      rest.remove_prefix(size);
    }
    TRY(target_.require(place_.first, words, "MSET"));
    bytes_.clear();
    sizes_.clear();
    return {};
  }

  /// Runs a command on the restore's own key, once all before it has succeeded.
  Status note(std::initializer_list<std::string_view> words) {
    TRY(flush());
    TRY(target_.settle());
    TRY(target_.require(0, {words.begin(), words.end()}, std::string{*words.begin()}));
    return target_.settle();
  }

  [[nodiscard]] uint64_t keys() const { return strings_ + target_.keys_copied(); }

 private:
  ImportTarget& target_;
  std::pair<int, Slot> place_;
  std::string bytes_;
  std::vector<size_t> sizes_;
  uint64_t strings_ = 0;
};

Status write_cut(node::archive::Cut& cut, ImportTarget& target, Unfinished state, bool is_whole) {
  constexpr uint64_t kKeysBetweenNotes = 200'000;
  KeyWriter writer{target};
  TRY(writer.note({"SET", kRestoreKey, state.text()}));
  uint64_t passed = 0;
  TRY(cut.for_each_key([&](int db, const node::Entry& entry, bool is_from_base) -> Status {
    if (is_from_base && ++passed <= state.passed) return {};
    if (target.selection().takes(entry.key()) && (db != 0 || entry.key() != kRestoreKey))
      TRY(writer.add(db, entry));
    if (!is_from_base || passed % kKeysBetweenNotes != 0) return {};
    state.passed = passed;
    return writer.note({"SET", kRestoreKey, state.text()});
  }));
  TRY(writer.flush());
  if (is_whole) TRY(target.set_libraries(cut.libraries()));
  TRY(target.check_room());
  TRY(writer.note({"DEL", kRestoreKey}));
  ProgressLine::print(fmt::format("done: restored {} as of {}", counted(writer.keys(), "key"),
                                  format_time(state.time)));
  return {};
}

}  // namespace

Status restore(const RestoreOptions& options) {
  const node::archive::Folder folder{node::posix_disk(), options.folder};
  Moment moment = TRY(Moment::find(folder, options.until));
  const Endpoint endpoint = TRY(options.target.prepare());
  const auto job_for = [&options](const Moment& wanted) {
    return xxh3(wanted.series.id + fmt::to_string(fmt::join(options.patterns, "\n")));
  };

  const std::optional<Unfinished> earlier = TRY(Unfinished::at(endpoint));
  if (earlier && options.until.empty()) {
    Result<Moment> same = Moment::find(folder, earlier->time);
    if (same && job_for(*same) == earlier->job) moment = same.take();
  }
  const bool resumes = earlier && earlier->job == job_for(moment) && earlier->time == moment.time;
  if (resumes) ProgressLine::print("going on with the restore that was begun at the target");
  ImportTarget target = TRY(ImportTarget::open(
      endpoint, TRY(Selection::parse({}, options.patterns)), options.merge || resumes));

  const runtime::EventLoop clock;
  node::archive::Cut cut{clock, folder, moment.series, moment.time, print_progress()};
  TRY(cut.load());
  return write_cut(cut, target, resumes ? *earlier : Unfinished{job_for(moment), moment.time},
                   options.patterns.empty());
}

}  // namespace picket::cli
