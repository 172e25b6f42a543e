#include "proxy/routing/scan.hpp"

#include "common/base/numbers.hpp"
#include "proxy/routing/merge.hpp"

namespace picket::proxy {
namespace {

constexpr int kSlotShift = 32;
constexpr int kEraShift = 46;
constexpr uint64_t kEras = 128;

constexpr uint64_t start_of_slot(uint64_t slot) { return slot << kSlotShift; }

/// Never 0, so that no cursor in the middle of a scan reads as its end.
constexpr uint64_t era_tag(uint64_t era) { return 1 + era % (kEras - 1); }

}  // namespace

ScanStep::ScanStep(const Routes& routes, uint8_t database, uint64_t client_cursor)
    : place_{database, static_cast<Slot>((client_cursor >> kSlotShift) % kSlotCount)},
      last_slot_(routes.end_of_run(place_)),
      era_(routes.era()),
      generation_(routes.generation()),
      node_cursor_(start_of_slot(place_.slot)) {
  if (client_cursor >> kEraShift == era_tag(era_)) node_cursor_ |= client_cursor & UINT32_MAX;
}

Status ScanStep::finish(const Routes& routes, std::string_view reply, resp::Writer& out) const {
  const resp::Value page = TRY(decode(reply));
  if (page.elements.size() != 2) return mismatched_replies();
  uint64_t next = to_unsigned(page.elements[0].text).value_or(0);
  if (next == 0 || next >> kSlotShift > last_slot_) next = start_of_slot(last_slot_ + 1);
  // The request may have been sent on to a node that did not make its cursor.
  const bool trusted = routes.era() == era_ && routes.generation() == generation_;
  if (!trusted) next = start_of_slot(place_.slot);

  out.array(2);
  const bool complete = next == start_of_slot(kSlotCount);
  out.bulk(NumberText{complete ? 0 : era_tag(era_) << kEraShift | next});
  const size_t mark = out.mark();
  size_t count = 0;
  for (const resp::Value& key : page.elements[1].elements) {
    if (!trusted || slot_of(key.text) > last_slot_) continue;
    out.raw(key.bytes);
    ++count;
  }
  out.array_at(mark, count);
  return {};
}

}  // namespace picket::proxy
