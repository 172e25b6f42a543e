#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "common/base/function_ref.hpp"
#include "node/store/types/bytes.hpp"

namespace picket::node {

/// A sorted set's member with its score. They are ordered by score, then by their bytes.
struct Scored {
  std::string_view member;
  double score = 0;

  bool operator<(const Scored& other) const {
    return score < other.score || (score == other.score && member < other.member);
  }
};

/// Members in order, found by value or by rank in logarithmic time. It owns its nodes.
/// Invariant: a link's span is the difference in rank between its ends, where the head has rank 0
/// and a null link ends at the last node.
class SkipList {
 public:
  /// One allocation, in which the lowest level, whose spans are all 1, stores none:
  ///
  ///     upper links, highest first | score, previous, next | height (1) | member, as a text
  class Node {
   public:
    [[nodiscard]] std::string_view key() const { return bytes::text_at(tail() + 1); }
    [[nodiscard]] Scored value() const { return {key(), score_}; }
    /// Null at either end.
    [[nodiscard]] Node* next() const { return next_; }
    [[nodiscard]] Node* previous() const { return previous_; }

   private:
    friend class SkipList;
    struct Link {
      Node* next;
      size_t span;
    };

    [[nodiscard]] const char* tail() const { return reinterpret_cast<const char*>(this + 1); }
    [[nodiscard]] int height() const { return *tail(); }
    /// `level` is at least 1.
    Link& upper(int level) { return *(reinterpret_cast<Link*>(this) - level); }
    Link link(int level) { return level == 0 ? Link{next_, 1} : upper(level); }
    [[nodiscard]] bool precedes(const Scored& value) const {
      return score_ < value.score || (score_ == value.score && key() < value.member);
    }
    void* block() { return &upper(height() - 1); }
    [[nodiscard]] size_t block_size() const { return block_size(height(), key()); }
    /// To a new block. The links that lead to it are the caller's to mend.
    Node* move();
    static size_t block_size(int height, std::string_view member) {
      return (height - 1) * sizeof(Link) + sizeof(Node) + 1 + bytes::text_size(member);
    }

    double score_ = 0;
    Node* previous_ = nullptr;
    Node* next_ = nullptr;
  };

  /// True for the members of some prefix, and false for the rest.
  using Before = FunctionRef<bool(const Scored&)>;

  /// A place that a list is about to be searched for.
  struct Search {
    const SkipList* list = nullptr;
    Scored value;
  };
  static constexpr size_t kMaxSearches = 64;
  /// Brings the nodes on the way of each search into the cache. One descent waits for memory at
  /// nearly every step; these take their steps in turn, and so wait together.
  static void fetch_ways(std::span<const Search> searches);

  SkipList();
  SkipList(const SkipList&) = delete;
  ~SkipList();

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] size_t memory_usage() const { return node_bytes_; }

  /// `rank` counts from 0 and is below size().
  [[nodiscard]] Node* at(size_t rank) const;
  [[nodiscard]] size_t count_before(Before before) const;

  /// The member must be absent. `entropy` chooses the node's height.
  Node* insert(const Scored& value, uint64_t entropy);
  /// The node keeps its address.
  void rescore(Node* node, double score);
  void erase(Node* node);
  /// Shows each node to `erasing` just before it is freed.
  void erase(size_t first, size_t count, FunctionRef<void(Node*)> erasing);
  /// Moves the node if its slab has gaps, and returns its address.
  Node* defragment(Node* node);
  void defragment_head();

 private:
  /// Each level has a quarter of the nodes of the one below: enough for 4 billion.
  static constexpr int kMaxHeight = 16;

  /// At each level, the last node before some place, and its rank.
  struct Path {
    std::array<Node*, kMaxHeight> nodes;
    std::array<size_t, kMaxHeight> ranks;
  };

  template <class Passes>
  Path descend(Passes passes) const;
  [[nodiscard]] Path path_to(const Scored& value) const;
  [[nodiscard]] Path path_to(size_t rank) const;
  Node* allocate(const Scored& value, int height);
  void release(Node* node);
  void link(Node* node);
  void unlink(Node* node, const Path& path);

  size_t node_bytes_ = 0;
  size_t size_ = 0;
  int height_ = 1;
  Node* head_;
};

}  // namespace picket::node
