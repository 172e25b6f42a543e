#include "node/archive/folder.hpp"

#include <zstd.h>

#include "common/base/hash.hpp"
#include "node/txn/codec.hpp"

namespace picket::node::archive {
namespace {

const std::string kManifestName = "manifest";
/// The header is a frame that zstd skips.
constexpr uint32_t kSkippableFrame = 0x184d2a50;
constexpr std::string_view kArchiveMagic = "PICKETAR";
constexpr size_t kFileHeaderBytes = 28;
/// The fastest that still finds what commands have in common.
constexpr int kCompressionLevel = -1;

uint64_t check_of(const std::string& name, std::string_view compressed) {
  return xxh3(name) ^ xxh3(compressed);
}

template <class Value>
Result<Value> unpack_file(std::string_view bytes, const std::string& path) {
  FieldReader in{bytes};
  Value value;
  txn::unpack(in, value);
  if (in.truncated || !in.rest.empty()) return fail("{} is damaged", path);
  return value;
}

Buffer pack_file(const auto& value) {
  Buffer bytes;
  FieldWriter out{bytes};
  txn::pack(out, value);
  return bytes;
}

bool is_series_id(std::string_view text) {
  return text.size() == 16 && text.find_first_not_of("0123456789abcdef") == text.npos;
}

}  // namespace

std::string Series::base_name(size_t base, uint64_t parcel) const {
  return fmt::format("{}-base{}-{:06}.zst", id, base, parcel);
}

std::string Series::changes_name(uint64_t parcel) const {
  return fmt::format("{}-changes-{:09}.zst", id, parcel);
}

uint64_t Series::base_bytes() const {
  uint64_t bytes = 0;
  for (const StoredBase& base : bases) bytes += base.bytes;
  return bytes;
}

bool Folder::has_manifest() const { return disk_.exists(path_of(kManifestName)); }

Result<Manifest> Folder::read_manifest() const {
  if (!has_manifest()) return fail("{} is no archive: it has no file {}", path_, kManifestName);
  Manifest manifest = TRY(unpack_file<Manifest>(TRY(read(kManifestName)), path_of(kManifestName)));
  if (std::ranges::all_of(manifest.series, is_series_id, &Series::id)) return manifest;
  return fail("{} is damaged", path_of(kManifestName));
}

Result<ChangeParcel> Folder::read_changes(const std::string& name) const {
  const std::string bytes = TRY(read(name));
  FieldReader in{bytes};
  ChangeParcel parcel{in.number<uint64_t>(), in.number<uint64_t>()};
  if (in.truncated) return fail("{} is damaged", path_of(name));
  parcel.changes = in.rest;
  return parcel;
}

Result<std::string> Folder::read_compressed(const std::string& name) const {
  const std::string path = path_of(name);
  if (!disk_.exists(path)) return fail("{} is missing", path);
  const io::FilePtr file = TRY(disk_.open(path));
  const std::string header = TRY(file->read_at(0, kFileHeaderBytes));
  FieldReader in{header};
  const bool is_ours = in.number<uint32_t>() == kSkippableFrame &&
                       in.number<uint32_t>() == kFileHeaderBytes - 8 &&
                       in.take(kArchiveMagic.size()) == kArchiveMagic;
  const auto version = in.number<uint32_t>();
  const auto check = in.number<uint64_t>();
  if (!is_ours || in.truncated) return fail("{} is damaged: it has no header", path);
  if (version != kVersion)
    return fail("{} has version {}, and this Picket reads version {}", path, version, kVersion);
  std::string compressed =
      TRY(file->read_at(kFileHeaderBytes, std::min(TRY(file->size()), kMaxFileBytes)));
  if (check != check_of(name, compressed))
    return fail("{} is damaged: its checksum does not match", path);
  return compressed;
}

Status Folder::verify(const std::string& name) const {
  TRY(read_compressed(name));
  return {};
}

Result<std::string> Folder::read(const std::string& name) const {
  // No block of zstd grows by more.
  constexpr uint64_t kGreatestRatio = 1 << 16;
  const std::string compressed = TRY(read_compressed(name));
  const uint64_t size = ZSTD_getFrameContentSize(compressed.data(), compressed.size());
  if (size > std::min(kMaxFileBytes, kGreatestRatio * compressed.size()))
    return fail("{} is damaged: it states no sensible size", path_of(name));
  std::string bytes(size, '\0');
  const size_t outcome = ZSTD_decompress(bytes.data(), size, compressed.data(), compressed.size());
  if (outcome != size) return fail("{} is damaged: {}", path_of(name), ZSTD_getErrorName(outcome));
  return bytes;
}

Status Folder::write_as(const std::string& file_name, const std::string& name,
                        std::string_view bytes) const {
  if (bytes.size() > kMaxFileBytes) return fail("{} would be too large", path_of(name));
  Buffer compressed;
  const size_t room = ZSTD_compressBound(bytes.size());
  const size_t size =
      ZSTD_compress(compressed.reserve(room), room, bytes.data(), bytes.size(), kCompressionLevel);
  if (ZSTD_isError(size) != 0) return fail("cannot compress: {}", ZSTD_getErrorName(size));
  compressed.commit(size);

  Buffer header;
  FieldWriter out{header};
  out.number(kSkippableFrame);
  out.number<uint32_t>(kFileHeaderBytes - 8);
  header.append(kArchiveMagic);
  out.number(kVersion);
  out.number(check_of(name, compressed.view()));
  const io::FilePtr file = TRY(disk_.create(path_of(file_name)));
  TRY(file->write_at(0, header.view()));
  TRY(file->write_at(header.size(), compressed.view()));
  return file->sync();
}

Status Folder::write(const std::string& name, std::string_view bytes) const {
  return write_as(name, name, bytes);
}

Status Folder::write_changes(const std::string& name, const ChangeParcel& parcel) const {
  Buffer bytes;
  FieldWriter out{bytes};
  out.number(parcel.after);
  out.number(parcel.until);
  bytes.append(parcel.changes);
  return write(name, bytes.view());
}

Status Folder::write_manifest(const Manifest& manifest) const {
  const std::string temporary = kManifestName + ".new";
  TRY(write_as(temporary, kManifestName, pack_file(manifest).view()));
  TRY(disk_.sync_folder(path_));
  return disk_.rename_durably(path_of(temporary), path_of(kManifestName));
}

Result<std::vector<std::string>> Folder::parcel_names() const {
  std::vector<std::string> names = TRY(disk_.list_folder(path_));
  std::erase_if(names, [](std::string_view name) {
    return !name.ends_with(".zst") || !is_series_id(name.substr(0, name.find('-')));
  });
  return names;
}

}  // namespace picket::node::archive
