// An archive whose checksums are right, and whose contents are anything.
#include "node/archive/cut.hpp"
#include "node/archive/rdb_file.hpp"
#include "tests/fuzz/rig.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/sim/machine/disk.hpp"
#include "tests/sim/machine/loop.hpp"

namespace picket::fuzz {
namespace {

using node::archive::Folder;
using node::archive::Series;

/// A file of version 10 without keys, as a base.
std::string empty_base() {
  Buffer bytes;
  node::rdb::Output out{bytes, false};
  out.raw("REDIS0010");
  out.tag(node::rdb::Tag::End);
  out.fixed(node::rdb::checksum(0, bytes.view()));
  return std::string{bytes.view()};
}

/// What is read whole must be written whole, or be refused with an Error.
void read_series(const io::Clock& clock, const Folder& folder, const Series& series) {
  node::archive::Cut cut{clock, folder, series, series.until, [](auto...) { return Status{}; }};
  if (!cut.load()) return;
  const io::FilePtr file = folder.disk().create("/data/dump.rdb").take();
  const auto facts = write_rdb(cut, *file, clock.unix_millis(), true);
  INVARIANT(!facts || facts->bytes == *file->size());
}

}  // namespace

void archive(std::string_view input) {
  if (may_make_large_value(input)) return;
  sim::World world{1};
  sim::Network network{world, 0};
  sim::Process process{.up = true};
  sim::Disk disk{world, process};
  const sim::Loop clock{world, network, process, {}};
  const Folder folder{disk, "/data"};
  Series series{"0123456789abcdef", 0, 1, {{"shard0", "owns 0-16383 db1", 2}}, 1, 0, 1};

  enum Place : uint8_t { Changes, Base, Manifest, RawFile };
  const auto place = static_cast<Place>(take_choice(input) % 4);
  const std::string base = place == Base ? std::string{input} : empty_base();
  folder.write(series.base_name(0, 1), base.substr(0, base.size() / 2)).take();
  folder.write(series.base_name(0, 2), base.substr(base.size() / 2)).take();
  folder.write_changes(series.changes_name(1), {0, 1, std::string{place == Changes ? input : ""}})
      .take();
  if (place == Changes || place == Base) return read_series(clock, folder, series);

  place == Manifest ? folder.write("manifest", input).take()
                    : disk.create("/data/manifest").take()->write_at(0, input).take();
  const auto manifest = folder.read_manifest();
  if (!manifest) return;
  for (const Series& listed : manifest->series) read_series(clock, folder, listed);
}

}  // namespace picket::fuzz
