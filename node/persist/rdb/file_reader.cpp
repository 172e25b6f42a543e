#include "node/persist/rdb/file_reader.hpp"

#include <algorithm>
#include <charconv>

#include "common/catalog/slot.hpp"
#include "node/rdb/module.hpp"

namespace picket::node::rdb {
namespace {

constexpr size_t kFileHeaderBytes = 9;

}  // namespace

bool has_magic(std::string_view bytes) {
  return bytes.starts_with("REDIS") || bytes.starts_with("VALKEY");
}

Result<int> version_of(std::string_view file) {
  if (!has_magic(file) || file.size() < kFileHeaderBytes) return fail("no RDB header at offset 0");
  const std::string_view header = file.substr(0, kFileHeaderBytes);
  const bool valkey = header.starts_with('V');
  int version = 0;
  const char* stop = std::from_chars(header.data() + (valkey ? 6 : 5), header.end(), version).ptr;
  if (stop != header.end() || !is_known_version(version) || valkey != (version == kValkeyVersion)) {
    return fail("the format {} is unknown: Picket reads REDIS0001 to REDIS{:04} and VALKEY{:03}",
                quote(header), kNewestRedisVersion, kValkeyVersion);
  }
  return version;
}

Result<uint64_t> verify_checksum(std::string_view file) {
  return verify_checksum(file.size(), [&](uint64_t position, size_t length) {
    return Result<std::string_view>{file.substr(position, length)};
  });
}

Result<uint64_t> verify_checksum(uint64_t size, ReadPart read) {
  constexpr uint64_t kPartBytes = 256 << 10;
  const int version = TRY(version_of(TRY(read(0, std::min(size, kFileHeaderBytes)))));
  const uint64_t end = version < kFirstChecksummedVersion ? size : size - sizeof(uint64_t);
  uint64_t actual = 0;
  for (uint64_t position = 0; position < end; position += kPartBytes) {
    actual = checksum(actual, TRY(read(position, std::min(kPartBytes, end - position))));
  }
  if (end == size) return actual;
  const auto stated = load_number<uint64_t>(TRY(read(end, sizeof(uint64_t))).data());
  // Redis writes 0 with `rdbchecksum no`.
  if (stated != 0 && stated != actual) {
    return fail("the checksum at offset {} does not match: the file is damaged", end);
  }
  return actual;
}

FileReader::FileReader(std::string_view file, int version, const ContainerLimits& limits)
    : in_(file), version_(version), values_(in_, version, limits) {
  INVARIANT(in_.raw(kFileHeaderBytes).ok());
}

Result<Item> FileReader::next() {
  Result<Item> item = read_item();
  if (!item) return fail("at offset {}: {}", in_.position(), item.message());
  return item;
}

Result<Item> FileReader::read_item() {
  while (true) {
    const auto tag = TRY(in_.fixed<Tag>());
    if (tag < Tag::Annotation) {
      EntryPtr entry = TRY(read_key(tag));
      if (entry) return Item{.kind = Item::Kind::Key, .db = db_, .entry = std::move(entry)};
    } else if (tag == Tag::Aux) {
      const std::string_view name = TRY(in_.string(name_));
      const std::string_view text = TRY(in_.string(text_));
      if (name != kActiveTimesAux) return Item{.kind = Item::Kind::Aux, .name = name, .text = text};
      active_times_ = text;
    } else if (tag == Tag::Library) {
      const std::string_view source = TRY(in_.string(text_));
      return Item{.kind = Item::Kind::Library, .text = source};
    } else if (tag == Tag::ModuleState) {
      name_ = TRY(skip_module_state(in_));
      return Item{.kind = Item::Kind::ModuleState, .name = name_};
    } else if (tag == Tag::End) {
      if (version_ >= kFirstChecksummedVersion) TRY(in_.fixed<uint64_t>());
      return Item{};
    } else {
      TRY(read_prefix(tag));
    }
  }
}

Status FileReader::read_prefix(Tag tag) {
  switch (tag) {
    case Tag::DeadlineMillis:
      deadline_ = TRY(in_.fixed<UnixMillis>());
      return {};
    case Tag::DeadlineSeconds:
      deadline_ = UnixMillis{TRY(in_.fixed<int32_t>())} * 1000;
      return {};
    case Tag::Database: {
      const uint64_t db = TRY(in_.length());
      if (db >= kDatabaseCount) {
        return fail("it uses database {}, and Picket has 0 to {}", db, kDatabaseCount - 1);
      }
      db_ = static_cast<int>(db);
      return {};
    }
    case Tag::Frequency:
      TRY(in_.raw(1));
      return {};
    case Tag::IdleTime:
      return in_.skip_lengths(1);
    case Tag::DatabaseSizes:
      return in_.skip_lengths(2);
    case Tag::SlotSizes:
      return in_.skip_lengths(3);
    case Tag::Annotation:
      return fail(version_ == kValkeyVersion
                      ? "it was saved during a slot import; save it again once that has ended"
                      : "a key has data of a module attached, which Picket does not support");
    default:
      return fail("the opcode {} is unknown", static_cast<int>(tag));
  }
}

Result<EntryPtr> FileReader::read_key(Tag tag) {
  constexpr size_t kLongestShown = 200;
  const std::string_view key = TRY(in_.string(name_));
  Result<EntryPtr> entry = values_.read(tag, key, std::exchange(deadline_, kNever), active_times_);
  active_times_.clear();
  if (entry) return entry;
  return fail("key {} in database {}: {}", quote(key.substr(0, kLongestShown)), db_,
              entry.message());
}

}  // namespace picket::node::rdb
