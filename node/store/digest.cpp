#include "node/store/digest.hpp"

#include <array>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "node/store/traits.hpp"

namespace picket::node {
namespace {

constexpr size_t kBytesInOneStep = 512;

}  // namespace

Digest::Digest(std::string_view key, uint64_t budget) : budget_(budget), seed_(mix(0, key)) {}

uint64_t Digest::mix(uint64_t hash, std::string_view text) {
  // With a seed, XXH3 would derive a new secret for every long text.
  work_ += text.size() / kBytesInOneStep;
  return mix(hash, XXH3_64bits(text.data(), text.size()));
}

uint64_t Digest::mix(uint64_t hash, std::span<const std::string_view> texts) {
  work_ += texts.size() / 4;
  for (const std::string_view text : texts) hash = mix(hash, text);
  return hash;
}

uint64_t Digest::mix(uint64_t hash, uint64_t number) {
  const std::array<uint64_t, 2> both{hash, number};
  return XXH3_64bits(both.data(), sizeof both);
}

void digest_outline(const Entry& entry, Digest& digest) {
  traits_of(entry.type()).outline(entry, digest);
}

NextPlace digest_elements(const Entry& entry, const DigestPlace& from, Digest& digest) {
  return traits_of(entry.type()).digest(entry, from, digest);
}

void digest_members(const Entry& entry, std::span<const std::string> members, Digest& digest) {
  const auto& digest_member = traits_of(entry.type()).digest_member;
  if (digest_member == nullptr) return;
  for (const std::string_view member : members) digest_member(entry, member, digest);
}

Digest digest_of(const Entry& entry, uint64_t budget) {
  Digest digest{entry.key(), budget};
  digest_outline(entry, digest);
  if (!digest.exhausted()) digest_elements(entry, {}, digest);
  return digest;
}

}  // namespace picket::node
