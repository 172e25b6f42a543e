#include "node/feed/changes.hpp"

#include "common/base/numbers.hpp"
#include "common/resp/request_parser.hpp"
#include "common/resp/writer.hpp"
#include "common/topology/holdings.hpp"

namespace picket::node::feed {
namespace {

void append_command(std::string& text, Args words) {
  Buffer bytes;
  resp::Writer{bytes}.bulks(words);
  text += bytes.view();
}

topology::Holdings flushed_by(const catalog::Command& flush, int db, topology::Holdings scope) {
  if (flush.name == "flushall") return scope;
  if (db == 0) return {.slots = std::move(scope.slots)};
  return scope & topology::Holdings{.databases = {static_cast<uint32_t>(db)}};
}

}  // namespace

void Changes::add(int db, std::string_view command) {
  select(db);
  text_ += command;
}

void Changes::add(int db, Args words) {
  select(db);
  append_command(text_, words);
}

void Changes::select(int db) {
  if (std::exchange(db_, db) == db) return;
  const NumberText number{db};
  append_command(text_, std::array<std::string_view, 2>{"SELECT", number});
}

void Changes::move_to(std::string& text) {
  select(0);
  text += text_;
  text_.clear();
}

void Changes::add_time(Time time, std::string& text) {
  const NumberText number{time};
  append_command(text, std::array<std::string_view, 3>{"PICKET", "TIME", number});
}

Status for_each_change(std::string_view text, FunctionRef<Status(const Change&)> visit) {
  resp::RequestParser parser;
  Time time = 0;
  int db = 0;
  std::optional<topology::Holdings> scope;
  for (std::vector<std::string_view> words; !text.empty(); words.clear()) {
    const std::string_view bytes =
        text.substr(0, TRY(parser.parse(text, words, {.max_bulk = INT64_MAX / 2})));
    if (words.empty() || bytes.front() != '*') return fail("a command is cut short");
    text.remove_prefix(bytes.size());
    const catalog::Command& command = *TRY(catalog::resolve(words));
    if (command.name == "select") {
      const uint64_t number = to_unsigned(words[1]).value_or(kDatabaseCount);
      if (number >= kDatabaseCount) return fail("there is no database {}", quote(words[1]));
      db = static_cast<int>(number);
    } else if (command.name == "picket|time") {
      time = to_unsigned(words[2]).value_or(0);
    } else if (command.name == "picket|scope") {
      scope = TRY(topology::parse_holdings(words[2]));
    } else if (command.name != "flushdb" && command.name != "flushall") {
      TRY(visit({time, db, command, words, bytes}));
    } else if (scope) {
      TRY(visit({time, db, command, words, bytes, flushed_by(command, db, *scope)}));
    } else {
      return fail("a flush does not say which slots it concerns");
    }
  }
  return {};
}

}  // namespace picket::node::feed
