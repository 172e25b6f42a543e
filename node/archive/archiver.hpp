#pragma once

#include "node/archive/folder.hpp"
#include "node/feed/reader.hpp"

namespace picket::node::archive {

/// Writes the feed to an archive. The loop's thread.
///
/// Invariant: the manifest names only files that are whole on disk, and claims only times that they
/// cover. A series is removed only once a later one is in the manifest.
class Archiver {
 public:
  struct Options {
    /// Otherwise it takes new bases, and ends as soon as they make a whole.
    bool follows = false;
    /// A series is removed once all that it covers is older. Zero: never.
    Duration keep{};
    /// How often what has been read is put on disk.
    Duration period = 250ms;
    /// A new series begins when the changes outgrow both the bases and this.
    uint64_t least_growth = 256 << 20;
    /// One that is to end gives up after so long without getting on.
    Duration patience = 30s;
  };

  Archiver(const feed::Source& source, Folder folder, Options options, Random random);
  ~Archiver();

  /// `done` is called once, from the loop, and must not destroy it.
  Status start(std::function<void(Status)> done);
  /// Has it end once it has all that was acknowledged before now.
  void stop();

  [[nodiscard]] const Manifest& manifest() const { return manifest_; }
  /// Of the bases that are being taken: the bytes so far, and in all.
  [[nodiscard]] std::pair<uint64_t, uint64_t> base_progress() const;
  /// Why it is not getting on; empty if nothing is known.
  [[nodiscard]] std::string problem() const;

 private:
  /// A series that is being written.
  struct Run;

  Status remove_strays();
  void step_soon();
  Status step();
  Status take_bases(Run& run);
  Status take_changes(Run& run);
  Status write_parcel(Run& run);
  /// Puts in the manifest what `run` has read, and removes what is too old.
  Status publish(Run& run);
  Status remove(const Series& series) const;
  Status check_readers();
  [[nodiscard]] bool wants_new_bases() const;

  const feed::Source& source_;
  const Folder folder_;
  const Options options_;
  Random random_;
  io::FilePtr lock_;
  Manifest manifest_;
  /// The last series of the manifest, while it goes on; and the one that is to follow it.
  std::unique_ptr<Run> current_;
  std::unique_ptr<Run> next_;
  bool is_stopping_ = !options_.follows;
  std::string last_setback_;
  Instant next_try_;
  Instant last_success_ = source_.loop.now();
  std::function<void(Status)> done_;
  io::Timer stepper_{source_.loop};
  io::Timer ticker_{source_.loop};
};

}  // namespace picket::node::archive
