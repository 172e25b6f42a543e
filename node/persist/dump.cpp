#include "node/persist/dump.hpp"

#include "node/persist/rdb/value_reader.hpp"
#include "node/persist/rdb/value_writer.hpp"

namespace picket::node {
namespace {

struct Payload {
  std::string_view body;
  int version = 0;
};

std::string seal_payload(Buffer& body, int version) {
  append_number(body, static_cast<uint16_t>(version));
  append_number(body, rdb::checksum(0, body.view()));
  return std::string{body.view()};
}

Result<Payload> open_payload(std::string_view bytes) {
  if (bytes.size() >= sizeof(uint16_t) + sizeof(uint64_t)) {
    bytes.remove_suffix(sizeof(uint64_t));
    const bool intact = load_number<uint64_t>(bytes.end()) == rdb::checksum(0, bytes);
    bytes.remove_suffix(sizeof(uint16_t));
    const int version = load_number<uint16_t>(bytes.end());
    if (intact && rdb::is_known_version(version)) return Payload{bytes, version};
  }
  return fail("ERR DUMP payload version or checksum are wrong");
}

}  // namespace

std::string dump_value(const Entry& entry, bool compress, bool active_times) {
  Buffer body;
  rdb::Output out{body, compress};
  rdb::ValueWriter writer{entry, active_times};
  out.tag(writer.tag());
  writer.finish(out);
  return seal_payload(body, rdb::version_for(writer.tag()));
}

Result<EntryPtr> restore_value(std::string_view payload, std::string_view key, UnixMillis deadline,
                               const ContainerLimits& limits) {
  const Payload opened = TRY(open_payload(payload));
  rdb::Input in{opened.body};
  if (const Result<rdb::Tag> tag = in.fixed<rdb::Tag>()) {
    Result<EntryPtr> entry = rdb::ValueReader{in, opened.version, limits}.read(*tag, key, deadline);
    if (entry && *entry && in.remaining() == 0) return entry;
    if (!entry && *tag == rdb::Tag::Module) return fail("ERR Bad data format: {}", entry.message());
  }
  return fail("ERR Bad data format");
}

std::string dump_libraries(const std::vector<std::string>& sources) {
  Buffer body;
  rdb::Output out{body, /*compress=*/true};
  for (const std::string& source : sources) {
    out.tag(rdb::Tag::Library);
    out.string(source);
  }
  return seal_payload(body, rdb::kSharedVersion);
}

Result<std::vector<std::string>> restore_libraries(std::string_view payload) {
  rdb::Input in{TRY(open_payload(payload)).body};
  std::vector<std::string> sources;
  std::string scratch;
  while (in.remaining() > 0) {
    if (*in.fixed<rdb::Tag>() != rdb::Tag::Library) return fail("ERR given type is not a function");
    const Result<std::string_view> source = in.string(scratch);
    if (!source) return fail("ERR Failed loading library payload");
    sources.emplace_back(*source);
  }
  return sources;
}

}  // namespace picket::node
