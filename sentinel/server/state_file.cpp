#include "sentinel/server/state_file.hpp"

#include <cerrno>
#include <filesystem>

#include <boost/crc.hpp>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/numbers.hpp"
#include "common/base/random.hpp"
#include "common/control/codec.hpp"
#include "common/runtime/files.hpp"

namespace picket::sentinel {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFileName = "sentinel.state";
constexpr std::string_view kMagic = "picket-sentinel ";

/// The format's version is the document's feature level. So an older sentinel opens the file until
/// the level rises, and never once it would misread it.
std::string header_for(uint64_t version, std::string_view body) {
  boost::crc_32_type crc;
  crc.process_bytes(body.data(), body.size());
  return fmt::format("{}{} {:08x}\n", kMagic, version, crc.checksum());
}

Result<topology::SentinelState> parse_file(std::string_view text) {
  if (!text.starts_with(kMagic)) return fail("it is not a sentinel's state");
  const std::string_view rest = text.substr(kMagic.size());
  const uint64_t version = to_unsigned(rest.substr(0, rest.find(' '))).value_or(0);
  if (version == 0) return fail("its format is not that of this version of Picket");
  if (version > format_as(topology::kTopFeatureLevel)) {
    return fail(
        "its format is that of feature level {}, and this version of Picket supports only {}",
        version, topology::kTopFeatureLevel);
  }
  const std::string_view body = text.substr(text.find('\n') + 1);
  if (!text.starts_with(header_for(version, body))) return fail("its checksum does not match");
  return control::parse_state(body);
}

}  // namespace

Result<StateFile> StateFile::lock(const std::string& folder) {
  StateFile file(fs::path(folder) / kFileName, open((fs::path(folder) / "sentinel.lock").c_str(),
                                                    O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (file.lock_ < 0)
    return fail("cannot write in {}: {}", folder, std::generic_category().message(errno));
  if (flock(file.lock_, LOCK_EX | LOCK_NB) != 0)
    return fail("another sentinel is using {}", folder);
  return file;
}

StateFile::~StateFile() {
  if (lock_ >= 0) close(lock_);
}

Result<topology::SentinelState> StateFile::load() const {
  if (std::error_code problem; !fs::exists(path_, problem) && !problem) {
    topology::SentinelState blank{.id = Random::from_entropy().id()};
    TRY(save(blank));
    return blank;
  }
  auto state = parse_file(TRY(runtime::read_file(path_)));
  if (state) return state;
  return fail(
      "cannot use {}: {}. If most other sentinels are intact, delete it and this one joins afresh",
      path_, state.message());
}

Status StateFile::save(const topology::SentinelState& state) const {
  const std::string body = control::serialize(state);
  const auto level =
      state.document ? state.document->feature_level : topology::FeatureLevel::Initial;
  return runtime::replace_file(path_, header_for(format_as(level), body) + body);
}

}  // namespace picket::sentinel
