#include "proxy/routing/scan.hpp"

#include <algorithm>

#include "common/base/numbers.hpp"
#include "common/resp/merge.hpp"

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

Status ScanStep::finish(const Routes& routes, std::string_view reply, ScanPage& page) const {
  const resp::Value found = TRY(decode(reply));
  if (found.elements.size() != 2) return resp::mismatched_replies();
  uint64_t next = to_unsigned(found.elements[0].text).value_or(0);
  // The node stopped there because the next slot is no longer its own.
  const bool met_gap = (next & UINT32_MAX) == UINT32_MAX;
  const uint64_t last_slot =
      met_gap ? std::min<uint64_t>(next >> kSlotShift, last_slot_) : last_slot_;
  const bool left_run = met_gap || next == 0 || next >> kSlotShift > last_slot;
  if (left_run) next = start_of_slot(last_slot + 1);
  // The request may have been sent on to a node that did not make its cursor.
  const bool trusted = routes.era() == era_ && routes.generation() == generation_;
  if (!trusted) next = start_of_slot(place_.slot);

  const bool complete = next == start_of_slot(kSlotCount);
  page.cursor = complete ? 0 : era_tag(era_) << kEraShift | next;
  page.cut_short = !complete && (left_run || !trusted);
  for (const resp::Value& key : found.elements[1].elements) {
    if (!trusted || slot_of(key.text) > last_slot) continue;
    page.keys += key.bytes;
    ++page.count;
  }
  return {};
}

std::string ScanPage::reply() const {
  return encode(Protocol::Resp2, [this](resp::Writer& out) {
    out.array(2);
    out.bulk(NumberText{cursor});
    out.array(count);
    out.raw(keys);
  });
}

}  // namespace picket::proxy
