#pragma once

#include <cstring>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "common/base/buffer.hpp"
#include "common/io/loop.hpp"

namespace picket::runtime {

/// Carries notes about connections from one loop to another, in order and in parcels. Waking the
/// receiver costs more than many notes, so a parcel that will be previewed waits while each round
/// adds to it, up to kFullParcel notes. Others leave with their round, which may be a long one of
/// the keyspace. The sender's thread.
class Shuttle {
 public:
  struct Note {
    enum class Kind : uint8_t {
      Bytes,   ///< They follow.
      Credit,  ///< `size` more bytes may be sent.
      Ended,   ///< No more bytes will follow.
      Broken,  ///< Nor can any be sent. The cause follows.
    };

    uint64_t connection = 0;
    Kind kind = Kind::Bytes;
    uint32_t size = 0;
  };
  /// Runs on the receiving loop.
  using Receive = std::function<void(const Note& note, std::string_view bytes)>;
  /// Sees the bytes of a parcel's first notes, before any is received. On the receiving loop.
  using Preview = std::function<void(std::span<const std::string_view>)>;

  static constexpr size_t kFullParcel = 32;

  /// `back` runs the other way. What a batch makes the receiver send leaves on it at once.
  Shuttle(io::Loop& from, io::Loop& to, Shuttle& back, Receive receive, Preview preview = {})
      : sender_(from),
        to_(to),
        back_(back),
        receive_(std::move(receive)),
        preview_(std::move(preview)) {}

  void send(uint64_t connection, Note::Kind kind, std::string_view bytes = {}) {
    add({connection, kind, static_cast<uint32_t>(bytes.size())});
    parcel_.append(bytes);
  }
  void credit(uint64_t connection, size_t bytes) {
    add({connection, Note::Kind::Credit, static_cast<uint32_t>(bytes)});
  }
  /// Without waiting for the round's end.
  void dispatch();

 private:
  void add(const Note& note);
  void dispatch_when_quiet();
  void preview(std::string_view parcel) const;
  void unpack(std::string_view parcel) const;

  io::Tasks sender_;
  io::Loop& to_;
  Shuttle& back_;
  const Receive receive_;
  const Preview preview_;
  Buffer parcel_;
  size_t notes_ = 0;
  size_t notes_before_round_ = 0;
  bool is_due_ = false;
  const std::shared_ptr<const void> alive_ = std::make_shared<bool>();
};

}  // namespace picket::runtime
