#pragma once

#include <type_traits>
#include <variant>
#include <vector>

#include <boost/pfr/core.hpp>

#include "common/base/binary_fields.hpp"

/// Plain structs as bytes: their fields in order, each integer as 64 bits and each enumerator as 8.
namespace picket::node::txn {

template <class T>
inline constexpr bool kIsVector = false;
template <class T>
inline constexpr bool kIsVector<std::vector<T>> = true;
template <class T>
inline constexpr bool kIsVariant = false;
template <class... T>
inline constexpr bool kIsVariant<std::variant<T...>> = true;

template <class T>
void pack(FieldWriter& out, const T& value) {
  if constexpr (std::is_enum_v<T> || std::is_same_v<T, bool>) {
    out.number(static_cast<uint8_t>(value));
  } else if constexpr (std::is_integral_v<T>) {
    out.number(static_cast<uint64_t>(value));
  } else if constexpr (kIsVector<T>) {
    out.list(value, [&out](const auto& item) { pack(out, item); });
  } else if constexpr (kIsVariant<T>) {
    out.number(static_cast<uint8_t>(value.index()));
    std::visit([&out](const auto& body) { pack(out, body); }, value);
  } else if constexpr (std::is_aggregate_v<T>) {
    boost::pfr::for_each_field(value, [&out](const auto& field) { pack(out, field); });
  } else {
    out.field(value);
  }
}

/// Whatever makes no sense sets `in.truncated`.
template <class T, size_t kAlternative = 0>
void unpack(FieldReader& in, T& value) {
  if constexpr (std::is_enum_v<T> || std::is_same_v<T, bool>) {
    value = static_cast<T>(in.number<uint8_t>());
  } else if constexpr (std::is_integral_v<T>) {
    value = static_cast<T>(in.number<uint64_t>());
  } else if constexpr (kIsVector<T>) {
    in.list(value, [&in](auto& item) { unpack(in, item); });
  } else if constexpr (kIsVariant<T>) {
    if constexpr (kAlternative == std::variant_size_v<T>) {
      in.truncated = true;
    } else if (in.rest.starts_with(static_cast<char>(kAlternative))) {
      in.take(1);
      unpack(in, value.template emplace<kAlternative>());
    } else {
      unpack<T, kAlternative + 1>(in, value);
    }
  } else if constexpr (std::is_aggregate_v<T>) {
    boost::pfr::for_each_field(value, [&in](auto& field) { unpack(in, field); });
  } else {
    in.field(value);
  }
}

}  // namespace picket::node::txn
