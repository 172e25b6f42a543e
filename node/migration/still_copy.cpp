// Documents and sketches, whose writes do not name the parts that they change.
#include <deque>

#include "common/base/numbers.hpp"
#include "node/migration/piece_copy.hpp"
#include "node/store/traits.hpp"
#include "node/store/traits/growing_command.hpp"
#include "node/store/types/json/document.hpp"
#include "node/store/types/json/text.hpp"

namespace picket::node::migration {
namespace {

/// The values of a document in the order of its text, with each container as an empty one.
class JsonParts {
 public:
  bool step(const Entry& entry, resp::Writer out) {
    json::Walk walk{entry.as<json::Document>().root(), place_};
    GrowingCommand piece{out, "PICKET", "PIECE"};
    piece.add(entry.key());
    piece.add("JSON");
    Buffer text;
    do {
      const json::Value& value = walk.value();
      text.clear();
      value.is_container() ? text.append(value.is(json::Kind::Array) ? "[]" : "{}")
                           : json::Printer{text}.print(value);
      piece.add(NumberText{walk.depth()});
      piece.add(walk.name());
      piece.add(text.view());
      walk.advance();
    } while (!walk.done() && !piece.is_full());
    if (!walk.done()) place_ = walk.place();
    return walk.done();
  }

 private:
  std::string place_;
};

/// A sketch's form in RDB, which the target collects as a string and then loads.
class SketchParts {
 public:
  bool step(const Entry& entry, resp::Writer out) {
    rdb::Output form{unsent_, /*compress=*/false};
    if (unsent_.empty()) saved_ = traits_of(entry.type()).save(entry, saving_, form);
    const std::string_view part = unsent_.view().substr(0, kPartBytes);
    out.bulks({"APPEND", entry.key(), part});
    unsent_.consume(part.size());
    sent_ += part.size();
    if (!saved_ || !unsent_.empty()) return false;
    out.bulks({"PICKET", "PIECE", entry.key(), "LOAD", NumberText{sent_}});
    return true;
  }

 private:
  Saving saving_;
  Buffer unsent_;
  size_t sent_ = 0;
  bool saved_ = false;
};

/// Reads the value itself until a client changes it. Then it starts over, once, from a clone that
/// stands still, and sends every later write after that. `Parts` writes a value that stands still.
template <class Parts>
class StillCopy final : public PieceCopy {
 public:
  bool follow(const catalog::Command& command, Args args) override {
    // The target may lack the other keys of a merge.
    const bool has_one_key =
        command.first_key == command.last_key && !command.has(catalog::Flag::MovableKeys);
    if (!has_one_key || !command.categories.any(catalog::kJsonAndSketches)) return false;
    changed_ = true;
    if (!clone_) return true;
    const size_t bytes = writes_.emplace_back(args).bytes() + args.size_bytes();
    waiting_bytes_ += bytes;
    arrived_bytes_ += bytes;
    return waiting_bytes_ <= kMaxTouchedBytes;
  }

  bool step(const Entry& entry, resp::Writer out) override {
    if (changed_ && !clone_) {
      clone_ = entry.copy_to(entry.key());
      parts_ = {};
      out.bulks({"UNLINK", entry.key()});
    }
    // Sending more than has arrived since the last step, it catches up with any client.
    const size_t allowance = kPartBytes + std::exchange(arrived_bytes_, 0);
    if (!is_sent_) {
      is_sent_ = parts_.step(clone_ ? *clone_ : entry, out);
      return is_sent_ && writes_.empty();
    }
    for (size_t sent = 0; sent < allowance && !writes_.empty(); writes_.pop_front()) {
      const OwnedArgs& write = writes_.front();
      out.bulks(write.args());
      sent += write.bytes() + write.args().size_bytes();
      waiting_bytes_ -= write.bytes() + write.args().size_bytes();
    }
    return writes_.empty();
  }

 private:
  Parts parts_;
  bool is_sent_ = false;
  bool changed_ = false;
  EntryPtr clone_;
  std::deque<OwnedArgs> writes_;  ///< Since the clone was made.
  size_t waiting_bytes_ = 0;
  size_t arrived_bytes_ = 0;
};

}  // namespace

std::unique_ptr<PieceCopy> copy_of_json() { return std::make_unique<StillCopy<JsonParts>>(); }
std::unique_ptr<PieceCopy> copy_of_sketch() { return std::make_unique<StillCopy<SketchParts>>(); }

}  // namespace picket::node::migration
