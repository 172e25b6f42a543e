#include "node/store/types/list.hpp"

#include <algorithm>
#include <deque>

#include "common/base/check.hpp"
#include "node/store/journal.hpp"

namespace picket::node {
namespace {

/// Whether so many elements and bytes belong in one chunk.
bool fits_chunk(size_t elements, size_t length, const ContainerLimits& limits) {
  // Leaves room for the header, so that a full chunk fills a power of two.
  constexpr size_t kHeader = 7;
  const int64_t setting = limits.list_chunk;
  if (setting < 0) return length + kHeader <= size_t{2048} << -std::max<int64_t>(setting, -5);
  return length + kHeader <= 8192 && elements <= std::max<size_t>(setting, 1);
}

std::vector<std::string> copy_elements(const List& list, size_t first, size_t count) {
  std::vector<std::string> elements;
  if (count == 0) return elements;
  list.walk(first, Direction::Forward, [&](std::string_view element) {
    elements.emplace_back(element);
    return elements.size() < count;
  });
  return elements;
}

/// From `first` on, the list has `added` elements, or is about to, in the place of `removed`.
void note_splice(Journal& journal, size_t first, std::vector<std::string> removed, size_t added,
                 const ContainerLimits& limits) {
  journal.add<List>([=, other = std::move(removed)](List& list) mutable {
    std::vector<std::string> present = copy_elements(list, first, added);
    list.erase(first, added, limits);
    if (first == 0) {
      for (size_t i = other.size(); i > 0; --i) list.push(End::Front, other[i - 1], limits);
    } else {
      for (size_t i = 0; i < other.size(); ++i) list.insert(first + i, other[i], limits);
    }
    added = std::exchange(other, std::move(present)).size();
  });
}

/// The same for what List::remove() is about to do.
void note_removal(Journal& journal, const List& list, std::string_view element, size_t most,
                  End from, const ContainerLimits& limits) {
  const bool forward = from == End::Front;
  size_t index = forward ? 0 : list.size() - 1;
  list.walk(index, forward ? Direction::Forward : Direction::Backward, [&](std::string_view next) {
    const bool goes = next == element;
    if (goes) note_splice(journal, index, {std::string{next}}, 0, limits);
    forward ? index += !goes : --index;
    return (most -= goes) > 0;
  });
}

}  // namespace

struct List::Chunks {
  uint32_t defragment(uint32_t number) {
    if (number < all.size()) all[number++].defragment();
    return number < all.size() ? number : 0;
  }

  std::deque<Chunk> all;
  size_t elements = 0;
  size_t bytes = 0;
};

List::List() = default;
List::List(List&& other) noexcept = default;
List::~List() = default;

std::string_view List::encoding() const { return form_.large() ? "quicklist" : "listpack"; }

size_t List::size() const {
  return form_.large() ? form_.large()->elements : form_.packed().size();
}

size_t List::memory_usage() const {
  constexpr size_t kDequeBytes = 576;
  constexpr size_t kChunkOverhead = 32;
  const Chunks* chunks = form_.large();
  if (chunks == nullptr) return sizeof(List) + form_.packed().memory_usage();
  return sizeof(List) + sizeof(Chunks) + kDequeBytes + chunks->bytes +
         chunks->all.size() * kChunkOverhead;
}

uint32_t List::defragment(uint32_t cursor) { return form_.defragment(cursor); }

std::unique_ptr<Object> List::clone() const {
  auto copy = std::make_unique<List>();
  if (const Chunks* chunks = form_.large()) {
    copy->form_.become(std::make_unique<Chunks>(*chunks));
  } else {
    copy->form_.become(form_.packed());
  }
  return copy;
}

std::string_view List::at(size_t index) const {
  INVARIANT(index < size());
  const Place place = locate(index);
  const Chunk& holder = chunk(place.chunk);
  return holder.at(holder.offset_of(place.index));
}

void List::walk(size_t first, Direction direction, Visit visit) const {
  if (first >= size()) return;
  auto [number, index] = locate(first);
  if (direction == Direction::Forward) {
    for (; number < chunk_count(); ++number, index = 0) {
      const Chunk& current = chunk(number);
      for (Chunk::Offset offset = current.offset_of(index); offset < current.end();) {
        if (!visit(current.take(offset))) return;
      }
    }
    return;
  }
  for (Chunk::Offset offset = chunk(number).offset_of(index + 1);; offset = chunk(--number).end()) {
    const Chunk& current = chunk(number);
    while (offset > 0) {
      if (!visit(current.take_previous(offset))) return;
    }
    if (number == 0) return;
  }
}

void List::push(End end, std::string_view element, const ContainerLimits& limits) {
  if (Journal* journal = Journal::of(this))
    note_splice(*journal, end == End::Front ? 0 : size(), {}, 1, limits);
  const size_t last = chunk_count() - 1;
  insert_at(end == End::Front ? Place{0, 0} : Place{last, chunk(last).size()}, element, limits);
}

void List::insert(size_t index, std::string_view element, const ContainerLimits& limits) {
  INVARIANT(index <= size());
  if (index == size()) return push(End::Back, element, limits);
  if (Journal* journal = Journal::of(this)) note_splice(*journal, index, {}, 1, limits);
  insert_at(locate(index), element, limits);
}

void List::set(size_t index, std::string_view element, const ContainerLimits& limits) {
  INVARIANT(index < size());
  const Place place = locate(index);
  const Chunk& holder = chunk(place.chunk);
  const Chunk::Offset offset = holder.offset_of(place.index);
  const size_t length =
      holder.end() - Chunk::footprint(holder.at(offset).size()) + Chunk::footprint(element.size());
  if (fits_chunk(holder.size(), length, limits)) {
    if (Journal* journal = Journal::of(this))
      note_splice(*journal, index, {std::string{holder.at(offset)}}, 1, limits);
    replace_in(place.chunk, offset, 1, {element});
    return tidy(place.chunk, place.chunk, limits);
  }
  insert(index, element, limits);
  erase(index + 1, 1, limits);
}

void List::erase(size_t first, size_t count, const ContainerLimits& limits) {
  if (count == 0) return;
  INVARIANT(first + count <= size());
  if (Journal* journal = Journal::of(this))
    note_splice(*journal, first, copy_elements(*this, first, count), 0, limits);
  const Place start = locate(first);
  size_t number = start.chunk;
  for (size_t index = start.index; count > 0; ++number, index = 0) {
    const size_t here = std::min(count, chunk(number).size() - index);
    replace_in(number, chunk(number).offset_of(index), here, {});
    count -= here;
  }
  tidy(start.chunk, number - 1, limits);
}

size_t List::remove(std::string_view element, size_t most, End from,
                    const ContainerLimits& limits) {
  if (Journal* journal = Journal::of(this))
    note_removal(*journal, *this, element, most, from, limits);
  const size_t count = chunk_count();
  size_t removed = 0;
  size_t visited = 0;
  for (; visited < count && removed < most; ++visited) {
    const size_t number = from == End::Front ? visited : count - 1 - visited;
    const Chunk& current = chunk(number);
    Chunk::Offset offset = from == End::Front ? 0 : current.end();
    while (removed < most && offset != (from == End::Front ? current.end() : 0)) {
      if ((from == End::Front ? current.at(offset) : current.take_previous(offset)) == element) {
        replace_in(number, offset, 1, {});
        ++removed;
      } else if (from == End::Front) {
        current.take(offset);
      }
    }
  }
  if (removed == 0) return 0;
  from == End::Front ? tidy(0, visited - 1, limits) : tidy(count - visited, count - 1, limits);
  return removed;
}

size_t List::chunk_count() const { return form_.large() ? form_.large()->all.size() : 1; }

const List::Chunk& List::chunk(size_t number) const {
  return form_.large() ? form_.large()->all[number] : form_.packed();
}

List::Place List::locate(size_t index) const {
  const Chunks* chunks = form_.large();
  if (chunks == nullptr) return {0, index};
  if (index < chunks->elements / 2) {
    size_t number = 0;
    for (auto it = chunks->all.begin(); index >= it->size(); ++it, ++number) index -= it->size();
    return {number, index};
  }
  size_t number = chunks->all.size();
  size_t start = chunks->elements;
  for (auto it = chunks->all.rbegin(); start > index; ++it, --number) start -= it->size();
  return {number, index - start};
}

void List::insert_at(Place place, std::string_view element, const ContainerLimits& limits) {
  const auto has_room = [&](size_t number) {
    const Chunk& target = chunk(number);
    return fits_chunk(target.size() + 1, target.end() + Chunk::footprint(element.size()), limits);
  };
  size_t number = place.chunk;
  const Chunk::Offset offset = chunk(number).offset_of(place.index);
  if (has_room(number)) return replace_in(number, offset, 0, {element});

  if (form_.large() == nullptr) {
    auto chunks = std::make_unique<Chunks>(Chunks{.elements = size(), .bytes = chunk(0).end()});
    if (size() > 0) chunks->all.push_back(std::move(form_.packed()));
    form_.become(std::move(chunks));
  }
  // Make the place a boundary between chunks, so that the element goes before chunk `number`.
  std::deque<Chunk>& all = form_.large()->all;
  if (offset > 0) {
    Chunk tail;
    all[number++].move_tail(offset, tail);
    if (tail.size() > 0) all.insert(all.begin() + number, std::move(tail));
  }
  if (number > 0 && has_room(number - 1)) {
    return replace_in(number - 1, all[number - 1].end(), 0, {element});
  }
  if (number == all.size() || !has_room(number)) all.emplace(all.begin() + number);
  replace_in(number, 0, 0, {element});
}

void List::replace_in(size_t number, Chunk::Offset offset, size_t count, Chunk::Items elements) {
  Chunks* chunks = form_.large();
  if (chunks == nullptr) return form_.packed().replace(offset, count, elements);
  Chunk& target = chunks->all[number];
  chunks->bytes -= target.end();
  count == target.size() && elements.size() == 0 ? void(target = Chunk{})
                                                 : target.replace(offset, count, elements);
  chunks->bytes += target.end();
  chunks->elements += elements.size() - count;
}

/// After the chunks from `first` to `last` shrank, drops the empty ones and joins small ones. Only
/// what fills half a chunk is joined, so that pushing and popping at a limit does not thrash.
void List::tidy(size_t first, size_t last, const ContainerLimits& limits) {
  if (form_.large() == nullptr) return;
  std::deque<Chunk>& all = form_.large()->all;
  size_t kept = first;
  for (size_t number = first; number <= last; ++number) {
    Chunk& current = all[number];
    if (current.size() == 0) continue;
    if (kept > 0 && fits_chunk(2 * (all[kept - 1].size() + current.size()),
                               2 * (all[kept - 1].end() + current.end()), limits)) {
      current.move_tail(0, all[kept - 1]);
    } else {
      all[kept++] = std::move(current);
    }
  }
  all.erase(all.begin() + kept, all.begin() + last + 1);

  if (all.empty()) return form_.become(Chunk{});
  if (all.size() == 1 && fits_chunk(2 * all[0].size(), 2 * all[0].end(), limits)) {
    form_.become(std::move(all[0]));
  }
}

}  // namespace picket::node
