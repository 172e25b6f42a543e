#include "common/runtime/shuttle.hpp"

#include <boost/container/static_vector.hpp>

namespace picket::runtime {
namespace {

using Note = Shuttle::Note;

/// The first note of `parcel`, and its bytes.
std::pair<Note, std::string_view> take_note(std::string_view& parcel) {
  Note note;
  std::memcpy(&note, parcel.data(), sizeof note);
  const std::string_view bytes =
      parcel.substr(sizeof note, note.kind == Note::Kind::Credit ? 0 : note.size);
  parcel.remove_prefix(sizeof note + bytes.size());
  return {note, bytes};
}

}  // namespace

void Shuttle::add(const Note& note) {
  constexpr size_t kUsualParcel = 4096;
  if (parcel_.empty()) parcel_.reserve(kUsualParcel);
  if (!std::exchange(is_due_, true)) sender_.post([this] { dispatch_when_quiet(); });
  parcel_.append({reinterpret_cast<const char*>(&note), sizeof note});
  ++notes_;
}

void Shuttle::dispatch_when_quiet() {
  if (!preview_ || notes_ >= kFullParcel || std::exchange(notes_before_round_, notes_) == notes_)
    return dispatch();
  sender_.post([this] { dispatch_when_quiet(); });
}

void Shuttle::dispatch() {
  is_due_ = false;
  notes_ = notes_before_round_ = 0;
  if (parcel_.empty()) return;
  to_.post_while(alive_, [this, parcel = std::make_shared<Buffer>(std::move(parcel_))] {
    back_.is_due_ = true;
    if (preview_) preview(parcel->view());
    unpack(parcel->view());
    back_.dispatch();
  });
}

void Shuttle::preview(std::string_view parcel) const {
  boost::container::static_vector<std::string_view, 2 * kFullParcel> seen;
  while (!parcel.empty() && seen.size() < seen.capacity()) {
    const auto [note, bytes] = take_note(parcel);
    if (note.kind == Note::Kind::Bytes) seen.push_back(bytes);
  }
  preview_({seen.data(), seen.size()});
}

void Shuttle::unpack(std::string_view parcel) const {
  while (!parcel.empty()) {
    const auto [note, bytes] = take_note(parcel);
    receive_(note, bytes);
  }
}

}  // namespace picket::runtime
