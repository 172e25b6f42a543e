#include "node/store/traits.hpp"

namespace picket::node {
namespace {

// A Type without a row must not compile, whatever the build makes of warnings.
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wswitch"
/// Null past the last type.
const TypeTraits* row_of(Type type) {
  switch (type) {
    case Type::String:
      return &traits::kString;
    case Type::List:
      return &traits::kList;
    case Type::Set:
      return &traits::kSet;
    case Type::SortedSet:
      return &traits::kSortedSet;
    case Type::Hash:
      return &traits::kHash;
    case Type::Stream:
      return &traits::kStream;
    case Type::Bloom:
      return &traits::kBloom;
    case Type::Json:
      return &traits::kJson;
    case Type::Cuckoo:
      return &traits::kCuckoo;
    case Type::CountMin:
      return &traits::kCountMin;
    case Type::TopK:
      return &traits::kTopK;
    case Type::TDigest:
      return &traits::kTDigest;
    case Type::Array:
      return &traits::kArray;
  }
  return nullptr;
}
#pragma GCC diagnostic pop

}  // namespace

const TypeTraits& traits_of(Type type) { return *row_of(type); }

const TypeTraits* traits_for(Form form) {
  for (uint8_t number = 0;; ++number) {
    const TypeTraits* row = row_of(Type{number});
    if (row == nullptr || row->loads(form)) return row;
  }
}

std::string_view type_name(Type type) { return traits_of(type).name; }

}  // namespace picket::node
