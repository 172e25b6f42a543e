#include "node/feed/track.hpp"

#include "common/base/numbers.hpp"
#include "node/persist/dump.hpp"

namespace picket::node::feed {
namespace {

constexpr resp::RequestLimits kAnyRequest{.max_bulk = INT64_MAX / 2};

/// Every shard has the libraries, and so each change to them comes several times. These forms may.
Status add_library_change(Changes& out, const catalog::Command& command, Args words) {
  const auto add = [&out](std::initializer_list<std::string_view> form) {
    out.add(0, Args{form.begin(), form.end()});
  };
  if (command.name == "function|load") {
    add({"FUNCTION", "LOAD", "REPLACE", words.back()});
  } else if (command.name == "function|restore") {
    if (iequals(words.back(), "flush")) add({"FUNCTION", "FLUSH"});
    for (const std::string& code : TRY(restore_libraries(words[2])))
      add({"FUNCTION", "LOAD", "REPLACE", code});
  } else {
    out.add(0, words);
  }
  return {};
}

Status add_change(Changes& out, int& db, const catalog::Command& command, Args words,
                  std::string_view bytes) {
  using catalog::Flag;
  if (command.name == "select") {
    db = static_cast<int>(to_integer(words[1]).value_or(0));
  } else if (command.root().name == "function") {
    return add_library_change(out, command, words);
  } else if (command.has(Flag::Write) || command.name == "picket|scope" ||
             (command.has(Flag::MayReplicate) && command.has_keys() && !command.names_channels())) {
    out.add(db, bytes);
  }
  return {};
}

}  // namespace

Result<std::string> Track::changes_in(std::string_view effects) {
  resp::RequestParser parser;
  Changes changes;
  int db = 0;
  for (std::vector<std::string_view> words; !effects.empty(); words.clear()) {
    const size_t length = TRY(parser.parse(effects, words, kAnyRequest));
    if (words.empty()) return fail("a prepared command is cut short");
    TRY(add_change(changes, db, *TRY(catalog::resolve(words)), words, effects.substr(0, length)));
    effects.remove_prefix(length);
  }
  std::string text;
  changes.move_to(text);
  return text;
}

Status Track::add(std::string_view bytes) {
  input_.append(bytes);
  for (std::vector<std::string_view> words;; words.clear()) {
    const size_t length = TRY(parser_.parse(input_.view(), words, kAnyRequest));
    if (length == 0) break;
    if (words.empty()) return fail("the stream has a blank command");
    TRY(read_command(words, input_.view().substr(0, length)));
    input_.consume(length);
    unit_.bytes += length;
    if (!unit_.is_open) end_unit();
  }
  input_.recycle(4 * bytes.size());
  return {};
}

Status Track::read_command(Args words, std::string_view bytes) {
  const catalog::Command& command = *TRY(catalog::resolve(words));
  if (command.has(catalog::Category::Transaction)) unit_.is_open = command.name == "multi";
  if (command.has(catalog::Flag::Admin)) TRY(read_record(command, words));
  if (unit_.is_moved && command.name != "select") return {};
  return add_change(changes_, unit_.db, command, words, bytes);
}

Status Track::read_record(const catalog::Command& command, Args words) {
  if (command.name == "picket|time") {
    unit_.time = to_unsigned(words[2]).value_or(0);
  } else if (command.name == "picket|moved") {
    unit_.is_moved = true;
  } else if (command.name == "picket|epoch") {
    unit_.epoch_id = words[3];
  } else if (command.name == "picket|leaving") {
    unit_.rest.leaving_for = words[2];
  } else if (command.name == "picket|txn") {
    std::vector<txn::Record> records = TRY(txn::parse_records(words[2]));
    if (records.size() != 1 || unit_.rest.record) return fail("a unit has several ledger records");
    unit_.rest.record = std::move(records.front());
  }
  return {};
}

void Track::end_unit() {
  received_.offset += unit_.bytes;
  received_.db = unit_.db;
  if (!unit_.epoch_id.empty()) received_.epoch_id = unit_.epoch_id;
  if (unit_.time > received_.time) {
    received_.time = unit_.time;
    frontier_ = std::max(frontier_, unit_.time - 1);
  }
  if (moments_.empty() || moments_.back().end.time != received_.time) {
    moments_.push_back({received_});
    bytes_ += moments_.back().bytes = sizeof(Moment);
  }
  Moment& moment = moments_.back();
  moment.end.offset = received_.offset;
  moment.end.db = received_.db;
  if (!unit_.epoch_id.empty()) moment.end.epoch_id = unit_.epoch_id;
  moment.bytes += unit_.bytes;
  bytes_ += unit_.bytes;

  const auto is_plain = [](const Piece& piece) {
    return !piece.record && piece.leaving_for.empty();
  };
  if (moment.pieces.empty() || !is_plain(moment.pieces.back()) || !is_plain(unit_.rest))
    moment.pieces.push_back(std::move(unit_.rest));
  changes_.move_to(moment.pieces.back().changes);
  unit_ = {.db = received_.db};
}

void Track::rewind() {
  input_.clear();
  parser_ = {};
  changes_ = {};
  unit_ = {.db = received_.db};
}

void Track::on_fence(Time time, bool is_spare) {
  frontier_ = std::max(frontier_, time);
  received_.is_spare = is_spare;
}

Place Track::taken() const {
  Place place = taken_;
  place.is_spare = moments_.empty() ? received_.is_spare : place.is_spare && received_.is_spare;
  return place;
}

Track::Moment Track::take() {
  Moment moment = std::move(moments_.front());
  moments_.pop_front();
  bytes_ -= moment.bytes;
  taken_ = moment.end;
  return moment;
}

}  // namespace picket::node::feed
