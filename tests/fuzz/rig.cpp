#include "tests/fuzz/rig.hpp"

#include "common/base/log.hpp"
#include "common/resp/reply_parser.hpp"
#include "tests/unit/persist/values.hpp"

namespace picket::fuzz {

void shrink_limits(Settings& settings) {
  log::set_level(log::Level::Off);
  settings.proto_max_bulk_len = 64 << 10;
  settings.hash_max_listpack_entries = settings.zset_max_listpack_entries = 4;
  settings.set_max_intset_entries = settings.set_max_listpack_entries = 4;
  settings.stream_node_max_entries = 3;
  settings.list_max_listpack_size = 3;
}

void run_checked(Client& client, Args words) {
  const std::string output = client.raw(words);
  for (std::string_view rest = output; !rest.empty();) {
    const Result<size_t> length = resp::ReplyScanner{}.scan(rest);
    INVARIANT(length && *length > 0);
    rest.remove_prefix(*length);
  }
}

void run_checked(Client& client, std::string_view line) {
  const auto words = split_words(line);
  if (!words || words->empty()) return;
  run_checked(client, std::vector<std::string_view>(words->begin(), words->end()));
}

std::map<std::pair<int, std::string>, std::string> contents(Rig& rig) {
  std::map<std::pair<int, std::string>, std::string> found;
  for (int db = 0; db < kDatabaseCount; ++db) {
    const node::Dataset* data = rig.engine.keyspace().db(db).dataset();
    if (data == nullptr) continue;
    node::Cursor cursor = 0;
    do {
      cursor = data->scan(cursor, [&](const node::Entry& entry) {
        found[{db, std::string{entry.key()}}] = describe(entry, node::ConsumerTimes::LeftOut);
      });
    } while (cursor != 0);
  }
  return found;
}

bool may_make_large_value(std::string_view bytes) {
  const std::string text = to_lower(bytes);
  const auto names = [&](const char* command) { return text.find(command) != std::string::npos; };
  if (std::ranges::none_of(std::array{"setbit", "bitfield", "setrange", "bf."}, names))
    return false;
  size_t digits = 0;
  for (const char next : text) {
    const bool is_digit = next >= '0' && next <= '9';
    if (!is_digit && digits > 5 && digits < 15) return true;
    digits = is_digit ? digits + 1 : 0;
  }
  return false;
}

}  // namespace picket::fuzz
