#include "node/engine/defragmenter.hpp"

#include "node/store/slabs.hpp"

namespace picket::node {

Defragmenter::Defragmenter(Engine& engine) : engine_(engine) {
  engine.info_sections.emplace("memory", [this](Figures& figures) {
    figures.add("allocator_frag_bytes", slabs::usage().gap_bytes);
    figures.add("active_defrag_running", is_running() ? 1 : 0);
  });
  engine.info_sections.emplace("stats", [this](Figures& figures) {
    figures.add("active_defrag_hits", slabs::usage().moves - moves_at_reset_);
  });
  engine.on_statistics_reset.emplace_back([this] { moves_at_reset_ = slabs::usage().moves; });
}

Duration Defragmenter::run_slice() {
  if (!engine_.settings().activedefrag) pass_.reset();
  if (engine_.busy() || (!pass_ && !is_worth_a_pass())) return kPeriod;
  if (!pass_) pass_ = Pass{.moves_before = slabs::usage().moves};

  ++pass_->slices;
  for (const Instant stop = engine_.host().now() + kSlice;
       pass_->db < engine_.keyspace().databases_in_use();) {
    step(*pass_);
    // Resting as long as it works leaves clients half of the thread.
    if (engine_.host().now() >= stop) return kSlice;
  }
  rests_until_ = engine_.host().now() + rest_after(*pass_);
  pass_.reset();
  return kSlice;
}

bool Defragmenter::is_worth_a_pass() const {
  const Settings& settings = engine_.settings();
  if (!settings.activedefrag || engine_.host().now() < rests_until_) return false;
  const slabs::Usage usage = slabs::usage();
  return usage.gap_bytes >= settings.active_defrag_ignore_bytes &&
         100 * usage.gap_bytes >= settings.active_defrag_threshold_lower * usage.live_bytes;
}

void Defragmenter::step(Pass& pass) {
  Database& db = engine_.keyspace().db(pass.db);
  ++pass.steps;
  if (!pass.large.empty()) {
    LargeValue& value = pass.large.back();
    value.cursor = db.defragment_value(value.key, value.cursor);
    if (value.cursor == 0) pass.large.pop_back();
  } else if (std::exchange(pass.is_walked, false)) {
    ++pass.db;
  } else {
    pass.cursor = db.defragment(pass.cursor, [&](std::string_view key, uint32_t cursor) {
      pass.large.push_back({std::string{key}, cursor});
    });
    pass.is_walked = pass.cursor == 0;
  }
}

/// A pass that found little to move must not be repeated at once: the gaps may be in data that is
/// being loaded or freed. But a threshold of 0 asks for passes whatever they find.
Duration Defragmenter::rest_after(const Pass& pass) const {
  if (engine_.settings().active_defrag_threshold_lower == 0) return kPeriod;
  const bool found_little = 16 * (slabs::usage().moves - pass.moves_before) < pass.steps;
  return found_little ? kPeriod + 20 * pass.slices * kSlice : Duration{};
}

}  // namespace picket::node
