#include "node/store/types/skip_list.hpp"

#include <algorithm>
#include <bit>
#include <memory>
#include <utility>

#include "common/base/check.hpp"
#include "common/base/random.hpp"
#include "node/store/prefetch.hpp"
#include "node/store/slabs.hpp"

namespace picket::node {

/// Follows each link for which `passes(node, rank)` holds of its far end, with ranks from 1.
template <class Passes>
SkipList::Path SkipList::descend(Passes passes) const {
  Path path;
  Node* node = head_;
  size_t rank = 0;
  for (int level = height_ - 1; level >= 0; --level) {
    for (Node::Link link = node->link(level); link.next != nullptr; link = node->link(level)) {
      // Should this link lead too far, the one below is next: wait for both nodes at once.
      if (level > 0) prefetch(node->link(level - 1).next);
      prefetch(reinterpret_cast<Node::Link*>(link.next) - level);
      if (!passes(*link.next, rank + link.span)) break;
      node = link.next;
      rank += link.span;
    }
    path.nodes[level] = node;
    path.ranks[level] = rank;
  }
  return path;
}

void SkipList::fetch_ways(std::span<const Search> searches) {
  /// It has come to `node`, and is to look next at the far end of that node's link.
  struct Descent {
    const Scored* value;
    Node* node;
    int level;
    Node* ahead;
  };
  INVARIANT(searches.size() <= kMaxSearches);
  std::array<Descent, kMaxSearches> descents;
  size_t count = 0;
  for (const auto& [list, value] : searches) {
    descents[count++] = {&value, list->head_, list->height_, nullptr};
  }
  while (count > 0) {
    size_t unfinished = 0;
    for (auto [value, node, level, ahead] : std::span{descents}.first(count)) {
      ahead != nullptr && ahead->precedes(*value) ? void(node = ahead) : void(--level);
      if (level >= 0) descents[unfinished++] = {value, node, level, node->link(level).next};
    }
    count = unfinished;
    for (const Descent& descent : std::span{descents}.first(count)) {
      if (descent.ahead == nullptr) continue;
      prefetch(descent.ahead);
      prefetch(reinterpret_cast<Node::Link*>(descent.ahead) - descent.level);
    }
  }
}

SkipList::SkipList() : head_(allocate({}, kMaxHeight)) {}

SkipList::~SkipList() {
  while (head_ != nullptr) release(std::exchange(head_, head_->next_));
}

SkipList::Node* SkipList::at(size_t rank) const {
  INVARIANT(rank < size_);
  return rank == 0 ? head_->next_ : path_to(rank).nodes[0]->next_;
}

size_t SkipList::count_before(Before before) const {
  return descend([before](const Node& node, size_t) { return before(node.value()); }).ranks[0];
}

SkipList::Node* SkipList::insert(const Scored& value, uint64_t entropy) {
  const int height = std::min(1 + std::countr_zero(Random{entropy}.next()) / 2, kMaxHeight);
  Node* node = allocate(value, height);
  link(node);
  return node;
}

void SkipList::rescore(Node* node, double score) {
  const Scored value{node->key(), score};
  const bool stays = (node->previous_ == nullptr || node->previous_->value() < value) &&
                     (node->next_ == nullptr || value < node->next_->value());
  if (!stays) unlink(node, path_to(node->value()));
  node->score_ = score;
  if (!stays) link(node);
}

void SkipList::erase(Node* node) {
  unlink(node, path_to(node->value()));
  release(node);
}

void SkipList::erase(size_t first, size_t count, FunctionRef<void(Node*)> erasing) {
  INVARIANT(first + count <= size_);
  const Path path = path_to(first);
  while (count-- > 0) {
    Node* node = path.nodes[0]->next_;
    erasing(node);
    unlink(node, path);
    release(node);
  }
}

SkipList::Node* SkipList::defragment(Node* node) {
  if (!slabs::should_move(node->block(), node->block_size())) return node;
  const Path path = path_to(node->value());
  Node* moved = node->move();
  path.nodes[0]->next_ = moved;
  for (int level = 1; level < moved->height(); ++level)
    path.nodes[level]->upper(level).next = moved;
  if (moved->next_ != nullptr) moved->next_->previous_ = moved;
  return moved;
}

void SkipList::defragment_head() {
  if (slabs::should_move(head_->block(), head_->block_size())) head_ = head_->move();
}

SkipList::Node* SkipList::Node::move() {
  const int links = height() - 1;
  return reinterpret_cast<Node*>(static_cast<Link*>(slabs::move(block(), block_size())) + links);
}

SkipList::Path SkipList::path_to(const Scored& value) const {
  return descend([&value](const Node& node, size_t) { return node.precedes(value); });
}

SkipList::Path SkipList::path_to(size_t rank) const {
  return descend([rank](const Node&, size_t reached) { return reached <= rank; });
}

SkipList::Node* SkipList::allocate(const Scored& value, int height) {
  const size_t links = height - 1;
  const size_t size = Node::block_size(height, value.member);
  void* block = slabs::allocate(size);
  node_bytes_ += slabs::footprint(block, size);
  Node* node =
      new (std::uninitialized_value_construct_n(static_cast<Node::Link*>(block), links)) Node;
  node->score_ = value.score;
  char* tail = reinterpret_cast<char*>(node + 1);
  *tail = static_cast<char>(height);
  bytes::put_text(tail + 1, value.member);
  return node;
}

void SkipList::release(Node* node) {
  const size_t size = node->block_size();
  node_bytes_ -= slabs::footprint(node->block(), size);
  slabs::release(node->block(), size);
}

void SkipList::link(Node* node) {
  for (; height_ < node->height(); ++height_) head_->upper(height_) = {nullptr, size_};
  const Path path = path_to(node->value());
  for (int level = 1; level < height_; ++level) {
    Node::Link& over = path.nodes[level]->upper(level);
    if (level < node->height()) {
      const size_t passed = path.ranks[0] - path.ranks[level];
      node->upper(level) = {over.next, over.span - passed};
      over = {node, passed + 1};
    } else {
      ++over.span;
    }
  }
  Node* before = path.nodes[0];
  node->previous_ = before == head_ ? nullptr : before;
  node->next_ = std::exchange(before->next_, node);
  if (node->next_ != nullptr) node->next_->previous_ = node;
  ++size_;
}

void SkipList::unlink(Node* node, const Path& path) {
  INVARIANT(path.nodes[0]->next_ == node);
  for (int level = 1; level < height_; ++level) {
    Node::Link& over = path.nodes[level]->upper(level);
    if (over.next == node) over = {node->upper(level).next, over.span + node->upper(level).span};
    --over.span;
  }
  path.nodes[0]->next_ = node->next_;
  if (node->next_ != nullptr) node->next_->previous_ = node->previous_;
  while (height_ > 1 && head_->upper(height_ - 1).next == nullptr) --height_;
  --size_;
}

}  // namespace picket::node
