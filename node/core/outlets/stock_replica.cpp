#include "node/core/outlets/stock_replica.hpp"

namespace picket::node {

Status StockReplica::send() {
  if (phase_ == Phase::New) begin();
  if (phase_ == Phase::MakingSnapshot && snapshot() != nullptr) {
    out().simple(fmt::format("FULLRESYNC {} {}", supply_.history().current().id, sent_));
    out().raw(fmt::format("${}\r\n", snapshot()->size));
    phase_ = Phase::SendingSnapshot;
  }
  if (phase_ == Phase::MakingSnapshot && has_been_silent()) out().raw("\n");
  const auto write_raw = [this](std::string_view bytes) {
    out().raw(bytes);
    return Status{};
  };
  if (phase_ == Phase::SendingSnapshot && TRY(send_snapshot(write_raw))) phase_ = Phase::Streaming;
  if (phase_ != Phase::Streaming) return {};

  // It counts every byte, so a sign of life must be part of the stream.
  const repl::Offset end = supply_.engine.stream().offset();
  if (sent_ == end && has_been_silent()) (void)supply_.mark_time();
  TRY(send_stream(end, [this](std::string_view bytes) { return translate(bytes); }));
  return {};
}

void StockReplica::begin() {
  if (supply_.history().empty()) return;
  if (offset_ >= sayable_from_ &&
      supply_.history().contains(id_, offset_, supply_.engine.stream().offset()) &&
      supply_.has(offset_)) {
    out().simple("CONTINUE " + supply_.history().current().id);
    sent_ = offset_;
    phase_ = Phase::Streaming;
    return;
  }
  request_snapshot();
  phase_ = Phase::MakingSnapshot;
}

Status StockReplica::translate(std::string_view bytes) {
  unread_.append(bytes);
  for (std::vector<std::string_view> words;; words.clear()) {
    const size_t length = TRY(commands_.parse(unread_.view(), words, {.max_bulk = INT64_MAX / 2}));
    if (length == 0) break;
    if (iequals(words[0], "picket")) {
      // Those two only count a producer's repeats, and drop its requests that have expired.
      if (iequals(words[1], "piece") && words[3] != "PRODUCERS" && words[3] != "FORGET") {
        sayable_from_ = supply_.engine.stream().offset();
        return fail("ERR a value has come in pieces, so the replica needs a new snapshot");
      }
      std::ranges::copy(std::string_view{"EXISTS"},
                        unread_.data() + (words[0].data() - unread_.view().data()));
    }
    out().raw(unread_.view().substr(0, length));
    unread_.consume(length);
  }
  unread_.recycle(kBytesPerStep);
  return {};
}

}  // namespace picket::node
