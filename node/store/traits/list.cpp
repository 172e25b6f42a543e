#include "node/store/types/list.hpp"

#include "node/store/traits.hpp"
#include "node/store/traits/growing_command.hpp"

namespace picket::node {
namespace {

bool save_list(const Entry& entry, Saving& saving, rdb::Output& out) {
  const auto& list = entry.as<List>();
  if (saving.begins()) out.length(list.size());
  const size_t stop = out.size() + Saving::kStepBytes;
  list.walk(saving.cursor, Direction::Forward, [&](std::string_view element) {
    out.string(element);
    ++saving.cursor;
    return out.size() < stop;
  });
  return saving.cursor == list.size();
}

bool is_list_form(Form form) {
  using enum rdb::Tag;
  return form.is_one_of({List, ListZiplist, ListOfZiplists, ListOfListpacks});
}

Result<EntryPtr> load_list(Loading& from) {
  using rdb::Packing;
  using rdb::Tag;
  constexpr uint64_t kPlainNode = 1;
  constexpr uint64_t kPackedNode = 2;
  const Packing packing = from.tag == Tag::ListOfListpacks ? Packing::Listpack : Packing::Ziplist;
  List list;
  for (uint64_t left = from.tag == Tag::ListZiplist ? 1 : TRY(from.in.length()); left > 0; --left) {
    uint64_t node = from.tag == Tag::List ? kPlainNode : kPackedNode;
    if (from.tag == Tag::ListOfListpacks) node = TRY(from.in.length());
    if (node == kPlainNode) {
      list.push(End::Back, TRY(from.in.string(from.first)), from.limits);
    } else if (node == kPackedNode) {
      for (const std::string_view element : TRY(from.unpack(packing))) {
        list.push(End::Back, element, from.limits);
      }
    } else {
      return fail("a list has a node of an unknown kind");
    }
  }
  return from.entry_for(std::move(list));
}

bool copy_list_part(const Entry& entry, uint64_t& position, resp::Writer out) {
  GrowingCommand command{out, "RPUSH", entry.key()};
  entry.as<List>().walk(position, Direction::Forward, [&](std::string_view element) {
    command.add(element);
    ++position;
    return !command.is_full();
  });
  return position == entry.as<List>().size();
}

CopyInParts::Change list_change(const catalog::Command& command) {
  return command.name == "rpush" ? CopyInParts::Change::Ahead : CopyInParts::Change::Unknown;
}

constexpr CopyInParts kListInParts{
    .next = copy_list_part, .change_by = list_change, .member = nullptr};

bool same_lists(const List& first, const List& second) {
  if (first.size() != second.size()) return false;
  std::vector<std::string_view> elements;
  first.walk(0, Direction::Forward, [&](std::string_view element) {
    elements.push_back(element);
    return true;
  });
  size_t matched = 0;
  second.walk(0, Direction::Forward, [&](std::string_view element) {
    if (element != elements[matched]) return false;
    ++matched;
    return true;
  });
  return matched == elements.size();
}

Difference compare_lists(const Entry& first, const Entry& second, UnixMillis) {
  return value_unless(same_lists(first.as<List>(), second.as<List>()));
}

NextPlace digest_list(const Entry& entry, DigestPlace at, Digest& digest) {
  const auto& list = entry.as<List>();
  list.walk(at.index, Direction::Forward,
            [&](std::string_view element) { return digest.add(at.index++, element); });
  return at.index < list.size() ? NextPlace{at} : std::nullopt;
}

}  // namespace

constinit const TypeTraits traits::kList{
    .name = "list",
    .tag = always<rdb::Tag::List>,
    .save_aux = no_aux,
    .save = save_list,
    .loads = is_list_form,
    .load = load_list,
    .outline = outline_by_size,
    .digest = digest_list,
    .digest_member = nullptr,
    .compare = compare_lists,
    .in_parts = &kListInParts,
};

}  // namespace picket::node
