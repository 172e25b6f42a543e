#include "common/resp/merge.hpp"

#include <algorithm>

namespace picket::resp {
namespace {

using Type = Value::Type;
using Fold = int64_t (*)(int64_t, int64_t);

Status fold_replies(Replies replies, Writer& out, Fold fold) {
  std::vector<Value> values = TRY(decode_all(replies));
  Value& total = values.front();
  for (const Value& value : std::span{values}.subspan(1)) {
    if (value.elements.size() != total.elements.size()) return mismatched_replies();
    total.integer = fold(total.integer, value.integer);
    for (size_t i = 0; i < value.elements.size(); ++i) {
      total.elements[i].integer = fold(total.elements[i].integer, value.elements[i].integer);
    }
  }
  const auto write = [&out](const Value& value) {
    value.type == Type::Integer ? out.integer(value.integer) : out.raw(value.bytes);
  };
  if (total.elements.empty()) {
    write(total);
    return {};
  }
  out.raw(total.bytes.substr(0, total.elements.front().bytes.data() - total.bytes.data()));
  std::ranges::for_each(total.elements, write);
  return {};
}

}  // namespace

Result<Value> decode(std::string_view reply) {
  if (is_error(reply)) return fail(line_of(reply));
  auto value = parse_reply(reply);
  if (!value) return fail("ERR a node sent a {}", value.message());
  return value;
}

Error mismatched_replies() { return fail("ERR the shards sent replies that do not fit together"); }

Result<std::vector<Value>> decode_all(Replies replies) {
  std::vector<Value> values;
  values.reserve(replies.size());
  for (const std::string& reply : replies) values.push_back(TRY(decode(reply)));
  return values;
}

Status merge_first(Replies replies, Writer& out) {
  const auto error = std::ranges::find_if(replies, is_error);
  if (error != replies.end()) return fail(line_of(*error));
  out.raw(replies.front());
  return {};
}

Status merge_any(Replies replies, Writer& out) {
  const auto success = std::ranges::find_if_not(replies, is_error);
  if (success == replies.end()) return fail(line_of(replies.front()));
  out.raw(*success);
  return {};
}

Status merge_sum(Replies replies, Writer& out) {
  return fold_replies(replies, out, [](int64_t a, int64_t b) { return a + b; });
}

Status merge_minimum(Replies replies, Writer& out) {
  return fold_replies(replies, out, [](int64_t a, int64_t b) { return std::min(a, b); });
}

Status merge_elements(Replies replies, Writer& out) {
  const std::vector<Value> values = TRY(decode_all(replies));
  Type type = Type::Null;
  size_t count = 0;
  for (const Value& value : values) {
    if (value.type != Type::Null) type = value.type;
    count += value.elements.size();
  }
  if (type == Type::Null) return merge_first(replies, out);
  type == Type::Map ? out.map(count / 2) : out.array(count);
  for (const Value& value : values) {
    for (const Value& element : value.elements) out.raw(element.bytes);
  }
  return {};
}

Status check_whole_write(Replies replies) {
  const auto error = std::ranges::find_if(replies, is_error);
  if (error == replies.end() || std::ranges::all_of(replies, is_error)) return {};
  return fail("ERR the command was applied only in part: {}", line_of(*error));
}

}  // namespace picket::resp
