// Completes the table's rows and indexes them by name, all at compile time.

#include <algorithm>
#include <string>

#include "common/catalog/command.hpp"
#include "common/catalog/renames.hpp"
#include "common/catalog/table/data.hpp"
#include "common/catalog/table/modules.hpp"
#include "common/catalog/table/server.hpp"

namespace picket::catalog {
namespace {

constexpr size_t kCommandCount =
    std::size(table::kDataRows) + std::size(table::kModuleRows) + std::size(table::kServerRows);
static_assert(kCommandCount <= kMaxCommands);

constexpr Categories implied_categories(const table::Row& row) {
  Categories implied = row.flags.has(Flag::Fast) ? Category::Fast : Category::Slow;
  if (row.flags.has(Flag::Write)) implied |= Category::Write;
  // A user who may only read must not thereby gain the right to run scripts.
  if (row.flags.has(Flag::ReadOnly) && !row.categories.has(Category::Scripting)) {
    implied |= Category::Read;
  }
  if (row.flags.has(Flag::Admin)) implied |= Category::Admin | Category::Dangerous;
  if (row.flags.has(Flag::PubSub)) implied |= Category::PubSub;
  if (row.flags.has(Flag::Blocking)) implied |= Category::Blocking;
  return implied;
}

/// Older clients know only one range of keys. Adjacent key specs are joined into it.
constexpr void derive_key_range(Command& command) {
  for (const KeySpec& spec : command.key_specs) {
    if (spec.kind == KeySpec::Kind::None) break;
    const bool fixed = spec.kind == KeySpec::Kind::Range && spec.keyword == nullptr;
    if (!fixed || (command.first_key != 0 && spec.begin != command.last_key + 1)) {
      command.flags |= Flag::MovableKeys;
      continue;
    }
    if (command.first_key == 0) command.first_key = spec.begin;
    command.last_key = static_cast<int8_t>(spec.last < 0 ? spec.last : spec.begin + spec.last);
    command.key_step = spec.step;
  }
}

constexpr auto kCommands = [] {
  std::array<Command, kCommandCount> commands;
  CommandId next = 0;
  CommandId container = 0;
  const auto add = [&](const table::Row& row) {
    if (const size_t bar = row.name.find('|'); bar == std::string_view::npos) {
      container = next;
    } else {
      INVARIANT(commands[container].name == row.name.substr(0, bar));
      ++commands[container].subcommand_count;
    }
    INVARIANT(!row.flags.has(Flag::Blocking) || row.routing.timeout != Timeout::None);
    commands[next] = {.name = row.name,
                      .id = next,
                      .arity = row.arity,
                      .routing = row.routing,
                      .flags = row.flags,
                      .categories = row.categories | implied_categories(row),
                      .key_specs = row.keys,
                      .tips = row.tips,
                      .parent_id = container};
    derive_key_range(commands[next++]);
  };
  std::for_each(std::begin(table::kDataRows), std::end(table::kDataRows), add);
  std::for_each(std::begin(table::kModuleRows), std::end(table::kModuleRows), add);
  std::for_each(std::begin(table::kServerRows), std::end(table::kServerRows), add);
  return commands;
}();

constexpr int kIndexBits = 11;
constexpr size_t kIndexSize = size_t{1} << kIndexBits;
constexpr CommandId kVacant = UINT16_MAX;

/// Hashes the length and four letters of a name of at least two, ignoring their case.
constexpr size_t home_of(std::string_view name) {
  const auto byte = [name](size_t at) { return uint32_t{static_cast<uint8_t>(name[at])}; };
  const size_t size = name.size();
  const uint32_t letters = byte(0) | byte(1) << 8 | byte(size / 2) << 16 | byte(size - 1) << 24;
  return (((letters | 0x20202020) | uint64_t{size} << 32) * 0x9e3779b97f4a7c15) >>
         (64 - kIndexBits);
}

/// Open addressing, mostly vacant, so that a look-up is nearly always one comparison.
constexpr auto kIndex = [] {
  std::array<CommandId, kIndexSize> index{};
  index.fill(kVacant);
  for (const Command& command : kCommands) {
    if (command.is_subcommand()) continue;
    size_t at = home_of(command.name);
    while (index[at] != kVacant) at = (at + 1) % kIndexSize;
    index[at] = command.id;
  }
  return index;
}();

const Command* find_root(std::string_view name) {
  if (name.size() < 2) return nullptr;
  for (size_t at = home_of(name); kIndex[at] != kVacant; at = (at + 1) % kIndexSize) {
    const Command& command = kCommands[kIndex[at]];
    if (std::ranges::equal(name, command.name, {}, [](char c) { return to_lower(c); }))
      return &command;
  }
  return nullptr;
}

const Command* find_subcommand(const Command& container, std::string_view word) {
  for (const Command& command : container.subcommands()) {
    if (iequals(command.name.substr(container.name.size() + 1), word)) return &command;
  }
  return nullptr;
}

constexpr size_t kMaxEchoed = 128;

/// As much of a word as Redis repeats in an error.
std::string_view echoed(std::string_view word, size_t limit = kMaxEchoed) {
  return word.substr(0, std::min(limit, word.find('\0')));
}

[[gnu::cold]] Error unknown_command(Args args) {
  if (const Command* container = find_root(args[0])) {
    return fail("ERR unknown subcommand '{}'. Try {} HELP.", echoed(args[1]),
                to_upper(container->name));
  }
  return unknown_name(args);
}

}  // namespace

std::span<const Command> all() { return kCommands; }

std::span<const std::string_view> category_names() {
  static constexpr std::string_view kNames[] = {
      "keyspace",  "read",  "write",  "set",         "sortedset", "list",       "hash",
      "string",    "array", "bitmap", "hyperloglog", "geo",       "stream",     "pubsub",
      "admin",     "fast",  "slow",   "blocking",    "dangerous", "connection", "transaction",
      "scripting", "bloom", "json",   "cuckoo",      "cms",       "topk",       "tdigest"};
  static_assert(std::size(kNames) == static_cast<size_t>(Category::TDigest) + 1);
  return kNames;
}

const Command* find(std::string_view name) {
  const size_t bar = name.find('|');
  const Command* root = find_root(name.substr(0, bar));
  if (root == nullptr || bar == std::string_view::npos) return root;
  return find_subcommand(*root, name.substr(bar + 1));
}

const Command* identify(Args args) {
  const Command* root = find_root(args[0]);
  if (root == nullptr || root->subcommand_count == 0 || args.size() == 1) return root;
  return find_subcommand(*root, args[1]);
}

Result<const Command*> resolve(Args args) {
  const Command* command = identify(args);
  if (command == nullptr) [[unlikely]]
    return unknown_command(args);
  if (!command->accepts(args.size())) [[unlikely]]
    return wrong_arity(*command);
  return command;
}

Error unknown_name(Args args) {
  if (args.size() == 1) return fail("ERR unknown command '{}'", echoed(args[0]));
  std::string shown;
  for (size_t i = 1; i < args.size() && shown.size() < kMaxEchoed; ++i) {
    shown += fmt::format("'{}' ", echoed(args[i], kMaxEchoed - shown.size()));
  }
  return fail("ERR unknown command '{}', with args beginning with: {}", echoed(args[0]), shown);
}

Error wrong_arity(const Command& command) {
  return fail("ERR wrong number of arguments for '{}' command", command.name);
}

}  // namespace picket::catalog
