#include "host/replica/disk_export.h"

#include <fcntl.h>
#include <openssl/evp.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <sstream>

#include "host/replica/status_json.h"
#include "host/transport/poller.h"

namespace stampede {
namespace {

constexpr size_t kPieceBytes = 384 << 10;
// A backup that was abandoned must not keep removed files on the disk.
constexpr Micros kHoldUs = 30'000'000;

}  // namespace

std::optional<std::string> DiskExport::answer(const std::string& request) {
  if (monotonic_us() > last_used_ + kHoldUs) files_.clear();
  if (request == "release") {
    files_.clear();
    return outcome_json({});
  }
  if (request != "files" && request.rfind("read ", 0) != 0) return std::nullopt;
  last_used_ = monotonic_us();
  try {
    if (request == "files") return open_all();
    std::string verb;
    std::string name;
    int64_t offset = -1;
    std::istringstream(request) >> verb >> name >> offset;
    return read(name, offset);
  } catch (const std::system_error& error) {
    return outcome_json("cannot read its disk: " + error.code().message());
  }
}

std::string DiskExport::open_all() {
  files_.clear();
  nlohmann::json sizes = nlohmann::json::object();
  for (const auto& entry : std::filesystem::directory_iterator(directory_)) {
    const std::string stem = entry.path().stem();
    if (entry.path().extension() != ".sealed" ||
        stem.find_first_not_of("0123456789abcdef") != std::string::npos) {
      continue;
    }
    Descriptor file(open(entry.path().c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW));
    if (file.get() < 0 && errno == ENOENT) continue;
    const std::string name = entry.path().filename();
    sizes[name] = or_throw(lseek(or_throw(file.get(), name), 0, SEEK_END), name);
    files_.emplace(name, std::move(file));
  }
  return nlohmann::json{{"files", sizes}}.dump();
}

std::string DiskExport::read(const std::string& name, int64_t offset) const {
  const auto file = files_.find(name);
  if (file == files_.end()) return outcome_json("that file is not open");
  Bytes piece(kPieceBytes);
  piece.resize(or_throw(pread(file->second.get(), piece.data(), piece.size(), offset), name));
  Bytes text(4 * kPieceBytes / 3 + 1);
  text.resize(EVP_EncodeBlock(text.data(), piece.data(), static_cast<int>(piece.size())));
  return R"({"data":")" + std::string(text.begin(), text.end()) + R"("})";
}

}  // namespace stampede
