#pragma once

#include <cstdint>
#include <string_view>

/// The numbers of Redis's RDB format, which snapshots and DUMP payloads share.
namespace picket::node::rdb {

/// Redis 7.0's version, the newest that all of its successors and Valkey load.
inline constexpr int kSharedVersion = 10;
/// Adds the time at which a stream's consumer was last active.
inline constexpr int kActiveTimeVersion = 11;
/// Adds the deadlines of hash fields. Valkey does not load it.
inline constexpr int kFieldDeadlineVersion = 12;
/// Adds arrays, and a stream's released entries. Only Redis 8.8 and later load it.
inline constexpr int kArrayVersion = 14;
inline constexpr int kFirstChecksummedVersion = 5;
inline constexpr int kNewestRedisVersion = 14;
/// Valkey 9 left Redis's numbering, and gives other meanings to the types above 21.
inline constexpr int kValkeyVersion = 80;

constexpr bool is_known_version(int version) {
  return (version >= 1 && version <= kNewestRedisVersion) || version == kValkeyVersion;
}

/// The byte that opens each item of a file: the form of a value, or something else.
enum class Tag : uint8_t {
  String = 0,
  List = 1,
  Set = 2,
  SortedSetWithTextScores = 3,
  Hash = 4,
  SortedSet = 5,
  Module = 7,
  HashZipmap = 9,
  ListZiplist = 10,
  SetIntset = 11,
  SortedSetZiplist = 12,
  HashZiplist = 13,
  ListOfZiplists = 14,
  Stream = 15,
  HashListpack = 16,
  SortedSetListpack = 17,
  ListOfListpacks = 18,
  StreamWithHistory = 19,
  SetListpack = 20,
  StreamWithActiveTimes = 21,
  ValkeyHashWithDeadlines = 22,
  HashWithDeadlines = 24,
  HashListpackWithDeadlines = 25,
  StreamWithProducers = 26,
  StreamWithReleased = 27,
  Array = 28,

  /// Redis's module data for one key, or Valkey's unfinished slot import.
  Annotation = 243,
  SlotSizes = 244,
  Library = 245,
  ModuleState = 247,
  IdleTime = 248,
  Frequency = 249,
  Aux = 250,
  DatabaseSizes = 251,
  DeadlineMillis = 252,
  DeadlineSeconds = 253,
  Database = 254,
  End = 255,
};

/// The oldest version of the format that has `tag`, but no older than the shared one.
constexpr int version_for(Tag tag) {
  if (tag == Tag::Array || tag == Tag::StreamWithReleased) return kArrayVersion;
  if (tag == Tag::HashWithDeadlines) return kFieldDeadlineVersion;
  return tag == Tag::StreamWithActiveTimes ? kActiveTimeVersion : kSharedVersion;
}

/// The first byte of a length, or of a string that is not stored as a length and its bytes.
enum Prefix : uint8_t {
  kLength14 = 0x40,
  kLength32 = 0x80,
  kLength64 = 0x81,
  kInteger8 = 0xc0,
  kInteger16 = 0xc1,
  kInteger32 = 0xc2,
  kCompressed = 0xc3,
};

/// The aux field before a stream that holds what Tag::StreamWithHistory has no place for.
/// The first release reads only the times with which it starts.
inline constexpr std::string_view kActiveTimesAux = "picket-active-times";
/// The version of what may follow them.
inline constexpr uint8_t kStreamStateVersion = 1;

/// CRC-64 with Jones's polynomial: `crc` is that of the bytes before, or 0.
uint64_t checksum(uint64_t crc, std::string_view bytes);

}  // namespace picket::node::rdb
