#include "node/replication/wire.hpp"

#include "common/base/binary_fields.hpp"

namespace picket::node::repl {

namespace {

constexpr size_t kFrameHeader = 5;
constexpr size_t kMaxFrame = kMaxChunk + 1024;

/// The one list of each message's fields, for writing and for reading.
template <class Fields, class Body>
void visit_fields(Fields& fields, Body& m) {
  using Type = std::remove_const_t<Body>;
  const auto each = [&](auto&... field) { (fields.field(field), ...); };
  if constexpr (std::is_same_v<Type, Hello>) {
    each(m.cluster_id, m.shard, m.epoch, m.member.id, m.member.incarnation, m.port, m.epoch_id,
         m.offset, m.takes_audits);
    fields.optional_field(m.host);
  } else if constexpr (std::is_same_v<Type, Refusal>) {
    each(m.reason);
  } else if constexpr (std::is_same_v<Type, SnapshotChunk>) {
    each(m.offset, m.size, m.bytes);
  } else if constexpr (std::is_same_v<Type, Data>) {
    each(m.offset, m.end, m.sent, m.lease, m.bytes);
  } else if constexpr (std::is_same_v<Type, Ack>) {
    each(m.epoch, m.logged, m.synced, m.lease_end, m.disk_failing);
  } else if constexpr (std::is_same_v<Type, Audit>) {
    each(m.offset, m.bytes_left, m.bytes);
  } else if constexpr (std::is_same_v<Type, Verdict>) {
    each(m.differences);
    fields.list(m.lines, each);
  } else {
    each();
  }
}

template <size_t Index = 0>
Result<std::optional<Message>> read_body(size_t type, std::string_view body) {
  if constexpr (Index == std::variant_size_v<Message>) {
    return fail("a message of unknown type {}", type);
  } else {
    if (type != Index) return read_body<Index + 1>(type, body);
    FieldReader reader{body};
    std::variant_alternative_t<Index, Message> message;
    visit_fields(reader, message);
    if (reader.truncated) return fail("a message of type {} is too short", type);
    return Message{std::move(message)};
  }
}

}  // namespace

void encode(const Message& message, Buffer& out) {
  const size_t start = out.size();
  FieldWriter writer{out};
  writer.number(static_cast<uint8_t>(message.index()));
  writer.number(uint32_t{0});
  std::visit([&](const auto& body) { visit_fields(writer, body); }, message);
  store_little(out.data() + start + 1, static_cast<uint32_t>(out.size() - start - kFrameHeader));
}

Result<std::optional<Message>> decode(std::string_view& input) {
  if (input.size() < kFrameHeader) return std::nullopt;
  const auto type = static_cast<uint8_t>(input[0]);
  const size_t size = load_little<uint32_t>(input.data() + 1);
  if (size > kMaxFrame) return fail("a message of {} bytes is too long", size);
  if (input.size() < kFrameHeader + size) return std::nullopt;
  const std::string_view body = input.substr(kFrameHeader, size);
  input.remove_prefix(kFrameHeader + size);
  return read_body(type, body);
}

}  // namespace picket::node::repl
