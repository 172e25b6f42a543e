#include "node/txn/messages.hpp"

#include "node/txn/codec.hpp"

namespace picket::node::txn {
namespace {

/// Twice the most that `transaction-max-bytes` can be.
constexpr uint64_t kLongestMessage = uint64_t{8} << 30;

size_t weight_of(const std::vector<Value>& values) {
  size_t bytes = 0;
  for (const Value& value : values) bytes += value.key.size() + value.dump.size();
  return bytes;
}

}  // namespace

void encode(const Message& message, Buffer& out) {
  const size_t start = out.size();
  FieldWriter writer{out};
  writer.number(uint64_t{0});
  pack(writer, message);
  store_little<uint64_t>(out.data() + start, out.size() - start - sizeof(uint64_t));
}

Result<std::optional<Message>> decode(std::string_view& input) {
  if (input.size() < sizeof(uint64_t)) return std::nullopt;
  const auto size = load_little<uint64_t>(input.data());
  if (size > kLongestMessage) return fail("a message of {} bytes is too long", size);
  if (input.size() < sizeof size + size) return std::nullopt;
  FieldReader reader{input.substr(sizeof size, size)};
  input.remove_prefix(sizeof size + size);
  Message message;
  unpack(reader, message);
  if (reader.truncated) return fail("a message is damaged");
  return std::optional{std::move(message)};
}

size_t weight_of(const Operation& operation) {
  size_t bytes = weight_of(operation.values);
  for (const std::string& word : operation.words) bytes += word.size();
  return bytes;
}

size_t weight_of(const Outcome& outcome) {
  return outcome.reply.size() + weight_of(outcome.values);
}

}  // namespace picket::node::txn
