#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "node/store/entry.hpp"

/// Digests of keys that every copy of the data agrees on, whatever its encodings, its hash seed and
/// its clock. Nodes of different releases compare them, so the recipe is part of the protocol.
/// Keyspace thread only.
namespace picket::node {

/// A sum over the elements of one key, so their order does not matter. It also counts the work, in
/// steps of roughly 100 ns, which depends only on the data: two equal values run out of the same
/// budget at the same element.
class Digest {
 public:
  static constexpr uint64_t kUnlimited = UINT64_MAX;

  explicit Digest(std::string_view key, uint64_t budget = kUnlimited);

  /// Adds an element that is made of texts, numbers and lists of texts. Returns whether to go on.
  template <class... Parts>
  bool add(const Parts&... parts) {
    uint64_t element = seed_;
    ((element = mix(element, parts)), ...);
    sum_ += element;
    ++elements_;
    return charge(1);
  }
  bool charge(uint64_t work) { return (work_ += work) <= budget_; }
  /// Call for each member of a value that has no order.
  void name(std::string_view member) {
    if (members_ != nullptr) members_->emplace_back(member);
  }
  void collect_members(std::vector<std::string>& members) { members_ = &members; }

  [[nodiscard]] uint64_t sum() const { return sum_; }
  [[nodiscard]] uint64_t elements() const { return elements_; }
  [[nodiscard]] uint64_t work() const { return work_; }
  [[nodiscard]] bool exhausted() const { return work_ > budget_; }

 private:
  uint64_t mix(uint64_t hash, std::string_view text);
  uint64_t mix(uint64_t hash, std::span<const std::string_view> texts);
  static uint64_t mix(uint64_t hash, uint64_t number);

  uint64_t budget_;
  uint64_t work_ = 0;
  uint64_t seed_;
  uint64_t sum_ = 0;
  uint64_t elements_ = 0;
  std::vector<std::string>* members_ = nullptr;
};

/// Where a walk through a value goes on. Any place is safe in any value. In a hash or a set it
/// means something only to the process that gave it.
struct DigestPlace {
  uint64_t section = 0;
  uint64_t index = 0;
  uint64_t subindex = 0;
  std::string name;
};

/// Adds the type, the deadline and the size, in constant time.
void digest_outline(const Entry& entry, Digest& digest);
/// Adds elements from `from` on, at least one, until the budget is spent. Returns where to go on,
/// or nothing at the end.
std::optional<DigestPlace> digest_elements(const Entry& entry, const DigestPlace& from,
                                           Digest& digest);
/// Adds those of `members` that a hash or a set has, as digest_elements() would.
void digest_members(const Entry& entry, std::span<const std::string> members, Digest& digest);

/// The outline and all the elements, unless the result is exhausted().
Digest digest_of(const Entry& entry, uint64_t budget = Digest::kUnlimited);

}  // namespace picket::node
