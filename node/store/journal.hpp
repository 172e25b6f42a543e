#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "node/store/object.hpp"

namespace picket::node {

/// The changes to one large value, so that they can be taken back, and made again, at a cost that
/// does not grow with the value. Each is a *flip*: it exchanges a part of the value with what it
/// has kept, and so is its own inverse. Keyspace thread only.
///
/// Invariant: every method that changes a value whose keeps_journal() is true first asks of() for
/// a journal, and adds a flip to it if there is one.
class Journal {
 public:
  /// The values, and parts of values, that the running command may change, with their journals.
  using Open = std::vector<std::pair<const void*, Journal*>>;

  /// Null unless changes to `part` are being recorded, as they seldom are.
  static Journal* of(const void* part) {
    if (open_ == nullptr) [[likely]]
      return nullptr;
    for (const auto& [recorded, journal] : *open_) {
      if (recorded == part) return journal;
    }
    return nullptr;
  }
  /// Returns those that were open before.
  static Open* set_open(Open* open) { return std::exchange(open_, open); }

  /// `flip` takes the value, as a `Value&`.
  template <class Value, class Flip>
  void add(Flip flip) {
    flips_.emplace_back([flip](Object& value) mutable { flip(static_cast<Value&>(value)); });
  }
  /// Records the changes to a part that does not know its value, until the command ends.
  void cover(const void* part) { open_->emplace_back(part, this); }

  /// A flip that exchanges the element of `key` in `map_of(value)` with `node`. Either may be
  /// missing. Elements keep their addresses.
  template <class Value, class MapOf, class Key, class Node>
  void add_element(MapOf map_of, Key key, Node node) {
    add<Value>([=, other = std::make_shared<Node>(std::move(node))](Value& value) {
      auto& map = map_of(value);
      map.insert(std::exchange(*other, map.extract(key)));
    });
  }

  void undo(Object& value) { play(flips_.rbegin(), flips_.rend(), value); }
  void redo(Object& value) { play(flips_.begin(), flips_.end(), value); }
  [[nodiscard]] size_t size() const { return flips_.size(); }

 private:
  static void play(auto flip, auto end, Object& value) {
    Open* open = set_open(nullptr);
    for (; flip != end; ++flip) (*flip)(value);
    set_open(open);
  }

  // Other threads build and free values too.
  static inline thread_local constinit Open* open_ = nullptr;
  std::vector<std::function<void(Object&)>> flips_;
};

}  // namespace picket::node
