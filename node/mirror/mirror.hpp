#pragma once

#include "common/base/random.hpp"
#include "node/feed/reader.hpp"
#include "node/mirror/applier.hpp"

namespace picket::node::mirror {

/// Copies a cluster to a target and keeps that in step, until it is stopped or has cut over. It
/// keeps nothing itself: after any setback it starts again from the position at the target.
///
/// Invariant: it empties a target that has data only while the source is sending bases, and never
/// by itself if the source may have lost writes that the target has.
class Mirror {
 public:
  struct Options {
    bool cuts_over = false;
    /// Whatever the target holds that cannot be brought up to date is given up.
    bool replaces = false;
    /// A cut-over goes on without a source that has been out of reach for so long.
    Duration gone_after = 5s;
    /// One that is to end gives up after so long without getting on.
    Duration patience = 30s;
  };

  /// `done` is called once, and must not destroy it.
  Mirror(const feed::Source& source, Destination destination, Options options, Random random,
         std::function<void(Status)> done);

  /// Has it end once the target has all that was acknowledged before now. That opens no standby.
  void stop();

  [[nodiscard]] const Position& position() const { return position_; }
  [[nodiscard]] uint64_t keys_copied() const { return keys_copied_; }
  /// Why it is not getting on; empty if nothing is known.
  [[nodiscard]] const std::string& problem() const { return problem_; }
  /// Whether a cut-over has had to do without the source's last writes.
  [[nodiscard]] bool has_lost_source() const { return has_lost_source_; }

 private:
  Status run();
  Status attempt(Target& target);
  /// Returns whether there is anything left to do.
  Result<bool> claim(Target& target);
  Status check_unclaimed(Target& target);
  Status follow(Target& target);
  Status copy_bases(feed::Reader& reader, Applier& applier);
  /// Waits for news. Returns false if it is time to go on without.
  Result<bool> await(const feed::Reader& reader);
  Status cut_over(Target& target);
  /// For an Error that another try would not mend.
  Error give_up(std::string cause);
  [[nodiscard]] bool is_ending() const { return is_stopping_ || options_.cuts_over; }

  const feed::Source& source_;
  Destination destination_;
  const Options options_;
  const uint64_t id_;
  Position position_;
  /// In which it has written to the target; 0 before that.
  uint64_t term_ = 0;
  bool needs_copy_ = false;
  bool is_stopping_ = false;
  bool has_given_up_ = false;
  bool has_lost_source_ = false;
  uint64_t keys_copied_ = 0;
  std::string problem_;
  Instant last_success_ = source_.loop.now();
  Strand strand_;
};

}  // namespace picket::node::mirror
