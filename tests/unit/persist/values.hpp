#pragma once

#include <string>
#include <string_view>

#include "common/base/random.hpp"
#include "node/store/database.hpp"

/// Random values of every type, and a text that tells whether two are equal.
namespace picket::node {

/// A container gets up to `most` elements.
EntryPtr random_entry(Random& random, std::string_view key, size_t most);
/// Changes the value of a key that is present, in place.
void edit_randomly(Random& random, Database& db, std::string_view key);
/// When a stream's consumers were last seen is saved, but not replicated.
enum class ConsumerTimes : uint8_t { Told, LeftOut };
std::string describe(const Entry& entry, ConsumerTimes times = ConsumerTimes::Told);

}  // namespace picket::node
