#include "tests/sim/machine/disk.hpp"

#include <fmt/format.h>

#include "tests/support/catch.hpp"

namespace picket::sim {
namespace {

const std::string kPath = "/data/file";

/// A disk with one file, of which one sector of 's' is synced.
struct Machine {
  explicit Machine(uint64_t seed = 1) : world(seed) {
    file->write_at(0, std::string(Disk::kSectorBytes, 's')).take();
    file->sync().take();
    disk.sync_folder("/data").take();
  }

  /// The last byte of each sector, with a dot for zero.
  std::string sectors() {
    const std::string bytes = disk.open(kPath).take()->read_at(0, SIZE_MAX).take();
    std::string ends;
    for (size_t end = Disk::kSectorBytes; end <= bytes.size(); end += Disk::kSectorBytes) {
      ends += bytes[end - 1] != 0 ? bytes[end - 1] : '.';
    }
    return ends;
  }

  Status append(char filling) const {
    return file->write_at(*file->size(), std::string(Disk::kSectorBytes, filling));
  }

  World world;
  Process owner{.up = true};
  Disk disk{world, owner};
  io::FilePtr file = disk.create(kPath).take();
};

std::set<std::string> outcomes_of(FunctionRef<std::string(Machine&)> story) {
  std::set<std::string> outcomes;
  for (uint64_t seed = 0; seed < 300; ++seed) {
    Machine machine{seed};
    outcomes.insert(story(machine));
  }
  return outcomes;
}

}  // namespace

TEST_CASE("a power cut keeps what was synced, and any of the other sectors") {
  const auto outcomes = outcomes_of([](Machine& machine) {
    machine.append('a').take();
    machine.append('b').take();
    machine.disk.lose_power();
    return machine.sectors();
  });
  CHECK(outcomes == std::set<std::string>{"s", "s.", "sa", "s..", "sa.", "s.b", "sab"});
}

TEST_CASE("a power cut keeps any of the changes to names that were not synced") {
  const auto outcomes = outcomes_of([](Machine& machine) {
    machine.disk.create("/data/new").take()->sync().take();
    machine.disk.rename(kPath, "/data/renamed").take();
    machine.disk.lose_power();
    return fmt::to_string(fmt::join(machine.disk.list_folder("/data").take(), " "));
  });
  CHECK(outcomes == std::set<std::string>{"file", "file new", "renamed", "new renamed"});
}

TEST_CASE("after an fsync has failed, the next one proves nothing") {
  const auto outcomes = outcomes_of([](Machine& machine) {
    machine.append('a').take();
    machine.disk.fails_to_sync = true;
    INVARIANT(!machine.file->sync().ok() && machine.file->sync().ok());
    const std::string before = machine.sectors();
    machine.disk.lose_power();
    return before + " then " + machine.sectors();
  });
  CHECK(outcomes == std::set<std::string>{"sa then sa", "sa then s."});
}

TEST_CASE("a full disk takes what fits, and what was reserved unless it copies on write") {
  const bool copies_on_write = GENERATE(false, true);
  Machine machine;
  machine.file->reserve(0, 2 * Disk::kSectorBytes).take();
  machine.disk.fill_up(0, copies_on_write);
  CHECK(machine.append('a').ok() == !copies_on_write);
  CHECK(!machine.append('b').ok());
  machine.disk.repair();
  CHECK(machine.append('c').ok());
}

TEST_CASE("a process that dies at the disk's trap changes nothing more") {
  Machine machine;
  machine.disk.set_trap(1, [&] { machine.owner.die(); });
  CHECK(machine.append('a').ok());
  CHECK(!machine.append('b').ok());
  CHECK(!machine.disk.remove(kPath).ok());
  CHECK(machine.sectors() == "sa");
}

}  // namespace picket::sim
