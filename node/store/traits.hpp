#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>

#include "common/catalog/command.hpp"
#include "common/resp/writer.hpp"
#include "node/store/comparison.hpp"
#include "node/store/entry.hpp"
#include "node/store/traits/digesting.hpp"
#include "node/store/traits/rdb.hpp"

namespace picket::node {

/// A column that a row cannot leave out, even to say "none". A reference is one too.
template <class T>
class Required {
 public:
  template <std::convertible_to<T> From>
  constexpr Required(From value) : value_(value) {}
  constexpr operator T() const { return value_; }

 private:
  T value_;
};

/// How a large value goes to another shard in parts, as the commands that build it, while clients
/// go on writing to it.
struct CopyInParts {
  /// What a command that changed the value means for a copy that is under way.
  enum class Change : uint8_t {
    Ahead,         ///< The walk has yet to reach it.
    NamedMembers,  ///< The members are among its arguments, and are sent again.
    Unknown,       ///< The copy starts over.
  };

  /// Writes the next part. `position` starts at 0. Returns whether the walk is over.
  bool (&next)(const Entry& entry, uint64_t& position, resp::Writer out);
  Change (&change_by)(const catalog::Command& command);
  /// Sends a member as it now is, or its removal. Null if no change is NamedMembers.
  Required<void (*)(const Entry& entry, std::string_view member, resp::Writer out)> member;
};

/// One type's row: all that code which treats every type alike needs to know about it. Rows are
/// constant, so any thread may read them.
///
/// The type's class gives the rest, as Object's pure virtual functions: its size, its copy and its
/// destructor. That copy, Entry::copy_to(), is also what a change to any type can be undone from.
struct TypeTraits {
  /// What TYPE answers with.
  Required<std::string_view> name;

  /// The plainest form in RDB, which every peer loads and packs by its own settings.
  rdb::Tag (&tag)(const Entry& entry, const Saving& saving);
  /// Writes what a snapshot holds ahead of the key, because the form has no place for it.
  void (&save_aux)(const Entry& entry, rdb::Output& out);
  /// Writes the next step, short enough for the keyspace thread. The value does not change between
  /// steps. Returns whether it is complete.
  bool (&save)(const Entry& entry, Saving& saving, rdb::Output& out);
  /// Whether this type is what a form holds, in a file of any Redis or Valkey.
  bool (&loads)(Form form);
  /// Rebuilds the value element by element, so that no byte of the input is trusted as a structure.
  Result<EntryPtr> (&load)(Loading& from);

  // As digest_outline(), digest_elements() and digest_members(). Releases must agree on the sums.
  void (&outline)(const Entry& entry, Digest& digest);
  NextPlace (&digest)(const Entry& entry, DigestPlace at, Digest& digest);
  /// Null if the elements have an order, so that a place means the same on every copy.
  Required<void (*)(const Entry& entry, std::string_view member, Digest& digest)> digest_member;
  /// By what clients can read, whatever the encodings. A field due before `horizon` counts as gone.
  Difference (&compare)(const Entry& first, const Entry& second, UnixMillis horizon);

  /// Null if ordinary commands cannot build a value: see migration::PieceCopy.
  Required<const CopyInParts*> in_parts;
};

/// The rows, each in its own file in node/store/traits.
namespace traits {
extern const TypeTraits kString;
extern const TypeTraits kList;
extern const TypeTraits kSet;
extern const TypeTraits kSortedSet;
extern const TypeTraits kHash;
extern const TypeTraits kStream;
extern const TypeTraits kBloom;
extern const TypeTraits kJson;
extern const TypeTraits kCuckoo;
extern const TypeTraits kCountMin;
extern const TypeTraits kTopK;
extern const TypeTraits kTDigest;
extern const TypeTraits kArray;
}  // namespace traits

const TypeTraits& traits_of(Type type);
/// Null if Picket has no such type.
const TypeTraits* traits_for(Form form);

}  // namespace picket::node
