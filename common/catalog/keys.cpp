// Finds a command's keys. Routing and ACLs both rest on it, so it must name every key that the
// command itself would take from the same arguments.

#include <algorithm>
#include <optional>

#include "common/base/numbers.hpp"
#include "common/catalog/command.hpp"

namespace picket::catalog {
namespace {

using Visit = FunctionRef<void(size_t, KeyAccess)>;

/// The positions [begin, end).
struct Positions {
  size_t begin = 0;
  size_t end = 0;
};

Positions range_from(size_t start, const KeySpec& spec, size_t words) {
  if (start >= words) return {};
  if (spec.last >= 0) return {start, std::min(start + spec.last + 1, words)};
  // A list of streams without an id for each is a syntax error, whichever slots it seems to name.
  if (spec.limit != 0 && (words - start) % spec.limit != 0) return {};
  if (spec.limit != 0) return {start, start + (words - start) / spec.limit};
  return {start, words - static_cast<size_t>(-1 - spec.last)};
}

/// The position of the option `keyword`, or args.size(). A group or a consumer may have any name,
/// and when an option is repeated the last one counts.
size_t find_keyword(const KeySpec& spec, Args args) {
  size_t found = args.size();
  const bool takes_the_rest = spec.last < 0;
  for (size_t i = takes_the_rest ? 1 : spec.begin; i + 1 < args.size(); ++i) {
    if (iequals(args[i], spec.keyword)) {
      if (takes_the_rest) return i;
      found = i++;
    } else if (takes_the_rest && iequals(args[i], "group")) {
      i += 2;
    } else if (iequals(args[i], "store") || iequals(args[i], "storedist")) {
      ++i;
    }
  }
  return found;
}

std::optional<Positions> locate(const KeySpec& spec, Args args) {
  if (spec.kind == KeySpec::Kind::Range) {
    const size_t start = spec.keyword != nullptr ? find_keyword(spec, args) + 1 : spec.begin;
    return range_from(start, spec, args.size());
  }
  if (spec.kind != KeySpec::Kind::Counted) return Positions{};
  const size_t first = spec.begin + 1;
  if (first > args.size()) return std::nullopt;
  const auto count = to_integer(args[spec.begin]);
  if (!count || *count < 0 || static_cast<size_t>(*count) > (args.size() - first) / spec.step) {
    return std::nullopt;
  }
  return Positions{first, first + *count * spec.step};
}

/// SET reveals the old value only with GET, and BITFIELD writes only with SET or INCRBY.
KeyFlags actual_flags(const Command& command, Args args) {
  using enum KeyFlag;
  const auto has_option = [args](size_t from, std::string_view option) {
    const Args options = args.subspan(std::min(from, args.size()));
    return std::any_of(options.begin(), options.end(),
                       [option](std::string_view word) { return iequals(word, option); });
  };
  if (command.name == "delex") return (args.size() > 2 ? ReadWrite : Remove) | Delete;
  if (command.name == "set") {
    if (has_option(3, "get")) return ReadWrite | Access | Update;
    const bool compares = has_option(3, "ifeq") || has_option(3, "ifne") ||
                          has_option(3, "ifdeq") || has_option(3, "ifdne");
    return (compares ? ReadWrite : Overwrite) | Update;
  }
  const bool writes = has_option(2, "set") || has_option(2, "incrby");
  return writes ? ReadWrite | Access | Update : ReadOnly | Access;
}

void visit_sort_destination(const KeySpec& spec, Args args, Visit visit) {
  size_t destination = 0;
  for (size_t i = 2; i + 1 < args.size(); ++i) {
    if (iequals(args[i], "store")) {
      destination = ++i;
    } else if (iequals(args[i], "limit")) {
      i += 2;
    } else if (iequals(args[i], "by") || iequals(args[i], "get")) {
      ++i;
    }
  }
  if (destination != 0) visit(destination, {spec.flags});
}

void visit_migrated_keys(const KeySpec& spec, Args args, Visit visit) {
  Positions keys{3, std::min<size_t>(4, args.size())};
  for (size_t i = 6; i < args.size() && args[3].empty(); ++i) {
    if (iequals(args[i], "keys")) {
      keys = {i + 1, args.size()};
      break;
    }
    i += iequals(args[i], "auth") ? 1 : iequals(args[i], "auth2") ? 2 : 0;
  }
  for (size_t i = keys.begin; i < keys.end; ++i) visit(i, {spec.flags});
}

}  // namespace

bool for_each_key(const Command& command, Args args, Visit visit) {
  const auto& specs = command.key_specs;
  if (specs[1].flags.has(KeyFlag::Incomplete)) {
    visit_migrated_keys(specs[0], args, visit);
    return true;
  }
  // The cursor of CLUSTERSCAN names a slot, but any node can answer the first.
  if (command.names_channels() && command.name == "clusterscan" && args.size() > 1 &&
      args[1] == "0")
    return true;

  std::array<Positions, 3> found;
  size_t count = 0;
  for (; count < specs.size() && specs[count].kind != KeySpec::Kind::None; ++count) {
    const auto positions = locate(specs[count], args);
    if (!positions) return false;
    found[count] = *positions;
  }
  for (size_t s = 0; s < count; ++s) {
    const KeySpec& spec = specs[s];
    const KeyAccess access{spec.flags.has(KeyFlag::Variable) ? actual_flags(command, args)
                                                             : spec.flags};
    for (size_t i = found[s].begin; i < found[s].end; i += spec.step) visit(i, access);
    if (spec.kind == KeySpec::Kind::Unknown && access.writes()) {
      visit_sort_destination(spec, args, visit);
    }
  }
  return true;
}

}  // namespace picket::catalog
