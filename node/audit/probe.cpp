#include "node/audit/probe.hpp"

#include "common/base/binary_fields.hpp"
#include "node/store/keyspace.hpp"

namespace picket::node::audit {
namespace {

template <class Fields, class AnyProbe>
void visit_probe(Fields& fields, AnyProbe& probe) {
  const auto each = [&](auto&... field) { (fields.field(field), ...); };
  each(probe.db, probe.first_slot, probe.end_slot, probe.key_count, probe.rest, probe.sum);
  fields.list(probe.keys, [&](auto& key) {
    each(key.name, key.digest);
    fields.list(key.part, [&](auto& part) {
      each(part.from.section, part.from.index, part.from.subindex, part.from.name, part.budget);
      fields.list(part.members, each);
    });
  });
  fields.list(probe.libraries, each);
}

}  // namespace

std::string Probe::encode() const {
  Buffer bytes;
  FieldWriter writer{bytes};
  visit_probe(writer, *this);
  return std::string{bytes.view()};
}

Result<Probe> Probe::decode(std::string_view bytes) {
  Probe probe;
  FieldReader reader{bytes};
  visit_probe(reader, probe);
  if (reader.truncated || probe.db >= kDatabaseCount || probe.first_slot > probe.end_slot ||
      probe.end_slot > kSlotCount || probe.rest > None) {
    return fail("a malformed audit");
  }
  return probe;
}

}  // namespace picket::node::audit
