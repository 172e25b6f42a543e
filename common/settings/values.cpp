#include "common/settings/values.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "common/base/numbers.hpp"
#include "common/base/text.hpp"

namespace picket::settings {
namespace {

using Words = std::vector<std::string>;
using Seconds = std::chrono::seconds;

/// An enumeration's words, in the order that Redis lists them.
template <class Enum>
using Choices = std::vector<std::pair<std::string_view, Enum>>;

Choices<Durability> choices(Durability) {
  return {{"sync", Durability::Sync}, {"async", Durability::Async}};
}
Choices<AppendFsync> choices(AppendFsync) {
  using enum AppendFsync;
  return {{"everysec", EverySec}, {"always", Always}, {"no", No}};
}
Choices<DefaultChannels> choices(DefaultChannels) {
  using enum DefaultChannels;
  return {{"allchannels", AllChannels}, {"resetchannels", ResetChannels}};
}
Choices<AclScope> choices(AclScope) {
  using enum AclScope;
  return {{"auto", Auto}, {"cluster", Cluster}, {"process", Process}};
}
Choices<DebugCommand> choices(DebugCommand) {
  using enum DebugCommand;
  return {{"no", No}, {"yes", Yes}, {"local", Local}};
}
Choices<LogLevel> choices(LogLevel) {
  using enum LogLevel;
  return {{"debug", Debug},
          {"verbose", Verbose},
          {"notice", Notice},
          {"warning", Warning},
          {"nothing", Nothing}};
}
Choices<LogFormat> choices(LogFormat) {
  using enum LogFormat;
  return {{"text", Text}, {"json", Json}, {"logfmt", Logfmt}, {"legacy", Text}};
}
Choices<ClientCertificates> choices(ClientCertificates) {
  using enum ClientCertificates;
  return {{"yes", Required}, {"optional", Optional}, {"no", Ignored}};
}
Choices<EvictionPolicy> choices(EvictionPolicy) {
  using enum EvictionPolicy;
  return {{"volatile-lru", VolatileLru},       {"volatile-lfu", VolatileLfu},
          {"volatile-random", VolatileRandom}, {"volatile-ttl", VolatileTtl},
          {"volatile-lrm", VolatileLrm},       {"allkeys-lru", AllKeysLru},
          {"allkeys-lfu", AllKeysLfu},         {"allkeys-random", AllKeysRandom},
          {"allkeys-lrm", AllKeysLrm},         {"noeviction", NoEviction}};
}
Choices<RedisVersion> choices(RedisVersion) {
  return {{"8.8", RedisVersion::V8}, {"7.2", RedisVersion::V7}};
}

template <class Type>
concept Choice = std::is_enum_v<Type>;

struct EventLetter {
  char letter;
  uint32_t bits;
};

/// In the order that Redis prints them.
constexpr EventLetter kEventLetters[] = {
    {'A', notify::kAll},         {'g', notify::kGeneric},
    {'$', notify::kString},      {'l', notify::kList},
    {'s', notify::kSet},         {'h', notify::kHash},
    {'z', notify::kSortedSet},   {'x', notify::kExpired},
    {'e', notify::kEvicted},     {'t', notify::kStream},
    {'d', notify::kModule},      {'a', notify::kArray},
    {'n', notify::kNew},         {'o', notify::kOverwritten},
    {'c', notify::kTypeChanged}, {'K', notify::kKeyspace},
    {'E', notify::kKeyevent},    {'m', notify::kKeyMiss},
    {'S', notify::kFieldsByKey}, {'T', notify::kFieldsByEvent},
    {'I', notify::kEachField},   {'V', notify::kFieldsByEventAndKey}};

/// Splits at blanks and commas.
Words list_items(std::string_view text) {
  constexpr std::string_view kSeparators = " \t\r\n,";
  Words items;
  for (size_t at = text.find_first_not_of(kSeparators); at != std::string_view::npos;) {
    const size_t end = text.find_first_of(kSeparators, at);
    items.emplace_back(text.substr(at, end - at));
    at = text.find_first_not_of(kSeparators, end);
  }
  return items;
}

std::optional<int64_t> to_bytes(std::string_view text) {
  constexpr std::pair<std::string_view, int64_t> kUnits[] = {
      {"", 1},         {"b", 1},         {"k", 1'000},     {"m", 1'000'000}, {"g", 1'000'000'000},
      {"kb", 1 << 10}, {"mb", 1 << 20},  {"gb", 1 << 30},  {"ki", 1 << 10},  {"mi", 1 << 20},
      {"gi", 1 << 30}, {"kib", 1 << 10}, {"mib", 1 << 20}, {"gib", 1 << 30}};
  int64_t count = 0;
  const auto [stop, problem] = std::from_chars(text.begin(), text.end(), count);
  if (problem != std::errc{} || count < 0) return std::nullopt;
  text.remove_prefix(stop - text.begin());
  if (text.starts_with(' ')) text.remove_prefix(1);
  for (const auto& [unit, scale] : kUnits) {
    if (iequals(text, unit) && count <= INT64_MAX / scale) return count * scale;
  }
  return std::nullopt;
}

Result<int64_t> read_number(const Setting& setting, std::string_view text) {
  const auto number = setting.has(kBytes) ? to_bytes(text) : to_integer(text);
  if (!number && setting.has(kBytes)) return fail("argument must be a memory value");
  if (!number) return fail("argument couldn't be parsed into an integer");
  const auto [min, max] = setting.range;
  if (*number < min || *number > max) {
    return fail("argument must be between {} and {} inclusive", min, max);
  }
  return *number;
}

Status check_text(const Setting& setting, std::string_view text) {
  constexpr size_t kMaxName = 64;
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  if (setting.has(kFileName) &&
      (text.empty() || text == "." || text == ".." || text.find('/') != std::string_view::npos)) {
    return fail("{} can't be a path, just a filename", setting.name);
  }
  if (setting.has(kOctal) && !to_permissions(text)) {
    return fail("argument must be an octal number from 0 to 777");
  }
  const bool names_shard = setting.has(kShardName);
  if ((names_shard || setting.has(kZoneName)) &&
      (text.size() > kMaxName || !std::ranges::all_of(text, is_plain))) {
    return fail("a {}'s name is at most {} letters, digits, '-', '_' and '.'",
                names_shard ? "shard" : "zone", kMaxName);
  }
  if (names_shard && text == "picket") return fail("the name 'picket' is reserved for the proxies");
  return {};
}

Status read(const Setting&, std::string_view text, bool& value) {
  const auto is = [&](std::string_view word) { return iequals(text, word); };
  const bool yes = is("yes") || is("true") || is("on") || is("1");
  if (!yes && !is("no") && !is("false") && !is("off") && !is("0")) {
    return fail("argument must be 'yes' or 'no'");
  }
  value = yes;
  return {};
}
std::string show(bool value) { return value ? "yes" : "no"; }

template <std::integral Number>
Status read(const Setting& setting, std::string_view text, Number& value) {
  value = static_cast<Number>(TRY(read_number(setting, text)));
  return {};
}
std::string show(std::integral auto value) { return std::to_string(value); }

template <class Period>
Status read(const Setting& setting, std::string_view text,
            std::chrono::duration<int64_t, Period>& value) {
  value = std::chrono::duration<int64_t, Period>{TRY(read_number(setting, text))};
  return {};
}
template <class Period>
std::string show(std::chrono::duration<int64_t, Period> value) {
  return std::to_string(value.count());
}

template <Choice Enum>
Status read(const Setting& setting, std::string_view text, Enum& value) {
  for (const auto& [word, choice] : choices(value)) {
    if (!iequals(word, text)) continue;
    value = choice;
    return {};
  }
  return fail("argument(s) must be one of the following: {}", choices_of(setting));
}
std::string show(Choice auto value) {
  for (const auto& [word, choice] : choices(value)) {
    if (choice == value) return std::string{word};
  }
  return {};
}

Status read(const Setting& setting, std::string_view text, std::string& value) {
  TRY(check_text(setting, text));
  value = text;
  return {};
}
std::string show(const std::string& value) { return value; }

Status read(const Setting& setting, std::string_view text, Words& value) {
  Words items;
  for (const std::string& item : list_items(text)) {
    if (item.starts_with('#')) return fail("a comment needs a line of its own");
    TRY(check_text(setting, item));
    if (std::ranges::count(items, item) != 0) return fail("'{}' is listed twice", item);
    items.push_back(item);
  }
  value = std::move(items);
  return {};
}
std::string show(const Words& value) { return fmt::to_string(fmt::join(value, " ")); }

Status read(const Setting&, std::string_view text, Address& value) {
  const Words items = list_items(text);
  if (items.empty() || iequals(text, "no one")) {
    value = {};
  } else if (items.size() == 1) {
    value = TRY(Address::parse(items[0]));
  } else if (const auto port = to_unsigned(items[1]);
             items.size() == 2 && port && *port != 0 && *port <= UINT16_MAX) {
    value = {items[0], static_cast<uint16_t>(*port)};
  } else {
    return fail("argument must be a host and a port from 1 to 65535");
  }
  return {};
}
std::string show(const Address& value) {
  return value.host.empty() ? "" : fmt::format("{} {}", value.host, value.port);
}

Status read(const Setting&, std::string_view text, std::vector<Address>& value) {
  std::vector<Address> addresses;
  for (const std::string& item : list_items(text)) {
    const Address address = TRY(Address::parse(item));
    if (std::ranges::count(addresses, address) != 0) return fail("'{}' is listed twice", item);
    addresses.push_back(address);
  }
  value = std::move(addresses);
  return {};
}
std::string show(const std::vector<Address>& value) {
  Words items;
  for (const Address& address : value) items.push_back(address.text());
  return fmt::to_string(fmt::join(items, ","));
}

Status read(const Setting&, std::string_view text, std::vector<double>& percentiles) {
  std::vector<double> parsed;
  for (const std::string& item : TRY(split_words(text))) {
    const auto number = to_double(item);
    if (!number || *number < 0 || *number > 100) return fail("a percentile is from 0 to 100");
    parsed.push_back(*number);
  }
  percentiles = std::move(parsed);
  return {};
}
std::string show(const std::vector<double>& value) { return fmt::to_string(fmt::join(value, " ")); }

Status read(const Setting&, std::string_view text, std::vector<SaveRule>& value) {
  const Words items = TRY(split_words(text));
  std::vector<SaveRule> rules;
  for (size_t i = 0; i < items.size(); i += 2) {
    const auto period = to_unsigned(items[i]);
    const auto changes = i + 1 < items.size() ? to_unsigned(items[i + 1]) : std::nullopt;
    if (!period || *period == 0 || *period > INT32_MAX || !changes) {
      return fail("Invalid save parameters");
    }
    rules.push_back({Seconds{*period}, *changes});
  }
  value = std::move(rules);
  return {};
}
std::string show(const std::vector<SaveRule>& value) {
  Words items;
  for (const SaveRule& rule : value) {
    items.push_back(fmt::format("{} {}", rule.period.count(), rule.changes));
  }
  return show(items);
}

/// Changes only the classes that `text` names.
Status read(const Setting&, std::string_view text, OutputLimits& value) {
  const Words items = TRY(split_words(to_lower(text)));
  if (items.size() % 4 != 0) {
    return fail("Wrong number of arguments in buffer limit configuration.");
  }
  OutputLimits limits = value;
  for (size_t i = 0; i < items.size(); i += 4) {
    OutputLimit* limit = nullptr;
    if (items[i] == "normal") limit = &limits.normal;
    if (items[i] == "replica" || items[i] == "slave") limit = &limits.replica;
    if (items[i] == "pubsub") limit = &limits.pubsub;
    if (!limit) return fail("Invalid client class specified in buffer limit configuration.");
    const auto hard = to_bytes(items[i + 1]);
    const auto soft = to_bytes(items[i + 2]);
    const auto period = to_unsigned(items[i + 3]);
    if (!hard || !soft || !period || *period > INT32_MAX) {
      return fail("Error in hard, soft or soft_seconds setting in buffer limit configuration.");
    }
    *limit = {static_cast<size_t>(*hard), static_cast<size_t>(*soft), Seconds{*period}};
  }
  value = limits;
  return {};
}
std::string show(const OutputLimits& value) {
  const auto one = [](const OutputLimit& limit) {
    return fmt::format("{} {} {}", limit.hard, limit.soft, limit.soft_period.count());
  };
  return fmt::format("normal {} slave {} pubsub {}", one(value.normal), one(value.replica),
                     one(value.pubsub));
}

Status read(const Setting&, std::string_view text, MemoryShare& value) {
  const bool is_percentage = text.ends_with('%');
  const auto amount = is_percentage ? to_integer(text.substr(0, text.size() - 1)) : to_bytes(text);
  if (amount.value_or(-1) < 0) return fail("argument must be a memory or percent value");
  if (is_percentage && *amount > 100) {
    return fail("percentage argument must be less or equal to 100");
  }
  value = {static_cast<size_t>(*amount), is_percentage};
  return {};
}
std::string show(const MemoryShare& value) {
  return fmt::format("{}{}", value.amount, value.is_percentage ? "%" : "");
}

Status read(const Setting&, std::string_view text, uint32_t& events) {
  uint32_t bits = 0;
  for (const char letter : text) {
    const auto* found = std::ranges::find(kEventLetters, letter, &EventLetter::letter);
    if (found == std::end(kEventLetters)) {
      return fail("Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.");
    }
    bits |= found->bits;
  }
  events = bits;
  return {};
}
std::string show(uint32_t events) {
  std::string letters;
  for (const auto [letter, bits] : kEventLetters) {
    if ((events & bits) != bits) continue;
    letters += letter;
    events &= ~bits;
  }
  return letters;
}

Status read(const Setting& setting, std::string_view text, std::vector<Words>& lines) {
  Words line = TRY(split_words(text));
  if (line.empty() && setting.name == "user") return fail("a user needs a name");
  if (!line.empty()) lines.push_back(std::move(line));
  return {};
}
std::string show(const std::vector<Words>& value) {
  Words lines;
  for (Words line : value) {
    for (std::string& word : line) word = as_word(word);
    lines.push_back(show(line));
  }
  return fmt::to_string(fmt::join(lines, "\n"));
}

}  // namespace

Status assign(const Setting& setting, std::string_view text, Settings& settings) {
  return std::visit([&](auto field) { return read(setting, text, settings.*field); },
                    setting.field);
}

std::string text_of(const Setting& setting, const Settings& settings) {
  return std::visit([&](auto field) { return show(settings.*field); }, setting.field);
}

std::string choices_of(const Setting& setting) {
  std::vector<std::string_view> words;
  std::visit(
      [&]<class Type>(Type Settings::*) {
        if constexpr (Choice<Type>) {
          for (const auto& choice : choices(Type{})) words.push_back(choice.first);
        }
      },
      setting.field);
  return fmt::to_string(fmt::join(words, ", "));
}

std::optional<unsigned> to_permissions(std::string_view octal) {
  unsigned mode = 0;
  const auto [stop, problem] = std::from_chars(octal.begin(), octal.end(), mode, 8);
  if (problem != std::errc{} || stop != octal.end() || mode > 0777) return std::nullopt;
  return mode;
}

std::string as_word(std::string_view word) {
  const auto is_bare = [](char c) { return c > ' ' && c <= '~' && c != '"' && c != '\''; };
  return !word.empty() && std::ranges::all_of(word, is_bare) ? std::string{word} : quote(word);
}

}  // namespace picket::settings
