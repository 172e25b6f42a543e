#include "node/replication/wire.hpp"

#include <boost/endian/conversion.hpp>

namespace picket::node::repl {

namespace {

constexpr size_t kFrameHeader = 5;
constexpr size_t kMaxFrame = kMaxChunk + 1024;

template <class Number>
void store_little(char* at, Number number) {
  boost::endian::native_to_little_inplace(number);
  std::memcpy(at, &number, sizeof number);
}

template <class Number>
Number load_little(const char* at) {
  Number number;
  std::memcpy(&number, at, sizeof number);
  return boost::endian::little_to_native(number);
}

/// The one list of each message's fields, for writing and for reading.
template <class Fields, class Body>
void visit_fields(Fields& fields, Body& m) {
  using Type = std::remove_const_t<Body>;
  const auto each = [&](auto&... field) { (fields.field(field), ...); };
  if constexpr (std::is_same_v<Type, Hello>) {
    each(m.cluster_id, m.shard, m.epoch, m.member.id, m.member.incarnation, m.port, m.epoch_id,
         m.offset);
  } else if constexpr (std::is_same_v<Type, Refusal>) {
    each(m.reason);
  } else if constexpr (std::is_same_v<Type, SnapshotChunk>) {
    each(m.offset, m.size, m.bytes);
  } else if constexpr (std::is_same_v<Type, Data>) {
    each(m.offset, m.end, m.sent, m.lease, m.bytes);
  } else if constexpr (std::is_same_v<Type, Ack>) {
    each(m.epoch, m.logged, m.synced, m.lease_end, m.disk_failing);
  } else {
    each();
  }
}

struct FieldWriter {
  template <class Number>
  void number(Number value) {
    store_little(out.reserve(sizeof value), value);
    out.commit(sizeof value);
  }
  void field(uint64_t value) { number(value); }
  void field(bool flag) { number<uint8_t>(flag ? 1 : 0); }
  void field(Duration span) { number<int64_t>(span.count()); }
  void field(Instant time) { field(time.time_since_epoch()); }
  void field(std::string_view text) {
    number(static_cast<uint32_t>(text.size()));
    out.append(text);
  }

  Buffer& out;
};

struct FieldReader {
  std::string_view take(size_t size) {
    if (size > rest.size()) truncated = true;
    const std::string_view bytes = rest.substr(0, size);
    rest.remove_prefix(bytes.size());
    return bytes;
  }
  template <class Number>
  Number number() {
    const std::string_view bytes = take(sizeof(Number));
    return truncated ? 0 : load_little<Number>(bytes.data());
  }
  void field(uint64_t& value) { value = number<uint64_t>(); }
  /// A flag comes last, and an older peer leaves it out.
  void field(bool& flag) { flag = !rest.empty() && number<uint8_t>() != 0; }
  void field(Duration& span) { span = Duration{number<int64_t>()}; }
  void field(Instant& time) { time = Instant{Duration{number<int64_t>()}}; }
  void field(std::string_view& text) { text = take(number<uint32_t>()); }
  void field(std::string& text) { text = take(number<uint32_t>()); }

  std::string_view rest;
  bool truncated = false;
};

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
