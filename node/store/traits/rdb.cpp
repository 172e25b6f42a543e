#include "node/store/traits/rdb.hpp"

namespace picket::node {

bool Saving::write_string(rdb::Output& out, std::string_view bytes) {
  // Plain copying is much quicker than writing elements.
  constexpr size_t kCopyStepBytes = 256 << 10;
  if (bytes.size() <= kCopyStepBytes) {
    out.string(bytes);
    return true;
  }
  if (bytes_done == 0) out.length(bytes.size());
  out.raw(bytes.substr(bytes_done, kCopyStepBytes));
  bytes_done += kCopyStepBytes;
  if (bytes_done < bytes.size()) return false;
  bytes_done = 0;
  return true;
}

Result<Args> Loading::unpack(rdb::Packing packing, size_t stride) {
  TRY(unpacked.read(packing, TRY(in.string(first))));
  if (unpacked.elements().size() % stride != 0) return fail("a packed value lacks an element");
  return unpacked.elements();
}

EntryPtr Loading::entry_for(Object&& value) const {
  if (value.vanishes_when_empty() && value.size() == 0) return nullptr;
  return Entry::make(key, std::move(value), deadline);
}

}  // namespace picket::node
