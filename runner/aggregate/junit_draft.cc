#include "runner/aggregate/junit_draft.h"

#include <fcntl.h>

#include "runner/base/status.h"
#include "runner/junit/times.h"

namespace proctor {
namespace {

constexpr size_t kSmallestWrite = 32 << 10;
constexpr size_t kReservationStep = size_t{8} << 20;

}  // namespace

JunitDraft::JunitDraft(fs::path path)
    : path_(std::move(path)),
      pending_(JunitHead({}, 0)),
      size_(pending_.size() + kJunitTail.size()) {}

absl::Status JunitDraft::Append(const SuiteXml& written, double seconds) {
  size_ += written.xml().size();
  totals_.Add(written.totals());
  seconds_ += RoundedToMillis(seconds);
  text_sizes_.Add(written.sizes());
  if (pending_.size() + written.xml().size() >= kSmallestWrite) return Write(written.xml());
  pending_ += written.xml();
  return absl::OkStatus();
}

absl::Status JunitDraft::Write(std::string_view bytes) {
  if (!fd_) {
    fd_ = UniqueFd(open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
    if (!fd_ || lseek(fd_.get(), 0, SEEK_END) < 0) return Failure();
  }
  if (!WriteAll(fd_.get(), pending_).ok() || !WriteAll(fd_.get(), bytes).ok()) return Failure();
  pending_.clear();
  ReserveSpace();
  return absl::OkStatus();
}

absl::Status JunitDraft::Failure() const { return SystemError("cannot write ", path_.string()); }

// Else the file system books each block as it is written. One that cannot reserve is only slower.
void JunitDraft::ReserveSpace() {
  if (size_ < std::max(reserved_, kReservationStep)) return;
  fallocate(fd_.get(), FALLOC_FL_KEEP_SIZE, static_cast<off_t>(size_), kReservationStep);
  reserved_ = size_ + kReservationStep;
}

absl::Status JunitDraft::Rest() {
  RETURN_IF_ERROR(Write(""));
  pending_.shrink_to_fit();
  return fd_.Close() ? absl::OkStatus() : Failure();
}

absl::Status JunitDraft::Finish() {
  RETURN_IF_ERROR(Write(kJunitTail));
  // Gives back what is reserved beyond the end.
  if (reserved_ > 0 && ftruncate(fd_.get(), static_cast<off_t>(size_)) != 0) return Failure();
  lseek(fd_.get(), 0, SEEK_SET);
  RETURN_IF_ERROR(Write(JunitHead(totals_, seconds_)));
  return Rest();
}

}  // namespace proctor
