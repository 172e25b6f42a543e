#include "common/catalog/renames.hpp"

#include <algorithm>

namespace picket::catalog {

bool Renames::names_command(std::string_view word) const {
  const auto own = own_name(word);
  if (!own) return false;
  const Command* command = catalog::find(*own);
  return command != nullptr ? !command->is_subcommand() : iequals(*own, "sentinel");
}

Status Renames::rename(std::string_view from, std::string_view to) {
  if (!names_command(from)) return fail("there is no such command");
  const std::string own = to_upper(own_name(from).value_or(from));
  const bool taken = !iequals(from, to) && names_command(to);
  std::erase_if(entries_, [&own](const Entry& entry) { return entry.own == own; });
  entries_.push_back({own, std::string{taken ? "" : to}});
  if (taken) return fail("its new name is another command's, so it is removed instead");
  return {};
}

const Renames::Entry* Renames::find(std::string_view own) const {
  for (const Entry& entry : entries_) {
    if (iequals(entry.own, own)) return &entry;
  }
  return nullptr;
}

bool Renames::is_removed(const Command& command) const {
  const Entry* entry = find(command.root().name);
  return entry != nullptr && entry->given.empty();
}

std::optional<std::string_view> Renames::own_name(std::string_view word) const {
  for (const Entry& entry : entries_) {
    if (!word.empty() && iequals(entry.given, word)) return entry.own;
  }
  if (find(word) != nullptr) return std::nullopt;
  return word;
}

Result<Args> Renames::translate(Args args, std::vector<std::string_view>& room) const {
  const auto own = own_name(args[0]);
  if (!own) return unknown_name(args);
  if (*own == args[0]) return args;
  room.assign(args.begin(), args.end());
  room[0] = *own;
  return Args{room};
}

}  // namespace picket::catalog
