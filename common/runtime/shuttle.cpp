#include "common/runtime/shuttle.hpp"

namespace picket::runtime {

void Shuttle::add(const Note& note) {
  constexpr size_t kUsualParcel = 4096;
  if (parcel_.empty()) parcel_.reserve(kUsualParcel);
  if (!std::exchange(is_due_, true)) sender_.post([this] { dispatch(); });
  parcel_.append({reinterpret_cast<const char*>(&note), sizeof note});
}

void Shuttle::dispatch() {
  is_due_ = false;
  if (parcel_.empty()) return;
  to_.post_while(alive_, [this, parcel = std::make_shared<Buffer>(std::move(parcel_))] {
    back_.is_due_ = true;
    unpack(parcel->view());
    back_.dispatch();
  });
}

void Shuttle::unpack(std::string_view parcel) const {
  while (!parcel.empty()) {
    Note note;
    std::memcpy(&note, parcel.data(), sizeof note);
    const size_t length = note.kind == Note::Kind::Credit ? 0 : note.size;
    receive_(note, parcel.substr(sizeof note, length));
    parcel.remove_prefix(sizeof note + length);
  }
}

}  // namespace picket::runtime
